"""Rows that reach every rule, and sit on and beside every cut, with missing and unseen values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from treerules.analysis.queries import RuleList
from treerules.analysis.solver import TRUE, Box, Claim
from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Program
from treerules.data.table import Table, Values
from treerules.ir.conditions import Comparison, Condition, Operator, comparisons
from treerules.ir.values import Kind, Value, above, below, cuts_around

Cell = Value | None


def boundary_rows(program: Program) -> Table:
    """Each row is one that a rule decides, or such a row with one value changed."""
    rules, listed = program.rules, RuleList.of(program)
    bases: list[dict[str, Cell]] = []
    origins: list[int] = []
    changes: dict[str, dict[int, Cell]] = {name: {} for name in rules.inputs}

    def add(box: Box, probes: dict[str, Iterable[Cell]]) -> None:
        origins.append(len(bases))
        bases.append(listed.space.row(box))
        for name, cells in probes.items():
            for cell in cells:
                changes[name][len(origins)] = cell
                origins.append(len(bases) - 1)

    oddities = {name: list(_oddities(listed, name)) for name in rules.inputs}

    def probes(condition: Condition) -> dict[str, Iterable[Cell]]:
        cells: dict[str, dict[Cell, None]] = defaultdict(dict)
        for each in comparisons(condition):
            cells[each.column] |= dict.fromkeys(
                [*_beside(each, rules.columns[each.column].kind), *oddities[each.column]]
            )
        return dict(cells)

    for index, (rule, formula) in enumerate(zip(rules.rules, listed.formulas, strict=False)):
        add(listed.witness(index) or formula.sets, probes(rule.condition))
        if formula.choices:
            for box, sets in _options_alone(listed, formula, listed.reaches(index)):
                add(box, probes(listed.space.describe(Formula(sets))))
    extremes = {name: [-math.inf, math.inf] * column.kind.numeric for name, column in rules.inputs.items()}
    add(
        listed.witness(len(rules.rules)) or {},
        {name: [*oddities[name], *extremes[name]] for name in oddities},
    )
    add({name: axis.missing for name, axis in listed.space.grid.axes.items()}, {})

    columns = {}
    unchanged = np.array(origins)
    for name, column in rules.inputs.items():
        picks = unchanged.copy()
        picks[list(changes[name])] = np.arange(len(changes[name])) + len(bases)
        cells = [*(base[name] for base in bases), *changes[name].values()]
        columns[name] = Values.of_cells(column.kind, cells).take(picks)
    return Table(columns, len(origins), lambda index: f"generated row {index + 1}")


def _options_alone(listed: RuleList, formula: Formula[int], claims: Sequence[Claim]) -> Iterator[tuple[Box, Box]]:
    """For each side of an OR, inputs on which the rule hangs on that side alone, and that side's sets."""
    solver = listed.space.solver

    def running(holds: Iterable[Claim]) -> list[Claim]:
        """The claims that none of the first 0, 1, 2… hold."""
        return list(accumulate(holds, lambda none, claim: solver.all([none, -claim]), initial=TRUE))

    for options in formula.choices:
        holds = {solver.claim(option): option for option in options}
        none_before, none_after = running(holds), running(reversed(holds))[-2::-1]
        for (own, option), before, after in zip(holds.items(), none_before, none_after, strict=False):
            alone = [*claims, own, before, after]
            if (box := listed.space.find(alone)) is not None:
                yield box, option.sets
                yield from _options_alone(listed, option, alone)


def _oddities(listed: RuleList, name: str) -> Iterator[Cell]:
    examples = listed.space.examples[name]
    yield None
    yield from examples.column.missing_codes
    if not examples.axis.ordered:
        yield examples.unseen_text
    elif examples.column.kind is Kind.BOOLEAN:
        yield from (False, True)


def _beside(comparison: Comparison, kind: Kind) -> Iterator[Cell]:
    for value in comparison.values:
        yield value
        if kind.numeric:
            low, high = cuts_around(float(value), kind)
            yield from (below(float(value)), above(float(value)), low, above(low), high, above(high))
    if comparison.operator is Operator.FRACTION:
        yield from (0.5, -0.5, 1e-300, -1e-300, 2**52 - 0.5, 2.0**52 + 1, 1e300, -1e300)
    if kind is Kind.TEXT and comparison.values:
        first = str(comparison.values[0])
        yield from (first.swapcase(), f"{first} ")
