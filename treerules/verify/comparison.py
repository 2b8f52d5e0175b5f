"""Comparing what every form decides with the reference evaluator."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from treerules.analysis.boundaries import boundary_rows
from treerules.backends.python import to_python
from treerules.backends.sql.dialects import DIALECTS
from treerules.backends.sql.statement import to_sql
from treerules.compiler.plan import Program
from treerules.data.table import Table, Values
from treerules.database.connections import Database, connected
from treerules.ir.policy import Verdict
from treerules.ir.tree import Tree
from treerules.ir.values import Value
from treerules.runtime.batch import Batch
from treerules.runtime.reference import first_matches
from treerules.runtime.unexpected import UnexpectedCells, UnexpectedCount, UnknownValues
from treerules.verify.runners import ENGINE_ERRORS, SQL_RUNNERS, Inputs, Result, run_python, run_sql

# Runs one form, and gives one list of results for each way of calling it.
Form = Callable[[Inputs], list[list[Result]]]

KEPT_MISMATCHES = 1000


@dataclass(frozen=True)
class Mismatch:
    form: str
    where: str
    row: Mapping[str, object]
    expected: Verdict
    actual: Result


@dataclass
class Verification:
    """True when every form ran and agreed on every row."""

    data_rows: int
    generated_rows: int
    differing: dict[str, int] = field(default_factory=dict)  # Rows, by form.
    failures: dict[str, str] = field(default_factory=dict)  # Why a form did not run.
    mismatches: list[Mismatch] = field(default_factory=list)  # The first thousand of each form.
    unknown: dict[str, UnknownValues] = field(default_factory=dict)  # By column of a database's table.
    unexpected: list[UnexpectedCells] = field(default_factory=list)  # In the data rows.

    @property
    def ok(self) -> bool:
        return not self.failures and not any(self.differing.values())

    def __bool__(self) -> bool:
        return self.ok

    def compare(
        self,
        form: str,
        expected: Sequence[Verdict],
        runs: Sequence[Sequence[Result]],
        locate: Callable[[int], str],
        row: Callable[[int], Mapping[str, object]],
    ) -> None:
        """Add the rows on which some run of the form differs."""
        differing, earlier = dict(_differences(expected, runs)), self.differing.get(form, 0)
        self.differing[form] = earlier + len(differing)
        for index in sorted(differing)[: max(KEPT_MISMATCHES - earlier, 0)]:
            self.mismatches.append(Mismatch(form, locate(index), row(index), expected[index], differing[index]))


def own_forms(program: Program, tree: Tree | None) -> dict[str, Form]:
    """Batch decisions and, while it is in memory, the tree that the rules came from."""
    rules = program.rules

    def batch(rows: Inputs) -> list[list[Result]]:
        return [[rules.verdicts[index] for index in Batch(rules, program.plan()).verdicts(rows.table).tolist()]]

    return {"tree": partial(_run_tree, tree), "batch": batch} if tree else {"batch": batch}


def python_forms(program: Program, style: str | None) -> dict[str, Form]:
    return {"python": partial(run_python, to_python(program))}


def sql_forms(program: Program, style: str | None) -> dict[str, Form]:
    """One for each engine that runs inside this process."""

    def embedded(url: str, rows: Inputs) -> list[list[Result]]:
        with connected(url) as database:
            return _sql_form(program, database, style)(rows)

    return {dialect: partial(embedded, url) for dialect, url in SQL_RUNNERS.items()}


def _sql_form(program: Program, database: Database, style: str | None) -> Form:
    return partial(run_sql, database, partial(to_sql, program, database.dialect, style))


def verify_on(program: Program, database: Database, data: Table | None, style: str | None = None) -> Verification:
    """Run just the SQL, on this database. An engine that has no NaN may have no infinity either."""
    forms = {database.dialect: _sql_form(program, database, style)}
    return verify(program, forms, data, finite=DIALECTS[database.dialect].is_nan is None)


def verify(
    program: Program, forms: Mapping[str, Form], data: Table | None = None, finite: bool = False
) -> Verification:
    """Run the forms on the data and on generated rows. Rows with a blank run with each way of writing one."""
    rules, generated = program.rules, boundary_rows(program)
    if finite:
        infinite = np.zeros(generated.rows, bool)
        for values in generated.columns.values():
            infinite |= np.isinf(values.data)
        generated = generated.take(np.flatnonzero(~infinite))
    table = _stacked(data, generated) if data else generated
    blank = np.zeros(table.rows, bool)
    for values in generated.columns.values():
        blank[table.rows - generated.rows :] |= values.missing
    again = np.flatnonzero(blank)
    ends = [table.rows + len(again) * times for times in range(3)]
    blanks = [
        (slice(start, end), each) for start, end, each in zip([0, *ends], ends, (None, math.nan, ""), strict=False)
    ]
    rows = Inputs(table.take(np.concatenate([np.arange(table.rows), again, again])), blanks)

    def as_written(index: int) -> dict[str, object]:
        written = next(each for span, each in blanks if index < span.stop)
        return {column: written if cell is None else cell for column, cell in rows.table.row(index).items()}

    expected = [rules.verdicts[index] for index in first_matches(rules, rows.table).tolist()]
    data_rows = data.rows if data else 0
    report = Verification(data_rows, rows.table.rows - data_rows)
    if data:
        report.unexpected = UnexpectedCount(rules).add(data).found
    for name, form in forms.items():
        try:
            report.compare(name, expected, form(rows), rows.table.locate, as_written)
        except ENGINE_ERRORS as error:
            report.failures[name] = f"{type(error).__name__}: {error}"
    return report


def _differences(expected: Sequence[Verdict], runs: Sequence[Sequence[Result]]) -> Iterator[tuple[int, Result]]:
    for results in reversed(runs):
        for index, (verdict, result) in enumerate(zip(expected, results, strict=True)):
            if result != verdict[: len(result)] or not _same_type(verdict[0], result[0]):
                yield index, result


def _same_type(expected: Value | None, actual: object) -> bool:
    """Some engines' TRUE is the integer 1."""
    return type(actual) is type(expected) or (type(expected) is bool and type(actual) is int)


def _run_tree(tree: Tree, rows: Inputs) -> list[list[Result]]:
    unread, plain = dict.fromkeys(tree.columns), Inputs(rows.table, [(slice(0, rows.table.rows), None)])
    return [[(tree.decide(unread | row),) for row in plain.mappings()]]


def _stacked(first: Table, second: Table) -> Table:
    columns = {}
    for name, top in first.columns.items():
        bottom = second.columns[name]
        if bottom.kind.ordered:
            columns[name] = Values(bottom.kind, np.concatenate([top.data, bottom.data]))
        else:
            shifted = np.where(bottom.missing, -1, bottom.data + len(top.texts))
            columns[name] = Values.of_texts(np.concatenate([top.data, shifted]), [*top.texts, *bottom.texts])
    return Table(
        columns,
        first.rows + second.rows,
        lambda index: first.locate(index) if index < first.rows else second.locate(index - first.rows),
    )
