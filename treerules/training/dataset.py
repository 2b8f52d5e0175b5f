"""Encoded rows as fitting needs them, in memory or in a database, and their folds."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from treerules.data.table import Array
from treerules.training.features import Feature
from treerules.training.settings import Settings
from treerules.training.trees.grower import Observer, RowGrower
from treerules.training.trees.nodes import Nodes


class Sampler(Protocol):
    """Picks rows at random. Each pair is the rest and those held out, in the form that `Splittable.take` accepts."""

    def fold_rows(self, count: int, seed: int, repeats: int) -> Iterator[tuple[Any, Any]]: ...

    def holdout_rows(self, share: float, seed: int) -> tuple[Any, Any]: ...


class Splittable(ABC):
    """Rows that can be split into some to train on and some to hold out."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def sampler(self) -> Sampler: ...

    @abstractmethod
    def take(self, rows: Any) -> Self: ...

    def folds(self, count: int, seed: int, repeats: int = 1) -> Iterator[tuple[Self, Self]]:
        """Repeated k-fold cross-validation: each repeat holds every row out once."""
        for rest, held in self.sampler().fold_rows(count, seed, repeats):
            if len(rest):
                yield self.take(rest), self.take(held)

    def holdout(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rest of the rows, and this share of them."""
        rest, held = self.sampler().holdout_rows(share, seed)
        return self.take(rest), self.take(held)


class Dataset(Splittable):
    """Labelled rows whose columns are encoded as features."""

    features: Sequence[Feature]
    class_weights: Array

    @property
    def classes(self) -> int:
        return len(self.class_weights)

    def class_counts(self, nodes: Nodes, weighted: bool = True) -> Array:
        """By node and class, the sample weight of the rows that pass through the node, or their number."""
        return nodes.summed_upwards(self.ends(nodes, weighted))

    @property
    @abstractmethod
    def is_weighted(self) -> bool:
        """Whether there are sample weights."""

    @abstractmethod
    def ends(self, nodes: Nodes, weighted: bool = True) -> Array:
        """By node and class, the sample weight of the rows that end there, or their number."""

    @abstractmethod
    def grow(self, settings: Settings, observer: Observer | None = None) -> Nodes: ...

    @abstractmethod
    def has_distinct(self, count: int) -> bool:
        """Whether at least this many rows differ from each other."""


@dataclass(frozen=True)
class MemoryDataset(Dataset):
    features: Sequence[Feature]
    labels: Array
    class_weights: Array
    sample_weights: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_weighted(self) -> bool:
        return self.sample_weights is not None

    @cached_property
    def weights(self) -> Array | None:
        """Each row's sample weight times its class's, or None where all are 1."""
        if (self.class_weights == 1).all():
            return self.sample_weights
        return self.class_weights[self.labels] * (1 if self.sample_weights is None else self.sample_weights)

    def take(self, rows: Array) -> "MemoryDataset":
        weights = None if self.sample_weights is None else self.sample_weights[rows]
        return MemoryDataset(
            [each.take(rows) for each in self.features], self.labels[rows], self.class_weights, weights
        )

    def ends(self, nodes: Nodes, weighted: bool = True) -> Array:
        cells = nodes.stops(self.features, len(self)).astype(np.int64) * self.classes + self.labels
        counts = np.bincount(cells, self.sample_weights if weighted else None, len(nodes) * self.classes)
        return counts.reshape(len(nodes), -1) * 1.0

    def grow(self, settings: Settings, observer: Observer | None = None) -> Nodes:
        return RowGrower(self.features, self.labels, self.weights, self.classes, settings, observer).grow()

    def has_distinct(self, count: int) -> bool:
        return any(len(np.unique(hashes)) >= count for hashes in (self.fingerprints[: 10 * count], self.fingerprints))

    def sampler(self) -> Self:
        return self

    @cached_property
    def fingerprints(self) -> Array:
        """A hash of each row, which does not depend on the order of the rows or the columns."""
        hashes = self.labels.astype(np.uint64)
        for feature in self.features:
            salt = np.uint64(zlib.crc32(feature.column.name.encode()))
            bits = np.where(feature.data == feature.data, feature.data + 0.0, -np.inf).view(np.uint64)
            for _ in range(2):
                bits = (bits ^ bits >> np.uint64(32) ^ salt) * np.uint64(0x9E3779B97F4A7C15)
            hashes += bits
        return hashes

    def shuffles(self, seed: int) -> Iterator[Array]:
        """Random orders of the rows, grouped by class, so that taking every k-th row gives a stratified sample."""
        random, canonical = np.random.default_rng(seed), self.fingerprints.argsort()
        while True:
            order = random.permutation(canonical)
            yield order[self.labels[order].argsort(kind="stable")]

    def fold_rows(self, count: int, seed: int, repeats: int) -> Iterator[tuple[Array, Array]]:
        count = min(count, len(self))
        for _, order in zip(range(repeats), self.shuffles(seed), strict=False):
            for fold in range(count):
                yield self._parted(order[fold::count])

    def holdout_rows(self, share: float, seed: int) -> tuple[Array, Array]:
        picks = np.diff(np.floor(np.arange(len(self) + 1) * share + 0.5)) > 0
        return self._parted(next(self.shuffles(seed))[picks])

    def _parted(self, held: Array) -> tuple[Array, Array]:
        is_held = np.zeros(len(self), bool)
        is_held[held] = True
        return np.flatnonzero(~is_held), np.flatnonzero(is_held)
