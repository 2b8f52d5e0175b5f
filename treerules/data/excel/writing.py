"""Writing workbooks, in which text never becomes a formula, a link or a number."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from treerules.data.excel.reading import Percentage, Worksheet
from treerules.data.table import TableSource
from treerules.data.text.delimited import Delimited
from treerules.data.text.text_table import TextTable
from treerules.errors import DataError
from treerules.ir.values import number_text
from treerules.messages import N_, _

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 2**20, 2**14, 2**15 - 1
DIGITS, FIRST_YEAR = 15, 1900
TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


@contextmanager
def workbook(file: BinaryIO) -> Iterator[Any]:
    """A new workbook. Its rows are buffered in temporary files, which are removed even after an error."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "use_zip64": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with TemporaryDirectory(prefix="treerules-", ignore_cleanup_errors=True) as folder:
        book = Workbook(file, options | {"tmpdir": folder})
        try:
            yield book
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()


def add_sheet(book: Any, title: str, names: Sequence[str]) -> Any:
    """Adds a sheet and writes its header. The other rows must be written in order."""
    sheet = book.add_worksheet(title)
    sheet.add_write_handler(str, _write_text)
    for kind, pattern in TIME_FORMATS.items():
        style = book.add_format({"num_format": pattern})
        sheet.add_write_handler(kind, lambda sheet, *cell, style=style: sheet.write_datetime(*cell[:3], style))
    styles = cache(lambda pattern: book.add_format({"num_format": pattern}))
    sheet.add_write_handler(
        Percentage,
        lambda sheet, row, column, cell, *_: sheet.write_number(row, column, cell.fraction, styles(cell.pattern)),
    )
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    return sheet


def write_workbook(names: Sequence[str], tables: Iterator[Any], file: BinaryIO, source: TableSource) -> None:
    fitting = list(_fitting(tables))  # Writing is the slow part, so all the rows are counted first.
    with workbook(file) as book:
        sheet = add_sheet(book, "decisions", names)
        for row, cells in enumerate(_rows(fitting, source), 1):
            sheet.write_row(row, 0, cells)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    if len(text) > LONGEST_TEXT:
        message = N_("row {row}, column {column}: a workbook's cell holds {limit:,} characters")
        raise DataError(_(message, row=row + 1, column=column + 1, limit=LONGEST_TEXT))
    return sheet.write_string(row, column, text, *style) if text else 0


def _fitting(tables: Iterator[Any]) -> Iterator[Any]:
    rows = 1
    for table in tables:
        rows += table.num_rows
        if rows > MOST_ROWS or table.num_columns > MOST_COLUMNS:
            message = N_("a sheet holds {rows:,} rows and {columns:,} columns; write .csv instead")
            raise DataError(_(message, rows=MOST_ROWS, columns=MOST_COLUMNS))
        yield table


def _rows(tables: Iterable[Any], source: TableSource) -> Iterator[Sequence[Any]]:
    is_delimited = isinstance(source, TextTable) and isinstance(source.reader, Delimited)
    columns = ([_cells(column, is_delimited) for column in table.columns] for table in tables)
    rows = chain.from_iterable(zip(*each, strict=True) for each in columns)
    if isinstance(source, TextTable) and isinstance(source.reader, Worksheet):
        return source.reader.as_saved(rows, source.layout.after, len(source.layout.header))
    return rows


def _cells(column: Any, is_delimited: bool) -> list[Any]:
    cells: list[Any] = column.to_pylist()
    if column.type != pa.string():
        return list(map(_typed, cells))
    return [float(cell) if _is_plain_number(cell) else cell for cell in cells] if is_delimited else cells


def _is_plain_number(text: str) -> bool:
    """One that a spreadsheet would show as it is written, unlike 007 or a long id."""
    return len(text) <= DIGITS and bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text)) and number_text(float(text)) == text


def _typed(cell: Any) -> Any:
    if isinstance(cell, float):
        if math.isnan(cell):
            return None
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, int | Decimal):
        return cell if len(Decimal(cell).as_tuple().digits) <= DIGITS else str(cell)
    if isinstance(cell, datetime) and (cell.microsecond % 1000 or getattr(cell, "nanosecond", 0)):
        return str(cell)  # A workbook's times end at milliseconds.
    if isinstance(cell, pd.Timestamp):
        cell = cell.to_pydatetime()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if isinstance(cell, str | None) or (isinstance(cell, date) and cell.year > FIRST_YEAR) else str(cell)
