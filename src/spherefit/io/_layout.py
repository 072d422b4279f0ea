"""How a text file is laid out: its separator, decimal mark, header and first row."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from ._cells import (
    CLOCK,
    COMMENT,
    EMPTY,
    MISSING,
    NUMBER,
    SPOILT,
    TEXT,
    WHITESPACE,
    check_points_are_decimal,
    decimal_mark,
    kind,
    split,
)
from ._header import Top

SEPARATORS = ";\t,|" + WHITESPACE  # In order of preference.
_LONGEST_PREAMBLE = 2000


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    grouped: bool  # Thousands are marked.
    headers: list[str]  # One for each column; "" where there is none.
    text_columns: frozenset[int]
    needed: int  # A row with fewer cells is cut short.
    start: int  # Lines above the first row.
    promised: int  # Rows that a count line announces.
    clock: int | None  # The text column with times of day, to a fraction of a second.


def sample_lines(lines: list[str]) -> list[str]:
    """Some of the first lines and some from all over, in order: fewer if they are long."""
    some = max(10, min(200, 8000 // (1 + len(lines[len(lines) // 2] if lines else ""))))
    return lines[:some] + lines[some :: 1 + len(lines) // some]


def find_layout(
    lines: list[str],
    decimal: str | None = None,
    *,
    separators: str = SEPARATORS,
    frames: bool = False,
) -> Layout:
    """Work out the layout from a file's first lines. In `frames`, any cell or all may be empty."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    skipped = _labview_header(lines)
    sample = _content(sample_lines(lines[skipped:]))
    if len(sample) < 10:
        sample = sample_lines(_content(lines[skipped:]))
    if not sample:
        raise InputError("the file holds no data")
    separator, width = _separator(sample[:: 1 + len(sample) // 40], separators, decimal)
    rows = [row for line in sample if len(row := split(line, separator)) == width]
    kinds = ["".join(map(kind, row)) for row in rows]
    columns = list(zip(*(k for k in kinds if NUMBER in k or MISSING in k), strict=True))
    text = {i for i, column in enumerate(columns) if _is_text(column)}
    filled = [i for i, column in enumerate(columns) if i not in text and set(column) != {EMPTY}]
    if not filled:
        raise InputError("found no column of numbers")
    grouped = decimal is not None
    if decimal is None:
        pairs = zip(rows, kinds, strict=True)
        numbers = (row[i] for row, k in pairs for i in filled if k[i] == NUMBER)
        decimal, grouped = decimal_mark(islice(numbers, 2000), separator)
        for i in filled if decimal == "." and separator != "," and not frames else []:
            check_points_are_decimal([row[i] for row in rows])
    times = ((i, CLOCK.search(row[i])) for i in sorted(text) for row in rows)
    clock = next((i for i, time in times if time and time[4]), None)
    preamble = lines[skipped : skipped + _LONGEST_PREAMBLE]
    top = Top(preamble, separator, width, filled, clocked=frames and clock is not None)
    headers, start = top.header()
    start, needed = start + skipped, filled[-1] + 1
    closed = needed == width - 1 and not headers[-1]
    if closed and all(line.endswith(separator) for line in lines[start:] if line):
        text.add(width - 1)  # A separator closes each row.
    if frames:
        needed = max(set(range(width)) - text) + 1
        first = start
        while first and lines[first - 1] == separator * (width - 1):
            first -= 1
        if first == 0 or any(headers):  # Below a title, such a row is a spreadsheet's spacing.
            start = first
    count = lines[start - 1].strip() if start else ""
    promised = int(count) if count.isdecimal() and len(count) < 16 else 0
    texts = frozenset(text)
    return Layout(separator, decimal, grouped, headers, texts, needed, start, promised, clock)


def _content(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip(SEPARATORS) and not COMMENT.match(line)]


def _is_text(kinds: tuple[str, ...]) -> bool:
    return set(kinds) == {TEXT} or kinds.count(TEXT) > max(
        1, kinds.count(NUMBER) + kinds.count(SPOILT)
    )


def _labview_header(lines: list[str]) -> int:
    """The lines above the column names of an .lvm file."""
    if not lines or not lines[0].startswith("LabVIEW Measurement"):
        return 0
    return next((i for i, line in enumerate(lines) if line.startswith("X_Value")), 0)


def _separator(lines: list[str], separators: str, decimal: str | None) -> tuple[str, int]:
    """The separator and row length that put the most digits into numbers."""
    digits: Counter[tuple[str, int]] = Counter()
    for separator in separators:
        for line in lines:
            row = split(line, separator)
            if len(row) > 1:
                digits[separator, len(row)] += _digits(row, separator)
    totals = {s: sum(n for (t, _), n in digits.items() if t == s) for s in separators}
    best = max(separators, key=totals.__getitem__)
    if not totals[best] or (decimal == best == "," and all(s.count(",") <= 1 for s in lines)):
        if any(kind(line) == NUMBER for line in lines):
            return ";", 1
        if any(re.search("[\0-\x08]", line) for line in lines):
            raise InputError("this is neither text nor a format that spherefit reads")
        raise InputError(f"found no rows of numbers, only lines such as {lines[-1][:60]!r}")
    if best == "\t" and WHITESPACE in separators and _tabs_align(lines):
        best = WHITESPACE
    return max((key for key in digits if key[0] == best), key=digits.__getitem__)


def _digits(row: list[str], separator: str) -> int:
    # In "1,500 200,5" the space parts two numbers, and does not mark thousands.
    cells = [cell for cell in row if separator != "," or " " not in cell.strip()]
    values = [(cell, found) for cell in cells if (found := kind(cell)) in (NUMBER, MISSING)]
    count = sum(
        sum(map(str.isdigit, cell)) if found == NUMBER else cell.lower().count("nan")
        for cell, found in values
    )
    return count * (4 if len(values) > 1 else 1)  # Less for a title, such as "Points: 100".


def _tabs_align(lines: list[str]) -> bool:
    """Whether rows differ in their count of tabs although they hold as many numbers each."""
    rows = {line: split(line, WHITESPACE) for line in lines}
    rows = {line: row for line, row in rows.items() if set(map(kind, row)) == {NUMBER}}
    ragged = len({line.rstrip().count("\t") for line in rows}) > 1
    return ragged and len(set(map(len, rows.values()))) == 1
