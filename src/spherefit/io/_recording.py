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
from ._cells import NUMBER, kind, number
from ._columns import name_and_unit
from ._formats import sheet_of
from ._header import is_word
from ._layout import find_layout
from ._rows import Floats, RowParser
from ._spool import in_batches, spool
from ._stream import Source, as_text, opened

_FEWEST_BEAMS = 8
_TIME = re.compile(r"t|time.*|.*stamp|sec(ond)?s?|x_value")
_STAMP = re.compile(r"frame.*|index|idx|id|no|#|count(er)?|encoder.*|trigger.*|unnamed: \d+")
_SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}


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


class _Plan(NamedTuple):
    """Where the parts of a recording are."""

    beams: slice
    time: int | None
    seconds: float  # In one unit of the time column.
    x: Floats | None
    skip: int  # Rows that are no frames.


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
            values = table.read(table.numeric)
            headers = [table.headers[i] for i in table.numeric]
            if table.beside:
                return _from_arrays(values, table.beside)
            plan = _plan(headers, values, time_column, x_row)
        values = values[plan.skip :]
        if not table.is_array:
            values = _without_padding(values, plan)
        frames = values[:, plan.beams]
        if not table.is_array and all(map(_are_counts, in_batches(frames))):
            frames = spool(in_batches(frames), frames.shape[1], np.int32)
        stamps = None if plan.time is None else values[:, plan.time].astype(float) * plan.seconds
        return Recording(frames, stamps, plan.x)


def _without_padding(values: Floats, plan: _Plan) -> Floats:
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
        with as_text(stream) as text:
            lines = (line.rstrip("\n") for line in text)
            top = _up_to_a_frame(lines)
            layout = find_layout(top, decimal, frames=True)
            picks = [i for i in range(len(layout.headers)) if i not in layout.text_columns]
            parser = RowParser(layout, picks, keep_empty=True)
            parsed = map(parser.parse_line, chain(top[layout.start :], lines))
            rows = (np.array(row) for row in parsed if row is not None)
            headers, ahead = [layout.headers[i] for i in picks], list(islice(rows, 1))
            told = any(_TIME.fullmatch(name_and_unit(header)[0]) for header in headers[:5])
            if (
                ahead
                and len(picks) >= _FEWEST_BEAMS
                and not told
                and _is_unclear(ahead[0], time_column, x_row)
            ):
                ahead += islice(rows, 3)
            plan = _plan(headers, np.reshape(ahead, (-1, len(picks))), time_column, x_row)
            counts = _are_counts(np.array(ahead[plan.skip :] or ahead)[:, plan.beams])
            for row in chain(ahead[plan.skip :], rows):
                if plan.time is not None and np.isnan(row).all():
                    continue
                depths = row[plan.beams]
                depths = depths.astype(np.int32) if counts and _are_counts(depths) else depths
                time = None if plan.time is None else float(row[plan.time]) * plan.seconds
                yield Frame(depths, time, plan.x)


def _up_to_a_frame(lines: Iterator[str]) -> list[str]:
    top = []
    for line in islice(lines, 1000):
        top.append(line)
        cells = re.split(r"[,;\t]| +", line.strip())
        valued = re.search(r"(?i)\d|nan", line)
        if len(cells) >= _FEWEST_BEAMS and valued and not is_word(cells[0]):
            break
    return top


def _are_counts(values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.all(values.astype(np.int32) == values))


def _is_monotonic(row: Floats) -> bool:
    steps = np.diff(row)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def _is_unclear(row: Floats, time_column: bool | None, x_row: bool | None) -> bool:
    """Whether a first row may begin with a time, or may hold positions."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(row[2:])
        smooth = abs(row[0] - row[2]) <= 5 * np.abs(steps[:5]).max(initial=0)
        even = len(steps) > 0 and np.ptp(steps) < 0.25 * abs(steps.mean())
    timed = np.isfinite(row[0]) and not smooth
    return bool((time_column is None and timed) or (x_row is None and even))


def _plan(
    headers: list[str], values: NDArray[Any], time_column: bool | None, x_row: bool | None
) -> _Plan:
    if values.shape[1] < _FEWEST_BEAMS or not len(values):
        raise InputError(
            f"a recording has a frame of at least {_FEWEST_BEAMS} beams in each row, "
            f"but this has {len(values)} rows of {values.shape[1]} numbers"
        )
    top = values[:1000].astype(float)
    skip = int(not any(headers) and (_has_x_row(top[:2, 2:]) if x_row is None else x_row))
    first, time = _stamps(headers, top[skip:], time_column)
    x = top[0, first:] if skip else _positions(headers[first:])
    unit = "" if time is None else name_and_unit(headers[time])[1]
    return _Plan(slice(first, None), time, _SECONDS.get(unit, 1.0), x, skip)


def _has_x_row(rows: Floats) -> bool:
    if len(rows) < 2 or not _is_monotonic(rows[0]):
        return False
    alike = abs(rows[0] - rows[1]) < 0.02 * np.ptp(
        rows[0]
    )  # A sloping backdrop rises too, but repeats.
    return bool(alike.mean() < 0.25)


def _stamps(headers: list[str], top: Floats, time_column: bool | None) -> tuple[int, int | None]:
    """How many columns come before the beams, and which of them is the time."""
    if time_column is not None and not (time_column and any(headers)):
        return (1, 0) if time_column else (0, None)
    first, named, ticking = 0, [], []
    like_a_beam = _form(headers[len(headers) // 2 + 2])
    for i, header in enumerate(headers[:5]):
        name = name_and_unit(header)[0]
        if _TIME.fullmatch(name):
            named.append(i)
        elif not _STAMP.fullmatch(name):
            ticks = _ticks(top[:, i:])
            if _form(header) == like_a_beam and (header or not ticks):
                break
            if ticks and np.any(np.diff(top[:, i]) != 1):  # Steps of one count frames.
                ticking.append(i)
        first = i + 1
    time = next(iter(named + ticking), 0 if time_column else None)
    return max(first, 1 if time_column else 0), time


def _form(header: str) -> str:
    """What the headers of all beams have in common."""
    return "0" if kind(header) == NUMBER else re.sub(r"[-+]?\d[\d.,]*", "0", header)


def _ticks(rows: Floats) -> bool:
    """Whether the first column rises as a clock or a counter does, and the beams beyond do not."""
    rows = rows[~np.isnan(rows).all(axis=1)]
    steps = np.diff(rows[:, :_FEWEST_BEAMS], axis=0)
    if len(steps) < 2 or not np.all(steps[:, 0] >= 0) or np.mean(steps[:, 0] > 0) <= 0.5:
        return False
    if len(steps) < 12:  # So few could rise by chance.
        return _is_unclear(rows[0], None, False)
    return not np.all(steps[:, 3:] > 0)


def _positions(headers: list[str]) -> Floats | None:
    cells = [re.sub(r"^x\s*[=:]", "", header) for header in headers]
    if NUMBER not in map(kind, cells):
        return None
    mark = "," if any("," in cell for cell in cells) else "."
    x = np.array([number(cell, mark, False) for cell in cells])
    if not _is_monotonic(x):
        raise InputError("the positions that head the beams neither rise nor fall throughout")
    return x
