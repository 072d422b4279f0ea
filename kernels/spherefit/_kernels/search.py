"""The global search: coresets, the tuple search on each, and descents from what it finds."""

import math
from typing import NamedTuple

import numpy as np

from .descent import (
    BEST_COST,
    EXACT,
    MAX_STEPS,
    Descent,
    band_capacity,
    descend,
    new_descent,
    set_bend,
    start,
)
from .jit import Floats, State, kernel, scalar
from .linalg import copy, dot, solve
from .model import Goal
from .peeling import gram_factor, importance
from .sampling import subsample
from .selection import quantile
from .sphere import normalise, signed_distances
from .tuples import best_tuples

FINALISTS = 6
WIDE_REACH = 0.3
_STARTS_PER_CORESET = 3
_TUPLES = 60  # tried on each coreset, at least


class Finalists(NamedTuple):
    """Distinct local optima, cheapest first. An infinite cost marks an empty place."""

    spheres: Floats
    costs: Floats
    stops: Floats


@kernel
def new_finalists(k: int, places: int) -> Finalists:
    costs = np.empty(places)
    for place in range(places):
        costs[place] = math.inf
    return Finalists(np.empty((places, k)), costs, np.empty(places))


@scalar
def try_start(
    cloud: Floats, sphere: Floats, goal: Goal, reach: float, descent: Descent, best: Finalists
) -> bool:
    """Descend from `sphere` and rank the result; True unless a finalist is that optimum."""
    start(descent, goal, reach)
    stop = descend(cloud, cloud.shape[1], sphere, goal, descent, EXACT, MAX_STEPS)
    cost, costs, spheres = descent.dials[BEST_COST], best.costs, best.spheres
    for place in range(len(costs)):
        apart = 0.0 if costs[place] < math.inf else math.inf
        for j in range(len(sphere)):
            apart += abs(spheres[place, j] - sphere[j])
        if apart < 1e-7 or (abs(costs[place] - cost) <= 1e-10 * cost):
            return False
    for place in range(len(costs) - 1, -1, -1):
        if not cost < costs[place]:
            break
        if place + 1 < len(costs):
            costs[place + 1], best.stops[place + 1] = costs[place], best.stops[place]
            copy(spheres[place], spheres[place + 1])
        costs[place], best.stops[place] = cost, stop
        copy(sphere, spheres[place])
    return True


@kernel
def _algebraic_sphere(cloud: Floats, goal: Goal) -> Floats:
    """The sphere of least squared power: a start that needs no tuple to be clean."""
    k = len(cloud) - 1
    factor, sphere = gram_factor(cloud, cloud[k]), np.zeros(k)
    sphere[0], sphere[k - 2] = 0.5, 1.0
    for _ in range(3):
        solve(factor, sphere)
        shrink = 1.0 / math.sqrt(dot(sphere, sphere))
        for j in range(k):
            sphere[j] *= shrink
    if not normalise(sphere):
        for j in range(k):
            sphere[j] = j == 0
    bend = min(max(sphere[k - 2], 0.5 / goal.high), 0.5 / goal.low)
    if bend != sphere[k - 2]:
        set_bend(sphere, bend, factor[0])
    return sphere


@kernel
def _inspect(cloud: Floats, sphere: Floats) -> tuple[bool, float]:
    """Whether the sphere stands out so clearly that no other can rival it, and its thickness.

    The thickness is how far the points near it are from lying in a hyperplane: what they
    would pay, each, for a quite different sphere.
    """
    k, n = len(sphere), cloud.shape[1]
    weights, gaps, near = cloud[k], np.empty(n), np.empty(n)
    signed_distances(cloud, 0, sphere, gaps)
    mass = cost = 0.0
    for i in range(n):
        mass += weights[i]
        cost += weights[i] * abs(gaps[i])
    for i in range(n):
        near[i] = weights[i] if abs(gaps[i]) <= 1.5 * cost / mass + 1e-12 else 0.0
    # With the ones first, the factor's pivots are the spreads left after each regression.
    shifted = np.empty((k + 1, n))
    for j in range(k):
        copy(cloud[j - 1 if j else k - 1], shifted[j])
    factor = gram_factor(shifted, near)
    softness, column = 0.0, np.empty(k - 1)
    for j in range(1, k - 1):
        for i in range(k - 1):
            column[i] = i == j
        solve(factor, column)
        softness += column[j] / (k - 2)
        if factor[j, j] ** 2 <= 1e-11 * dot(factor[j, : j + 1], factor[j]):
            return False, 0.0
    thickness = 1.0 / (factor[0, 0] * math.sqrt(softness))
    close = 0.0
    for i in range(n):
        close += weights[i] if abs(gaps[i]) <= 0.1 * thickness else 0.0
    many = mass * mass >= 15 * k * dot(weights, weights)
    return many and close >= 0.65 * mass and cost <= 0.6 * thickness * mass, thickness


@scalar
def _members(k: int) -> int:
    """The fewest points that have _TUPLES tuples."""
    members, tuples = k - 1, 1
    while tuples < _TUPLES:
        members += 1
        tuples = tuples * members // (members - k + 1)
    return members


@kernel
def _explore(
    cloud: Floats, scores: Floats, goal: Goal, state: State, descent: Descent, best: Finalists
) -> float:
    """Start from fresh coresets until new optima stop turning up. Returns the thickness."""
    k = len(cloud) - 1
    spheres, costs = np.empty((_STARTS_PER_CORESET, k)), np.empty(_STARTS_PER_CORESET)
    starts, optima, thickness = 0, 0, 0.0
    for attempt in range(max(12, 400 // k)):
        # Small coresets of changing size disagree with each other, which spreads the starts.
        size = 8 * k if attempt % 2 == 0 else 3 * k
        coreset = subsample(cloud, scores, size, state)
        best_tuples(coreset, _members(k), goal.low, goal.high, spheres, costs)
        if attempt == 1:
            copy(_algebraic_sphere(cloud, goal), spheres[0])
            costs[0] = 0.0
        for place in range(len(costs)):
            if costs[place] < math.inf:
                optima += try_start(cloud, spheres[place], goal, WIDE_REACH, descent, best)
                starts += 1
                if starts == 1:
                    clear, thickness = _inspect(cloud, best.spheres[0])
                    if clear:
                        return thickness
        if starts >= 6 + 12 * optima:
            break
    return thickness


@kernel
def sampling_error(sample: Floats, sphere: Floats, goal: Goal) -> float:
    """A generous guess at the step from a sample's optimum to the whole cloud's."""
    if goal.squared:
        return WIDE_REACH
    k, n = len(sphere), sample.shape[1]
    gaps, items, mass = np.empty(n), np.empty((n, 3)), 0.0
    signed_distances(sample, 0, sphere, gaps)
    count = 0
    for i in range(0, n, 1 + n // 256):
        items[count, 0], items[count, 1] = abs(gaps[i]), sample[k, i]
        mass += sample[k, i]
        count += 1
    return max(4.0 * k * quantile(items, count, 0.5 * mass) / math.sqrt(n), 1e-9)


@scalar
def is_contender(best: Finalists, place: int, sample_size: int) -> bool:
    """Whether sampling noise could hide that this finalist is the cheapest."""
    margin = 1.0 + 3.0 / math.sqrt(sample_size)
    return best.costs[place] < math.inf and best.costs[place] <= margin * best.costs[0]


@kernel
def search(cloud: Floats, goal: Goal, state: State) -> tuple[Finalists, float]:
    """The best local optima of the cloud, and a rough lower limit on its thickness."""
    k, n = len(cloud) - 1, cloud.shape[1]
    descent = new_descent(k, n, 1 if goal.squared else band_capacity(k, n))
    best, scores, sample = new_finalists(k, FINALISTS), importance(cloud, n), cloud
    if not dot(scores, cloud[k - 1]) > 0.0:
        return best, 0.0
    if n > 160 * k:
        sample = subsample(cloud, scores, 80 * k, state)
        scores = importance(sample, sample.shape[1])
    thickness = _explore(sample, scores, goal, state, descent, best)
    if n <= 160 * k:
        return best, thickness
    final = new_finalists(k, FINALISTS)
    for place in range(FINALISTS):
        if is_contender(best, place, sample.shape[1]):
            reach = sampling_error(sample, best.spheres[place], goal)
            try_start(cloud, best.spheres[place], goal, reach, descent, final)
    return final, thickness
