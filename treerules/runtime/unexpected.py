"""Counting the cells that break their column's declaration."""

from dataclasses import dataclass, field
from typing import Self

from treerules.data.table import Table
from treerules.ir.conditions import Comparison, Operator
from treerules.ir.policy import Rules
from treerules.ir.values import Value
from treerules.language.printer import name_text, value_text
from treerules.messages import counted, notices
from treerules.runtime.reference import Judge

SHOWN_VALUES = 3
CAUSES = {Operator.NOT_IN: "not listed", Operator.FRACTION: "not whole", Operator.MISSING: "blank"}


@dataclass
class UnexpectedCells:
    """Those of one column that have one cause."""

    column: str
    cause: str
    rows: int = 0
    examples: list[Value] = field(default_factory=list)

    def __str__(self) -> str:
        examples = f", such as {', '.join(map(value_text, self.examples))}" if self.examples else ""
        return f"{name_text(self.column)} is {self.cause} in {counted(self.rows, 'row')}{examples}"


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
                    values, _ = table.columns[violation.column].take(judge.unpack(rows)).classes()
                    cells.examples = list(dict.fromkeys([*cells.examples, *values]))[:SHOWN_VALUES]
        return self

    def report(self) -> None:
        if found := self.found:
            notices.warning("\n  ".join([f"unexpected values, {_fate(self.rules)}:", *map(str, found)]))


def _fate(rules: Rules) -> str:
    """What becomes of the rows that have them."""
    if rules.guard is None:
        return "whose rows go through the rules"
    return f"whose rows get {'no decision' if rules.guard.outcome is None else value_text(rules.guard.outcome)}"


def _wants_examples(violation: Comparison, cells: UnexpectedCells) -> bool:
    return violation.operator is not Operator.MISSING and len(cells.examples) < SHOWN_VALUES
