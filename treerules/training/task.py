"""What is to be learned, apart from any rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from treerules.data.table import Array, find_class
from treerules.errors import DataError, OptionError
from treerules.ir.document import Decision
from treerules.ir.values import Kind, Value, kind_of, outcome_kind
from treerules.training.objectives import Cutoffs, Goal, Majority, Score
from treerules.training.settings import Settings

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Task:
    """Deciding by rate learns two classes: the rest, and the positive one."""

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
        goal = self.goal()
        if isinstance(goal, Cutoffs) and self.chose_cutoff:
            return goal.decisions
        return goal.classes if isinstance(goal, Majority) else ()

    def learned(self, labels: Array) -> Array:
        return labels if self.positive is None else (labels == self.positive).astype(np.int64)

    def goal(self) -> Goal:
        if self.settings.score is not None:
            return Score()
        if self.settings.cutoff is None:
            return Majority(self.classes)
        return Cutoffs.of(self.settings.cutoff)

    def decision(self) -> tuple[Decision, Value | None]:
        """What the rules decide, and their ELSE."""
        goal, name, outcomes = self.goal(), self.target, self.classes
        if isinstance(goal, Score):
            name, outcomes = f"P({self.target}={self.classes[self.positive or 0]})", [0.0]
        elif isinstance(goal, Cutoffs) and not self.chose_cutoff:
            name, outcomes = "decision", goal.decisions[::-1]
        kind = outcome_kind(outcomes)
        otherwise = None if self.settings.else_ is None else _as_kind(self.settings.else_, kind)
        if isinstance(goal, Score):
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
                    "deciding by rate takes a weight above zero for the positive class, or for both of two"
                )
            weights[position if positive is None else int(position == positive)] = weight
        return weights


def require_few_classes(target: str, classes: int) -> None:
    if classes > MOST_CLASSES:
        raise DataError(f"the target {target!r} has {classes:,} classes; the limit is {MOST_CLASSES:,}")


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
