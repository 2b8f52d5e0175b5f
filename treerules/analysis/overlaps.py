"""An index of which formulas might share an input, so that most pairs are never compared."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import ceil
from operator import xor

from treerules.analysis.space import possible_cells
from treerules.compiler.formulas import Formula
from treerules.compiler.grid import Grid
from treerules.compiler.masks import below_bit, bits_of, mask_of, runs_of

# A bit for each formula in each cell would take quadratic memory, so in a large grid neighbouring cells share a bucket.
# Buckets start at this many evenly spaced cells, and at as many of the edges that most formulas have.
MOST_BUCKETS = 4096
# What shared buckets let through is sifted out, where there are no more candidates than this.
MOST_SIFTED = 256
REMEMBERED_SETS = 4096


class Overlaps:
    """A set of formulas is one integer, with a bit for each."""

    def __init__(self, grid: Grid, formulas: Sequence[Formula[int]]) -> None:
        self.possible = mask_of([index for index, formula in enumerate(formulas) if not formula.never])
        self._formulas = formulas
        by_cells: dict[str, dict[int, list[int]]] = {name: defaultdict(list) for name in grid.axes}
        for index, formula in enumerate(formulas):
            for name, cells in formula.sets.items():
                by_cells[name][cells].append(index)
        self._stride = ceil(sum(axis.size for axis in grid.axes.values()) / MOST_BUCKETS)
        starts = {name: {*range(0, axis.size, self._stride), axis.size} for name, axis in grid.axes.items()}
        for name, edge in _busiest_edges(by_cells) if self._stride > 1 else ():
            starts[name].add(edge)
        self._columns = {name: _ColumnIndex(sorted(starts[name]), by_cells[name], self.possible) for name in starts}
        self._meeting = lru_cache(REMEMBERED_SETS)(lambda name, cells: self._columns[name].meeting(cells))

    def near(self, formula: Formula[int], among: int) -> int:
        """At least those that share an input with this formula."""
        found = 0 if formula.never else self.possible & among
        for name, cells in formula.sets.items():
            found &= self._meeting(name, cells)
        if self._stride > 1 and found.bit_count() <= MOST_SIFTED:
            return mask_of([index for index in bits_of(found) if possible_cells(self._formulas[index], formula.sets)])
        return found


def _busiest_edges(by_cells: Mapping[str, Mapping[int, list[int]]]) -> list[tuple[str, int]]:
    uses: Counter[tuple[str, int]] = Counter()
    for name, groups in by_cells.items():
        for cells, indices in groups.items():
            for edge in bits_of(cells ^ cells << 1):
                uses[name, edge] += len(indices)
    return [edge for edge, _ in uses.most_common(MOST_BUCKETS)]


class _ColumnIndex:
    """A segment tree whose leaves are the formulas that allow some cell of each bucket."""

    def __init__(self, starts: Sequence[int], by_cells: Mapping[int, list[int]], everyone: int) -> None:
        """`starts` has the first cell of each bucket, and then the number of cells."""
        self._starts = starts
        self._leaves = leaves = len(starts) - 1
        flips = [everyone] + [0] * leaves
        for cells, indices in by_cells.items():
            formulas = mask_of(indices)
            flips[0] ^= formulas
            for start, stop in self._buckets(cells):
                flips[start] ^= formulas
                flips[stop] ^= formulas
        self._tree = tree = [0] * leaves + list(accumulate(flips[:-1], xor))
        for index in reversed(range(1, leaves)):
            tree[index] = tree[2 * index] | tree[2 * index + 1]

    def meeting(self, cells: int) -> int:
        tree, found = self._tree, 0
        for start, stop in self._buckets(cells):
            low, high = start + self._leaves, stop + self._leaves
            while low < high:
                found |= (tree[low] if low % 2 else 0) | (tree[high - 1] if high % 2 else 0)
                low, high = (low + 1) // 2, high // 2
        return found

    def _buckets(self, cells: int) -> Iterator[tuple[int, int]]:
        """The runs of buckets that hold these cells. No bucket is in two."""
        stop = 0
        for first, end in runs_of(cells & below_bit(self._starts[-1])):
            start, stop = max(bisect_right(self._starts, first) - 1, stop), bisect_left(self._starts, end)
            yield start, stop
