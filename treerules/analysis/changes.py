"""One region of inputs on which two rule files differ."""

import math
from functools import cached_property

from treerules.analysis.rulelist import RuleList
from treerules.analysis.space import Point
from treerules.compiler.formulas import Formula, all_of, negation
from treerules.compiler.masks import below_bit, bits_of
from treerules.ir.conditions import Condition
from treerules.language.printer import condition_text


class Change:
    """The inputs that one old rule and one new rule decide, with another decision or reason."""

    def __init__(self, before: RuleList, first: int, after: RuleList, second: int, example: Point) -> None:
        self.verdicts = before.verdicts[first], after.verdicts[second]
        self.old, self.old_rule, self.old_reason = self.verdicts[0]
        self.new, self.new_rule, self.new_reason = self.verdicts[1]
        self.example = before.space.row(example)
        self._space = before.space
        self._sides = (before, first), (after, second)

    def __repr__(self) -> str:
        return f"Change(old={self.old!r}, new={self.new!r}, example={self.example!r})"

    @property
    def condition(self) -> str:
        """Exactly these inputs, in the rule language. Empty if it is every input."""
        return condition_text(self.region()[0])

    def region(self, most_exceptions: float = math.inf) -> tuple[Condition, int]:
        """The condition, and the number of exceptions that it leaves out for being too many.

        An exception is an earlier rule that takes some of these inputs.
        """
        region, exceptions = self._region
        if len(exceptions) > most_exceptions:
            return self._space.describe(region), len(exceptions)
        return self._space.describe(all_of([region, *map(negation, exceptions)])), 0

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
            formula = formula.given(name, region.sets.get(name, -1) & self._space.everything[name])
        return formula
