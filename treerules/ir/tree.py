"""A decision tree, as a flat list of nodes."""

from collections.abc import Mapping
from dataclasses import dataclass

from treerules.ir.document import Column, Decision
from treerules.ir.sets import ValueSet
from treerules.ir.values import Value


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf or, with a column, a split whose branches lead to later nodes and do not overlap."""

    outcome: Value  # What the node decides, or would as a leaf.
    counts: tuple[float, ...] = ()  # The weight of its training rows, by class.
    column: str | None = None
    branches: tuple[tuple[ValueSet, int], ...] = ()
    rows: int = 0


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]  # The root comes first.
    columns: Mapping[str, Column]
    decision: Decision
    otherwise: Value | None = None  # The decision for a row that no branch takes.

    def decide(self, row: Mapping[str, Value | None]) -> Value | None:
        """Walk one row down the tree. None is the missing value."""
        node = self.nodes[0]
        while node.column is not None:
            value = row[node.column]
            if value in self.columns[node.column].missing_codes:
                value = None
            child = next((child for values, child in node.branches if value in values), None)
            if child is None:
                return self.otherwise
            node = self.nodes[child]
        return node.outcome
