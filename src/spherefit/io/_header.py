"""The top of a text file, where titles, a header and units may precede the rows."""

import re
from dataclasses import dataclass

from ..errors import InputError
from ._cells import CLOCK, COMMENT, EMPTY, NUMBER, TEXT, WHITESPACE, kind, split

_UNIT = re.compile(r"[(\[].*[)\]]|[mcdknuµμ\ufffd]?(m|s|g|pa|n|v|t)|in(ch)?|ft|px|deg|°", re.I)
_RULE = re.compile(r"[-=_*+|:;,\s]*")
_BEFORE_UNIT = re.compile(r"(?<![\s)\]])\s+(?=[(\[])")


def is_word(cell: str) -> bool:
    return kind(cell) == TEXT and not re.search(r"\d{2}|\d[.,]\d", cell)


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit.strip('()[]')})" if name and unit.strip("-") else name


def _words(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:  # Keep "x (mm)" in one piece.
        line = _BEFORE_UNIT.sub("\xa0", line.strip())
    return [word.replace("\xa0", " ").strip() for word in split(line, separator)]


@dataclass(frozen=True)
class Top:
    """A file's first lines, and what is known from the rows further down."""

    lines: list[str]
    separator: str
    width: int
    filled: list[int]  # The columns that hold numbers.
    clocked: bool  # Each row has a time of day, which a header of positions has not.

    def kinds(self, line: str) -> str:
        row = split(line, self.separator)
        return "".join(kind(row[i]) if i < len(row) else TEXT for i in self.filled)

    def is_row(self, line: str) -> bool:
        if self.clocked and not CLOCK.search(line):
            return False
        kinds = self.kinds(line)
        blank = _RULE.fullmatch(line) or COMMENT.match(line)
        return not blank and TEXT not in kinds and set(kinds) != {EMPTY}

    def header(self) -> tuple[list[str], int]:
        """The columns' names, and the number of lines above the rows."""
        first = self.first_row()
        if self.is_numbering(first):
            return [""] * self.width, first + 1
        above = (i for i in reversed(range(first)) if not _RULE.fullmatch(self.lines[i]))
        found = ((i, names) for i in above if (names := self.names(i, first)))
        line, names = next(found, (-1, [""] * self.width))
        if 2 * sum(bool(_UNIT.fullmatch(names[j])) for j in self.filled) >= len(self.filled):
            units, (_, names) = names, next(found, (line, names))
            if units is not names:
                names = [_with_unit(name, unit) for name, unit in zip(names, units, strict=True)]
        # A spoilt row is to be reported, and not passed over as a title.
        if line >= 0:
            spoilt = (i for i in range(line + 1, first) if self.is_spoilt_row(self.lines[i], True))
            return names, next(spoilt, first)
        while first and self.is_spoilt_row(self.lines[first - 1], False):
            first -= 1
        return names, first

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
        if remark:
            line = re.sub(r"^[\w ]+: ", "", line[remark.end() :])  # As in "# Columns: x y z".
        # A header that was typed by hand need not use the rows' separator.
        splits = [_words(line, s) for s in (self.separator, ",", "\t", ";", WHITESPACE)]
        fitting = (s for s in splits if len(s) == self.width and "x" in map(str.lower, s))
        names = next(fitting, splits[0])
        if remark and len(names) == 1:
            names = splits[-1]
        if remark and names[:3] == ["X", "Y", "Z"] and len(names) > self.width >= 3:
            names = names[:3] + [""] * (self.width - 3)  # CloudCompare's fields may hold spaces.
        padded = (names + [""] * self.width)[: self.width]
        kinds = [kind(name) for name in names]
        if len(self.filled) > 8 and kinds[4:].count(NUMBER) > 4 and is_word(names[0]):
            return padded  # Beams, headed by their positions.
        numbers = NUMBER in kinds or any(re.search(r"\d[.,]\d", name) for name in names[:3])
        if numbers and not ("x" in map(str.lower, names) and kinds.count(TEXT) > 1):
            return None
        if len(names) == self.width - 1 and self.has_row_names(first):
            names = padded = ["", *names]
        if len(names) <= self.filled[-1]:
            plain = len(names) > 1 and all(name.isidentifier() for name in names)
            if plain and i == first - 1 and not remark and self.separator != WHITESPACE:
                raise InputError(
                    f"line {i + 1} names {len(names)} columns, but the rows have {self.width}"
                )
            return None
        if (remark or self.separator == WHITESPACE) and len(names) > self.width:
            return None
        named = sum(bool(names[j]) for j in self.filled)
        return padded if named >= min(2, len(self.filled)) else None

    def has_row_names(self, first: int) -> bool:
        """Whether the first column names or counts the rows: R writes it with no header."""
        cells = [split(line, self.separator)[:1] for line in self.lines[first : first + 2]]
        return self.filled[0] > 0 or cells == [["1"], ["2"]]

    def is_spoilt_row(self, line: str, below_header: bool) -> bool:
        row = split(line, self.separator)
        numbers = [cell for cell in row if kind(cell) == NUMBER]
        if not numbers or COMMENT.match(line):
            return False
        if len(numbers) == len(row):  # Whole numbers are counts, as in "948" or "948 3".
            counts = all(cell.strip().isdigit() for cell in numbers)
            return not counts or (below_header and len(row) > 1)
        if below_header:
            return len(row) == self.width
        titled = is_word(row[0]) and self.filled[0] == 0 and len(numbers) == 1
        return len(row) == self.width and not titled and 2 * len(numbers) >= len(self.filled)
