"""The kinds of column, and the numbers that they can hold."""

import math
import struct
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from treerules.errors import OptionError
from treerules.messages import N_, _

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
    def type(self) -> "ColumnType":
        return COLUMN_TYPES[self]

    @property
    def family(self) -> "Kind":
        return self.type.family

    @property
    def numeric(self) -> bool:
        return self.family is Kind.NUMBER

    @property
    def ordered(self) -> bool:
        return self.type.on_number_line

    @property
    def is_double(self) -> bool:
        return self.type.bits == 53

    @property
    def noun(self) -> str:
        return _(self.type.noun)


class ColumnType(NamedTuple):
    """All that the readers and the back ends need to know of a kind of column."""

    family: Kind  # Columns of one family hold the same values, so one may be read as another.
    noun: str  # As in "the column holds …".
    on_number_line: bool  # Such a value is held as a double, with FALSE as 0. Any other is a code for a text.
    python: Callable[[Any], Value]  # Makes a value of the type, from a double or from text.
    bits: int | None = None  # Of a number's precision.
    arrow: str = "string"
    pmml: str | None = None
    sql: str | None = None  # A pattern for the names of such types in databases.
    # In exported Python: the test for a value that needs converting, and the helper that converts or refuses it.
    exported_check: tuple[str, str] = ("", "")


_UNLIKE_A_DOUBLE = "type({0}) is not float and (type({0}) is not int or abs({0}) > 2**53)"  # untranslated

COLUMN_TYPES = {
    Kind.TEXT: ColumnType(
        Kind.TEXT,
        N_("text"),
        False,
        str,
        pmml="string",
        sql="n?(var)?char|(ci|n|tiny|medium|long)?text|(fixed)?string|enum|n?clob",
        exported_check=("type({0}) is not str or not {0}", "_text"),  # untranslated
    ),
    Kind.BOOLEAN: ColumnType(
        Kind.BOOLEAN,
        N_("TRUE or FALSE"),
        True,
        bool,
        arrow="bool",
        pmml="boolean",
        sql="bool",
        exported_check=("type({0}) is not bool", "_boolean"),  # untranslated
    ),
    Kind.INTEGER: ColumnType(
        Kind.NUMBER,
        N_("numbers"),
        True,
        int,
        bits=53,
        arrow="int64",
        pmml="integer",
        sql=r"u?(tiny|small|medium|big|huge)?int(eger)?\d*\b",
    ),
    Kind.FLOAT32: ColumnType(
        Kind.NUMBER,
        N_("numbers"),
        True,
        lambda number: shortest_single(single(float(number))),
        bits=24,
        arrow="float32",
        pmml="float",
        sql=r"(real|(binary_)?float|float(4|32))\b",
    ),
    Kind.NUMBER: ColumnType(
        Kind.NUMBER,
        N_("numbers"),
        True,
        float,
        bits=53,
        arrow="float64",
        pmml="double",
        sql="(binary_)?(float|double)|decimal|numeric|number",
        exported_check=(_UNLIKE_A_DOUBLE, "_number"),
    ),
    Kind.ANY: ColumnType(
        Kind.TEXT,
        N_("text"),
        False,
        str,
        exported_check=('type({0}) not in (float, int, str) or {0} != {0} or {0} == ""', "_plain"),  # untranslated
    ),
}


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
        message = _("decisions must all be text, finite numbers or booleans of one type, unlike {values}", values=shown)
        raise OptionError(message)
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
    if kind is Kind.FLOAT32:
        return below(-_last_alike(-single(number))), _last_alike(single(number))
    return below(number), number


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
    if kind is Kind.FLOAT32:
        return shortest_single(single(cut)), shortest_single(single(above(cut)))
    return cut, above(cut)


def shortest_single(rounded: float) -> float:
    """The shortest decimal that rounds to this single-precision number. Trying six digits finds shorter ones too."""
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
