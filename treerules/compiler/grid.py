"""Each column cut into the cells that no rule tells apart, so that a set is a bit for each cell."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise

from treerules.compiler.bitsets import bits_of, lowest_bit, mask_of, runs_of
from treerules.compiler.formulas import Formula, with_flags
from treerules.ir.document import Column
from treerules.ir.sets import Categories, Numbers, ValueSet


class Axis:
    """One column. Its cells are the intervals between cuts, or each named text and then all other text.

    The last cell is the missing value.
    """

    def __init__(self, column: Column, sets: Iterable[ValueSet]) -> None:
        self.column = column
        self.ordered = column.kind.ordered
        cuts: set[float] = set()
        texts: set[str] = set()
        for values in sets:
            if isinstance(values, Numbers):
                cuts.update(values.cuts)
            elif isinstance(values, Categories):
                texts.update(values.listed)
        self.cuts = sorted(cuts)
        self.texts = sorted(texts, key=column.position)
        self.text_cells = {text: cell for cell, text in enumerate(self.texts)}
        self.size = len(cuts) + len(texts) + 2
        self.missing = 1 << self.size - 1
        self.present = self.missing - 1
        self.everything = self.present | self.missing
        self.mask = cache(self._mask)

    def cell(self, value: object) -> int:
        if isinstance(value, str):
            return self.text_cells.get(value, self.size - 2)
        return bisect_left(self.cuts, value) if isinstance(value, float | int) else self.size - 1

    def _mask(self, values: ValueSet) -> int:
        if isinstance(values, Numbers):
            edges = [0] if values.lowest else []
            edges += [bisect_left(self.cuts, cut) + 1 for cut in values.cuts] + [self.size - 1]
            stops = edges[1::2]
            mask = mask_of(stops) - mask_of(edges[: 2 * len(stops) : 2])
        else:
            assert isinstance(values, Categories)
            mask = mask_of([self.text_cells[text] for text in values.listed])
            mask ^= self.present if values.others else 0
        return mask | self.missing if values.missing else mask

    def values(self, mask: int, known: int = -1) -> ValueSet:
        """A simple set that agrees with the mask on the `known` cells."""
        inside, outside = mask & known & self.present, ~mask & known & self.present
        missing = bool(mask & known & self.missing)
        if not self.ordered:
            others = bool(inside >> self.size - 2)
            listed = frozenset(self.texts[cell] for cell in bits_of(outside if others else inside))
            return Categories(listed, others, missing)
        if not inside:
            return Numbers(missing=missing)
        lowest = not outside or lowest_bit(inside) < lowest_bit(outside)
        # Unknown cells are in the set only where they lie between two that are, or at either end.
        ends = [(start, stop, True) for start, stop in runs_of(inside)]
        ends += [(start, stop, False) for start, stop in runs_of(outside)]
        cuts = [
            self.cuts[(start if entering else stop) - 1]
            for (_, stop, was_inside), (start, _, entering) in pairwise(sorted(ends))
            if was_inside != entering
        ]
        return Numbers(tuple(cuts), lowest, missing)


class Grid:
    """The axes of some formulas."""

    def __init__(self, columns: Mapping[str, Column], formulas: Iterable[Formula[ValueSet]]) -> None:
        sets: dict[str, set[ValueSet]] = defaultdict(set)
        for formula in formulas:
            for name, values in formula.tests():
                sets[name].add(values)
        self.columns = with_flags(columns, sets)
        self.axes = {name: Axis(column, sets[name]) for name, column in self.columns.items()}

    def encode(self, formula: Formula[ValueSet]) -> Formula[int]:
        return formula.map(lambda name, values: self.axes[name].mask(values))

    def decode(self, formula: Formula[int], known: Mapping[str, int]) -> Formula[ValueSet]:
        return formula.map(lambda name, mask: self.axes[name].values(mask, known.get(name, -1)))
