"""Where the table is among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import eq

from treerules.data.options import TableFile
from treerules.data.table import error_at, row_place
from treerules.data.text.cells import BLANK_NUMBERS, is_number
from treerules.data.text.records import Record, RecordReader, head_of
from treerules.data.text.totals import is_note
from treerules.errors import OptionError
from treerules.messages import N_, _, notices

ALL_ROWS = N_("delete that row, or keep it with --all-rows")

_NamedCell = tuple[str, str]  # A column's name, and one of its cells.


@dataclass(frozen=True)
class Layout:
    after: int  # The number of the last row above the data.
    header: list[str]  # A name for every column, or "".
    hint: str = ""  # For when a column is not found.


def find_layout(reader: RecordReader, file: TableFile, wanted: Collection[str], words: Collection[str]) -> Layout:
    """Finds the header row and the column names. `words` are known values, so they are not taken for units."""
    head = head_of(reader.records())
    if not head:
        raise error_at(reader.name, _("the file is empty"))
    if re.match(r"(?i)<(!doctype|html|table|\?xml)", head[0][1][0]):
        problem = _("this is a web page or XML; open it in a spreadsheet, and save it as .xlsx or .csv")
        raise error_at(reader.name, problem)
    is_named = file.header if file.header is not None else not file.names or list(file.names) == head[0][1]
    top = top_row(head, wanted if is_named and not file.names else ())
    while is_named and top + 1 < len(head) and head[top + 1][0] == head[top][0] + 1 in reader.merged_rows:
        top += 1  # The lowest row of a merged heading has the names.
    if top and not is_named:
        raise error_at(row_place(reader.name, head[0][0]), _("is this row a title or data? Delete it, or fill it in"))
    (number, first), below = head[top], [cells for _number, cells in head[top + 1 :] if cells != head[top][1]]
    while below and is_note(below[-1]):
        below.pop()
    first, where = _as_wide_as(first, below), row_place(reader.name, number)
    header = _header(where, first, file, is_named)
    header_rows = 1 if is_named else 0
    columns = [column[header_rows:] for column in zip_longest(first, *below, fillvalue="")][: len(first)]
    if is_named and file.header is None and _looks_like_data(first, columns, wanted):
        raise error_at(
            where,
            _("this looks like data; name the columns with --names, or use --no-header"),
            _("--header insists that these are names"),
        )
    codes = {code for text in (*words, *file.missing) for code in (text, text.rpartition("=")[2])}
    if not file.all_rows and (heading := _heading(header, columns, codes)):
        column, cell = heading
        problem = _("{cell!r} in column {column!r} looks like a row of units or of names", cell=cell, column=column)
        fixes = (
            [_(ALL_ROWS), _("if it means a blank, name it with --missing")] if is_named else [_("--header skips it")]
        )
        raise error_at(row_place(reader.name, head[top + header_rows][0]), problem, *fixes)
    if top:
        message = _(
            "{path}: the column names are in row {row}; the rows above are a title", path=reader.name, row=number
        )
        notices.warning(message)
    hint = ""
    if is_named and any(map(is_number, first)):
        hint = _("if row {row} is data, name the columns with --names, or use --no-header", row=number)
    return Layout(number if is_named else number - 1, header, hint)


def top_row(head: Sequence[Record], wanted: Collection[str] = ()) -> int:
    """The first row that is mostly filled, unless another has the wanted names. Rows above it are a title."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    usual = sorted(filled)[len(filled) // 2]
    first = next(at for at, count in enumerate(filled) if 2 * count > usual)
    found = [len(set(wanted).intersection(cells)) for _, cells in head]
    # One name alone may be a value in the data, so its row must also be fuller than all above it.
    rows = [
        at
        for at, count in enumerate(found)
        if count == max(found) > 0 and (count > 1 or filled[at] > max(filled[:at], default=0))
    ]
    return next((at for at in rows if 2 * filled[at] > usual), first)


def _header(where: str, first: Sequence[str], file: TableFile, is_named: bool) -> list[str]:
    header = list(first) if is_named else [f"x{position}" for position in range(len(first))]
    if file.names:
        if not len(_as_wide_as(first, [])) <= len(file.names) <= len(first):
            message = N_("--names has {names} names, but {where} has {columns} columns")
            raise OptionError(_(message, names=len(file.names), where=where, columns=len(first)))
        if file.header is None and not is_named and any(map(eq, file.names, first)):
            raise error_at(where, _("these look like names; --header replaces them, and --no-header keeps the row"))
        header = [*file.names, *[""] * (len(first) - len(file.names))]
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            *others, last = (str(at) for at, each in enumerate(header, 1) if each == name)
            problem = N_("two columns are called {name!r} (columns {others} and {last}); rename one")
            raise error_at(where, _(problem, name=name, others=", ".join(others), last=last))
    return header


def _as_wide_as(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Pads or trims the header's empty last cells to match the rows. Some programs end each row with a delimiter."""
    used = max(position for position, cell in enumerate(cells, 1) if cell)
    width = min((len(row) for row in rows if len(row) >= used), default=used)
    if len(rows) == 1:  # One row alone could have a stray delimiter.
        width = min(width, len(cells))
    is_padding = not any(any(row[len(cells) :]) for row in rows)
    return [*cells, *[""] * width][:width] if is_padding else list(cells)


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in BLANK_NUMBERS]
    return bool(filled) and all(map(_is_numeral, filled))


def _is_numeral(cell: str) -> bool:
    return is_number(cell) or bool(re.fullmatch(r"[-+]?\d[\d.,]*\s?[%％]?", cell))


def _looks_like_data(names: Sequence[str], columns: Sequence[Sequence[str]], wanted: Collection[str]) -> bool:
    """Whether the first row is data. A real header has words above numbers, or words that its columns lack."""
    if len(wanted) > 1 and set(wanted) <= set(names):
        return False
    pairs = [(name, cells) for name, cells in zip(names, columns, strict=True) if name.lower() not in BLANK_NUMBERS]
    above_numbers = [name for name, cells in pairs if _holds_numbers(cells)]
    recurring = [name in cells for name, cells in pairs if not _holds_numbers(cells)]
    if not all(map(_is_numeral, above_numbers)) or above_numbers == list(map(str, range(max(len(above_numbers), 2)))):
        return False  # The second is how pandas names columns that have none.
    if above_numbers:
        return any(recurring) or not recurring
    return sum(recurring) > max(len(recurring) // 2, 1)


def _heading(names: Sequence[str], columns: Sequence[Sequence[str]], blanks: Collection[str]) -> _NamedCell | None:
    """A cell which shows that the first row of data is another heading."""
    if len(columns) < 3 or len(columns[0]) < 10 or any(_holds_numbers(cells[1:]) for cells in columns):
        return _word_above_numbers(names, columns, blanks)
    # Among categories, each of its cells is the only one that never comes again.
    lone = ([cell for cell, rows in Counter(cells).items() if rows == 1] for cells in columns)
    is_apart = all(each == [cells[0]] for each, cells in zip(lone, columns, strict=True))
    return (names[0], columns[0][0]) if is_apart else None


def _word_above_numbers(
    names: Sequence[str], columns: Sequence[Sequence[str]], blanks: Collection[str]
) -> _NamedCell | None:
    """A word at the top of a column of numbers, where that row has no number, and is not all usual categories."""
    recurring = [cells[0] in cells[1:] for cells in columns if cells and cells[0] and not _holds_numbers(cells[1:])]
    if len(recurring) > 1 and all(recurring):
        return None
    tops = [
        (name, cells[0])
        for name, cells in zip(names, columns, strict=True)
        if _holds_numbers(cells[1:]) and len(cells) > 2
    ]
    if any(is_number(cell) or re.search(r"^[-+(]?\W?\d", cell) for _, cell in tops):
        return None
    words = ((name, cell) for name, cell in tops if cell.lower() not in BLANK_NUMBERS and cell not in blanks)
    return next(words, None)
