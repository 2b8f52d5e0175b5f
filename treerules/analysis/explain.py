"""Why one row gets its decision, and the counterfactuals: the least changes that would give it another."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from treerules.analysis.queries import EncodedRules
from treerules.analysis.solver import TRUE, SatLiteral
from treerules.analysis.space import Assignment, RowValues, nearest_number
from treerules.compiler.bitsets import below_bit, bits_of, mask_of
from treerules.compiler.decompiling import decompile_set
from treerules.compiler.plan import Program
from treerules.data.table import Table
from treerules.ir.conditions import Comparison, comparisons, without_not
from treerules.ir.sets import Numbers
from treerules.ir.values import Kind, Value, above, below, neighbours
from treerules.runtime.reference import Judge, first_matches
from treerules.runtime.unexpected import UnexpectedCount

MOST_MISSED_RULES = 3
MOST_SEPARATE_DECISIONS = 5
MOST_CHANGED_COLUMNS = 20
# For each other decision, this many counterfactuals are found, and the nearest are kept.
TRIED = 12
KEPT = 3


@dataclass(frozen=True)
class Fact:
    """One comparison of a rule, beside the row's value. `holds` is None where a blank leaves it unknown."""

    rule: str
    comparison: Comparison
    value: Value | None
    holds: bool | None


@dataclass(frozen=True)
class Reasons:
    decision: Value | None
    rule: str | None
    reason: str | None
    conditions: list[Fact]  # Of the rule that decided or, where none matched, of those that came closest.
    alternatives: list[Alternative]
    is_unexpected: bool  # The conditions are then the declarations that the row breaks, and there is no alternative.


def explain(program: Program, table: Table, fixed: Collection[str] = ()) -> Reasons:
    """`table` has the one row."""
    rules, row, judge = program.rules, table.row(0), Judge(program.rules.columns, table)

    def facts(index: int) -> list[Fact]:
        tests = [(each, judge.truth(each)) for each in comparisons(without_not(rules.rules[index].condition))]
        name = rules.verdicts[index].rule or ""
        return [
            Fact(name, each, row[each.column], bool(true) if true or false else None) for each, (true, false) in tests
        ]

    [index] = first_matches(rules, table).tolist()
    decision, rule, reason = rules.verdicts[index]
    if index < rules.first_written:
        return Reasons(decision, rule, reason, [fact for fact in facts(index) if fact.holds], [], is_unexpected=True)
    UnexpectedCount(rules).add(table).report()
    if index < len(rules.rules):
        shown = [facts(index)]
    else:
        missed = map(facts, range(rules.first_written, index))
        shown = sorted(missed, key=lambda each: sum(not fact.holds for fact in each))[:MOST_MISSED_RULES]
    found = alternatives(EncodedRules.of(program), row, fixed)
    return Reasons(decision, rule, reason, [fact for each in shown for fact in each], found, is_unexpected=False)


@dataclass(frozen=True)
class Alternative:
    decision: Value
    rule: str
    changes: Mapping[str, Value]  # The new value of each column that changes.
    limits: Mapping[str, Comparison]  # For a number that moves, the limit that it has to pass.


def alternatives(encoded: EncodedRules, row: RowValues, fixed: Collection[str]) -> list[Alternative]:
    """For each other decision, the ways to it that change the fewest columns, nearest first."""
    search = _Search(encoded, row, fixed)
    others: dict[str, list[int]] = {}
    for index in bits_of(
        encoded.disagreeing(encoded.first_match(search.start), ~below_bit(encoded.rules.first_written))
    ):
        others.setdefault(encoded.effects[index][0], []).append(index)
    targets = list(others.values())
    if len(targets) > MOST_SEPARATE_DECISIONS:
        targets = [[index for target in targets for index in target]]
    found = [
        each for target in targets for each in sorted(islice(search.ways(target), TRIED), key=search.effort)[:KEPT]
    ]
    return sorted(found, key=search.effort)


class _Search:
    """A column keeps its value, or takes one that its declaration expects. It is never blanked."""

    def __init__(self, encoded: EncodedRules, row: RowValues, fixed: Collection[str]) -> None:
        self.encoded, self.space, self.solver, self.row = encoded, encoded.space, encoded.space.solver, row
        self.axes = self.space.grid.axes
        self.start = self.space.assignment_of(row)
        self.allowed = {
            name: cell if name in fixed else cell | self.space.examples[name].usual for name, cell in self.start.items()
        }
        self.moved = {name: -self.solver.within(name, self.start[name]) for name in row if name not in fixed}

    def ways(self, target: list[int]) -> Iterator[Alternative]:
        assumptions = [self.encoded.deciding.any(mask_of(target)), *self.space.inside(self.allowed)]
        if not self.solver.satisfiable(assumptions):
            return
        limits = (-more for more in islice(self._more_moved_than(), MOST_CHANGED_COLUMNS + 1))
        assumptions.append(next((limit for limit in limits if self.solver.satisfiable([*assumptions, limit])), -TRUE))
        while (assignment := self.space.find(assumptions)) is not None:
            changed = [name for name in self.moved if assignment[name] != self.start[name]]
            exactly_these = self.solver.all(self.moved[name] for name in changed)
            yield self._alternative(self._nearest(assignment, changed, [*assumptions, exactly_these]), changed)
            assumptions.append(-exactly_these)

    def effort(self, alternative: Alternative) -> tuple[int, float]:
        """The columns changed, and then how far: a number by its relative change, and anything else by 1."""
        distance = 0.0
        for name, new in alternative.changes.items():
            old = self._number(name)
            finite = old is not None and math.isfinite(old - float(new))
            distance += abs(float(new) - old) / max(abs(old), abs(float(new))) if finite and old is not None else 1
        return len(alternative.changes), distance

    def _more_moved_than(self) -> Iterator[SatLiteral]:
        """Literals for more than 0, 1, 2… columns having changed: a sequential counter, built a row at a time."""
        counts = [TRUE] * (len(self.moved) + 1)
        while True:
            following = [-TRUE]
            for enough, moved in zip(counts, self.moved.values(), strict=False):
                following.append(self.solver.any([following[-1], self.solver.all([enough, moved])]))
            counts = following
            yield counts[-1]

    def _number(self, name: str) -> float | None:
        value, examples = self.row[name], self.space.examples[name]
        is_number = examples.column.kind.numeric and not self.start[name] & examples.blank
        return float(value) if is_number and value is not None else None

    def _nearest(self, assignment: Assignment, changed: list[str], assumptions: list[SatLiteral]) -> Assignment:
        """Pull each changed number, in turn, as near to its old value as the assumptions allow, by binary search."""
        for name in changed:
            if (old := self._number(name)) is None:
                continue
            cells = sorted(
                bits_of(self.allowed[name] & ~self.start[name]),
                key=lambda cell: abs(float(self._value(name, cell)) - old),
            )

            def among_nearest(count: int, name: str = name, cells: list[int] = cells) -> SatLiteral:
                return self.solver.within(name, mask_of(cells[: count + 1]))

            at = bisect_left(
                range(len(cells)), True, key=lambda count: self.solver.satisfiable([*assumptions, among_nearest(count)])
            )
            assumptions.append(self.solver.within(name, 1 << cells[at]))
        return self.space.find(assumptions) or assignment

    def _value(self, name: str, cell: int) -> Value:
        old, column, cuts = self._number(name), self.axes[name].column, self.axes[name].cuts
        value = self.space.examples[name].value(cell)
        assert value is not None
        if old is None or column.known or not math.isfinite(old):
            return value
        low, high = above(cuts[cell - 1]) if cell else -math.inf, cuts[cell] if cell < len(cuts) else math.inf
        # A limit such as 2.5 stands between whole numbers. Any other shows how fine the column's steps are.
        limit = min(neighbours(below(low) if old < low else high, column.kind), key=_decimals)
        limit_decimals = 0 if abs(limit) > 1 and limit % 1 == 0.5 else _decimals(limit)
        decimals = 0 if column.kind is Kind.INTEGER else max(_decimals(old), limit_decimals)
        return nearest_number(low, high, from_low=old < low, decimals=decimals)

    def _alternative(self, assignment: Assignment, changed: list[str]) -> Alternative:
        decision, rule, _ = self.encoded.verdicts[self.encoded.first_match(assignment)]
        assert decision is not None and rule is not None
        limits: dict[str, Comparison] = {}
        for name in changed:
            axis, cell, rising = self.axes[name], assignment[name].bit_length() - 1, assignment[name] > self.start[name]
            if self._number(name) is not None and not axis.column.known:
                cut = axis.cuts[cell - 1 if rising else cell]
                limit = decompile_set(Numbers((cut,), lowest=not rising), axis.column)
                limits |= {name: limit} if isinstance(limit, Comparison) and limit.values else {}
        return Alternative(
            decision, rule, {name: self._value(name, assignment[name].bit_length() - 1) for name in changed}, limits
        )


def _decimals(number: float) -> int:
    return 0 if number.is_integer() or math.isinf(number) else -int(Decimal(repr(number)).as_tuple().exponent)
