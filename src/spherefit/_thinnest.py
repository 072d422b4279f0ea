"""The thinnest annulus: solved on a few points, which grow until it holds all the others.

A bound for some of the points is a bound for all, so the proof never touches the rest.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._branching import (
    DEFAULT_TIME_LIMIT,
    Clock,
    Search,
    exact_items,
    lift_evenly,
    negligible,
    widen,
)
from ._degeneracy import check_rank, require_enough
from ._kernels.branching import polish
from ._kernels.cloud import UNUSABLE
from ._kernels.extremes import extremes, rows_beyond
from ._kernels.jit import Floats, Ints
from ._kernels.relaxation import GREATEST, Problem
from ._kernels.solve import relative_thickness
from ._kernels.sphere import FLAT_RADIUS, from_center, to_center
from ._points import Points
from ._result import Fit, Stop
from .errors import InputError

_GAP = 1e-9  # the search is at least this tight, whatever is to be proved
_RUNS = 16  # each pass offers the nearest and the farthest point of about this many runs of rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Annulus(Fit):
    """The thinnest shell around the points: the minimum zone of roundness and sphericity.

    ``radius`` is its middle and ``cost``, the greatest distance from there, half its width.

    Attributes
    ----------
    inner_radius, outer_radius, width : float
    contacts : ndarray of int
        The rows that touch its inner or outer sphere, in order. Usually there are d + 2.
    """

    inner_radius: float
    outer_radius: float
    width: float
    contacts: NDArray[np.intp] = field(repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.contacts.setflags(write=False)


class _Scan(NamedTuple):
    rows: Ints
    distances: Floats
    missing: int


def _join(parts: list[_Scan]) -> _Scan:
    rows, distances, missing = zip(*parts, strict=True)
    absent = UNUSABLE if UNUSABLE in missing else sum(missing)
    return _Scan(np.concatenate(rows), np.concatenate(distances), absent)


def _scan(points: Points, center: Floats) -> _Scan:
    """One pass: rows that include the nearest and the farthest from the centre."""

    def scan(chunk: Floats, weights: Floats, start: int) -> _Scan:
        runs = math.ceil(_RUNS * len(chunk) / points.n)
        rows, distances, missing = extremes(chunk, weights, center, runs)
        found = np.isfinite(distances)
        return _Scan(start + rows[found], distances[found], missing)

    found = points.fold(scan, _join)
    if found.missing == UNUSABLE:
        points.refuse_values()
    return found


def _contacts(points: Points, center: Floats, low: float, high: float) -> Ints:
    return points.fold(
        lambda chunk, weights, start: start + rows_beyond(chunk, weights, center, low, high),
        np.concatenate,
    )


def _first_rows(points: Points) -> Ints:
    """A few usable rows, spread through the input. Raises if the points determine no sphere."""
    require_enough(points, points.n)
    size = min(points.n, 8 * (points.d + 2))
    rows = np.arange(size) * points.n // size
    usable = np.isfinite(points.array[rows]).all(axis=1)
    if points.weights is not None:
        usable &= points.weights[rows] > 0
    if not usable.all():
        rows = np.union1d(rows[usable], _scan(points, np.zeros(points.d)).rows)
    thickness = 0.0
    if len(rows) > points.d:
        cloud, frame = _lift_rows(points, rows)
        sides = cloud[: points.d] - cloud[: points.d, :1]
        spreads = np.linalg.svd(sides, compute_uv=False) / math.sqrt(len(rows))
        thickness = relative_thickness(spreads[-1] - 1e-14 * spreads[0], frame)
    check_rank(points, thickness)
    return rows


def _lift_rows(points: Points, rows: Ints) -> tuple[Floats, Floats]:
    return lift_evenly(Points(points.array[rows]))


class _Subset:
    """Some of the points, and the best sphere known for them."""

    def __init__(self, points: Points, rows: Ints, low: float, high: float) -> None:
        self.rows = rows
        cloud, self.frame = _lift_rows(points, rows)
        self.items, self.scale = exact_items(cloud), float(self.frame[-1])
        self.extent = max(math.sqrt(cloud[points.d].max()), 1.0)
        self.flat_radius = FLAT_RADIUS * (self.scale * self.extent)
        self.problem = Problem(GREATEST, low / self.scale, high / self.scale)
        self.sphere, self.cost = np.empty(points.d + 2), math.inf

    def descend_from(self, center: Floats, radius: float) -> None:
        from_center(center, radius, self.frame, self.sphere)
        self.cost = polish(self.items, self.problem, self.sphere, 0.25)

    def search(self, gap: float, clock: Clock) -> tuple[float, bool]:
        """Move to the global optimum. Returns a lower bound, and whether the search finished."""
        search, running = Search(self.problem, 1 / (1 + gap), self.sphere, self.cost), True
        while running:
            running = search.advance(self.items, clock)
            if search.seen < self.cost:
                self.sphere[:] = search.best
                self.cost = polish(self.items, self.problem, self.sphere, 0.01)
                search.beat(self.cost)
        return search.lower_bound() * self.scale, search.finished()

    def ball(self) -> tuple[Floats, float]:
        center = np.empty(len(self.frame) - 1)
        return center, to_center(*widen(self.sphere, self.frame, self.extent), center)


def find_thinnest(
    points: Points,
    low: float = 0.0,
    high: float = math.inf,
    eps: float | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Annulus:
    """The globally thinnest annulus whose middle radius is in [low, high]."""
    subset, clock = _Subset(points, _first_rows(points), low, high), Clock(time_limit)
    if low >= subset.flat_radius:
        raise InputError(f"a radius of {low:g} is too large to tell from flat at the points' size")
    center, radius = subset.frame[:-1].copy(), min(max(subset.scale, low), high)
    center[0] += max(radius - subset.scale, 0.0)
    subset.descend_from(center, radius)
    bound, searched, finished = 0.0, False, False
    while True:
        center, radius = subset.ball()
        scan = _scan(points, center)
        outside = np.abs(scan.distances - radius) > subset.cost * subset.scale
        rows = np.union1d(subset.rows, scan.rows[outside])
        if len(rows) > len(subset.rows):
            subset, searched = _Subset(points, rows, low, high), False
            subset.descend_from(center, radius)
        elif searched:
            break
        else:
            cost, searched = subset.cost, True
            reached, finished = subset.search(min(0.9 * (eps or 1.0), _GAP), clock)
            bound = max(bound, reached)
            if subset.cost == cost:
                break

    flat = radius >= subset.flat_radius
    nearest, farthest = float(scan.distances.min()), float(scan.distances.max())
    radius = min(max(0.5 * (nearest + farthest), low), high)
    cost = max(farthest - radius, radius - nearest)
    noise = negligible(subset.frame, radius)
    stop: Stop = "flat" if flat else "radius-bound" if radius in (low, high) else "converged"
    if eps is not None:
        stop = "proved" if cost <= (1 + eps) * bound or cost <= noise else "gap-open"
    elif not finished:
        stop = "gap-open"
    clear = cost * (1 - 1e-7) - 4 * noise - 2.0**-49 * radius
    return Annulus(
        center,
        radius,
        cost,
        "thinnest",
        stop,
        points.n - scan.missing,
        scan.missing,
        min(bound, cost),
        inner_radius=max(radius - cost, 0.0),
        outer_radius=radius + cost,
        width=2 * cost,
        contacts=_contacts(points, center, radius - clear, radius + clear),
    )
