"""Numba's disk cache, made to notice edits to callees and to survive unwritable folders."""

import contextlib
import functools
import hashlib
import re
from pathlib import Path
from typing import Any

from numba.core import caching

from . import notice

_FOLDER = Path(__file__).parent


@functools.cache
def _fingerprint(module: str) -> bytes:
    """Hash of a kernel module's source and of every kernel module that it imports."""
    source = (_FOLDER / f"{module}.py").read_bytes()
    imported = re.findall(rb"^from \.(\w+) import", source, re.MULTILINE)
    return hashlib.sha256(source + b"".join(_fingerprint(m.decode()) for m in imported)).digest()


class _StampedByImports:
    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _fingerprint(Path(self._py_file).stem)


class _Chosen(_StampedByImports, caching.UserProvidedCacheLocator):
    pass


class _InTree(_StampedByImports, caching.InTreeCacheLocator):
    pass


class _PerUser(_StampedByImports, caching.UserWideCacheLocator):
    pass


class _ReadOnlyInTree(_InTree):
    """The last resort: read what an installer precompiled, and save nothing."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_ReadOnlyInTree":
        return cls(py_func, py_file)


class _Implementation(caching.CompileResultCacheImpl):
    _locator_classes = [_Chosen, _InTree, _PerUser, _ReadOnlyInTree]  # noqa: RUF012


class KernelCache(caching.FunctionCache):
    _impl_class = _Implementation

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None and notice.before_compiling:
            notice.before_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
