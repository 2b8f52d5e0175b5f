"""Tables of figures as people read them: as text, and as files for a spreadsheet."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from treerules.data.excel.writing import add_sheet, workbook
from treerules.data.text.cells import cell_text
from treerules.data.writing import write_csv
from treerules.ir.values import Value
from treerules.messages import N_, _, language, percent, width
from treerules.util.files import StrPath, suffix_among, write_file

LABELS = frozenset({"segment", "rule", "decision", "class", "column", "cause"})
SHARES = frozenset({"share", "baseline_share", "accuracy", "rate", "precision", "recall"})
DECIMALS = {"lift": 2, "psi": 4}

SUFFIXES = (".csv", ".xlsx")
WIDEST_COLUMN = 50
# The names of the tables and of their columns. A DataFrame and JSON always have them in English.
HEADINGS = {
    *(N_("rules"), N_("decisions"), N_("confusion"), N_("overall"), N_("unexpected"), N_("rules_by_segment")),
    *(N_("decisions_by_segment"), N_("confusion_by_segment"), N_("overall_by_segment")),
    *(N_("segment"), N_("rule"), N_("decision"), N_("reason"), N_("class"), N_("column"), N_("cause"), N_("examples")),
    *(N_("rows"), N_("share"), N_("only"), N_("known"), N_("accuracy"), N_("positives"), N_("rate"), N_("lift")),
    *(N_("recall"), N_("precision"), N_("baseline_share"), N_("psi"), N_("note"), N_("no_decision"), N_("idle_rules")),
    *(N_("no_target"), N_("no decision")),
}
DECIDED = "decided "  # Before a decision, in the name of a column of the confusion matrix.

FigureRow = dict[str, Any]


def heading(name: str) -> str:
    if name.startswith(DECIDED):
        return _("decided {decision}", decision=name.removeprefix(DECIDED))
    return _(name) if name in HEADINGS else name


def headings(table: pd.DataFrame) -> list[str]:
    """English has one word for a class's recall and for a rule's share of all bad rows, where Chinese has two."""
    own = {} if "class" in table or language() == "en" else {"recall": _("share of all positives")}
    return [own.get(name) or heading(name) for name in table.columns]


def shown_cells(table: pd.DataFrame) -> list[list[Value | None]]:
    """As `cells_of`, with our own words in the user's language."""
    ours = {name: table[name].map(_, na_action="ignore") for name in ("note", "cause") if name in table}
    return cells_of(table.assign(**ours))


def cells_of(table: pd.DataFrame) -> list[list[Value | None]]:
    """Each row as plain values, with None for a figure that there is not."""
    rows: list[list[Value | None]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def records(table: pd.DataFrame) -> list[FigureRow]:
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

    return [list(map(text, table.columns, row)) for row in shown_cells(table)]


def save_tables(path: StrPath, tables: Mapping[str, pd.DataFrame], main: str, inputs: Iterable[object]) -> None:
    """A CSV has room for the main table only."""
    write_file(path, _csv(tables[main]) if suffix_among(path, SUFFIXES) == ".csv" else _workbook(tables), inputs)


def _csv(table: pd.DataFrame) -> bytes:
    file, names = io.BytesIO(), headings(table)
    file.write(BOM_UTF8)  # Without the mark, Excel would not read it as UTF-8.
    columns = [list(map(cell_text, cells)) for cells in zip(*shown_cells(table), strict=True)]
    write_csv(names, [pa.table(columns, names)], file)
    return file.getvalue()


def _workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    file = io.BytesIO()
    with workbook(file) as book:
        patterns = dict.fromkeys(SHARES, "0.0%") | {name: "0." + "0" * digits for name, digits in DECIMALS.items()}
        formats = {name: book.add_format({"num_format": pattern}) for name, pattern in patterns.items()}
        formats["note"] = book.add_format({"font_color": "#c2410c", "bold": True})
        for name, table in tables.items():
            names, rows = headings(table), shown_cells(table)
            sheet = add_sheet(book, heading(name), names)
            for position, column in enumerate(table.columns):
                widest = max(
                    width(figure_text(column, cell)) for cell in [names[position], *(row[position] for row in rows)]
                )
                sheet.set_column(position, position, min(widest + 2, WIDEST_COLUMN), formats.get(column))
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)
    return file.getvalue()
