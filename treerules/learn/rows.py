"""What fitting asks of labelled rows, whether they are in memory or in a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from treerules.learn.features import Feature
from treerules.learn.growing import Observer
from treerules.learn.nodes import Nodes
from treerules.learn.settings import Settings
from treerules.tables.table import Array


class Rows(ABC):
    features: Sequence[Feature]
    class_weights: Array

    @property
    def classes(self) -> int:
        return len(self.class_weights)

    def tally(self, nodes: Nodes, weighted: bool = True) -> Array:
        """As `ends`, for the rows that pass each node on their one path."""
        return nodes.summed_upwards(self.ends(nodes, weighted))

    @property
    @abstractmethod
    def is_weighted(self) -> bool:
        """Whether there are sample weights."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def ends(self, nodes: Nodes, weighted: bool = True) -> Array:
        """By node and class, the sample weight of the rows that end there, or their number."""

    @abstractmethod
    def grow(self, settings: Settings, observer: Observer | None = None) -> Nodes: ...

    @abstractmethod
    def has_distinct(self, count: int) -> bool:
        """Whether at least this many rows differ from each other."""

    @abstractmethod
    def folds(self, count: int, seed: int, repeats: int = 1) -> Iterator[tuple[Self, Self]]:
        """Rows to train on and rows held out, where each repeat holds every row out once."""

    @abstractmethod
    def holdout(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rest of the rows, and this share of them."""
