"""Counting the cells that break their column's declaration."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from treerules.data.table import Array, Table, Values
from treerules.ir.conditions import Comparison, Operator
from treerules.ir.policy import Rules
from treerules.ir.values import Value
from treerules.language.printer import name_text, value_text
from treerules.messages import N_, _, ngettext, notices
from treerules.runtime.reference import Judge

SHOWN_VALUES = 3
KEPT_UNKNOWN_VALUES = 20
CAUSES = {Operator.NOT_IN: N_("not listed"), Operator.FRACTION: N_("not whole"), Operator.MISSING: N_("blank")}


@dataclass
class UnexpectedCells:
    """Those of one column that have one cause."""

    column: str
    cause: str
    rows: int = 0
    examples: list[Value] = field(default_factory=list)

    def __str__(self) -> str:
        text = ngettext(
            "{column} is {cause} in {count:,} row",
            "{column} is {cause} in {count:,} rows",
            self.rows,
            column=name_text(self.column),
            cause=_(self.cause),
        )
        return (
            _("{text}, such as {examples}", text=text, examples=", ".join(map(value_text, self.examples)))
            if self.examples
            else text
        )


@dataclass
class UnknownValues:
    """Values of one column that the rules neither list nor name."""

    rows: int = 0
    examples: list[Value] = field(default_factory=list)

    def add(self, values: Values, known: Container[Value | None]) -> Array:
        """Returns which of the rows have one."""
        distinct, positions = values.classes()
        rows: Array = np.array([*(each not in known for each in distinct), False])[positions]
        unknown = (each for each in distinct if each not in known)
        self.rows += int(rows.sum())
        self.examples = list(dict.fromkeys([*self.examples, *unknown]))[:KEPT_UNKNOWN_VALUES]
        return rows


class UnexpectedCount:
    """Adds up a table a part at a time."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.by_violation = {each: UnexpectedCells(each.column, CAUSES[each.operator]) for each in rules.violations}

    @property
    def found(self) -> list[UnexpectedCells]:
        return [cells for cells in self.by_violation.values() if cells.rows]

    def add(self, table: Table) -> Self:
        judge = Judge(self.rules.columns, table)
        for violation, cells in self.by_violation.items():
            if rows := judge.truth(violation)[0]:
                cells.rows += rows.bit_count()
                if _wants_examples(violation, cells):
                    values = table.columns[violation.column].take(judge.unpack(rows)).classes()[0]
                    cells.examples = list(dict.fromkeys([*cells.examples, *values]))[:SHOWN_VALUES]
        return self

    def report(self) -> None:
        if found := self.found:
            notices.warning("\n  ".join([_heading(self.rules), *map(str, found)]))


def _heading(rules: Rules) -> str:
    if rules.guard is None:
        return _("unexpected values, whose rows go through the rules:")
    if rules.guard.outcome is None:
        return _("unexpected values, whose rows get no decision:")
    return _("unexpected values, whose rows get {outcome}:", outcome=value_text(rules.guard.outcome))


def _wants_examples(violation: Comparison, cells: UnexpectedCells) -> bool:
    return violation.operator is not Operator.MISSING and len(cells.examples) < SHOWN_VALUES
