"""The comparisons that a file needs even where they decide nothing."""

from collections import Counter
from collections.abc import Iterable

from treerules.ir.conditions import BLANK_TESTS, And, Condition, comparisons
from treerules.ir.rules import Column, Expectation, Rule, RuleFile
from treerules.ir.values import BLANK_WORDS, Kind

# A column, and what a comparison does for it: "read", "blank", "type", or a word such as NA that it keeps as text.
Mention = tuple[str, str]


class Mentions:
    """Counts them, so that the last of each kind is kept.

    The guard checks a column only while a rule reads it, and lets a blank in only while a rule tests for one.
    An undeclared column that EXPECT names exists, and has its type, only through the rules that compare it.
    """

    def __init__(self, file: RuleFile, rules: Iterable[Rule]) -> None:
        self._columns = file.columns
        self.needed: set[Mention] = set()
        if not file.each(Column):
            self.needed = {(name, "type") for expectation in file.each(Expectation) for name in expectation.row}
        elif not file.continues:
            self.needed = {(each.column, "read") for each in file.violations}
            self.needed |= {(name, "blank") for name, column in file.columns.items() if not column.optional}
        for name, column in file.inputs.items():
            self.needed |= {
                (name, word) for word in BLANK_WORDS if word in column.compared_with.difference(column.known)
            }
        self._left = self.within(And(tuple(rule.condition for rule in rules)))

    def within(self, condition: Condition) -> Counter[Mention]:
        found: list[Mention] = []
        for each in comparisons(condition) if self.needed else ():
            found.append((each.column, "read"))
            found += [(each.column, word) for word in BLANK_WORDS if word in each.values]
            if each.operator in BLANK_TESTS:
                found.append((each.column, "blank"))
            if each.values or self._columns[each.column].kind is Kind.ANY:
                found.append((each.column, "type"))
        return Counter(filter(self.needed.__contains__, found))

    def last_in(self, condition: Condition) -> set[str]:
        """The columns that would lose a needed mention without this condition."""
        return {mention[0] for mention, count in self.within(condition).items() if count >= self._left[mention]}

    def release(self, condition: Condition) -> bool:
        """Count the condition as gone, unless it is needed."""
        if self.last_in(condition):
            return False
        self.forget(condition)
        return True

    def forget(self, condition: Condition) -> None:
        self._left.subtract(self.within(condition))
