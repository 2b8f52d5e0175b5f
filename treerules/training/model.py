"""A fitted tree. It keeps counts of its training rows, but no row, and no value of a column that it does not use."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property

import numpy as np

from treerules.compiler.lowering import Segment, lower
from treerules.ir.document import Document, Rule, TrainingCounts
from treerules.ir.tree import Tree
from treerules.language.printer import outcome_text
from treerules.language.provenance import with_record
from treerules.training.features import Feature
from treerules.training.metrics import Confusion
from treerules.training.settings import Settings
from treerules.training.task import LabelledData
from treerules.training.trees.conversion import NodeCounts, tree_nodes
from treerules.training.trees.fitting import Fitter
from treerules.training.trees.nodes import LEAF, Nodes
from treerules.training.trees.pruning import impurities

NO_ROWS = np.empty(0, np.int64)
# The best of some hundreds of cuts seldom gains this much by luck. The default cutoff keeps no weaker split.
CHANCE_BITS = 12

# The root's column is suspected of leaking the target if it leaves at most this share of the majority's errors.
MOST_ERRORS_LEFT = 0.03
FEWEST_ROWS = 100
FEWEST_ROWS_PER_BRANCH = 10  # Smaller branches can be pure by chance.
# It is also suspected if one branch is this pure, and holds half of the rarer of two classes, in this many rows.
PURE = 0.995
FEWEST_PURE_ROWS = 50


class Model:
    def __init__(self, labelled: LabelledData) -> None:
        dataset = labelled.dataset()
        self.task, self.is_weighted = labelled.task, dataset.is_weighted
        self.settings, self.objective = self.task.settings, self.task.objective()
        self.features = [each.take(NO_ROWS) for each in dataset.features]
        fitter = Fitter(self.settings, self.objective, CHANCE_BITS if self.task.chose_cutoff else 0)
        self.fit = fitter.fit(dataset)
        if most := self.settings.max_rules:

            def fits(nodes: Nodes) -> bool:
                simplified = self._simplify(nodes)
                return len(lower(self._tree(simplified, NodeCounts.of(simplified, dataset))).each(Rule)) <= most

            # Merging leaves fewer rules than leaves, but hardly fewer than a quarter.
            limited = fitter.largest(self.nodes, fits, 4 * most)
            if len(limited) < len(self.nodes):
                self.fit = self.fit._replace(nodes=limited, loss=None, held_out=None)
        self.simplified = self._simplify(self.nodes)  # Without the splits that change no decision.
        self.node_counts = NodeCounts.of(self.simplified, dataset)
        used = set(self.nodes.columns.tolist())
        self.features = [each if at in used else each.emptied() for at, each in enumerate(self.features)]

    @property
    def nodes(self) -> Nodes:
        return self.fit.nodes

    @property
    def has_rules(self) -> bool:
        return len(self.simplified) > 1

    @property
    def used_features(self) -> list[Feature]:
        return [self.features[column] for column in np.unique(self.simplified.columns) if column != LEAF]

    @property
    def suspected_leak(self) -> str | None:
        """A table's only column is meant to decide, so it is not suspected."""
        if len(self.features) > 1 and _root_leaks_target(self.simplified, self.node_counts):
            return str(self.features[self.simplified.columns[0]].column.name)
        return None

    @cached_property
    def tree(self) -> Tree:
        return self._tree(self.simplified, self.node_counts)

    def importances(self, nodes: Nodes) -> dict[str, float]:
        """Each column's share of the impurity that the splits remove."""
        splits = nodes.columns != LEAF
        gains = np.maximum(nodes.savings(impurities(nodes.counts, self.settings.method.criterion)), 0)
        totals = np.bincount(nodes.columns[splits], gains[splits], len(self.features))
        return {
            each.column.name: float(total / (totals.sum() or 1))
            for each, total in zip(self.features, totals, strict=True)
        }

    def confusion(self, labelled: LabelledData) -> Confusion:
        """What the rules decide for some labelled rows."""
        nodes, ends = self.simplified, labelled.read_as(self.features).ends(self.simplified)
        otherwise, decided = self.task.decision()[1], (nodes.columns == LEAF) | (self.settings.fallback == "majority")
        outcomes = zip(self.objective.outcomes(nodes.shares), decided, strict=True)
        return Confusion(ends.shape[1]).add((outcome if has_one else otherwise for outcome, has_one in outcomes), ends)

    def _simplify(self, nodes: Nodes) -> Nodes:
        return nodes.without_idle_splits(self.objective.choices(nodes.shares))

    def _tree(self, nodes: Nodes, node_counts: NodeCounts) -> Tree:
        decision, otherwise = self.task.decision()
        built = tree_nodes(
            nodes,
            self.objective.outcomes(nodes.shares),
            node_counts,
            self.features,
            self.settings.fallback == "majority",
        )
        used = [self.features[at].column for at in np.unique(nodes.columns[nodes.columns != LEAF])]
        return Tree(built, {each.name: each for each in used}, decision, otherwise)


def recorded_rules(model: Model) -> Document:
    """The model as rules, each with its training counts, under a record of how it was trained."""
    task, settings, positive = model.task, model.settings, model.task.positive
    labels = {outcome: label for label, outcome in enumerate(task.classes)}

    def counts_of(segment: Segment) -> TrainingCounts:
        label = labels[segment.outcome] if positive is None else 1
        name = segment.outcome if positive is None else task.classes[positive]
        if not segment.rows:
            return TrainingCounts(0)
        share = f", {segment.counts[label] / sum(segment.counts):.1%} {outcome_text(name)}"
        return TrainingCounts(segment.rows, f"{share} by weight" if model.is_weighted else share)  # untranslated

    stated = {"algorithm": settings.algorithm, "criterion": settings.method.criterion, "prune": settings.method.prune}
    options = [
        f"{each.name.rstrip('_')}={_text(value)}"
        for each in fields(Settings)
        if each.name not in stated and (value := getattr(settings, each.name)) != each.default
    ]
    if model.is_weighted:
        options.append("sample weights")  # untranslated
    if task.chose_cutoff:
        options.append("the default for a rare class")  # untranslated
    record = stated | {
        "options": "; ".join(options),
        "target": task.target,
        "training_rows": str(model.node_counts.rows[0]),
        "suspected_leak": model.suspected_leak or "",
    }
    return with_record(lower(model.tree, counts_of), record)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return "(" + ", ".join(f"{key}={_text(each)}" for key, each in value.items()) + ")"
    return f"({', '.join(map(str, value))})" if isinstance(value, tuple | list) else str(value)


def _root_leaks_target(nodes: Nodes, node_counts: NodeCounts) -> bool:
    """A test for target leakage: whether the top splits, on the root's column alone, get nearly every row right."""
    branches = nodes.leaves_of(nodes.columns != nodes.columns[0])
    branches = branches[node_counts.rows[branches] > 0]
    if nodes.columns[0] == LEAF or node_counts.rows[0] < max(FEWEST_ROWS, FEWEST_ROWS_PER_BRANCH * len(branches)):
        return False
    totals, counts = node_counts.counts[0], node_counts.counts[branches]
    if totals.sum() - counts.max(axis=1).sum() <= MOST_ERRORS_LEFT * (totals.sum() - totals.max()):
        return True
    rare = counts[:, totals.argmin()]
    is_telling = (rare >= PURE * counts.sum(axis=1)) & (rare >= totals.min() / 2)
    return len(totals) == 2 and bool(np.any(is_telling & (node_counts.rows[branches] >= FEWEST_PURE_ROWS)))
