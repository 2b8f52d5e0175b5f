"""Figures as people read them."""

from typing import Any

import pandas as pd

from treerules.ir.values import Value
from treerules.text import percent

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
