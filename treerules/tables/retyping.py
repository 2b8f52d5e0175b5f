"""Types for a file's text cells, so that they can be written to a format that has types."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import pyarrow as pa

from treerules.ir.rules import Column
from treerules.ir.values import Kind
from treerules.tables.cells import TextColumn
from treerules.tables.sheets import Sheet
from treerules.threads import map_in_parallel

_TYPES = {Kind.INTEGER: pa.int64(), Kind.NUMBER: pa.float64(), Kind.BOOLEAN: pa.bool_()}


def retyper(sheet: Sheet, columns: Mapping[str, Column]) -> Callable[[Any], Any]:
    """Reads the whole file once, since any of its cells could make a column text. `columns` are the rules'."""
    read = {name: Column(name, Kind.ANY) for name in sheet.names} | {sheet.spelt(n): c for n, c in columns.items()}
    seen: dict[str, set[Kind]] = {name: set() for name in sheet.names if read[name].kind is not Kind.TEXT}
    for part in sheet.parts():
        cells = [part.column(name, read[name].blank_words) for name in seen if Kind.TEXT not in seen[name]]
        found = map_in_parallel(attrgetter("kinds"), cells, len(cells) * part.table.num_rows)
        for column, kinds in zip(cells, found, strict=True):
            seen[column.name] |= kinds
    typed = {name: kind for name, kinds in seen.items() if (kind := _settled(read[name].kind, kinds)) in _TYPES}
    spelling = sheet.spelling._replace(doubt_points=False)  # That has been settled, on more cells than may come here.

    def retyped(cells: Any) -> Any:
        for name, kind in typed.items():
            position = sheet.positions[name]
            values = TextColumn(name, cells[position], str, spelling).read_as(replace(read[name], kind=kind))
            cells = cells.set_column(position, name, pa.array(values.data, from_pandas=True).cast(_TYPES[kind]))
        return cells

    return retyped


def _settled(declared: Kind, seen: set[Kind]) -> Kind:
    if declared is Kind.BOOLEAN or (declared is Kind.ANY and seen == {Kind.BOOLEAN}):
        return Kind.BOOLEAN
    if seen == {Kind.INTEGER}:
        return Kind.INTEGER
    return Kind.NUMBER if declared.numeric or (seen and all(kind.numeric for kind in seen)) else Kind.TEXT
