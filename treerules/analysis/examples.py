"""Ordinary-looking values for the cells of a column."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import pairwise

from treerules.compiler.formulas import blanks, exactly
from treerules.compiler.grid import Axis
from treerules.compiler.masks import lowest_bit, mask_of
from treerules.ir.rules import Column
from treerules.ir.sets import ValueSet
from treerules.ir.values import Kind, Value, above

_LARGEST_FRACTION = 2**52 - 0.5


def declared_sets(column: Column) -> Iterator[ValueSet]:
    """What an axis must tell apart, beyond the rules' own sets, to know which inputs are expected."""
    yield blanks(column)
    yield exactly(column.known, column.kind)


class Examples:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.column = axis.column
        self.blank = axis.mask(blanks(self.column))

    @cached_property
    def usual(self) -> int:
        """The cells that hold a value which the column's declaration expects."""
        if self.column.known:
            return self.axis.mask(exactly(self.column.known, self.column.kind))
        return (self.whole if self.column.kind is Kind.INTEGER else self.axis.present) & ~self.blank

    @cached_property
    def whole(self) -> int:
        """The cells that hold a whole number."""
        ends = [-math.inf, *self.axis.cuts]
        inner = [cell for cell, (low, high) in enumerate(pairwise(ends)) if low < high and math.floor(high) > low]
        return mask_of([*inner, len(self.axis.cuts)])

    @cached_property
    def fractional(self) -> int:
        """The cells that hold a fraction."""
        return mask_of([cell for cell in range(self.axis.size - 1) if self.fraction(cell) is not None])

    def fraction(self, cell: int) -> float | None:
        """One in this cell, if it has any."""
        low, high = self._ends(cell)
        low, high, usual = max(low, -_LARGEST_FRACTION), min(high, _LARGEST_FRACTION), self._number(cell)
        tried = (usual, usual + 0.5, usual - 0.5, (low + high) / 2, low, above(low))
        return next((each for each in tried if low <= each <= high and each % 1), None)

    @property
    def expected(self) -> int:
        return self.usual | self.blank if self.column.optional else self.usual

    def pick(self, cells: int) -> int:
        """The one cell, of these, that makes the most natural example."""
        choices = (
            cells & self.usual & (self.whole if self.axis.ordered else -1),
            cells & self.usual,
            cells & ~self.blank,
            cells & self.axis.missing,
            cells,
        )
        return lowest_bit(next(filter(None, choices)))

    def value(self, cell: int) -> Value | None:
        axis = self.axis
        if cell == axis.size - 1:
            return None
        if not axis.ordered:
            return axis.texts[cell] if cell < len(axis.texts) else self.unseen_text
        if self.column.kind is Kind.BOOLEAN:
            return cell > 0 or (not axis.cuts and False not in self.column.known and True in self.column.known)
        return self._known.get(cell, self._number(cell))

    @cached_property
    def unseen_text(self) -> str:
        text = "other"
        while text in self.axis.text_cells:
            text += "_"
        return text

    @cached_property
    def _known(self) -> dict[int, Value]:
        return {self.axis.cell(value): value for value in self.column.known}

    def _number(self, cell: int) -> float:
        return nearest_number(*self._ends(cell), from_low=bool(cell))

    def _ends(self, cell: int) -> tuple[float, float]:
        """The least and the greatest number in a cell."""
        cuts = self.axis.cuts
        return above(cuts[cell - 1]) if cell else -math.inf, cuts[cell] if cell < len(cuts) else math.inf


def nearest_number(low: float, high: float, from_low: bool, decimals: int = 0) -> float:
    """The number from `low` to `high` that is nearest one end, with these decimals or as few more as it takes."""
    end, rounding = (low, ROUND_CEILING) if from_low else (high, ROUND_FLOOR)
    if math.isinf(end):
        return end if low == high else 0.0
    exact = Decimal(repr(end))
    for places in range(decimals, -int(exact.as_tuple().exponent)):
        number = float(exact.scaleb(places).to_integral_value(rounding).scaleb(-places)) + 0.0
        if low <= number <= high:
            return number
    return end
