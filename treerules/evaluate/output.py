"""Figures as people read them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from treerules.data.excel.writing import add_sheet, workbook
from treerules.data.text.cells import cell_text
from treerules.ir.values import Value
from treerules.messages import percent, width
from treerules.util.files import StrPath, suffix_among, write_file

LABELS = frozenset({"segment", "rule", "decision", "class", "column", "cause"})
SHARES = frozenset({"share", "baseline_share", "accuracy", "rate", "precision", "recall"})
DECIMALS = {"lift": 2, "psi": 4}

Row = dict[str, Any]


def cells_of(table: pd.DataFrame) -> list[list[Value | None]]:
    """Each row as plain values, with None for a figure that there is not."""
    rows: list[list[Value | None]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def records(table: pd.DataFrame) -> list[Row]:
    return [dict(zip(table.columns, row, strict=True)) for row in cells_of(table)]


def figure_text(column: str, value: Value | None) -> str:
    if not isinstance(value, int | float):
        return value or ""
    if column in SHARES:
        return percent(value)
    return f"{value:.{DECIMALS[column]}f}" if column in DECIMALS else f"{value:,}"


def texts_of(table: pd.DataFrame) -> list[list[str]]:
    def text(column: str, cell: Value | None) -> str:
        return ("—" if cell is None else str(cell)) if column in LABELS else figure_text(column, cell)

    return [list(map(text, table.columns, row)) for row in cells_of(table)]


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
