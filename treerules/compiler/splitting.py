"""Choosing where to cut one column so that few rules lie on both sides."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from treerules.compiler.grid import Axis
from treerules.compiler.masks import lowest_bit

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
    sizes: Counter[int] = Counter()
    for cells, size in rules:
        sizes[cells] += size
    wanted = reduce(or_, (cells for cells in sizes if cells != known), 0)
    if len(sizes) == 1:  # Every rule asks the same, so ask it once.
        return Split(axis.column.name, [wanted, known & ~wanted], 0, 0) if wanted else None
    splits = []
    for side in dict.fromkeys(_candidates(axis, sizes)):
        first, second = wanted & side, wanted & ~side
        only_first = sum(size for cells, size in sizes.items() if not cells & ~first)
        only_second = sum(size for cells, size in sizes.items() if not cells & ~second)
        copied, parted = sizes.total() - only_first - only_second, min(only_first, only_second)
        if first and second and copied <= 2 * parted:
            # Missing and unnamed values go last, where they need no test.
            sides = [*sorted([first, second]), *filter(None, [known & ~wanted])]
            splits.append(Split(axis.column.name, sides, copied + sizes[known] * (len(sides) - 2), parted))
    return min(splits, key=lambda split: (split.waste, -split.parted), default=None)


def _candidates(axis: Axis, sizes: Mapping[int, int]) -> Iterator[int]:
    """Sides worth trying: up to the middle rule, and up to the edges that most rules share."""
    edges: Counter[int] = Counter()
    for cells, size in sizes.items():
        if present := cells & axis.present:
            edges[lowest_bit(present)] += size
            edges[present.bit_length()] += size
    middle = sorted(map(lowest_bit, sizes))[len(sizes) // 2]
    for edge in (middle, *(edge for edge, _ in edges.most_common(CANDIDATES))):
        yield (1 << edge) - 1
        yield (1 << edge) - 1 | axis.missing
    yield axis.missing
    for common, _ in Counter(sizes).most_common(CANDIDATES):
        yield common
        yield reduce(or_, (cells for cells in sizes if cells & common))
