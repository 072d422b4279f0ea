"""Weighted samples of the input, and the two unbiased ways to make one smaller."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._kernels.balancing import balance, rate_for
from ._kernels.cloud import lift
from ._kernels.jit import Floats, Ints, State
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


def _balance(sample: Sample, layer: Layer, rate: float, state: State) -> Sample:
    """About `rate` times the layer's total in points, with its weight and lifted sum."""
    rows, factors = draw(layer.bounds, _BALANCED * rate, state)
    part = sample.take(layer.rows[rows], factors)
    chances = np.clip(rate * factors * layer.bounds[rows], 1e-100, 1.0)
    cloud, _ = lift(for_kernel(part.points), UNWEIGHTED, layer.frame)
    sums = np.einsum("ij,jn->ni", layer.shape, cloud[:-1]) * (part.weights / chances)[:, None]
    features = np.ones((len(rows), len(cloud)))  # what a point adds if drawn, the count first
    np.divide(sums, np.abs(sums).max(initial=1e-300), out=features[:, 1:])
    outcomes = chances.copy()
    balance(features, outcomes, state)
    drawn = np.flatnonzero(outcomes)
    return part.take(drawn, outcomes[drawn] / chances[drawn])


def reduce(sample: Sample, size: int, seed: int) -> Sample:
    """At most `size` of the points, stratified and balanced."""
    if len(sample.points) <= size:
        return sample
    layers, state = sample.peel(), seeded(seed, _stream(sample))
    spare = len(layers) * (sample.points.shape[1] + 4)  # left undecided by balancing, and kept
    if size < 4 * spare:
        return sample.take(*_stratify(layers, size, seed, _stream(sample)))
    rate = rate_for(_in_order(layers)[1], float(size - spare))
    return join([_balance(sample, layer, rate, state) for layer in layers])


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
