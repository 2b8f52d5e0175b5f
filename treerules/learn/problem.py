"""A table, its target and the settings, made into what the grower needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treerules.errors import DataError, OptionError
from treerules.ir.rules import Decision
from treerules.ir.values import Kind, Value, kind_of, outcome_kind
from treerules.learn.dataset import Dataset
from treerules.learn.features import feature_of
from treerules.learn.goals import Cutoffs, Goal, Majority, Score
from treerules.learn.settings import Settings
from treerules.tables.table import Array, Table, find_class

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Problem:
    """Deciding by rate has two classes: the rest, and the positive one."""

    table: Table
    target: str
    classes: Sequence[Value]
    labels: Array
    weights: Array | None
    settings: Settings
    keeps_order: bool = False  # Whether ties between columns go by the table's order, rather than by name.

    def take(self, rows: Array) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), labels=self.labels[rows], weights=weights)

    @property
    def positive(self) -> int | None:
        return find_class(self.settings.rated_class, self.classes) if self.settings.by_rate else None

    @property
    def learned_labels(self) -> Array:
        return self.labels if self.positive is None else (self.labels == self.positive).astype(np.int64)

    def dataset(self) -> Dataset:
        if len(self.classes) > MOST_CLASSES:
            raise DataError(
                f"the target {self.target!r} has {len(self.classes):,} classes; the limit is {MOST_CLASSES:,}"
            )
        columns = self.table.columns
        names = list(columns) if self.keeps_order or self.settings.method.release8 else sorted(columns)
        features = [feature_of(name, columns[name], self.settings) for name in names if not columns[name].missing.all()]
        dataset = Dataset(features, self.learned_labels, self._class_weights(), self.weights)
        if dataset.weights is None or dataset.weights.all():
            return dataset
        if not dataset.weights.any():
            raise DataError("every row has a weight of zero")
        return dataset.take(np.flatnonzero(dataset.weights))

    def goal(self) -> Goal:
        if self.settings.score is not None:
            return Score()
        if self.settings.cutoff is None:
            return Majority(self.classes)
        return Cutoffs.of(self.settings.cutoff)

    def decision(self) -> tuple[Decision, Value | None]:
        """What the rules decide, and their ELSE."""
        goal = self.goal()
        outcomes = list(
            goal.decisions[::-1] if isinstance(goal, Cutoffs) else self.classes if isinstance(goal, Majority) else [0.0]
        )
        kind = outcome_kind(outcomes)
        otherwise = None if self.settings.else_ is None else _as_kind(self.settings.else_, kind)
        if isinstance(goal, Score):
            return Decision(f"P({self.target}={self.classes[self.positive or 0]})", kind), otherwise
        known = dict.fromkeys(outcomes if otherwise is None else [*outcomes, otherwise])
        return Decision("decision" if isinstance(goal, Cutoffs) else self.target, kind, None, known), otherwise

    def _class_weights(self) -> Array:
        given, positive = self.settings.class_weight, self.positive
        weights = np.ones(len(self.classes) if positive is None else 2)
        if given == "balanced":
            totals = np.bincount(self.learned_labels, self.weights, len(weights))
            return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=weights, where=totals > 0)  # type: ignore[no-any-return]
        for label, weight in given.items() if isinstance(given, Mapping) else ():
            position = find_class(label, self.classes)
            if positive is not None and (not weight or (position != positive and len(self.classes) > 2)):
                raise OptionError(
                    "deciding by rate takes a weight above zero for the positive class, or for both of two"
                )
            weights[position if positive is None else int(position == positive)] = weight
        return weights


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
    return numbers


def _as_kind(label: Value, kind: Kind) -> Value:
    """A label that may have been typed on a command line, in the type of the other decisions."""
    readers = {Kind.TEXT: str, Kind.INTEGER: int, Kind.NUMBER: float}
    try:
        value: Value = (
            readers[kind](str(label)) if kind in readers else {"true": True, "false": False}[str(label).lower()]
        )
        if kind_of(value) is kind:
            return value
    except (KeyError, ValueError):
        pass
    raise OptionError(
        f"{label!r} cannot be a decision: the others are {kind.lower()} values, and all must be of one type"
    )
