"""A log of sensor channels over time: a table, or a LabVIEW measurement file."""

import io
import re

import numpy as np

from ..errors import InputError
from ._columns import name_and_unit
from ._formats import open_sheet
from ._plan import CLOCK_HEADER, SECONDS, STAMP, TIME, unwrap_clock, with_clock
from ._rows import Floats
from ._stream import Source, as_text, opened, source_name
from ._table import Table, read_table

_LABVIEW = "LabVIEW Measurement"
_SEGMENT = re.compile(r"^Channels[\t,].*?^(X_Value[^\n]*\n)", re.M | re.S)


def read_log(source: Source, decimal: str | None) -> tuple[Floats, Floats, tuple[str, ...]]:
    """The times in seconds, the channels, and their names."""
    with opened(source) as stream:
        is_labview = _LABVIEW.encode() in stream.peek(32)[:32]
        table = _read_labview(stream) if is_labview else None
    table = table or _read_plain(source, decimal)
    names = [name_and_unit(name)[0] for name in table.names]
    steps = np.diff(table.values[np.isfinite(table.values).all(axis=1)], axis=0)
    # Clocks and counters rise in every row, and sensors do not.
    rising = [i for i, s in enumerate(steps.T) if len(s) > 20 and np.all(s > 0.0)]
    ticking = [i for i in rising if np.any(steps[:, i] != 1.0)]  # Steps of one count samples.
    clocks = [i for i, name in enumerate(names) if TIME.fullmatch(name)] or ticking or [0]
    channels = [
        i for i, name in enumerate(names) if i not in clocks + rising and not STAMP.fullmatch(name)
    ]
    times = table.values[:, clocks[0]] * SECONDS.get(table.units[clocks[0]], 1.0)
    if names[clocks[0]] == CLOCK_HEADER:
        times = unwrap_clock(times)
    steps = np.diff(times[np.isfinite(times)])
    if not (channels and np.all(steps >= 0.0) and np.any(steps > 0.0)):
        raise InputError(
            f"{source_name(source)}: a log needs a column of rising times and a column for each "
            f"sensor, but its columns are {', '.join(table.names)}"
        )
    return times, table.values[:, channels], tuple(table.names[i] for i in channels)


def _read_plain(source: Source, decimal: str | None) -> Table:
    with open_sheet(source, decimal=decimal) as sheet:
        columns = with_clock(sheet.headers, sheet.numeric, sheet.clock)
        values = np.asarray(sheet.read(list(columns)), float)
    names = np.array([header or str(i + 1) for i, header in columns.items()])
    filled = ~np.isnan(values).all(axis=0)
    return Table(values[:, filled], tuple(names[filled].tolist()))


def _read_labview(stream: io.BufferedReader) -> Table:
    """Join the segments. Where the file has no column of times, their headers give them."""
    with as_text(stream) as file:
        text = file.read()
    segments = list(_SEGMENT.finditer(text))
    if not segments:
        raise InputError("the LabVIEW file has no segment with a row that starts with X_Value")
    decimal = "," if re.search(r"^Decimal_Separator\t,", text[:2000], re.M) else "."
    ends = [segment.start() for segment in segments[1:]] + [len(text)]
    bodies = [text[segment.end() : end] for segment, end in zip(segments, ends, strict=True)]
    top = text[: segments[0].end()]
    rows = io.BytesIO((top + "".join(bodies)).encode())
    rows.name = "its rows"
    table = read_table(rows, decimal=decimal)
    if "X_Value" in table.names:
        return table
    times, following = [], -np.inf
    for segment, body in zip(segments, bodies, strict=True):
        first, step = (_setting(segment[0], key, decimal) for key in ("X0", "Delta_X"))
        count = len(re.findall(r"^[\t,]+[^\t,\n]", body, re.M))
        times.append(max(first, following) + step * np.arange(count))
        following = max(first, following) + step * count
    if sum(map(len, times)) != len(table.values):
        raise InputError("the LabVIEW file has rows that are neither samples nor headers")
    return Table(np.column_stack((np.concatenate(times), table.values)), ("X_Value", *table.names))


def _setting(header: str, key: str, decimal: str) -> float:
    found = re.search(rf"^{key}[\t,]([-+]?\d+[{decimal}]?\d*([eE][-+]?\d+)?)", header, re.M)
    if not found:
        raise InputError(f"the LabVIEW file has neither a column of times nor {key}")
    return float(found[1].replace(decimal, "."))
