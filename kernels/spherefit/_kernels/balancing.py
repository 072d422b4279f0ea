"""Sampling that keeps sums exact: the flight phase of Deville and Tillé's cube method."""

import math

import numpy as np

from .jit import Floats, State, kernel, leaf
from .rng import uniform

_NEGLIGIBLE = 1e-9


@leaf
def rate_for(scores: Floats, size: float) -> float:
    """The rate at which min(rate * scores, 1) adds up to `size`, or to a little less."""
    rate = 0.0
    for _ in range(64):
        certain, rest = 0.0, 0.0
        for i in range(len(scores)):
            certain += 1.0 if rate * scores[i] >= 1.0 else 0.0
            rest += 0.0 if rate * scores[i] >= 1.0 else scores[i]
        if rest == 0.0 or certain + rate * rest > size - 0.01:
            break
        rate = (size - 1e-3 - certain) / rest
    return rate


@kernel
def balance(features: Floats, chances: Floats, state: State) -> None:
    """Round `chances` to 0 or 1 at random, keeping each one's mean and `chances @ features`.

    Items are taken in order. Each trades chance with the few still open until one of them is
    settled, so the sums hold along every run too. At most one item per feature stays open.
    """
    r = features.shape[1]
    inverse, members = np.zeros((r, r)), np.empty(r, np.int64)  # of the open items' features
    trade, held = np.empty(r), np.zeros(r)
    for j in range(r):
        inverse[j, j], members[j] = 1.0, -1
    for item in range(len(chances)):
        chance = chances[item]
        if not 0.0 < chance < 1.0:
            continue
        vacancy, strongest = -1, _NEGLIGIBLE
        up, down, stops_up, stops_down = 1.0 - chance, chance, -1, -1
        for j in range(r):
            rate = 0.0
            for m in range(r):
                rate += inverse[j, m] * features[item, m]
            trade[j] = rate
            if members[j] < 0:
                if abs(rate) > strongest:
                    vacancy, strongest = j, abs(rate)
                continue
            reach = 1.0 / abs(rate)
            room = (held[j] if rate > 0.0 else 1.0 - held[j]) * reach
            stops_up, up = (j if room < up else stops_up), (room if room < up else up)
            room = reach - room
            stops_down, down = (j if room < down else stops_down), (room if room < down else down)
        place = vacancy
        if vacancy < 0:
            rises = uniform(state) * (up + down) < down
            step, place = (up, stops_up) if rises else (-down, stops_down)
            for j in range(r):
                held[j] = min(max(held[j] - step * trade[j], 0.0), 1.0)
            chance += step
            if place < 0:
                chances[item] = 1.0 if rises else 0.0
                continue
            chances[members[place]] = math.floor(held[place] + 0.5)
        members[place], held[place] = item, chance
        scale = 1.0 / trade[place]
        trade[place] = 0.0
        for m in range(r):
            pivot = inverse[place, m] = inverse[place, m] * scale
            for j in range(r):
                inverse[j, m] -= trade[j] * pivot
    for j in range(r):
        if members[j] >= 0:
            chances[members[j]] = held[j]
