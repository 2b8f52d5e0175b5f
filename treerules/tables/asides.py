"""Rows among the data that are no applicants: totals, notes, and the column names again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.tables.cells import Spelling, TextColumn, bare
from treerules.tables.table import Array

LABEL_COLUMNS = 3  # Such a row is labelled in one of the first columns.
TAIL_ROWS = 100
FEWEST_TERMS = 4  # A sum of fewer could be chance.
ROUNDING = 1e-4  # A spreadsheet adds the digits that it does not show.

_SUM = r"[合总小共總][\s　]*[计計]|总和"
_SURE = rf"(?i)^({_SUM})([^\p{{Han}}].*)?$|({_SUM})[:：]?$|^(grand |sub-?)totals?:?$"
# These could be a category, unless the row also lacks a cell that every applicant has.
_DOUBTFUL = (
    r"(?i)^(.* )?(totals?|sum|all|average|mean|summe|gesamt):?$|汇总$|^平均值?$"
    r"|^(注|备注|说明|制表|填表|审核|数据来源|notes?|source).{0,3}[:：]"
)


def is_blank(cells: Any) -> Array:
    return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))


def asides(table: Any, header: Sequence[str], is_last: bool) -> Iterator[tuple[int, str]]:
    """Each such row's position, and what it looks like."""
    for position in range(min(len(header), LABEL_COLUMNS + (not header[0]))):
        if not _has_letters(table.column(position)):
            continue
        encoded = pc.dictionary_encode(table.column(position).combine_chunks())
        labels, rows = pc.utf8_trim_whitespace(encoded.dictionary), np.asarray(encoded.indices)
        name = header[position] or position + 1

        if header[position] and len(header) > 1 and (code := pc.index(labels, name).as_py()) >= 0:
            for index in np.flatnonzero(rows == code).tolist():
                if [bare(cells[index].as_py()) for cells in table.columns] == list(header):
                    yield index, "the column names come again here"
        is_sure = np.asarray(pc.match_substring_regex(labels, _SURE))
        for code in np.flatnonzero(is_sure | np.asarray(pc.match_substring_regex(labels, _DOUBTFUL))).tolist():
            own, label = rows == code, labels[code].as_py()
            is_last_total = is_last and label.lower().rstrip("s:") == "total" and own[-1] and own.sum() == 1 < len(own)
            if is_sure[code] or is_last_total or _lacks_a_cell(table, own):
                yield int(own.argmax()), f"{label!r} in column {name!r} looks like a row of totals or a note"


@np.errstate(all="ignore")
def ends_in_sums(last: Any, tables: Callable[[], Iterable[Any]], spelling: Spelling) -> bool:
    """Whether the last row is mostly its columns' sums. The tables are read again only if the last one suggests it."""
    filled = sum(bool(cells[-1].as_py().strip()) for cells in last.columns)

    def are_most(columns: Array) -> bool:
        return bool(columns.sum() >= (max(2, filled / 2) if filled != 1 else 1))

    tail = np.abs(_numbers(last[-TAIL_ROWS:], spelling))
    totals = tail[:, -1]
    if not are_most(totals > tail[:, :-1].sum(axis=1) / 2):
        return False
    parts = (_numbers(table, spelling) for table in tables())
    figures = [[each.sum(axis=1) for each in (part, part != 0, np.abs(part) >= totals[:, None])] for part in parts]
    sums, terms, as_great = np.sum(figures, axis=0)  # A code such as 999999999 is near the sum, but it comes again.
    return are_most(np.isclose(np.abs(sums) / 2, totals, ROUNDING, 0) & (terms > FEWEST_TERMS) & (as_great == 1))


def _numbers(table: Any, spelling: Spelling) -> Array:
    """A row for each column, with 0 for what is no finite number."""
    cells = pa.chunked_array([chunk for column in table.columns for chunk in column.chunks], pa.string())
    numbers = TextColumn("", cells, str, spelling).any_numbers
    return np.where(np.isfinite(numbers), numbers, 0).reshape(table.num_columns, -1)


def _lacks_a_cell(table: Any, own: Array) -> bool:
    """Whether these rows are blank in a column that nearly all the others fill."""
    blanks = map(is_blank, table.columns)
    return any(
        blank[own].all() and 2 * blank[~own].sum() < (~own).sum() and blank[~own].sum() <= max(len(own) // 100, 3)
        for blank in blanks
    )


def _has_letters(cells: Any) -> bool:
    """Digits, signs and points all come before ":"."""
    return any(np.frombuffer(chunk.buffers()[2] or b"", np.uint8).max(initial=0) > ord(":") for chunk in cells.chunks)
