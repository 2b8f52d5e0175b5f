"""What every kind of table offers, whether or not it fits in memory."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from treerules.ir.rules import Column
from treerules.ir.values import Kind, Value
from treerules.tables.table import Array, Table, require_columns

PART_CELLS = 1_500_000


class Part(ABC):
    """Rows that are in memory."""

    @abstractmethod
    def typed(self, columns: Mapping[str, Column]) -> Table:
        """By the types that rules ask for."""

    @abstractmethod
    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        """By the types that the cells show. A kind of NUMBER insists on numbers, and TEXT is for categories."""

    @abstractmethod
    def labels(self, name: str) -> tuple[list[Value], Array]:
        """A column's distinct cells, and each row's position among them, or -1 for a blank."""

    @abstractmethod
    def cells(self) -> Any:
        """Every column as it came, in an Arrow table."""


class TableSource(ABC):
    name = "the table"
    path: str | None = None
    names: list[str]
    missing: Sequence[str] = ()  # What the user said stands for a blank.

    @abstractmethod
    def parts(self, names: Collection[str] | None = None) -> Iterator[Part]:
        """The rows in order, in at least one part. Only the named columns need be there."""

    @abstractmethod
    def whole(self) -> Part:
        """All the rows at once."""

    @property
    @abstractmethod
    def sha256(self) -> str: ...

    @property
    @abstractmethod
    def booleans(self) -> list[str]:
        """The columns that hold TRUE and FALSE."""

    @property
    def categorical(self) -> list[str]:
        """The columns that are categories even if they hold numbers."""
        return []

    def expect_rereading(self) -> None:  # noqa: B027
        """Lets a table that is slow to read keep its rows in memory."""

    def require(self, names: Iterable[str]) -> None:
        require_columns(names, self.names, self.name)

    def classes(self, labels: Sequence[Value], outcomes: Collection[Value] = ()) -> list[Value | None]:
        """The class that each of a target's labels stands for. One of the rules' `outcomes` is never a blank."""
        return whole_classes(labels)

    def typed(self, columns: Mapping[str, Column]) -> Table:
        return self.whole().typed(columns)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        return self.whole().inferred(names, kinds, missing)


def whole_classes(labels: Sequence[Value]) -> list[Value | None]:
    """pandas makes floats of the labels 0 and 1 as soon as one is missing."""
    are_whole = all(isinstance(each, float) and each.is_integer() for each in labels)
    return [int(each) if are_whole else each for each in labels]
