"""A learned tree in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treerules.kernels import kernel
from treerules.learn.features import Feature
from treerules.runtime.walker import TEST, Walker, code_reader, number_reader
from treerules.tables.table import Array

LEAF = -1
STOP = -1


@dataclass(frozen=True)
class Nodes:
    """The root is node 0, and children come after their parents.

    A split's edges start at its offset: blanks first; then the two sides of its cut, or else unseen
    values and each level. An edge is a child, or STOP.
    """

    parents: Array
    counts: Array  # Weight by node and class.
    columns: Array  # The feature that each node splits on, or LEAF.
    cuts: Array
    offsets: Array
    edges: Array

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
        return self.edges[self.offsets[node] :][: 2 + (features[self.columns[node]].levels or 1)]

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
            self.offsets[kept],
            numbers[self.edges],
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
        widths = np.array([features[column].levels for column in used], np.int64)[columns]
        lengths = 2 + np.maximum(widths, 1)
        tests = np.zeros(len(splits), TEST)
        tests["cut"] = np.where(widths, -1, self.cuts[splits])
        tests["column"], tests["width"], tests["edges"] = (
            columns,
            widths,
            (offsets := np.cumsum(lengths) - lengths),
        )
        edges = self.edges[np.repeat(self.offsets[splits] - offsets, lengths) + np.arange(lengths.sum())]
        targets = ~np.arange(len(self))
        targets[splits] = np.arange(len(splits))
        edges = np.where(edges == STOP, ~np.repeat(splits, lengths), targets[edges]).astype(np.int32)
        readers = [
            code_reader(each.data, [*range(each.levels), -1]) if each.levels else number_reader(each.data)
            for each in map(features.__getitem__, used)
        ]
        return Walker(tests, edges, int(targets[0])).walk(readers, rows)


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
