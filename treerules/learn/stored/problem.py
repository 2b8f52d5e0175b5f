"""Stored rows, answering what the learner asks of any rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from treerules.errors import DataError
from treerules.learn.features import Feature
from treerules.learn.growing import Observer
from treerules.learn.nodes import Nodes
from treerules.learn.problem import Problem
from treerules.learn.rows import Rows
from treerules.learn.settings import Settings
from treerules.learn.stored.counting import Part
from treerules.learn.stored.growing import CountGrower
from treerules.learn.task import Task
from treerules.tables.table import Array


@dataclass(frozen=True)
class StoredRows(Rows):
    part: Part
    features: Sequence[Feature]
    class_weights: Array

    @property
    def is_weighted(self) -> bool:
        return self.part.coded.source.weight is not None

    def __len__(self) -> int:
        return len(self.part)

    def totals(self) -> Array:
        """The sample weight of each class."""
        counts = self.part.by_class()
        return np.bincount(self.part.labels[counts.cells], counts.weights, self.classes)

    def ends(self, nodes: Nodes, weighted: bool = True) -> Array:
        counts, ends = self.part.by_class(nodes), np.zeros((len(nodes), self.classes))
        np.add.at(ends, (counts.places, self.part.labels[counts.cells]), counts.weights if weighted else counts.rows)
        return ends

    def grow(self, settings: Settings, observer: Observer | None = None) -> Nodes:
        return CountGrower(self.part, self.totals(), self.class_weights, settings, observer).grow()

    def has_distinct(self, count: int) -> bool:
        return self.part.has_distinct(count)

    def folds(self, count: int, seed: int, repeats: int = 1) -> Iterator[tuple[Self, Self]]:
        for rest, held in self.part.folds(count, seed, repeats):
            yield replace(self, part=rest), replace(self, part=held)

    def holdout(self, share: float, seed: int) -> tuple[Self, Self]:
        rest, held = self.part.holdout(share, seed)
        return replace(self, part=rest), replace(self, part=held)


@dataclass(frozen=True)
class StoredProblem(Problem):
    """Every part of the table has the features of the whole."""

    task: Task
    part: Part
    labels: Array  # The class of each code of the target.

    @property
    def names(self) -> Sequence[str]:
        return self.part.coded.link.table.names

    def __len__(self) -> int:
        return len(self.part)

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task, part=replace(self.part, labels=task.learned(self.labels)))

    def dataset(self) -> StoredRows:
        rows = self.read_as(self.part.coded.features)
        weights = self.task.class_weights(rows.totals)
        left_out = tuple(np.flatnonzero(weights[self.part.labels] == 0).tolist())
        part = replace(self.part, left_out=left_out) if left_out else self.part
        if not len(part):
            raise DataError("every row has a weight of zero")
        return replace(rows, part=part, class_weights=weights)

    def read_as(self, features: Sequence[Feature]) -> StoredRows:
        return StoredRows(self.part, features, np.ones(self.task.learned_classes))

    def folds(self, count: int) -> Iterator[tuple[Self, Self]]:
        for rest, held in self.part.folds(count, self.task.settings.random_state):
            yield replace(self, part=rest), replace(self, part=held)

    def holdout(self, share: float) -> tuple[Self, Self]:
        rest, held = self.part.holdout(share, self.task.settings.random_state)
        return replace(self, part=rest), replace(self, part=held)

    def close(self) -> None:
        self.part.coded.link.close()
