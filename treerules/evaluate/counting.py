"""A table's rows counted by verdict and by label, which is all that figures about rules need."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.backends.diagram.text_tree import with_numbered_leaves
from treerules.backends.sql.statement import to_sql
from treerules.compiler.plan import Program
from treerules.data.opening import open_for
from treerules.data.table import TableSource, find_class, require_columns, stands_for_blank, whole_classes
from treerules.data.text.cells import BLANK_NUMBERS
from treerules.database.stored_table import DatabaseSource, database_source
from treerules.errors import DataError, OptionError
from treerules.evaluate.training_record import recorded_target
from treerules.ir.document import Column, Otherwise, Rule
from treerules.ir.policy import Rules
from treerules.ir.values import Kind, Value
from treerules.language.resolver import require_no_column_as_text
from treerules.messages import _
from treerules.runtime.batch import Batch
from treerules.runtime.unexpected import UnexpectedCount
from treerules.util.files import StrPath

MOST_LABELS = 1000
MOST_GROUPS = 1_000_000

Countable = TableSource | DatabaseSource
Counts = Counter[tuple[Any, ...]]


def countable(
    rules: Rules, data: Any, database: str | None = None, table: StrPath | None = None
) -> AbstractContextManager[Countable]:
    link = database_source(data, database, table)
    return nullcontext(open_for(rules, data)) if link is None else closing(link)


def count_rows(
    source: Countable,
    programs: Sequence[Program],
    target: str | None,
    by: str | None = None,
    most: int = MOST_LABELS,
    unexpected: UnexpectedCount | None = None,
) -> Counts:
    """Keyed by each program's verdict, then the target's class, then the segment. None is a blank, or no column.

    The table is also added to `unexpected`, whose rules are one of the programs'.
    """
    names = [name for name in (target, by) if name is not None]
    require_columns(names, source.names, source.name)
    for program in programs:
        require_no_column_as_text(program.policy, source.names)
    if isinstance(source, DatabaseSource):
        counted, classes_of = _count_stored(source, programs, names, most), whole_classes
        if unexpected and unexpected.by_violation:
            _count_stored_violations(source, unexpected)
    else:
        counted, classes_of = _count_parts(source, programs, names, most, unexpected), source.classes
    recorded = recorded_target(programs[0].policy, target)
    found = set() if target is None else {key[len(programs)] for key in counted} - {None}
    labels = [label for label in found if not (recorded and stands_for_blank(str(label), recorded))]
    classes = dict(zip(labels, classes_of(labels), strict=True)) if labels else {}
    is_blank = cache(partial(_is_blank, programs[0].rules.columns.get(by or "")))
    counts: Counts = Counter()
    for key, rows in counted.items():
        cells: dict[str | None, Any] = dict(zip(names, key[len(programs) :], strict=True))
        counts[
            *key[: len(programs)], classes.get(cells.get(target)), None if is_blank(cells.get(by)) else cells.get(by)
        ] += rows
    return counts


def _is_blank(column: Column | None, label: Value | None) -> bool:
    """By the rules' own codes. A file's labels are text, even in a column of numbers."""
    if column is None or label is None:
        return False
    text = str(label)
    return stands_for_blank(text, column) or (column.kind.ordered and text.lower() in BLANK_NUMBERS)


def _count_stored(link: DatabaseSource, programs: Sequence[Program], names: Sequence[str], most: int) -> Counts:
    """One GROUP BY, over the emitted CASE of each program."""
    table, engine = link.table, link.engine
    for program in programs:
        table.require(program.rules.inputs)
    keys = [to_sql(Program.of(_numbered(program.rules)), table.dialect.name) for program in programs]
    for name in names:
        as_text = f"CAST(t.{table.dialect.quoted(name)} AS {table.dialect.text_type})"
        keys.append(as_text if (kind := table.kinds[name]) is None else engine.cell(name, kind))
    aliases = [f"k{position}" for position in range(len(keys))]
    rows, grouped = engine.select(map("{} AS {}".format, keys, aliases), table.quoted), ", ".join(aliases)
    query = f"SELECT {grouped}, COUNT(*) AS n FROM {rows} t GROUP BY {grouped} LIMIT {MOST_GROUPS + 1}"
    *columns, counts = table.database.arrow(query).to_pydict().values()
    for position, name in enumerate(names, len(programs)):
        columns[position] = [_label(cell, table.kinds[name]) for cell in columns[position]]
        _require_few(name, len(set(columns[position]) - {None}), most)
    if len(counts) > MOST_GROUPS:
        raise DataError(
            _(
                "{title} has more than {most_groups:,} groups by rule, class and segment; use fewer",
                title=table.title,
                most_groups=MOST_GROUPS,
            )
        )
    return Counter(dict(zip(zip(*columns, strict=True), counts, strict=True)))


def _count_stored_violations(link: DatabaseSource, unexpected: UnexpectedCount) -> None:
    table, columns = link.table, unexpected.rules.columns
    tests = (Rules([Rule(each, 1)], None, columns, Kind.INTEGER) for each in unexpected.by_violation)
    counts = (f"COUNT({to_sql(Program.of(test), table.dialect.name)}) AS n{at}" for at, test in enumerate(tests))
    [totals] = table.database.rows(f"SELECT {', '.join(counts)} FROM {table.quoted} t")
    for cells, rows in zip(unexpected.by_violation.values(), totals, strict=True):
        cells.rows += rows


def _numbered(rules: Rules) -> Rules:
    """Rules that decide the position of their verdict."""
    numbered = [replace(rule, outcome=position) for position, rule in enumerate(rules.rules)]
    return Rules(numbered, Otherwise(len(rules.rules)), rules.columns, Kind.INTEGER)


def _label(cell: Any, kind: Kind | None) -> Value | None:
    """Engines give exact text as bytes, and every number as a double."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    label: Value | None = cell if cell is None or kind is None else kind.type.python(cell)
    return label


def _count_parts(
    source: TableSource,
    programs: Sequence[Program],
    names: Sequence[str],
    most: int,
    unexpected: UnexpectedCount | None,
) -> Counts:
    batches = [Batch(program.rules, program.plan()) for program in programs]
    counts: Counts = Counter()
    seen: list[set[Value]] = [set() for _ in names]
    tables = {id(each.rules.columns): each.rules.inputs for each in programs}  # Each reading is made once.
    for part in source.parts({*names}.union(*tables.values())):
        typed = {key: part.typed(columns) for key, columns in tables.items()}
        codes = [batch.verdicts(typed[id(each.rules.columns)]) for batch, each in zip(batches, programs, strict=True)]
        if unexpected:
            unexpected.add(typed[id(unexpected.rules.columns)])
        labels: list[Sequence[object]] = [range(len(each.rules.verdicts)) for each in programs]
        for name, distinct in zip(names, seen, strict=True):
            values, positions = part.labels(name)
            distinct.update(values)
            _require_few(name, len(distinct), most)
            labels.append([*values, None])
            codes.append(positions)
        keys = list(map(str, range(len(codes))))
        groups = pa.table(codes, keys).group_by(keys).aggregate([([], "count_all")]).to_pydict()
        cells = (map(values.__getitem__, groups[key]) for values, key in zip(labels, keys, strict=True))
        counts.update(dict(zip(zip(*cells, strict=True), groups["count_all"], strict=True)))
    return counts


def count_leaves(source: TableSource, program: Program, unexpected: UnexpectedCount | None = None) -> list[int]:
    """The rows that end at each leaf of the plan. The table is also added to `unexpected`."""
    plan, inputs = program.plan(), program.rules.inputs
    batch, counts = Batch(program.rules, with_numbered_leaves(plan)), np.zeros(sum(map(len, plan.steps)), np.int64)
    for part in source.parts(inputs):
        table = part.typed(inputs)
        counts += np.bincount(batch.verdicts(table), minlength=len(counts))
        if unexpected:
            unexpected.add(table)
    return list(counts.tolist())


def _require_few(name: str, values: int, most: int) -> None:
    if values > most:
        raise DataError(
            _("{name} has more than {most:,} values, too many to count by; group them first", name=name, most=most)
        )


def require_rows(counts: Counts, source: Countable) -> Counts:
    if not counts:
        raise DataError(_("{name} has no rows", name=source.name))
    return counts


def class_totals(counts: Counts) -> Counter[Value]:
    totals: Counter[Value] = Counter()
    for (*_verdicts, label, _segment), rows in counts.items():
        if label is not None:
            totals[label] += rows
    return totals


def positive_class(rows_by_class: Mapping[Value, int], wanted: Value | None, usual: Value | None) -> Value | None:
    """The class whose rate is given: the wanted one, or else the usual one, or else the rarest of several."""
    classes = sorted(rows_by_class)
    if not classes and wanted is not None:
        raise DataError(_("the target has no values"))
    if not classes or (label := usual if wanted is None else wanted) is None:
        return min(classes, key=rows_by_class.__getitem__) if classes[1:] else None
    try:
        return classes[find_class(label, classes)]
    except OptionError:
        if classes[1:] and wanted is not None:
            raise
        return label  # A good month may have no bad loan at all.
