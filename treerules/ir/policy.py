"""What a rule file means: its inputs, and the steps that decide."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from treerules.ir.conditions import BLANK_TESTS, And, Comparison, Operator, Or, comparisons, join
from treerules.ir.diagnostics import Range, Source
from treerules.ir.document import (
    Column,
    Decision,
    Document,
    Expectation,
    Otherwise,
    Rule,
    Unexpected,
    has_format_1_record,
)
from treerules.ir.values import BLANK_WORDS, Kind, Value, is_exact_single

UNEXPECTED = "UNEXPECTED"


class Verdict(NamedTuple):
    """What a row gets. Every field is None when no rule matches and there is no ELSE."""

    decision: Value | None
    rule: str | None
    reason: str | None

    @property
    def effect(self) -> tuple[str, str | None]:
        """What an applicant is told: the decision, where 1 is not TRUE, and the reason."""
        return repr(self.decision), self.reason


def unused_prefix(taken: Iterable[str], names: Collection[str], prefix: str = "") -> str:
    """What to put before some added columns' names, so that they clash with none that is taken."""
    folded = {name.lower() for name in taken}
    while any((prefix + name).lower() in folded for name in names):
        prefix += "new_"
    return prefix


@dataclass(frozen=True)
class Rules:
    """A step that decides by the first rule that matches: a decision list."""

    written: Sequence[Rule]  # The rules that stand in the file.
    otherwise: Otherwise | None
    columns: Mapping[str, Column]  # Declared, or inferred from the constants.
    outcome_kind: Kind
    decision: Decision | None = None
    is_declared: bool = False  # Whether the columns have COLUMN lines, which are a contract.
    continues: bool = True  # Whether an unexpected row goes through the rules like any other.
    unexpected: Unexpected | None = None  # The statement that says what it gets.
    keeps_blank_words: bool = False  # Whether NA in a file is text, as it was to training in format 1.

    @cached_property
    def rules(self) -> Sequence[Rule]:
        """All that a row is tried on, in order: the guard, if there is one, and then the written rules."""
        return (self.guard, *self.written) if self.guard else self.written

    @property
    def first_written(self) -> int:
        """The position of the first written rule in `rules` and `verdicts`."""
        return 1 if self.guard else 0

    @cached_property
    def guard(self) -> Rule | None:
        """The rule that takes unexpected rows, unless they continue or no row can be one."""
        if self.continues or not self.violations:
            return None
        stated = self.unexpected or Unexpected()
        by_column = [join(Or, tests) for _, tests in groupby(self.violations, lambda test: test.column)]
        return Rule(Or(tuple(by_column)), stated.outcome, stated.reason, UNEXPECTED, override=True, range=stated.range)

    @cached_property
    def violations(self) -> tuple[Comparison, ...]:
        """The ways in which a row can break the declaration of a column that the rules read."""
        found = []
        for name, column in self.inputs.items() if self.is_declared else ():
            if column.known:
                found.append(Comparison(name, Operator.NOT_IN, tuple(column.known), column.range))
            elif column.kind is Kind.INTEGER:
                found.append(Comparison(name, Operator.FRACTION, range=column.range))
            if not (column.optional or name in self._tested_for_blanks):
                found.append(Comparison(name, Operator.MISSING, range=column.range))
        return tuple(found)

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The columns that some rule reads. Behind a guard, a test for a blank makes its column optional."""
        constants: dict[str, set[Value]] = defaultdict(set)
        for each in self._comparisons:
            constants[each.column].update(each.values)
        kept_words = BLANK_WORDS if self.keeps_blank_words else ()
        return {
            name: replace(
                column,
                optional=column.optional or (not self.continues and name in self._tested_for_blanks),
                compared_with=frozenset([*constants[name], *kept_words] if column.kind is Kind.TEXT else ()),
            )
            for name, column in self.columns.items()
            if name in constants
        }

    @cached_property
    def needing_doubles(self) -> set[str]:
        """The NUMBER and INTEGER inputs that meet a constant which single precision does not hold, such as 0.3."""
        doubles = {name: each for name, each in self.inputs.items() if each.kind.is_double}
        constants = [(each.column, each.values) for each in self._comparisons if each.column in doubles]
        constants += [
            (name, (*each.missing_codes, *(each.known if self.guard else ()))) for name, each in doubles.items()
        ]
        inexact: set[str] = set()
        for name, values in constants:
            if name not in inexact and not all(is_exact_single(float(each)) for each in values):
                inexact.add(name)
        return inexact

    @cached_property
    def _tested_for_blanks(self) -> set[str]:
        return {each.column for each in self._comparisons if each.operator in BLANK_TESTS}

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """Those of every written rule. Rules from a tree share their parts, which are visited once."""
        conditions = (rule.condition for rule in self.written)
        parts = {id(part): part for each in conditions for part in (each.parts if isinstance(each, And) else [each])}
        return list(comparisons(And(tuple(parts.values()))))

    @cached_property
    def known_values(self) -> dict[str, set[Value | None]]:
        """For each input of categories: its blanks, and the values that the file lists or compares it with."""
        return {
            name: {None, *column.known, *column.missing_codes, *column.compared_with}
            for name, column in self.inputs.items()
            if column.known or column.kind is Kind.TEXT
        }

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """One for each rule, then one for the rows that match none. Evaluators return an index into this."""
        last, numbered = self.otherwise, enumerate(self.rules, 1 - self.first_written)
        return (
            *(Verdict(rule.outcome, rule.id or f"#{n}", rule.reason) for n, rule in numbered),
            Verdict(last.outcome, "ELSE", last.reason) if last else Verdict(None, None, None),
        )

    @cached_property
    def outcomes(self) -> tuple[Value, ...]:
        """The different decisions that the file gives, as they first appear."""
        return tuple(dict.fromkeys(each.decision for each in self.verdicts if each.decision is not None))


@dataclass(frozen=True)
class Policy:
    steps: Sequence[Rules]
    meta: Mapping[str, str] = field(default_factory=dict)
    expectations: Sequence[Expectation] = ()
    bare_texts: Mapping[str, Range] = field(default_factory=dict)  # As `Document` has them.
    source: Source = field(default_factory=Source)  # What errors and findings point into.

    @classmethod
    def of(cls, document: Document) -> "Policy":
        """The document must have no errors."""
        stated, is_declared = document.first(Unexpected), bool(document.first(Column))
        is_format_1 = has_format_1_record(document.meta)
        step = Rules(
            document.each(Rule),
            document.first(Otherwise),
            document.columns,
            document.outcome_kind,
            document.first(Decision),
            is_declared,
            continues=stated.outcome is None if stated else is_format_1 or not is_declared,
            unexpected=stated,
            keeps_blank_words=is_format_1,
        )
        return cls([step], document.meta, document.each(Expectation), document.bare_texts, document.source)

    @property
    def main(self) -> Rules:
        """The step whose decision `predict` and the exports give."""
        return self.steps[-1]

    @property
    def inputs(self) -> dict[str, Column]:
        """The columns that a table must have."""
        return {name: column for step in self.steps for name, column in step.inputs.items()}
