"""Tables of figures as files for a spreadsheet, in which no text becomes a formula."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from treerules.files import StrPath, suffix_among, write_file
from treerules.ir.values import Value
from treerules.review.figures import DECIMALS, SHARES, cells_of, figure_text
from treerules.tables.cells import cell_text
from treerules.tables.excel import add_sheet, workbook
from treerules.text import width

SUFFIXES = (".csv", ".xlsx")
WIDEST_COLUMN = 50


def save_tables(path: StrPath, tables: Mapping[str, pd.DataFrame], main: str, inputs: Iterable[object]) -> None:
    """A CSV has room for the main table only."""
    write_file(path, _csv(tables[main]) if suffix_among(path, SUFFIXES) == ".csv" else _workbook(tables), inputs)


def _csv(table: pd.DataFrame) -> str:
    text = io.StringIO()
    rows: list[Sequence[Value | None]] = [list(table.columns), *cells_of(table)]
    csv.writer(text).writerows(map(cell_text, row) for row in rows)
    return "\ufeff" + text.getvalue()  # Without the mark, Excel would not read it as UTF-8.


def _workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    file = io.BytesIO()
    with workbook(file) as book:
        patterns = dict.fromkeys(SHARES, "0.0%") | {name: "0." + "0" * digits for name, digits in DECIMALS.items()}
        formats = {name: book.add_format({"num_format": pattern}) for name, pattern in patterns.items()}
        formats["note"] = book.add_format({"font_color": "#c2410c", "bold": True})
        for name, table in tables.items():
            sheet, rows = add_sheet(book, name, list(table.columns)), cells_of(table)
            for position, column in enumerate(table.columns):
                widest = max(width(figure_text(column, cell)) for cell in [column, *(row[position] for row in rows)])
                sheet.set_column(position, position, min(widest + 2, WIDEST_COLUMN), formats.get(column))
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)
    return file.getvalue()
