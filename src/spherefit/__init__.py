"""Fit circles and spheres to noisy points, in any dimension."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._batch import Fits as Fits
    from ._batch import fit_many as fit_many
    from ._circle3d import Circle3D as Circle3D
    from ._circle3d import fit_circle_3d as fit_circle_3d
    from ._coreset import Coreset as Coreset
    from ._coreset import coreset as coreset
    from ._cost import cost as cost
    from ._detect import detect as detect
    from ._exhaustive import exhaustive as exhaustive
    from ._fit import fit as fit
    from ._image import ImageFit as ImageFit
    from ._image import detect_in_image as detect_in_image
    from ._ransac import ransac as ransac
    from ._result import Fit as Fit
    from ._sensitivity import sensitivities as sensitivities
    from ._simulate import simulate_sphere as simulate_sphere
    from ._simulate_image import simulate_ring_of_fire as simulate_ring_of_fire
    from ._streaming import StreamingCoreset as StreamingCoreset
    from ._thinnest import Annulus as Annulus
    from ._uncertainty import Uncertainty as Uncertainty
    from ._uncertainty import uncertainty as uncertainty
    from .errors import DegenerateError as DegenerateError
    from .errors import InputError as InputError
    from .errors import TooLargeError as TooLargeError
    from .rig import Tracker as Tracker

# Names load on first use, so that `spherefit --help` does not wait for Numba.
_HOMES = {
    "Circle3D": "_circle3d",
    "Annulus": "_thinnest",
    "Coreset": "_coreset",
    "DegenerateError": "errors",
    "Fit": "_result",
    "Fits": "_batch",
    "ImageFit": "_image",
    "InputError": "errors",
    "StreamingCoreset": "_streaming",
    "TooLargeError": "errors",
    "Tracker": "rig",
    "Uncertainty": "_uncertainty",
    "coreset": "_coreset",
    "cost": "_cost",
    "detect": "_detect",
    "detect_in_image": "_image",
    "exhaustive": "_exhaustive",
    "fit": "_fit",
    "fit_circle_3d": "_circle3d",
    "fit_many": "_batch",
    "ransac": "_ransac",
    "sensitivities": "_sensitivity",
    "simulate_ring_of_fire": "_simulate_image",
    "simulate_sphere": "_simulate",
    "uncertainty": "_uncertainty",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
