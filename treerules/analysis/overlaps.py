"""An index of which formulas might share an input, so that most pairs are never compared."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import xor

from treerules.compiler.formulas import Formula
from treerules.compiler.grid import Grid
from treerules.compiler.masks import below_bit, bits_of, mask_of, runs_of

REMEMBERED_SETS = 4096


class Overlaps:
    """A set of formulas is one integer, with a bit for each."""

    def __init__(self, grid: Grid, formulas: Sequence[Formula[int]]) -> None:
        self.possible = mask_of([index for index, formula in enumerate(formulas) if not formula.never])
        by_cells: dict[str, dict[int, list[int]]] = {name: defaultdict(list) for name in grid.axes}
        for index, formula in enumerate(formulas):
            for name, cells in formula.sets.items():
                by_cells[name][cells].append(index)
        self._trees = {name: self._tree(grid.axes[name].size, each) for name, each in by_cells.items()}
        self._meeting = lru_cache(REMEMBERED_SETS)(self._meet)

    def near(self, formula: Formula[int]) -> int:
        """Every formula that shares an input with this one. Where either has choices, maybe more."""
        found = 0 if formula.never else self.possible
        for name, cells in formula.sets.items():
            found &= self._meeting(name, cells)
        return found

    def _tree(self, size: int, by_cells: dict[int, list[int]]) -> list[int]:
        """A segment tree whose leaves are the formulas that allow each cell."""
        flips = [0] * (size + 1)
        flips[0] = self.possible
        for cells, indices in by_cells.items():
            formulas = mask_of(indices)
            for edge in (0, *bits_of(cells ^ cells << 1)):
                flips[edge] ^= formulas
        tree = [0] * size + list(accumulate(flips[:-1], xor))
        for index in reversed(range(1, size)):
            tree[index] = tree[2 * index] | tree[2 * index + 1]
        return tree

    def _meet(self, name: str, cells: int) -> int:
        tree, found = self._trees[name], 0
        size = len(tree) // 2
        for start, stop in runs_of(cells & below_bit(size)):
            low, high = start + size, stop + size
            while low < high:
                found |= (tree[low] if low % 2 else 0) | (tree[high - 1] if high % 2 else 0)
                low, high = (low + 1) // 2, high // 2
        return found
