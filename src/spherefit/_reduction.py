"""Weighted samples of the input, and the two unbiased ways to make one smaller."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._kernels.balancing import balance, rate_for
from ._kernels.cloud import lift
from ._kernels.jit import Floats, Ints
from ._kernels.ordering import DIGIT
from ._kernels.rng import seeded
from ._kernels.sampling import draw
from ._points import UNWEIGHTED, Points, for_kernel
from ._sensitivity import Layer, UnusableValuesError, peel

_COARSE, _FINE = DIGIT, 2 * DIGIT  # bits of the order
# In multiples of the final size: what a chunk is thinned to, what chunks may add up to before
# they are thinned again, and what the slower balancing starts from.
_PER_CHUNK, _GATHERED, _BALANCED = 2, 64, 8


class Sample(NamedTuple):
    """Finite points, their positive weights, and their rows in the input."""

    points: Floats
    weights: Floats
    indices: Ints

    def take(self, rows: Ints, factors: Floats | float = 1.0) -> "Sample":
        return Sample(
            self.points.take(rows, axis=0), self.weights[rows] * factors, self.indices[rows]
        )

    def peel(self) -> list[Layer]:
        return list(peel(for_kernel(self.points), for_kernel(self.weights), _FINE))


def join(samples: Sequence[Sample]) -> Sample:
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


def _in_order(layers: list[Layer]) -> tuple[Ints, Floats]:
    if len(layers) == 1:
        return layers[0].rows, layers[0].bounds
    return np.concatenate([x.rows for x in layers]), np.concatenate([x.bounds for x in layers])


def _stratify(layers: list[Layer], size: int, seed: int, stream: int) -> tuple[Ints, Floats]:
    """One row from each of `size` runs of equal sensitivity, and the factors on their weights."""
    rows, bounds = _in_order(layers)
    drawn, factors = draw(bounds, rate_for(bounds, float(size)), seeded(seed, stream))
    return rows[drawn], factors


def _stream(sample: Sample) -> int:
    """A number for the random draws on this sample, unlike those of its parts."""
    return int(sample.indices[-1]) + (len(sample.indices) % 2**22 << 40)


def _thin(sample: Sample, size: int, seed: int) -> Sample:
    return sample.take(*_stratify(sample.peel(), size, seed, _stream(sample)))


def _features(sample: Sample, layers: list[Layer], boosts: Floats) -> Floats:
    """What each row adds, if drawn, to the count, the weight and the sum of the lifted points."""
    features = np.ones((sample.points.shape[1] + 3, len(boosts)))
    start = 0
    for rows, _, frame, shape in layers:
        part = slice(start, start := start + len(rows))
        cloud, _ = lift(for_kernel(sample.points.take(rows, axis=0)), UNWEIGHTED, frame)
        mapped = np.einsum("ij,jn->in", shape[1:], cloud[:-1]) * boosts[part]
        features[2:, part] = mapped / (np.abs(mapped).mean() or 1.0)
    features[1] = boosts / boosts.mean()
    return np.ascontiguousarray(features.T)


def reduce(sample: Sample, size: int, seed: int) -> Sample:
    """At most `size` of the points, stratified and balanced."""
    if len(sample.points) <= size:
        return sample
    spare = sample.points.shape[1] + 3  # balancing leaves so many points undecided, and kept
    if size < 4 * spare:
        return _thin(sample, size, seed)
    if len(sample.points) > 2 * _BALANCED * size:
        sample = _thin(sample, _BALANCED * size, seed)
    layers = sample.peel()
    rows, bounds = _in_order(layers)
    chances = np.clip(rate_for(bounds, float(size - spare + 1)) * bounds, 1e-100, 1.0)
    outcomes = chances.copy()
    features = _features(sample, layers, sample.weights[rows] / chances)
    balance(features, outcomes, seeded(seed, _stream(sample)))
    drawn = np.flatnonzero(outcomes)
    return sample.take(rows[drawn], outcomes[drawn] / chances[drawn])


def gather(points: Points, size: int, seed: int, first_row: int = 0) -> Sample:
    """In one pass, a sample that fits in memory and is large enough to `reduce` to `size`."""
    quota = max(_PER_CHUNK * size, 2048)
    whole = points.n <= _GATHERED * size // 2

    def sample_chunk(chunk: Floats, weights: Floats, start: int) -> Sample:
        start += first_row
        if whole or len(chunk) <= 2 * quota:
            rows = _usable_rows(chunk, weights)
            factors = np.ones(len(rows))
        else:
            rows, factors = _stratify(list(peel(chunk, weights, _COARSE)), quota, seed, start)
        factors = factors * weights[rows] if len(weights) else factors
        return Sample(chunk.take(rows, axis=0), factors, rows + start)

    def merge(samples: list[Sample]) -> Sample:
        sample = join(samples)
        if len(sample.points) > _GATHERED * quota // _PER_CHUNK:
            return _thin(sample, _BALANCED * quota, seed)
        return sample

    try:
        return points.fold(sample_chunk, merge)
    except UnusableValuesError:
        points.refuse_values()


def _usable_rows(points: Floats, weights: Floats) -> Ints:
    usable = weights > 0 if len(weights) else np.ones(len(points), bool)
    if not np.isfinite(points).all():
        if np.isinf(points).any():
            raise UnusableValuesError
        usable &= ~np.isnan(points).any(axis=1)
    return np.flatnonzero(usable)
