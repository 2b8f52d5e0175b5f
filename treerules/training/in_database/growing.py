"""Growing on histograms: the rows of a node that have one value and one class are a single sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from treerules.data.table import Array
from treerules.errors import DataError, OptionError
from treerules.messages import _, option
from treerules.training.dataset import Dataset, Splittable
from treerules.training.features import Feature
from treerules.training.in_database.counting import UNCOUNTED, Histogram, Subset
from treerules.training.settings import Settings
from treerules.training.task import LabelledData, Task
from treerules.training.trees.grower import Division, Grower, Level, Observer, starts_of
from treerules.training.trees.nodes import LEAF, Nodes
from treerules.training.trees.partitioner import MISSING_RANK, Samples

# A tree with more leaves than this is not grown further. Its CASE would strain the engine, and its counts our memory.
MOST_LEAVES = 2000


class CountGrower(Grower):
    def __init__(
        self, subset: Subset, totals: Array, class_weights: Array, settings: Settings, observer: Observer | None
    ) -> None:
        super().__init__(subset.binned.features, len(subset), totals * class_weights, settings, observer)
        self.subset, self.class_weights, self.offsets = subset, class_weights, subset.offsets
        self.found: Histogram  # Of the latest level, where a place is a position in it.

    def _open(self, counts: Array, sizes: Array, depth: int) -> Array:
        is_open = super()._open(counts, sizes, depth)
        if not is_open.any() or ((nodes := self._nodes()).reached & (nodes.columns == LEAF)).sum() <= MOST_LEAVES:
            return is_open
        if self.settings.holds_rows_out:
            return np.zeros_like(is_open)
        raise OptionError(
            _(
                "the tree has passed {leaves:,} leaves, the most that can be split further in a database; "
                "give a {max_depth} of at most {depth}, or a larger {min_samples_leaf}",
                leaves=MOST_LEAVES,
                max_depth=option("max_depth"),
                depth=depth,
                min_samples_leaf=option("min_samples_leaf"),
            )
        )

    def _root_samples(self) -> tuple[Array, Samples, Array]:
        self.found = self.subset.by_value(self._nodes(), [0])
        return self._samples(1)

    def _open_samples(self, level: Level, division: Division) -> tuple[Array, Samples, Array]:
        """Histogram subtraction: a largest child is its parent less its siblings. With weights that is not exact."""
        nodes, firsts, children, is_open, _ = division
        parents = np.repeat(np.arange(len(level.nodes)), np.diff(firsts))
        subtracted = np.full(len(level.nodes), UNCOUNTED)
        if self.subset.binned.source.weight is None:
            largest = np.lexsort((children["size"], parents))[np.unique(firsts)[1:] - 1]
            subtracted[parents[largest]] = np.where(is_open[largest], largest, UNCOUNTED)
        counted = np.setdiff1d(np.flatnonzero(is_open | (subtracted[parents] != UNCOUNTED)), subtracted)
        places = np.full(self.size, UNCOUNTED)
        places[nodes[counted]] = counted
        found = self.subset.by_value(self._nodes(), places.tolist())

        opened = np.append(np.where(is_open, np.cumsum(is_open) - 1, UNCOUNTED), UNCOUNTED)
        self.found = _summed(
            (found, opened[found.places], 1),
            (self.found, opened[subtracted[self.found.places]], 1),
            (found, opened[subtracted[parents[found.places]]], -1),
        )
        return self._samples(int(is_open.sum()))

    def _samples(self, nodes: int) -> tuple[Array, Samples, Array]:
        """The kernels need columns of equal length, so shorter ones are padded with a sample of no weight."""
        found, width = self.found, len(self.features)
        cells, classes = np.divmod(found.cells, len(self.subset.labels))
        columns = self.offsets.searchsorted(cells, "right") - 1
        labels = self.subset.labels[classes]
        samples = Samples(
            np.append(cells - self.offsets[columns], 0).astype(np.uint32),
            np.append(labels, 0).astype(np.uint16),
            np.append(found.weights * self.class_weights[labels], 0),
            np.append(found.rows, 0),
        )
        ranks, runs = self._ranks()[cells], found.places * width + columns
        order = (runs << 32 | ranks).argsort(kind="stable")
        bounds = starts_of(np.bincount(runs, minlength=nodes * width))
        lengths = np.diff(bounds).reshape(nodes, width).max(axis=1)
        padding = ranks[order[bounds[:-1]]] << 32 | len(order)
        starts, entries = starts_of(lengths), np.repeat(padding.reshape(nodes, width).T, lengths, axis=1)
        positions = starts[found.places + 1] - bounds[runs + 1] + np.arange(len(order))
        entries[columns, positions] = ranks[order] << 32 | order
        return starts, samples, np.ascontiguousarray(entries)

    def _ranks(self) -> Array:
        """For each code of each column."""
        ranks = np.concatenate([each.data if each.levels else np.arange(len(each.data)) for each in self.features])
        ranks[self.offsets[1:] - 1] = MISSING_RANK
        return ranks.astype(np.int64)


def _summed(*terms: tuple[Histogram, Array, int]) -> Histogram:
    """Each term has counts, their new places, and a sign. The sum is in order of place and cell, without zeros."""
    parts = []
    for counts, places, sign in terms:
        kept = places != UNCOUNTED
        parts.append((places[kept], counts.cells[kept], sign * counts.rows[kept], sign * counts.weights[kept]))
    places, cells, rows, weights = map(np.concatenate, zip(*parts, strict=True))
    width = cells.max() + 1
    keys, groups = np.unique(places * width + cells, return_inverse=True)
    rows, weights = np.bincount(groups, rows), np.bincount(groups, weights)
    return Histogram(keys[rows > 0] // width, keys[rows > 0] % width, rows[rows > 0], weights[rows > 0])


@dataclass(frozen=True)
class _InDatabase(Splittable):
    subset: Subset

    def __len__(self) -> int:
        return len(self.subset)

    def sampler(self) -> Subset:
        return self.subset

    def take(self, rows: Subset) -> Self:
        return replace(self, subset=rows)


@dataclass(frozen=True)
class StoredDataset(_InDatabase, Dataset):
    features: Sequence[Feature]
    class_weights: Array

    @property
    def is_weighted(self) -> bool:
        return self.subset.binned.source.weight is not None

    def totals(self) -> Array:
        """The sample weight of each class."""
        counts = self.subset.by_class()
        return np.bincount(self.subset.labels[counts.cells], counts.weights, self.classes)

    def ends(self, nodes: Nodes, weighted: bool = True) -> Array:
        counts, ends = self.subset.by_class(nodes), np.zeros((len(nodes), self.classes))
        np.add.at(ends, (counts.places, self.subset.labels[counts.cells]), counts.weights if weighted else counts.rows)
        return ends

    def grow(self, settings: Settings, observer: Observer | None = None) -> Nodes:
        return CountGrower(self.subset, self.totals(), self.class_weights, settings, observer).grow()

    def has_distinct(self, count: int) -> bool:
        return self.subset.has_distinct(count)


@dataclass(frozen=True)
class StoredData(_InDatabase, LabelledData):
    """The bins and categories come from the whole table, so every fold has the same features."""

    task: Task
    labels: Array  # The class of each code of the target.

    @property
    def names(self) -> Sequence[str]:
        return self.subset.binned.link.table.names

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task, subset=replace(self.subset, labels=task.learned(self.labels)))

    def dataset(self) -> StoredDataset:
        rows = self.read_as(self.subset.binned.features)
        weights = self.task.class_weights(rows.totals)
        left_out = tuple(np.flatnonzero(weights[self.subset.labels] == 0).tolist())
        subset = replace(self.subset, left_out=left_out) if left_out else self.subset
        if not len(subset):
            raise DataError(_("every row has a weight of zero"))
        return replace(rows, subset=subset, class_weights=weights)

    def read_as(self, features: Sequence[Feature]) -> StoredDataset:
        return StoredDataset(self.subset, features, np.ones(self.task.learned_classes))

    def close(self) -> None:
        self.subset.binned.link.close()
