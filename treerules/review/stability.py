"""The population stability index: how far the rows have moved between rules since an earlier table."""

import math

import numpy as np

from treerules.compiler.plan import Program
from treerules.ir.values import Value, number_in
from treerules.review.counting import Countable, count_rows, require_rows
from treerules.tables.table import Array

# A rule with rows in just one of the two tables counts as having this many in the other.
EMPTY_ROWS = 0.5


class Baseline:
    """The earlier table's rows by verdict: all of them, and each segment's."""

    def __init__(self, program: Program, source: Countable, by: str | None) -> None:
        counts = require_rows(count_rows(source, [program], None, by if by in source.names else None), source)
        self.whole = np.zeros(len(program.rules.verdicts), np.int64)
        self._segments: dict[Value | None, Array] = {}
        for (verdict, _, segment), rows in counts.items():
            self.whole[verdict] += rows
            self._segments.setdefault(_however_typed(segment), np.zeros_like(self.whole))[verdict] += rows

    def of(self, segment: Value | None) -> Array:
        """The same segment's or, if the earlier table lacks it, as it does a later month, the whole table's."""
        return self._segments.get(_however_typed(segment), self.whole)


def psi(actual: Array, expected: Array) -> Array:
    """Each rule's term of the index."""
    now, before = (np.maximum(each, EMPTY_ROWS) / each.sum() for each in (actual, expected))
    return np.where(actual + expected > 0, (now - before) * np.log(now / before), 0)


def _however_typed(segment: Value | None) -> Value | None:
    """A CSV's labels are text, where Parquet has the number 36 or the boolean TRUE. A code such as 01 stays text."""
    if not isinstance(segment, str):
        return segment
    if segment.upper() in ("TRUE", "FALSE"):
        return segment.upper() == "TRUE"
    number, is_code = number_in(segment), segment.isdigit() and (segment[0] == "0" != segment or len(segment) > 15)
    return number if math.isfinite(number) and not is_code else segment
