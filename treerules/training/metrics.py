"""Rows counted by the decision that they get and the class that they have."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from treerules.data.table import Array
from treerules.ir.values import Value
from treerules.training.trees.pruning import impurities
from treerules.util import classification

# How many standard deviations a normal variable exceeds by chance once in a hundred.
ONE_IN_A_HUNDRED = 2.326


class Confusion:
    """A confusion matrix, as class weights by decision. None stands for no decision, which is never right."""

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.counts: dict[Value | None, Array] = {}

    def add(self, decisions: Iterable[Value | None], counts: Iterable[Array]) -> "Confusion":
        for decision, each in zip(decisions, counts, strict=True):
            if each.any():
                self.counts[decision] = self.of(decision) + each
        return self

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.classes).add(
            [*self.counts, *other.counts], [*self.counts.values(), *other.counts.values()]
        )

    def scaled(self, factors: Array | float) -> "Confusion":
        return Confusion(self.classes).add(self.counts, [each * factors for each in self.counts.values()])

    def of(self, decision: Value | None) -> Array:
        return self.counts.get(decision, np.zeros(self.classes))

    @property
    def totals(self) -> Array:
        return sum(self.counts.values(), np.zeros(self.classes))

    def matrix(self, classes: Sequence[Value]) -> Array:
        """A row for each class as a decision, and then one for each other decision."""
        return np.array([self.of(decision) for decision in dict.fromkeys([*classes, *self.counts])])

    def accuracy(self, classes: Sequence[Value]) -> float:
        return classification.accuracy(self.matrix(classes))

    def recall(self, classes: Sequence[Value]) -> dict[Value, float | None]:
        recalls = classification.recall(self.matrix(classes)).tolist()
        return {name: None if math.isnan(each) else each for name, each in zip(classes, recalls, strict=True)}

    def is_beyond_chance(self) -> bool:
        """A G-test, at the 1% level, of whether rows that get different decisions differ in class."""
        freedom = (len(self.counts) - 1) * (np.count_nonzero(self.totals) - 1)
        if freedom <= 0:
            return False
        bits = impurities(self.totals, "entropy") - impurities(np.array(list(self.counts.values())), "entropy").sum()
        variance = 2 / (9 * freedom)  # Wilson and Hilferty's approximation of the chi-squared quantile.
        return bool(math.log(4) * bits > freedom * (1 - variance + ONE_IN_A_HUNDRED * math.sqrt(variance)) ** 3)

    def auc(self) -> float | None:
        """For scores: the chance that a row of class 1 scores above one of class 0."""
        scores = sorted(each for each in self.counts if isinstance(each, float))
        others, positives = np.array([self.counts[score] for score in scores]).reshape(-1, 2).T
        pairs = others.sum() * positives.sum()
        return float(positives @ (np.cumsum(others) - others / 2) / pairs) if pairs else None
