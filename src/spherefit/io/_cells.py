"""One line into cells, and one cell into a number."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable

from ..errors import InputError

WHITESPACE = " "
NUMBER, MISSING, EMPTY, SPOILT, TEXT = "nm st"

# A spreadsheet's error, such as #DIV/0!, is a spoilt value and no comment.
COMMENT = re.compile(r"\s*(#(?!N/A|NV\b|[A-Z/0]+[!?]|###)|//|%|```)+")
# A time of day, after any date. Its groups are hours, minutes, seconds and their fraction.
CLOCK = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?(?![\d:])")
HALF_DAY = 43200.0  # Clocks start again after this many seconds, or twice as many.
_MISSING = re.compile(
    r"[-+]?(nan(\(\w*\))?|1[.,]#(qnan|ind)0*)|#?n/a|#nv|na|null|none|[-–—?]|--+", re.IGNORECASE
)
_PLAIN = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \x00])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPOILT = re.compile(r"[(\[]?[-+]?\d+[.,]\d+ ?[^\d.,]{1,4}|#[A-Z/0]+[!?]")
_FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]\d+$)")
_WORD = re.compile(r'"([^"]*)"|([^ \t]+)')
# No-break spaces group digits. They become NUL, to stay apart from spaces between numbers.
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'", "\xa0": "\0", "\u202f": "\0", "\u2009": "\0"})


def split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        if '"' in line or not line.isascii():
            return [quoted or bare for quoted, bare in _WORD.findall(line)]
        return line.split()
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _tidy(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii() or "\0" in cell:
        cell = cell.replace("\0", "\ufffd").translate(_SIGNS)
        cell = unicodedata.normalize("NFKC", re.sub("[²³¹¼-¾⁰-⁹]", "\ufffd", cell))
    return _FORTRAN.sub("e", cell.lstrip("\ufeff"))


def kind(cell: str) -> str:
    """`NUMBER`, `MISSING` (a word for no value), `EMPTY`, `SPOILT` (as "1.5 mm") or `TEXT`."""
    if _PLAIN.fullmatch(cell):
        return NUMBER
    cell = _tidy(cell)
    if _PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell):
        return NUMBER
    if not cell:
        return EMPTY
    return MISSING if _MISSING.fullmatch(cell) else SPOILT if _SPOILT.fullmatch(cell) else TEXT


def number(cell: str, decimal: str, grouped: bool) -> float:
    """A cell's value, NaN if it has none. `grouped` says that the file marks thousands."""
    text = _tidy(cell)
    if _EITHER.fullmatch(text) and decimal not in text and not grouped:
        raise InputError(_either_message(text))
    if not (_EITHER.fullmatch(text) and decimal in text) and (match := _GROUPED.fullmatch(text)):
        text = text.replace(match[1], "")
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if not text or _MISSING.fullmatch(text):
        return math.nan
    raise InputError(f"{cell.strip()[:40]!r} is not a number")


def clock_seconds(cell: str) -> float:
    """The seconds since midnight or, on a clock of twelve hours, since noon. NaN if empty."""
    if match := CLOCK.search(cell):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(f"{match[3]}.{match[4] or 0}")
    if cell.strip():
        raise InputError(f"{cell.strip()[:40]!r} is not a time of day")
    return math.nan


def decimal_mark(numbers: Iterable[str], separator: str) -> tuple[str, bool]:
    """The decimal mark that these cells use, and whether they mark thousands too."""
    sure: list[str] = []
    unsure: dict[str, str] = {}
    for cell in map(_tidy, numbers):
        if _EITHER.fullmatch(cell):
            unsure.setdefault(cell[-4], cell)
        elif (match := _GROUPED.fullmatch(cell)) and match[1] in ".,":
            return ("," if match[1] == "." else "."), True
        else:
            sure += [mark for mark in ".," if mark in cell]
    if sure:
        return max(".,", key=sure.count), False
    if "," not in unsure:
        return ".", False
    if separator == ";" and "." not in unsure:  # Semicolons are what decimal commas call for.
        return ",", False
    raise InputError(_either_message(unsure[","]))


def check_points_are_decimal(cells: list[str]) -> None:
    """Refuse a column such as 1.500, 2.000, 567, whose points more likely mark thousands."""
    dotted = [cell for cell in cells if "." in cell]
    if not dotted or not all(_EITHER.fullmatch(_tidy(cell)) for cell in dotted):
        return
    least = 10 * max(abs(float(_tidy(cell))) for cell in dotted)
    if any(re.fullmatch(r"-?\d{2,3}", c) and abs(int(c)) > least for c in map(_tidy, cells)):
        raise InputError(_either_message(_tidy(dotted[0])))


def _either_message(cell: str) -> str:
    whole, fraction = re.sub("[.,]", "", cell), cell.replace(",", ".")
    return f"{cell!r} could be {fraction} or {whole}: give the decimal mark with --decimal"
