"""Deciding a table a part at a time, so that it need not fit in memory."""

from collections.abc import Iterator

import numpy as np

from treerules.files import StrPath
from treerules.runtime.batch import Batch
from treerules.runtime.results import Undecided, verdict_columns
from treerules.runtime.unexpected import UnexpectedCount
from treerules.tables.source import Part, TableSource
from treerules.tables.table import Array
from treerules.tables.writing import Rows, write_rows


def decided_parts(batch: Batch, source: TableSource, in_full: bool = False) -> Iterator[tuple[Part, Array]]:
    """Each part with its verdicts. At the end, notices count the unexpected values and the rows with no decision.

    `in_full` reads every column, and also counts the unexpected values that continue through the rules.
    Looking for those takes longer than deciding does.
    """
    rules = batch.rules
    unexpected, undecided = UnexpectedCount(rules), Undecided(rules)
    for part in source.parts(None if in_full else rules.inputs):
        table = part.typed(rules.inputs)
        verdicts = batch.verdicts(table)
        if rules.guard and not verdicts.all():
            unexpected.add(table.take(np.flatnonzero(verdicts == 0)))
        elif in_full and not rules.guard:
            unexpected.add(table)
        undecided.add(table, verdicts)
        yield part, verdicts
    unexpected.report()
    undecided.report()


def write_decisions(batch: Batch, source: TableSource, path: StrPath) -> None:
    parts = decided_parts(batch, source, in_full=True)
    rows = ((part.cells(), verdict_columns(batch.rules, verdicts)) for part, verdicts in parts)
    write_rows(source, batch.rules.inputs, rows, path)


def write_changes(old: Batch, new: Batch, source: TableSource, path: StrPath) -> None:
    """The rows that get another decision or reason, with both."""
    effects: dict[object, int] = {}
    old_effects, new_effects = (
        np.array([effects.setdefault(verdict.effect, len(effects)) for verdict in each.rules.verdicts])
        for each in (old, new)
    )

    def changed(part: Part) -> Rows:
        before, after = (each.verdicts(part.typed(each.rules.inputs)) for each in (old, new))
        rows = np.flatnonzero(old_effects[before] != new_effects[after])
        added = {**verdict_columns(old.rules, before[rows], "old_"), **verdict_columns(new.rules, after[rows], "new_")}
        return part.cells().take(rows), added

    write_rows(source, {**old.rules.inputs, **new.rules.inputs}, map(changed, source.parts()), path)
