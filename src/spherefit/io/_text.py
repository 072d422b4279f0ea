"""Delimited text as a sheet, read in blocks."""

import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from .._progress import progress_bar
from ..errors import InputError
from ._layout import Layout, find_layout, sample_lines
from ._rows import Floats, RowParser
from ._sheet import Sheet, widen
from ._spool import spool
from ._stream import split_lines

_TAIL_LINES = 8  # Footers and totals are looked for here, so the rest can be read at speed.


def text_sheet(
    blocks: Iterator[bytes],
    *,
    decimal: str | None = None,
    keep_empty: bool = False,
    progress: bool = False,
    size: int | None = None,
) -> Sheet:
    lines = split_lines(next(blocks, b""))
    layout = find_layout(lines, decimal)
    lines = lines[layout.start :]
    if not lines:
        raise InputError("the file has a header but no rows")
    width = len(layout.headers)
    numeric = [i for i in range(width) if i not in layout.text_columns]

    def read(picks: list[int]) -> Floats:
        parser = RowParser(layout, picks, keep_empty)
        first = "\n".join([*lines, ""]).encode()
        rows = spool(_batches(parser, chain([first], blocks), progress, size), len(picks))
        if len(rows) < layout.promised:
            raise InputError(
                f"line {layout.start} announces {layout.promised} rows, but the file ends at "
                f"line {parser.line} after {len(rows)}: it is truncated"
            )
        return rows

    sample = widen(_sample(layout, numeric, lines), numeric, width)
    return Sheet(layout.headers, numeric, sample, read)


def _sample(layout: Layout, numeric: list[int], lines: list[str]) -> Floats:
    """Rows to choose columns by. A bad line is left to be reported if its column is read."""
    rows = []
    for line in sample_lines(lines):
        with suppress(InputError):
            rows.append(RowParser(layout, numeric).parse_line(line))
    return np.array([row for row in rows if row], float).reshape(-1, len(numeric))


def _batches(
    parser: RowParser, blocks: Iterator[bytes], progress: bool, size: int | None
) -> Iterator[Floats]:
    ahead = list(islice(blocks, 2))
    # Importing Polars pays from a few megabytes on.
    large = sum(map(len, ahead)) > (100_000 if "polars" in sys.modules else 4_000_000)
    pending: deque[tuple[bytes, Future[Floats | None]]] = deque()
    last = b""
    bar = progress_bar(show=progress, total=size, desc="reading", unit="B", unit_scale=True)
    with bar, ThreadPoolExecutor(2) as pool:
        for block in chain(ahead, blocks):
            if last:
                pending.append((last, pool.submit(parser.parse_regular, last, large)))
            last = block
            if len(pending) > 2:
                done, job = pending.popleft()
                yield parser.accept(done, job.result())
                bar.update(len(done))
        body, tail = _split_tail(last)
        pending.append((body, pool.submit(parser.parse_regular, body, large)))
        for done, job in pending:
            yield parser.accept(done, job.result())
        yield parser.parse_lines(tail)


def _split_tail(block: bytes) -> tuple[bytes, bytes]:
    cut = len(block)
    for _ in range(_TAIL_LINES):
        cut = max(0, block.rfind(b"\n", 0, cut))
    cut += cut > 0
    return block[:cut], block[cut:]
