"""CSV, TSV and other delimited text."""

import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.quantities import MISSING, clock_seconds
from jaxgear.data.readers.contents import MAX_STREAMED_BYTES, Column, Contents, check_size
from jaxgear.data.readers.text_layout import find_layout, is_comment, without_trailing_blanks
from jaxgear.errors import InputError

CHUNK_CHARACTERS = 1 << 20
MAX_LINE_CHARACTERS = 1 << 16
_HEAD_CHARACTERS = 1 << 17
_MAX_FOOTER_LINES = 20


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    size = path.stat().st_size
    check_size(size, size, MAX_STREAMED_BYTES)
    yield TextContents(lambda: path.open("rb"))


class TextContents(Contents):
    def __init__(self, open_bytes: Callable[[], IO[bytes]]) -> None:
        super().__init__()
        self._open_bytes = open_bytes
        with self._open_text() as stream:
            self._layout = layout = find_layout(_read_lines(stream, _HEAD_CHARACTERS).split("\n"))
        self.facts = dict(layout.facts)
        self.columns = [
            Column(name, None, unit, kind in ("number", "clock"), kind == "clock")
            for name, unit, kind in zip(layout.names, layout.units, layout.kinds, strict=False)
        ]

    def read(self, indices: Sequence[int]) -> Iterator[NDArray[np.float64]]:
        with self._open_text() as stream:
            for _ in range(self._layout.first_row):
                stream.readline()
            line_number = self._layout.first_row + 1
            footer: list[str] = []
            while text := _read_lines(stream, CHUNK_CHARACTERS):
                rows = None if footer else self._parse_regular(text, indices)
                if rows is None:
                    rows = self._parse_by_line(text, indices, line_number, footer)
                line_number += text.count("\n")
                if rows.size:
                    yield rows.T

    def _open_text(self) -> IO[str]:
        stream = self._open_bytes()
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        return io.TextIOWrapper(stream, encoding, errors="replace")

    def _parse_regular(self, text: str, indices: Sequence[int]) -> NDArray[np.float64] | None:
        """Parse at NumPy's speed, or return None if some line needs a closer look."""
        dialect, kinds = self._layout.dialect, self._layout.kinds
        if text.isspace():
            return None
        if dialect.decimal != "." and dialect.delimiter != ",":
            text = text.replace(",", ".")
        lines = text.split("\n")
        if "clock" in kinds and text.count(":") != lines[0].count(":") * sum(map(bool, lines)):
            return None  # A row without a time, such as a total.
        # Reading all columns makes NumPy check the rows' widths; separators can be counted.
        whole_rows = dialect.delimiter is None and set(kinds) == {"number"}
        columns = None if whole_rows else [*indices, kinds.index("number")]
        try:
            rows = np.loadtxt(
                lines,
                delimiter=dialect.delimiter,
                comments=None,
                quotechar='"',
                usecols=columns,
                ndmin=2,
            )
        except ValueError:
            return None
        if whole_rows:
            return rows[:, indices] if rows.shape[1] == len(kinds) else None
        if dialect.delimiter is None:
            regular = len(text.split()) == len(rows) * len(kinds)
        else:
            first = lines[0].rstrip(" ")
            separators = first.count(dialect.delimiter)
            regular = text.count(dialect.delimiter) == len(rows) * separators and (
                len(without_trailing_blanks(dialect.cells(first))) == len(kinds)
            )
        return rows[:, :-1] if regular else None

    def _parse_by_line(
        self, text: str, indices: Sequence[int], first_line: int, footer: list[str]
    ) -> NDArray[np.float64]:
        """Skip blank rows, comments and a footer, and name the line that cannot be read."""
        dialect, kinds = self._layout.dialect, self._layout.kinds
        first_number = kinds.index("number")
        rows = []
        for line_number, line in enumerate(text.split("\n"), first_line):
            cells = dialect.cells(line)
            # A lone pair of quotes is how a one-column table shows a missing value.
            if is_comment(line) or not (any(cells) or line == '""'):
                continue
            leading = cells[first_number] if first_number < len(cells) else cells[0]
            is_text = dialect.kind(leading) == "text" or ("clock" in kinds and ":" not in line)
            if is_text:
                footer.append(f"line {line_number} ({line.strip()[:40]!r})")
            if footer and (not is_text or len(footer) > _MAX_FOOTER_LINES):
                raise InputError(f"{footer[0]} is not a row of numbers; correct or remove it")
            if is_text:
                continue
            if len(cells) < len(kinds) or any(cells[len(self._layout.names) :]):
                raise InputError(
                    f"line {line_number} has {len(cells)} values where other rows have "
                    f"{len(kinds)}; correct or remove it"
                )
            rows.append([self._value(cells[index], index, line_number) for index in indices])
        return np.array(rows, np.float64)

    def _value(self, cell: str, index: int, line_number: int) -> float:
        value = (
            clock_seconds(cell) if self.columns[index].clock else self._layout.dialect.number(cell)
        )
        if value is not None:
            return value
        if cell.lower() in MISSING or self.columns[index].clock:
            return math.nan
        raise InputError(f"line {line_number} has {cell[:40]!r} for a number; correct or remove it")


def _read_lines(stream: IO[str], size: int) -> str:
    """About ``size`` characters, ending where a line does."""
    text = stream.read(size)
    rest = stream.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise InputError(
            f"a line is past the limit of {MAX_LINE_CHARACTERS:,} characters; "
            "save one row per sample and one column per channel"
        )
    return text + rest
