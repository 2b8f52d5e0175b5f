"""A task with its rows, made into what the grower needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from treerules.data.table import Array, Table
from treerules.errors import DataError
from treerules.training.dataset import Dataset, Rows
from treerules.training.features import Feature, feature_of
from treerules.training.settings import Settings
from treerules.training.task import Task
from treerules.util.threads import map_in_parallel


class Problem(ABC):
    task: Task

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The columns to learn from, in the table's order."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def with_task(self, task: Task) -> Self:
        """The same rows, for a task with the same classes."""

    @abstractmethod
    def dataset(self) -> Rows:
        """The rows to learn from: those with some weight."""

    @abstractmethod
    def read_as(self, features: Sequence[Feature]) -> Rows:
        """All the rows, for a tree that was learned on these features."""

    @abstractmethod
    def folds(self, count: int) -> Iterator[tuple[Self, Self]]:
        """Rows to train on, and rows held out."""

    @abstractmethod
    def holdout(self, share: float) -> tuple[Self, Self]:
        """The rest of the rows, and this share of them."""

    @abstractmethod
    def close(self) -> None:
        """Let go of any database, until it is needed again."""


@dataclass(frozen=True)
class TableProblem(Problem):
    """The rows are in memory."""

    task: Task
    table: Table
    labels: Array
    weights: Array | None
    keeps_order: bool = False  # Whether ties between columns go by the table's order, rather than by name.

    @property
    def names(self) -> Sequence[str]:
        return list(self.table.columns)

    def __len__(self) -> int:
        return self.table.rows

    def take(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), labels=self.labels[rows], weights=weights)

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task)

    def with_settings(self, settings: Settings) -> Self:
        return self.with_task(replace(self.task, settings=settings))

    def dataset(self) -> Dataset:
        task, columns, labels = self.task, self.table.columns, self.task.learned(self.labels)
        names = list(columns) if self.keeps_order or task.settings.method.release8 else sorted(columns)
        names = [name for name in names if not columns[name].missing.all()]
        features = map_in_parallel(
            lambda name: feature_of(name, columns[name], task.settings), names, len(names) * len(self)
        )
        class_weights = task.class_weights(lambda: np.bincount(labels, self.weights, task.learned_classes))
        dataset = Dataset(features, labels, class_weights, self.weights)
        if dataset.weights is None or dataset.weights.all():
            return dataset
        if not dataset.weights.any():
            raise DataError("every row has a weight of zero")
        return dataset.take(np.flatnonzero(dataset.weights))

    def read_as(self, features: Sequence[Feature]) -> Dataset:
        read = [each.reading(self.table.columns[each.column.name]) for each in features]
        return Dataset(read, self.task.learned(self.labels), np.ones(self.task.learned_classes), self.weights)

    def folds(self, count: int) -> Iterator[tuple[Self, Self]]:
        if len(self) > 1:
            for rest, held in self._dealer().fold_rows(count, self.task.settings.random_state):
                yield self.take(rest), self.take(held)

    def holdout(self, share: float) -> tuple[Self, Self]:
        rest, held = self._dealer().holdout_rows(share, self.task.settings.random_state)
        return self.take(rest), self.take(held)

    def close(self) -> None:
        """There is none."""

    def _dealer(self) -> Dataset:
        """All the rows as a dataset that is the same for every algorithm, to deal out folds from."""
        return replace(self.with_settings(Settings()), weights=None).dataset()


def checked_weights(weights: object, rows: int) -> Array:
    try:
        numbers = np.array(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample weights must be numbers: {error}") from error
    if numbers.shape != (rows,):
        raise DataError(f"sample weights need one number for each of the {rows:,} rows, not the shape {numbers.shape}")
    if (wrong := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        raise DataError(
            f"sample weights must be finite and not negative, but number {wrong.argmax() + 1} is {numbers[wrong][0]}"
        )
    # Only their ratios matter, and the kernels take a very small weight for a rounding error.
    return numbers / numbers.max() if 0 < numbers.max(initial=0) < 1e-3 else numbers
