"""A file's text cells to typed columns."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.errors import DataError
from treerules.ir.rules import Column
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, fits_double
from treerules.tables.table import Array, Values

NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
# What people write for a number, though it is not safe to read as one: 1,234 or ¥12 or 5% or 2万.
NUMBER_LIKE = r"^[-+(']?\p{Sc}?\s?[-+]?\d[\d.,'’\s\x{a0}\x{202f}]*\s?(%|\p{Sc}|万|元|万元)?[-)]?$"
GROUPED = r"^[-+]?[1-9]\d{{0,2}}({}\d{{3}})+{}"
POINTED, POINT_GROUPED = r"\.\d", GROUPED.format("[.]", "$")
FORMULA = r"(?s)^\s*[-+=@]."
CODE_DIGITS = 17
BLANK_NUMBERS = ("", "na", "n/a", "nan", "null", "?", "#n/a")
UNCALCULATED = "#UNCALCULATED"
SAMPLE = 100
MANY = 4

_USUAL_BLANKS = ("", "NA", "N/A", "null", "NULL", "?", "#N/A")
_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", UNCALCULATED})
# Excel's way of keeping 007, and quotes that a space after the delimiter has hidden from the parser.
_WRAPPED = r'^(?:=| +)"([^"]*)" *$'


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text))


def cell_text(value: Value | None) -> str:
    """A value as a cell. Text that a spreadsheet would run as a formula gets its apostrophe."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str) and re.match(FORMULA, value) and not is_number(value):
        return f"'{value}"
    return "" if value is None else str(value)


class Spelling(NamedTuple):
    """How one file writes its numbers and blanks."""

    decimal: str | None = None  # Once it is known, the other mark may group thousands.
    doubt_points: bool = False  # Whether 12.000 could be twelve thousand.
    blanks: Sequence[str] = ()
    has_options: bool = True  # Whether the user could name other blanks and separators.
    doubted: Sequence[str] = ()  # Cells whose points are in doubt anyway: those that a workbook holds as text.


def typed_value(text: str, column: Column) -> Value | None:
    """One value that was typed by hand."""
    cells = TextColumn(column.name, pa.array([text]), lambda _: f"{column.name}={text}", Spelling(has_options=False))
    value: Value | None = cells.read_as(column).cells()[0]
    return value


class TextColumn:
    """A column of plain numbers is converted at once. Any other is judged by its distinct cells."""

    def __init__(self, name: str, cells: Any, locate: Callable[[int], str], spelling: Spelling) -> None:
        self.name, self.raw, self.locate, self.spelling = name, cells, locate, spelling
        self.code: str | None = None  # The cell, such as 007, for whose sake `infer` kept numbers as text.

    @property
    def holds_booleans(self) -> bool:
        truths = among(pc.utf8_lower(self._trimmed), ("true", "false"))
        return bool(truths.any() and (truths | self._blank).all())

    @property
    def any_numbers(self) -> Array:
        """NaN for each cell that is no number."""
        cells = pc.if_else(_matching(self._plain, NUMBER), self._plain, None)
        numbers: Array = np.asarray(pc.cast(cells, pa.float64()))[self._rows]
        return numbers

    @property
    def kinds(self) -> set[Kind]:
        """The type that can hold every cell, or none if all are blank. A telephone number's + needs text."""
        try:
            values = self.infer(Kind.TEXT)
        except DataError:
            return {Kind.TEXT}
        if pc.any(pc.starts_with(self.raw, "+")).as_py() or (np.abs(values.data) >= EXACT_INTEGERS).any():
            return {Kind.TEXT}
        return set() if values.kind is Kind.TEXT and self._blank.all() else {values.kind}

    def read_as(self, column: Column) -> Values:
        self.spelling = self.spelling._replace(blanks=(*self.spelling.blanks, *column.blank_words))
        if column.kind.numeric:
            return self._numbers()
        if column.kind is Kind.BOOLEAN:
            return self._booleans(("false", "0"), ("true", "1"))
        if column.kind is Kind.ANY:
            blank = self._blank
            if not blank.all() and _matching(self._plain, f"{NUMBER}|^(?i:true|false)$")[~blank].all():
                return Values.of_presence(blank[self._rows])
        return self.texts(column)

    def texts(self, column: Column | None = None) -> Values:
        """Spaces around a cell are dropped, unless the rules know the value with its spaces."""
        known = column.known if column else {}
        texts = [text if text in known else bare(text) for text in self._encoded.dictionary.to_pylist()]
        if errors := _SPREADSHEET_ERRORS.intersection(texts).difference(known, self.spelling.blanks):
            raise self._refusal(np.isin(texts, list(errors)), "a value")
        blanks = set(self.spelling.blanks)
        return Values.of_texts(self._rows, [None if text in blanks else text for text in texts] if blanks else texts)

    def infer(self, kind: Kind | None) -> Values:
        """`kind` is NUMBER to insist on numbers, or TEXT to accept words among numbers."""
        if kind is Kind.NUMBER:
            return self._numbers()
        if (numbers := self._at_once()) is not None and not np.isnan(numbers).all() and not _codes(self.raw).any():
            return self._whole_or_not(Values(Kind.NUMBER, self._checked(numbers)), self.raw, ~np.isnan(numbers))
        if self.holds_booleans:
            return self._booleans(("false",), ("true",))
        filled, are_numbers = ~self._blank, _matching(self._plain, NUMBER)
        codes, words = _codes(self._plain), filled & ~are_numbers
        if filled.any() and not words.any():
            if not codes.any():
                return self._whole_or_not(self._numbers(), self._plain, filled)
            self.code = self._trimmed[int(codes.argmax())].as_py() if kind is None else None
        elif kind is None:
            numbers = filled & ~codes & (are_numbers | _matching(self._plain, NUMBER_LIKE))
            # Most of the rows are numbers, or there are many different ones beside a word or two.
            if (
                2 * numbers[self._rows].sum() > filled[self._rows].sum()
                or numbers.sum() > MANY * (filled & ~numbers).sum()
            ):
                raise self._refusal(words, "a number", "; if the column holds categories, name it with --categorical")
        return self.texts()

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
    def _blank(self) -> Array:
        return among(pc.utf8_lower(self._trimmed), BLANK_NUMBERS) | among(self._trimmed, self.spelling.blanks)

    @cached_property
    def _plain(self) -> Any:
        """With ordinary digits and, where the decimal mark is known, without separators."""
        cells, decimal = _narrowed(self._trimmed), self.spelling.decimal
        if decimal is None:
            return cells
        group = r"[ '’\x{a0}\x{202f}" + ("." if decimal == "," else ",") + "]"
        grouped = _matching(cells, GROUPED.format(group, rf"([{decimal}]\d+)?$"))
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, group, ""), cells)
        # Where the mark is a comma, a point that is left is no part of a number.
        return pc.replace_substring(pc.replace_substring(cells, ".", "·"), ",", ".") if decimal == "," else cells

    def _at_once(self) -> Array | None:
        """The numbers, if every cell is a plain one or a usual blank."""
        if self.spelling.decimal == "," or self.spelling.doubt_points or self.spelling.doubted:
            return None
        for blanks in ((), (*_USUAL_BLANKS, *self.spelling.blanks)):
            # Failing is slow, so it is tried on a few cells first.
            if _parsed(self.raw[:SAMPLE], blanks) is not None and (numbers := _parsed(self.raw, blanks)) is not None:
                return numbers
        return None

    def _numbers(self) -> Values:
        if (numbers := self._at_once()) is None:
            cells, blank = self._plain, self._blank
            if self.spelling.doubt_points or self.spelling.doubted:
                doubted = among(self._encoded.dictionary, self.spelling.doubted) | self.spelling.doubt_points
                pointed = doubted & _matching(cells, POINTED)
                if pointed.any() and _matching(cells, POINT_GROUPED)[pointed].all():
                    raise self._refusal(pointed, "clearly one number")
            if (wrong := ~blank & ~_matching(cells, NUMBER)).any():
                raise self._refusal(wrong, "a number")
            numbers = np.where(blank[self._rows], np.nan, self.any_numbers)
        return Values(Kind.NUMBER, self._checked(numbers))

    def _checked(self, numbers: Array) -> Array:
        for index in np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS).tolist():
            text = self._plain[int(self._rows[index])].as_py()
            if text.lstrip("+-").isdigit() and not (len(text) < 400 and fits_double(int(text))):
                raise DataError(
                    f"{self.locate(index)}: {text} in column {self.name!r} has too many digits to be "
                    "compared exactly as a number; an id or a card number is text"
                )
        return Values(Kind.NUMBER, numbers).without(self.spelling.blanks).data

    @staticmethod
    def _whole_or_not(values: Values, cells: Any, filled: Array) -> Values:
        """INTEGER, where no number is written with a point or an exponent."""
        for rows in (slice(SAMPLE), slice(None)):
            if not np.asarray(pc.ascii_is_decimal(pc.ascii_ltrim(cells[rows], "+-")))[filled[rows]].all():
                return values
        return Values(Kind.INTEGER, values.data)

    def _booleans(self, false: tuple[str, ...], true: tuple[str, ...]) -> Values:
        lower = pc.utf8_lower(self._trimmed)
        if (wrong := ~self._blank & ~among(lower, false + true)).any():
            raise self._refusal(wrong, "TRUE or FALSE")
        return Values(Kind.BOOLEAN, np.where(self._blank, np.nan, among(lower, true))[self._rows])

    def _refusal(self, wrong: Array, wanted: str, other_fix: str = "") -> DataError:
        """`wrong` marks distinct cells."""
        rows = wrong[self._rows]
        index = int(rows.argmax())
        cell = self._trimmed[int(self._rows[index])].as_py()
        more = f" (nor are {rows.sum() - 1:,} more cells)" if rows.sum() > 1 else ""
        fix = "correct it or, if it stands for a blank, name it with --missing"
        if not self.spelling.has_options:
            fix = "write it plainly, as in 1234.5, or leave it empty for a blank"
        elif cell == UNCALCULATED:
            fix, other_fix = "it is a formula with no result; open the workbook in a spreadsheet, and save it", ""
        elif _matching(pa.array([cell]), NUMBER_LIKE)[0]:
            fix = "write numbers plainly, as in 1234.5; for separators, name the table's decimal mark with --decimal"
        elif not index and not more:
            fix += "; if this is a row of units, delete it"
        return DataError(
            f"{self.locate(index)}: {cell!r} in column {self.name!r} is not {wanted}{more}; {fix}{other_fix}"
        )


def among(cells: Any, texts: Sequence[str]) -> Array:
    return np.asarray(pc.is_in(cells, pa.array(texts, pa.string())))


def _parsed(cells: Any, blanks: Sequence[str]) -> Array | None:
    cells = pc.if_else(pc.is_in(cells, pa.array(blanks)), None, cells) if blanks else cells
    try:
        return np.asarray(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def bare(text: str) -> str:
    text = text.removeprefix("\ufeff")  # Each of several joined files may bring its own mark.
    return match[1] if '"' in text and (match := re.fullmatch(_WRAPPED, text)) else text.strip()


def _codes(cells: Any) -> Array:
    """Digits that are no quantity: 007, or an id too long for one."""
    lengths = np.asarray(pc.binary_length(cells))
    suspects = (lengths >= CODE_DIGITS) | ((lengths > 1) & np.asarray(pc.starts_with(cells, "0")))
    return np.asarray(suspects & np.asarray(pc.ascii_is_decimal(cells)) if suspects.any() else suspects)


def _narrowed(cells: Any) -> Any:
    """With full-width digits and signs as their ordinary forms."""
    if pc.all(pc.string_is_ascii(cells)).as_py() or not _matching(cells, "[０-９．－−]").any():
        return cells
    for wide, narrow in zip("０１２３４５６７８９．－−", "0123456789.--", strict=True):
        cells = pc.replace_substring(cells, wide, narrow)
    return cells


def _matching(cells: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern))
