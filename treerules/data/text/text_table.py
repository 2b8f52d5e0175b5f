"""What a whole file shows of the decimal mark, for a column whose own cells leave it open."""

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
    Part,
    Table,
    TableSource,
    Values,
    error_at,
    missing_in,
    require_columns,
    row_place,
)
from treerules.data.text.cells import POINTED, Spelling, TextColumn, among, bare, is_number
from treerules.data.text.header import ALL_ROWS, find_layout
from treerules.data.text.numbers import Evidence, NumberFormat, add_evidence, matching
from treerules.data.text.records import TextGrid, is_filled, text_table
from treerules.data.text.totals import TAIL_ROWS, Aside, doubtful, ends_in_sums, find_asides, is_blank
from treerules.errors import DataError
from treerules.ir.document import Column
from treerules.ir.values import BLANK_WORDS, Kind, Value
from treerules.messages import N_, _, ngettext, notices, steps
from treerules.util.threads import ahead, map_in_parallel

SHOWN_LABELS = 5


class NumberFormats(dict[str, NumberFormat]):
    """Each column's. The file is read once more, and only if some column needs it."""

    def __init__(
        self, grid: TextGrid, positions: Mapping[str, int], file: TableFile, tables: Callable[[], Iterable[Any]]
    ) -> None:
        self.grid, self.positions, self.file, self.tables = grid, positions, file, tables
        self._evidence: dict[str, Evidence] = {}
        self._lock = Lock()  # Columns are read in several threads.

    def __missing__(self, name: str) -> NumberFormat:
        if self.file.decimal:
            return self.setdefault(name, NumberFormat(self.file.decimal))
        return self.setdefault(name, NumberFormat(None, partial(self._survey, name), partial(self._stored, name)))

    def _stored(self, name: str, cells: Any) -> Array:
        """The fractions that a workbook holds as numbers. Their points say nothing of how its text is written."""
        if (texts := self.grid.pointed_texts(self.positions[name])) is None:
            return np.zeros(len(cells), bool)
        return matching(cells, POINTED) & ~among(cells, list(map(bare, texts)))

    def _survey(self, name: str) -> tuple[Evidence, set[str]]:
        with self._lock:
            self._evidence = self._evidence or self._read()
        others = [each for each in self._evidence.values() if not each.has_words]
        marks = {mark for each in others for mark in each.marks}
        sure = {mark for each in others for mark in each.sure_marks}
        is_workbook = self.grid.pointed_texts(0) is not None
        usual = set() if is_workbook else {"," if self.grid.delimiter == ";" else "."}
        # A list such as 1,2 or a month such as 2024.01 must not make 9,900 into 9.9. So a mark that is
        # unusual for this kind of file leaves both open, unless some cell is surely a number.
        return self._evidence[name], marks if marks <= sure | usual else {".", ","}

    def _read(self) -> dict[str, Evidence]:
        evidence = {name: Evidence() for name in self.positions}
        for table in self.tables():
            for name, position in self.positions.items():
                spelling = Spelling(blanks=missing_in(name, self.file.missing, self.positions))
                cells = TextColumn(name, table.column(position), str, spelling).filled
                add_evidence(evidence[name], cells.filter(~self._stored(name, cells)))
        return evidence


class Sheet(TableSource):
    def __init__(self, grid: TextGrid, file: TableFile, wanted: Collection[str], words: Collection[str]) -> None:
        self.grid, self.name, self.path, self.missing = grid, grid.name, str(file.path), file.missing
        self.layout = find_layout(grid, file, [name.strip() for name in wanted], words)
        self.all_rows, grid.skips_notes = file.all_rows, not file.all_rows
        self.positions = {name: position for position, name in enumerate(self.layout.header) if name}
        self.names = list(self.positions)
        self.formats = NumberFormats(grid, self.positions, file, self._filled_batches)
        is_doubtful = grid.delimiter == ";" or grid.pointed_texts(0) is not None
        self.spelling = Spelling(file.decimal, is_doubtful, number_format=lambda name: self.formats[self.spelt(name)])
        self.warn = cache(notices.warning)  # Once, however often the file is read.
        self._skipped: set[int] = set()  # The positions of totals and notes among the filled rows.
        self._whole: _Rows | None = None

    @property
    def sha256(self) -> str:
        return self.grid.storage.sha256

    @property
    def booleans(self) -> list[str]:
        return [name for name in self.names if self.whole().column(name).holds_booleans]

    def expect_rereading(self) -> None:
        self.whole()

    def require(self, names: Iterable[str]) -> None:
        require_columns(map(self.spelt, names), self.names, self.name, self.layout.hint)

    def spelt(self, name: str) -> str:
        return name if name in self.positions else name.strip()

    def classes(self, labels: Sequence[Value], outcomes: Collection[Value] = ()) -> list[Value | None]:
        cells = TextColumn("", pa.array(labels, pa.string()), lambda _: self.name, Spelling(self.spelling.decimal))
        values = cells.texts(named=outcomes)
        if not any(label in outcomes and not is_number(str(label)) for label in labels):
            with suppress(DataError):  # Words among numbers are classes too.
                values = cells.infer(None)
        classes, positions = values.classes()
        return [None if position < 0 else classes[position] for position in positions]

    def whole(self) -> "_Rows":
        if self._whole is None:
            self._whole = _Rows(self, pa.concat_tables(part.table for part in self.parts()), 0)
        return self._whole

    def parts(self, names: Collection[str] | None = None) -> Iterator["_Rows"]:
        if self._whole is not None:
            yield self._whole
            return
        start, passed = 0, 0
        labels: list[str] = []
        for filled, is_last in _with_ends(ahead(self._filled_batches())):
            asides = [] if self.all_rows else self._asides(filled, passed, is_last)
            labels += [aside.text for aside in asides]
            self._skipped.update(passed + aside.position for aside in asides)
            table = _without_rows(filled, [aside.position for aside in asides])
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
            yield _Rows(self, table, start)
            start, passed = start + table.num_rows, passed + filled.num_rows
            steps.info(_("{rows:,} rows of {path}", rows=start, path=self.name))

    def locate(self, index: int) -> str:
        for skipped in sorted(self._skipped):
            if skipped <= index:
                index += 1
        return self._place(index)

    def _place(self, position: int) -> str:
        """Of one among all the filled rows."""
        width = len(self.layout.header)
        rows = (number for number, cells in self.grid.body(self.layout.after, width) if width == 1 or is_filled(cells))
        return row_place(self.name, next(islice(rows, position, None)))

    def _asides(self, table: Any, passed: int, is_last: bool) -> list[Aside]:
        """The rows to skip. One that could be an applicant is refused instead."""
        asides, spelling = find_asides(table, self.layout.header, is_last), Spelling(self.spelling.decimal)
        if aside := doubtful(table, asides, is_last, spelling):
            raise error_at(self._place(passed + aside.position), aside.problem, _(ALL_ROWS))
        kept = np.delete(np.arange(table.num_rows), [aside.position for aside in asides])
        if is_last and len(kept) and ends_in_sums(table[: kept[-1] + 1], self._filled_batches, spelling):
            problem = _("its numbers are the sums of those above, so it looks like a row of totals")
            raise error_at(self._place(passed + kept[-1]), problem, _(ALL_ROWS))
        return asides

    def _filled_batches(self) -> Iterator[Any]:
        header, skipped, kept = self.layout.header, 0, 0
        for table in self.grid.batches(self.layout.after, len(header)):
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
            yield text_table([()] * len(header))


@dataclass(frozen=True)
class _Rows(Part):
    sheet: Sheet
    table: Any
    start: int

    def locate(self, index: int) -> str:
        return self.sheet.locate(self.start + index)

    def column(self, name: str, missing: Collection[str] = ()) -> TextColumn:
        sheet, own = self.sheet, self.sheet.spelt(name)
        spelling = sheet.spelling._replace(blanks=missing_in(own, [*sheet.missing, *missing], sheet.positions))
        return TextColumn(name, self.table.column(sheet.positions[own]), self.locate, spelling)

    def typed(self, columns: Mapping[str, Column]) -> Table:
        table = self._read(list(columns), lambda name: self.column(name).read_as(columns[name]))
        for name, values in table.columns.items():
            for word in values.blanks:
                if values.kind is Kind.TEXT and word in BLANK_WORDS and word not in columns[name].missing_codes:
                    message = N_(
                        "{path}: {word} in column {column!r} is read as a blank, though exported code takes it for "
                        "text; list it in the column's declaration, as a value or under MISSING"
                    )
                    self.sheet.warn(_(message, path=self.sheet.name, word=word, column=name))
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
        return self.table.rename_columns(self.sheet.layout.header)

    def _read(self, names: Sequence[str], read: Callable[[str], Values]) -> Table:
        self.sheet.require(names)
        values = map_in_parallel(read, names, len(names) * self.table.num_rows)
        return Table(dict(zip(names, values, strict=True)), self.table.num_rows, self.locate)


def _with_ends(tables: Iterable[Any]) -> Iterator[tuple[Any, bool]]:
    """With whether each is the last, which has all the rows below the table."""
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
