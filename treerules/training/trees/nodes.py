"""A learned tree in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treerules.data.table import Array
from treerules.runtime.walker import TEST, Walker, code_reader, number_reader
from treerules.training.features import Feature
from treerules.util.kernels import kernel

LEAF = -1
STOP = -1


@dataclass(frozen=True)
class Nodes:
    """The root is node 0, and children come after their parents.

    An edge is a child, or STOP where a value has no branch. A split's edges are, in order:
    - for a cut: blanks, the low side, the high side;
    - for levels: blanks, the default, unseen values (as level -1), and then each level that does not take the
      default. This sparse form keeps a column of many categories small.
    """

    parents: Array
    counts: Array  # Weight by node and class.
    columns: Array  # The feature that each node splits on, or LEAF.
    cuts: Array
    spans: Array  # Where each split's edges start and end.
    edges: Array
    levels: Array  # The level that each edge is for.

    def __len__(self) -> int:
        return len(self.parents)

    @property
    def weight(self) -> float:
        return float(self.counts[0].sum())

    @cached_property
    def reached(self) -> Array:
        return np.asarray(self.counts.any(axis=1))

    @cached_property
    def shares(self) -> Array:
        """Each node's class shares. A node that no row reached has its parent's."""
        sources = np.arange(len(self))
        while (empty := ~self.reached[sources]).any():
            sources[empty] = self.parents[sources[empty]]
        shares: Array = self.counts[sources] / self.counts[sources].sum(axis=1, keepdims=True)
        return shares

    def edges_of(self, node: int, features: Sequence[Feature]) -> Array:
        """For blanks, and then for the two sides of a cut, or else for unseen values and for every level."""
        span, levels = slice(*self.spans[node]), features[self.columns[node]].levels
        edges = self.edges[span]
        if not levels:
            return edges
        spread = np.full(2 + levels, edges[1])
        spread[0], spread[2 + self.levels[span][2:]] = edges[0], edges[2:]
        return spread

    def pruned(self, to_leaf: Array) -> "Nodes":
        """Without whatever lies below the marked nodes."""
        kept = _kept(self.parents, to_leaf)
        numbers = np.append(np.where(kept, np.cumsum(kept) - 1, STOP), STOP)
        columns = np.where(to_leaf, LEAF, self.columns)
        return Nodes(
            numbers[self.parents[kept]],
            self.counts[kept],
            columns[kept],
            self.cuts[kept],
            self.spans[kept],
            numbers[self.edges],
            self.levels,
        )

    def without_idle_splits(self, outcomes: Array) -> "Nodes":
        """Without the splits whose leaves all have the split's own outcome."""
        return self.pruned(_uniform(self.parents, outcomes.astype(np.float64)))

    def kept_by(self, to_leaf: Array) -> Array:
        return _kept(self.parents, to_leaf)

    def leaves_of(self, to_leaf: Array) -> Array:
        """The nodes that `pruned` would leave as leaves."""
        return np.flatnonzero(_kept(self.parents, to_leaf) & (to_leaf | (self.columns == LEAF)))

    def savings(self, costs: Array) -> Array:
        """How much less each split's children cost than it does."""
        return (costs - np.bincount(self.parents[1:], costs[1:], len(self))) * (self.columns != LEAF)  # type: ignore[no-any-return]

    def summed_upwards(self, counts: Array) -> Array:
        """Each node's counts, with those of all the nodes below it."""
        sums = counts.astype(np.float64)
        _add_upwards(self.parents, sums)
        return sums

    def stops(self, features: Sequence[Feature], rows: int) -> Array:
        """The node where each row ends: a leaf, or a split with no branch for its value."""
        splits = np.flatnonzero(self.columns != LEAF)
        used, columns = np.unique(self.columns[splits], return_inverse=True)
        is_cut = np.array([not features[column].levels for column in used], bool)[columns]
        # The tree becomes a table of tests for the runtime's walker, where ~node means to stop at that node.
        # A cut is one test. A split on levels is a binary search, with a test for each level that it lists.
        starts, sizes = self.spans[splits, 0], np.diff(self.spans[splits]).ravel() - 2
        firsts, owners = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(splits)), sizes)
        places, heads = np.arange(len(owners)) - firsts[owners] + 1, starts[owners]
        entries = ~np.arange(len(self))
        entries[splits] = firsts + _power_of_two_in(sizes) - 1

        blank, usual, own = (
            np.where(edges == STOP, ~splits[owners], entries[edges])
            for edges in (self.edges[heads], self.edges[heads + 1], self.edges[heads + 1 + places])
        )
        down = (places & -places) // 2  # In a search tree laid out in order, a test's children are this far from it.
        up = _power_of_two_in(np.minimum(down, sizes[owners] - places))
        lower, higher = (np.where(step, np.arange(len(owners)) + step, usual) for step in (-down, up))
        tests = np.zeros(len(owners), TEST)
        tests["cut"] = np.where(is_cut[owners], self.cuts[splits][owners], self.levels[heads + 1 + places] - 1)
        tests["column"], tests["width"], tests["edges"] = (
            columns[owners],
            2 * ~is_cut[owners],
            4 * np.arange(len(tests)),
        )
        edges = np.column_stack([blank, lower, own, higher]).ravel()
        readers = [
            code_reader(each.data, [*range(each.levels), -1]) if each.levels else number_reader(each.data)
            for each in map(features.__getitem__, used)
        ]
        return Walker(tests, edges, int(entries[0])).walk(readers, rows)


def _power_of_two_in(numbers: Array) -> Array:
    """The greatest that is no more than each number, or 0 for 0."""
    return np.asarray((1 << np.frexp(numbers)[1].astype(np.int64)) >> 1)


@kernel
def _add_upwards(parents: Array, counts: Array) -> None:
    for node in range(len(parents) - 1, 0, -1):
        for label in range(counts.shape[1]):
            counts[parents[node], label] += counts[node, label]


@kernel
def _kept(parents: Array, to_leaf: Array) -> Array:
    kept = np.zeros(len(parents), np.bool_)
    kept[0] = True
    for node in range(1, len(parents)):
        kept[node] = kept[parents[node]] and not to_leaf[parents[node]]
    return kept


@kernel
def _uniform(parents: Array, outcomes: Array) -> Array:
    uniform = np.ones(len(parents), np.bool_)
    for node in range(len(parents) - 1, 0, -1):
        uniform[parents[node]] &= uniform[node] and outcomes[node] == outcomes[parents[node]]
    return uniform
