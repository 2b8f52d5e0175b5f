"""Really running emitted code: Python in a fresh namespace, and SQL in its engine."""

import math
import platform
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.backends.sql.dialects import DIALECTS, Dialect
from treerules.data.table import Array, Table, Values
from treerules.database.connections import Database, EngineError
from treerules.ir.values import Kind

# The engines that are always at hand, and the URL of an empty database in each.
SQL_RUNNERS = {"sqlite": "sqlite://", "duckdb": "duckdb://"}
ENGINE_ERRORS = (EngineError, SyntaxError, NameError, TypeError, KeyError, RecursionError)
CHUNK_CELLS = 200_000

Result = Sequence[Any]  # Decision, rule and reason, or just the first of them.


@dataclass(frozen=True)
class Inputs:
    """A table, and for each row the way in which its missing values are written."""

    table: Table
    blanks: Sequence[tuple[slice, object]]

    def with_blank(self, blank: object) -> Array:
        """Which rows write their missing values in this way."""
        marks = np.zeros(self.table.rows, bool)
        for rows, written in self.blanks:
            marks[rows] = written is blank or written == blank
        return marks

    def mappings(self) -> Iterator[dict[str, Any]]:
        """Made a few at a time, since they take far more room than columns do."""
        names, columns = list(self.table.columns), self.table.columns.values()
        for rows, blank in self.blanks:
            for start in range(rows.start, rows.stop, step := CHUNK_CELLS // (len(names) + 1) + 1):
                stop = min(start + step, rows.stop)
                cells = zip(*(each.take(slice(start, stop)).cells(blank) for each in columns), strict=True)
                yield from (
                    dict(zip(names, each, strict=True)) for each in (cells if names else repeat((), stop - start))
                )


def engine_versions() -> dict[str, str]:
    return {
        "python": f"Python {platform.python_version()}",
        "sqlite": f"SQLite {sqlite3.sqlite_version}",
        "duckdb": f"DuckDB {version('duckdb')}",
    }


def run_python(source: str, rows: Inputs) -> list[list[Result]]:
    """What `explain` gives, and what `decide` gives."""
    module: dict[str, Any] = {}
    exec(compile(source, "policy.py", "exec"), module)
    explain, decide = module["explain"], module["decide"]
    explained: list[Result] = []
    decided: list[Result] = []
    for row in rows.mappings():
        explained.append(tuple(explain(row).values()))
        decided.append((decide(row),))
    return [explained, decided]


def run_sql(database: Database, write: Callable[[str | None], str], rows: Inputs) -> list[list[Result]]:
    """What the SELECT gives, and what the bare CASE gives. `write` gives the SQL over a table, or over none."""
    dialect, position = DIALECTS[database.dialect], "row_position"
    while position in map(str.lower, rows.table.columns):
        position += "_"
    arrays = {name: _array(rows, values, dialect) for name, values in rows.table.columns.items()}
    numbered = pa.table({position: pa.array(range(rows.table.rows), pa.int64()), **arrays})
    case = write(None)
    with database.holding(numbered, dialect.quoted) as table:
        selected = sorted((row[0], row[-3:]) for batch in database.batches(write(table)) for row in batch)
        decided = sorted(database.rows(f"SELECT {position}, {case} AS {position}_decision FROM {table}"))
    return [[verdict for _, verdict in selected], [row[1:] for row in decided]]


def _array(rows: Inputs, values: Values, dialect: Dialect) -> pa.Array:
    """With the ways of writing a blank that such a column has."""
    if values.kind is Kind.BOOLEAN:
        return pa.array(values.data > 0, mask=values.missing)
    if values.kind.numeric:
        return pa.array(values.data, mask=values.missing & ~(rows.with_blank(math.nan) & bool(dialect.is_nan)))
    texts, blank_codes = pa.array([*values.texts, None, ""], pa.string()), len(values.texts) + rows.with_blank("")
    return texts.take(np.where(values.missing, blank_codes, values.data))
