"""A line profiler's recording: one frame in each row, perhaps with times and positions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from . import _gocator
from ._columns import name_and_unit
from ._formats import NPY_MAGIC, ZIP_MAGIC, sheet_of
from ._header import is_word
from ._layout import find_layout
from ._plan import (
    CLOCK_HEADER,
    FEWEST_BEAMS,
    TIME,
    Plan,
    find_plan,
    is_unclear,
    unwrap_clock,
    with_clock,
)
from ._rows import Floats, RowParser
from ._spool import in_batches, spool
from ._stream import Source, as_text, opened


@dataclass(frozen=True, eq=False)
class Recording:
    """What `read_recording` found.

    Attributes
    ----------
    frames : ndarray, shape (frames, beams)
        Depths as stored, with any codes for invalid beams, and NaN for an empty cell. An array
        keeps its dtype; text that holds only whole numbers gives int32.
    times : ndarray, shape (frames,), or None
        In seconds where the header gives a unit, and otherwise as stored.
    x : ndarray, shape (beams,) or (frames, beams), or None
    """

    frames: NDArray[Any]
    times: NDArray[np.float64] | None = None
    x: NDArray[np.float64] | None = None


class Frame(NamedTuple):
    """One row of a `Recording`."""

    depths: NDArray[Any]
    time: float | None
    x: NDArray[np.float64] | None


def read_recording(
    source: Source,
    *,
    time_column: bool | None = None,
    x_row: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    progress: bool = False,
) -> Recording:
    """Read a profiler's frames from delimited text, Gocator's CSV, .npy or .npz.

    A table has a frame in each row. Times and frame numbers may lead the rows, and the beams'
    positions may head the columns, as in ``time,-10.0,-9.9,...``. An .npz holds ``frames`` and
    perhaps ``times`` and ``x``.

    Parameters
    ----------
    source, sheet, decimal, progress
        As for `read_points`.
    time_column : bool, optional
        Whether the first column is the time. By default it is if its header says so, or if it
        rises in every row while the beams do not.
    x_row : bool, optional
        Whether the first row holds the positions. By default it does if it rises or falls
        throughout and is unlike the next row.
    """
    with opened(source) as stream:
        head = stream.peek(64)[:64]
        if _gocator.is_export(head):
            depths, times, xs = zip(*_gocator.read_profiles(stream), strict=True)
            fixed = all(x is xs[0] for x in xs)
            return Recording(np.array(depths), np.array(times), xs[0] if fixed else np.array(xs))
        with sheet_of(stream, source, sheet, decimal, progress, frames=True) as table:
            clock = None if time_column is False else table.clock
            columns = with_clock(table.headers, table.numeric, clock)
            values, headers = table.read(list(columns)), list(columns.values())
            if table.beside:
                return _from_arrays(values, table.beside)
            plan = find_plan(headers, values, time_column, x_row)
        values = values[plan.skip :]
        if not table.is_array:
            values = _without_padding(values, plan)
        frames = values[:, plan.beams]
        if not table.is_array and all(map(_are_counts, in_batches(frames))):
            frames = spool(in_batches(frames), frames.shape[1], np.int32)
        stamps = None if plan.time is None else values[:, plan.time].astype(float) * plan.seconds
        if stamps is not None and headers[0] == CLOCK_HEADER:
            stamps = unwrap_clock(stamps)
        return Recording(frames, stamps, plan.x)


def _without_padding(values: Floats, plan: Plan) -> Floats:
    """Drop empty rows at the end, where frames would have times, or codes for invalid beams."""
    n = len(values)
    while n > 1 and np.isnan(values[n - 1]).all():
        n -= 1
    return values[:n] if plan.time is not None or _are_counts(values[: min(n, 1000)]) else values


def _from_arrays(frames: NDArray[Any], others: dict[str, NDArray[Any]]) -> Recording:
    times = next((others[key] for key in ("times", "time", "t") if key in others), None)
    x = others.get("x")
    if times is not None and times.shape != frames.shape[:1]:
        raise InputError(f"the times have shape {times.shape}, for {len(frames)} frames")
    if x is not None and x.shape not in (frames.shape, frames.shape[1:]):
        raise InputError(f"x has shape {x.shape}, for frames of shape {frames.shape}")
    return Recording(frames, *(None if a is None else a.astype(float) for a in (times, x)))


def iter_frames(
    source: Source = "-",
    *,
    time_column: bool | None = None,
    x_row: bool | None = None,
    decimal: str | None = None,
) -> Iterator[Frame]:
    """Yield the frames of a text recording, each as soon as its line arrives.

    The layouts and parameters are those of `read_recording`. Where the first row alone leaves
    open whether there are times or positions, up to four rows are read before the first frame
    is given; passing `time_column` and `x_row` avoids that wait.
    """
    with opened(source) as stream:
        if _gocator.is_export(stream.peek(64)[:64]):
            yield from (Frame(*profile) for profile in _gocator.read_profiles(stream))
            return
        if stream.peek(6).startswith((ZIP_MAGIC, NPY_MAGIC)):
            raise InputError("only text is read frame by frame: name this file instead")
        with as_text(stream) as text:
            lines = (line.rstrip("\n") for line in text)
            top = _up_to_a_frame(lines)
            layout = find_layout(top, decimal, frames=True)
            numeric = [i for i in range(len(layout.headers)) if i not in layout.text_columns]
            clock = None if time_column is False else layout.clock
            columns = with_clock(layout.headers, numeric, clock)
            picks = list(columns)
            parser = RowParser(layout, picks, keep_empty=True)
            parsed = map(parser.parse_line, chain(top[layout.start :], lines))
            rows = (np.array(row) for row in parsed if row is not None)
            headers, ahead = list(columns.values()), list(islice(rows, 1))
            told = any(TIME.fullmatch(name_and_unit(header)[0]) for header in headers[:5])
            if (
                ahead
                and len(picks) >= FEWEST_BEAMS
                and not told
                and is_unclear(ahead[0], time_column, x_row)
            ):
                ahead += islice(rows, 3)
            plan = find_plan(headers, np.reshape(ahead, (-1, len(picks))), time_column, x_row)
            counts = _are_counts(np.array(ahead[plan.skip :] or ahead)[:, plan.beams])
            latest = np.nan
            for row in chain(ahead[plan.skip :], rows):
                if plan.time is not None and np.isnan(row).all():
                    continue
                depths = row[plan.beams]
                depths = depths.astype(np.int32) if counts and _are_counts(depths) else depths
                time = None if plan.time is None else float(row[plan.time]) * plan.seconds
                if time is not None and headers[0] == CLOCK_HEADER and not np.isnan(time):
                    time = latest = float(unwrap_clock(np.array([latest, time]))[1])
                yield Frame(depths, time, plan.x)


def _up_to_a_frame(lines: Iterator[str]) -> list[str]:
    top = []
    for line in islice(lines, 1000):
        top.append(line)
        cells = re.split(r"[,;\t]| +", line.strip())
        valued = re.search(r"(?i)\d|nan", line)
        if len(cells) >= FEWEST_BEAMS and valued and not is_word(cells[0]):
            break
    return top


def _are_counts(values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.all(values.astype(np.int32) == values))
