"""The lines of the CASE expression that gives one of decision, rule and reason."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from treerules.compiler.formulas import Formula
from treerules.compiler.merging import merged
from treerules.compiler.plan import Plan, Program
from treerules.emit.dialects import Dialect
from treerules.emit.predicates import Predicates
from treerules.emit.rendering import Connectives, of_formula, outline
from treerules.errors import TreeRulesError
from treerules.ir.sets import ValueSet
from treerules.text import visible

FEW_ARMS = 50
LONG_CASE = 4000  # Characters of tests.

_WORDS = Connectives("AND", "OR", "1 = 1", "1 = 0")


class Line(NamedTuple):
    """A WHEN or, with no test, an ELSE. With no value it opens another CASE. A line alone is just its value."""

    depth: int
    test: str | None
    value: str | None
    note: str | None = None
    ends: int = 1  # How many CASEs an ELSE with a value closes.
    around: str = ""  # What goes before the CASE that an ELSE opens, or after the END that it closes.


class TooLargeError(TreeRulesError):
    """SQL that would pass a limit of its engine."""


class Cases:
    def __init__(self, program: Program, dialect: Dialect, flat: bool, qualifier: str) -> None:
        self.dialect = dialect
        self.flat = flat
        self.verdicts = program.rules.verdicts
        self.plan = program.flat_plan() if flat else program.plan(dialect.max_depth)
        self.predicates = Predicates(program.rules, dialect, qualifier)
        self.nothing = [Line(0, None, f"CAST(NULL AS {dialect.text_type})")]

    def lines(self, field: str) -> list[Line]:
        values = [getattr(verdict, field) for verdict in self.verdicts]
        arms = list(self._arms(self.plan if self.flat else merged(self.plan, list(map(repr, values))), field))
        if all(line.value == "NULL" for line in arms):
            return self.nothing
        guards = [
            Line(0, test, value, cause if value == "NULL" else None) for test, value, cause in self.predicates.guards()
        ]
        if (opener := self.dialect.long_case_opener) and sum(len(line.test or "") for line in arms) > LONG_CASE:
            guards.insert(0, Line(0, opener, "NULL", "never true; lets the engine compile a long CASE"))
        if self.flat and len(guards) + len(arms) - 1 > self.dialect.max_arms:
            raise TooLargeError(f"it would have more than {self.dialect.max_arms:,} arms in one CASE")
        is_long_text = len(arms) > FEW_ARMS and all(isinstance(each, str | None) for each in values)
        if self.dialect.indexes_lists and is_long_text and guards and not self.flat:
            return [*guards, *_numbered(arms)]
        return list(self._within_arm_limit([*guards, *arms]))

    def looked_up(self, field: str, lookup: str, rule: str) -> list[Line]:
        """The field, from the name of a column that already holds the rule."""
        pairs = [(each.rule, getattr(each, field)) for each in self.verdicts if getattr(each, field) is not None]
        if not pairs:
            return self.nothing
        rules, values = (",".join(map(self.dialect.result, each)) for each in zip(*pairs, strict=True))
        return [Line(0, None, lookup.format(rule=rule, rules=rules, values=values))]

    def _arms(self, plan: Plan, field: str) -> Iterator[Line]:
        present: list[frozenset[str]] = [frozenset()]  # The columns known not to be missing, at each depth.
        for depth, test, verdict in outline(plan):
            value = verdict and self.dialect.result(getattr(verdict, field))
            # A flat arm is read beside its rule, so it bears the rule's id and leans on no other arm.
            note = visible(verdict.rule or "") if self.flat and test and verdict and field != "rule" else None
            yield Line(depth, self._text(test, present[depth]) if test else None, value, note)
            if test and not self.flat:
                passed, failed = _settled(test)
                present[depth:] = [present[depth] | failed, present[depth] | passed]

    def _text(self, test: Formula[ValueSet], present: frozenset[str]) -> str:
        return _WORDS.text(of_formula(test, lambda name, values: self.predicates.test(name, values, name in present)))

    def _within_arm_limit(self, lines: Iterable[Line]) -> Iterator[Line]:
        """A CASE that is full carries on in its ELSE."""
        counts = [0]  # The arms so far, at each depth.
        for line in lines:
            if line.test is None:
                yield line._replace(ends=1 + int(max(counts.pop() - 1, 0) // self.dialect.max_arms))
                continue
            if counts[-1] and not counts[-1] % self.dialect.max_arms:
                yield Line(line.depth, None, None)
            counts[-1] += 1
            yield line
            if line.value is None:
                counts.append(0)


def _numbered(arms: Sequence[Line]) -> list[Line]:
    """The arms as an ELSE that picks from a list of their values. Each shows its value in a comment."""
    values = dict.fromkeys(line.value for line in arms if line.value)
    positions = {value: str(position) for position, value in enumerate(values, 1)}
    lines = [
        line._replace(
            depth=line.depth + 1, value=positions.get(line.value or ""), note=line.value and visible(line.value)
        )
        for line in arms
    ]
    return [Line(0, None, None, around=f"[{', '.join(positions)}]["), *lines[:-1], lines[-1]._replace(around="] END")]


def _settled(test: Formula[ValueSet]) -> tuple[set[str], set[str]]:
    """The columns that cannot be missing in a row that passes the test, and in one that fails it."""
    passed = {name for name, values in test.sets.items() if not values.missing}
    return passed, set(test.sets) - passed if len(test.sets) == 1 and not test.choices else set()
