"""Conditions as people write them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from treerules.ir.diagnostics import Range
from treerules.ir.values import Value


class Operator(StrEnum):
    EQ = "="
    NE = "!="
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    IN = "IN"
    NOT_IN = "NOT IN"
    BETWEEN = "BETWEEN"
    MISSING = "IS MISSING"
    PRESENT = "IS NOT MISSING"
    # Nobody writes these two. They come from an INTEGER declaration, and a blank is no fraction.
    FRACTION = "IS A FRACTION"
    NO_FRACTION = "IS NO FRACTION"


ORDERINGS = frozenset({Operator.LT, Operator.LE, Operator.GT, Operator.GE, Operator.BETWEEN})

BLANK_TESTS = frozenset({Operator.MISSING, Operator.PRESENT})

_OPPOSED = {
    Operator.EQ: Operator.NE,
    Operator.LT: Operator.GE,
    Operator.LE: Operator.GT,
    Operator.IN: Operator.NOT_IN,
    Operator.MISSING: Operator.PRESENT,
    Operator.FRACTION: Operator.NO_FRACTION,
}
OPPOSITE = _OPPOSED | {right: left for left, right in _OPPOSED.items()}


@dataclass(frozen=True, slots=True)
class Comparison:
    column: str
    operator: Operator
    values: tuple[Value, ...] = ()
    range: Range | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class And:
    """True when every part is, and so always true with no parts."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Or:
    """True when some part is, and so never true with no parts."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


Condition = Comparison | And | Or | Not


def join(connective: type[And] | type[Or], parts: Iterable[Condition]) -> Condition:
    """The parts under one connective, without needless nesting."""
    flat: list[Condition] = []
    for part in parts:
        flat += part.parts if isinstance(part, connective) else (part,)
    return flat[0] if len(flat) == 1 else connective(tuple(flat))


def comparisons(condition: Condition) -> Iterator[Comparison]:
    waiting = [condition]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Comparison):
            yield part
        else:
            waiting += (part.part,) if isinstance(part, Not) else part.parts[::-1]


def without_not(condition: Condition, negated: bool = False) -> Condition:
    """Negation normal form: each NOT is pushed into its comparisons. Unknown stays unknown."""
    match condition:
        case Not(part):
            return without_not(part, not negated)
        case And(parts) | Or(parts):
            connective = And if isinstance(condition, And) != negated else Or
            return join(connective, (without_not(part, negated) for part in parts))
        case _ if not negated:
            return condition
        case Comparison(column, Operator.BETWEEN, (low, high), place):
            outside = (Operator.LT, low), (Operator.GT, high)
            return Or(tuple(Comparison(column, operator, (end,), place) for operator, end in outside))
        case _:
            return Comparison(condition.column, OPPOSITE[condition.operator], condition.values, condition.range)
