"""Excel workbooks: choosing the sheet, and its cells as the text that they show."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from treerules.errors import DataError, OptionError
from treerules.ir.values import EXACT_INTEGERS
from treerules.logs import notices
from treerules.tables.cells import POINTED, UNCALCULATED
from treerules.tables.grids import Record, TextGrid, head_of
from treerules.tables.layout import top_row
from treerules.tables.options import TableFile
from treerules.tables.storage import Storage

# Signs of what a cell's value alone does not tell: a format that shows 7 as 007, and a formula with no result.
_PADDING = re.compile(rb'formatCode="00+"')
_NO_RESULT = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")


def worksheet(storage: Storage, file: TableFile, wanted: Collection[str]) -> "Worksheet":
    """By default, the one visible sheet that has the wanted columns."""
    try:
        with storage.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if file.sheet is not None:
            return Worksheet(
                storage, book, _named([each.name for each in sheets], str(file.sheet), storage.name), file.decimal
            )
        visible = [
            Worksheet(storage, book, each.name, file.decimal)
            for each in sheets
            if each.visible == SheetVisibleEnum.Visible
        ]
    except PasswordError as error:
        raise DataError(f"{storage.name}: the workbook has a password; save a copy without one") from error
    except CalamineError as error:
        raise DataError(f"{storage.name}: this is not an .xlsx or .xls workbook, or it is damaged ({error})") from error
    filled = [sheet for sheet in visible if sheet.rows]
    if not filled:
        raise DataError(f"{storage.name}: the workbook is empty")
    fits = [sheet.fit(wanted) for sheet in filled]
    best, *rivals = (sheet for sheet, fit in zip(filled, fits, strict=True) if fit == max(fits))
    if rivals:
        titles = ", ".join(repr(each.title) for each in (best, *rivals))
        raise OptionError(f"{storage.name}: the sheets {titles} could each be the table; choose one with --sheet")
    if len(filled) > 1:
        notices.warning(f"{storage.name}: read the sheet {best.title!r}; --sheet chooses another")
    return best


def _named(titles: list[str], chosen: str, name: str) -> str:
    by_number = {str(number): title for number, title in enumerate(titles, 1)}
    if chosen not in titles and chosen not in by_number:
        raise OptionError(f"{name} has no sheet {chosen!r}; it has {', '.join(map(repr, titles))}")
    return chosen if chosen in titles else by_number[chosen]


class Worksheet(TextGrid):
    def __init__(self, storage: Storage, book: CalamineWorkbook, title: str, decimal: str | None) -> None:
        self.storage, self.title, self.decimal = storage, title, decimal or "."
        self.name = f"{storage.name}, sheet {title}" if len(book.sheet_names) > 1 else storage.name
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        self.rows = rows
        self.merged_rows: set[int] = set()
        # A cell that is merged downwards is the value of each row that has any of its own.
        filled = {at for at, row in enumerate(rows) if row.count("") < len(row)} if sheet.merged_cell_ranges else ()
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for at in filter(filled.__contains__, range(top + 1, min(bottom + 1, len(rows)))):
                rows[at][left : left + 1] = rows[top][left : left + 1]
                self.merged_rows.add(at + 1)

    def fit(self, wanted: Collection[str]) -> tuple[int, int, bool]:
        """The wanted names in its likely row of names, the most in any row, and whether it looks like a table."""
        head = head_of((number, list(map(self._text, row))) for number, row in enumerate(self.rows))
        found = [len(set(wanted).intersection(cells)) for _, cells in head]
        is_table = sum(sum(map(bool, cells)) > 1 for _, cells in head) > 1
        return (found[top_row(head)], max(found), is_table) if head else (0, 0, False)

    def records(self) -> Iterator[Record]:
        return enumerate(self._texts, 1)

    def pointed_texts(self, column: int) -> Sequence[str]:
        return self._pointed_texts[column]

    def as_saved(self, rows: Iterable[Sequence[Any]], after: int, width: int) -> Iterator[list[Any]]:
        """Some of the rows below that one, in order, with their first cells as numbers, dates and so on again."""
        saved = islice(zip_longest(self._texts, self.rows, fillvalue=()), after, None)
        for row in map(list, rows):
            values = next(values for texts, values in saved if texts[:width] == row[:width])
            for at, value in enumerate(values[:width]):
                if not isinstance(value, str | CellError) and self._text(value) == row[at]:
                    row[at] = value
            yield row

    @cached_property
    def _pointed_texts(self) -> list[list[str]]:
        texts = (dict.fromkeys(cell for cell in cells if type(cell) is str) for cells in zip(*self.rows, strict=True))
        return [list(filter(re.compile(POINTED).search, each)) for each in texts]

    @cached_property
    def _texts(self) -> list[list[str]]:
        texts = [list(map(self._text, row)) for row in self.rows]
        for row, column, text in self._shown_otherwise():
            texts += [[""] * len(texts[0]) for _ in range(row + 1 - len(texts))]
            texts[row][column : column + 1] = [text][: len(texts[row]) > column]
        return texts

    def _shown_otherwise(self) -> Iterator[tuple[int, int, str]]:
        """Finding these takes a slower reader, so it runs only where the file has a sign of one."""
        if not is_zipfile(self.storage.path):
            return
        try:
            with ZipFile(self.storage.path) as parts:
                signs = {name: _NO_RESULT for name in parts.namelist() if name.startswith("xl/worksheets/sheet")}
                signs |= {"xl/styles.xml": _PADDING} if "xl/styles.xml" in parts.namelist() else {}
                if not any(sign.search(parts.read(name)) for name, sign in signs.items()):
                    return
        except BadZipFile as error:
            raise DataError(f"{self.storage.name}: the workbook is damaged ({error})") from error
        for cell, written in zip(self._cells(data_only=True), self._cells(data_only=False), strict=True):
            if written.data_type == "f" and cell.value is None and cell.data_type == "n":
                yield written.row - 1, written.column - 1, UNCALCULATED
            elif type(cell.value) is int and re.fullmatch("00+", cell.number_format):
                yield cell.row - 1, cell.column - 1, f"{cell.value:0{len(cell.number_format)}}"

    def _cells(self, data_only: bool) -> Iterator[Any]:
        from openpyxl import load_workbook

        with self.storage.path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # They are of features that reading has no use for.
                sheet = load_workbook(file, read_only=True, data_only=data_only)[self.title]
            sheet.reset_dimensions()
            yield from chain.from_iterable(sheet.iter_rows())

    def _text(self, cell: Any) -> str:
        """A number has the 15 digits that a spreadsheet shows and compares, and the decimal mark of its text cells."""
        if isinstance(cell, float):
            is_whole = cell.is_integer() and abs(cell) < 1000 * EXACT_INTEGERS
            return str(int(cell)) if is_whole else f"{cell:.15g}".replace(".", self.decimal)
        if isinstance(cell, bool):
            return str(cell).upper()
        return str(getattr(cell, "value", cell))
