"""Subtree raising: the pruning of C4.5 Release 8, where a node may also be replaced by its largest branch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from treerules.data.table import Array
from treerules.training.dataset import MemoryDataset
from treerules.training.trees.nodes import LEAF, STOP, Nodes
from treerules.training.trees.pruning import PESSIMISTIC_MARGIN, estimated_errors, prunable

# Rows, and the weight that each has here.
Cases = tuple[Array, Array]


def raise_subtrees(nodes: Nodes, dataset: MemoryDataset, confidence: float) -> Nodes:
    errors = nodes.counts.sum(axis=1) - nodes.counts.max(axis=1)
    return _Raiser(nodes.pruned(prunable(nodes, errors, 1e-3)), dataset, confidence).run()


class _Raiser:
    """Edits a copy of the nodes in place. Every split has a child of its own for each value."""

    def __init__(self, nodes: Nodes, dataset: MemoryDataset, confidence: float) -> None:
        self.nodes = replace(
            nodes, parents=nodes.parents.copy(), counts=nodes.counts.copy(), columns=nodes.columns.copy()
        )
        self.dataset = dataset
        self.confidence = confidence
        self.weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        self.scale = len(dataset) / self.weights.sum()
        self.estimates = np.zeros(len(nodes))

    def run(self) -> Nodes:
        nodes = self.nodes
        stack = [(0, (np.arange(len(self.dataset)), self.weights), False)]
        while stack:
            node, cases, children_done = stack.pop()
            nodes.counts[node] = self._count(cases)
            self.estimates[node] = as_leaf = self._estimate(nodes.counts[node])
            if nodes.columns[node] == LEAF:
                continue
            if not children_done:
                stack += [(node, cases, True), *((child, part, False) for child, part in self._branches(node, cases))]
                continue
            children = self._children(node)
            largest = children[::-1][nodes.counts[children[::-1]].sum(axis=1).argmax()]
            as_tree = self.estimates[children].sum()
            as_branch = self._estimate(np.array(list(self._leaves(largest, cases))))
            if as_leaf <= min(as_tree, as_branch) + PESSIMISTIC_MARGIN:
                nodes.columns[node] = LEAF
            elif as_branch <= as_tree + PESSIMISTIC_MARGIN:
                nodes.parents[children] = children  # A node that is its own parent is cut off.
                for field in (nodes.columns, nodes.cuts, nodes.spans):
                    field[node] = field[largest]
                nodes.parents[self._children(node)] = node
                stack.append((node, cases, False))
            else:
                self.estimates[node] = as_tree
                if nodes.edges[blanks := nodes.spans[node, 0]] != STOP:
                    nodes.edges[blanks] = children[nodes.counts[children].sum(axis=1).argmax()]
        return nodes.pruned(nodes.columns == LEAF)

    def _children(self, node: int) -> Array:
        edges = self.nodes.edges_of(node, self.dataset.features)
        return edges[2:] if self.dataset.features[self.nodes.columns[node]].levels else edges[1:]

    def _count(self, cases: Cases) -> Array:
        return np.bincount(self.dataset.labels[cases[0]], cases[1], self.dataset.classes)

    def _estimate(self, counts: Array) -> float:
        return float(estimated_errors(counts * self.scale, self.confidence).sum())

    def _branches(self, node: int, cases: Cases) -> Iterator[tuple[int, Cases]]:
        """Rows with a blank go down every branch, in proportion to the others."""
        rows, weights = cases
        feature, children = self.dataset.features[self.nodes.columns[node]], self._children(node)
        values = feature.data[rows]
        branches = values if feature.levels else np.where(np.isnan(values), -1, values > self.nodes.cuts[node])
        known = np.bincount(branches + 1, weights, len(children) + 1)[1:]
        fractions = known / known.sum() if known.any() else np.full(len(children), 1 / len(children))
        order = branches.argsort(kind="stable")
        blank, *owns = np.split(order, branches[order].searchsorted(np.arange(len(children))))
        for child, fraction, own in zip(children.tolist(), fractions.tolist(), owns, strict=True):
            here = np.union1d(own, blank) if fraction and len(blank) else own
            yield child, (rows[here], weights[here] * np.where(branches[here] < 0, fraction, 1))

    def _leaves(self, top: int, cases: Cases) -> Iterator[Array]:
        """The class weights that each leaf below `top` would have with these cases."""
        stack = [(top, cases)]
        while stack:
            node, cases = stack.pop()
            if self.nodes.columns[node] == LEAF or not len(cases[0]):
                yield self._count(cases)
            else:
                stack += self._branches(node, cases)
