"""The descent over input of any size: each step's model is built from chunks, in parallel."""

import numpy as np

from ._kernels import descent as steps
from ._kernels.chunks import collapse_chunk
from ._kernels.jit import Floats
from ._kernels.model import BAND_SIZE, Goal, new_model, thin
from ._points import Points

_Part = tuple[Floats, Floats]  # a model's terms, and the used part of its band


def _build_model(
    points: Points, frame: Floats, sphere: Floats, goal: Goal, descent: steps.Descent
) -> None:
    k, n, capacity = len(sphere), points.n, descent.model.band.shape[1]
    reach, curved = descent.dials[steps.REACH], bool(descent.dials[steps.CURVED])

    def collapse(chunk: Floats, weights: Floats, _: int) -> _Part:
        model = new_model(k, len(chunk), min(capacity, 40 * k + capacity * len(chunk) // n))
        if not collapse_chunk(chunk, weights, frame, sphere, goal, reach, curved, model):
            model.terms[:] = np.nan
            return model.terms, model.band[:, :0]
        return model.terms, model.band[:, : int(model.terms[-1, BAND_SIZE])]

    def merge(parts: list[_Part]) -> _Part:
        terms, bands = zip(*parts, strict=True)
        band = np.ascontiguousarray(np.concatenate(bands, axis=1))
        if band.shape[1] > capacity:
            band = band[:, : thin(band, band.shape[1], capacity - 1)]
        return np.sum(terms, axis=0), band

    terms, band = points.fold(collapse, merge)
    if np.isnan(terms).all():
        points.refuse_values()
    descent.model.terms[:] = terms
    descent.model.terms[-1, BAND_SIZE] = band.shape[1]
    descent.model.band[:, : band.shape[1]] = band


def descend(
    points: Points,
    frame: Floats,
    sphere: Floats,
    goal: Goal,
    reach: float,
    tolerance: float = steps.EXACT,
) -> tuple[float, int]:
    """Move `sphere` to a local optimum. Returns its cost in the frame, and why it stopped."""
    k = len(sphere)
    descent = steps.new_descent(k, 0, 1 if goal.squared else steps.band_capacity(k, points.n))
    steps.start(descent, goal, reach)
    for _ in range(steps.MAX_STEPS):
        _build_model(points, frame, sphere, goal, descent)
        stop = steps.advance(descent, sphere, goal, tolerance)
        if stop != steps.RUNNING:
            break
    else:
        sphere[:], stop = descent.anchor, steps.STEP_LIMIT
    return float(descent.dials[steps.BEST_COST]), stop
