"""A rule file as it is written: its statements, with their comments and their places."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from treerules.ir.conditions import Condition
from treerules.ir.diagnostics import Range, Source
from treerules.ir.values import Kind, Value

FORMAT = "2"


def has_format_1_record(meta: Mapping[str, str]) -> bool:
    """Whether training or importing wrote the file in format 1, which had no `META format` and no UNEXPECTED."""
    return meta.get("format") != FORMAT and not {"rules_sha256", "columns_sha256", "training_rows"}.isdisjoint(meta)


@dataclass(frozen=True, kw_only=True)
class Statement:
    above: tuple[str, ...] = ()  # Comment lines, with "" for an empty line.
    beside: str = ""  # The comment at the end of the statement.
    range: Range | None = field(default=None, compare=False, repr=False)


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
    # The texts that rules compare it with. `Rules.inputs` fills this in, for the readers of tables.
    compared_with: frozenset[Value] = field(default=frozenset(), compare=False, repr=False)


@dataclass(frozen=True)
class Decision(Declaration):
    """What the rules decide."""


class TrainingCounts(NamedTuple):
    """What training saw of a rule. The file has it as the comment beside the rule."""

    rows: int
    detail: str = ""  # The rest of the comment, such as ", 30.3% bad".
    is_stale: bool = False  # Whether the rules have been edited since.


@dataclass(frozen=True)
class Rule(Statement):
    condition: Condition
    outcome: Value | None  # None only in the rule for unexpected rows.
    reason: str | None = None
    id: str | None = None
    override: bool = False
    counts: TrainingCounts | None = None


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


S = TypeVar("S", bound=Statement)


@dataclass(frozen=True)
class Document:
    """For the formatter and for editing. `Policy` is what it means."""

    statements: tuple[Statement, ...]
    columns: Mapping[str, Column]  # Declared, or inferred from the constants.
    outcome_kind: Kind
    closing: tuple[str, ...] = ()  # Comment lines after the last statement.
    source: Source = field(default=Source(), compare=False, repr=False)
    # Texts that a hand-written rule compares with a column that has no list. A bare one could have meant a column.
    bare_texts: Mapping[str, Range] = field(default_factory=dict, compare=False, repr=False)
    quoted_texts: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def each(self, kind: type[S]) -> tuple[S, ...]:
        return tuple(statement for statement in self.statements if isinstance(statement, kind))

    def first(self, kind: type[S]) -> S | None:
        return next((statement for statement in self.statements if isinstance(statement, kind)), None)

    @cached_property
    def meta(self) -> dict[str, str]:
        return {each.key: each.text for each in self.each(Meta)}
