"""Lists of recordings: a table with one row for each, or a tree of folders."""

import difflib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from jaxgear.data import quantities
from jaxgear.data.quantities import MISSING, parse_quantity, split_unit, squeezed
from jaxgear.data.readers import SUFFIXES, open_recording
from jaxgear.data.readers.formats import explain, is_clutter
from jaxgear.data.recording import Recording
from jaxgear.data.sheets import Sheet, read_sheets
from jaxgear.errors import InputError

_HEADINGS = {
    "path": "path file filename filepath",
    "condition": "condition operatingcondition",
    "label": "label class",
    "sample_rate": "samplerate samplingrate samplingfrequency samplefrequency fs sampleratehz",
    "rpm": "rpm speedrpm shaftspeedrpm",
    "channels": "channels channel",
    "tacho": "tacho tach tachometer",
    "pulses_per_rev": "pulsesperrev pulsesperrevolution pulsesrev ppr",
}
_FIELD_OF = {heading: field for field, known in _HEADINGS.items() for heading in known.split()}
_NUMBERS: dict[str, tuple[quantities.Units, tuple[float, float]]] = {
    "sample_rate": (quantities.HERTZ, quantities.USUAL_RATES),
    "rpm": (quantities.RPM, quantities.USUAL_RPM),
    "pulses_per_rev": ({}, (0, 1e5)),
}
_NO_LABEL = MISSING | {"unknown", "unlabelled", "unlabeled"}
_MAX_TITLE_ROWS = 100


@dataclass(frozen=True)
class Entry:
    """One recording in a manifest. The fields are the options of `open_recording`."""

    path: Path
    condition: str | None = None
    label: str | None = None
    sample_rate: float | None = None
    rpm: float | None = None
    channels: Sequence[str | int] | None = None
    tacho: str | int | None = None
    pulses_per_rev: float | None = None

    def open(self) -> Recording:
        return open_recording(**{field.name: getattr(self, field.name) for field in fields(self)})


def read_manifest(path: str | os.PathLike[str], **defaults: Any) -> list[Entry]:
    """List the recordings of a CSV or xlsx table, or of a ``condition/label/files`` tree.

    ``defaults`` fill the fields of `Entry` that a row leaves empty. No recording is opened, so
    that a caller can report a bad one and go on with the rest.
    """
    source = Path(path)
    if isinstance(defaults.get("channels"), list):
        defaults["channels"] = tuple(defaults["channels"]) or None
    try:
        rows = list(_folder_rows(source) if source.is_dir() else _table_rows(source))
    except Exception as error:  # On a damaged workbook openpyxl raises errors of every type.
        raise InputError(f"{source}: {explain(error, source)}") from error
    if not rows:
        remedy = "put them in condition/label folders" if source.is_dir() else "add a row for each"
        raise InputError(f"{source}: it lists no recordings; {remedy}")
    entries = [Entry(**(defaults | row)) for row in rows]
    return _with_one_spelling(_with_one_spelling(entries, "condition"), "label")


def name_key(name: str) -> str:
    """What two spellings of one label or condition share: ``Healthy`` is ``healthy``."""
    name = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)


def _with_one_spelling(entries: list[Entry], field: str) -> list[Entry]:
    """Give every name its commonest spelling."""
    names = [getattr(entry, field) for entry in entries]
    usual: dict[str, Any] = {}
    for name, _ in Counter(filter(None, names)).most_common():
        usual.setdefault(name_key(name), name)
    return [
        replace(entry, **{field: usual[name_key(name)]}) if name else entry
        for entry, name in zip(entries, names, strict=True)
    ]


def _folder_rows(root: Path) -> Iterator[dict[str, Any]]:
    files = list(_recordings_under(root, frozenset()))
    # Beside condition folders, a file at the top is a manifest or a note.
    for file in [file for file in files if file.parent != root] or files:
        folders = [folder.strip() for folder in file.relative_to(root).parts[:-1]]
        row: dict[str, Any] = dict(zip(("condition", "label"), folders, strict=False))
        if row.get("label", "").lower() in _NO_LABEL:
            row.pop("label", None)
        yield {"path": file, **row}


def _recordings_under(folder: Path, parents: frozenset[Path]) -> Iterator[Path]:
    if folder.resolve() in parents:  # A link back up the tree.
        return
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name):
            continue
        if path.is_dir():
            yield from _recordings_under(path, parents | {folder.resolve()})
        elif path.suffix.lower() in SUFFIXES:
            yield path


def _table_rows(source: Path) -> Iterator[dict[str, Any]]:
    sheet, header_row = _find_header(read_sheets(source))
    headings = [str(cell) for cell in sheet[header_row]]
    columns = _find_columns(headings)
    body = sheet[header_row + 1 :]
    while body and _is_footer(body[-1], columns):
        body.pop()
    for number, cells in enumerate(body or sheet[header_row + 1 :], header_row + 2):
        filled = [index for index, cell in enumerate(cells) if cell != ""]
        if not filled or str(cells[0]).startswith("# ") or cells == sheet[header_row]:
            continue
        if filled[-1] >= len(headings):
            raise InputError(
                f"row {number} has more cells than the header; put quotes around a value that "
                "holds the separator"
            )
        row: dict[str, Any] = {}
        for field, index in columns.items():
            if index in filled:
                try:
                    value = _read_cell(field, cells[index], split_unit(headings[index])[1])
                except ValueError as problem:
                    raise InputError(
                        f"in row {number}, {field} {cells[index]!r} {problem}; "
                        "write a positive number without thousands separators"
                    ) from None
                if value is not None:
                    row[field] = value
        if "path" in row:
            yield row | {"path": _locate(row["path"], source.parent)}
        elif row:
            raise InputError(f"row {number} has no path; fill it in or remove the row")


def _is_footer(cells: list[str | float], columns: dict[str, int]) -> bool:
    """Totals and notes below the table name no file, condition or label."""
    row = {field: str(cells[index]) for field, index in columns.items() if index < len(cells)}
    return not (
        row.get("condition")
        or row.get("label")
        or re.search(r"\.[A-Za-z]|[/\\]", row.get("path", ""))
    )


def _field_of(heading: str) -> str | None:
    return _FIELD_OF.get(squeezed(heading)) or _FIELD_OF.get(squeezed(split_unit(heading)[0]))


def _find_header(sheets: list[Sheet]) -> tuple[Sheet, int]:
    """The row that names a path column and the most other fields, below any titles."""
    best, most = None, 0
    for sheet in sheets:
        for number, cells in enumerate(sheet[:_MAX_TITLE_ROWS]):
            named = {_field_of(str(cell)) for cell in cells} - {None}
            if "path" in named and len(named) > most:
                best, most = (sheet, number), len(named)
    if best is None:
        raise InputError("it has no path column; head the columns path, condition and label")
    return best


def _find_columns(headings: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for field in _HEADINGS:
        found = [index for index, heading in enumerate(headings) if _field_of(heading) == field]
        found = [index for index in found if squeezed(headings[index]) == squeezed(field)] or found
        if len(found) > 1:
            both = " and ".join(repr(headings[index]) for index in found)
            raise InputError(f"the columns {both} both give the {field}; rename or remove one")
        if found:
            columns[field] = found[0]
    absent = [field for field in _HEADINGS if field not in columns]
    for heading in headings:
        close = difflib.get_close_matches(heading.lower(), absent, n=1, cutoff=0.8)
        if close and not _field_of(heading):
            raise InputError(
                f"the column {heading!r} is not known; name it {close[0]} if that is meant, "
                "or else something less alike"
            )
    return columns


def _read_cell(field: str, cell: str | float, unit: str) -> Any:
    text = cell if isinstance(cell, str) else f"{cell:.15g}"
    if field == "path":
        return text
    if field == "condition":
        return " ".join(text.split())
    if field == "label":
        return None if text.lower() in _NO_LABEL else " ".join(text.split())
    if text.lower() in MISSING:
        return None
    if field in _NUMBERS:
        # A workbook's own numbers are never ambiguous, and nor is this way of writing them.
        exact = cell if isinstance(cell, str) else f"{cell:.17e}"
        units, usual = _NUMBERS[field]
        value = parse_quantity(exact, units, usual, unit if units else "")
        if not 0 < value < float("inf"):
            raise ValueError("is not a positive number")
        return value
    # pandas writes 2.0 in a column of whole numbers that has gaps.
    text = re.sub(r"^(\d+)\.0$", r"\1", text)
    return tuple(text.split()) if field == "channels" else text


def _locate(written: str, folder: Path) -> Path:
    """Find a path as Windows would, where backslashes separate and letter case does not count."""
    path = folder / written.strip('"').replace("\\", "/")
    if os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an impossible name.
        return path
    found = Path(path.anchor)
    for part in path.relative_to(found).parts:
        if not os.path.exists(found / part) and found.is_dir():  # noqa: PTH110
            alike = [other for other in found.iterdir() if name_key(other.name) == name_key(part)]
            if len(alike) != 1:
                return path
            part = alike[0].name
        found /= part
    return found
