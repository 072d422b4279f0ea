"""The result of every fit and detection."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Objective = Literal["median", "thinnest", "least-squares"]
Stop = Literal["converged", "radius-bound", "flat", "step-limit", "proved", "gap-open"]


@dataclass(frozen=True, eq=False)
class Fit:
    """A sphere and how well it fits. Every figure is computed from this sphere, on all points.

    Attributes
    ----------
    center : ndarray, shape (d,)
    radius : float
    cost : float
        The objective's value: the weighted sum of distances (``"median"``), the weighted sum
        of their squares (``"least-squares"``) or the greatest distance (``"thinnest"``).
    objective : str
    stop : str
        Why the search ended. ``"converged"``: no small move lowers the cost.
        ``"radius-bound"``: the same, with the radius held at a bound. ``"flat"``: a line or
        plane fits better than any sphere, and this huge sphere stands in for it.
        ``"step-limit"``: the descent was still moving. ``"proved"``:
        ``cost <= (1 + eps) * lower_bound``. ``"gap-open"``: the proof asked for did not close.
    n_points, n_missing : int
        Rows used, and rows left out because they hold NaN.
    lower_bound : float or None
        No sphere costs less. None unless a proof was asked for.
    inliers : ndarray of int, or None
        For a detection, the rows within ``threshold`` of the sphere.
    threshold : float or None
    """

    center: NDArray[np.float64]
    radius: float
    cost: float
    objective: Objective
    stop: Stop
    n_points: int
    n_missing: int = 0
    lower_bound: float | None = None
    inliers: NDArray[np.intp] | None = field(default=None, repr=False)
    threshold: float | None = None

    def __post_init__(self) -> None:
        self.center.setflags(write=False)
        if self.inliers is not None:
            self.inliers.setflags(write=False)

    def residuals(self, points: ArrayLike) -> NDArray[np.float64]:
        """Signed distance from each point to the sphere: positive outside, NaN if missing."""
        offsets = np.asarray(points, dtype=np.float64) - self.center
        return np.linalg.norm(offsets, axis=-1) - self.radius
