"""What is to be learned, and the labelled rows to learn it from."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from treerules.data.table import Array, Table, find_class
from treerules.errors import DataError, OptionError
from treerules.ir.document import Decision
from treerules.ir.values import Kind, Value, kind_of, outcome_kind
from treerules.messages import N_, _
from treerules.training.dataset import Dataset, MemoryDataset, Splittable
from treerules.training.features import Feature, feature_of
from treerules.training.objectives import Cutoffs, Majority, Objective, Score
from treerules.training.settings import Settings
from treerules.util.threads import map_in_parallel

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Task:
    """A classification task. With a score or cutoffs it is one-vs-rest: label 1 is the positive class, 0 the rest."""

    target: str
    classes: Sequence[Value]
    settings: Settings
    chose_cutoff: bool = False  # Whether the cutoff is the default for a rare class, and so decides the target itself.

    def __post_init__(self) -> None:
        require_few_classes(self.target, len(self.classes))

    @property
    def positive(self) -> int | None:
        return find_class(self.settings.rated_class, self.classes) if self.settings.by_rate else None

    @property
    def learned_classes(self) -> int:
        return 2 if self.settings.by_rate else len(self.classes)

    @property
    def decided_classes(self) -> Sequence[Value]:
        """The learned classes, if they are what the rules decide."""
        objective = self.objective()
        if isinstance(objective, Cutoffs) and self.chose_cutoff:
            return objective.decisions
        return objective.classes if isinstance(objective, Majority) else ()

    def learned(self, labels: Array) -> Array:
        """The labels that the tree is grown on, from the positions of the target's classes."""
        return labels if self.positive is None else (labels == self.positive).astype(np.int64)

    def objective(self) -> Objective:
        if self.settings.score is not None:
            return Score()
        if self.settings.cutoff is None:
            return Majority(self.classes)
        return Cutoffs.of(self.settings.cutoff)

    def decision(self) -> tuple[Decision, Value | None]:
        """What the rules decide, and their ELSE."""
        objective, name, outcomes = self.objective(), self.target, self.classes
        if isinstance(objective, Score):
            name, outcomes = f"P({self.target}={self.classes[self.positive or 0]})", [0.0]
        elif isinstance(objective, Cutoffs) and not self.chose_cutoff:
            name, outcomes = "decision", objective.decisions[::-1]
        kind = outcome_kind(outcomes)
        otherwise = None if self.settings.else_ is None else _as_kind(self.settings.else_, kind)
        if isinstance(objective, Score):
            return Decision(name, kind), otherwise
        known = dict.fromkeys(outcomes if otherwise is None else [*outcomes, otherwise])
        return Decision(name, kind, None, known), otherwise

    def class_weights(self, count: Callable[[], Array]) -> Array:
        """`count` gives the sample weight of each learned class."""
        given, positive = self.settings.class_weight, self.positive
        weights = np.ones(self.learned_classes)
        if given == "balanced":
            totals = count()
            return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=weights, where=totals > 0)  # type: ignore[no-any-return]
        for label, weight in given.items() if isinstance(given, Mapping) else ():
            position = find_class(label, self.classes)
            if positive is not None and (not weight or (position != positive and len(self.classes) > 2)):
                raise OptionError(
                    _("deciding by rate takes a weight above zero for the positive class, or for both of two")
                )
            weights[position if positive is None else int(position == positive)] = weight
        return weights


def require_few_classes(target: str, classes: int) -> None:
    if classes > MOST_CLASSES:
        message = N_("the target {target!r} has {count:,} classes; the limit is {most:,}")
        raise DataError(_(message, target=target, count=classes, most=MOST_CLASSES))


def _as_kind(label: Value, kind: Kind) -> Value:
    """A label that may have been typed on a command line, in the type of the other decisions."""
    text = str(label)
    with suppress(KeyError, ValueError):
        value = {"true": True, "false": False}[text.lower()] if kind is Kind.BOOLEAN else kind.type.python(text)
        if kind_of(value) is kind:
            return value
    message = N_("{label!r} cannot be a decision: the others are {kind} values, and all must be of one type")
    raise OptionError(_(message, label=label, kind=kind.lower()))


class LabelledData(Splittable):
    """A task with its rows, before their columns are encoded as features."""

    task: Task

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The columns to learn from, in the table's order."""

    @abstractmethod
    def with_task(self, task: Task) -> Self:
        """The same rows, for a task with the same classes."""

    @abstractmethod
    def dataset(self) -> Dataset:
        """The rows to learn from: those with some weight."""

    @abstractmethod
    def read_as(self, features: Sequence[Feature]) -> Dataset:
        """All the rows, encoded for a tree that was learned on these features."""

    def close(self) -> None:
        """Disconnect from any database, until it is needed again."""


@dataclass(frozen=True)
class MemoryData(LabelledData):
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

    def dataset(self) -> MemoryDataset:
        task, columns, labels = self.task, self.table.columns, self.task.learned(self.labels)
        names = list(columns) if self.keeps_order or task.settings.method.release8 else sorted(columns)
        names = [name for name in names if not columns[name].missing.all()]
        features = map_in_parallel(
            lambda name: feature_of(name, columns[name], task.settings), names, len(names) * len(self)
        )
        class_weights = task.class_weights(lambda: np.bincount(labels, self.weights, task.learned_classes))
        dataset = MemoryDataset(features, labels, class_weights, self.weights)
        if dataset.weights is None or dataset.weights.all():
            return dataset
        if not dataset.weights.any():
            raise DataError(_("every row has a weight of zero"))
        return dataset.take(np.flatnonzero(dataset.weights))

    def read_as(self, features: Sequence[Feature]) -> MemoryDataset:
        read = [each.reading(self.table.columns[each.column.name]) for each in features]
        return MemoryDataset(read, self.task.learned(self.labels), np.ones(self.task.learned_classes), self.weights)

    def sampler(self) -> MemoryDataset:
        """Encoded with the default settings, so that every algorithm gets the same folds."""
        return replace(self.with_settings(Settings()), weights=None).dataset()


def checked_weights(weights: object, rows: int) -> Array:
    try:
        numbers = np.array(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(_("sample weights must be numbers: {error}", error=error)) from error
    if numbers.shape != (rows,):
        message = N_("sample weights need one number for each of the {rows:,} rows, not the shape {shape}")
        raise DataError(_(message, rows=rows, shape=numbers.shape))
    if (wrong := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        message = N_("sample weights must be finite and not negative, but number {position} is {weight}")
        raise DataError(_(message, position=wrong.argmax() + 1, weight=numbers[wrong][0]))
    # Only their ratios matter, and the kernels take a very small weight for a rounding error.
    return numbers / numbers.max() if 0 < numbers.max(initial=0) < 1e-3 else numbers
