"""How a text file is laid out: its separator, decimal mark, header and first row."""

import re
from collections import Counter
from dataclasses import dataclass

from ..errors import InputError
from ._cells import COMMENT, EMPTY, MISSING, NUMBER, TEXT, WHITESPACE, decimal_mark, kind, split

_SEPARATORS = ";\t,|" + WHITESPACE  # In order of preference.
_UNIT = re.compile(r"[(\[].*[)\]]|[mcdknuµμ\ufffd]?(m|s|g|pa|n|v|t)|in(ch)?|ft|px|deg|°|-|", re.I)
_RULE = re.compile(r"[-=_*+|:;,\s]*")
_CELLS_SAMPLED = 1000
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


def sample_lines(lines: list[str]) -> list[str]:
    """Some of the first lines and some from all over, in order: fewer if they are long."""
    some = max(10, min(_CELLS_SAMPLED // 5, 5000 // (1 + len(lines[len(lines) // 2]))))
    return lines[:some] + lines[some :: 1 + len(lines) // some]


def find_layout(lines: list[str], decimal: str | None = None) -> Layout:
    """Work out the layout from a file's first lines."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    skipped = _labview_header(lines)
    content = [line for line in lines[skipped:] if line.strip() and not COMMENT.match(line)]
    if not content:
        raise InputError("the file holds no data")
    sample = sample_lines(content)
    separator, width = _separator(sample[:: 1 + len(sample) // 40], decimal)
    rows = [row for line in sample if len(row := split(line, separator)) == width]
    kinds = ["".join(map(kind, row)) for row in rows]
    columns = list(zip(*(k for k in kinds if NUMBER in k), strict=True))
    text = frozenset(i for i, c in enumerate(columns) if c.count(TEXT) > max(1, c.count(NUMBER)))
    text |= {i for i, c in enumerate(columns) if set(c) == {TEXT}}
    filled = [i for i, c in enumerate(columns) if i not in text and {NUMBER, MISSING} & set(c)]
    if not filled:
        raise InputError("found no column of numbers")
    grouped = decimal is not None
    if decimal is None:
        pairs = zip(rows, kinds, strict=True)
        numbers = (row[i] for row, k in pairs for i in filled[:50] if k[i] == NUMBER)
        decimal, grouped = decimal_mark(numbers, separator)
    top = _Top(lines[skipped : skipped + _LONGEST_PREAMBLE], separator, width, filled)
    headers, start = top.header()
    promised = top.promised(start)
    return Layout(
        separator, decimal, grouped, headers, text, filled[-1] + 1, skipped + start, promised
    )


def _labview_header(lines: list[str]) -> int:
    """The lines above the column names of an .lvm file."""
    if not lines or not lines[0].startswith("LabVIEW Measurement"):
        return 0
    return next((i for i, line in enumerate(lines) if line.startswith("X_Value")), 0)


def _separator(lines: list[str], decimal: str | None) -> tuple[str, int]:
    """The separator and row length that put the most digits into numbers."""
    digits: Counter[tuple[str, int]] = Counter()
    for separator in _SEPARATORS:
        for line in lines:
            row = split(line, separator)
            if len(row) > 1:
                numbers = [cell for cell in row if kind(cell) == NUMBER]
                weight = 1 if len(numbers) > 1 else 0.25  # Less for a title, as "Points: 100".
                found = sum(map(str.isdigit, "".join(numbers)))
                digits[separator, len(row)] += round(4 * weight * found)
    totals = {s: sum(n for (t, _), n in digits.items() if t == s) for s in _SEPARATORS}
    # Runs of spaces or tabs that only align the columns give ragged rows unless merged.
    steady = {s: max((n for (t, _), n in digits.items() if t == s), default=0) for s in totals}
    best = max(_SEPARATORS, key=lambda s: totals[s] + steady[s] / 100)
    if not totals[best] or (decimal == best == "," and all(s.count(",") <= 1 for s in lines)):
        if any(kind(line) == NUMBER for line in lines):
            return ";", 1
        if any(re.search("[\0-\x08]", line) for line in lines):
            raise InputError("this is neither text nor a format that spherefit reads")
        raise InputError(f"found no rows of numbers, only lines such as {lines[-1][:60]!r}")
    if best == "\t" and _tabs_align(lines):
        best = WHITESPACE
    return max((key for key in digits if key[0] == best), key=digits.__getitem__)


def _tabs_align(lines: list[str]) -> bool:
    """Whether rows differ in their count of tabs although they hold as many numbers each."""
    rows = [line for line in lines if all(kind(cell) == NUMBER for cell in line.split())]
    ragged = len({line.rstrip().count("\t") for line in rows}) > 1
    return ragged and len({len(line.split()) for line in rows}) == 1


@dataclass(frozen=True)
class _Top:
    """The top of a file, where titles and a header may precede the rows."""

    lines: list[str]
    separator: str
    width: int
    filled: list[int]  # The columns that hold numbers.

    def kinds(self, line: str) -> str:
        row = split(line, self.separator)
        return "".join(kind(row[i]) if i < len(row) else TEXT for i in self.filled)

    def is_row(self, line: str) -> bool:
        kinds = self.kinds(line)
        blank = _RULE.fullmatch(line) or COMMENT.match(line)
        return not blank and TEXT not in kinds and set(kinds) != {EMPTY}

    def header(self) -> tuple[list[str], int]:
        """The columns' names, and the number of lines above the rows."""
        first = self.first_row()
        if self.is_numbering(first):
            return [""] * self.width, first + 1
        units, start = None, None
        for i in reversed(range(first)):
            names = None if _RULE.fullmatch(self.lines[i]) else self.names(i, first)
            if names is None:
                continue
            start = start or i + 1
            if units is None and all(_UNIT.fullmatch(names[j]) for j in self.filled):
                units = names
                continue
            for j, unit in enumerate(units or []):
                names[j] += f" ({unit.strip('()[]')})" if unit and names[j] else ""
            return names, start
        if units and start:
            return units, start
        while first and self.is_spoilt_row(self.lines[first - 1]):
            first -= 1  # So that it is reported, and not passed over as a title.
        return [""] * self.width, first

    def first_row(self) -> int:
        rows = (i for i, line in enumerate(self.lines) if self.is_row(line))
        first = next(rows, None)
        if first is None:
            raise InputError("found no rows of numbers near the top")
        # A spreadsheet pads "Points,100" to a full row, but a header follows it.
        for i in range(first, min(first + 20, len(self.lines))):
            kinds = self.kinds(self.lines[i])
            if kinds.count(NUMBER) > 1 or len(kinds) == 1:
                break
            if set(kinds) == {TEXT} and len(split(self.lines[i], self.separator)) == self.width:
                return next((row for row in rows if row > i), first)
        return first

    def is_numbering(self, first: int) -> bool:
        """Whether the first row is 0, 1, 2, ...: the header of a data frame without names."""
        row = split(self.lines[first], self.separator)
        indexed = row[0] == ""
        if row[indexed:] != [str(i) for i in range(self.width - indexed)]:
            return False
        below = [split(line, self.separator) for line in self.lines[first + 1 : first + 50]]
        bare = any(cell.strip("-").isdigit() for row in below for cell in row)
        return indexed or (len(below) > 3 and not bare and self.separator != WHITESPACE)

    def names(self, i: int, first: int) -> list[str] | None:
        """Line i as a header, if it can be one."""
        line = self.lines[i]
        remark = COMMENT.match(line)
        line = line[remark.end() :] if remark else line
        separator = WHITESPACE if remark and self.separator not in line else self.separator
        if separator == WHITESPACE:  # Keep "x (mm)" in one piece.
            line = re.sub(r"\s+(?=[(\[][^\s\d]*[)\]])(?<![)\]] )", "\xa0", line.strip())
            line = re.sub(r"(?<=[)\]])\xa0|(?<=[)\]])\s*\xa0", " ", line)
        names = [n.replace("\xa0", " ").strip() for n in split(line, separator)]
        kinds = [kind(name) for name in names]
        if len(self.filled) > 8 and TEXT in kinds[:4] and kinds[4:].count(NUMBER) > 4:
            return (names + [""] * self.width)[: self.width]  # Beams, headed by their positions.
        if NUMBER in kinds or any(re.search(r"\d[.,]\d", name) for name in names[:3]):
            return None
        if len(names) == self.width - 1 and self.has_row_names(first):
            names.insert(0, "")
        if len(names) <= self.filled[-1]:
            plain = len(names) > 1 and all(name.isidentifier() for name in names)
            if plain and i == first - 1 and not remark and self.separator != WHITESPACE:
                raise InputError(
                    f"line {i + 1} names {len(names)} columns, but the rows have {self.width}"
                )
            return None
        if separator == WHITESPACE and len(names) > self.width:
            return None
        named = sum(bool(names[j]) for j in self.filled)
        return (names + [""] * self.width)[: self.width] if named >= min(2, self.width) else None

    def has_row_names(self, first: int) -> bool:
        """Whether the first column names or counts the rows: R writes it with no header."""
        cells = [split(line, self.separator)[:1] for line in self.lines[first : first + 2]]
        return self.filled[0] > 0 or cells == [["1"], ["2"]]

    def is_spoilt_row(self, line: str) -> bool:
        row = split(line, self.separator)
        numbers = [cell for cell in row if kind(cell) == NUMBER]
        if not numbers or COMMENT.match(line):
            return False
        if len(numbers) == len(row):  # Whole numbers are counts, as in "948" or "948 3".
            return not all(cell.strip().isdigit() for cell in numbers)
        titled = re.fullmatch(r"[^\W\d]\D*", row[0].strip()) and self.filled[0] == 0
        fits = len(row) == self.width
        return fits and not (titled and len(numbers) == 1) and 2 * len(numbers) >= len(self.filled)

    def promised(self, start: int) -> int:
        count = self.lines[start - 1].strip() if start else ""
        return int(count) if count.isdecimal() and len(count) < 16 else 0
