"""Rows that reach every rule, and sit on and beside every cut, with missing and unseen values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from treerules.analysis.queries import EncodedRules
from treerules.analysis.solver import TRUE, Cube, SatLiteral
from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Program
from treerules.data.table import Table, Values
from treerules.ir.conditions import Comparison, Condition, Operator, comparisons
from treerules.ir.values import Kind, Value, above, below, cuts_around
from treerules.messages import _

# A value to try in a column. None is the missing value.
Probe = Value | None


def boundary_rows(program: Program) -> Table:
    """Each row is one that a rule decides, or such a row with one value changed."""
    rules, encoded = program.rules, EncodedRules.of(program)
    bases: list[dict[str, Probe]] = []
    origins: list[int] = []
    changes: dict[str, dict[int, Probe]] = {name: {} for name in rules.inputs}

    def add(cube: Cube, probes: dict[str, Iterable[Probe]]) -> None:
        origins.append(len(bases))
        bases.append(encoded.space.row(cube))
        for name, cells in probes.items():
            for cell in cells:
                changes[name][len(origins)] = cell
                origins.append(len(bases) - 1)

    special = {name: list(_special_values(encoded, name)) for name in rules.inputs}

    def probes(condition: Condition) -> dict[str, Iterable[Probe]]:
        cells: dict[str, dict[Probe, None]] = defaultdict(dict)
        for each in comparisons(condition):
            cells[each.column] |= dict.fromkeys(
                [*_beside(each, rules.columns[each.column].kind), *special[each.column]]
            )
        return dict(cells)

    for index, (rule, formula) in enumerate(zip(rules.rules, encoded.formulas, strict=False)):
        add(encoded.witness(index) or formula.sets, probes(rule.condition))
        if formula.choices:
            for cube, sets in _options_alone(encoded, formula, encoded.reaches(index)):
                add(cube, probes(encoded.space.describe(Formula(sets))))
    extremes = {name: [-math.inf, math.inf] if each.kind.numeric else [] for name, each in rules.inputs.items()}
    add(encoded.witness(encoded.last) or {}, {name: [*special[name], *extremes[name]] for name in special})
    add({name: axis.missing for name, axis in encoded.space.grid.axes.items()}, {})

    columns = {}
    unchanged = np.array(origins)
    for name, column in rules.inputs.items():
        picks = unchanged.copy()
        picks[list(changes[name])] = np.arange(len(changes[name])) + len(bases)
        cells = [*(base[name] for base in bases), *changes[name].values()]
        columns[name] = Values.of_cells(column.kind, cells).take(picks)
    return Table(columns, len(origins), lambda index: _("generated row {number}", number=index + 1))


def _options_alone(
    encoded: EncodedRules, formula: Formula[int], assumptions: Sequence[SatLiteral]
) -> Iterator[tuple[Cube, Cube]]:
    """For each side of an OR, inputs on which only that side makes the rule match, and that side's sets."""
    solver = encoded.space.solver

    def running(holds: Iterable[SatLiteral]) -> list[SatLiteral]:
        """Literals that none of the first 0, 1, 2… hold."""
        return list(accumulate(holds, lambda none, literal: solver.all([none, -literal]), initial=TRUE))

    for options in formula.choices:
        holds = {solver.literal(option): option for option in options}
        none_before, none_after = running(holds), running(reversed(holds))[-2::-1]
        for (own, option), before, after in zip(holds.items(), none_before, none_after, strict=False):
            alone = [*assumptions, own, before, after]
            if (cube := encoded.space.find(alone)) is not None:
                yield cube, option.sets
                yield from _options_alone(encoded, option, alone)


def _special_values(encoded: EncodedRules, name: str) -> Iterator[Probe]:
    examples = encoded.space.examples[name]
    yield None
    yield from examples.column.missing_codes
    if not examples.axis.ordered:
        yield examples.unseen_text
    elif examples.column.kind is Kind.BOOLEAN:
        yield from (False, True)


def _beside(comparison: Comparison, kind: Kind) -> Iterator[Probe]:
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
