"""Peers that several benchmarks race against, each given its best chance."""

import numpy as np
from scipy.optimize import least_squares

THRESHOLD = 0.03  # three times the workload's noise


def soft_l1(points):
    """SciPy's robust fit, with an analytic Jacobian, from the coordinate medians."""

    def residuals(sphere):
        return np.linalg.norm(points - sphere[:-1], axis=1) - sphere[-1]

    def jacobian(sphere):
        offsets = sphere[:-1] - points
        normals = offsets / np.linalg.norm(offsets, axis=1)[:, None]
        return np.column_stack([normals, -np.ones(len(points))])

    center = np.median(points, axis=0)
    start = np.append(center, np.median(np.linalg.norm(points - center, axis=1)))
    sphere = least_squares(residuals, start, jacobian, loss="soft_l1", f_scale=THRESHOLD / 3).x
    return sphere[:-1], sphere[-1]
