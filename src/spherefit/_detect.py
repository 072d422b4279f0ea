"""`detect`: spheres among other things."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._cost import measure
from ._descent import descend
from ._kernels import solve as slots
from ._kernels.cloud import UNUSABLE
from ._kernels.consensus import REACH, aim_refit, refit, rows_within, search_points, spread_rows
from ._kernels.detect import PATIENCE, SUPPORT
from ._kernels.jit import Floats, Ints
from ._optimum import SINGLE_CALL, STOPS
from ._options import Radius, Seed, positive, radius_bounds, seed_from, whole_number
from ._points import Points, as_points, for_kernel
from ._result import Fit

_SAMPLE_SIZES = 2**11, 2**14, 2**17, 2**20
_WIDENING = 4 / 3  # from the three standard deviations of the search to four
_CONCLUSIVE = 50  # inliers in a sample, per lifted coordinate, that no unseen sphere can beat


def detect(
    points: ArrayLike,
    *,
    radius: Radius = None,
    threshold: float | None = None,
    max_count: int | None = 1,
    rng: Seed = 0,
) -> list[Fit]:
    """Find spheres among other things, and fit each to its own points by least squares.

    Each sphere's noise is estimated, and no normals are needed. Planes, corners, cylinders and
    scatter are not spheres, however many points they hold.

    Parameters
    ----------
    points : array_like, shape (n, d)
        Any real dtype or layout. Rows with NaN are left out.
    radius : float or (low, high), optional
        A known radius, or bounds on it.
    threshold : float, optional
        The greatest distance of an inlier. By default, four standard deviations of the noise.
    max_count : int or None
        The most spheres to return; None for all.
    rng : int, numpy.random.Generator or None
        The same seed gives the same result, whatever the number of threads.

    Returns
    -------
    list of Fit
        The spheres with the most inliers first; empty if there is none. ``inliers`` holds
        exactly the rows within ``threshold`` of the sphere, and ``cost`` is the sum of their
        squared distances.
    """
    low, high = radius_bounds(radius)
    width = None if threshold is None else positive("threshold", threshold)
    checked = as_points(points)
    wanted = checked.n if max_count is None else whole_number("max_count", max_count)
    if checked.n == 0:
        return []
    found, missing = _search(checked, low, high, min(wanted, checked.n), seed_from(rng))
    fits = [
        _finish(checked, row[:-2], width or _WIDENING * row[-2].item(), low, high, missing)
        for row in found
    ]
    return sorted((fit for fit in fits if fit), key=lambda fit: -np.size(fit.inliers))


def _search(points: Points, low: float, high: float, wanted: int, seed: int) -> tuple[Floats, int]:
    """Search ever larger samples until one settles the matter. Also counts the missing rows."""
    enough = _CONCLUSIVE * (points.d + 2)
    largest = _SAMPLE_SIZES[-1] * 4 // max(points.d + 1, 4)
    sizes = [
        size for size in _SAMPLE_SIZES if 2 * enough * wanted < size < min(points.n / 2, largest)
    ]
    for size in [*sizes, largest]:
        whole = size >= points.n
        sample = points.array if whole else points.array.take(spread_rows(points.n, size, seed), 0)
        patience = PATIENCE if size == largest else 0
        found, missing = search_points(for_kernel(sample), low, high, wanted, patience, seed)
        if missing == UNUSABLE:
            points.refuse_values()
        if len(found) == wanted and found[-1, SUPPORT] >= enough:
            break
    return found, missing if whole else measure(points, np.zeros(points.d), 0.0, False)[1]


def _join(parts: list[Any]) -> tuple[Ints, float, bool]:
    rows, totals, doubts = zip(*parts, strict=True)
    return np.concatenate(rows), sum(totals), any(doubts)


def inliers_of(points: Points, center: Floats, radius: float, width: float) -> tuple[Ints, float]:
    """The rows for which `Fit.residuals` is within `width`, and the sum of its squares there."""

    def within(chunk: Floats, _: Floats, first: int) -> tuple[Ints, float, bool]:
        rows, total, doubtful = rows_within(chunk, center, radius, width, first)
        if doubtful:
            gaps = np.linalg.norm(chunk - center, axis=-1) - radius
            kept = np.flatnonzero(np.abs(gaps) <= width)
            return first + kept, float(np.sum(gaps[kept] ** 2)), True
        return rows, total, False

    return points.fold(within, _join)[:2]


def _finish(
    points: Points, sphere: Floats, threshold: float, low: float, high: float, missing: int
) -> Fit | None:
    """Refit a centre and radius on all the points near them."""
    d = points.d
    report = np.empty(d + slots.REPORT_EXTRAS)
    report[: d + 1] = sphere
    rows, _ = inliers_of(points, report[:d], report[d], 2.0 * threshold)
    if len(rows) <= d:
        return None
    if len(rows) <= SINGLE_CALL:
        refit(for_kernel(points.array.take(rows, 0)), report, low, high, threshold)
    else:
        pilot = for_kernel(points.array[rows[:: len(rows) // SINGLE_CALL * 8]])
        frame, start, goal, tolerance = aim_refit(pilot, report, low, high, threshold)
        _, stop = descend(points, frame, start, goal, REACH, tolerance)
        slots.report_sphere(start, stop, frame, low, high, report)
    center, radius, why = report[:d], report[d].item(), STOPS[int(report[slots.STOP])]
    inliers, cost = inliers_of(points, center, radius, threshold)
    used = points.n - missing
    return Fit(
        center,
        radius,
        cost,
        "least-squares",
        why,
        used,
        missing,
        inliers=inliers,
        threshold=threshold,
    )
