"""The expected inputs that no rule matches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import islice
from math import prod
from operator import or_
from typing import NamedTuple

from treerules.analysis.findings import listing, named
from treerules.analysis.queries import RuleList
from treerules.analysis.solver import Box, RuleMask
from treerules.analysis.space import Point, possible_cells
from treerules.compiler.bitsets import below_bit, bits_of, lowest_bit, runs_of
from treerules.compiler.formulas import Formula, all_of, any_of, never
from treerules.ir.conditions import comparisons
from treerules.ir.diagnostics import Diagnostic
from treerules.language.printer import condition_text, name_text

MOST_GAPS = 50
MOST_ELSE_REGIONS = 7
MOST_ELSE_CONDITIONS = 100


class Region(NamedTuple):
    box: Box
    example: Point
    border: tuple[int, str] | None  # A rule that it touches, and the column along which.


def gaps(listed: RuleList) -> Iterator[Diagnostic]:
    for region, where in _described(listed, MOST_GAPS):
        index, column = region.border or (listed.last - 1, None)
        rule = listed.file.rules[index]
        tests = [each for each in comparisons(rule.condition) if each.column == column]
        failed = (each for each in tests if not possible_cells(listed.encode(each), region.example))
        place = next(failed, tests[0] if tests else rule).range
        hint = "widen a rule, add one, or add an ELSE"
        example = listed.space.row(region.example)
        yield Diagnostic("gap", place, f"no decision {where}", hint, example=example, rules=named(listed.file, [index]))


def reaching_else(listed: RuleList) -> Iterator[Diagnostic]:
    assert listed.file.otherwise
    space, place = listed.space, listed.file.otherwise.range
    regions = list(_described(listed, MOST_ELSE_REGIONS))
    if sum(len(region.box) for region, _ in regions) > MOST_ELSE_CONDITIONS:
        regions = [(regions[0][0], "the expected inputs that pass every rule, which are too scattered to list")]
    for region, where in regions:
        yield Diagnostic("else", place, f"ELSE decides {where}", example=space.row(region.example), rules=["ELSE"])
    if not regions:
        yield Diagnostic("else", place, "no expected input reaches ELSE", rules=["ELSE"])
    unmatched = listed.reaches(listed.last)
    blanks = {
        name: [*unmatched, space.solver.within(name, each.blank)]
        for name, each in space.examples.items()
        if not (each.column.optional or listed.file.guard)
    }
    if names := [name for name, claims in blanks.items() if space.solver.possible(claims)]:
        example = space.row(space.find(blanks[names[0]]) or {})
        message = f"ELSE can also decide a row with an unexpected blank in {listing(list(map(name_text, names)))}"
        yield Diagnostic("else", place, message, example=example, rules=["ELSE"])


def _described(listed: RuleList, most: int) -> Iterator[tuple[Region, str]]:
    regions = list(islice(_unmatched(listed), most + 1))
    for count, region in enumerate(regions[:most], 1):
        condition = condition_text(listed.space.describe(Formula(region.box), listed.space.expected))
        more = " (and in more places, not listed)" if count == most < len(regions) else ""
        yield region, (f"where {condition}" if condition else "for every expected input") + more


def _unmatched(listed: RuleList) -> Iterator[Region]:
    """Boxes that together cover the expected inputs which match no rule."""
    if _plainly_covers(listed):
        return
    space = listed.space
    tests = [test for formula in listed.formulas for test in formula.tests()]
    mentions = Counter(name for name, _ in tests)
    edges = Counter((name, edge) for name, cells in tests for run in runs_of(cells) for edge in run)
    claims = [*space.inside(space.expected), *listed.reaches(listed.last)]
    while (point := space.find(claims)) is not None:
        box = _widened(listed, point, sorted(point, key=mentions.__getitem__))
        yield Region(box, space.point({**space.expected, **box}), _border(listed, box, edges))
        claims.append(-space.solver.all(space.inside(box)))


def _plainly_covers(listed: RuleList) -> bool:
    """Whether the rules are boxes that do not overlap, and between them have as many expected cells as there are."""
    expected = listed.space.expected
    sizes = {name: cells.bit_count() for name, cells in expected.items()}
    whole = prod(sizes.values())

    def volume(box: Box) -> int:
        inside = prod((cells & expected[name]).bit_count() for name, cells in box.items())
        return whole // prod(map(sizes.__getitem__, box)) * inside

    rules = range(listed.last)
    if not whole or not all(map(listed.stands_alone, rules)):
        return False
    return sum(volume(listed.formulas[index].sets) for index in rules) == whole


def _widened(listed: RuleList, point: Point, order: list[str]) -> Box:
    """Grow the point along each column in turn, as far as it meets no rule."""
    box = dict(point)
    for name, blockers in _blockers(listed, box, order):
        axis, expected = listed.space.grid.axes[name], listed.space.expected[name]
        free = ~reduce(or_, blockers.values(), 0)
        free |= box[name]
        if axis.ordered and not axis.column.known:  # One range reads better than several.
            cell, runs = lowest_bit(box[name]), runs_of(free & axis.present)
            start, stop = next(((start, stop) for start, stop in runs if start <= cell < stop), (0, 0))
            free = below_bit(stop) & ~below_bit(start) | free & axis.missing
        box[name] = free & expected
    return {name: cells for name, cells in box.items() if cells != listed.space.expected[name]}


def _blockers(listed: RuleList, box: Box, order: Sequence[str]) -> Iterator[tuple[str, dict[int, int]]]:
    """For each column in turn: each rule that the box meets if it is stretched along that column, and where.

    The box may grow along one column before the next. Half of the columns are fixed at a time, so that a rule on many
    is not read again for each.
    """

    def along(
        names: Sequence[str], rules: RuleMask, formulas: Mapping[int, Formula[int]] | Sequence[Formula[int]]
    ) -> Iterator[tuple[str, dict[int, int]]]:
        if len(names) == 1:
            [name], expected = names, listed.space.expected
            met = ((index, possible_cells(formulas[index], {}, name) & expected[name]) for index in bits_of(rules))
            yield name, {index: cells for index, cells in met if cells}
        elif names:
            halves = names[: len(names) // 2], names[len(names) // 2 :]
            for free, others in (halves, halves[::-1]):
                fixed = {name: box[name] for name in others}
                near = listed.near(Formula(fixed), rules)
                yield from along(free, near, {index: _granting(formulas[index], fixed) for index in bits_of(near)})

    return along(order, listed.written, listed.formulas)


def _granting(formula: Formula[int], box: Box) -> Formula[int]:
    """What is left to test, once each test that may hold in the box is taken to."""
    if any(not cells & box.get(name, -1) for name, cells in formula.sets.items()):
        return never()
    rest = Formula({name: cells for name, cells in formula.sets.items() if name not in box})
    if not formula.choices:
        return rest
    return all_of([rest, *(any_of(_granting(each, box) for each in options) for options in formula.choices)])


def _border(listed: RuleList, box: Box, edges: Counter[tuple[str, int]]) -> tuple[int, str] | None:
    """The likeliest cause: a rule beside the box, with a limit that no other has, and much like the box."""
    expected, ranked = listed.space.expected, []

    @cache
    def unlike(index: int) -> int:
        return sum(cells & expected[name] != box.get(name) for name, cells in listed.formulas[index].sets.items())

    for name, blockers in _blockers(listed, box, list(box)):
        ends = {edge for run in runs_of(box[name]) for edge in run}
        for index, cells in blockers.items():
            shared = [edges[name, edge] for run in runs_of(cells) for edge in run if edge in ends]
            ranked.append((not shared, 1 not in shared, unlike(index), index, name))
    return min(ranked)[-2:] if ranked else None
