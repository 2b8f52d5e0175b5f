"""The kinds of column, and the numbers that they can hold."""

import math
import struct
from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache

from treerules.errors import OptionError

Value = str | float | int | bool

# Every whole number up to this size is a double.
EXACT_INTEGERS = 2**53
# What programs write for a blank. None, ? and na are left out, since they are often real categories.
BLANK_WORDS = ("NULL", "null", "NA", "N/A", "n/a", "NaN", "nan", "\\N", "#N/A", "<NA>")


class Kind(StrEnum):
    TEXT = "TEXT"
    NUMBER = "NUMBER"
    INTEGER = "INTEGER"
    FLOAT32 = "FLOAT32"
    BOOLEAN = "BOOLEAN"
    ANY = "ANY"  # An undeclared column that is only tested for missing.

    @property
    def numeric(self) -> bool:
        return self in (Kind.NUMBER, Kind.INTEGER, Kind.FLOAT32)

    @property
    def ordered(self) -> bool:
        """Whether the values lie on the number line, where FALSE is 0 and TRUE is 1."""
        return self not in (Kind.TEXT, Kind.ANY)

    @property
    def noun(self) -> str:
        return "numbers" if self.numeric else "TRUE or FALSE" if self is Kind.BOOLEAN else "text"


def kind_of(outcome: object) -> Kind | None:
    """None for what cannot be a decision."""
    match outcome:
        case bool():
            return Kind.BOOLEAN
        case int() if abs(outcome) <= EXACT_INTEGERS:
            return Kind.INTEGER
        case float() if math.isfinite(outcome):
            return Kind.NUMBER
    return Kind.TEXT if outcome and isinstance(outcome, str) else None


def outcome_kind(outcomes: Sequence[Value]) -> Kind:
    kind, *others = set(map(kind_of, outcomes))
    if others or kind is None:
        shown = list(dict.fromkeys(outcomes))[:5]
        raise OptionError(f"decisions must all be text, finite numbers or booleans of one type, unlike {shown}")
    return kind


def fits_double(whole: int) -> bool:
    return whole.bit_length() < 1024 and float(whole) == whole


def above(number: float) -> float:
    """The next double up. Adding zero turns -0.0 into 0.0."""
    return math.nextafter(number, math.inf) + 0.0


def below(number: float) -> float:
    return math.nextafter(number, -math.inf)


def single(number: float) -> float:
    """The number rounded to single precision."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


@lru_cache(maxsize=4096)
def cuts_around(number: float, kind: Kind) -> tuple[float, float]:
    """`(low, high)` such that the doubles that count as equal to `number` are `low < x <= high`."""
    if kind is not Kind.FLOAT32:
        return below(number), number
    return below(-_last_alike(-single(number))), _last_alike(single(number))


def _last_alike(rounded: float) -> float:
    """The largest double that rounds to this single-precision number."""
    fraction, exponent = math.frexp(rounded)
    if fraction == -0.5:  # Steps are half as wide on the side of a power of two that faces zero.
        exponent -= 1
    middle = rounded + math.ldexp(1, max(exponent - 25, -150) if rounded else -150)
    return middle if single(middle) == rounded else below(middle)


@lru_cache(maxsize=4096)
def neighbours(cut: float, kind: Kind) -> tuple[float, float]:
    """The shortest constants that a column of this kind has just below and just above a cut."""
    if kind is not Kind.FLOAT32:
        return cut, above(cut)
    return shortest_single(single(cut)), shortest_single(single(above(cut)))


def shortest_single(rounded: float) -> float:
    """The decimal that a single-precision number prints as. Any of under six digits shows up as the six-digit one."""
    return next(each for digits in range(5, 9) if single(each := float(f"{rounded:.{digits}e}")) == rounded) + 0.0


def is_exact_single(number: float) -> bool:
    """Whether single precision holds the number, and prints it in full: so of 0.5 and 27500, but not of 0.3."""
    return single(number) == number and shortest_single(number) == number


def number_in(text: str) -> float:
    """NaN for text that is no number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def number_text(number: float) -> str:
    """The shortest decimal that reads back as this double."""
    if number.is_integer() and abs(number) <= EXACT_INTEGERS:
        return str(int(number))
    # Written out, a larger whole number would be taken for an id.
    return f"{Decimal(repr(number)).normalize():e}" if EXACT_INTEGERS < abs(number) < 1e16 else repr(number)
