"""What a leaf decides from its class shares, and what a row of each class then costs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from treerules.data.table import Array
from treerules.ir.values import Value
from treerules.training.metrics import Tally

# The chance that a score is left for the class which its leaf never saw.
SURPRISE = 0.01
# Standard errors by which a tree must beat the bare root, for that alone to bear it out.
CLEAR_GAIN = 2.5


class Goal(ABC):
    loss: ClassVar[str]  # What `losses` measures.

    @property
    def decisions_wanted(self) -> int:
        return 2

    def doubts(self, unseen: Tally) -> dict[Value, float]:
        """The decisions that unseen rows do not bear out, with their rates there."""
        return {}

    def is_borne_out(self, unseen: Tally, gain: float) -> bool:
        """`gain` is the loss that a tree saves over the bare root on these unseen rows, in standard errors.

        Short of a clear gain, it must not clearly lose, and its decisions must tell the classes apart.
        """
        return gain > CLEAR_GAIN or (gain >= -1 and unseen.is_beyond_chance())

    @abstractmethod
    def choices(self, shares: Array) -> Array:
        """A number for each node, equal where nodes decide alike."""

    @abstractmethod
    def outcomes(self, shares: Array) -> list[Value]: ...

    @abstractmethod
    def losses(self, shares: Array) -> Array:
        """By node and class."""


@dataclass(frozen=True)
class Majority(Goal):
    loss = "errors"
    classes: Sequence[Value]

    def choices(self, shares: Array) -> Array:
        return shares.argmax(axis=1)  # type: ignore[no-any-return]

    def outcomes(self, shares: Array) -> list[Value]:
        return [self.classes[label] for label in self.choices(shares).tolist()]

    def losses(self, shares: Array) -> Array:
        return (np.arange(shares.shape[1]) != self.choices(shares)[:, None]).astype(float)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Cutoffs(Goal):
    """Class 1 is the positive one. Each decision starts at its rate, and the first rate is 0."""

    loss = "cutoffs"
    rates: Sequence[float]
    decisions: Sequence[Value]

    @classmethod
    def of(cls, cutoffs: Mapping[float, Value]) -> "Cutoffs":
        return cls(sorted(cutoffs), [cutoffs[rate] for rate in sorted(cutoffs)])

    @property
    def decisions_wanted(self) -> int:
        return len(self.decisions)

    def doubts(self, unseen: Tally) -> dict[Value, float]:
        doubts = {}
        for low, high, decision in zip(self.rates, [*self.rates[1:], 1], self.decisions, strict=True):
            if (rows := unseen.of(decision).sum()) and self.decisions.count(decision) == 1:
                rate = float(unseen.of(decision)[1] / rows)
                nearest = min(max(rate, low), high)
                if abs(rate - nearest) > np.sqrt(nearest * (1 - nearest) / rows):  # By a standard error.
                    doubts[decision] = rate
        return doubts

    def choices(self, shares: Array) -> Array:
        first_alike = np.array([self.decisions.index(each) for each in self.decisions])
        return first_alike[np.searchsorted(self.rates, shares[:, 1], side="right") - 1]

    def outcomes(self, shares: Array) -> list[Value]:
        return [self.decisions[band] for band in self.choices(shares).tolist()]

    def losses(self, shares: Array) -> Array:
        """A cutoff is where the two ways of being wrong cost the same. Each cutoff is scaled to count alike."""
        losses = np.zeros_like(shares)
        for rate in self.rates[1:]:
            above = shares[:, 1] >= rate
            losses += np.column_stack([above * rate, ~above * (1 - rate)]) / np.sqrt(rate * (1 - rate) or 1)
        return losses


@dataclass(frozen=True)
class Score(Goal):
    """The share of class 1, judged by log loss, which also tells low risks apart."""

    loss = "log loss"  # untranslated

    def is_borne_out(self, unseen: Tally, gain: float) -> bool:
        return gain > 0

    def choices(self, shares: Array) -> Array:
        return shares[:, 1]

    def outcomes(self, shares: Array) -> list[Value]:
        return list(shares[:, 1].tolist())

    def losses(self, shares: Array) -> Array:
        return -np.log2(shares * (1 - SURPRISE) + SURPRISE / 2)
