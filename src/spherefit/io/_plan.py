"""Which columns of a recording are stamps and which are beams, and where the positions are."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ._cells import HALF_DAY, NUMBER, kind, number
from ._columns import name_and_unit
from ._rows import Floats

FEWEST_BEAMS = 8
TIME = re.compile(r"t|time.*|.*stamp|sec(ond)?s?|x_value")
STAMP = re.compile(r"frame.*|index|idx|id|no|#|count(er)?|encoder.*|trigger.*|unnamed: \d+")
CLOCK_HEADER = "time of day"
SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Plan(NamedTuple):
    """Where the parts of a recording are."""

    beams: slice
    time: int | None
    seconds: float  # In one unit of the time column.
    x: Floats | None
    skip: int  # Rows that are no frames.


def with_clock(headers: list[str], numeric: list[int], clock: int | None) -> dict[int, str]:
    """The columns to read, with their headers. Times of day lead, unless numbers give the time."""
    columns = {i: headers[i] for i in numeric}
    timed = any(TIME.fullmatch(name_and_unit(header)[0]) for header in columns.values())
    return columns if clock is None or timed else {clock: CLOCK_HEADER} | columns


def unwrap_clock(seconds: Floats) -> Floats:
    """Times of day that go on rising past noon and midnight."""
    known, seconds = np.isfinite(seconds), seconds.copy()
    seconds[known] = np.unwrap(seconds[known], period=HALF_DAY)
    return seconds


def _is_monotonic(row: Floats) -> bool:
    steps = np.diff(row)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def is_unclear(row: Floats, time_column: bool | None, x_row: bool | None) -> bool:
    """Whether a first row may begin with a time, or may hold positions."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(row[2:])
        smooth = abs(row[0] - row[2]) <= 5 * np.abs(steps[:5]).max(initial=0)
        even = len(steps) > 0 and np.ptp(steps) < 0.25 * abs(steps.mean())
    timed = np.isfinite(row[0]) and not smooth
    return bool((time_column is None and timed) or (x_row is None and even))


def find_plan(
    headers: list[str], values: NDArray[Any], time_column: bool | None, x_row: bool | None
) -> Plan:
    if values.shape[1] < FEWEST_BEAMS or not len(values):
        raise InputError(
            f"a recording has a frame of at least {FEWEST_BEAMS} beams in each row, "
            f"but this has {len(values)} rows of {values.shape[1]} numbers"
        )
    top = values[:1000].astype(float)
    skip = int(not any(headers) and (_has_x_row(top[:2, 2:]) if x_row is None else x_row))
    first, time = _stamps(headers, top[skip:], time_column)
    stop = len(headers)
    while stop > first + FEWEST_BEAMS:  # Stamps may also follow the beams.
        name = name_and_unit(headers[stop - 1])[0]
        if not (TIME.fullmatch(name) or STAMP.fullmatch(name)):
            break
        stop -= 1
        if time is None and time_column is None and TIME.fullmatch(name):
            time = stop
    x = top[0, first:] if skip else _positions(headers[first:stop])
    unit = "" if time is None else name_and_unit(headers[time])[1]
    return Plan(slice(first, stop), time, SECONDS.get(unit, 1.0), x, skip)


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
        if TIME.fullmatch(name):
            named.append(i)
        elif not STAMP.fullmatch(name):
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
    steps = np.diff(rows[:, :FEWEST_BEAMS], axis=0)
    if len(steps) < 2 or not np.all(steps[:, 0] >= 0) or np.mean(steps[:, 0] > 0) <= 0.5:
        return False
    if len(steps) < 12:  # So few could rise by chance.
        return is_unclear(rows[0], None, False)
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
