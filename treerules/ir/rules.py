"""The statements of a rule file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, TypeVar

from treerules.errors import Place, Source
from treerules.ir.conditions import BLANK_TESTS, And, Comparison, Condition, Operator, Or, comparisons, join
from treerules.ir.values import BLANK_WORDS, Kind, Value, is_exact_single

UNEXPECTED = "UNEXPECTED"
FORMAT = "2"


def has_format_1_record(meta: Mapping[str, str]) -> bool:
    """Whether training or importing wrote the file in format 1, which had no `META format` and no UNEXPECTED."""
    return meta.get("format") != FORMAT and not {"rules_sha256", "columns_sha256", "training_rows"}.isdisjoint(meta)


@dataclass(frozen=True, kw_only=True)
class Statement:
    above: tuple[str, ...] = ()  # Comment lines, with "" for an empty line.
    beside: str = ""  # The comment at the end of the statement.
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Meta(Statement):
    key: str
    text: str


@dataclass(frozen=True)
class Declaration(Statement):
    name: str
    kind: Kind
    label: str | None = None
    known: Mapping[Value, str | None] = field(default_factory=dict)  # Each listed value, with its AS words.

    def position(self, value: Value) -> tuple[int, Value]:
        """A key that sorts listed values as they are listed, and then any others."""
        return self._positions.get(value, len(self.known)), value

    @cached_property
    def _positions(self) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.known)}


@dataclass(frozen=True)
class Column(Declaration):
    optional: bool = False
    missing_codes: tuple[Value, ...] = ()  # Values of the column's own type that stand for a blank.
    blank_words: tuple[str, ...] = ()  # Text that does so in a column of numbers or booleans.
    percent_of: int | None = None  # What a table's 100% is read as: 100 or 1.
    # The texts that rules compare it with. `RuleFile.inputs` fills this in, for the readers of tables.
    compared_with: frozenset[Value] = field(default=frozenset(), compare=False, repr=False)


@dataclass(frozen=True)
class Decision(Declaration):
    """What the rules decide."""


@dataclass(frozen=True)
class Rule(Statement):
    condition: Condition
    outcome: Value | None  # None only in the rule for unexpected rows.
    reason: str | None = None
    id: str | None = None
    override: bool = False


@dataclass(frozen=True)
class Otherwise(Statement):
    outcome: Value
    reason: str | None = None


@dataclass(frozen=True)
class Unexpected(Statement):
    """What a row gets when it breaks a declaration. With no outcome it is CONTINUE: the row goes through the rules."""

    outcome: Value | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Expectation(Statement):
    row: Mapping[str, Value]
    outcome: Value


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


S = TypeVar("S", bound=Statement)


@dataclass(frozen=True)
class RuleFile:
    statements: tuple[Statement, ...]
    columns: Mapping[str, Column]  # Declared, or inferred from the constants.
    outcome_kind: Kind
    closing: tuple[str, ...] = ()  # Comment lines after the last statement.
    source: Source = field(default=Source(), compare=False, repr=False)
    # Texts that a hand-written rule compares with a column that has no list. A bare one could have meant a column.
    bare_texts: Mapping[str, Place] = field(default_factory=dict, compare=False, repr=False)
    quoted_texts: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def each(self, kind: type[S]) -> tuple[S, ...]:
        return tuple(statement for statement in self.statements if isinstance(statement, kind))

    @cached_property
    def written(self) -> tuple[Rule, ...]:
        """The rules that stand in the file."""
        return self.each(Rule)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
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
        stated = next(iter(self.each(Unexpected)), Unexpected())
        by_column = [join(Or, tests) for _, tests in groupby(self.violations, lambda test: test.column)]
        return Rule(Or(tuple(by_column)), stated.outcome, stated.reason, UNEXPECTED, override=True, place=stated.place)

    @cached_property
    def violations(self) -> tuple[Comparison, ...]:
        """The ways in which a row can break the declaration of a column that the rules read."""
        found = []
        for name, column in self.inputs.items() if self.each(Column) else ():
            if column.known:
                found.append(Comparison(name, Operator.NOT_IN, tuple(column.known), column.place))
            elif column.kind is Kind.INTEGER:
                found.append(Comparison(name, Operator.FRACTION, place=column.place))
            if not (column.optional or name in self._tested_for_blanks):
                found.append(Comparison(name, Operator.MISSING, place=column.place))
        return tuple(found)

    @cached_property
    def continues(self) -> bool:
        """Whether an unexpected row goes through the rules like any other."""
        for stated in self.each(Unexpected):
            return stated.outcome is None
        return has_format_1_record(self.meta) or not self.each(Column)

    @cached_property
    def otherwise(self) -> Otherwise | None:
        return next(iter(self.each(Otherwise)), None)

    @cached_property
    def decision(self) -> Decision | None:
        return next(iter(self.each(Decision)), None)

    @cached_property
    def meta(self) -> dict[str, str]:
        return {each.key: each.text for each in self.each(Meta)}

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The columns that some rule reads. Behind a guard, a test for a blank makes its column optional."""
        constants: dict[str, set[Value]] = defaultdict(set)
        for each in self._comparisons:
            constants[each.column].update(each.values)
        kept_words = BLANK_WORDS if has_format_1_record(self.meta) else ()  # Its training took them for text.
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
        doubles = {name: each for name, each in self.inputs.items() if each.kind in (Kind.NUMBER, Kind.INTEGER)}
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
