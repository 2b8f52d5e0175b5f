"""Excel workbooks: choosing the sheet, and its cells as the text that they show."""

import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from defusedxml import DefusedXmlException
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from treerules.data.excel.xlsx_scan import SheetScan, changes_meaning, is_percent, scan_xlsx
from treerules.data.options import TableFile
from treerules.data.storage import Storage
from treerules.data.table import error_at
from treerules.data.text.cells import HAS_POINT, UNCALCULATED
from treerules.data.text.header import top_row
from treerules.data.text.records import Record, RecordReader, head_of
from treerules.errors import DataError, OptionError
from treerules.ir.values import EXACT_INTEGERS
from treerules.messages import N_, _, notices

# A sheet is loaded as a rectangle, so its empty cells take memory. This many are allowed, plus some per filled cell.
EMPTY_CELLS, EMPTY_PER_FILLED = 1_000_000, 50

_DAMAGE = (CalamineError, BadZipFile, zlib.error, ParseError, DefusedXmlException)
# The number formats of these cannot be read, so 65% would pass for 0.65.
_OTHER_WORKBOOKS = {
    "xl/workbook.bin": N_("this is an .xlsb workbook"),
    "content.xml": N_("this is an OpenDocument file"),
}


class _SparseSheetError(DataError):
    """A sheet is too large to read, which does not matter if the table is on another."""


class Percentage(NamedTuple):
    fraction: float
    pattern: str  # Its number format.


def worksheet(storage: Storage, file: TableFile, wanted: Collection[str]) -> "Worksheet":
    """The sheet that the user chose, or else the one visible sheet that has the wanted columns."""
    try:
        if _is_zipped(storage):
            _require_xlsx(storage)
        with storage.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if file.sheet is not None:
            title = _chosen_title([each.name for each in sheets], str(file.sheet), storage.name)
            return Worksheet(storage, book, title, file.decimal)
        visible, too_sparse = [], []
        for title in (each.name for each in sheets if each.visible == SheetVisibleEnum.Visible):
            try:
                visible.append(Worksheet(storage, book, title, file.decimal))
            except _SparseSheetError as error:
                too_sparse.append(error)
    except PasswordError as error:
        raise error_at(storage.name, _("the workbook has a password; save a copy without one")) from error
    except _DAMAGE as error:
        problem = _("this is not an .xlsx or .xls workbook, or it is damaged ({cause})", cause=error)
        raise error_at(storage.name, problem) from error
    filled = [sheet for sheet in visible if sheet.rows]
    fits = [sheet.fit(wanted) for sheet in filled]
    if too_sparse and not any(found == len(set(wanted)) > 0 for found, *_rest in fits):
        raise too_sparse[0]
    if not filled:
        raise error_at(storage.name, _("the workbook is empty"))
    best, *ties = (sheet for sheet, fit in zip(filled, fits, strict=True) if fit == max(fits))
    if ties:
        titles = ", ".join(repr(each.title) for each in (best, *ties))
        message = N_("{path}: the sheets {titles} could each be the table; choose one with --sheet")
        raise OptionError(_(message, path=storage.name, titles=titles))
    if len(filled) > 1 or too_sparse:
        message = _("{path}: read the sheet {title!r}; --sheet chooses another", path=storage.name, title=best.title)
        notices.warning(message)
    return best


def _is_zipped(storage: Storage) -> bool:
    return storage.start(2) == b"PK"


def _require_xlsx(storage: Storage) -> None:
    with ZipFile(storage.path) as archive:
        parts = {name.replace("\\", "/").lower() for name in archive.namelist()}
    for part, other in _OTHER_WORKBOOKS.items():
        if part in parts:
            raise error_at(storage.name, _(other), _("open it in a spreadsheet, and save it as .xlsx"))
    if "xl/workbook.xml" not in parts:
        raise error_at(storage.name, _("this is a ZIP archive, and no workbook; unpack it, and name the table inside"))


def _scan_xls(storage: Storage, book: CalamineWorkbook, title: str) -> SheetScan:
    """xlrd is slower, so it reads the cells only if some style has a format that matters."""
    import xlrd

    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    rows, columns = sheet.end or (0, 0)
    scan = SheetScan(filled=storage.path.stat().st_size // 6, rows=rows + 1, columns=columns + 1)  # 6 bytes a cell.
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    try:
        with xlrd.open_workbook(storage.path, logfile=io.StringIO(), **options) as styled:
            patterns = {
                xf.xf_index: styled.format_map[xf.format_key].format_str for xf in styled.xf_list if not xf.is_style
            }
            if styles := {style: pattern for style, pattern in patterns.items() if changes_meaning(pattern or "")}:
                for row, cells in enumerate(styled.sheet_by_name(title).get_rows()):
                    scan.formats |= {
                        (row, at): styles[each.xf_index] for at, each in enumerate(cells) if each.xf_index in styles
                    }
    except Exception as error:  # A damaged file can make it raise anything.
        problem = _("cannot read its number formats ({cause}); save it as .xlsx", cause=error)
        raise error_at(storage.name, problem) from error
    return scan


def _chosen_title(titles: list[str], chosen: str, name: str) -> str:
    by_number = {str(number): title for number, title in enumerate(titles, 1)}
    if chosen not in titles and chosen not in by_number:
        message = N_("{name} has no sheet {chosen!r}; it has {titles}")
        raise OptionError(_(message, name=name, chosen=chosen, titles=", ".join(map(repr, titles))))
    return chosen if chosen in titles else by_number[chosen]


class Worksheet(RecordReader):
    def __init__(self, storage: Storage, book: CalamineWorkbook, title: str, decimal: str | None) -> None:
        self.storage, self.title, self.decimal = storage, title, decimal or "."
        self.name = storage.name
        if len(book.sheet_names) > 1:
            self.name = _("{path}, sheet {title}", path=storage.name, title=title)
        scan = self._scanned(book)
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        self.rows = rows
        self._apply(scan)
        self.merged_rows: set[int] = set()
        # A cell that is merged downwards is the value of each row that has any of its own.
        filled = {at for at, row in enumerate(rows) if row.count("") < len(row)} if sheet.merged_cell_ranges else ()
        for (top, left), (bottom, _right) in sheet.merged_cell_ranges:
            for at in filter(filled.__contains__, range(top + 1, min(bottom + 1, len(rows)))):
                rows[at][left : left + 1] = rows[top][left : left + 1]
                self.merged_rows.add(at + 1)

    def fit(self, wanted: Collection[str]) -> tuple[int, int, bool]:
        """Ranks sheets: the wanted names in the likely header, the most in any row, and whether it is a table."""
        head = head_of((number, list(map(self._text, row))) for number, row in enumerate(self.rows))
        found = [len(set(wanted).intersection(cells)) for _, cells in head]
        is_table = sum(sum(map(bool, cells)) > 1 for _, cells in head) > 1
        return (found[top_row(head)], max(found), is_table) if head else (0, 0, False)

    def records(self) -> Iterator[Record]:
        return enumerate(self._texts, 1)

    def texts_with_points(self, column: int) -> Sequence[str]:
        return self._texts_with_points[column]

    def as_saved(self, rows: Iterable[Sequence[Any]], after: int, width: int) -> Iterator[list[Any]]:
        """Restores the original numbers and dates in output rows, by matching them in order to the sheet's rows."""
        saved = islice(zip(self._texts, self.rows, strict=True), after, None)
        for row in map(list, rows):
            values = next(values for texts, values in saved if texts[:width] == row[:width])
            for at, value in enumerate(values[:width]):
                if not isinstance(value, str | CellError) and self._text(value) == row[at]:
                    row[at] = value
            yield row

    @cached_property
    def _texts_with_points(self) -> list[list[str]]:
        texts = (dict.fromkeys(cell for cell in cells if type(cell) is str) for cells in zip(*self.rows, strict=True))
        return [list(filter(re.compile(HAS_POINT).search, each)) for each in texts]

    @cached_property
    def _texts(self) -> list[list[str]]:
        return [list(map(self._text, row)) for row in self.rows]

    def _scanned(self, book: CalamineWorkbook) -> SheetScan:
        if _is_zipped(self.storage):
            with ZipFile(self.storage.path) as archive:
                scan = scan_xlsx(archive, self.title, self.name)
        else:
            scan = _scan_xls(self.storage, book, self.title)
        if scan.rows * scan.columns > EMPTY_CELLS + EMPTY_PER_FILLED * scan.filled:
            message = N_(
                "{path}: the sheet is nearly empty, but has cells as far as row {rows:,} and column {columns:,}; "
                "delete those outside the table (Ctrl+End finds them), or choose another --sheet"
            )
            raise _SparseSheetError(_(message, path=self.name, rows=scan.rows, columns=scan.columns))
        return scan

    def _apply(self, scan: SheetScan) -> None:
        """Puts what the cells show in place of their bare values."""
        rows = self.rows
        if scan.uncalculated:  # Such a cell may lie beyond the last one with a value.
            rows += [[] for _ in range(scan.rows - len(rows))]
            width = max(scan.columns, len(rows[0]))
            for cells in rows:
                cells += [""] * (width - len(cells))
        for row, column in scan.uncalculated:
            rows[row][column] = UNCALCULATED
        for (row, column), pattern in scan.formats.items():
            if row < len(rows) and column < len(rows[row]) and type(number := rows[row][column]) in (int, float):
                if is_percent(pattern):
                    rows[row][column] = Percentage(number, pattern)
                elif number % 1 == 0:
                    rows[row][column] = f"{int(number):0{len(pattern)}}"

    def _text(self, cell: Any) -> str:
        """A number has the 15 digits that a spreadsheet shows and compares, and the decimal mark of its text cells."""
        if isinstance(cell, str):
            return cell
        if isinstance(cell, float):
            is_whole = cell.is_integer() and abs(cell) < 1000 * EXACT_INTEGERS
            if is_whole:
                return str(int(cell) if abs(cell) < EXACT_INTEGERS else int(Decimal(repr(cell))))
            return f"{cell:.15g}".replace(".", self.decimal)
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, Percentage):
            return f"{Decimal(f'{cell.fraction:.15g}'):%}".replace(".", self.decimal)
        return str(getattr(cell, "value", cell))
