"""The top of a text file, where titles, a header and units may precede the rows."""

import re
from dataclasses import dataclass

from ..errors import InputError
from ._cells import COMMENT, EMPTY, NUMBER, TEXT, WHITESPACE, kind, split

_UNIT = re.compile(r"[(\[].*[)\]]|[mcdknuµμ\ufffd]?(m|s|g|pa|n|v|t)|in(ch)?|ft|px|deg|°|-|", re.I)
_RULE = re.compile(r"[-=_*+|:;,\s]*")


def _is_word(cell: str) -> bool:
    return kind(cell) == TEXT and not re.search(r"\d{2}|\d[.,]\d", cell)


@dataclass(frozen=True)
class Top:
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
            dashes = "-" in self.lines[i + 1] and _RULE.fullmatch(self.lines[i + 1])
            start = start or i + (2 if dashes else 1)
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
            line = (
                re.sub(r"(?<![\s)\]])\s+(?=[(\[])", "\xa0", line.strip())
                if line.strip()[:1] not in "(["
                else line
            )
        names = [n.replace("\xa0", " ").strip() for n in split(line, separator)]
        kinds = [kind(name) for name in names]
        if len(self.filled) > 8 and kinds[4:].count(NUMBER) > 4 and _is_word(names[0]):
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
        return (
            (names + [""] * self.width)[: self.width] if named >= min(2, len(self.filled)) else None
        )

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
        titled = _is_word(row[0]) and self.filled[0] == 0
        fits = len(row) == self.width
        return fits and not (titled and len(numbers) == 1) and 2 * len(numbers) >= len(self.filled)
