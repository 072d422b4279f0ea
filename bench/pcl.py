"""PCL's RANSAC with `optimizeModelCoefficients`, built on first use against libpcl-dev."""

import ctypes
import functools
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

_SOURCE = Path(__file__).with_name("pcl_ransac.cpp")
_ARRAY = np.ctypeslib.ndpointer(np.float64, flags="C")
_BUILDS = {
    # Compiling PCL's templates here, for this processor, gives it its AVX paths.
    "native": "-march=native -DPCL_NO_PRECOMPILE",
    "packaged": "-lpcl_sample_consensus",
}


@functools.cache
def _library(build):
    path = _SOURCE.parents[1] / "build" / f"pcl_{build}.so"
    if not path.exists() or path.stat().st_mtime < _SOURCE.stat().st_mtime:
        headers = sorted(Path("/usr/include").glob("pcl-*"))
        if not headers:
            pytest.skip("PCL is not installed (on Debian: apt-get install libpcl-dev)")
        path.parent.mkdir(exist_ok=True)
        flags = f"-O3 -DNDEBUG -std=c++17 -shared -fPIC {_BUILDS[build]} -lpcl_common"
        includes = [f"-I{headers[-1]}", "-I/usr/include/eigen3"]
        subprocess.run(["c++", _SOURCE, "-o", path, *includes, *flags.split()], check=True)
    library = ctypes.CDLL(str(path))
    library.make_cloud.argtypes = [_ARRAY, ctypes.c_long, ctypes.c_long]
    library.make_cloud.restype = ctypes.c_void_p
    library.free_cloud.argtypes = [ctypes.c_void_p]
    library.fit.argtypes = [ctypes.c_void_p, ctypes.c_long, *[ctypes.c_double] * 3, ctypes.c_void_p]
    library.fit.restype = ctypes.c_double
    return library


class Ransac:
    """Call it to fit. `seconds` is the last call's time inside C++."""

    def __init__(self, points, threshold, radius=(0.0, math.inf), build="native"):
        self._library = _library(build)
        n, d = points.shape
        self._cloud = self._library.make_cloud(np.ascontiguousarray(points, np.float64), n, d)
        self._out = np.full(d + 1, np.nan)
        self._arguments = self._cloud, d, threshold, *radius, self._out.ctypes.data
        self.seconds = math.nan

    def __call__(self):
        self.seconds = self._library.fit(*self._arguments)
        return self._out[:-1], self._out[-1]

    def __del__(self):
        if hasattr(self, "_cloud"):
            self._library.free_cloud(self._cloud)
