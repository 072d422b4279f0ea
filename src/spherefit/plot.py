"""Pictures of fits and coresets. They need the extra ``plot``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ._atomic import atomic_write
from ._extras import require
from .errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """An empty figure, sized in inches, that needs no display and leaves pyplot alone."""
    figures = require("matplotlib.figure", "plot", "Plotting")
    return figures.Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a figure whole or not at all, in the format that the name's ending asks for."""
    kind = Path(path).suffix[1:].lower() or "png"
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path}: a picture's name ends in .png, .svg, .pdf or .jpg")
    with atomic_write(path) as file:
        figure.savefig(file, format=kind, dpi=150)
