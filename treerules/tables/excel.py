"""Writing workbooks, in which text never becomes a formula, a link or a number."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa

from treerules.errors import DataError
from treerules.ir.values import number_text
from treerules.tables.grids import TextGrid
from treerules.tables.workbooks import Worksheet

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 2**20, 2**14, 2**15 - 1
DIGITS, FIRST_YEAR = 15, 1900


def workbook(file: BinaryIO) -> Any:
    import xlsxwriter

    return xlsxwriter.Workbook(
        file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    )


def add_sheet(book: Any, title: str, names: Sequence[str]) -> Any:
    """With its row of names. The other rows must be written in order."""
    sheet, with_time = book.add_worksheet(title), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    sheet.add_write_handler(str, _write_text)
    sheet.add_write_handler(datetime, lambda sheet, *cell: sheet.write_datetime(*cell[:3], with_time))
    hours = book.add_format({"num_format": "[h]:mm:ss"})
    for kind in (time, timedelta):
        sheet.add_write_handler(kind, lambda sheet, *cell: sheet.write_datetime(*cell[:3], hours))
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    return sheet


def write_workbook(names: Sequence[str], tables: Iterator[Any], file: BinaryIO, grid: TextGrid | None) -> None:
    """`grid` is where the tables' text cells came from, if they were not typed."""
    with workbook(file) as book:
        sheet, row = add_sheet(book, "decisions", names), 1
        for table in tables:
            if row + table.num_rows > MOST_ROWS or len(names) > MOST_COLUMNS:
                raise DataError(f"a sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; write .csv instead")
            for cells in zip(*(_cells(column, at, grid) for at, column in enumerate(table.columns)), strict=True):
                sheet.write_row(row, 0, cells)
                row += 1


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    if len(text) > LONGEST_TEXT:
        raise DataError(f"row {row + 1}, column {column + 1}: a workbook's cell holds {LONGEST_TEXT:,} characters")
    return sheet.write_string(row, column, text, *style) if text else 0


def _cells(column: Any, position: int, grid: TextGrid | None) -> list[Any]:
    cells = column.to_pylist()
    if grid is None or column.type != pa.string():
        return list(map(_typed, cells))
    if isinstance(grid, Worksheet):
        return list(map(grid.values_by_text(position).get, cells, cells))
    return [float(cell) if _is_plain_number(cell) else cell for cell in cells]


def _is_plain_number(text: str) -> bool:
    """One that a spreadsheet would show as it is written, unlike 007 or a long id."""
    return len(text) <= DIGITS and bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text)) and number_text(float(text)) == text


def _typed(cell: Any) -> Any:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
    if isinstance(cell, int | Decimal):
        return cell if len(Decimal(cell).as_tuple().digits) <= DIGITS else str(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if isinstance(cell, str | None) or (isinstance(cell, date) and cell.year > FIRST_YEAR) else str(cell)
