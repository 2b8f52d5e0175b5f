"""Deciding a table a part at a time, so that it need not fit in memory."""

from collections.abc import Iterator

import numpy as np

from treerules.files import StrPath
from treerules.runtime.batch import Batch
from treerules.runtime.results import Undecided, verdict_columns
from treerules.tables.source import Part, TableSource
from treerules.tables.table import Array
from treerules.tables.writing import Rows, write_rows


def decided_parts(batch: Batch, source: TableSource, every_column: bool = False) -> Iterator[tuple[Part, Array]]:
    """Each part with its verdicts. At the end, rows with no decision are counted in a notice."""
    inputs, undecided = batch.rules.inputs, Undecided(batch.rules)
    for part in source.parts(None if every_column else inputs):
        table = part.typed(inputs)
        verdicts = batch.verdicts(table)
        undecided.add(table, verdicts)
        yield part, verdicts
    undecided.report()


def write_decisions(batch: Batch, source: TableSource, path: StrPath) -> None:
    parts = decided_parts(batch, source, every_column=True)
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
