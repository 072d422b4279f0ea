"""Fit circles and spheres to noisy points, in any dimension."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._core.cost import cost as cost
    from ._core.result import Fit as Fit
    from ._coresets.coreset import Coreset as Coreset
    from ._coresets.coreset import coreset as coreset
    from ._coresets.sensitivity import sensitivities as sensitivities
    from ._coresets.streaming import StreamingCoreset as StreamingCoreset
    from ._detection.detect import detect as detect
    from ._detection.ransac import ransac as ransac
    from ._fitting.batch import Fits as Fits
    from ._fitting.batch import fit_many as fit_many
    from ._fitting.circle3d import Circle3D as Circle3D
    from ._fitting.circle3d import fit_circle_3d as fit_circle_3d
    from ._fitting.exhaustive import exhaustive as exhaustive
    from ._fitting.fit import fit as fit
    from ._fitting.simulate import simulate_sphere as simulate_sphere
    from ._fitting.uncertainty import Uncertainty as Uncertainty
    from ._fitting.uncertainty import uncertainty as uncertainty
    from ._images.detect import ImageFit as ImageFit
    from ._images.detect import detect_in_image as detect_in_image
    from ._images.simulate import simulate_ring_of_fire as simulate_ring_of_fire
    from ._proofs.thinnest import Annulus as Annulus
    from .errors import DegenerateError as DegenerateError
    from .errors import InputError as InputError
    from .errors import TooLargeError as TooLargeError
    from .rig import Tracker as Tracker

# Names load on first use, so that `spherefit --help` does not wait for Numba.
_HOMES = {
    "Circle3D": "_fitting.circle3d",
    "Annulus": "_proofs.thinnest",
    "Coreset": "_coresets.coreset",
    "DegenerateError": "errors",
    "Fit": "_core.result",
    "Fits": "_fitting.batch",
    "ImageFit": "_images.detect",
    "InputError": "errors",
    "StreamingCoreset": "_coresets.streaming",
    "TooLargeError": "errors",
    "Tracker": "rig",
    "Uncertainty": "_fitting.uncertainty",
    "coreset": "_coresets.coreset",
    "cost": "_core.cost",
    "detect": "_detection.detect",
    "detect_in_image": "_images.detect",
    "exhaustive": "_fitting.exhaustive",
    "fit": "_fitting.fit",
    "fit_circle_3d": "_fitting.circle3d",
    "fit_many": "_fitting.batch",
    "ransac": "_detection.ransac",
    "sensitivities": "_coresets.sensitivity",
    "simulate_ring_of_fire": "_images.simulate",
    "simulate_sphere": "_fitting.simulate",
    "uncertainty": "_fitting.uncertainty",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
