"""The ways in which two rule files differ."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from treerules.analysis.rulelist import RuleList
from treerules.analysis.solver import Box
from treerules.analysis.space import Point, Row
from treerules.compiler.formulas import Formula, all_of, negation
from treerules.compiler.masks import below_bit, bits_of
from treerules.ir.conditions import And, Comparison, Condition, Operator
from treerules.ir.rules import Column, Verdict
from treerules.ir.values import BLANK_WORDS, Kind
from treerules.language.printer import condition_text

_NO_VERDICT = Verdict(None, None, None)
_PERCENTAGES = {None: "refused", 1: "0.65", 100: "65"}


class Reading(NamedTuple):
    """A cell that the files read differently: as "refused", as "blank", as "text", or as a number."""

    column: str
    cell: str
    old: str
    new: str


class Change:
    """Some inputs that get another decision or reason or, with a `reading`, that are no longer read alike."""

    def __init__(
        self, verdicts: tuple[Verdict, Verdict], example: Row, where: Condition, reading: Reading | None = None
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

    def __init__(self, before: RuleList, first: int, after: RuleList, second: int, example: Point) -> None:
        super().__init__((before.verdicts[first], after.verdicts[second]), before.space.row(example), And(()))
        self._space = before.space
        self._sides = (before, first), (after, second)

    def region(self, most_exceptions: float = math.inf) -> tuple[Condition, int]:
        region, exceptions = self._region
        if len(exceptions) > most_exceptions:
            return self._space.describe(region, self._expected), len(exceptions)
        return self._space.describe(all_of([region, *map(negation, exceptions)]), self._expected), 0

    @cached_property
    def _expected(self) -> Box:
        """What gets past the guards that come before the two rules. It goes without saying."""
        passed = (negation(listed.formulas[0]) for listed, index in self._sides if index and listed.file.guard)
        return all_of([Formula(self._space.everything), *passed]).sets

    @cached_property
    def _region(self) -> tuple[Formula[int], list[Formula[int]]]:
        region = all_of(listed.formulas[index] for listed, index in self._sides)
        exceptions = [
            listed.formulas[each]
            for listed, index in self._sides
            for each in bits_of(listed.near(region, below_bit(index)))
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
