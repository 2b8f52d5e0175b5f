"""Growing and pruning a tree as the settings ask.

In cost-complexity pruning, alpha is the cost of a leaf. Each split has a critical alpha from which it is pruned
away, and the trees that a rising alpha leaves are the pruning path.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.training.dataset import Dataset, MemoryDataset
from treerules.training.metrics import Confusion
from treerules.training.objectives import Objective
from treerules.training.settings import Settings
from treerules.training.trees.nodes import LEAF, Nodes
from treerules.training.trees.pruning import (
    DEFAULT_CONFIDENCE,
    PESSIMISTIC_MARGIN,
    critical_alphas,
    estimated_errors,
    impurities,
    prunable,
)
from treerules.training.trees.subtree_raising import raise_subtrees

FOLDS = 5
# Small tables repeat the folds, up to this often, until about this many rows have been held out.
MOST_REPEATS = 5
ENOUGH_HELD_OUT = 10_000
# Below this many distinct rows, held-out rows say nothing, so the tree is left whole.
FEWEST_TO_HOLD_OUT = 20
REDUCED_ERROR_SHARE = 1 / 3
# A node's cost on the pruning path is a blend of its loss and this share of its impurity.
IMPURITY_SHARE = 0.3
# The smallest tree within this many standard errors of the best is taken.
STANDARD_ERRORS = 0.5
# Each further leaf must save, on held-out rows, this share of the errors that are left, or this many rows if fewer.
LEAST_SAVED_SHARE = 0.005
ENOUGH_SAVED_ROWS = 3
# A rate needs rows behind it: by default a leaf has 1% of them, up to this many.
RATE_LEAF_ROWS = 50


class Fit(NamedTuple):
    nodes: Nodes
    grown: Nodes  # Before pruning.
    path_losses: Array | None = None  # The held-out loss at each alpha of the grown tree's path, if rows were held out.
    loss: float | None = None  # That of `nodes`.
    held_out: Confusion | None = None  # From the pruning folds, where there were any.


class Fold(NamedTuple):
    nodes: Nodes
    to_leaf: Array  # The nodes that pruning turns into leaves.
    counts: Array  # The held-out rows that pass through each node, by class.


class Validation(NamedTuple):
    """How pruned trees did on held-out rows."""

    confusion: Confusion
    loss: float
    generalises: bool


@dataclass(frozen=True)
class Fitter:
    settings: Settings
    objective: Objective
    leaf_bits: float = 0  # The information about the rows' classes that each further leaf must gain.

    def fit(self, dataset: Dataset) -> Fit:
        settings, method = self.settings, self.settings.method
        if settings.holds_rows_out and not dataset.has_distinct(FEWEST_TO_HOLD_OUT):
            return replace(self, settings=replace(settings, prune="none")).fit(dataset)
        if method.prune == "reduced-error":
            return self._reduced_error(dataset)
        full = self.grow(dataset)
        if settings.holds_rows_out:
            return self._cross_validated(full, dataset)
        if settings.ccp_alpha:
            return Fit(full.pruned(self.critical_alphas(full) <= settings.ccp_alpha), full)
        return Fit(self._pessimistic(full, dataset) if method.prune == "pessimistic" else full, full)

    def grow(self, dataset: Dataset) -> Nodes:
        nodes = dataset.grow(self.growth_settings(dataset))
        if self.leaf_bits:
            bits = impurities(nodes.counts, "entropy") * len(dataset) / nodes.weight
            nodes = nodes.pruned(prunable(nodes, bits + self.leaf_bits))
        return self._recounted(nodes, dataset) if self.settings.by_rate else nodes

    def growth_settings(self, dataset: Dataset) -> Settings:
        if not self.settings.by_rate or self.settings.min_samples_leaf:
            return self.settings
        return replace(self.settings, min_samples_leaf=int(np.clip(len(dataset) // 100, 1, RATE_LEAF_ROWS)))

    def largest(self, nodes: Nodes, fits: Callable[[Nodes], bool], most_splits: int) -> Nodes:
        """The largest subtree that `fits`, by binary search over the splits in order of critical alpha."""
        splits = np.flatnonzero(nodes.columns != LEAF)
        order = splits[np.argsort(-self._blended_alphas(nodes)[splits], kind="stable")]

        def first(count: int) -> Nodes:
            return nodes.pruned(~np.isin(np.arange(len(nodes)), order[:count]))

        fitting, too_many = 0, min(len(order), most_splits) + 1
        while fitting + 1 < too_many:
            middle = (fitting + too_many) // 2
            if fits(first(middle)):
                fitting = middle
            else:
                too_many = middle
        return first(fitting)

    def critical_alphas(self, nodes: Nodes) -> Array:
        """Each split's critical alpha. A given `ccp_alpha` is in units of impurity, as in scikit-learn."""
        if self.settings.ccp_alpha:
            return critical_alphas(nodes, impurities(nodes.counts, self.settings.method.criterion))
        return self._blended_alphas(nodes)

    def losses(self, nodes: Nodes, counts: Array, power: int = 1) -> Array:
        """What these rows would lose at each node, if it were a leaf."""
        return (counts * self.objective.losses(nodes.shares) ** power).sum(axis=1)  # type: ignore[no-any-return]

    def _reduced_error(self, dataset: Dataset) -> Fit:
        growing, held = dataset.holdout(REDUCED_ERROR_SHARE, self.settings.random_state)
        full = self.grow(growing)
        counts = self._class_counts(full, held)
        losses = self.losses(full, counts)
        to_leaf = prunable(full, losses)
        to_leaf |= not self._validate([Fold(full, to_leaf, counts)], held).generalises
        full = self._recounted(full, dataset) if self.settings.by_rate else full
        critical, shares = self._blended_alphas(full), losses / (counts[0].sum() or 1)
        path_losses = along_path(full, critical, shares, path_alphas(critical))
        return Fit(full.pruned(to_leaf), full, path_losses, float(shares[0] - _saved(full, to_leaf, shares)))

    def _pessimistic(self, full: Nodes, dataset: Dataset) -> Nodes:
        confidence = self.settings.confidence or DEFAULT_CONFIDENCE
        if self.settings.method.release8:
            assert isinstance(dataset, MemoryDataset)  # Only rows in memory can be sent down another branch.
            return raise_subtrees(full, dataset, confidence)
        errors = estimated_errors(full.counts * (len(dataset) / full.counts[0].sum()), confidence)
        return full.pruned(prunable(full, errors, PESSIMISTIC_MARGIN))

    def _cross_validated(self, full: Nodes, dataset: Dataset) -> Fit:
        critical = self._blended_alphas(full)
        alphas = path_alphas(critical)
        if len(alphas) == 1:
            return Fit(full.pruned(critical <= 0), full)
        repeats = int(np.clip(ENOUGH_HELD_OUT // len(dataset), 1, MOST_REPEATS))
        grown, sums = [], np.zeros((2, len(alphas)))  # Of the held-out losses, and of their squares.
        for training, held in dataset.folds(FOLDS, self.settings.random_state, repeats):
            nodes = self.grow(training)
            own_critical, counts = self._blended_alphas(nodes), self._class_counts(nodes, held)
            sums += [along_path(nodes, own_critical, self.losses(nodes, counts, power), alphas) for power in (1, 2)]
            grown.append((nodes, own_critical, counts))
        path_losses, squares = sums / sum(counts[0].sum() for _, _, counts in grown)
        leaves = along_path(full, critical, np.ones(len(full)), alphas)
        alpha = alphas[self._chosen(path_losses[:-1], squares[:-1], leaves[:-1], len(dataset))]

        def validate(alpha: float, decisions: int) -> Validation:
            folds = [
                Fold(nodes, self._keeping_decisions(nodes, own <= alpha, decisions), counts)
                for nodes, own, counts in grown
            ]
            return self._validate(folds, dataset)

        # Try to keep a leaf for every cutoff's decision. If their held-out rates miss the cutoffs, keep only two.
        for decisions in dict.fromkeys([self.objective.decisions_wanted, 2]):
            if not self.objective.missed_cutoffs((validation := validate(alpha, decisions)).confusion):
                break
        if not validation.generalises:
            alpha, decisions = np.inf, 1
            validation = validate(alpha, decisions)
        nodes = full.pruned(self._keeping_decisions(full, critical <= alpha, decisions))
        return Fit(nodes, full, path_losses, validation.loss, validation.confusion)

    def _chosen(self, losses: Array, squares: Array, leaves: Array, rows: int) -> int:
        """Breiman's standard-error rule, from each tree's mean held-out loss, mean squared loss, and size."""
        best = losses.argmin()
        if self.settings.by_rate:  # Rates gain little against a rare class's noise, so any slack would lose them.
            return int(np.flatnonzero(losses <= losses[best] + 1e-12)[-1])
        error = np.sqrt(max(squares[best] - losses[best] ** 2, 0) / rows)
        near_best = np.flatnonzero(losses <= losses[best] + STANDARD_ERRORS * error + 1e-12)[-1]
        leaf_cost = min(LEAST_SAVED_SHARE * losses[best], ENOUGH_SAVED_ROWS / rows)
        return int(max(near_best, (losses + leaf_cost * leaves).argmin()))

    def _validate(self, folds: Sequence[Fold], held: Dataset) -> Validation:
        """`held` has all the folds' rows, each once, however often the folds repeat."""
        class_weights = 1 if self.settings.by_rate else np.where(held.class_weights, held.class_weights, 1)
        confusion, loss, weight, gain, variance = Confusion(held.classes), 0.0, 0.0, 0.0, 0.0
        for nodes, to_leaf, counts in folds:
            leaves = nodes.leaves_of(to_leaf)
            losses, rows = self.objective.losses(nodes.shares[leaves]), counts[leaves] / class_weights
            savings = (self.objective.losses(nodes.shares[:1]) - losses) * class_weights
            confusion.add(self.objective.outcomes(nodes.shares[leaves]), rows)
            loss, weight = loss + (counts[leaves] * losses).sum(), weight + counts[0].sum()
            gain, variance = gain + (rows * savings).sum(), variance + (rows * savings**2).sum()
        scale = len(held) / (confusion.totals.sum() or 1)
        confusion, errors = confusion.scaled(scale), gain * np.sqrt(scale / variance) if variance else 0.0
        return Validation(confusion, float(loss / (weight or 1)), self.objective.generalises(confusion, errors))

    def _keeping_decisions(self, nodes: Nodes, to_leaf: Array, decisions: int) -> Array:
        """Undo just enough of a pruning for the leaves to give this many different decisions.

        Each round restores the path to a node with a lost decision: the one that saves most loss per restored split.
        """
        choices, losses = self.objective.choices(nodes.shares), self.objective.losses(nodes.shares)
        wanted = min(decisions, len(np.unique(choices[nodes.columns == LEAF])))
        while len(given := np.unique(choices[nodes.leaves_of(to_leaf)])) < wanted:
            kept = nodes.kept_by(to_leaf)
            lost = np.flatnonzero(~np.isin(choices, given) & ~kept)
            tops, splits = lost.copy(), np.zeros(len(lost))
            while (below := ~kept[tops]).any():
                tops[below], splits = nodes.parents[tops[below]], splits + below
            node = lost[((nodes.counts[lost] * (losses[tops] - losses[lost])).sum(axis=1) / splits).argmax()]
            to_leaf = to_leaf | ~kept
            while node:
                node = nodes.parents[node]
                to_leaf[node] = False
        return to_leaf

    def _blended_alphas(self, nodes: Nodes) -> Array:
        impurity = impurities(nodes.counts, self.settings.method.criterion)
        costs = (1 - IMPURITY_SHARE) * self.losses(nodes, nodes.counts) + IMPURITY_SHARE * impurity
        return critical_alphas(nodes, costs)

    def _class_counts(self, nodes: Nodes, dataset: Dataset) -> Array:
        return dataset.class_counts(nodes) * (1 if self.settings.by_rate else dataset.class_weights)

    def _recounted(self, nodes: Nodes, dataset: Dataset) -> Nodes:
        """Rates are those of the rows that each rule really takes, without class weights."""
        return replace(nodes, counts=self._class_counts(nodes, dataset))


def path_alphas(critical: Array) -> Array:
    """An alpha for each tree on the path: the geometric mean of its range. The last leaves the bare root."""
    steps = np.unique(np.append(critical, 0))
    return np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)


def _saved(nodes: Nodes, to_leaf: Array, losses: Array) -> float:
    """The loss that is saved by the splits that a pruning keeps."""
    return float(nodes.savings(losses)[nodes.kept_by(to_leaf) & ~to_leaf].sum())


def along_path(nodes: Nodes, critical: Array, losses: Array, alphas: Array) -> Array:
    """The loss of the tree that each alpha leaves."""
    by_last_alpha = np.bincount(np.searchsorted(alphas, critical), nodes.savings(losses), len(alphas) + 1)
    return losses[0] - np.cumsum(by_last_alpha[::-1])[-2::-1]  # type: ignore[no-any-return]
