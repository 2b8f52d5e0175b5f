"""The expected inputs that no rule matches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import islice
from math import prod
from operator import or_
from typing import NamedTuple

from treerules.analysis.findings import listing, rule_names
from treerules.analysis.queries import EncodedRules
from treerules.analysis.solver import Cube, RuleMask
from treerules.analysis.space import Assignment, possible_cells
from treerules.compiler.bitsets import below_bit, bits_of, lowest_bit, runs_of
from treerules.compiler.formulas import Formula, all_of, any_of, never
from treerules.ir.conditions import comparisons
from treerules.ir.diagnostics import Diagnostic
from treerules.language.printer import condition_text, name_text
from treerules.messages import N_, _

MOST_GAPS = 50
MOST_ELSE_REGIONS = 7
MOST_ELSE_CONDITIONS = 100


class Region(NamedTuple):
    cube: Cube
    example: Assignment
    border: tuple[int, str] | None  # A rule that it touches, and the column along which.


def gaps(encoded: EncodedRules) -> Iterator[Diagnostic]:
    wording = N_("no decision where {condition}"), N_("no decision for every expected input")
    for region, message in _described(encoded, MOST_GAPS, *wording):
        index, column = region.border or (encoded.last - 1, None)
        rule = encoded.rules.rules[index]
        tests = [each for each in comparisons(rule.condition) if each.column == column]
        failed = (each for each in tests if not possible_cells(encoded.encode(each), region.example))
        place = next(failed, tests[0] if tests else rule).range
        hint = _("widen a rule, add one, or add an ELSE")
        example = encoded.space.row(region.example)
        yield Diagnostic("gap", place, message, hint, example=example, rules=rule_names(encoded.rules, [index]))


def reaching_else(encoded: EncodedRules) -> Iterator[Diagnostic]:
    assert encoded.rules.otherwise
    space, place = encoded.space, encoded.rules.otherwise.range
    wording = N_("ELSE decides where {condition}"), N_("ELSE decides for every expected input")
    regions = list(_described(encoded, MOST_ELSE_REGIONS, *wording))
    if sum(len(region.cube) for region, message in regions) > MOST_ELSE_CONDITIONS:
        message = _("ELSE decides the expected inputs that pass every rule, which are too scattered to list")
        regions = [(regions[0][0], message)]
    for region, message in regions:
        yield Diagnostic("else", place, message, example=space.row(region.example), rules=["ELSE"])
    if not regions:
        yield Diagnostic("else", place, _("no expected input reaches ELSE"), rules=["ELSE"])
    unmatched = encoded.reaches(encoded.last)
    blanks = {
        name: [*unmatched, space.solver.within(name, each.blank)]
        for name, each in space.examples.items()
        if not (each.column.optional or encoded.rules.guard)
    }
    if names := [name for name, assumptions in blanks.items() if space.solver.satisfiable(assumptions)]:
        example = space.row(space.find(blanks[names[0]]) or {})
        columns = listing(list(map(name_text, names)))
        message = _("ELSE can also decide a row with an unexpected blank in {columns}", columns=columns)
        yield Diagnostic("else", place, message, example=example, rules=["ELSE"])


def _described(encoded: EncodedRules, most: int, where: str, everywhere: str) -> Iterator[tuple[Region, str]]:
    """Each region with its message: `where`, or `everywhere` if it has no condition."""
    regions = list(islice(_unmatched(encoded), most + 1))
    for count, region in enumerate(regions[:most], 1):
        condition = condition_text(encoded.space.describe(Formula(region.cube), encoded.space.expected))
        message = _(where, condition=condition) if condition else _(everywhere)
        if count == most < len(regions):
            message = _("{message} (and in more places, not listed)", message=message)
        yield region, message


def _unmatched(encoded: EncodedRules) -> Iterator[Region]:
    """Cubes that cover the expected inputs which match no rule. Each is a model, widened and then blocked."""
    if _plainly_covers(encoded):
        return
    space = encoded.space
    tests = [test for formula in encoded.formulas for test in formula.tests()]
    mentions = Counter(name for name, _ in tests)
    edges = Counter((name, edge) for name, cells in tests for run in runs_of(cells) for edge in run)
    assumptions = [*space.inside(space.expected), *encoded.reaches(encoded.last)]
    while (assignment := space.find(assumptions)) is not None:
        cube = _widened(encoded, assignment, sorted(assignment, key=mentions.__getitem__))
        yield Region(cube, space.assignment({**space.expected, **cube}), _border(encoded, cube, edges))
        assumptions.append(-space.solver.all(space.inside(cube)))


def _plainly_covers(encoded: EncodedRules) -> bool:
    """Whether the rules are disjoint cubes whose volumes add up to that of the expected inputs."""
    expected = encoded.space.expected
    sizes = {name: cells.bit_count() for name, cells in expected.items()}
    whole = prod(sizes.values())

    def volume(cube: Cube) -> int:
        inside = prod((cells & expected[name]).bit_count() for name, cells in cube.items())
        return whole // prod(map(sizes.__getitem__, cube)) * inside

    rules = range(encoded.last)
    if not whole or not all(map(encoded.is_isolated, rules)):
        return False
    return sum(volume(encoded.formulas[index].sets) for index in rules) == whole


def _widened(encoded: EncodedRules, assignment: Assignment, order: list[str]) -> Cube:
    """Grow the assignment along each column in turn, as far as it meets no rule."""
    cube = dict(assignment)
    for name, blockers in _blockers(encoded, cube, order):
        axis, expected = encoded.space.grid.axes[name], encoded.space.expected[name]
        free = ~reduce(or_, blockers.values(), 0)
        free |= cube[name]
        if axis.ordered and not axis.column.known:  # One range reads better than several.
            cell, runs = lowest_bit(cube[name]), runs_of(free & axis.present)
            start, stop = next(((start, stop) for start, stop in runs if start <= cell < stop), (0, 0))
            free = below_bit(stop) & ~below_bit(start) | free & axis.missing
        cube[name] = free & expected
    return {name: cells for name, cells in cube.items() if cells != encoded.space.expected[name]}


def _blockers(encoded: EncodedRules, cube: Cube, order: Sequence[str]) -> Iterator[tuple[str, dict[int, int]]]:
    """For each column in turn: each rule that the cube meets if it is stretched along that column, and where.

    The caller may grow the cube between columns. Divide and conquer on the columns saves reading a rule on many
    columns once for each.
    """

    def along(
        names: Sequence[str], rules: RuleMask, formulas: Mapping[int, Formula[int]] | Sequence[Formula[int]]
    ) -> Iterator[tuple[str, dict[int, int]]]:
        if len(names) == 1:
            [name], expected = names, encoded.space.expected
            met = ((index, possible_cells(formulas[index], {}, name) & expected[name]) for index in bits_of(rules))
            yield name, {index: cells for index, cells in met if cells}
        elif names:
            halves = names[: len(names) // 2], names[len(names) // 2 :]
            for free, others in (halves, halves[::-1]):
                fixed = {name: cube[name] for name in others}
                near = encoded.near(Formula(fixed), rules)
                yield from along(free, near, {index: _restricted(formulas[index], fixed) for index in bits_of(near)})

    return along(order, encoded.written, encoded.formulas)


def _restricted(formula: Formula[int], cube: Cube) -> Formula[int]:
    """What is left to test, assuming that each test which can hold in the cube does."""
    if any(not cells & cube.get(name, -1) for name, cells in formula.sets.items()):
        return never()
    rest = Formula({name: cells for name, cells in formula.sets.items() if name not in cube})
    if not formula.choices:
        return rest
    return all_of([rest, *(any_of(_restricted(each, cube) for each in options) for options in formula.choices)])


def _border(encoded: EncodedRules, cube: Cube, edges: Counter[tuple[str, int]]) -> tuple[int, str] | None:
    """The gap's likeliest cause: a rule that borders it, at a cutoff that no other has, and is most like it."""
    expected, ranked = encoded.space.expected, []

    @cache
    def unlike(index: int) -> int:
        return sum(cells & expected[name] != cube.get(name) for name, cells in encoded.formulas[index].sets.items())

    for name, blockers in _blockers(encoded, cube, list(cube)):
        ends = {edge for run in runs_of(cube[name]) for edge in run}
        for index, cells in blockers.items():
            shared = [edges[name, edge] for run in runs_of(cells) for edge in run if edge in ends]
            ranked.append((not shared, 1 not in shared, unlike(index), index, name))
    return min(ranked)[-2:] if ranked else None
