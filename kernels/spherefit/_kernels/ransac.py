"""Plain RANSAC: the best of the spheres through random tuples."""

import math

import numpy as np

from .jit import Floats, State, kernel, leaf
from .linalg import combine, copy
from .rng import uniform
from .sphere import signed_distances
from .tuples import spheres_through

LOSS, INLIERS = -2, -1  # after the sphere, in a record
_TILE = 512


@leaf
def _loss(
    cloud: Floats, sphere: Floats, threshold: float, limit: float, scratch: Floats
) -> tuple[float, int]:
    """The weight beyond `threshold` and how many points are within it, or the sum of distances.

    Gives up once the loss reaches `limit`.
    """
    k, loss, inliers = len(sphere), 0.0, 0
    middle = sphere[k - 2] * threshold * threshold
    least = -threshold if 2.0 * middle < threshold else -math.inf
    for first in range(0, cloud.shape[1], _TILE):
        weights = cloud[k, first : first + _TILE]
        values = scratch[: len(weights)]
        if threshold > 0.0:
            combine(cloud, first, sphere, values)
            for i in range(len(values)):
                within = (least <= values[i] - middle) & (values[i] - middle <= threshold)
                loss += 0.0 if within else weights[i]
                inliers += within
        else:
            signed_distances(cloud, first, sphere, values)
            for i in range(len(values)):
                loss += weights[i] * abs(values[i])
        if loss >= limit:
            break
    return loss, inliers


@kernel
def try_tuples(cloud: Floats, count: int, threshold: float, state: State, record: Floats) -> None:
    """Try `count` tuples of a cloud without missing points.

    `record` holds the best sphere so far, its LOSS and the number of its INLIERS. A threshold of
    0 asks for the sum of distances.
    """
    k, n = len(cloud) - 1, cloud.shape[1]
    tuples, spheres = np.empty((count, k - 1), np.int64), np.empty((count, k))
    for row in tuples:
        for j in range(k - 1):  # Floyd's way to draw without repeats
            last = n - k + 1 + j
            row[j] = int(uniform(state) * (last + 1))
            for earlier in row[:j]:
                row[j] = last if earlier == row[j] else row[j]
    spheres_through(cloud, tuples, spheres)
    scratch = np.empty(_TILE)
    for sphere in spheres:
        if not math.isnan(sphere[0]):
            loss, inliers = _loss(cloud, sphere, threshold, record[LOSS], scratch)
            if loss < record[LOSS]:
                copy(sphere, record)
                record[LOSS], record[INLIERS] = loss, inliers
