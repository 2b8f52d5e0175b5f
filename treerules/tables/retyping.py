"""Types for a file's text cells, so that they can be written to a format that has types."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from treerules.ir.rules import Column
from treerules.ir.values import BLANK_WORDS, EXACT_INTEGERS, Kind
from treerules.tables.cells import TextColumn
from treerules.tables.numerals import PERCENT_SIGN, UnclearMarkError, holds_any, matching
from treerules.tables.sheets import Sheet
from treerules.tables.table import missing_in
from treerules.threads import map_in_parallel

_TYPES = {Kind.INTEGER: pa.int64(), Kind.NUMBER: pa.float64(), Kind.BOOLEAN: pa.bool_()}
_TRUTHS = ("TRUE", "FALSE", "True", "False", "true", "false")


def retyper(sheet: Sheet, columns: Mapping[str, Column]) -> Callable[[Any], Any]:
    """Reads the whole file once, since any of its cells could make a column text. `columns` are the rules'.

    A column that they read is written as they read it. Any other gets a type only if that changes no cell.
    """
    read = {sheet.spelt(name): column for name, column in columns.items()}
    kinds = {name: _settled(read.get(name), seen) for name, seen in _kinds_seen(sheet, read).items()}

    def retyped(name: str, texts: Any) -> Any:
        column, kind = read.get(name), kinds.get(name, Kind.TEXT)
        if column is not None:
            spelling = sheet.spelling._replace(blanks=missing_in(name, sheet.missing, sheet.names))
            values = TextColumn(name, texts, str, spelling).read_as(column)
            if column.kind is Kind.TEXT:
                return pa.array(values.texts, pa.string()).take(pa.array(values.data, mask=values.missing))
            if column.kind.ordered and kind in _TYPES:
                return pa.array(values.data, from_pandas=True).cast(_TYPES[kind])
            texts = pc.if_else(values.missing, None, texts)
        return _plain(texts, sheet.spelling.decimal).cast(_TYPES[kind]) if kind in _TYPES else texts

    return lambda cells: pa.table(list(map(retyped, cells.column_names, cells.columns)), cells.column_names)


def _kinds_seen(sheet: Sheet, read: Mapping[str, Column]) -> dict[str, set[Kind]]:
    """For each column, the kinds that the cells of each part need."""
    seen = {name: {Kind.TEXT} if name in read and read[name].kind is Kind.TEXT else set() for name in sheet.names}

    def kinds(named: tuple[str, Any]) -> set[Kind]:
        name, texts = named
        if name not in read or read[name].kind is Kind.ANY:
            found = _kinds(_plain(texts, sheet.spelling.decimal))
            return {Kind.TEXT} if found == {Kind.NUMBER} and _may_group_thousands(sheet, name, texts) else found
        if read[name].percent_of and matching(pc.utf8_trim_whitespace(texts), PERCENT_SIGN).any():
            return {Kind.TEXT}  # As a bare number, 65% could be 65 or 0.65.
        blanks = (*read[name].blank_words, *missing_in(name, sheet.missing, sheet.names))
        return {Kind.INTEGER if _are_whole(_plain(texts, None, blanks)) else Kind.NUMBER}

    for part in sheet.parts():
        cells = [(name, part.table[sheet.positions[name]]) for name in seen if Kind.TEXT not in seen[name]]
        for (name, _), found in zip(cells, map_in_parallel(kinds, cells, len(cells) * len(part.table)), strict=True):
            seen[name] |= found
    return seen


def _may_group_thousands(sheet: Sheet, name: str, texts: Any) -> bool:
    """1.234 prints the same as a fraction, but beside decimal commas it is no fraction."""
    try:
        return sheet.formats[name].decimal_mark(texts, sheet.spelling.doubt_points) != (sheet.spelling.decimal or ".")
    except UnclearMarkError:
        return True


def _settled(column: Column | None, seen: set[Kind]) -> Kind:
    if column and column.kind is Kind.BOOLEAN:
        return Kind.BOOLEAN
    if seen == {Kind.INTEGER, Kind.NUMBER}:
        return Kind.NUMBER
    return seen.pop() if len(seen) == 1 else Kind.TEXT


def _plain(texts: Any, decimal: str | None, blanks: tuple[str, ...] = ()) -> Any:
    """With nulls for blanks, and a point as the decimal mark."""
    texts = pc.if_else(pc.is_in(texts, pa.array(["", *BLANK_WORDS, *blanks])), None, texts)
    return pc.replace_substring(pc.replace_substring(texts, ".", "·"), ",", ".") if decimal == "," else texts


def _kinds(cells: Any) -> set[Kind]:
    """The type whose values print as these cells, or none if all are blank."""
    if not len(cells := cells.drop_null()):
        return set()
    if cells[0].as_py() in _TRUTHS:
        return {Kind.BOOLEAN if pc.all(pc.is_in(cells, pa.array(_TRUTHS))).as_py() else Kind.TEXT}
    if _are_whole(cells):
        return {Kind.INTEGER}
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return {Kind.TEXT}
    odd = cells.filter(pc.or_(pc.not_equal(cells, numbers.cast(pa.string())), pc.equal(cells, "-0"))).unique()
    # Programs differ in how they print a few numbers: 5 or 5.0, and 0.00001 or 1e-05.
    prints_so = all(repr(float(cell)) in (cell, f"{cell}.0") and cell != "-0" for cell in odd.to_pylist())
    return {Kind.NUMBER if prints_so and _are_exact(numbers) else Kind.TEXT}


def _are_whole(cells: Any) -> bool:
    """And written as they print, unlike 007 or +86."""
    if holds_any(cells, "."):
        return False
    try:
        numbers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return _are_exact(numbers) and pc.all(pc.equal(cells, numbers.cast(pa.string())), min_count=0).as_py()


def _are_exact(numbers: Any) -> bool:
    """Larger ones are ids, which most programs would round."""
    return all(abs(each or 0) < EXACT_INTEGERS for each in pc.min_max(numbers).as_py().values())
