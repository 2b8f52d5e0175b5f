"""Growing a tree breadth first: all the nodes of one depth are searched and partitioned together."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.errors import DataError
from treerules.messages import _
from treerules.training.features import Feature
from treerules.training.settings import Settings
from treerules.training.thresholds import short_cuts
from treerules.training.trees.criteria import EPSILON, SearchSettings, log_table
from treerules.training.trees.nodes import LEAF, STOP, Nodes
from treerules.training.trees.partitioner import (
    CHILD,
    ROUTE,
    SAMPLE_BITS,
    Samples,
    divide,
    fill_edges,
    partition,
    renumber,
    sorted_entries,
)
from treerules.training.trees.pruning import impurities
from treerules.training.trees.splitter import LAYOUT, SPLIT, search
from treerules.util.threads import in_parallel

# Sending blanks down every branch multiplies the samples. A level with more entries than this is grown in halves.
MOST_LEVEL_ENTRIES = 2**24
MOST_TABLED_LOGS = 2**22
MOST_ENTRIES = 2**29  # More would not fit in memory.

# Release 8 forgives a gain this far below the average, and leaves out of that average any column with
# this many categories for each row.
AVERAGE_SLACK = 1e-3
MANY_VALUES = 0.3
# Selection bias: the best subset of categories gains about 0.6 of a chi-square per category from noise alone.
# A penalty somewhat above that does best on held-out rows.
CHANCE_GAIN = 1.5


@dataclass(frozen=True)
class Level:
    """Nodes of one depth, still to be split. Node i has the samples and entries `starts[i]:starts[i + 1]`."""

    nodes: Array
    counts: Array
    sizes: Array  # In rows.
    depth: int
    starts: Array
    samples: Samples
    entries: Array

    @property
    def cells(self) -> int:
        return int(self.starts[-1] - self.starts[0]) * len(self.entries)

    def part(self, first: int, stop: int) -> "Level":
        nodes, starts = slice(first, stop), self.starts[first : stop + 1]
        return replace(self, nodes=self.nodes[nodes], counts=self.counts[nodes], sizes=self.sizes[nodes], starts=starts)


class Division(NamedTuple):
    """The children of a level's nodes."""

    nodes: Array
    firsts: Array  # Where each parent's children start.
    children: Array
    is_open: Array
    routes: Array  # For each of the level's samples.


# Called with each level, its best splits by column and node, and the branch that each category takes.
Observer = Callable[[Level, Array, Array], None]


class Grower(ABC):
    """Chooses the splits. A subclass supplies each level's `starts`, `samples` and `entries`."""

    def __init__(
        self, features: Sequence[Feature], rows: int, totals: Array, settings: Settings, observer: Observer | None
    ) -> None:
        self.features, self.rows, self.observer = features, rows, observer
        self.settings = settings = settings.for_rows(rows)
        self.algorithm = settings.method
        self.layout = np.array([(each.levels, 0, bool(each.edges), each.column.optional) for each in features], LAYOUT)
        self.layout["groups"] = np.cumsum(self.layout["levels"] > 0) - 1
        self.sharing = self.algorithm.multiway and self.layout["optional"].any()
        self.chooser = _ColumnChooser(settings, self.layout["levels"], rows)
        entropy = self.algorithm.criterion == "entropy"
        self.method = SearchSettings(
            entropy,
            self.algorithm.multiway,
            self.algorithm.release8,
            self.algorithm.min_samples_leaf - EPSILON,
            settings.min_weight_fraction_leaf * float(totals.sum()),
            self.chooser.tie if self.algorithm.release8 else 1e-12,
            not (self.algorithm.multiway or observer or settings.max_features),
            log_table(min(rows, MOST_TABLED_LOGS) if entropy else 0),
        )
        self.size = 1
        self.parents: list[Array] = [np.zeros(1, np.int64)]
        self.counts: list[Array] = [totals[None]]
        self.edges: list[Array] = [np.empty(0, np.int64)]
        self.levels: list[Array] = [np.empty(0, np.int32)]
        self.edge_count = 0
        # Each split's node and column, where its edges start and end, and the rows beside its cut.
        self.splits: list[Array] = [np.empty((6, 0), np.int64)]

    def grow(self) -> Nodes:
        counts, sizes, levels = self.counts[0], np.array([self.rows]), []
        if len(self.features) and self._open(counts, sizes, 0):
            levels.append(Level(np.zeros(1, np.int64), counts, sizes, 0, *self._root_samples()))
        while levels:
            level = levels.pop()
            width = len(level.nodes)
            if self.sharing and width > 1 and level.cells > MOST_LEVEL_ENTRIES:
                levels += [level.part(width // 2, width), level.part(0, width // 2)]
            elif following := self._split(level):
                levels.append(following)
        return self._nodes()

    @abstractmethod
    def _root_samples(self) -> tuple[Array, Samples, Array]: ...

    @abstractmethod
    def _open_samples(self, level: Level, division: Division) -> tuple[Array, Samples, Array]:
        """The `starts`, `samples` and `entries` of the children that may be split further."""

    def _open(self, counts: Array, sizes: Array, depth: int) -> Array:
        """Which nodes may be split."""
        settings = self.settings
        least = max(settings.min_samples_split, 2 * self.algorithm.min_samples_leaf) - EPSILON
        is_open: Array = ((counts > 0).sum(axis=1) > 1) & (sizes >= least) & (depth != settings.max_depth)
        return is_open

    def _split(self, level: Level) -> Level | None:
        entries, layout, starts, samples = level.entries, self.layout, level.starts, level.samples
        groups = np.empty((layout["groups"][-1] + 1, entries.shape[1]), np.int32)
        found = np.zeros((len(entries), len(level.nodes)), SPLIT)
        in_parallel(
            lambda a, b: search(
                entries[a:b], layout[a:b], starts, level.counts, samples, self.method, groups, found[a:b]
            ),
            len(entries),
            level.cells,
        )
        columns = self.chooser.choose(found, level.counts, level.sizes)
        if self.observer:
            self.observer(level, found, groups)
        splitting = columns != LEAF
        splits = found[columns, np.arange(len(columns))]
        levels = layout["levels"][columns]
        # A multiway split has a spare child, for the levels that none of its samples have.
        arities = splitting * (splits["branches"] + self.algorithm.multiway * (levels > splits["branches"]))
        firsts = starts_of(arities)

        routes = np.empty(len(samples.rows), ROUTE)
        children, counts = np.zeros(firsts[-1], CHILD), np.zeros((firsts[-1], level.counts.shape[1]))
        divide(entries, layout, starts, samples, groups, columns, splits, firsts, routes, children, counts)
        # A split lists no more levels than it has samples or children.
        room = 3 * len(columns) + len(children) + min(len(samples.rows), int(levels.sum()))
        offsets, edges, per_level = np.zeros_like(firsts), np.zeros((2, room), np.int64), self.algorithm.release8
        fill_edges(entries, layout, starts, groups, columns, splits, firsts, children, per_level, offsets, *edges)
        edges, edge_levels, offsets = *edges[:, : offsets[-1]], offsets + self.edge_count

        positions = np.clip(starts[:-1] + splits["position"] + np.array([[-1], [0]]), starts[:-1], starts[1:] - 1)
        beside = samples.rows[entries[columns, positions] & SAMPLE_BITS]
        self.splits.append(np.vstack([level.nodes, columns, offsets[:-1], offsets[1:], beside])[:, splitting])
        self.edges.append(np.where(edges == STOP, STOP, edges + self.size))
        self.levels.append(edge_levels.astype(np.int32))
        self.parents.append(np.repeat(level.nodes, arities))
        self.counts.append(counts)
        nodes = np.arange(self.size, self.size + len(children))
        self.size, self.edge_count = self.size + len(children), self.edge_count + len(edges)

        is_open = self._open(counts, children["size"], level.depth + 1)
        if not is_open.any():
            return None
        handed_down = self._open_samples(level, Division(nodes, firsts, children, is_open, routes))
        return Level(nodes[is_open], counts[is_open], children["size"][is_open], level.depth + 1, *handed_down)

    def _nodes(self) -> Nodes:
        nodes, chosen, starts, ends, low_rows, high_rows = np.hstack(self.splits)
        columns, cuts, spans = np.full(self.size, LEAF), np.zeros(self.size), np.zeros((self.size, 2), np.int64)
        columns[nodes], spans[nodes, 0], spans[nodes, 1] = chosen, starts, ends
        low, high = np.zeros((2, len(nodes)))
        features = [(self.features[column], chosen == column) for column in np.unique(chosen).tolist()]
        for feature, here in features:
            low[here], high[here] = feature.data[low_rows[here]], feature.data[high_rows[here]]
        short = short_cuts(low, high)  # For all columns at once, since small trees spend their time on calls.
        for feature, here in features:
            if not feature.levels:
                cuts[nodes[here]] = feature.cuts_between(low[here], high[here], short[here], self.algorithm.release8)
        parents, counts, edges, levels = map(np.concatenate, (self.parents, self.counts, self.edges, self.levels))
        return Nodes(parents, counts, columns, cuts, spans, edges, levels)


def starts_of(lengths: Array) -> Array:
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


class _ColumnChooser:
    """Chooses among the columns' best splits, by gain or by gain ratio."""

    def __init__(self, settings: Settings, levels: Array, rows: int) -> None:
        self.algorithm = settings.method
        self.tie = 1e-6 if self.algorithm.release8 else 1e-10
        self.random = np.random.default_rng(settings.random_state)
        self.drawn = _feature_count(settings.max_features, len(levels))
        self.averaged = (levels < MANY_VALUES * rows) | (not self.algorithm.release8)
        self.averaged |= not self.averaged.any()
        self.levels = levels
        self.penalises_levels = not self.algorithm.multiway and settings.holds_rows_out and levels.max(initial=0) > 2

    def choose(self, splits: Array, counts: Array, rows: Array) -> Array:
        """Each node's column, or LEAF. `splits` is by column and node, and the first column wins a tie."""
        possible, weights = splits["branches"] > 0, counts.sum(axis=1)
        scores = gains = np.where(possible, splits["gain"], 0) / weights
        if self.penalises_levels:
            scores = gains - self._chance_gains(splits, counts, rows)
        if self.algorithm.release8:
            possible &= (self.levels > 0)[:, None] | (gains > self.tie)
        if self.drawn < len(splits):
            possible &= (self.random.random(splits.shape) + ~possible).argsort(axis=0).argsort(axis=0) < self.drawn
        if self.algorithm.gain_ratio:
            counted = possible & self.averaged[:, None]
            average = (gains * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
            slack = AVERAGE_SLACK if self.algorithm.release8 else self.tie
            possible &= (gains >= average - slack) & (gains > self.tie) & counted.any(axis=0)
            scores = gains * weights / np.where(possible, splits["split_info"], 1)
        scores = np.where(possible, scores, -np.inf)
        return np.where(possible.any(axis=0), (scores >= scores.max(axis=0) - self.tie).argmax(axis=0), LEAF)

    def _chance_gains(self, splits: Array, counts: Array, rows: Array) -> Array:
        """The handicap of a column with many categories, which would otherwise win splits by luck."""
        spare_levels = np.maximum(splits["position"] - 2, 0) * (self.levels > 0)[:, None]
        freedom = np.sqrt((counts > 0).sum(axis=1) - 1)
        by_gini = impurities(counts, "gini") / counts.sum(axis=1) / freedom
        per_chi_square = by_gini if self.algorithm.criterion == "gini" else freedom / math.log(4)
        handicaps: Array = CHANCE_GAIN * spare_levels * per_chi_square / rows
        return handicaps


def _feature_count(size: int | float | str | None, features: int) -> int:
    if isinstance(size, str):
        size = int((math.sqrt if size == "sqrt" else math.log2)(features or 1))
    return features if size is None else max(int(size * features if isinstance(size, float) else size), 1)


class RowGrower(Grower):
    """Grows on rows in memory, which are sorted once and then kept in order by stable partitioning."""

    def __init__(
        self,
        features: Sequence[Feature],
        labels: Array,
        weights: Array | None,
        classes: int,
        settings: Settings,
        observer: Observer | None,
    ) -> None:
        super().__init__(features, len(labels), np.bincount(labels, weights, classes) * 1.0, settings, observer)
        self.labels, self.weights = labels, np.empty(0) if weights is None else weights

    def _root_samples(self) -> tuple[Array, Samples, Array]:
        size = len(self.labels)
        samples = Samples(np.arange(size, dtype=np.uint32), self.labels.astype(np.uint16), self.weights, np.empty(0))
        return np.array([0, size]), samples, sorted_entries(self.features, size)

    def _open_samples(self, level: Level, division: Division) -> tuple[Array, Samples, Array]:
        entries, starts, (_, firsts, children, is_open, routes) = level.entries, level.starts, division
        new_starts = starts_of((children["held"] + children["shared"])[is_open])
        places = np.full(len(children), -1)
        places[is_open] = new_starts[:-1]
        samples, moved = self._room(level, new_starts[-1], bool(children["shared"].any()))
        renumber(starts, firsts, children, places, level.samples, samples, routes)
        in_parallel(
            lambda a, b: partition(entries[a:b], starts, firsts, children, places, routes, moved[a:b]),
            len(entries),
            level.cells,
        )
        return new_starts, samples, moved

    def _room(self, level: Level, size: int, shared: bool) -> tuple[Samples, Array]:
        """Space for the next level's samples and entries."""
        old = level.samples
        if shared and size * len(level.entries) > max(MOST_ENTRIES, 4 * level.entries.size):
            raise DataError(
                _(
                    "sharing the rows with blanks among so many branches would not fit in memory; "
                    "use the cart algorithm, or leave out the column with the most categories"
                )
            )
        weights, shares = (np.empty(size if shared or len(each) else 0) for each in (old.weights, old.shares))
        # Partitioning writes one entry past the last that it keeps.
        entries = np.empty((len(level.entries), size + 1), np.int64) if self.sharing else level.entries
        return Samples(np.empty(size, old.rows.dtype), np.empty(size, old.labels.dtype), weights, shares), entries
