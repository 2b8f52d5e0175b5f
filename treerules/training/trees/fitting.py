"""Growing and pruning a tree as the settings ask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.training.dataset import Dataset, Rows
from treerules.training.metrics import Tally
from treerules.training.objectives import Goal
from treerules.training.settings import Settings
from treerules.training.trees.nodes import LEAF, Nodes
from treerules.training.trees.pruning import (
    DEFAULT_CONFIDENCE,
    PESSIMISTIC_MARGIN,
    collapse_points,
    estimated_errors,
    impurities,
    needless,
)
from treerules.training.trees.subtree_raising import raise_subtrees

FOLDS = 5
# Small tables repeat the folds, up to this often, until about this many rows have been held out.
MOST_REPEATS = 5
ENOUGH_HELD_OUT = 10_000
# Below this many distinct rows, held-out rows say nothing, so the tree is left whole.
FEWEST_TO_HOLD_OUT = 20
REDUCED_ERROR_SHARE = 1 / 3
# The path orders splits by the loss that they save, and by this much of the impurity.
IMPURITY_SHARE = 0.3
# The smallest tree within this many standard errors of the best is taken.
STANDARD_ERRORS = 0.5
# Each further leaf must save, on held-out rows, this share of the errors that are left, or else this many rows.
LEAST_SAVED_SHARE = 0.005
ENOUGH_SAVED_ROWS = 3
# A rate needs rows behind it: by default a leaf has 1% of them, up to this many.
RATE_LEAF_ROWS = 50


class Fit(NamedTuple):
    nodes: Nodes
    grown: Nodes  # Before pruning.
    path_losses: Array | None = None  # The held-out loss at each price of the grown tree's path, if rows were held out.
    loss: float | None = None  # That of `nodes`.
    held_out: Tally | None = None  # From the pruning folds, where there were any.


class Fold(NamedTuple):
    nodes: Nodes
    to_leaf: Array  # How they are pruned.
    counts: Array  # Of the held-out rows that pass each.


class Trial(NamedTuple):
    """How pruned trees did on held-out rows."""

    tally: Tally
    loss: float
    is_borne_out: bool


@dataclass(frozen=True)
class Fitter:
    settings: Settings
    goal: Goal
    leaf_bits: float = 0  # The information about the rows' classes that each further leaf must gain.

    def fit(self, dataset: Rows) -> Fit:
        settings, method = self.settings, self.settings.method
        if settings.holds_rows_out and not dataset.has_distinct(FEWEST_TO_HOLD_OUT):
            return replace(self, settings=replace(settings, prune="none")).fit(dataset)
        if method.prune == "reduced-error":
            return self._reduced_error(dataset)
        full = self.grow(dataset)
        if settings.holds_rows_out:
            return self._cross_validated(full, dataset)
        if settings.ccp_alpha:
            return Fit(full.pruned(self.points(full) <= settings.ccp_alpha), full)
        return Fit(self._pessimistic(full, dataset) if method.prune == "pessimistic" else full, full)

    def grow(self, dataset: Rows) -> Nodes:
        nodes = dataset.grow(self.growth_settings(dataset))
        if self.leaf_bits:
            bits = impurities(nodes.counts, "entropy") * len(dataset) / nodes.weight
            nodes = nodes.pruned(needless(nodes, bits + self.leaf_bits))
        return self._recounted(nodes, dataset) if self.settings.by_rate else nodes

    def growth_settings(self, dataset: Rows) -> Settings:
        if not self.settings.by_rate or self.settings.min_samples_leaf:
            return self.settings
        return replace(self.settings, min_samples_leaf=int(np.clip(len(dataset) // 100, 1, RATE_LEAF_ROWS)))

    def largest(self, nodes: Nodes, fits: Callable[[Nodes], bool], most_splits: int) -> Nodes:
        """Splits are taken in order of worth for as long as the tree fits."""
        splits = np.flatnonzero(nodes.columns != LEAF)
        order = splits[np.argsort(-self._points(nodes)[splits], kind="stable")]

        def first(count: int) -> Nodes:
            return nodes.pruned(~np.isin(np.arange(len(nodes)), order[:count]))

        fitting, too_many = 0, min(len(order), most_splits) + 1
        while fitting + 1 < too_many:
            middle = (fitting + too_many) // 2
            fitting, too_many = (middle, too_many) if fits(first(middle)) else (fitting, middle)
        return first(fitting)

    def points(self, nodes: Nodes) -> Array:
        """The pruning path: for each split, the price of a leaf from which it is pruned away."""
        if self.settings.ccp_alpha:
            return collapse_points(nodes, impurities(nodes.counts, self.settings.method.criterion))
        return self._points(nodes)

    def losses(self, nodes: Nodes, counts: Array, power: int = 1) -> Array:
        """What these rows would lose at each node, if it were a leaf."""
        return (counts * self.goal.losses(nodes.shares) ** power).sum(axis=1)  # type: ignore[no-any-return]

    def _reduced_error(self, dataset: Rows) -> Fit:
        growing, held = dataset.holdout(REDUCED_ERROR_SHARE, self.settings.random_state)
        full = self.grow(growing)
        counts = self._tally(full, held)
        losses = self.losses(full, counts)
        to_leaf = needless(full, losses)
        to_leaf |= not self._trial([Fold(full, to_leaf, counts)], held).is_borne_out
        full = self._recounted(full, dataset) if self.settings.by_rate else full
        points, shares = self._points(full), losses / (counts[0].sum() or 1)
        path_losses = along_path(full, points, shares, prices_of(points))
        return Fit(full.pruned(to_leaf), full, path_losses, float(shares[0] - _saved(full, to_leaf, shares)))

    def _pessimistic(self, full: Nodes, dataset: Rows) -> Nodes:
        confidence = self.settings.confidence or DEFAULT_CONFIDENCE
        if self.settings.method.release8:
            assert isinstance(dataset, Dataset)  # Only rows in memory can be sent down another branch.
            return raise_subtrees(full, dataset, confidence)
        errors = estimated_errors(full.counts * (len(dataset) / full.counts[0].sum()), confidence)
        return full.pruned(needless(full, errors, PESSIMISTIC_MARGIN))

    def _cross_validated(self, full: Nodes, dataset: Rows) -> Fit:
        points = self._points(full)
        prices = prices_of(points)
        if len(prices) == 1:
            return Fit(full.pruned(points <= 0), full)
        repeats = int(np.clip(ENOUGH_HELD_OUT // len(dataset), 1, MOST_REPEATS))
        grown, sums = [], np.zeros((2, len(prices)))  # Of the held-out losses, and of their squares.
        for training, held in dataset.folds(FOLDS, self.settings.random_state, repeats):
            nodes = self.grow(training)
            own_points, counts = self._points(nodes), self._tally(nodes, held)
            sums += [along_path(nodes, own_points, self.losses(nodes, counts, power), prices) for power in (1, 2)]
            grown.append((nodes, own_points, counts))
        path_losses, squares = sums / sum(counts[0].sum() for _, _, counts in grown)
        leaves = along_path(full, points, np.ones(len(full)), prices)
        price = prices[self._chosen(path_losses[:-1], squares[:-1], leaves[:-1], len(dataset))]

        def trial_of(price: float, decisions: int) -> Trial:
            folds = [Fold(nodes, self._sparing(nodes, own <= price, decisions), counts) for nodes, own, counts in grown]
            return self._trial(folds, dataset)

        # Every cutoff keeps a segment if the folds bear such segments out. Otherwise two decisions will do, or one.
        for decisions in dict.fromkeys([self.goal.decisions_wanted, 2]):
            if not self.goal.doubts((trial := trial_of(price, decisions)).tally):
                break
        if not trial.is_borne_out:
            price, decisions = np.inf, 1
            trial = trial_of(price, decisions)
        nodes = full.pruned(self._sparing(full, points <= price, decisions))
        return Fit(nodes, full, path_losses, trial.loss, trial.tally)

    def _chosen(self, losses: Array, squares: Array, leaves: Array, rows: int) -> int:
        """A position on the path, from each tree's mean held-out loss, the mean of its square, and its size."""
        best = losses.argmin()
        if self.settings.by_rate:  # Rates gain little against a rare class's noise, so any slack would lose them.
            return int(np.flatnonzero(losses <= losses[best] + 1e-12)[-1])
        error = np.sqrt(max(squares[best] - losses[best] ** 2, 0) / rows)
        near_best = np.flatnonzero(losses <= losses[best] + STANDARD_ERRORS * error + 1e-12)[-1]
        leaf_cost = min(LEAST_SAVED_SHARE * losses[best], ENOUGH_SAVED_ROWS / rows)
        return int(max(near_best, (losses + leaf_cost * leaves).argmin()))

    def _trial(self, folds: Sequence[Fold], held: Rows) -> Trial:
        """`held` has all the folds' rows, each once, however often the folds repeat."""
        class_weights = 1 if self.settings.by_rate else np.where(held.class_weights, held.class_weights, 1)
        tally, loss, weight, gain, variance = Tally(held.classes), 0.0, 0.0, 0.0, 0.0
        for nodes, to_leaf, counts in folds:
            leaves = nodes.leaves_of(to_leaf)
            losses, rows = self.goal.losses(nodes.shares[leaves]), counts[leaves] / class_weights
            savings = (self.goal.losses(nodes.shares[:1]) - losses) * class_weights
            tally.add(self.goal.outcomes(nodes.shares[leaves]), rows)
            loss, weight = loss + (counts[leaves] * losses).sum(), weight + counts[0].sum()
            gain, variance = gain + (rows * savings).sum(), variance + (rows * savings**2).sum()
        scale = len(held) / (tally.totals.sum() or 1)
        tally, errors = tally.scaled(scale), gain * np.sqrt(scale / variance) if variance else 0.0
        return Trial(tally, float(loss / (weight or 1)), self.goal.is_borne_out(tally, errors))

    def _sparing(self, nodes: Nodes, to_leaf: Array, decisions: int) -> Array:
        """The pruning, less the splits that it takes to keep this many different decisions.

        For a decision that would be lost, it opens the way to the node that saves most loss for each split.
        """
        choices, losses = self.goal.choices(nodes.shares), self.goal.losses(nodes.shares)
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

    def _points(self, nodes: Nodes) -> Array:
        impurity = impurities(nodes.counts, self.settings.method.criterion)
        costs = (1 - IMPURITY_SHARE) * self.losses(nodes, nodes.counts) + IMPURITY_SHARE * impurity
        return collapse_points(nodes, costs)

    def _tally(self, nodes: Nodes, dataset: Rows) -> Array:
        return dataset.tally(nodes) * (1 if self.settings.by_rate else dataset.class_weights)

    def _recounted(self, nodes: Nodes, dataset: Rows) -> Nodes:
        """Rates are those of the rows that each rule really takes, without class weights."""
        return replace(nodes, counts=self._tally(nodes, dataset))


def prices_of(points: Array) -> Array:
    """A price inside each step of the path. The last leaves the bare root."""
    steps = np.unique(np.append(points, 0))
    return np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)


def _saved(nodes: Nodes, to_leaf: Array, losses: Array) -> float:
    """By the splits that a pruning keeps."""
    return float(nodes.savings(losses)[nodes.kept_by(to_leaf) & ~to_leaf].sum())


def along_path(nodes: Nodes, points: Array, losses: Array, prices: Array) -> Array:
    """The loss of the tree that each price leaves."""
    by_last_price = np.bincount(np.searchsorted(prices, points), nodes.savings(losses), len(prices) + 1)
    return losses[0] - np.cumsum(by_last_price[::-1])[-2::-1]  # type: ignore[no-any-return]
