"""The decorators that every kernel is compiled with."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .cache import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
State = NDArray[np.uint64]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Full fastmath would make isnan false; NumPy's error model lets division vectorise.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def _compile(function: _Function, **options: Any) -> _Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = KernelCache(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function that may allocate arrays."""
    return _compile(function, _nrt=True)


def leaf(function: _Function) -> _Function:
    """Compile a function that neither allocates nor returns arrays.

    It counts no references, which on small input would cost more than the arithmetic.
    """
    return _compile(function, _nrt=False)
