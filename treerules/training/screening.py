"""Finding the columns of ids and dates. A tree overfits them, and new rows never have the same values."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array, Values
from treerules.ir.values import Kind
from treerules.messages import N_, _, notices

FEWEST_ROWS = 10
MOSTLY = 0.9
SAMPLE = 1000
FEWEST_PEOPLE = 20

_HOLDS_DATES = N_("left out {name}: it holds dates; --keep keeps it")

_NUMBERED = (
    "acc|account|acct|agreement|app|applicant|application|borrower|card|case|cif|client|contract|cust|customer|emp"
    "|employee|invoice|loan|member|order|person|phone|policy|record|ref|reference|row|serial|transaction|txn|user"
)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|no|nr|serial|rowid|rownames?)\W*$|^(index|idx|key|order|unnamed: \d+)$"
    rf"|^id[\W_]|({_NUMBERED})[\W_]?(id|key|no|nr|nbr|num|number)\W*$)"
    r"|[a-z\u4e00-\u9fff]I[Dd]$|(号|号码|编码|订单)$"
)
# These name a person or a loan, however many rows each has, as in a monthly panel.
_PERSON_NAME = re.compile(
    r"(?i)^(acc(oun)?t|applicant|borrower|client|contract|cust(omer)?|loan|member|user)[\W_]?(id|no|nr|number|name)$"
    r"|^((full|first|last)[\W_]?)?name$|姓名|^(客户|借款人|用户|会员|合同|借据|身份证|手机|账)(id|编号|号码?|名称?)$"
)
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|dt|(?<!full.)(?<!part.)time|timestamp|ts)($|[\W_])|_(at|on)$)|[a-z](Date|Time)$|日期|时间|日$"
)
_MONTH_NAME = re.compile(r"(?i)(month|mon|yymm|月|月份)$")
# Days as spreadsheets and SAS count them, and seconds or milliseconds since 1970.
_DATE_COUNTS = ((10_000, 60_000), (3e8, 3e9), (3e11, 3e12))
_AMOUNT = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
_MONTH = (
    "(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?)"
)
_YEAR = r"(19|20)\d\d"
_QUARTER = r"(?i:q[1-4]|[1-4]q)"
_DATE_FORMS = (
    rf"{_YEAR}[-/.年]\d\d?([-/.月](\d\d?日?)?)?",  # 2024-01-31, 2024年1月
    r"\d\d([-/](0[1-9]|1[0-2])|年\d\d?月(\d\d?日)?)",  # 24-01, 24年1月
    r"\d\d?[-/.]\d\d?[-/.](19|20)?\d\d",  # 31/01/24
    rf"\d\d?[-/]{_YEAR}",  # 01/2024
    rf"(\d\d?[-/ ]?)?{_MONTH}\.?[-/ ]?(\d\d?,? )?(19|20)?\d\d",  # 31JAN2024, Jan-24
    rf"({_YEAR}|\d\d?)[-/ ]?{_MONTH}([-/ ]?\d\d?)?",  # 24-Jan, 2024-Jan-31
    rf"(FY ?)?(19|20)?\d\d[-/_ 年]?{_QUARTER}|{_QUARTER}[-/_ ']?(FY)?(19|20)?\d\d",  # 2024Q1, Q1-24
    rf"{_YEAR}([-_ ]?(?i:h[12]|[mw]\d\d?)|年(第?[1-4一二三四]季度?|[上下]半年|第?\d\d?周))",  # 2024H1, 2024-W05
)
_DATE = re.compile(rf"({'|'.join(_DATE_FORMS)})([ T:]\d\d?:\d\d.*)?")


class ColumnStats(NamedTuple):
    """What screening may need to know of a whole column."""

    filled: int
    distinct: int
    low: float = 0
    high: float = 0
    rises: bool = False  # Whether each row's value is above the one before.

    @classmethod
    def of(cls, values: Values) -> "ColumnStats":
        data = values.data[~values.missing]
        if not values.kind.ordered:
            return cls(len(data), int(np.count_nonzero(np.bincount(data))))
        return cls(len(data), len(np.unique(data)), data.min(), data.max(), bool((np.diff(data) > 0).all()))


def ids_and_dates(
    columns: Mapping[str, Values], wanted: Collection[str], stats: Callable[[str], ColumnStats] | None = None
) -> Collection[str]:
    """The ids and dates, unless that would leave nothing. Given `stats`, the columns need only be samples."""
    left_out = {}
    for name, values in columns.items():
        whole = partial(stats, name) if stats else partial(ColumnStats.of, values)
        if name not in wanted and (why := _why_left_out(name, values, whole)):
            left_out[name] = why
        elif name not in wanted and len(values.texts) > FEWEST_ROWS and all(map(_AMOUNT.fullmatch, values.texts)):
            notices.warning(
                _("{name} holds numbers as text, so they are categories; convert them if they are amounts", name=name)
            )
    if len(left_out) == len(columns):
        return ()
    for name, why in left_out.items():
        notices.warning(_(why, name=name))
    return left_out


def _why_left_out(name: str, values: Values, stats: Callable[[], ColumnStats]) -> str | None:
    """The notice for a column that is an id or a date, still to be translated."""
    if _PERSON_NAME.search(name) and ColumnStats.of(values).distinct >= FEWEST_PEOPLE:
        return N_("left out {name}: it names a person or a loan; --keep keeps it")
    if values.kind.family is Kind.TEXT:
        if not (texts := values.texts[:SAMPLE]):
            return None
        if sum(bool(_DATE.fullmatch(text)) for text in texts) >= MOSTLY * len(texts):
            return _HOLDS_DATES
        seen = ColumnStats.of(values)
        # A sample has fewer repeats than its table, so many distinct values must be confirmed on the whole column.
        filled, distinct, *_ = stats() if 2 * seen.distinct > seen.filled else seen
        share = distinct / filled
        is_id = share >= MOSTLY or (share > 0.5 and (filled >= 10 * FEWEST_ROWS or _ID_NAME.search(name)))
        if is_id and filled >= FEWEST_ROWS:
            return N_("left out {name}: nearly every row has a value of its own; --keep keeps it")
        return None
    head = values.data[:SAMPLE][~np.isnan(values.data[:SAMPLE])]
    if not values.kind.numeric or len(head) < FEWEST_ROWS:
        return None
    if _DATE_NAME.search(name) and any(low <= head.min() and head.max() <= high for low, high in _DATE_COUNTS):
        return _HOLDS_DATES
    if not (np.isfinite(head) & (head == np.floor(head))).all():
        return None
    century = 200_000 if _MONTH_NAME.search(name) and 1000 < head.min() <= head.max() < 10_000 else 0  # 2401
    if _are_dates(head + century) and _are_dates(values.data[~values.missing] + century):
        return _HOLDS_DATES
    share = len(np.unique(head)) / len(head)
    is_named = _ID_NAME.search(name) and (share >= MOSTLY or (share > 0.2 and len(head) >= 10 * FEWEST_ROWS))
    if is_named or (share == 1 and _is_serial_number(stats())):
        return N_("left out {name}: it looks like a row id or a serial number; --keep keeps it")
    return None


def _is_serial_number(whole: ColumnStats) -> bool:
    """Whether whole numbers run without a gap, rise with every row, or are long and close together."""
    span, low, is_long = whole.high - whole.low + 1, whole.low, whole.filled >= 10 * FEWEST_ROWS
    is_run = span == whole.filled and (low in (0, 1) or is_long)
    is_close = (low >= 100_000 and span < low / 100) or (is_long and low >= 10**7 and span < low / 4)
    is_serial = is_close or (is_long and whole.rises)
    return (is_run or is_serial) and whole.distinct == whole.filled


def _are_dates(numbers: Array) -> bool:
    """Such as 20240131 or 202401."""
    months, days = np.divmod(numbers, 100) if numbers.min() > 1e7 else (numbers, 1)
    years, months = np.divmod(months, 100)
    is_date = (years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    return bool(is_date.all())
