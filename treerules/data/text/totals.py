"""Finding the rows that are not data: totals, notes, and repeated headers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.table import Array
from treerules.data.text.cells import CellFormat, TextColumn, is_number, strip_cell
from treerules.data.text.numbers import matching
from treerules.messages import _

LABEL_COLUMNS = 3  # Such a row is labelled in one of the first columns.
TAIL_ROWS = 100
FEWEST_TERMS = 4  # A sum of fewer could be chance.
ROUNDING = 1e-4  # A spreadsheet adds the digits that it does not show.

_SUM = r"[合总小共總][\s　]*[计計]|总和"
_NOTE = (
    r"^(注|备注|说明|制表|填表|审核|单位|数据来源|来源|导出|notes?|source|generated|exported|printed).{0,3}[:：]"
    r"|^\(?\d+ (rows?|records?)\b|^共\s*\d+\s*[条行笔人]"
)
# More words than a name has, a colon after a word, Chinese punctuation, or the mark of a comment.
_SENTENCE = re.compile(r"(\S+\s+){6}\S|[^\W\d] ?[:：]|[，。；]|^(#|\*+|--+|©) ?[^\W\d]{2}")


class RowLabel(Enum):
    """What a row's label suggests."""

    SUM = rf"(?i)^({_SUM})\s*([:：(（].*)?$|^(grand |sub-?)totals?:?$"
    # 北京小计 or 合计金额, though a person could be called 王小计.
    NAMED_SUM = rf"({_SUM})[:：]?$|^({_SUM})(金额|[人笔户件]?数|[值额]|\s*[\d,]+\s*[人笔户条行件]$)"
    # The rest could be a category, unless the row also lacks a cell that every applicant has.
    TOTAL = r"(?i)^(totals?|summe|gesamt)( \(.*\))?:?$|汇总$"
    NOTE = f"(?i){_NOTE}"
    STATISTIC = r"(?i)^(.* )?(totals?|sum|all|average|mean|summe|gesamt):?$|^平均值?$"
    HEADER = "header"  # The column names again. Found by comparing with the header, and by no pattern.


_PATTERNS = {label: label.value for label in RowLabel if label is not RowLabel.HEADER}


class NonDataRow(NamedTuple):
    position: int
    label: RowLabel
    text: str
    column: str | int
    lacks_a_cell: bool = False

    @property
    def problem(self) -> str:
        if self.label is RowLabel.HEADER:
            return _("the column names come again here")
        return _(
            "{text!r} in column {column!r} looks like a row of totals or a note", text=self.text, column=self.column
        )


def is_blank(cells: Any) -> Array:
    return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))


def is_note(cells: Sequence[str], is_apart: bool = False) -> bool:
    """Whether a row below the table, with too few or too many cells, is a note or a total and no broken row."""
    first, *others = [cell for cell in cells if cell] or [""]
    if not others and (_SENTENCE.search(first) or (is_apart and not is_number(first))):
        return True
    return _label(first) in (RowLabel.SUM, RowLabel.TOTAL, RowLabel.NOTE)


def find_non_data_rows(table: Any, header: Sequence[str], is_last: bool) -> list[NonDataRow]:
    """The rows that look like totals, notes or a repeated header, in order."""
    found = {candidate.position: candidate for candidate in reversed(list(_labelled_rows(table, header, is_last)))}
    if is_last and len(header) > 2:
        found |= {candidate.position: candidate for candidate in _trailing_notes(table, header, set(found))}
    return sorted(found.values(), key=lambda candidate: candidate.position)


def first_doubtful(
    table: Any, candidates: Sequence[NonDataRow], is_last: bool, cell_format: CellFormat
) -> NonDataRow | None:
    """The first candidate that is unsafe to skip: it could be an applicant, or it is a repeated header."""
    positions = {candidate.position for candidate in candidates}
    if candidates and len(positions) == table.num_rows:
        return candidates[0]
    footer = table.num_rows
    while is_last and footer - 1 in positions:
        footer -= 1
    is_below_a_total, start = False, 0
    for candidate in candidates:
        is_below = candidate.position >= footer
        if candidate.label is RowLabel.SUM:
            is_sure = is_below or candidate.lacks_a_cell
        else:
            is_words = (
                candidate.label is RowLabel.NOTE and not _numbers(table.slice(candidate.position, 1), cell_format).any()
            )
            is_sure = is_below and (
                is_below_a_total or is_words or (candidate.lacks_a_cell and candidate.label is RowLabel.TOTAL)
            )
        if candidate.label is RowLabel.HEADER or not (
            is_sure
            or _adds_up(table, np.arange(start, candidate.position + 1), cell_format)
            or _adds_up(
                table, np.setdiff1d(np.arange(candidate.position + 1), [*positions - {candidate.position}]), cell_format
            )
        ):
            return candidate
        is_below_a_total, start = is_below, candidate.position + 1
    return None


def _label(text: str) -> RowLabel | None:
    return next((label for label, pattern in _PATTERNS.items() if matching(pa.array([text]), pattern)[0]), None)


def _labelled_rows(table: Any, header: Sequence[str], is_last: bool) -> Iterator[NonDataRow]:
    for position in range(min(len(header), LABEL_COLUMNS if header[0] else LABEL_COLUMNS + 1)):
        if not _has_letters(table.column(position)):
            continue
        encoded = pc.dictionary_encode(table.column(position).combine_chunks())
        texts, rows = pc.utf8_trim_whitespace(encoded.dictionary), np.asarray(encoded.indices)
        name = header[position] or position + 1

        if header[position] and len(header) > 1 and (code := pc.index(texts, name).as_py()) >= 0:
            for index in np.flatnonzero(rows == code).tolist():
                if [strip_cell(cells[index].as_py()) for cells in table.columns] == list(header):
                    yield NonDataRow(index, RowLabel.HEADER, "", name)
        is_labelled = matching(texts, "|".join(f"(?:{pattern})" for pattern in _PATTERNS.values()))
        if not is_labelled.any():
            continue
        labelled, is_sum = is_labelled[rows], matching(texts, RowLabel.SUM.value)
        usual = _usually_filled(table, ~labelled)
        for code in np.flatnonzero(is_labelled).tolist():
            own, text = np.flatnonzero(rows == code), texts[code].as_py()
            label = _label(text) or RowLabel.STATISTIC
            lacks = any(blank[own].all() for blank in usual)
            if label is RowLabel.NOTE and not all(is_blank(table.column(at).take(own)).all() for at in range(position)):
                continue  # A note starts its row.
            is_at_end = is_last and len(own) == 1 < len(rows) and labelled[own[0] :].all()
            is_in_footer = is_at_end and (label is RowLabel.TOTAL or is_sum[rows[own[0] - 1 : own[0]]].any())
            if label in (RowLabel.SUM, RowLabel.NAMED_SUM) or is_in_footer or lacks:
                yield from (NonDataRow(index, label, text, name, lacks) for index in own.tolist())


def _trailing_notes(table: Any, header: Sequence[str], labelled: set[int]) -> Iterator[NonDataRow]:
    """The last rows that hold nothing but a sentence, as a spreadsheet saves a note."""
    for index in reversed(range(max(table.num_rows - TAIL_ROWS, 1), table.num_rows)):
        row = [strip_cell(cells[index].as_py()) for cells in table.columns]
        text = row[0] if row[0] or header[0] else row[1]  # A first column with no name may be a margin.
        if _SENTENCE.search(text) and row.count("") == len(row) - 1:
            yield NonDataRow(index, RowLabel.NOTE, text, header[row.index(text)], lacks_a_cell=True)
        elif index not in labelled:
            return


@np.errstate(all="ignore")
def _adds_up(table: Any, rows: Array, cell_format: CellFormat) -> bool:
    """Whether most numbers in the last of these rows are sums of the others. One could be chance, as ids 1, 2, 3."""
    numbers = _numbers(table.take(rows), cell_format)
    terms, totals = numbers[:, :-1], numbers[:, -1]
    are_sums = np.isclose(terms.sum(axis=1), totals, ROUNDING, 0) & (np.count_nonzero(terms, axis=1) > 1)
    return bool(2 * (are_sums & (totals != 0)).sum() > np.count_nonzero(totals))


@np.errstate(all="ignore")
def ends_in_sums(last: Any, tables: Callable[[], Iterable[Any]], cell_format: CellFormat) -> bool:
    """Whether the last row is mostly its columns' sums. The tables are read again only if the last one suggests it."""
    filled = sum(bool(cells[-1].as_py().strip()) for cells in last.columns)

    def are_most(columns: Array) -> bool:
        return bool(columns.sum() >= (max(2, filled / 2) if filled != 1 else 1))

    tail = np.abs(_numbers(last[-TAIL_ROWS:], cell_format))
    totals = tail[:, -1]
    if not are_most(totals > tail[:, :-1].sum(axis=1) / 2):
        return False
    parts = (_numbers(table, cell_format) for table in tables())
    figures = [[each.sum(axis=1) for each in (part, part != 0, np.abs(part) >= totals[:, None])] for part in parts]
    sums, terms, as_great = np.sum(figures, axis=0)  # A code such as 999999999 is near the sum, but it comes again.
    return are_most(np.isclose(np.abs(sums) / 2, totals, ROUNDING, 0) & (terms > FEWEST_TERMS) & (as_great == 1))


def _numbers(table: Any, cell_format: CellFormat) -> Array:
    """A row for each column, with 0 for what is no finite number."""
    cells = pa.chunked_array([chunk for column in table.columns for chunk in column.chunks], pa.string())
    numbers = TextColumn("", cells, str, cell_format).any_numbers
    return np.where(np.isfinite(numbers), numbers, 0).reshape(table.num_columns, -1)


def _usually_filled(table: Any, rows: Array) -> list[Array]:
    """The blank mask of each column that is filled in nearly all these rows."""
    most = max(table.num_rows // 100, 3)
    blanks = map(is_blank, table.columns)
    return [blank for blank in blanks if 2 * blank[rows].sum() < rows.sum() and blank[rows].sum() <= most]


def _has_letters(cells: Any) -> bool:
    """A quick test on the raw bytes: in ASCII, digits, signs and points all come before the colon."""
    return any(np.frombuffer(chunk.buffers()[2] or b"", np.uint8).max(initial=0) > ord(":") for chunk in cells.chunks)
