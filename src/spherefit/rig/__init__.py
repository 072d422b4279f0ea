"""Track a ball through a line profiler's frames, and learn from its bounces about the board."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._aspect import calibrate_aspect as calibrate_aspect
    from ._bounces import Bounce as Bounce
    from ._bounces import compare_boards as compare_boards
    from ._bounces import find_bounces as find_bounces
    from ._drop import Drop as Drop
    from ._drop import simulate_drop as simulate_drop
    from ._plot import plot_track as plot_track
    from ._pressure import PressureLog as PressureLog
    from ._pressure import add_pressure as add_pressure
    from ._pressure import read_pressure as read_pressure
    from ._results import Latency as Latency
    from ._results import Sighting as Sighting
    from ._results import Trajectory as Trajectory
    from ._tracker import Tracker as Tracker

# Names load on first use: a tracker needs no reader, and a simulation no Numba.
_HOMES = {
    "Bounce": "_bounces",
    "Drop": "_drop",
    "Latency": "_results",
    "PressureLog": "_pressure",
    "Sighting": "_results",
    "Tracker": "_tracker",
    "Trajectory": "_results",
    "add_pressure": "_pressure",
    "calibrate_aspect": "_aspect",
    "compare_boards": "_bounces",
    "find_bounces": "_bounces",
    "plot_track": "_plot",
    "read_pressure": "_pressure",
    "simulate_drop": "_drop",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
