"""Conditions as value sets: what a rule says about the raw values of each column."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import and_, or_
from typing import Generic, TypeVar

from treerules.ir.conditions import And, Comparison, Condition, Operator, Or, without_not
from treerules.ir.document import Column
from treerules.ir.sets import Categories, Numbers, ValueSet, fold
from treerules.ir.values import Kind, Value, cuts_around

# A set of values, or the same as a bit for each cell of a `Grid`.
S = TypeVar("S", ValueSet, int)
R = TypeVar("R", ValueSet, int)

_MARK = "\ud800"  # Starts a hidden column's name. It is a lone surrogate, which no rule file can hold.


@dataclass(slots=True)
class Formula(Generic[S]):
    """True when each column is in its set and, in each choice, some option is true. Never unknown.

    Formulas are shared, so never changed. They are not frozen only because that makes them slow to build.
    """

    sets: Mapping[str, S]
    choices: Sequence[Sequence["Formula[S]"]] = ()

    @property
    def always(self) -> bool:
        return not self.sets and not self.choices

    @property
    def never(self) -> bool:
        return () in self.choices

    @property
    def key(self) -> Hashable:
        """Equal for formulas that are built alike."""
        choices = frozenset(frozenset(option.key for option in options) for options in self.choices)
        return frozenset(self.sets.items()), choices

    def tests(self) -> Iterator[tuple[str, S]]:
        yield from self.sets.items()
        for options in self.choices:
            for option in options:
                yield from option.tests()

    def map(self, change: Callable[[str, S], R]) -> "Formula[R]":
        sets = {column: change(column, values) for column, values in self.sets.items()}
        return Formula(sets, tuple([tuple([each.map(change) for each in options]) for options in self.choices]))

    @property
    def options(self) -> Sequence["Formula[S]"]:
        """The sides of its OR, or else just itself."""
        return self.choices[0] if not self.sets and len(self.choices) == 1 else [self]

    def given(self, column: str, known: S) -> "Formula[S]":
        """What is left to test once the column is known to be in a set."""
        sets = self.sets
        if column in sets:
            if not sets[column] & known:
                return never()
            if not known & ~sets[column]:
                sets = dict(sets)
                del sets[column]
        if not self.choices:
            return self if sets is self.sets else Formula(sets)
        parts: list[Formula[S]] = [Formula(sets)]
        parts += [any_of(option.given(column, known) for option in options) for options in self.choices]
        return all_of(parts)


def negation(formula: Formula[int]) -> Formula[int]:
    """True on exactly the inputs where the formula is not."""
    options = [Formula({name: ~cells}) for name, cells in formula.sets.items()]
    for choice in formula.choices:
        options.append(all_of([negation(option) for option in choice]))
    return any_of(options)


def never() -> Formula[S]:
    return Formula({}, ((),))


def all_of(parts: Iterable[Formula[S]]) -> Formula[S]:
    sets: dict[str, S] = {}
    repeated: dict[str, list[S]] = {}
    choices: list[Sequence[Formula[S]]] = []
    for part in parts:
        choices += part.choices
        for column, values in part.sets.items():
            if column in sets:
                repeated.setdefault(column, [sets[column]]).append(values)
            sets[column] = values
    for column, each in repeated.items():
        sets[column] = fold(and_, each)
    return Formula(sets, tuple(choices)) if all(sets.values()) and () not in choices else never()


def any_of(parts: Iterable[Formula[S]]) -> Formula[S]:
    """Options that test the same single column become one."""
    gathered: dict[str | int, list[Formula[S]]] = {}
    for part in parts:
        if part.always:
            return part
        for option in part.options:
            single = len(option.sets) == 1 and not option.choices
            gathered.setdefault(next(iter(option.sets)) if single else len(gathered), []).append(option)
    options = tuple(
        Formula({key: fold(or_, [each.sets[key] for each in group])}) if isinstance(key, str) else group[0]
        for key, group in gathered.items()
    )
    return options[0] if len(options) == 1 else Formula({}, (options,))


class Translator:
    """Conditions to formulas. Rules repeat their comparisons, so each is translated once."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = columns
        self.compared: dict[tuple[str, Operator, tuple[Value, ...]], Formula[ValueSet]] = {}
        # Rules from a tree share their ORs too. Each entry keeps its OR alive, so that no other gets its id.
        self._alternatives: dict[int, tuple[Or, Formula[ValueSet]]] = {}

    def formula_of(self, condition: Condition) -> Formula[ValueSet]:
        """The inputs on which the condition is true."""
        if isinstance(condition, Comparison):
            if (formula := self.compared.get(key := (condition.column, condition.operator, condition.values))) is None:
                formula = self.compared[key] = _formula_of(condition, self.columns[condition.column])
            return formula
        if isinstance(condition, Or):
            if id(condition) not in self._alternatives:
                self._alternatives[id(condition)] = condition, any_of(map(self.formula_of, condition.parts))
            return self._alternatives[id(condition)][1]
        if isinstance(condition, And):
            return all_of(map(self.formula_of, condition.parts))
        return self.formula_of(without_not(condition))


def _formula_of(comparison: Comparison, column: Column) -> Formula[ValueSet]:
    if comparison.operator is Operator.FRACTION:
        sets = {fraction_flag(column.name): exactly([True], Kind.BOOLEAN)}
        has_fractional_code = any(float(code) % 1 for code in column.missing_codes)
        return Formula({**sets, column.name: ~blanks(column)} if has_fractional_code else sets)
    values = values_of(comparison, column)
    return Formula({column.name: values}) if values else never()


def values_of(comparison: Comparison, column: Column) -> ValueSet:
    """The raw values on which the comparison is true. The column's codes for a blank count as missing."""
    operator, kind = comparison.operator, column.kind
    values: ValueSet
    match operator:
        case Operator.MISSING:
            return blanks(column)
        case Operator.PRESENT:
            return ~blanks(column)
        case Operator.EQ | Operator.IN:
            values = exactly(comparison.values, kind)
        case Operator.NE | Operator.NOT_IN:
            values = (~exactly(comparison.values, kind)).with_missing(False)
        case Operator.BETWEEN:
            low, high = (cuts_around(float(end), kind)[side] for side, end in enumerate(comparison.values))
            values = Numbers((low, high) if low < high else ())
        case _:
            low, high = cuts_around(float(comparison.values[0]), kind)
            cut = high if operator in (Operator.LE, Operator.GT) else low
            values = Numbers((cut,), lowest=operator in (Operator.LT, Operator.LE))
    return values - blanks(column) if column.missing_codes else values


def exactly(values: Iterable[Value], kind: Kind) -> ValueSet:
    """The set of just these values."""
    if not kind.ordered:
        return Categories(frozenset(map(str, values)))
    if kind is Kind.BOOLEAN:
        truths = set(map(bool, values))
        return Numbers((0.0,) if len(truths) == 1 else (), lowest=False in truths)
    bounds = [cuts_around(float(value), kind) for value in values]
    # Where two values are neighbours, the cut that they share goes.
    return Numbers(tuple(sorted({low for low, _ in bounds} ^ {high for _, high in bounds})))


def blanks(column: Column) -> ValueSet:
    return exactly(column.missing_codes, column.kind).with_missing(True)


def fraction_flag(name: str) -> str:
    """The name of the hidden column that is TRUE where this one holds a fraction."""
    return _MARK + name


def column_behind_flag(name: str) -> str | None:
    """The real column behind a hidden one, or None if this name is a real one."""
    return name[1:] if name.startswith(_MARK) else None


def with_flags(columns: Mapping[str, Column], tested: Iterable[str]) -> dict[str, Column]:
    """The columns, and then the hidden ones that are among those tested."""
    flags = {name: Column(name, Kind.BOOLEAN, known={False: None}) for name in tested if column_behind_flag(name)}
    return {**columns, **flags}
