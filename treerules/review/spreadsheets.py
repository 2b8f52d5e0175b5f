"""Tables of figures as files for a spreadsheet, in which no text becomes a formula."""

import csv
import io
from collections.abc import Mapping, Sequence

import pandas as pd

from treerules.errors import width
from treerules.files import StrPath, suffix_among, write_file
from treerules.ir.values import Value
from treerules.tables.cells import cell_text
from treerules.tables.excel import add_sheet, workbook

SUFFIXES = (".csv", ".xlsx")
SHARES = frozenset({"share", "baseline_share", "accuracy", "rate", "precision", "recall"})
DECIMALS = {"lift": 2, "psi": 4}
WIDEST_COLUMN = 50


def cells_of(table: pd.DataFrame) -> list[list[Value | None]]:
    """Each row as plain values, with None for a figure that there is not."""
    rows: list[list[Value | None]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def figure_text(column: str, value: Value | None) -> str:
    """A figure as people read it."""
    if not isinstance(value, int | float):
        return value or ""
    if column in SHARES:  # Some is never shown as none, nor nearly all as all.
        return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"
    return f"{value:.{DECIMALS[column]}f}" if column in DECIMALS else f"{value:,}"


def save_tables(path: StrPath, tables: Mapping[str, pd.DataFrame], main: str) -> None:
    """A CSV has room for the main table only."""
    write_file(path, _csv(tables[main]) if suffix_among(path, SUFFIXES) == ".csv" else _workbook(tables))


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
