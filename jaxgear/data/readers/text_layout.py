"""Work out from its first lines how a text file lays out its samples."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from jaxgear.data.quantities import (
    MISSING,
    SECONDS,
    SPREADSHEET_ERRORS,
    clock_seconds,
    plain_digits,
    split_unit,
    squeezed,
)
from jaxgear.data.recording import MAX_CHANNELS
from jaxgear.errors import InputError

Kind = Literal["number", "clock", "text", "missing"]

_COMMENT_MARKS = ("#", "%", "//")
_SAMPLE_LINES = 200
_UNITS = {*SECONDS, "", "g", "mg", "v", "mv", "volt", "volts", "ms2", "mms", "mms2", "ins", "um"}
_UNITS |= {"mm", "pa", "rpm", "hz", "nm", "c", "degc", "1min", "counts"}
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+\.\d+"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+"),
}
_FACT = re.compile(
    r"([^\W\d][\w ./()\[\]-]{0,60}?)\s*[:=\t ]\s*(\d(?:[\d.,']| (?=\d{3}\b))*(?:[eE][-+]?\d+)?)"
    r"(?![\d:/-])[ \t]*((?:k?Hz|k?Sa?/s|k?sps|rpm|[mun\u00b5\u03bc]?s|1/min)\b(?!\s*[:=]))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Dialect:
    """``delimiter`` is None for runs of spaces. ``decimal`` is empty if either mark may be used."""

    delimiter: str | None
    decimal: str = ""

    def cells(self, line: str) -> list[str]:
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.delimiter)]
        line = line if self.delimiter else line.strip()
        rows = csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]

    def number(self, cell: str) -> float | None:
        if not cell.isascii() or " " in cell or "'" in cell:
            cell = plain_digits(cell)
        if self.decimal and _GROUPED[self.decimal].fullmatch(cell):
            cell = cell.replace("," if self.decimal == "." else ".", "")
        if self.decimal != ".":
            cell = cell.replace(",", ".")
        try:
            return float(cell)
        except ValueError:
            return None

    def kind(self, cell: str) -> Kind:
        if cell.lower() in MISSING:
            return "missing"
        if self.number(cell) is not None:
            return "number"
        return "text" if clock_seconds(cell) is None else "clock"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    first_row: int
    """How many lines precede the samples."""
    kinds: tuple[Kind, ...]
    names: tuple[str, ...]
    """May run on past ``kinds``, for last columns that are mostly empty."""
    units: tuple[str, ...]
    facts: dict[str, float | str]


def find_layout(lines: list[str]) -> Layout:
    if any("\0" in line for line in lines[:_SAMPLE_LINES]):
        raise InputError("it holds binary data, not text; export it again as CSV in UTF-8")
    filled = [line for line in lines if line.strip(" \t,;|") and not is_comment(line)]
    # Titles come first, so the later half shows best what a row of samples looks like.
    sample = filled[len(filled) // 2 :][-_SAMPLE_LINES:]
    dialect = _find_dialect(sample, lines)
    kinds = _usual_kinds(sample, dialect)
    rows = (n for n, line in enumerate(lines) if _holds_samples(line, dialect, kinds))
    first_row = next(rows, None)
    if "number" not in kinds or first_row is None:
        example = f", only ones like {sample[-1].strip()[:60]!r}" if sample else ""
        raise InputError(
            f"it holds no rows of numbers{example}; export the samples, one column per channel"
        )
    while first_row and _is_damaged_row(lines[first_row - 1], dialect, kinds):
        first_row -= 1
    if _is_numbered_header(lines[first_row : first_row + _SAMPLE_LINES], dialect):
        first_row += 1
    above = [line.lstrip("#%/ ") for line in lines[:first_row] if line.strip(" \t,;|")]
    names, units = _find_headings(above, dialect, len(kinds))
    return Layout(dialect, first_row, kinds, names, units, _find_facts(above, dialect))


def is_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(_COMMENT_MARKS) and not line.startswith(SPREADSHEET_ERRORS)


def without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _find_dialect(sample: list[str], lines: list[str]) -> Dialect:
    shared = (mark for mark in ";\t|," if 2 * sum(mark in line for line in sample) > len(sample))
    delimiter = next(shared, None)
    if delimiter == "," and _commas_are_decimal(sample, lines):
        return Dialect(None, ",")
    if delimiter == "\t" and any(re.search(r"^\t|\t\t", line) for line in sample):
        # Tabs that pad columns to a width come in varying numbers.
        delimiter = "\t" if len({line.count("\t") for line in sample}) == 1 else None
    dialect = Dialect(delimiter)
    cells = [cell for line in sample for cell in dialect.cells(line)[: MAX_CHANNELS + 1]]
    for mark, grouped in _GROUPED.items():
        if any(map(grouped.fullmatch, cells)):
            return replace(dialect, decimal=mark)
    numbers = "".join(cell for cell in cells if dialect.kind(cell) == "number")
    return replace(dialect, decimal="." if "." in numbers and "," not in numbers else "")


def _commas_are_decimal(sample: list[str], lines: list[str]) -> bool:
    """Whether ``3,25`` is one number or two, in a file with no other separator but spaces."""
    rows = [
        [cell for cell in line.split() if not re.search(r"\d[:/.-]\d+[:/.-]\d+[^,]*,?\d*$", cell)]
        for line in sample
    ]
    numeric = [row for row in rows if row and all(map(_COMMA_NUMBER.fullmatch, row))]
    if len(numeric) < 0.8 * len(rows):
        return False
    pairs = [row[0].split(",") for row in numeric if "," in row[0]]
    if len(numeric[0]) > 1 or any(re.match(r"-0,|.*,0\d|.*[eE]", row[0]) for row in numeric):
        return True
    if len({whole for whole, _ in pairs}) == len(pairs):
        return False  # A count or a time in the first column.
    above = [line for line in lines[:_SAMPLE_LINES] if re.match(r"\W*[^\W\d]", line)]
    if above:
        return "," not in above[-1]
    raise InputError(
        f"{sample[0].strip()!r} could be one number with a decimal comma, or two columns; "
        "add a header line that names each column"
    )


def _usual_kinds(sample: list[str], dialect: Dialect) -> tuple[Kind, ...]:
    rows = [without_trailing_blanks(dialect.cells(line)) for line in sample]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if width > MAX_CHANNELS:
        raise InputError(
            f"its rows hold {width:,} values, past the limit of {MAX_CHANNELS} columns; "
            "save one row per sample and one column per channel"
        )
    kinds: list[Kind] = []
    for index in range(width):
        seen = Counter(dialect.kind(row[index]) for row in rows if len(row) == width)
        del seen["missing"]
        kinds.append(seen.most_common(1)[0][0] if seen else "missing")
    if any(cell.lower() == "nan" for row in rows[-1:] for cell in row):
        return tuple("number" if kind == "missing" else kind for kind in kinds)
    return tuple(kinds)


def _holds_samples(line: str, dialect: Dialect, kinds: tuple[Kind, ...]) -> bool:
    cells = dialect.cells(line)
    if len(cells) < len(kinds) or is_comment(line):
        return False
    pairs = [(dialect.kind(cell), cell, kind) for cell, kind in zip(cells, kinds, strict=False)]
    return any(
        kind == "number" and dialect.number(cell) is not None for _, cell, kind in pairs
    ) and all(found in (kind, "missing") for found, _, kind in pairs if kind != "text")


def _is_damaged_row(line: str, dialect: Dialect, kinds: tuple[Kind, ...]) -> bool:
    """Whether a line just above the samples is one of them, and must not pass for a header."""
    cells = dialect.cells(line)
    if len(cells) < len(kinds) or is_comment(line):
        return False
    if line.lstrip().startswith(SPREADSHEET_ERRORS) or line == '""':
        return True
    pairs = zip(cells, kinds, strict=False)
    fits = [dialect.kind(cell) == kind and kind in ("number", "clock") for cell, kind in pairs]
    return fits[0] or (any(fits) and bool(re.fullmatch(r"[^:=]*\d[.,]\d+\W*", cells[0])))


def _is_numbered_header(lines: list[str], dialect: Dialect) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on, and writes no float as a whole number."""
    cells = without_trailing_blanks(dialect.cells(lines[0]))
    numbers = cells[1:] if cells[0] == "" else cells
    if numbers != [str(index) for index in range(len(numbers))]:
        return False
    later = [cell for line in lines[1:] for cell in dialect.cells(line) if cell]
    return cells[0] == "" or (bool(later) and all(re.search("[.,eE]", cell) for cell in later))


def _find_headings(
    above: list[str], dialect: Dialect, width: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Names and units, from the lines nearest to the samples that have a cell for each column."""
    names, units = [""] * width, [""] * width
    for line in reversed(above[-4:]):
        cells = _heading_cells(line, dialect, width)
        if cells is None or (
            width <= 2 and _find_facts([line], dialect) and re.search(r"[:=]|[,;\t]\s*\d", line)
        ):
            continue
        names = cells
        if any(units) or not all(squeezed(c) in _UNITS or c[0] in "[(" for c in cells):
            break
        units = [cell.strip("[]()") for cell in cells]
    if [name.strip("[]()") for name in names] == units:
        return tuple(names), tuple(units[:width])
    split = [split_unit(name) for name in names]
    return tuple(names), tuple(
        own or unit for (_, own), unit in zip(split, units[:width], strict=False)
    )


def _heading_cells(line: str, dialect: Dialect, width: int) -> list[str] | None:
    if dialect.delimiter:
        cells = dialect.cells(line)
        is_title = width > 1 and len(without_trailing_blanks(cells)) == 1
        if len(cells) >= width and not is_title:
            return cells
    if width == 1:
        is_title = len(split_unit(line)[0].split()) > 3
        return None if is_title else [line.strip(' ",;\t')]
    # Headers are often typed by hand, with another separator than the rows have.
    for separator in (r"\s*[,;\t]\s*", r"\s{2,}", r'"\s+"', r"\s+(?![\s(\[])", r"\s+"):
        cells = [cell.strip('"') for cell in re.split(separator, line.strip(" ,;\t"))]
        if len(cells) == width:
            return cells
    return None


def _find_facts(above: list[str], dialect: Dialect) -> dict[str, float | str]:
    """Statements such as ``Sample rate: 25.6 kHz`` or ``fs,25600`` above the samples."""
    facts: dict[str, float | str] = {}
    for line in above:
        if not re.search(r"[:=]\s*\d", line):
            line = "\t".join(Dialect(dialect.delimiter or ";").cells(line))
        for name, value, unit in _FACT.findall(line[:1000]):
            facts.setdefault(name.strip(), f"{value.rstrip(',.')} {unit}".strip())
    return facts
