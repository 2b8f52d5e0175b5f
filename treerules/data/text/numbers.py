"""How a column writes its numbers: its decimal mark, and whether they are percentages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc

from treerules.data.table import Array

SAMPLE = 100

NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
PERCENT_SIGN = r"[ \x{a0}\x{202f}]?[%％]$"

_SPACES = r" '’\x{a0}\x{202f}"  # These group thousands, whatever the decimal mark.
_THOUSANDS = r"[1-9]\d{{0,2}}([{}]\d{{3}})+"
_GROUPED = {mark: _THOUSANDS.format(other + _SPACES) for mark, other in (".,", ",.")}
_FRACTION = rf"\d+([eE][-+]?\d+)?({PERCENT_SIGN}|$)"
_SHOWS = {
    ".": rf"^[-+]?((0?|[1-9]\d*|{_GROUPED['.']})\.{_FRACTION}|[1-9]\d{{0,2}}(,\d{{3}}){{2,}}$)",
    ",": rf"^[-+]?(\d*|{_GROUPED[',']}),{_FRACTION}",
}
# 9,900 and 12.000 have two readings. 1.250.000 goes with them, since it shows no decimal mark either.
_UNCLEAR = rf"^[-+]?[1-9]\d{{0,2}}(,\d{{3}}({PERCENT_SIGN}|$)|(\.\d{{3}})+$)"
_SURELY_A_NUMBER = rf"^[-+]?0[.,]\d\d|^-|\..*,|,.*\.|{PERCENT_SIGN}"
# A last digit 0 suggests thousands, since a program would print the fraction 3.140 as 3.14.
_LIKELY_GROUPED = r",|\..*\.|0$"


class UnclearMarkError(Exception):
    """Nothing says whether a point or a comma in these cells is the decimal mark."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells


@dataclass
class DecimalEvidence:
    """What some cells of a column show of its decimal mark."""

    marks: set[str] = field(default_factory=set)  # Those of the cells with one reading, such as 0.42 or 1.234,5.
    sure_marks: set[str] = field(default_factory=set)  # Without those of 2024.01 and 1,2, which may be no numbers.
    likely_grouped: bool = False
    has_words: bool = False


@dataclass
class NumberFormat:
    """How one column writes numbers. It is settled once, so that every part of a file is read alike."""

    decimal: str | None = None
    # Reads the whole file, and gives this column's evidence and the decimal marks of all the columns of numbers.
    file_evidence: Callable[[], tuple[DecimalEvidence, set[str]]] | None = None
    # Marks the cells that a workbook holds as numbers. They have a point whatever mark its text cells use.
    saved_as_numbers: Callable[[Any], Array] = lambda cells: np.zeros(len(cells), bool)
    percentages: set[bool] = field(default_factory=set)  # Of non-zero numbers: True if seen with %, False if without.

    def decimal_mark(self, cells: Any, points_may_group: bool) -> str:
        """`points_may_group` is for the kinds of file in which a point often groups thousands."""
        if self.decimal != "." and holds_any(cells, ".,"):
            saved_as_numbers = self.saved_as_numbers(cells)
            texts = cells.filter(~saved_as_numbers) if saved_as_numbers.any() else cells
            self.decimal = (
                self.decimal
                or shown_mark(texts[:SAMPLE])
                or shown_mark(texts)
                or self._mark_from_file(texts, points_may_group)
            )
            if self.decimal == "," and saved_as_numbers.any():
                raise UnclearMarkError(texts.filter(matching(texts, "[.,]")).to_pylist() or cells.to_pylist())
        return self.decimal or "."

    def _mark_from_file(self, cells: Any, points_may_group: bool) -> str | None:
        if not len(unclear := cells.filter(matching(cells, _UNCLEAR))):
            return None
        own, others = (
            self.file_evidence()
            if self.file_evidence
            else (DecimalEvidence(likely_grouped=holds_any(unclear, ",")), set())
        )
        marks = own.marks or others
        if len(marks) == 1:
            return next(iter(marks))
        if marks or own.likely_grouped or points_may_group:
            raise UnclearMarkError(unclear.to_pylist())
        return "."


def shown_mark(cells: Any) -> str | None:
    """The commonest decimal mark among the unambiguous cells."""
    counts = _marks_shown(cells)
    return max(counts, key=counts.__getitem__, default=None)


def add_evidence(evidence: DecimalEvidence, cells: Any) -> None:
    """Adds what these cells show, none of which may be blank."""
    evidence.has_words = evidence.has_words or not are_numerals(cells).all() or bool(matching(cells, r"^0\d").any())
    if holds_any(cells, ".,"):
        evidence.marks.update(_marks_shown(cells))
        evidence.sure_marks.update(_marks_shown(cells.filter(matching(cells, _SURELY_A_NUMBER))))
        evidence.likely_grouped |= bool(matching(cells.filter(matching(cells, _UNCLEAR)), _LIKELY_GROUPED).any())


def _marks_shown(cells: Any) -> dict[str, int]:
    clear = ~matching(cells, _UNCLEAR)
    counts = {mark: int((matching(cells, _SHOWS[mark]) & clear).sum()) for mark in _SHOWS}
    return {mark: count for mark, count in counts.items() if count}


def are_numerals(cells: Any) -> Array:
    """Whether each cell is a number or a percentage, with either decimal mark."""
    grouped = (rf"{_GROUPED[mark]}([{mark}]\d+)?" for mark in _GROUPED)
    body = "|".join([r"(\d+\.?\d*|\d*[.,]\d+)([eE][-+]?\d+)?", *grouped])
    return matching(cells, rf"^[-+]?(({body})({PERCENT_SIGN}|$)|(?i:inf|infinity)$)")


def plain_numbers(cells: Any, decimal: str) -> Any:
    """Without separators, and with a point as the decimal mark. A cell that does not fit is left as no number."""
    if (grouped := matching(cells, rf"^[-+]?{_GROUPED[decimal]}([{decimal}]\d+)?$")).any():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, rf"[^-+\d{decimal}]", ""), cells)
    return with_decimal_point(cells, decimal)


def with_decimal_point(cells: Any, decimal: str | None) -> Any:
    """Turns decimal commas into points. A point among them is spoilt first, so that it cannot parse as one."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "·"), ",", ".") if decimal == "," else cells


def half_width(cells: Any) -> Any:
    """With full-width digits and signs as their ordinary forms."""
    if pc.all(pc.string_is_ascii(cells)).as_py() or not matching(cells, "[０-９．－−]").any():
        return cells
    for wide, narrow in zip("０１２３４５６７８９．－−", "0123456789.--", strict=True):
        cells = pc.replace_substring(cells, wide, narrow)
    return cells


def matching(cells: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern), bool)


def holds_any(cells: Any, characters: str) -> bool:
    """Whether some cell may have one of these ASCII characters. This is far faster than asking each cell."""
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in getattr(cells, "chunks", [cells]))
    return any(character in text for text in texts for character in characters.encode())
