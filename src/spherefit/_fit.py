"""`fit`: the sphere closest to all the points."""

from numpy.typing import ArrayLike

from ._optimum import find_optimum
from ._options import Radius, Seed, radius_bounds, seed_from
from ._points import as_points
from ._result import Fit, Objective
from .errors import InputError


def fit(
    points: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    objective: Objective = "median",
    radius: Radius = None,
    rng: Seed = 0,
) -> Fit:
    """Find the sphere closest to all the points. Time is linear in their number.

    To find a ball among other things, use `detect`.

    Parameters
    ----------
    points : array_like, shape (n, d)
        Any real dtype or layout; a memory map is read in chunks. Rows with NaN are left out.
    weights : array_like, shape (n,), optional
        Not negative. A weight of 2 counts as two copies of the point.
    objective : {"median", "least-squares"}
        Minimise the sum of distances, or of their squares.
    radius : float or (low, high), optional
        A known radius, or bounds on it.
    rng : int, numpy.random.Generator or None
        The same seed gives the same result, whatever the number of threads.

    Raises
    ------
    InputError
        If the input is malformed, or (`DegenerateError`) determines no sphere.
    """
    if objective not in ("median", "least-squares"):
        raise InputError(f"objective must be 'median' or 'least-squares', not {objective!r}")
    low, high = radius_bounds(radius)
    squared = objective == "least-squares"
    return find_optimum(as_points(points, weights), squared, low, high, seed_from(rng))
