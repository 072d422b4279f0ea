"""Detection on users' points: the search of a sample, and the passes over all of them."""

import math

import numpy as np

from .cloud import UNUSABLE, choose_frame, lift
from .descent import MAX_STEPS, descend, new_descent, start
from .detect import SUPPORT, THRESHOLD, find_spheres
from .distances import residuals
from .jit import Floats, Ints, kernel, scalar
from .model import Goal
from .rng import seeded, uniform
from .solve import RADIUS, report_sphere
from .sphere import from_center, to_center

REACH = 0.3  # of the refit's first step
_BLOCK = 1024


@kernel
def spread_rows(n: int, size: int, seed: int) -> Ints:
    """One random row from each of `size` equal runs."""
    rows, state = np.empty(size, np.int64), seeded(seed, size)
    for i in range(size):
        first, stop = i * n // size, (i + 1) * n // size
        rows[i] = first + int(uniform(state) * (stop - first))
    return rows


@scalar
def _rounding(points: Floats, frame: Floats) -> float:
    """The least threshold. Whole numbers, such as pixels, meet a sphere exactly by accident."""
    whole, size = True, 0.0
    for i in range(0, len(points), 1 + len(points) // 256):
        for value in points[i]:
            whole &= not value - np.floor(value) > 0.0
    for value in frame:
        size = max(size, abs(value))
    return max(2e-15 * size, 0.5 if whole else 0.0)


@kernel
def search_points(
    points: Floats, low: float, high: float, wanted: int, patience: int, seed: int
) -> tuple[Floats, int]:
    """`find_spheres` in users' units: rows of centre, radius, threshold and support.

    Also returns the number of rows missing (or UNUSABLE).
    """
    d, unweighted = points.shape[1], points[0, :0]
    frame = choose_frame(points, unweighted)
    cloud, missing = lift(points, unweighted, frame)
    if missing == UNUSABLE:
        return np.empty((0, d + 3)), missing
    scale = frame[d]
    goal = Goal(True, low / scale, high / scale, _rounding(points, frame) / scale)
    findings = find_spheres(cloud, goal, wanted, patience, seeded(seed, 0))
    found = np.empty((len(findings), d + 3))
    for i in range(len(found)):
        found[i, d] = min(max(to_center(findings[i, : d + 2], frame, found[i]), low), high)
        found[i, THRESHOLD] = findings[i, THRESHOLD] * scale
        found[i, SUPPORT] = findings[i, SUPPORT]
    return found, missing


@kernel
def rows_within(
    points: Floats, center: Floats, radius: float, width: float, first: int
) -> tuple[Ints, float, bool]:
    """The rows, counted from `first`, within `width` of the sphere, and their squared distances.

    The last result says whether rounding could decide some row's side.
    """
    rows, scratch = np.empty(len(points) + 1, np.int64), np.empty(_BLOCK)
    count, doubts, total, rounding = 0, 0, 0.0, 2e-15 * (radius + width)
    for at in range(0, len(points), _BLOCK):
        block = points[at : at + _BLOCK]
        gaps, hits = scratch[: len(block)], 0
        residuals(block, center, radius, gaps)
        for i in range(len(gaps)):
            hits += abs(gaps[i]) <= width
            total += gaps[i] * gaps[i] if abs(gaps[i]) <= width else 0.0
            doubts += abs(abs(gaps[i]) - width) <= rounding
        for i in range(len(gaps) if hits else 0):
            rows[count] = first + at + i
            count += abs(gaps[i]) <= width
    return rows[:count], total, doubts > 0


@kernel
def aim_refit(
    points: Floats, report: Floats, low: float, high: float, threshold: float
) -> tuple[Floats, Floats, Goal, float]:
    """The frame, first sphere, goal and tolerance for a refit of the sphere in `report`."""
    d = points.shape[1]
    frame, sphere = choose_frame(points, points[0, :0]), np.empty(d + 2)
    from_center(report, report[RADIUS], frame, sphere)
    goal = Goal(True, low / frame[d], high / frame[d], threshold / frame[d])
    return frame, sphere, goal, 1e-2 * min(goal.cutoff, math.sqrt(goal.cutoff / len(points)))


@kernel
def refit(points: Floats, report: Floats, low: float, high: float, threshold: float) -> None:
    """Move the sphere in `report` to the least-squares fit of the points within `threshold`."""
    frame, sphere, goal, tolerance = aim_refit(points, report, low, high, threshold)
    cloud, _ = lift(points, points[0, :0], frame)
    descent = new_descent(len(sphere), len(points), 1)
    start(descent, goal, REACH)
    stop = descend(cloud, len(points), sphere, goal, descent, tolerance, MAX_STEPS)
    report_sphere(sphere, stop, frame, low, high, report)
