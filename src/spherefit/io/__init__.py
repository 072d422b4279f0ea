"""Readers for point clouds, tables and profiler recordings.

Each takes a path, ``"-"`` for standard input, or a file open for reading bytes. It raises
`spherefit.InputError`, naming the file and for text the line, rather than guess.
"""

from ._image import read_image, read_images
from ._points import Points, read_points
from ._recording import Frame, Recording, iter_frames, read_recording
from ._table import Table, read_table

__all__ = [
    "Frame",
    "Points",
    "Recording",
    "Table",
    "iter_frames",
    "read_image",
    "read_images",
    "read_points",
    "read_recording",
    "read_table",
]
