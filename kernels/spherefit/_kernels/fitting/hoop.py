"""The local model of the cost of a circle in space."""

import math

import numpy as np

from ..runtime.jit import Floats, kernel


@kernel
def hoop_model(
    points: Floats,
    weights: Floats,
    center: Floats,
    axes: Floats,
    radius: float,
    squared: bool,
    floor: float,
) -> Floats:
    """A (14, 6) array: two Hessians, the gradient, and a row that begins with the cost.

    `axes` has rows in the circle's plane and then its normal. The parameters are the centre's
    moves along them, the normal's tilts toward the first two, and the radius. The first Hessian
    is that of reweighted least squares, which never overshoots; less the second, it is Newton's
    for the sum of distances. No distance counts as less than `floor` in the reweighting.
    """
    terms, local = np.zeros((14, 6)), np.empty(3)
    across, up = np.zeros(6), np.zeros(6)
    across[5] = up[2] = -1.0
    for i in range(len(points)):
        for j in range(3):
            local[j] = 0.0
            for c in range(3):
                local[j] += axes[j, c] * (points[i, c] - center[c])
        span = max(math.sqrt(local[0] ** 2 + local[1] ** 2), 1e-9 * radius)
        gap, height = span - radius, local[2]
        distance, weight = (
            math.sqrt(gap * gap + height * height),
            weights[i] if len(weights) else 1.0,
        )
        if math.isnan(distance):
            continue
        terms[13, 0] += weight * distance * (distance if squared else 1.0)
        for j in range(2):
            across[j], across[3 + j], up[3 + j] = (
                -local[j] / span,
                -height * local[j] / span,
                local[j],
            )
        weight /= 1.0 if squared else max(distance, floor)
        along = 0.0 if squared or distance <= floor else weight / distance**2
        for a in range(6):
            slope = gap * across[a] + height * up[a]
            terms[12, a] += weight * slope
            for b in range(6):
                terms[a, b] += weight * (across[a] * across[b] + up[a] * up[b])
                terms[6 + a, b] += along * slope * (gap * across[b] + height * up[b])
    return terms
