"""The cells of a small table, saved as delimited text or as an Excel workbook."""

import csv
import io
import warnings
import zipfile
from pathlib import Path

from jaxgear.data.readers.contents import check_size
from jaxgear.errors import InputError

Sheet = list[list[str | float]]

MAX_TABLE_BYTES = 1 << 25
_MAX_CELLS = 1 << 22


def read_sheets(path: Path) -> list[Sheet]:
    """Every sheet of a workbook, or a text file as each possible separator would split it."""
    size = path.stat().st_size
    check_size(size, size, MAX_TABLE_BYTES)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _read_workbook(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError("this kind of workbook cannot be read; save it as .xlsx or CSV")

    from charset_normalizer import from_path

    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise InputError("it is not text in a known encoding; save it as .xlsx or as CSV in UTF-8")
    return [_split(str(text), delimiter) for delimiter in ",;\t|"]


def _split(text: str, delimiter: str) -> Sheet:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error:
        return []


def _read_workbook(path: Path) -> list[Sheet]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(size, path.stat().st_size, MAX_TABLE_BYTES)
    with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it drops.
        workbook = openpyxl.load_workbook(path, data_only=True)
    sheets = []
    for sheet in workbook.worksheets:
        if sheet.max_row * sheet.max_column > _MAX_CELLS:
            raise InputError(
                f"sheet {sheet.title!r} spans more than {_MAX_CELLS:,} cells; "
                "copy the table into a new workbook"
            )
        rows = [[_cell(value) for value in row] for row in sheet.iter_rows(values_only=True)]
        # A label merged over several rows belongs to each of them.
        for merged in sheet.merged_cells.ranges:
            top, column = merged.min_row - 1, merged.min_col - 1
            for row in rows[top + 1 : merged.max_row]:
                row[column] = rows[top][column]
        sheets.append(rows)
    return sheets


def _cell(value: object) -> str | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else str(value).strip()
