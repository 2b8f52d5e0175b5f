"""Where the table is among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from treerules.errors import DataError, OptionError, notices
from treerules.tables.cells import BLANK_NUMBERS, is_number
from treerules.tables.grids import Grid, Record, head_of
from treerules.tables.options import TableFile

_UNIT = re.compile(
    r"[(\[（【].*[)\]）】]|单位.*|[%‰$€£¥￥]|[千万亿]?元(/.)?|[岁年月天日次个人笔分]|个月|years?|yrs?|months?|days?|usd|eur|cny|rmb|gbp",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    after: int  # The number of the last row above the data.
    header: list[str]  # A name for every column, or "".
    hint: str = ""  # For when a column is not found.


def find_layout(grid: Grid, file: TableFile, wanted: Collection[str]) -> Layout:
    head = head_of(grid.records())
    if not head:
        raise DataError(f"{grid.name}: the file is empty")
    if re.match(r"(?i)<(!doctype|html|table|\?xml)", head[0][1][0]):
        raise DataError(
            f"{grid.name}: this is a web page or XML; open it in a spreadsheet, and save it as .xlsx or .csv"
        )
    is_named = file.header if file.header is not None else not file.names or list(file.names) == head[0][1]
    top = top_row(head, wanted if is_named and not file.names else ())
    (number, first), below = head[top], [cells for _, cells in head[top + 1 :] if cells != head[top][1]]
    if top and not is_named:
        raise DataError(f"{grid.name}, row {head[0][0]}: is this row a title or data? Delete it, or fill it in")
    if top:
        notices.warning(f"{grid.name}: the column names are in row {number}; the rows above are a title")
    first = _as_wide_as(first, below)
    if (file.names and len(file.names) < len(_as_wide_as(first, []))) or len(file.names) > len(first):
        raise OptionError(f"--names has {len(file.names)} names, but {grid.name} has {len(first)} columns")
    given = [*file.names, *[""] * (len(first) - len(file.names))] if file.names else None
    if not is_named:
        return Layout(number - 1, given or [f"x{position}" for position in range(len(first))])

    columns = [column[1:] for column in zip_longest(first, *below, fillvalue="")][: len(first)]
    fix = "name the columns with --names, or use --no-header"
    if file.header is None and _looks_like_data(first, columns):
        raise DataError(
            f"{grid.name}, row {number}: this looks like data; {fix}; --header insists that these are names"
        )
    for name, count in Counter(filter(None, given or first)).items():
        if count > 1:
            places = " and ".join(str(at) for at, each in enumerate(given or first, 1) if each == name)
            raise DataError(
                f"{grid.name}, row {number}: two columns are called {name!r} (columns {places}); rename one"
            )
    if unit := _unit_in(first, columns, file.missing):
        raise DataError(f"{grid.name}, row {head[top + 1][0]}: {unit} looks like a row of units; delete that row")
    return Layout(
        number, given or list(first), f"; if row {number} is data, {fix}" if any(map(is_number, first)) else ""
    )


def top_row(head: Sequence[Record], wanted: Collection[str] = ()) -> int:
    """The first row that is mostly filled, unless a later one has the wanted names. Rows above it are a title."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    usual = sorted(filled)[len(filled) // 2]
    found = [len(set(wanted).intersection(cells)) for _, cells in head]
    if max(found):
        rows = [at for at, count in enumerate(found) if count == max(found)]
        return max(rows[:2], key=filled.__getitem__) if rows[1:] and filled[rows[0]] < usual else rows[0]
    return next(at for at, count in enumerate(filled) if 2 * count > usual)


def _as_wide_as(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """With as many empty cells at its end as the other rows call for. Some programs end each row with a delimiter."""
    used = max(position for position, cell in enumerate(cells, 1) if cell)
    width = min(map(len, rows), default=used)
    is_padding = not any(any(row[len(cells) :]) for row in rows)
    return [*cells, *[""] * width][: max(used, width)] if is_padding else list(cells)


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in BLANK_NUMBERS]
    return bool(filled) and all(map(is_number, filled))


def _looks_like_data(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Names differ from their columns: as words above numbers, or as words that never come again."""
    pairs = [(name, cells) for name, cells in zip(names, columns, strict=True) if name.lower() not in BLANK_NUMBERS]
    above_numbers = [name for name, cells in pairs if _holds_numbers(cells)]
    recurring = [name in cells for name, cells in pairs if not _holds_numbers(cells)]
    if not all(map(is_number, above_numbers)) or above_numbers == list(map(str, range(max(len(above_numbers), 2)))):
        return False  # The second is how pandas names columns that have none.
    return any(recurring) or not recurring if above_numbers else sum(recurring) > max(len(recurring) // 2, 1)


def _unit_in(names: Sequence[str], columns: Sequence[Sequence[str]], missing: Collection[str]) -> str | None:
    """A unit in the first row of a column of numbers, where that row has no number."""
    tops = [(name, cells[0]) for name, cells in zip(names, columns, strict=True) if _holds_numbers(cells[1:])]
    if any(is_number(cell) for _, cell in tops):
        return None
    return next(
        (f"{cell!r} in column {name!r}" for name, cell in tops if _UNIT.fullmatch(cell) and cell not in missing), None
    )
