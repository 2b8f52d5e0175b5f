"""What a leaf decides from its class shares, and what a row of each class then costs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from treerules.data.table import Array
from treerules.ir.values import Value
from treerules.training.metrics import Confusion

# Label smoothing, which keeps the log loss finite for a class that a leaf never saw.
SMOOTHING = 0.01
# A tree that beats the bare root by this many standard errors on held-out rows needs no further test.
CLEAR_GAIN = 2.5


class Objective(ABC):
    loss: ClassVar[str]  # What `losses` measures.

    @property
    def decisions_wanted(self) -> int:
        return 2

    def missed_cutoffs(self, unseen: Confusion) -> dict[Value, float]:
        """The decisions whose rate on unseen rows lies clearly outside their cutoffs, with that rate."""
        return {}

    def generalises(self, unseen: Confusion, gain: float) -> bool:
        """`gain` is the loss that a tree saves over the bare root on these unseen rows, in standard errors.

        Without a clear gain, the tree must not be clearly worse, and its decisions must pass a G-test.
        """
        return gain > CLEAR_GAIN or (gain >= -1 and unseen.is_beyond_chance())

    @abstractmethod
    def choices(self, shares: Array) -> Array:
        """A number for each node, equal where nodes decide alike."""

    @abstractmethod
    def outcomes(self, shares: Array) -> list[Value]: ...

    @abstractmethod
    def losses(self, shares: Array) -> Array:
        """By node and class, the loss of one row of that class, if the node were a leaf."""


@dataclass(frozen=True)
class Majority(Objective):
    loss = "errors"
    classes: Sequence[Value]

    def choices(self, shares: Array) -> Array:
        return shares.argmax(axis=1)  # type: ignore[no-any-return]

    def outcomes(self, shares: Array) -> list[Value]:
        return [self.classes[label] for label in self.choices(shares).tolist()]

    def losses(self, shares: Array) -> Array:
        return (np.arange(shares.shape[1]) != self.choices(shares)[:, None]).astype(float)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Cutoffs(Objective):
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

    def missed_cutoffs(self, unseen: Confusion) -> dict[Value, float]:
        missed_cutoffs = {}
        for low, high, decision in zip(self.rates, [*self.rates[1:], 1], self.decisions, strict=True):
            if (rows := unseen.of(decision).sum()) and self.decisions.count(decision) == 1:
                rate = float(unseen.of(decision)[1] / rows)
                nearest = min(max(rate, low), high)
                if abs(rate - nearest) > np.sqrt(nearest * (1 - nearest) / rows):  # By a standard error.
                    missed_cutoffs[decision] = rate
        return missed_cutoffs

    def choices(self, shares: Array) -> Array:
        first_alike = np.array([self.decisions.index(each) for each in self.decisions])
        return first_alike[np.searchsorted(self.rates, shares[:, 1], side="right") - 1]

    def outcomes(self, shares: Array) -> list[Value]:
        return [self.decisions[band] for band in self.choices(shares).tolist()]

    def losses(self, shares: Array) -> Array:
        """Cost-sensitive loss: at the cutoff p, a false positive costs p and a false negative 1 - p.

        Each cutoff's loss is divided by its standard deviation, so that the cutoffs count alike.
        """
        losses = np.zeros_like(shares)
        for rate in self.rates[1:]:
            above = shares[:, 1] >= rate
            losses += np.column_stack([above * rate, ~above * (1 - rate)]) / np.sqrt(rate * (1 - rate) or 1)
        return losses


@dataclass(frozen=True)
class Score(Objective):
    """The share of class 1, judged by log loss, which also tells low risks apart."""

    loss = "log loss"  # untranslated

    def generalises(self, unseen: Confusion, gain: float) -> bool:
        return gain > 0

    def choices(self, shares: Array) -> Array:
        return shares[:, 1]

    def outcomes(self, shares: Array) -> list[Value]:
        return list(shares[:, 1].tolist())

    def losses(self, shares: Array) -> Array:
        return -np.log2(shares * (1 - SMOOTHING) + SMOOTHING / 2)
