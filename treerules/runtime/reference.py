"""The reference evaluator: first match over the conditions as written, in SQL's three-valued logic.

Every other form is judged against it, so it shares no code with the value sets or the plan.
A set of rows is one integer, with a bit for each row.
"""

import operator
import weakref
from collections.abc import Mapping
from functools import cache, lru_cache, partial, reduce

import numpy as np

from treerules.data.table import Array, Table
from treerules.ir.conditions import And, Comparison, Condition, Not, Operator
from treerules.ir.document import Column
from treerules.ir.policy import Rules
from treerules.ir.values import Kind, Value

CHUNK_ROWS = 32_768
KEPT_COMPARISONS = 1024  # Neighbouring rules share most of theirs.

_ORDERINGS = {
    Operator.LT: operator.lt,
    Operator.LE: operator.le,
    Operator.GT: operator.gt,
    Operator.GE: operator.ge,
}


def first_matches(rules: Rules, table: Table) -> Array:
    """Each row's index into `rules.verdicts`."""
    verdicts = np.full(table.rows, len(rules.rules))
    for start in range(0, table.rows, CHUNK_ROWS):
        rows = np.arange(start, min(start + CHUNK_ROWS, table.rows))
        judge = Judge(rules.columns, table.take(rows))
        undecided = judge.everyone
        for index, rule in enumerate(rules.rules):
            if matched := judge.truth(rule.condition)[0] & undecided:
                verdicts[rows[judge.unpack(matched)]] = index
                undecided ^= matched
    return verdicts


class Judge:
    def __init__(self, columns: Mapping[str, Column], table: Table) -> None:
        self.columns = columns
        self.table = table
        self.everyone = (1 << table.rows) - 1
        # A cache of bound methods would be a reference cycle, and keep every part of a streamed table in memory.
        judge, cls = weakref.proxy(self), type(self)
        self._compared = lru_cache(KEPT_COMPARISONS)(partial(cls._compare, judge))
        self._codes = cache(partial(cls._code_texts, judge))
        self._blanks = cache(partial(cls._find_blanks, judge))

    def truth(self, condition: Condition) -> tuple[int, int]:
        """The rows where the condition is true, and those where it is false. On the rest it is unknown."""
        if isinstance(condition, Comparison):
            return self._compared(condition)
        if isinstance(condition, Not):
            return self.truth(condition.part)[::-1]
        trues, falses = zip(*map(self.truth, condition.parts), strict=True)
        if isinstance(condition, And):
            return reduce(operator.and_, trues), reduce(operator.or_, falses)
        return reduce(operator.or_, trues), reduce(operator.and_, falses)

    def unpack(self, rows: int) -> Array:
        packed = np.frombuffer(rows.to_bytes(self.table.rows // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.table.rows, bitorder="little").view(bool)

    def _compare(self, comparison: Comparison) -> tuple[int, int]:
        name, constants = comparison.column, comparison.values
        blank = self._blanks(name)
        present = self.everyone & ~blank
        match comparison.operator:
            case Operator.MISSING:
                return blank, present
            case Operator.PRESENT:
                return present, blank
            case Operator.FRACTION:
                rows = _pack(np.abs(np.modf(self.table.columns[name].data)[0]) > 0) & present
                return rows, self.everyone & ~rows
            case Operator.EQ | Operator.IN:
                holds = self._among(name, constants)
            case Operator.NE | Operator.NOT_IN:
                holds = ~self._among(name, constants)
            case Operator.BETWEEN:
                cells, (low, high) = self._numbers(name, constants)
                holds = (cells >= low) & (cells <= high)
            case ordering:
                cells, (limit,) = self._numbers(name, constants)
                holds = _ORDERINGS[ordering](cells, limit)
        rows = _pack(holds)
        return rows & present, ~rows & present

    def _find_blanks(self, name: str) -> int:
        return _pack(self.table.columns[name].missing | self._among(name, self.columns[name].missing_codes))

    def _among(self, name: str, constants: tuple[Value, ...]) -> Array:
        values = self.table.columns[name]
        if values.kind.ordered:
            return np.isin(*self._numbers(name, constants))
        codes = self._codes(name)
        return np.isin(values.data, [codes[text] for text in constants if text in codes])

    def _code_texts(self, name: str) -> dict[Value, int]:
        return {text: code for code, text in enumerate(self.table.columns[name].texts)}

    def _numbers(self, name: str, constants: tuple[Value, ...]) -> tuple[Array, Array]:
        precision = np.float32 if self.columns[name].kind is Kind.FLOAT32 else np.float64
        with np.errstate(over="ignore"):
            return self.table.columns[name].data.astype(precision, copy=False), np.array(constants, precision)


def _pack(rows: Array) -> int:
    return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")
