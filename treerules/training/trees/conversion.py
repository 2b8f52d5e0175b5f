"""Flat nodes to the tree that rules are lowered from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.tree import Node
from treerules.ir.values import Value
from treerules.training.dataset import Dataset
from treerules.training.features import Feature
from treerules.training.trees.nodes import LEAF, STOP, Nodes


class NodeCounts(NamedTuple):
    """The training rows that pass each node: their number, and their sample weights by class."""

    rows: Array
    counts: Array

    @classmethod
    def of(cls, nodes: Nodes, dataset: Dataset) -> "NodeCounts":
        rows = dataset.class_counts(nodes, weighted=False)
        counts = dataset.class_counts(nodes) if dataset.is_weighted else rows
        return cls(rows.sum(axis=1).astype(np.int64), counts)


def tree_nodes(
    nodes: Nodes, outcomes: Sequence[Value], node_counts: NodeCounts, features: Sequence[Feature], majority: bool
) -> tuple[Node, ...]:
    """With `majority`, a value that has no branch gets the outcome of the node where it stops."""
    rows, counts = node_counts.rows.tolist(), node_counts.counts.tolist()
    built: list[Node] = []
    added: list[Node] = []  # Leaves that have no node of their own.

    def leaf(outcome: Value) -> int:
        added.append(Node(outcome))
        return len(nodes) + len(added) - 1

    for node, (column, outcome) in enumerate(zip(nodes.columns.tolist(), outcomes, strict=True)):
        if column == LEAF:
            built.append(Node(outcome, tuple(counts[node]), rows=rows[node]))
            continue
        branches: list[tuple[ValueSet, int]] = []
        taken: ValueSet = features[column].values_of([]) if features[column].levels else Numbers()
        for child, values in branches_of(nodes, node, features):
            if isinstance(values, Numbers) and features[column].edges and not rows[child]:
                branches += [(each, leaf(outcomes[child])) for each in _ranges(values)]
            else:
                branches.append((values, child))
            if majority:
                taken |= values
        if majority and ~taken:
            branches.append((~taken, leaf(outcome)))
        built.append(Node(outcome, tuple(counts[node]), features[column].column.name, tuple(branches), rows[node]))
    return (*built, *added)


def branches_of(nodes: Nodes, node: int, features: Sequence[Feature]) -> Iterator[tuple[int, ValueSet]]:
    feature = features[nodes.columns[node]]
    blank, *edges = nodes.edges_of(node, features).tolist()
    if not feature.levels:
        cuts = () if math.isinf(cut := float(nodes.cuts[node])) and cut > 0 else (cut,)
        yield edges[0], Numbers(cuts, True, blank == edges[0])
        yield edges[1], Numbers(cuts, False, blank == edges[1])
        return
    levels: dict[int, list[int]] = defaultdict(list)
    for level, child in enumerate(edges[1:]):
        levels[child].append(level)
    for child in sorted({*levels, blank} - {STOP}):
        yield child, feature.values_of(levels[child]).with_missing(child == blank)


def _ranges(numbers: Numbers) -> Iterator[Numbers]:
    for low, high in numbers.intervals():
        yield Numbers(tuple(end for end in (low, high) if end is not None), lowest=low is None)
