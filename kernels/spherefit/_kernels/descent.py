"""The trust-region descent behind every fit, detection and tracked frame.

`advance` turns the model of a trial sphere into the next trial. `descend` loops over it for a
cloud in memory; for bigger input the API builds each model from chunks and calls it directly.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import Floats, kernel, scalar
from .linalg import copy
from .model import COST, Goal, Model, collapse, new_model
from .sphere import inner, normalise
from .step import MOVE, RESTORE, Simplex, best_step, new_simplex

RUNNING, CONVERGED, AT_BOUND, STEP_LIMIT, FLAT = range(5)
REACH, CURVED, BEST_COST, _GAIN, _LENGTH, _TRUNCATED, _STRAIN = range(7)  # places in `dials`
MAX_STEPS = 200
EXACT = 1e-8  # a last step this short leaves an error at the level of rounding
_ROUNDING = 1e-13


class Descent(NamedTuple):
    dials: Floats
    anchor: Floats  # the best sphere so far
    simplex: Simplex
    model: Model


@scalar
def band_capacity(k: int, points: int) -> int:
    """Beyond this, a thinned band and another pass cost less than the exact step."""
    return min(points, max(150 * k, points // 16), 2000 * k) + 1


@kernel
def new_descent(k: int, points: int, capacity: int) -> Descent:
    """Working memory for any number of descents. Least squares has no band: give capacity 1."""
    return Descent(
        np.empty(7), np.empty(k), new_simplex(k, capacity), new_model(k, points, capacity)
    )


@scalar
def start(descent: Descent, goal: Goal, reach: float) -> None:
    """Begin a descent whose first step is at most `reach` long."""
    dials = descent.dials
    dials[REACH], dials[CURVED], dials[BEST_COST] = reach, goal.squared, math.inf
    dials[_GAIN] = dials[_STRAIN] = 0.0


@scalar
def _slide(sphere: Floats, direction: Floats) -> bool:
    """Move along `direction` to the nearest sphere, if there is one."""
    a, b, c = inner(direction, direction), inner(sphere, direction), inner(sphere, sphere) - 1.0
    if not b * b > a * c:
        return False
    amount = -c / (b + math.copysign(math.sqrt(b * b - a * c), b))
    for j in range(len(sphere)):
        sphere[j] += amount * direction[j]
    return True


@scalar
def set_bend(sphere: Floats, bend: float, scratch: Floats) -> None:
    """Give the sphere this bend, changing the rest of it as little as possible."""
    d = len(sphere) - 2
    sphere[d] = bend
    copy(sphere, scratch)
    scratch[d], scratch[d + 1] = 0.0, -2.0 * bend
    if not _slide(sphere, scratch):
        sphere[d + 1] += (inner(sphere, sphere) - 1.0) / (4.0 * bend)


@scalar
def _move(sphere: Floats, vectors: Floats, held: float, goal: Goal) -> bool:
    d = len(sphere) - 2
    for j in range(d + 2):
        sphere[j] += vectors[MOVE, j]
    if not (math.isnan(held) or _slide(sphere, vectors[RESTORE])) or not normalise(sphere):
        return False
    bend = min(max(sphere[d], 0.5 / goal.high), 0.5 / goal.low) if math.isnan(held) else abs(held)
    if bend != sphere[d]:
        set_bend(sphere, bend, vectors[RESTORE])
    return True


@scalar
def advance(descent: Descent, sphere: Floats, goal: Goal, tolerance: float) -> int:
    """Judge `sphere` by its model, replace it by the next trial or the answer, and say which."""
    dials, k = descent.dials, len(sphere)
    cost, length = descent.model.terms[k + 1, COST], dials[_LENGTH]
    noise = _ROUNDING * dials[BEST_COST]
    accepted = cost <= dials[BEST_COST] + noise or dials[_GAIN] == 0.0
    if dials[_GAIN] > 0.0:
        agreement = (dials[BEST_COST] - cost + noise) / (dials[_GAIN] + noise)
        if not agreement > 0.25:
            dials[REACH] = min(dials[REACH], 0.25 * length)
    curved = dials[CURVED] != 0.0
    if accepted:
        dials[BEST_COST] = cost
        copy(sphere, descent.anchor)
        reach = dials[REACH]
        step = best_step(
            descent.model, sphere, goal, reach, curved, dials[_STRAIN], descent.simplex
        )
        if not step.vertex and not (step.truncated and dials[_GAIN] == 0.0):
            dials[CURVED] = True
        dials[_GAIN], dials[_STRAIN] = max(step.gain, 1e-300), step.strain
        length = dials[_LENGTH] = step.length
        if _move(sphere, descent.simplex.vectors, step.bend, goal):
            slight = not goal.squared and step.gain <= 1e-10 * cost and length <= 1e-5
            if not step.truncated and (length <= tolerance or slight):
                dials[BEST_COST] = max(cost - step.gain, 0.0)
                return CONVERGED if math.isnan(step.bend) else AT_BOUND
            if step.truncated:
                dials[REACH] = 3.0 * length
            elif not goal.squared:
                dials[REACH] = max(0.3 * length, 1e-3 * tolerance)
            return RUNNING
    copy(descent.anchor, sphere)
    dials[REACH], dials[CURVED], dials[_GAIN] = 0.25 * length, True, 0.0
    return RUNNING if length > 1e-5 * tolerance else CONVERGED


@scalar
def descend(
    cloud: Floats,
    count: int,
    sphere: Floats,
    goal: Goal,
    descent: Descent,
    tolerance: float,
    max_steps: int,
) -> int:
    """Move `sphere` to a local optimum of the first `count` columns, and return why it stopped.

    Call `start` first, and give a sphere within the goal's bounds. Each step is one pass over
    the points. It ends with a step shorter than `tolerance`, whose square bounds the error
    left. The cost is then in `descent.dials[BEST_COST]`.
    """
    dials, model = descent.dials, descent.model
    for _ in range(max_steps):
        for row in range(len(model.terms)):
            for j in range(len(sphere)):
                model.terms[row, j] = 0.0
        collapse(cloud, count, sphere, goal, dials[REACH], dials[CURVED] != 0.0, model)
        status = advance(descent, sphere, goal, tolerance)
        if status != RUNNING:
            return status
    copy(descent.anchor, sphere)
    return STEP_LIMIT
