"""A delimited file or a worksheet as a table: its header found, its totals skipped, and its cells parsed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data.options import TableFile
from treerules.data.table import (
    Array,
    Table,
    TablePart,
    TableSource,
    Values,
    error_at,
    missing_in,
    require_columns,
    row_place,
)
from treerules.data.text.cells import HAS_POINT, CellFormat, TextColumn, among, is_number, strip_cell
from treerules.data.text.header import ALL_ROWS, find_layout
from treerules.data.text.numbers import DecimalEvidence, NumberFormat, add_evidence, matching
from treerules.data.text.records import RecordReader, arrow_table, is_filled
from treerules.data.text.totals import TAIL_ROWS, NonDataRow, ends_in_sums, find_non_data_rows, first_doubtful, is_blank
from treerules.errors import DataError
from treerules.ir.document import Column
from treerules.ir.values import BLANK_WORDS, Kind, Value
from treerules.messages import N_, _, ngettext, notices, steps
from treerules.util.threads import map_in_parallel, prefetch

SHOWN_LABELS = 5


class NumberFormats(dict[str, NumberFormat]):
    """Each column's number format. If a column's decimal mark is ambiguous, the whole file is scanned once."""

    def __init__(
        self, reader: RecordReader, positions: Mapping[str, int], file: TableFile, tables: Callable[[], Iterable[Any]]
    ) -> None:
        self.reader, self.positions, self.file, self.tables = reader, positions, file, tables
        self._evidence: dict[str, DecimalEvidence] = {}
        self._lock = Lock()  # Columns are read in several threads.

    def __missing__(self, name: str) -> NumberFormat:
        if self.file.decimal:
            return self.setdefault(name, NumberFormat(self.file.decimal))
        return self.setdefault(
            name, NumberFormat(None, partial(self._file_evidence, name), partial(self._saved_as_numbers, name))
        )

    def _saved_as_numbers(self, name: str, cells: Any) -> Array:
        """The fractions that a workbook holds as numbers. Their points say nothing of how its text is written."""
        if (texts := self.reader.texts_with_points(self.positions[name])) is None:
            return np.zeros(len(cells), bool)
        return matching(cells, HAS_POINT) & ~among(cells, list(map(strip_cell, texts)))

    def _file_evidence(self, name: str) -> tuple[DecimalEvidence, set[str]]:
        with self._lock:
            self._evidence = self._evidence or self._read()
        others = [each for each in self._evidence.values() if not each.has_words]
        marks = {mark for each in others for mark in each.marks}
        sure = {mark for each in others for mark in each.sure_marks}
        is_workbook = self.reader.texts_with_points(0) is not None
        usual = set() if is_workbook else {"," if self.reader.delimiter == ";" else "."}
        # A list such as 1,2 or a month such as 2024.01 must not make 9,900 into 9.9. So a mark that is
        # unusual for this kind of file leaves both open, unless some cell is surely a number.
        return self._evidence[name], marks if marks <= sure | usual else {".", ","}

    def _read(self) -> dict[str, DecimalEvidence]:
        evidence = {name: DecimalEvidence() for name in self.positions}
        for table in self.tables():
            for name, position in self.positions.items():
                cell_format = CellFormat(blanks=missing_in(name, self.file.missing, self.positions))
                cells = TextColumn(name, table.column(position), str, cell_format).filled
                add_evidence(evidence[name], cells.filter(~self._saved_as_numbers(name, cells)))
        return evidence


class TextTable(TableSource):
    def __init__(self, reader: RecordReader, file: TableFile, wanted: Collection[str], words: Collection[str]) -> None:
        self.reader, self.name, self.path, self.missing = reader, reader.name, str(file.path), file.missing
        self.layout = find_layout(reader, file, [name.strip() for name in wanted], words)
        self.all_rows, reader.skips_notes = file.all_rows, not file.all_rows
        self.positions = {name: position for position, name in enumerate(self.layout.header) if name}
        self.names = list(self.positions)
        self.formats = NumberFormats(reader, self.positions, file, self._filled_batches)
        points_may_group = reader.delimiter == ";" or reader.texts_with_points(0) is not None
        self.cell_format = CellFormat(
            file.decimal, points_may_group, number_format=lambda name: self.formats[self.header_name(name)]
        )
        self.warn = cache(notices.warning)  # Once, however often the file is read.
        self._skipped: set[int] = set()  # The positions of totals and notes among the filled rows.
        self._whole: _TextRows | None = None

    @property
    def sha256(self) -> str:
        return self.reader.storage.sha256

    @property
    def booleans(self) -> list[str]:
        return [name for name in self.names if self.whole().column(name).holds_booleans]

    def expect_rereading(self) -> None:
        self.whole()

    def require(self, names: Iterable[str]) -> None:
        require_columns(map(self.header_name, names), self.names, self.name, self.layout.hint)

    def header_name(self, name: str) -> str:
        """The name as the header has it, where spaces around names are dropped."""
        return name if name in self.positions else name.strip()

    def classes(self, labels: Sequence[Value], outcomes: Collection[Value] = ()) -> list[Value | None]:
        cells = TextColumn("", pa.array(labels, pa.string()), lambda _: self.name, CellFormat(self.cell_format.decimal))
        values = cells.texts(named=outcomes)
        if not any(label in outcomes and not is_number(str(label)) for label in labels):
            with suppress(DataError):  # Words among numbers are classes too.
                values = cells.infer(None)
        classes, positions = values.classes()
        return [None if position < 0 else classes[position] for position in positions]

    def whole(self) -> "_TextRows":
        if self._whole is None:
            self._whole = _TextRows(self, pa.concat_tables(part.table for part in self.parts()), 0)
        return self._whole

    def parts(self, names: Collection[str] | None = None) -> Iterator["_TextRows"]:
        if self._whole is not None:
            yield self._whole
            return
        start, passed = 0, 0
        labels: list[str] = []
        for filled, is_last in _with_last_flag(prefetch(self._filled_batches())):
            non_data = [] if self.all_rows else self._non_data_rows(filled, passed, is_last)
            labels += [row.text for row in non_data]
            self._skipped.update(passed + row.position for row in non_data)
            table = _without_rows(filled, [row.position for row in non_data])
            if is_last and labels:
                shown = ", ".join(repr(text[:60]) for text in list(dict.fromkeys(labels))[:SHOWN_LABELS])
                self.warn(
                    ngettext(
                        "{path}: skipped {count:,} row of totals or notes ({labels}); --all-rows keeps them",
                        "{path}: skipped {count:,} rows of totals or notes ({labels}); --all-rows keeps them",
                        len(labels),
                        path=self.name,
                        labels=shown,
                    )
                )
            yield _TextRows(self, table, start)
            start, passed = start + table.num_rows, passed + filled.num_rows
            steps.info(_("{rows:,} rows of {path}", rows=start, path=self.name))

    def locate(self, index: int) -> str:
        for skipped in sorted(self._skipped):
            if skipped <= index:
                index += 1
        return self._place(index)

    def _place(self, position: int) -> str:
        """Names a row by its position among the non-empty rows, skipped ones included."""
        width = len(self.layout.header)
        records = self.reader.body(self.layout.after, width)
        rows = (number for number, cells in records if width == 1 or is_filled(cells))
        return row_place(self.name, next(islice(rows, position, None)))

    def _non_data_rows(self, table: Any, passed: int, is_last: bool) -> list[NonDataRow]:
        """The rows to skip. One that could be an applicant is refused instead."""
        non_data = find_non_data_rows(table, self.layout.header, is_last)
        cell_format = CellFormat(self.cell_format.decimal)
        if row := first_doubtful(table, non_data, is_last, cell_format):
            raise error_at(self._place(passed + row.position), row.problem, _(ALL_ROWS))
        kept = np.delete(np.arange(table.num_rows), [row.position for row in non_data])
        if is_last and len(kept) and ends_in_sums(table[: kept[-1] + 1], self._filled_batches, cell_format):
            problem = _("its numbers are the sums of those above, so it looks like a row of totals")
            raise error_at(self._place(passed + kept[-1]), problem, _(ALL_ROWS))
        return non_data

    def _filled_batches(self) -> Iterator[Any]:
        header, skipped, kept = self.layout.header, 0, 0
        for table in self.reader.batches(self.layout.after, len(header)):
            empty = _empty_rows(table) if len(header) > 1 else np.empty(0, int)
            table = _without_rows(table, empty)
            skipped, kept = skipped + len(empty), kept + table.num_rows
            for position, cells in enumerate(table.columns):
                if not header[position] and not is_blank(cells).all():
                    message = N_("{path}: column {column} has no name, so it is not used")
                    self.warn(_(message, path=self.name, column=position + 1))
            if table.num_rows:
                yield table
        if skipped:
            self.warn(_("{path}: skipped the rows whose cells are all empty: {rows:,}", path=self.name, rows=skipped))
        if not kept:
            yield arrow_table([()] * len(header))


@dataclass(frozen=True)
class _TextRows(TablePart):
    source: TextTable
    table: Any
    start: int

    def locate(self, index: int) -> str:
        return self.source.locate(self.start + index)

    def column(self, name: str, missing: Collection[str] = ()) -> TextColumn:
        source, own = self.source, self.source.header_name(name)
        cell_format = source.cell_format._replace(blanks=missing_in(own, [*source.missing, *missing], source.positions))
        return TextColumn(name, self.table.column(source.positions[own]), self.locate, cell_format)

    def typed(self, columns: Mapping[str, Column]) -> Table:
        table = self._read(list(columns), lambda name: self.column(name).read_as(columns[name]))
        for name, values in table.columns.items():
            for word in values.blanks:
                if values.kind is Kind.TEXT and word in BLANK_WORDS and word not in columns[name].missing_codes:
                    message = N_(
                        "{path}: {word} in column {column!r} is read as a blank, though exported code takes it for "
                        "text; list it in the column's declaration, as a value or under MISSING"
                    )
                    self.source.warn(_(message, path=self.source.name, word=word, column=name))
        return table

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        names, codes = list(names), {}

        def read(name: str) -> Values:
            column = self.column(name, missing)
            values, codes[name] = column.infer(kinds.get(name)), column.code
            return values

        table = self._read(names, read)
        for name in filter(codes.get, names):
            message = N_("{name} is read as text, since {code} looks like a code; --numeric reads numbers")
            notices.warning(_(message, name=name, code=codes[name]))
        return table

    def labels(self, name: str) -> tuple[list[Value], Array]:
        return self.column(name).labels().classes()

    def cells(self) -> Any:
        return self.table.rename_columns(self.source.layout.header)

    def _read(self, names: Sequence[str], read: Callable[[str], Values]) -> Table:
        self.source.require(names)
        values = map_in_parallel(read, names, len(names) * self.table.num_rows)
        return Table(dict(zip(names, values, strict=True)), self.table.num_rows, self.locate)


def _with_last_flag(tables: Iterable[Any]) -> Iterator[tuple[Any, bool]]:
    """Pairs each batch with whether it is the last. A short last batch is merged, so that it has the whole footer."""
    held: list[Any] = []
    for table in tables:
        held.append(table)
        while len(held) > (1 if table.num_rows >= TAIL_ROWS else 2):
            yield held.pop(0), False
    yield pa.concat_tables(held), True


def _without_rows(table: Any, rows: Sequence[int] | Array) -> Any:
    return table.take(np.delete(np.arange(table.num_rows), rows)) if len(rows) else table


def _empty_rows(table: Any) -> Array:
    rows = np.flatnonzero(is_blank(table.column(0)))
    for cells in table.columns[1:]:
        rows = rows[is_blank(cells.take(rows))] if len(rows) else rows
    return rows
