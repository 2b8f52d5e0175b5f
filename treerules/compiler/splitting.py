"""Choosing where to cut one column so that few rules lie on both sides."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeVar

from treerules.compiler.grid import Axis
from treerules.compiler.masks import below_bit, lowest_bit

K = TypeVar("K")

CANDIDATES = 6


class Split(NamedTuple):
    column: str
    sides: list[int]  # Cells that together make up the known ones.
    copied: int  # The size of the rules that lie on both sides.
    parted: int  # The size of the rules that only the lesser side has.

    @property
    def waste(self) -> float:
        return self.copied / self.parted if self.copied else 0


def best_split(axis: Axis, known: int, rules: Sequence[tuple[int, int]]) -> Split | None:
    """`rules` holds each rule's cells and size. None where every split copies more than it parts."""
    sizes: dict[int, int] = {}
    for cells, size in rules:
        sizes[cells] = sizes.get(cells, 0) + size
    name, total = axis.column.name, sum(sizes.values())
    wanted = reduce(or_, sizes.keys() - {known}, 0)
    unwanted = [known & ~wanted] if known & ~wanted else []
    if len(sizes) == 1:  # Every rule asks the same, so ask it once.
        return Split(name, [wanted, *unwanted], 0, 0) if wanted else None
    splits, tried = [], {0, wanted}
    for side in _candidates(axis, sizes):
        if (first := wanted & side) in tried:
            continue
        second, only_first, only_second = wanted ^ first, 0, 0
        tried |= {first, second}
        for cells, size in sizes.items():
            if cells & first == cells:
                only_first += size
            elif cells & second == cells:
                only_second += size
        copied, parted = total - only_first - only_second, min(only_first, only_second)
        if copied <= 2 * parted:
            # Missing and unnamed values go last, where they need no test.
            sides = [*sorted([first, second]), *unwanted]
            splits.append(Split(name, sides, copied + sizes.get(known, 0) * len(unwanted), parted))
    return min(splits, key=lambda split: (split.waste, -split.parted), default=None)


def heaviest(weights: Mapping[K, int], count: int) -> list[K]:
    return sorted(weights, key=weights.__getitem__, reverse=True)[:count]


def _candidates(axis: Axis, sizes: Mapping[int, int]) -> list[int]:
    """Sides worth trying: the cells that most rules ask for, and those up to the middle rule or a much-used edge."""
    edges: dict[int, int] = defaultdict(int)
    for cells, size in sizes.items():
        if present := cells & axis.present:
            edges[lowest_bit(present)] += size
            edges[present.bit_length()] += size
    sides: list[int] = []
    for edge in (sorted(map(lowest_bit, sizes))[len(sizes) // 2], *heaviest(edges, CANDIDATES)):
        sides += below_bit(edge), below_bit(edge) | axis.missing
    sides.append(axis.missing)
    for common in heaviest(sizes, CANDIDATES):
        sides += common, reduce(or_, filter(common.__and__, sizes))
    return sides
