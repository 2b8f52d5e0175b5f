"""A table whose cells are all still text: delimited, or a sheet of a workbook."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.errors import DataError, notices, steps
from treerules.ir.rules import Column
from treerules.ir.values import Kind, Value
from treerules.tables.cells import Spelling, TextColumn, among
from treerules.tables.grids import Grid, is_filled, text_table
from treerules.tables.layout import find_layout
from treerules.tables.options import TableFile
from treerules.tables.source import Part, TableSource
from treerules.tables.table import Array, Table, Values, require_columns
from treerules.threads import ahead, map_in_parallel

LABEL_COLUMNS = 2  # A row of totals is labelled in one of the first columns.
LAST_ROWS = 5


def _spellings(*labels: str) -> list[str]:
    cased = {form for each in labels for form in (each, each.capitalize(), each.title(), each.upper())}
    return [each + colon for each in sorted(cased) for colon in ("", ":", "：")]


_TOTALS = _spellings("grand total", "subtotal", "sub-total", "合计", "总计", "小计", "合 计", "总 计", "合　计", "汇总")
# These could be a category, unless they come just once, at the end.
_LAST_TOTALS = _spellings("total", "totals", "sum", "average", "mean", "平均", "平均值", "summe", "gesamt")


class Sheet(TableSource):
    def __init__(self, grid: Grid, file: TableFile, wanted: Collection[str]) -> None:
        self.grid, self.name, self.path, self.missing = grid, grid.name, str(file.path), file.missing
        self.layout = find_layout(grid, file, [name.strip() for name in wanted])
        self.positions = {name: position for position, name in enumerate(self.layout.header) if name}
        self.names = list(self.positions)
        self.spelling = Spelling(file.decimal, file.decimal is None and grid.delimiter == ";", tuple(file.missing))
        self._warn = cache(notices.warning)  # Once, however often the file is read.
        self._whole: _Rows | None = None

    @property
    def sha256(self) -> str:
        return self.grid.storage.sha256

    @property
    def booleans(self) -> list[str]:
        return [name for name in self.names if self.whole().column(name).holds_booleans]

    def require(self, names: Iterable[str]) -> None:
        require_columns(map(self.spelt, names), self.names, self.name, self.layout.hint)

    def spelt(self, name: str) -> str:
        return name if name in self.positions else name.strip()

    def classes(self, labels: Sequence[Value]) -> list[Value | None]:
        cells = TextColumn("", pa.array(labels, pa.string()), lambda _: self.name, self.spelling)
        classes, positions = cells.infer(Kind.TEXT).classes()
        return [None if position < 0 else classes[position] for position in positions]

    def whole(self) -> "_Rows":
        if self._whole is None:
            self._whole = _Rows(self, pa.concat_tables(part.table for part in self.parts()), 0)
        return self._whole

    def parts(self, names: Collection[str] | None = None) -> Iterator["_Rows"]:
        if self._whole is not None:
            yield self._whole
            return
        start, labels = 0, Counter[str]()
        tables: Iterator[Any] = chain(ahead(self._filled_batches()), [None])
        for table, following in pairwise(tables):
            part = _Rows(self, table, start)
            self._refuse_other_rows(part, labels, is_last=following is None)
            yield part
            start += table.num_rows
            steps.info(f"{start:,} rows of {self.name}")

    def locate(self, index: int) -> str:
        width = len(self.layout.header)
        rows = (number for number, cells in self.grid.body(self.layout.after, width) if width == 1 or is_filled(cells))
        return f"{self.name}, row {next(islice(rows, index, None))}"

    def _filled_batches(self) -> Iterator[Any]:
        header, skipped, kept = self.layout.header, 0, 0
        for table in self.grid.batches(self.layout.after, len(header)):
            empty = _empty_rows(table) if len(header) > 1 else np.empty(0, int)
            table = table.take(np.delete(np.arange(table.num_rows), empty)) if len(empty) else table
            skipped, kept = skipped + len(empty), kept + table.num_rows
            for position, cells in enumerate(table.columns):
                if not header[position] and not _is_blank(cells).all():
                    self._warn(f"{self.name}: column {position + 1} has no name, so it is not used")
            if table.num_rows:
                yield table
        if skipped:
            self._warn(f"{self.name}: skipped the rows whose cells are all empty: {skipped:,}")
        if not kept:
            yield text_table([()] * len(header))

    def _refuse_other_rows(self, part: "_Rows", seen: Counter[str], is_last: bool) -> None:
        """Totals, and the column names again where files were joined, are not applicants."""
        header = self.layout.header
        for position in dict.fromkeys([0, *list(self.positions.values())[:LABEL_COLUMNS]]):
            name, cells = header[position], pc.utf8_trim_whitespace(part.table.column(position))
            indices = np.flatnonzero(among(cells, [*_TOTALS, *_LAST_TOTALS, name or _TOTALS[0]]))
            labels = cells.take(indices).to_pylist()
            seen.update(labels)
            for index, label in zip(indices.tolist(), labels, strict=True):
                is_end = is_last and index >= len(cells) - LAST_ROWS
                if label in _TOTALS or (label in _LAST_TOTALS and seen[label] == 1 and is_end):
                    where = f"{label!r} in column {name or position + 1!r}"
                    raise DataError(f"{part.locate(index)}: {where} looks like a row of totals; delete that row")
                if label == name and len(header) > 1 and [each[index].as_py().strip() for each in part.table] == header:
                    raise DataError(f"{part.locate(index)}: the column names come again here; delete that row")


@dataclass(frozen=True)
class _Rows(Part):
    sheet: Sheet
    table: Any
    start: int

    def locate(self, index: int) -> str:
        return self.sheet.locate(self.start + index)

    def column(self, name: str, missing: Collection[str] = ()) -> TextColumn:
        sheet = self.sheet
        spelling = sheet.spelling._replace(blanks=(*sheet.missing, *missing))
        return TextColumn(name, self.table.column(sheet.positions[sheet.spelt(name)]), self.locate, spelling)

    def typed(self, columns: Mapping[str, Column]) -> Table:
        return self._read(list(columns), lambda name: self.column(name).read_as(columns[name]))

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        names, codes = list(names), {}

        def read(name: str) -> Values:
            column = self.column(name, missing)
            values, codes[name] = column.infer(kinds.get(name)), column.code
            return values

        table = self._read(names, read)
        for name in filter(codes.get, names):
            notices.warning(f"{name} is read as text, since {codes[name]} looks like a code; --numeric reads numbers")
        return table

    def labels(self, name: str) -> tuple[list[Value], Array]:
        return self.column(name).texts().classes()

    def cells(self) -> Any:
        return self.table.rename_columns(self.sheet.layout.header)

    def _read(self, names: Sequence[str], read: Callable[[str], Values]) -> Table:
        self.sheet.require(names)
        values = map_in_parallel(read, names, len(names) * self.table.num_rows)
        return Table(dict(zip(names, values, strict=True)), self.table.num_rows, self.locate)


def _is_blank(cells: Any) -> Array:
    return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))


def _empty_rows(table: Any) -> Array:
    rows = np.flatnonzero(_is_blank(table.column(0)))
    for cells in table.columns[1:]:
        rows = rows[_is_blank(cells.take(rows))] if len(rows) else rows
    return rows
