"""The ways in which two rule files differ."""

import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from treerules.analysis.queries import EncodedRules, without_holes
from treerules.analysis.solver import TRUE, Cube, RuleMask
from treerules.analysis.space import Assignment, InputSpace, RowValues
from treerules.compiler.bitsets import below_bit, bits_of, mask_of
from treerules.compiler.decompiling import raw
from treerules.compiler.formulas import Formula, all_of, negation
from treerules.compiler.plan import Program
from treerules.errors import TreeRulesError
from treerules.ir.conditions import And, Comparison, Condition, Operator
from treerules.ir.document import Column
from treerules.ir.policy import Rules, Verdict
from treerules.ir.values import BLANK_WORDS, Kind
from treerules.language.printer import condition_text
from treerules.messages import N_, _

MOST_CHANGES = 500

_NO_VERDICT = Verdict(None, None, None)
_PERCENTAGES = {None: "refused", 1: "0.65", 100: "65"}

# An old rule, a new rule, and an input that each of them decides.
Pair = tuple[int, int, Assignment]


class Reading(NamedTuple):
    """A cell that the files read differently: as "refused", as "blank", as "text", or as a number."""

    column: str
    cell: str
    old: str
    new: str


class Change:
    """Some inputs that get another decision or reason or, with a `reading`, that are no longer read alike."""

    def __init__(
        self, verdicts: tuple[Verdict, Verdict], example: RowValues, where: Condition, reading: Reading | None = None
    ) -> None:
        self.verdicts, self.example, self.reading, self._where = verdicts, example, reading, where
        self.old, self.old_rule, self.old_reason = verdicts[0]
        self.new, self.new_rule, self.new_reason = verdicts[1]

    def __repr__(self) -> str:
        return f"Change(old={self.old!r}, new={self.new!r}, example={self.example!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Change, (self.verdicts, self.example, self.region()[0], self.reading)

    @property
    def condition(self) -> str:
        """These inputs, in the rule language. Empty if it is every input.

        It is exact among the inputs that are expected, by each file whose rule here is not UNEXPECTED.
        """
        return condition_text(self.region()[0])

    def region(self, most_exceptions: float = math.inf) -> tuple[Condition, int]:
        """The condition, and the number of exceptions that it leaves out for being too many.

        An exception is an earlier rule that takes some of these inputs.
        """
        return self._where, 0


def changed_readings(old: Mapping[str, Column], new: Mapping[str, Column]) -> Iterator[Change]:
    """Text in a column of numbers or booleans is refused, unless the column's declaration says how to read it."""
    for name in filter(old.__contains__, new):
        columns = old[name], new[name]
        readings = [
            Reading(name, word, *("blank" if word in each.blank_words else "refused" for each in columns))
            for word in dict.fromkeys(word for each in columns for word in each.blank_words)
        ]
        readings.append(Reading(name, "65%", *(_PERCENTAGES[each.percent_of] for each in columns)))
        if old[name].kind is new[name].kind is Kind.TEXT:  # One word is example enough.
            words = (Reading(name, word, *(_read_as(word, each) for each in columns)) for word in BLANK_WORDS)
            readings += [each for each in words if each.old != each.new][:1]
        for each in readings:
            if each.old != each.new:
                yield Change(
                    (_NO_VERDICT, _NO_VERDICT), {name: each.cell}, Comparison(name, Operator.EQ, (each.cell,)), each
                )


def _read_as(word: str, column: Column) -> str:
    """A file's NA is text only where the rules name it."""
    is_named = word in column.known or word in column.compared_with
    return "text" if is_named and word not in column.missing_codes else "blank"


class RuleChange(Change):
    """The inputs that one old rule and one new rule decide. Their region is worked out when it is asked for."""

    def __init__(self, before: EncodedRules, first: int, after: EncodedRules, second: int, example: Assignment) -> None:
        super().__init__((before.verdicts[first], after.verdicts[second]), before.space.row(example), And(()))
        self._space = before.space
        self._sides = (before, first), (after, second)

    def region(self, most_exceptions: float = math.inf) -> tuple[Condition, int]:
        region, exceptions = self._region
        if len(exceptions) > most_exceptions:
            return self._space.describe(region, self._expected), len(exceptions)
        return self._space.describe(all_of([region, *map(negation, exceptions)]), self._expected), 0

    @cached_property
    def _expected(self) -> Cube:
        """The inputs that pass the guards before the two rules. The condition takes this for granted."""
        passed = (negation(encoded.formulas[0]) for encoded, index in self._sides if index and encoded.rules.guard)
        return all_of([Formula(self._space.everything), *passed]).sets

    @cached_property
    def _region(self) -> tuple[Formula[int], list[Formula[int]]]:
        region = all_of(encoded.formulas[index] for encoded, index in self._sides)
        exceptions = [
            encoded.formulas[each]
            for encoded, index in self._sides
            for each in bits_of(encoded.near(region, below_bit(index)))
        ]
        narrowed = True
        while narrowed:  # An exception that comes down to one column is cut from that column's set.
            narrowed, left = False, {}
            for exception in exceptions:
                exception = self._within(exception, region)
                if len(exception.sets) == 1 and not exception.choices:
                    region, narrowed = all_of([region, negation(exception)]), True
                elif not exception.never:
                    left[exception.key] = exception
            exceptions = list(left.values())
        return all_of([Formula(region.sets), self._within(Formula({}, region.choices), region)]), exceptions

    def _within(self, formula: Formula[int], region: Formula[int]) -> Formula[int]:
        for name in dict(formula.tests()):
            formula = formula.given(name, region.sets.get(name, -1) & self._expected[name])
        return formula


def changes(old: Rules, new: Rules, most: int | None = MOST_CHANGES) -> tuple[list[Change], bool]:
    """The changes of reading, then of decision, then of reason, and whether that is all of them."""
    columns = _shared_columns(old.inputs, new.inputs)
    programs = [
        Program.of(replace(rules, columns={name: _typed(each, columns[name]) for name, each in rules.inputs.items()}))
        for rules in (old, new)
    ]
    space = InputSpace(columns, programs)
    before, after = (EncodedRules(space, program) for program in programs)
    edited_before, edited_after = _edited(before, after)
    done = mask_of(edited_before)
    found: list[Pair] = []
    for same_decision in (False, True):
        searches = [_pairs(before, index, after, same_decision, 0) for index in edited_before]
        searches += [_swapped(_pairs(after, index, before, same_decision, done)) for index in edited_after]
        pairs = islice(_round_robin(searches), None if most is None else most + 1 - len(found))
        found += sorted(pairs, key=lambda pair: pair[:2])
    shown = [RuleChange(before, first, after, second, assignment) for first, second, assignment in found[:most]]
    return [*changed_readings(old.inputs, new.inputs), *shown], len(shown) == len(found)


def _edited(before: EncodedRules, after: EncodedRules) -> tuple[list[int], list[int]]:
    """The rules outside a common subsequence of the two files. Every change involves one of these."""
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, formula in enumerate(after.formulas):
        places[after.effects[index], formula.key].append(index)
    equals = {
        index: waiting.popleft()
        for index, formula in enumerate(before.formulas)
        if (waiting := places[before.effects[index], formula.key])
    }
    twins = _longest_increasing(list(equals.values()))
    return (
        [index for index in range(before.last + 1) if equals.get(index) not in twins],
        [index for index in range(after.last + 1) if index not in twins],
    )


def _longest_increasing(numbers: Sequence[int]) -> set[int]:
    """A longest increasing subsequence of these distinct numbers, by patience sorting."""
    ends: list[int] = []  # The least last number of an increasing subsequence, by its length.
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


def _pairs(own: EncodedRules, index: int, other: EncodedRules, same_decision: bool, done: RuleMask) -> Iterator[Pair]:
    """The other file's rules that decide some of this rule's inputs with another effect."""
    solver, effect, near = own.space.solver, own.effects[index], without_holes(other.near(own.formulas[index]))
    agreeing = other.with_decision(effect[0])
    wanted = near & (agreeing if same_decision else ~agreeing) & ~other.with_effect(effect) & ~done
    if not wanted:
        return
    # Only the rules that are near can keep these inputs from ELSE.
    unmatched = solver.all(other.matching.none(near & below_bit(other.last))) if wanted >> other.last else -TRUE
    assumptions = [*own.reaches(index), solver.any([other.deciding.any(wanted & below_bit(other.last)), unmatched])]
    while (assignment := own.space.find(assumptions)) is not None:
        partner = other.first_match(assignment)
        yield index, partner, assignment
        assumptions.append(-unmatched if partner == other.last else -other.decides(partner))


def _swapped(pairs: Iterator[Pair]) -> Iterator[Pair]:
    return ((second, first, assignment) for first, second, assignment in pairs)


def _round_robin(searches: list[Iterator[Pair]]) -> Iterator[Pair]:
    """One from each search at a time, so that every edit shows before any shows twice."""
    waiting = deque(searches)
    while waiting:
        search = waiting.popleft()
        if pair := next(search, None):
            yield pair
            waiting.append(search)


def _shared_columns(old: Mapping[str, Column], new: Mapping[str, Column]) -> dict[str, Column]:
    """Where the files read a column differently, changes are given in its raw values."""
    columns = {**old, **new}
    for name in filter(old.__contains__, new):
        first, second = _typed(old[name], new[name]), _typed(new[name], old[name])
        if first.kind.family is not second.kind.family:
            message = N_("the files cannot decide the same rows: {name} holds {old} in one and {new} in the other")
            raise TreeRulesError(_(message, name=name, old=first.kind.noun, new=second.kind.noun))
        alike = first.missing_codes == second.missing_codes and first.kind.type.bits == second.kind.type.bits
        columns[name] = second if alike else replace(raw(second), known={})
    return columns


def _typed(column: Column, other: Column) -> Column:
    return replace(column, kind=other.kind) if column.kind is Kind.ANY else column
