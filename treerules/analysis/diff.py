"""Where two rule files decide differently."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from treerules.analysis.changes import Change, RuleChange, changed_readings
from treerules.analysis.rulelist import RuleList, filled
from treerules.analysis.solver import TRUE
from treerules.analysis.space import Point, Space
from treerules.analysis.unions import Rules
from treerules.compiler.masks import below_bit, mask_of
from treerules.compiler.plan import Program
from treerules.compiler.spelling import raw
from treerules.errors import TreeRulesError
from treerules.ir.rules import Column, RuleFile
from treerules.ir.values import Kind

MOST_CHANGES = 500

# An old rule, a new rule, and an input that each of them decides.
Pair = tuple[int, int, Point]


def changes(old: RuleFile, new: RuleFile, most: int | None = MOST_CHANGES) -> tuple[list[Change], bool]:
    """The changes of reading, then of decision, then of reason, and whether that is all of them."""
    columns = _shared_columns(old.inputs, new.inputs)
    programs = [
        Program(replace(file, columns={name: _typed(each, columns[name]) for name, each in file.inputs.items()}))
        for file in (old, new)
    ]
    space = Space(columns, programs)
    before, after = (RuleList(space, program) for program in programs)
    edited_before, edited_after = _edited(before, after)
    done = mask_of(edited_before)
    found: list[Pair] = []
    for same_decision in (False, True):
        searches = [_pairs(before, index, after, same_decision, 0) for index in edited_before]
        searches += [_swapped(_pairs(after, index, before, same_decision, done)) for index in edited_after]
        pairs = islice(_in_turn(searches), None if most is None else most + 1 - len(found))
        found += sorted(pairs, key=lambda pair: pair[:2])
    listed = [RuleChange(before, first, after, second, point) for first, second, point in found[:most]]
    return [*changed_readings(old.inputs, new.inputs), *listed], len(listed) == len(found)


def _edited(before: RuleList, after: RuleList) -> tuple[list[int], list[int]]:
    """The rules with no twin in the other file. Twins keep their order, so every change involves one of these."""
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, formula in enumerate(after.formulas):
        places[after.effects[index], formula.key].append(index)
    equals = {
        index: waiting.popleft()
        for index, formula in enumerate(before.formulas)
        if (waiting := places[before.effects[index], formula.key])
    }
    twins = _longest_rising(list(equals.values()))
    return (
        [index for index in range(before.last + 1) if equals.get(index) not in twins],
        [index for index in range(after.last + 1) if index not in twins],
    )


def _longest_rising(numbers: Sequence[int]) -> set[int]:
    """As many of these distinct numbers as stand in rising order."""
    ends: list[int] = []  # The least last number of a rising run, by its length.
    previous: dict[int, int | None] = {}
    for number in numbers:
        length = bisect_left(ends, number)
        previous[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    rising, last = set(), ends[-1] if ends else None
    while last is not None:
        rising.add(last)
        last = previous[last]
    return rising


def _pairs(own: RuleList, index: int, other: RuleList, same_decision: bool, done: Rules) -> Iterator[Pair]:
    """The other file's rules that decide some of this rule's inputs with another effect."""
    solver, effect, near = own.space.solver, own.effects[index], filled(other.near(own.formulas[index]))
    agreeing = other.with_decision(effect[0])
    wanted = near & (agreeing if same_decision else ~agreeing) & ~other.with_effect(effect) & ~done
    if not wanted:
        return
    # Only the rules that are near can keep these inputs from ELSE.
    unmatched = solver.all(other.matching.none(near & below_bit(other.last))) if wanted >> other.last else -TRUE
    claims = [*own.reaches(index), solver.any([other.deciding.any(wanted & below_bit(other.last)), unmatched])]
    while (point := own.space.find(claims)) is not None:
        partner = other.first_match(point)
        yield index, partner, point
        claims.append(-unmatched if partner == other.last else -other.decides(partner))


def _swapped(pairs: Iterator[Pair]) -> Iterator[Pair]:
    return ((second, first, point) for first, second, point in pairs)


def _in_turn(searches: list[Iterator[Pair]]) -> Iterator[Pair]:
    """One from each search at a time, so that every edit shows before any shows twice."""
    waiting = deque(searches)
    while waiting:
        search = waiting.popleft()
        if pair := next(search, None):
            yield pair
            waiting.append(search)


def _shared_columns(old: Mapping[str, Column], new: Mapping[str, Column]) -> dict[str, Column]:
    """Where the files read a column differently, changes are told in its raw values."""
    columns = {**old, **new}
    for name in filter(old.__contains__, new):
        first, second = _typed(old[name], new[name]), _typed(new[name], old[name])
        if first.kind.noun != second.kind.noun:
            held = f"{name} holds {first.kind.noun} in one and {second.kind.noun} in the other"
            raise TreeRulesError(f"the files cannot decide the same rows: {held}")
        alike = first.missing_codes == second.missing_codes and (first.kind is Kind.FLOAT32) == (
            second.kind is Kind.FLOAT32
        )
        columns[name] = second if alike else replace(raw(second), known={})
    return columns


def _typed(column: Column, other: Column) -> Column:
    return replace(column, kind=other.kind) if column.kind is Kind.ANY else column
