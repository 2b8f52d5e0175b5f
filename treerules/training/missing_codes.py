"""Codes that stand for a blank: those that the user names, and those that look like one."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from treerules.data.table import Array, Values, missing_in
from treerules.errors import OptionError
from treerules.ir.values import number_text
from treerules.messages import nearest, notices, option

_NINES = re.compile(r"-9+|99+")
MANY_VALUES = 10
MOST_NEGATIVE_CODES = 3  # Such as -9, -8 and -7.


def with_codes(values: Values, codes: Sequence[str]) -> Values:
    """The user's codes are recorded even in a column that does not hold them yet."""
    return replace(values, blanks=codes).with_blanks(values.blanks)


def require_matches(
    missing: Sequence[str], names: Collection[str], read: Collection[str], occurs: Callable[[Mapping[str, str]], bool]
) -> None:
    """Of the table's `names`, those in `read` are used. `occurs` tells whether any of some columns holds its code."""
    for text in missing:
        codes = {name: code for name in read for code in missing_in(name, [text], names)}
        if not codes or occurs(codes):
            continue
        if "=" not in text:
            notices.warning(f"no cell holds {text}; it is recorded as a code for a blank all the same")
            continue
        cause = f"{option('missing')} {text} matches no cell"
        if text in codes.values():
            name = text.partition("=")[0]
            cause += f": there is no column {name!r}" + (f" (it has {it!r})" if (it := nearest(name, names)) else "")
        raise OptionError(cause)


def point_out_likely_codes(columns: Mapping[str, Values]) -> None:
    for name, values in columns.items():
        for code in _likely_codes(values.data) if values.kind.numeric and len(values.data) else ():
            notices.warning(
                f"{name} holds {code}, which looks like a code for a blank; if it is one, give --missing {name}={code}"
            )


def _likely_codes(numbers: Array) -> list[str]:
    """-1 or a run of nines, in several rows, that lies apart from the other values."""
    codes = []
    for end in (np.fmin.reduce(numbers), np.fmax.reduce(numbers)):
        text = number_text(float(end))
        if (end == -1 or _NINES.fullmatch(text)) and (numbers == end).sum() > 1:
            others = np.unique(numbers[(numbers != end) & ~np.isnan(numbers)])
            if len(others) and _lies_apart(end, others):
                codes.append(text)
    return codes


def _lies_apart(end: float, others: Array) -> bool:
    if end == -1:  # Among a few values, -1 is as likely to be one more.
        return bool(others[0] >= 0 and len(others) > MANY_VALUES)
    if end < 0 <= others[-1] and (others < 0).sum() < MOST_NEGATIVE_CODES:
        return True
    return bool(len(others) > 1 and np.abs(others - end).min() > np.ptp(others))
