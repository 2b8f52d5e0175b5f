"""Deciding a table a part at a time, so that it need not fit in memory, and counting the rows with no decision."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from treerules.data.table import Array, Table, TablePart, TableSource
from treerules.data.writing import Added, Rows, write_rows
from treerules.ir.policy import Rules, Verdict
from treerules.ir.values import Value
from treerules.messages import _, notices
from treerules.runtime.batch import Batch
from treerules.runtime.unexpected import SHOWN_VALUES, UnexpectedCount, UnknownValues
from treerules.util.files import StrPath
from treerules.util.threads import in_parallel


def spread(choices: Sequence[Value | None], verdicts: Array) -> Array:
    """`choices[verdict]` for each row. Numbers and booleans keep a NumPy type unless some row has None."""
    known = next((choice for choice in choices if choice is not None), "")
    absent = np.array([choice is None for choice in choices])
    # Usually only the last choice is None, and a maximum is the quickest way to see that no row has it.
    has_none = absent[verdicts].any() if absent[:-1].any() else absent[verdicts.max(initial=0)]
    if isinstance(known, str) or has_none:
        return np.array(choices, dtype=object).take(verdicts)
    typed = np.array([known if choice is None else choice for choice in choices])
    cells = np.empty(len(verdicts), typed.dtype)
    in_parallel(lambda a, b: typed.take(verdicts[a:b], out=cells[a:b], mode="clip"), len(cells), len(cells))
    return cells


def verdict_columns(rules: Rules, verdicts: Array, prefix: str = "") -> Added:
    fields = zip(Verdict._fields, zip(*rules.verdicts, strict=True), strict=True)
    return {prefix + field: (values, verdicts) for field, values in fields}


class Undecided:
    """The rows with no decision, counted by cause. The unexpected causes come first."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.rows = rules, 0
        self.counts: Counter[tuple[str, str]] = Counter()
        self.unknown = {name: UnknownValues() for name in rules.known_values}

    def add(self, table: Table, verdicts: Array) -> None:
        rules = self.rules
        self.rows += table.rows
        if rules.guard and rules.guard.outcome is None:
            self.counts["", "unexpected"] += len(verdicts) - int(np.count_nonzero(verdicts))
        if rules.otherwise or verdicts.max(initial=0) < len(rules.rules):
            return
        table = table.take(np.flatnonzero(verdicts == len(rules.rules)))
        suspects, blanks = {}, {}
        for name, column in sorted(rules.inputs.items(), key=lambda item: item[1].optional):
            distinct, positions = table.columns[name].classes()
            blanks[name, "blank"] = np.array([*(each in column.missing_codes for each in distinct), True])[positions]
            if (known := rules.known_values.get(name)) is not None:
                suspects[name, "unknown"] = self.unknown[name].add(table.columns[name], known)
        left = np.ones(table.rows, bool)
        for cause, rows in (suspects | blanks | {("", "unmatched"): left.copy()}).items():
            self.counts[cause] += int((rows & left).sum())
            left &= ~rows

    def report(self) -> None:
        if total := self.counts.total():
            causes = ((count, self._told(*cause)) for cause, count in self.counts.items() if count)
            listed = "".join("\n  " + _("{count:,}: {cause}", count=count, cause=cause) for count, cause in causes)
            notices.warning(_("no decision for {total:,} of {rows:,} rows", total=total, rows=self.rows) + listed)

    def _told(self, name: str, cause: str) -> str:
        if cause != "unknown":
            return {"blank": _("{name} is blank", name=name), "unexpected": _("a value is unexpected")}.get(
                cause, _("no rule matches")
            )
        examples = self.unknown[name].examples
        shown = ", ".join(map(repr, examples[:SHOWN_VALUES])) + (", …" if len(examples) > SHOWN_VALUES else "")
        return _("{name} has a value that the rules do not know ({shown})", name=name, shown=shown)


def decided_parts(batch: Batch, source: TableSource, in_full: bool = False) -> Iterator[tuple[TablePart, Array]]:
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

    def changed(part: TablePart) -> Rows:
        before, after = (each.verdicts(part.typed(each.rules.inputs)) for each in (old, new))
        rows = np.flatnonzero(old_effects[before] != new_effects[after])
        added = {**verdict_columns(old.rules, before[rows], "old_"), **verdict_columns(new.rules, after[rows], "new_")}
        return part.cells().take(rows), added

    write_rows(source, {**old.rules.inputs, **new.rules.inputs}, map(changed, source.parts()), path)
