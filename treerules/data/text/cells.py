"""A file's text cells to typed columns."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.table import Array, Values, codes_for, error_at, with_hints
from treerules.data.text.numbers import (
    NUMBER,
    PERCENT_SIGN,
    SAMPLE,
    NumberFormat,
    UnclearMarkError,
    are_numerals,
    half_width,
    matching,
    plain_numbers,
    shown_mark,
)
from treerules.errors import DataError
from treerules.ir.document import Column
from treerules.ir.values import BLANK_WORDS, EXACT_INTEGERS, Kind, Value, fits_double
from treerules.messages import N_, _, ngettext

# What people write for a number, though it may not be safe to read as one: ¥12 or (5) or 2万.
NUMBER_LIKE = r"^[-+(']?\p{Sc}?\s?[-+]?\d[\d.,'’\s\x{a0}\x{202f}]*\s?([%％]|\p{Sc}|万|元|万元)?[-)]?$"
DOTTED_DATE = r"^(\d\d?\.\d\d?\.(\d\d){1,2}|\d{4}\.\d\d?\.\d\d?)$"
HAS_POINT = r"\.\d"
FORMULA = r"(?s)^\s*[-+=@]."
CODE_DIGITS = 17
# The words for a blank in a column of numbers, where case is ignored.
BLANK_NUMBERS = ("", "?", *dict.fromkeys(map(str.lower, BLANK_WORDS)))
UNCALCULATED = "#UNCALCULATED"
NUMBERS_PER_WORD = 4  # With more distinct numbers than this for each word, a column is meant to be numeric.

_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", UNCALCULATED})
# Excel's way of keeping 007, and quotes that a space after the delimiter has hidden from the parser.
_WRAPPED = r'^(?:=| +)"([^"]*)" *$'
_NOT_A_NUMBER = N_("{cell!r} in column {column!r} is not a number")


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text))


def cell_text(value: Value | None) -> str:
    """A value as a cell. Text that a spreadsheet would run as a formula gets its apostrophe."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str) and re.match(FORMULA, value) and not is_number(value):
        return f"'{value}"
    return "" if value is None else str(value)


class CellFormat(NamedTuple):
    """How a file writes its numbers and blanks."""

    decimal: str | None = None  # As the user gave it.
    points_may_group: bool = False  # Whether it is a kind of file in which a point often groups thousands.
    blanks: Sequence[str] = ()
    has_options: bool = True  # Whether the user could name other blanks and separators.
    number_format: Callable[[str], NumberFormat] | None = None  # A column's, where these cells are only a part of it.


def typed_value(text: str, column: Column) -> Value | None:
    """Parses one value that the user entered by hand."""
    cells = TextColumn(column.name, pa.array([text]), lambda _: f"{column.name}={text}", CellFormat(has_options=False))
    value: Value | None = cells.read_as(column).cells()[0]
    return value


class TextColumn:
    """Parses one column. Plain numbers take a fast path; anything else is judged by its distinct cells."""

    def __init__(self, name: str, cells: Any, locate: Callable[[int], str], cell_format: CellFormat) -> None:
        self.name, self.raw, self.locate, self.cell_format = name, cells, locate, cell_format
        self.format = (
            cell_format.number_format(name) if cell_format.number_format else NumberFormat(cell_format.decimal)
        )
        self.code: str | None = None  # A cell such as 007 that made `infer` keep the column as text.

    @property
    def holds_booleans(self) -> bool:
        truths = among(pc.utf8_lower(self._trimmed), ("true", "false"))
        return bool(truths.any() and (truths | self._blank).all())

    @property
    def filled(self) -> Any:
        """The distinct cells that are not blank."""
        return self._half_width.filter(~self._blank)

    @property
    def any_numbers(self) -> Array:
        """A lenient parse, with the likeliest decimal mark, and NaN for each cell that is not a number."""
        numbers: Array = self._likely_numbers[self._rows]
        return numbers

    def read_as(self, column: Column) -> Values:
        self.cell_format = self.cell_format._replace(blanks=(*self.cell_format.blanks, *column.blank_words))
        if column.kind.numeric:
            plain = None if column.percent_of else self._fast_numbers()  # Another part of the file may have the sign.
            return plain or self._numbers(column.percent_of)
        if column.kind is Kind.BOOLEAN:
            return self._booleans()
        if column.kind is Kind.ANY:
            self._require_no_errors(self._trimmed.to_pylist(), ())
            return Values.of_presence((self._blank | self._coded)[self._rows])
        return self.texts(column.known, {*column.known, *column.compared_with})

    def texts(self, known: Collection[Value] = (), named: Collection[Value] = ()) -> Values:
        """Spaces around a cell are dropped unless it is `known`, and a word for a blank is one unless it is `named`."""
        texts = [text if text in known else strip_cell(text) for text in self._encoded.dictionary.to_pylist()]
        self._require_no_errors(texts, known)
        words = (word for word in BLANK_WORDS if word not in named)
        return Values.of_texts(self._rows, texts).without([*self.cell_format.blanks, *words])

    def labels(self) -> Values:
        """As text. Words such as NA are kept, since only the rules can tell whether one is a class."""
        return self.texts(named=BLANK_WORDS).without(self._trimmed.filter(self._coded).to_pylist())

    def infer(self, kind: Kind | None) -> Values:
        """`kind` is NUMBER to insist on numbers, or TEXT for categories, which are numbers only if all are plain."""
        if kind is Kind.NUMBER:
            return self._fast_numbers() or self._numbers(100)
        if (values := self._fast_numbers(codes=False)) and not values.missing.all():
            return self._whole_or_not(values, self.raw, ~values.missing)
        if self.holds_booleans:
            return self._booleans()
        is_plain = kind is Kind.TEXT and not self.cell_format.decimal
        numerals = matching(self._half_width, NUMBER) if is_plain else are_numerals(self._half_width)
        filled, codes = ~self._blank, _codes(self._half_width)
        words = filled & ~numerals
        if filled.any() and not words.any():
            if not codes.any():
                values = self._numbers(100)
                return values if values.percent_of else self._whole_or_not(values, self._plain, filled & ~self._coded)
            self.code = self._trimmed[int(codes.argmax())].as_py() if kind is None else None
        elif kind is None:
            numbers = filled & ~codes & (numerals | matching(self._half_width, NUMBER_LIKE))
            numbers &= ~matching(self._half_width, DOTTED_DATE)
            # Most of the rows are numbers, or there are many different ones beside a word or two.
            if (
                2 * numbers[self._rows].sum() > filled[self._rows].sum()
                or numbers.sum() > NUMBERS_PER_WORD * (filled & ~numbers).sum()
            ):
                hint = _("if the column holds categories, name it with --categorical")
                raise self._cell_error(words, _NOT_A_NUMBER, other_fix=hint)
        return self.texts(named=BLANK_WORDS if kind is Kind.TEXT else ())

    @cached_property
    def _encoded(self) -> Any:
        return pc.dictionary_encode(self.raw.combine_chunks() if isinstance(self.raw, pa.ChunkedArray) else self.raw)

    @cached_property
    def _rows(self) -> Array:
        """Each row's position among the distinct cells."""
        return np.asarray(self._encoded.indices)

    @cached_property
    def _trimmed(self) -> Any:
        cells = self._encoded.dictionary
        if pc.any(pc.match_substring(cells, '"')).as_py():
            cells = pc.replace_substring_regex(cells, _WRAPPED, r"\1")
        return pc.utf8_trim_whitespace(cells)

    @cached_property
    def _half_width(self) -> Any:
        return half_width(self._trimmed)

    @cached_property
    def _blank(self) -> Array:
        return among(pc.utf8_lower(self._trimmed), BLANK_NUMBERS) | among(self._trimmed, self.cell_format.blanks)

    @cached_property
    def _coded(self) -> Array:
        """The cells that equal a number that stands for a blank, as -1.0 does -1."""
        codes = codes_for(Kind.NUMBER, self.cell_format.blanks)
        return np.isin(self._likely_numbers, codes) if codes else np.zeros(len(self._trimmed), bool)

    @cached_property
    def _likely_numbers(self) -> Array:
        return _numbers_in(plain_numbers(self._half_width, self.format.decimal or shown_mark(self._half_width) or "."))

    @cached_property
    def _signed(self) -> Array:
        return matching(self._half_width, PERCENT_SIGN) & ~self._blank

    @cached_property
    def _plain(self) -> Any:
        """Without separators and percent signs, and with a point as the decimal mark."""
        cells = (
            pc.replace_substring_regex(self._half_width, PERCENT_SIGN, "") if self._signed.any() else self._half_width
        )
        return plain_numbers(cells, self._decimal_mark(self.filled))

    def _decimal_mark(self, cells: Any) -> str:
        try:
            return self.format.decimal_mark(cells, self.cell_format.points_may_group)
        except UnclearMarkError as error:
            fix = _("a point or a comma may group thousands; name the table's decimal mark with --decimal")
            wrong = among(self._half_width, error.cells)
            problem = N_("{cell!r} in column {column!r} is not clearly one number")
            raise self._cell_error(wrong, problem, fix if self.cell_format.has_options else "") from None

    def _fast_numbers(self, codes: bool = True) -> Values | None:
        """The fast path: None unless every cell is a plain number or a usual blank. `codes` allows the likes of 007."""
        if self.format.decimal == ",":
            return None
        for blanks in ((), ("", "?", *BLANK_WORDS, *self.cell_format.blanks)):
            # Failing is slow, so it is tried on a few cells first.
            if _parsed(self.raw[:SAMPLE], blanks) is not None and (numbers := _parsed(self.raw, blanks)) is not None:
                if (not codes and _codes(self.raw).any()) or self._decimal_mark(self.raw) == ",":
                    return None
                blank = np.isnan(numbers)
                return self._checked(numbers, self.raw.filter(blank) if blank.any() else self.raw[:0])
        return None

    def _numbers(self, percent_of: int | None) -> Values:
        """The slow path, over the distinct cells. It handles separators and percent signs."""
        if (wrong := ~self._blank & ~are_numerals(self._half_width)).any():
            raise self._cell_error(wrong, _NOT_A_NUMBER)
        numbers = np.where(self._blank, np.nan, _numbers_in(self._plain))
        if (wrong := ~self._blank & np.isnan(numbers)).any():
            message = N_("the column's decimal mark is {decimal!r}; correct it, or name another with --decimal")
            fix = _(message, decimal=self.format.decimal)
            raise self._cell_error(wrong, _NOT_A_NUMBER, fix)
        self._require_one_scale(numbers, percent_of)
        if percent_of == 1:  # Dividing by 100 would make 7.1% into 0.07099999999999999.
            signed = self._plain.filter(self._signed & np.isfinite(numbers)).to_pylist()
            numbers[self._signed & np.isfinite(numbers)] = [float(Decimal(each).scaleb(-2)) for each in signed]
        values = self._checked(numbers[self._rows], self._trimmed.filter(self._blank))
        return replace(values, percent_of=percent_of) if self._signed.any() else values

    def _require_one_scale(self, numbers: Array, percent_of: int | None) -> None:
        """0.65 beside 65% could be either 65% or 0.65%."""
        if percent_of is None:
            if self._signed.any():
                name = self.name if self.name.isidentifier() else f"`{self.name.replace('`', '``')}`"
                fix = _(
                    "say in the rules what the sign means: COLUMN {name} NUMBER PERCENT OF 100 reads 65% as 65, and "
                    "COLUMN {name} NUMBER PERCENT OF 1 reads it as 0.65",
                    name=name,
                )
                raise self._cell_error(self._signed, N_("{cell!r} in column {column!r} is not a plain number"), fix)
            return
        plain = ~self._signed & ~self._blank & ~self._coded & (numbers != 0)
        forms = {True: self._signed & (numbers != 0), False: plain}
        self.format.percentages.update(form for form, cells in forms.items() if cells.any())
        if len(self.format.percentages) > 1 and (mixed := [cells for cells in forms.values() if cells.any()]):
            rarer = min(reversed(mixed), key=lambda cells: cells[self._rows].sum())
            fix = _("some have a percent sign and some have none; write them all alike, or name a code with --missing")
            raise self._cell_error(
                rarer, N_("{cell!r} in column {column!r} is not written as its other numbers are"), fix
            )

    def _checked(self, numbers: Array, blanks: Any) -> Values:
        """Refuses integers that a double would round. `blanks` are the cells that were read as missing."""
        for index in np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS).tolist():
            text = self._plain[int(self._rows[index])].as_py()
            if text.lstrip("+-").isdigit() and not (len(text) < 400 and fits_double(int(text))):
                problem = N_(
                    "{text} in column {column!r} has too many digits to be compared exactly as a number; an id or a "
                    "card number is text"
                )
                raise error_at(self.locate(index), _(problem, text=text, column=self.name))
        return Values(Kind.NUMBER, numbers, blanks=_words(blanks)).without(self.cell_format.blanks)

    def _require_no_errors(self, texts: Sequence[str], known: Collection[Value]) -> None:
        if errors := _SPREADSHEET_ERRORS.intersection(texts).difference(known, self.cell_format.blanks):
            raise self._cell_error(np.isin(texts, list(errors)), N_("{cell!r} in column {column!r} is not a value"))

    @staticmethod
    def _whole_or_not(values: Values, cells: Any, filled: Array) -> Values:
        """INTEGER, where no number is written with a point or an exponent."""
        for rows in (slice(SAMPLE), slice(None)):
            if not np.asarray(pc.ascii_is_decimal(pc.ascii_ltrim(cells[rows], "+-")))[filled[rows]].all():
                return values
        return replace(values, kind=Kind.INTEGER)

    def _booleans(self) -> Values:
        lower = pc.utf8_lower(self._trimmed)
        true = among(lower, ["true"]) | (self._likely_numbers == 1)
        false = among(lower, ["false"]) | (self._likely_numbers == 0)
        if (wrong := ~self._blank & ~true & ~false).any():
            raise self._cell_error(wrong, N_("{cell!r} in column {column!r} is not TRUE or FALSE"))
        truths = np.where(self._blank, np.nan, true)[self._rows]
        return Values(Kind.BOOLEAN, truths, blanks=_words(self._trimmed.filter(self._blank)))

    def _cell_error(self, wrong: Array, message: str, fix: str = "", other_fix: str = "") -> DataError:
        """The error for the first row with a `wrong` distinct cell. `message` has the fields cell and column."""
        rows = wrong[self._rows]
        index, others = int(rows.argmax()), int(rows.sum()) - 1
        cell = self._trimmed[int(self._rows[index])].as_py()
        problem = _(message, cell=cell, column=self.name)
        if others > 0:
            problem = ngettext(
                "{problem} (nor {count:,} more cell)", "{problem} (nor {count:,} more cells)", others, problem=problem
            )
        if cell == UNCALCULATED:
            fix, other_fix = _("it is a formula with no result; open the workbook in a spreadsheet, and save it"), ""
        return error_at(self.locate(index), problem, fix or self._usual_fix(cell, not index and others <= 0), other_fix)

    def _usual_fix(self, cell: str, is_first: bool) -> str:
        if not self.cell_format.has_options:
            return _("write it plainly, as in 1234.5, or leave it empty for a blank")
        if matching(pa.array([cell]), NUMBER_LIKE)[0]:
            return _("write numbers plainly, as in 1234.5, with no unit")
        fix = _("correct it or, if it stands for a blank, name it with --missing")
        return with_hints(fix, _("if this is a row of units, delete it")) if is_first else fix


def _words(blanks: Any) -> tuple[str, ...]:
    return tuple(filter(None, pc.unique(blanks).to_pylist()))


def _numbers_in(cells: Any) -> Array:
    """NaN for each cell that is no plain number."""
    return np.asarray(pc.cast(pc.if_else(matching(cells, NUMBER), cells, None), pa.float64()))


def among(cells: Any, texts: Sequence[str]) -> Array:
    return np.asarray(pc.is_in(cells, pa.array(texts, pa.string())))


def _parsed(cells: Any, blanks: Sequence[str]) -> Array | None:
    cells = pc.if_else(pc.is_in(cells, pa.array(blanks)), None, cells) if blanks else cells
    try:
        return np.asarray(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def strip_cell(text: str) -> str:
    """The cell without surrounding spaces, a byte order mark, or Excel's ="…" wrapper."""
    text = text.removeprefix("\ufeff")  # Each of several joined files may bring its own mark.
    return match[1] if '"' in text and (match := re.fullmatch(_WRAPPED, text)) else text.strip()


def _codes(cells: Any) -> Array:
    """Digits that are no quantity: 007, or an id too long for one."""
    lengths = np.asarray(pc.binary_length(cells))
    suspects = (lengths >= CODE_DIGITS) | ((lengths > 1) & np.asarray(pc.starts_with(cells, "0")))
    return np.asarray(suspects & np.asarray(pc.ascii_is_decimal(cells)) if suspects.any() else suspects)
