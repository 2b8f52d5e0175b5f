"""Rows among the data that are no applicants: totals, notes, and the column names again."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.table import Array
from treerules.data.text.cells import Spelling, TextColumn, bare, is_number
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


class Label(Enum):
    """What a row's label suggests."""

    SUM = rf"(?i)^({_SUM})\s*([:：(（].*)?$|^(grand |sub-?)totals?:?$"
    # 北京小计 or 合计金额, though a person could be called 王小计.
    NAMED_SUM = rf"({_SUM})[:：]?$|^({_SUM})(金额|[人笔户件]?数|[值额]|\s*[\d,]+\s*[人笔户条行件]$)"
    # The rest could be a category, unless the row also lacks a cell that every applicant has.
    TOTAL = r"(?i)^(totals?|summe|gesamt)( \(.*\))?:?$|汇总$"
    NOTE = f"(?i){_NOTE}"
    FIGURE = r"(?i)^(.* )?(totals?|sum|all|average|mean|summe|gesamt):?$|^平均值?$"
    NAMES = "header"  # The column names again. This one is no pattern.


_PATTERNS = {label: label.value for label in Label if label is not Label.NAMES}


class Aside(NamedTuple):
    position: int
    label: Label
    text: str
    column: str | int
    lacks_a_cell: bool = False

    @property
    def problem(self) -> str:
        if self.label is Label.NAMES:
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
    return _label(first) in (Label.SUM, Label.TOTAL, Label.NOTE)


def find_asides(table: Any, header: Sequence[str], is_last: bool) -> list[Aside]:
    """In the order of their rows."""
    found = {aside.position: aside for aside in reversed(list(_labelled(table, header, is_last)))}
    if is_last and len(header) > 2:
        found |= {aside.position: aside for aside in _sentences(table, header, set(found))}
    return sorted(found.values(), key=lambda aside: aside.position)


def doubtful(table: Any, asides: Sequence[Aside], is_last: bool, spelling: Spelling) -> Aside | None:
    """The first that could be an applicant after all, or shows that something else is wrong."""
    positions = {aside.position for aside in asides}
    if asides and len(positions) == table.num_rows:
        return asides[0]
    footer = table.num_rows
    while is_last and footer - 1 in positions:
        footer -= 1
    is_below_a_total, start = False, 0
    for aside in asides:
        is_below = aside.position >= footer
        if aside.label is Label.SUM:
            is_sure = is_below or aside.lacks_a_cell
        else:
            is_words = aside.label is Label.NOTE and not _numbers(table.slice(aside.position, 1), spelling).any()
            is_sure = is_below and (is_below_a_total or is_words or (aside.lacks_a_cell and aside.label is Label.TOTAL))
        if aside.label is Label.NAMES or not (
            is_sure
            or _adds_up(table, np.arange(start, aside.position + 1), spelling)
            or _adds_up(table, np.setdiff1d(np.arange(aside.position + 1), [*positions - {aside.position}]), spelling)
        ):
            return aside
        is_below_a_total, start = is_below, aside.position + 1
    return None


def _label(text: str) -> Label | None:
    return next((label for label, pattern in _PATTERNS.items() if matching(pa.array([text]), pattern)[0]), None)


def _labelled(table: Any, header: Sequence[str], is_last: bool) -> Iterator[Aside]:
    for position in range(min(len(header), LABEL_COLUMNS if header[0] else LABEL_COLUMNS + 1)):
        if not _has_letters(table.column(position)):
            continue
        encoded = pc.dictionary_encode(table.column(position).combine_chunks())
        texts, rows = pc.utf8_trim_whitespace(encoded.dictionary), np.asarray(encoded.indices)
        name = header[position] or position + 1

        if header[position] and len(header) > 1 and (code := pc.index(texts, name).as_py()) >= 0:
            for index in np.flatnonzero(rows == code).tolist():
                if [bare(cells[index].as_py()) for cells in table.columns] == list(header):
                    yield Aside(index, Label.NAMES, "", name)
        is_labelled = matching(texts, "|".join(f"(?:{pattern})" for pattern in _PATTERNS.values()))
        if not is_labelled.any():
            continue
        labelled, is_sum = is_labelled[rows], matching(texts, Label.SUM.value)
        usual = _usually_filled(table, ~labelled)
        for code in np.flatnonzero(is_labelled).tolist():
            own, text = np.flatnonzero(rows == code), texts[code].as_py()
            label = _label(text) or Label.FIGURE
            lacks = any(blank[own].all() for blank in usual)
            if label is Label.NOTE and not all(is_blank(table.column(at).take(own)).all() for at in range(position)):
                continue  # A note starts its row.
            is_at_end = is_last and len(own) == 1 < len(rows) and labelled[own[0] :].all()
            is_in_footer = is_at_end and (label is Label.TOTAL or is_sum[rows[own[0] - 1 : own[0]]].any())
            if label in (Label.SUM, Label.NAMED_SUM) or is_in_footer or lacks:
                yield from (Aside(index, label, text, name, lacks) for index in own.tolist())


def _sentences(table: Any, header: Sequence[str], labelled: set[int]) -> Iterator[Aside]:
    """The last rows that hold nothing but a sentence, as a spreadsheet saves a note."""
    for index in reversed(range(max(table.num_rows - TAIL_ROWS, 1), table.num_rows)):
        row = [bare(cells[index].as_py()) for cells in table.columns]
        text = row[0] if row[0] or header[0] else row[1]  # A first column with no name may be a margin.
        if _SENTENCE.search(text) and row.count("") == len(row) - 1:
            yield Aside(index, Label.NOTE, text, header[row.index(text)], lacks_a_cell=True)
        elif index not in labelled:
            return


@np.errstate(all="ignore")
def _adds_up(table: Any, rows: Array, spelling: Spelling) -> bool:
    """Whether most numbers in the last of these rows are sums of the others. One could be chance, as ids 1, 2, 3."""
    numbers = _numbers(table.take(rows), spelling)
    terms, totals = numbers[:, :-1], numbers[:, -1]
    are_sums = np.isclose(terms.sum(axis=1), totals, ROUNDING, 0) & (np.count_nonzero(terms, axis=1) > 1)
    return bool(2 * (are_sums & (totals != 0)).sum() > np.count_nonzero(totals))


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


def _usually_filled(table: Any, rows: Array) -> list[Array]:
    """The blanks of each column that nearly all these rows fill."""
    most = max(table.num_rows // 100, 3)
    blanks = map(is_blank, table.columns)
    return [blank for blank in blanks if 2 * blank[rows].sum() < rows.sum() and blank[rows].sum() <= most]


def _has_letters(cells: Any) -> bool:
    """Digits, signs and points all come before ":"."""
    return any(np.frombuffer(chunk.buffers()[2] or b"", np.uint8).max(initial=0) > ord(":") for chunk in cells.chunks)
