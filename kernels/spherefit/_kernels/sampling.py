"""Weighted sampling."""

import numpy as np

from .cloud import take
from .jit import Floats, Ints, State, kernel
from .rng import uniform


@kernel
def draw(scores: Floats, rate: float, state: State) -> tuple[Ints, Floats]:
    """Draw item i `rate * scores[i]` times on average, once from each run that adds up to 1.

    Returns the items drawn, in order, and the factors on their weights that make every sum
    unbiased. Repeated draws are merged. An item due at least once is taken as it is.
    """
    n, due = len(scores), 0.0
    for i in range(n):
        due += min(rate * scores[i], 1.0)
    capacity = min(n, int(due) + 2) if due > 0.0 else 0
    items, factors = np.empty(capacity, np.int64), np.empty(capacity)
    count, reached, cell, i = 0, 0.0, 0.0, 0
    target = uniform(state)
    while i < n and count < capacity:
        if i + 4 <= n:
            run = rate * ((scores[i] + scores[i + 1]) + (scores[i + 2] + scores[i + 3]))
            if run < 1.0 and reached + run <= target:
                reached += run
                i += 4
                continue
        stop = min(i + 4, n)
        for item in range(i, stop):
            share, factor = rate * scores[item], 0.0
            if share >= 1.0:
                factor = 1.0
            else:
                reached += share
                while reached > target:
                    factor += 1.0 / share
                    cell += 1.0
                    target = cell + uniform(state)
            if factor > 0.0 and count < capacity:
                items[count], factors[count] = item, factor
                count += 1
        i = stop
    return items[:count], factors[:count]


@kernel
def subsample(cloud: Floats, scores: Floats, size: int, state: State) -> Floats:
    """A weighted sample of about `size` columns, in random order."""
    total = 0.0
    for i in range(len(scores)):
        total += scores[i]
    columns, weights = draw(scores, size / total, state)
    for i in range(len(columns)):
        weights[i] *= cloud[len(cloud) - 1, columns[i]]
        other = int(uniform(state) * (i + 1))
        columns[i], columns[other] = columns[other], columns[i]
        weights[i], weights[other] = weights[other], weights[i]
    return take(cloud, columns, weights)
