"""Points that stay where Dask keeps them: each pass is a graph of tasks with a tree merge."""

import copyreg
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import dask
import dask.array
import numpy as np
from numpy.typing import NDArray

from ._kernels.jit import Floats
from ._kernels.linking import Kernel
from ._points import (
    Points,
    check_shape,
    check_weight_shape,
    for_kernel,
    real_array,
    weigh_in_chunks,
)

_FAN_IN = 8

_Result = TypeVar("_Result")

# Numba would ship a kernel's code, and compile it again on the worker. Ship its name.
copyreg.pickle(Kernel, lambda kernel: kernel.py_func.__name__)


def _as_dask(name: str, values: Any) -> Any:
    """A Dask array whose blocks have known sizes."""
    if hasattr(values, "to_dask_array"):
        values = values.astype(np.float64).to_dask_array(lengths=True)
    if not isinstance(values, dask.array.Array):
        return dask.array.from_array(real_array(name, values), name=False)
    real_array(name, np.empty(0, values.dtype))
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values


def _fold_block(
    function: Callable[[Floats, Floats, int], _Result],
    merge: Callable[[list[_Result]], _Result],
    size: int,
    first_row: int,
    points: Any,
    weights: Any,
) -> _Result:
    """One task. It uses one thread, since Dask shares out the cores."""
    block = Points(points)
    block.weights = None if weights is None else real_array("weights", weights)
    starts = range(0, max(block.n, 1), size)
    return merge([function(*block.rows(at, at + size), first_row + at) for at in starts])


class DaskPoints(Points):
    """`fold` runs on Dask's current scheduler. `array` and `weights` fetch everything."""

    def __init__(self, points: Any, weights: Any = None) -> None:
        points = _as_dask("points", points)
        check_shape(points.shape)
        (self.n, self.d), self.dtype = points.shape, points.dtype
        self._points, self._weights, self._total = points.rechunk({1: -1}), None, float(self.n)
        self._blocks = self._points.to_delayed()[:, 0]
        self._weight_blocks = [None] * len(self._blocks)
        if weights is not None:
            weights = _as_dask("weights", weights)
            check_weight_shape(weights.shape, points.shape)
            self._weights = weights.rechunk(self._points.chunks[:1])
            self._weight_blocks = self._weights.to_delayed()
            self._total = weigh_in_chunks(self)

    @cached_property
    def array(self) -> NDArray[Any]:  # type: ignore[override]
        return real_array("points", self._points.compute())

    @cached_property
    def weights(self) -> NDArray[Any] | None:  # type: ignore[override]
        return None if self._weights is None else for_kernel(self._weights.compute())

    def total_weight(self) -> float:
        return self._total

    def fold(
        self,
        function: Callable[[Floats, Floats, int], _Result],
        merge: Callable[[list[_Result]], _Result],
        rows: int | None = None,
    ) -> _Result:
        task = partial(_fold_block, function, merge, rows or self.chunk_rows())
        on_block = dask.delayed(task, pure=False)
        on_parts = dask.delayed(merge, pure=False)
        starts = np.cumsum([0, *self._points.chunks[0][:-1]]).tolist()
        parts = list(map(on_block, starts, self._blocks, self._weight_blocks))
        while len(parts) > 1:
            parts = [on_parts(parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
        return parts[0].compute(optimize_graph=False)
