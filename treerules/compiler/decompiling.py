"""Value sets back to conditions, as short as possible. The results have no NOT."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from treerules.compiler.formulas import Formula, column_behind_flag, exactly
from treerules.ir.conditions import And, Comparison, Condition, Operator, Or, join
from treerules.ir.document import Column
from treerules.ir.sets import Categories, Numbers, ValueSet
from treerules.ir.values import Kind, Value, neighbours


class _Cut(NamedTuple):
    """The constants on either side of a cut."""

    before: float
    after: float


def decompile(formula: Formula[ValueSet], columns: Mapping[str, Column]) -> Condition:
    """The formula as a rule file with these columns would say it."""
    parts = [
        Comparison(real, Operator.FRACTION if True in values else Operator.NO_FRACTION)
        if (real := column_behind_flag(name))
        else decompile_set(values, columns[name])
        for name, values in formula.sets.items()
    ]
    parts += [join(Or, (decompile(option, columns) for option in options)) for options in formula.choices]
    return join(And, parts)


def raw(column: Column) -> Column:
    """The column as a back end sees it: numbers are doubles, and no code stands for a blank."""
    return replace(column, kind=Kind.NUMBER if column.kind.numeric else column.kind, missing_codes=())


def decompile_set(values: ValueSet, column: Column) -> Condition:
    name = column.name
    for code in column.missing_codes:  # A code goes with the blanks, so need not be mentioned.
        alone = exactly([code], column.kind)
        values = min(values - alone, values | alone, key=lambda each: each.constants)
    if not values.constants:
        present = values.with_missing(False)
        parts: list[Condition] = [Comparison(name, Operator.PRESENT)] if present else []
    elif isinstance(values, Categories):
        parts = [_among(name, sorted(values.listed, key=column.position), negated=values.others)]
    elif column.kind is Kind.BOOLEAN:
        parts = [Comparison(name, Operator.EQ, (True in values,))]
    else:
        assert isinstance(values, Numbers)
        parts = _number_parts(column, values)
    return join(Or, [*parts, Comparison(name, Operator.MISSING)] if values.missing else parts)


def _among(name: str, values: list[Value], negated: bool = False) -> Comparison:
    for_one, for_several = (Operator.NE, Operator.NOT_IN) if negated else (Operator.EQ, Operator.IN)
    return Comparison(name, for_several if len(values) > 1 else for_one, tuple(values))


def _number_parts(column: Column, numbers: Numbers) -> list[Condition]:
    """Ranges, each with the single values that it lacks, and then the values that stand alone."""
    name = column.name
    cuts = {cut: _Cut(*neighbours(cut, column.kind)) for cut in numbers.cuts}
    ranges: list[tuple[_Cut | None, _Cut | None, list[Value]]] = []
    points: list[Value] = []
    for interval in numbers.intervals():
        low, high = (None if cut is None else cuts[cut] for cut in interval)
        if low and high and low.after == high.before:
            points.append(high.before)
        elif low and ranges and (end := ranges[-1][1]) and end.after == low.before:
            start, _, holes = ranges.pop()
            holes.append(low.before)
            ranges.append((start, high, holes))
        else:
            ranges.append((low, high, []))
    parts = [
        join(And, [*_bounds(name, low, high), *([_among(name, holes, negated=True)] if holes else [])])
        for low, high, holes in ranges
    ]
    return [*parts, _among(name, list(points))] if points else parts


def _bounds(name: str, low: _Cut | None, high: _Cut | None) -> list[Comparison]:
    sides = [(low, Operator.GT, Operator.GE), (high, Operator.LE, Operator.LT)]
    bounds = [_bound(name, cut, on, beyond) for cut, on, beyond in sides if cut]
    if [bound.operator for bound in bounds] == [Operator.GE, Operator.LE]:
        return [Comparison(name, Operator.BETWEEN, bounds[0].values + bounds[1].values)]
    return bounds


def _bound(name: str, cut: _Cut, on: Operator, beyond: Operator) -> Comparison:
    """`x<=before` is `x<after`. Take whichever number is shorter."""
    if _length(cut.after) < _length(cut.before):
        return Comparison(name, beyond, (cut.after,))
    return Comparison(name, on, (cut.before,))


def _length(number: float) -> float:
    return len(repr(number)) if math.isfinite(number) else math.inf
