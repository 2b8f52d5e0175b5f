"""Checking the SQL against a table in the user's database, a batch of rows at a time."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from treerules.backends.sql.dialects import DIALECTS
from treerules.backends.sql.statement import added_columns, to_sql
from treerules.compiler.plan import Program
from treerules.data.frames import Frame
from treerules.data.table import Table
from treerules.database.connections import Database, EngineError
from treerules.database.stored_table import StoredTable
from treerules.errors import DataError
from treerules.ir.policy import Rules, Verdict
from treerules.language.resolver import require_no_column_as_text
from treerules.messages import _, notices
from treerules.runtime.reference import first_matches
from treerules.runtime.unexpected import UnexpectedCount, UnknownValues
from treerules.verify.comparison import Verification
from treerules.verify.runners import Result


def verify_table(program: Program, database: Database, table: str, style: str | None = None) -> Verification:
    """Raises `DataError` where the table lacks a column, or has one of the wrong type."""
    rules, dialect = program.rules, DIALECTS[database.dialect]
    stored = StoredTable.of(database, table)
    types = stored.require(rules.inputs)
    require_no_column_as_text(program.policy, stored.names)
    added = added_columns([*rules.columns, *stored.names])
    prefix = added[0].removesuffix(Verdict._fields[0])
    if added != added_columns(rules.columns):
        notices.warning(
            _(
                "{table} already has a decision, rule or reason column; export with --prefix {prefix}",
                table=table,
                prefix=prefix,
            )
        )
    read = [f"d.{dialect.quoted(name)}" for name in [*types, *added]]
    for position, (name, each) in enumerate(types.items()):
        if dialect.name == "postgres" and each == "CHAR":  # It arrives padded with spaces that are no part of it.
            read[position] += "::text"
        # Rules that need doubles see what such a number prints as. Others see all its digits.
        elif (
            database.rounds_floats
            and re.search("float|real", each, re.IGNORECASE)
            and name not in rules.needing_doubles
        ):
            read[position] += f" * {dialect.double(1.0)}"
    query = f"SELECT {', '.join(read)} FROM (\n{to_sql(program, dialect.name, style, table, prefix=prefix)}) d"

    report, unexpected = Verification(0, 0, {dialect.name: 0}), UnexpectedCount(rules)
    unknown = {name: UnknownValues() for name in rules.known_values}
    try:
        for rows, results in _batches(stored, query, rules):
            expected = [rules.verdicts[index] for index in first_matches(rules, rows).tolist()]
            report.compare(dialect.name, expected, [results], rows.locate, rows.row)
            report.data_rows += rows.rows
            report.unexpected = unexpected.add(rows).found
            for name, known in rules.known_values.items():
                if unknown[name].add(rows.columns[name], known).any():
                    report.unknown[name] = unknown[name]
    except EngineError as error:
        report.failures[dialect.name] = str(error)
    if not report.data_rows and not report.failures:
        notices.warning(_("{table} has no rows, so only its columns were checked", table=table))
    return report


def _batches(stored: StoredTable, query: str, rules: Rules) -> Iterator[tuple[Table, Sequence[Result]]]:
    """The inputs as the database holds them, and what the SQL made of them."""
    seen = 0
    for batch in stored.database.batches(query):
        columns = {}
        for position, (name, column) in enumerate(rules.inputs.items()):
            cells = [row[position] for row in batch]
            if stored.is_coded_boolean(column):
                cells = [bool(cell) if cell in (0, 1) else cell for cell in cells]
            columns[name] = np.fromiter(cells, object, len(cells))
        frame = pd.DataFrame(columns, pd.RangeIndex(seen + 1, seen + 1 + len(batch)), dtype=object)
        try:
            rows = Frame(frame).typed(rules.inputs)
        except DataError as error:
            raise DataError(f"{stored.title}, {error}") from None
        yield rows, [row[len(columns) :] for row in batch]
        seen += len(batch)
