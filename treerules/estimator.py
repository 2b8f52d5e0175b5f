"""The learner as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from treerules.data.frames import Frame, plain_cell
from treerules.data.table import Array, require_columns
from treerules.errors import DataError
from treerules.messages import _
from treerules.ruleset import RuleSet
from treerules.training.model import Model, recorded_rules
from treerules.training.settings import Settings
from treerules.training.task import MemoryData, Task, checked_weights
from treerules.training.thresholds import narrowed
from treerules.training.trees.nodes import LEAF, Nodes
from treerules.training.trees.pruning import critical_alphas, impurities

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Bunch, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(_("TreeClassifier needs scikit-learn: pip install scikit-learn")) from error


class TreeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A decision tree whose parameters are the options of `treerules.train`.

    A DataFrame may hold text, categories and missing values. An array holds numbers, in columns
    that the rules call x0, x1 and so on. Every column is used.
    """

    def __init__(
        self,
        algorithm: str = "cart",
        *,
        criterion: str | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_samples_split: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        prune: str | None = None,
        ccp_alpha: float | None = None,
        confidence: float | None = None,
        max_rules: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        categorical: Sequence[str] | None = None,
        bins: Mapping[str, Sequence[float]] | None = None,
        n_bins: int | None = None,
        fallback: str = "majority",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.prune = prune
        self.ccp_alpha = ccp_alpha
        self.confidence = confidence
        self.max_rules = max_rules
        self.class_weight = class_weight
        self.categorical = categorical
        self.bins = bins
        self.n_bins = n_bins
        self.fallback = fallback
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labelled, self.classes_ = self._labelled(X, y, sample_weight)
        self._model = Model(labelled)
        importances = self._model.importances(self._model.nodes)
        self.feature_importances_ = np.array([importances.get(name, 0.0) for name in self._names])
        return self

    def predict_proba(self, X: Any) -> Array:
        """The class shares of the node where each row ends."""
        check_is_fitted(self)
        return self._model.nodes.shares[self._stops(X, self._model.nodes)]

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        nodes = self._model.simplified
        stops = self._stops(X, nodes)
        decisions: Array = self.classes_[nodes.shares.argmax(axis=1)][stops]
        if self._model.settings.fallback == "none" and (undecided := nodes.columns[stops] != LEAF).any():
            decisions = decisions.astype(object)
            decisions[undecided] = None
        return decisions

    def to_rules(self) -> RuleSet:
        """Rules that decide exactly as `predict` does."""
        check_is_fitted(self)
        return RuleSet(recorded_rules(self._model), self._model.tree)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas`, from which each smaller tree is the best, and those trees' `impurities`."""
        labelled, _ = type(self)(**self.get_params())._labelled(X, y, sample_weight)
        settings = labelled.task.settings
        nodes = labelled.dataset().grow(settings)
        costs, splits = impurities(nodes.counts, settings.method.criterion), nodes.columns != LEAF
        alphas, steps = np.unique(np.append(critical_alphas(nodes, costs)[splits], 0), return_inverse=True)
        totals = costs[~splits].sum() + np.cumsum(np.bincount(steps[:-1], nodes.savings(costs)[splits], len(alphas)))
        return Bunch(ccp_alphas=alphas, impurities=totals / nodes.counts[0].sum())

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[MemoryData, Array]:
        if y is None:
            raise DataError(_("TreeClassifier requires y to be passed, but the target y is None"))
        frame, name = self._frame(X, reset=True), str(getattr(y, "name", None) or "y")
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame.frame, y)
        if not len(y) or pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise DataError(_("y is empty, or contains NaN or infinity; every row needs a class"))
        check_classification_targets(y)
        labels, distinct = pd.factorize(y, sort=True)
        classes = np.asarray(distinct, y.dtype)
        options = self.get_params()
        if not isinstance(self.random_state, Integral):
            options["random_state"] = check_random_state(self.random_state).randint(2**31 - 1)
        settings = Settings.of(options).with_categorical(frame.categorical)
        require_columns([*settings.categorical, *(settings.bins or ())], frame.names)
        table = frame.inferred(frame.names, {})
        table = replace(table, columns={name: narrowed(values) for name, values in table.columns.items()})
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        outcomes = ["" if value is None else value for _kind, value in map(plain_cell, classes.tolist())]
        return MemoryData(Task(name, outcomes, settings), table, labels, weights, keeps_order=True), classes

    def _frame(self, X: Any, reset: bool) -> Frame:
        as_numbers = {"dtype": [np.float64, np.float32], "order": "F", "ensure_all_finite": False}
        checks = {"skip_check_array": True} if isinstance(X, pd.DataFrame) else as_numbers
        frame = Frame(validate_data(self, X, reset=reset, **checks))
        if reset:
            self._names = frame.names
        return frame if frame.names == self._names else Frame(frame.frame.set_axis(self._names, axis=1))

    def _stops(self, X: Any, nodes: Nodes) -> Array:
        features = list(self._model.features)
        used = {column: features[column].column for column in np.unique(nodes.columns[nodes.columns != LEAF])}
        table = self._frame(X, reset=False).typed({each.name: each for each in used.values()})
        for position, column in used.items():
            features[position] = features[position].reading(table.columns[column.name])
        return nodes.stops(features, table.rows)
