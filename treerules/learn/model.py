"""A fitted tree. It keeps counts of its training rows, but no row, and no value of a column that it does not use."""

from functools import cached_property

import numpy as np

from treerules.compiler.lowering import lower
from treerules.ir.tree import Tree
from treerules.learn.features import Feature
from treerules.learn.fitting import Fitter
from treerules.learn.leaks import root_gives_outcome_away
from treerules.learn.nodes import LEAF, Nodes
from treerules.learn.problem import Problem
from treerules.learn.pruning import impurities
from treerules.learn.tallies import Tally
from treerules.learn.trees import Census, tree_nodes

NO_ROWS = np.empty(0, np.int64)
# The best of some hundreds of cuts seldom gains this much by luck. The default cutoff keeps no weaker split.
CHANCE_BITS = 12


class Model:
    def __init__(self, problem: Problem) -> None:
        dataset = problem.dataset()
        self.task, self.is_weighted = problem.task, dataset.is_weighted
        self.settings, self.goal = self.task.settings, self.task.goal()
        self.features = [each.take(NO_ROWS) for each in dataset.features]
        fitter = Fitter(self.settings, self.goal, CHANCE_BITS if self.task.chose_cutoff else 0)
        self.fit = fitter.fit(dataset)
        if most := self.settings.max_rules:

            def fits(nodes: Nodes) -> bool:
                return len(lower(self._tree(lean := self._lean(nodes), Census.of(lean, dataset))).rules) <= most

            # Merging leaves fewer rules than leaves, but hardly fewer than a quarter.
            limited = fitter.largest(self.nodes, fits, 4 * most)
            if len(limited) < len(self.nodes):
                self.fit = self.fit._replace(nodes=limited, loss=None, held_out=None)
        self.lean_nodes = self._lean(self.nodes)  # These decide the same, without the splits that change nothing.
        self.census = Census.of(self.lean_nodes, dataset)
        used = set(self.nodes.columns.tolist())
        self.features = [each if at in used else each.emptied() for at, each in enumerate(self.features)]

    @property
    def nodes(self) -> Nodes:
        return self.fit.nodes

    @property
    def has_rules(self) -> bool:
        return len(self.lean_nodes) > 1

    @property
    def used_features(self) -> list[Feature]:
        return [self.features[column] for column in np.unique(self.lean_nodes.columns) if column != LEAF]

    @property
    def suspected_leak(self) -> str | None:
        """A table's only column is meant to decide, so it is not suspected."""
        if len(self.features) > 1 and root_gives_outcome_away(self.lean_nodes, self.census):
            return str(self.features[self.lean_nodes.columns[0]].column.name)
        return None

    @cached_property
    def tree(self) -> Tree:
        return self._tree(self.lean_nodes, self.census)

    def importances(self, nodes: Nodes) -> dict[str, float]:
        """Each column's share of the impurity that the splits remove."""
        splits = nodes.columns != LEAF
        gains = np.maximum(nodes.savings(impurities(nodes.counts, self.settings.method.criterion)), 0)
        totals = np.bincount(nodes.columns[splits], gains[splits], len(self.features))
        return {
            each.column.name: float(total / (totals.sum() or 1))
            for each, total in zip(self.features, totals, strict=True)
        }

    def tally(self, problem: Problem) -> Tally:
        """What the rules decide for some labelled rows."""
        nodes, ends = self.lean_nodes, problem.read_as(self.features).ends(self.lean_nodes)
        otherwise, decided = self.task.decision()[1], (nodes.columns == LEAF) | (self.settings.fallback == "majority")
        outcomes = zip(self.goal.outcomes(nodes.shares), decided, strict=True)
        return Tally(ends.shape[1]).add((outcome if has_one else otherwise for outcome, has_one in outcomes), ends)

    def _lean(self, nodes: Nodes) -> Nodes:
        return nodes.without_idle_splits(self.goal.choices(nodes.shares))

    def _tree(self, nodes: Nodes, census: Census) -> Tree:
        decision, otherwise = self.task.decision()
        built = tree_nodes(
            nodes, self.goal.outcomes(nodes.shares), census, self.features, self.settings.fallback == "majority"
        )
        used = [self.features[at].column for at in np.unique(nodes.columns[nodes.columns != LEAF])]
        return Tree(built, {each.name: each for each in used}, decision, otherwise)
