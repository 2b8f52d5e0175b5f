"""A scikit-learn tree, with its preprocessing, as a tree on the raw columns."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import tree as trees
from sklearn.pipeline import Pipeline

from treerules.compiler.formulas import exactly
from treerules.data.frames import plain_cell
from treerules.data.table import Array, Table, find_class
from treerules.errors import ModelError, OptionError
from treerules.importers.feature_maps import DOUBLE, FeatureMap, cut_between_singles, everything, last_double, retyped
from treerules.importers.sklearn.preprocessing import Precision, Tracer, observed_precisions, recorded_precision
from treerules.ir.document import Column, Decision
from treerules.ir.sets import Categories, Numbers, ValueSet
from treerules.ir.tree import Node, Tree
from treerules.ir.values import Kind, Value, neighbours, outcome_kind, single
from treerules.messages import _
from treerules.training.objectives import Cutoffs
from treerules.training.settings import Settings
from treerules.util.bulk import gc_paused

TREES = (trees.DecisionTreeClassifier, trees.DecisionTreeRegressor, trees.ExtraTreeClassifier, trees.ExtraTreeRegressor)


class ScikitModel:
    """`dummies` has the categories of each column that `get_dummies` spread, and `booleans` names boolean inputs.

    `dtypes` has the types in which the model is given its columns, where the data shows them.
    """

    accepted: dict[str, ValueSet]  # The values of each column on which the model does not raise.

    def __init__(
        self,
        model: Any,
        inputs: Sequence[str],
        settings: Settings,
        dummies: Mapping[str, Mapping[str, Value | None]],
        booleans: Sequence[str],
        dtypes: Mapping[str, Any],
    ) -> None:
        self.model, self.inputs, self.settings = model, inputs, settings
        self.dummies, self._booleans = dummies, booleans
        *self.preprocessing, self.estimator = _flattened(model)
        if type(self.estimator) not in TREES:
            raise ModelError(
                _(
                    "{type} is not a single decision tree, so it cannot be turned into rules",
                    type=type(self.estimator).__name__,
                )
            )
        if self.estimator.n_outputs_ > 1:
            raise ModelError(
                _("the tree has {n_outputs} outputs, and rules give one decision", n_outputs=self.estimator.n_outputs_)
            )
        # A step's precision shows when a row is run, and only a first trace can tell a row that the model accepts.
        recorded = self._trace(recorded_precision)
        dtypes = {**recorded, **dtypes}
        row = self._frame(self._any_row(), dtypes)
        precisions = dict(observed_precisions(Pipeline(list(enumerate(self.preprocessing))), row))
        singles = [name for name, dtype in dtypes.items() if _is_float(dtype, 4)]
        narrowed = {}
        if recorded or singles or set(precisions.values()) - {DOUBLE}:
            narrowed = self._trace(lambda step, _: precisions.get(step, DOUBLE), singles)
        # Generated rows have fractions and blanks, so a column of integers becomes the float that its steps make it.
        self._floats = narrowed | {name: each for name, each in dtypes.items() if _is_float(each, 4, 8)}
        if not self._takes_nan():
            nans = [(each.column, ~values) for each in self.features for values, value in each.steps if value != value]
            self.accepted = self._accepted([*self.accepted.items(), *nans])

    def _trace(self, precision: Precision, singles: Collection[str] = ()) -> dict[str, np.dtype[Any]]:
        """Finds the tree's features and the values that the model accepts. Returns the columns that a step narrows."""
        spread = {name: feature for pair in self.dummies.items() for name, feature in _dummy_features(*pair)}
        features = [
            spread.get(name) or FeatureMap(name).rounded(np.dtype(np.float32) if name in singles else DOUBLE)
            for name in self.inputs
        ]
        tracer, raw = Tracer(precision), [feature.column for feature in features]
        for step in self.preprocessing:
            features = tracer.through(step, features)
        self.features, self._seen, self._objects = features, [*tracer.seen, *features], tracer.objects
        self.read = {feature.column for feature in self._seen}
        self.kinds = dict.fromkeys(raw, Kind.NUMBER) | {
            each.column: each.kind for each in self._seen if not each.kind.numeric
        }
        self.kinds |= {name: Kind.BOOLEAN for name in self._booleans if self.kinds.get(name) is Kind.NUMBER}
        self.accepted = self._accepted([(each.column, each.accepted) for each in self._seen])
        return tracer.narrowed

    @gc_paused()
    def tree(self) -> Tree:
        fitted = self.estimator.tree_
        lefts: dict[int, ValueSet] = {}
        for feature in np.unique(fitted.feature[fitted.feature >= 0]).tolist():
            nodes, feature = np.flatnonzero(fitted.feature == feature), self.features[feature]
            sets = feature.at_most(
                list(map(last_double, fitted.threshold[nodes].tolist())), fitted.missing_go_to_left[nodes].tolist()
            )
            lefts |= zip(nodes.tolist(), (retyped(each, self.kinds[feature.column]) for each in sets), strict=True)
        outcomes, rows = self._outcomes(fitted.value[:, 0]), fitted.n_node_samples.tolist()
        built, used = [], defaultdict[str, list[ValueSet]](list)
        for node, (feature, *children) in enumerate(
            np.column_stack([fitted.feature, fitted.children_left, fitted.children_right]).tolist()
        ):
            if feature < 0:
                built.append(Node(outcomes[node], rows=rows[node]))
                continue
            name = self.features[feature].column
            sides = self.accepted[name] & lefts[node], self.accepted[name] - lefts[node]
            if name in self.dummies and not all(sides):
                raise ModelError(
                    _(
                        "an input that starts with {name}_ is no dummy of it; give the data, to tell them apart",
                        name=name,
                    )
                )
            built.append(Node(outcomes[node], (), name, tuple(zip(sides, children, strict=True)), rows[node]))
            used[name] += sides
        columns = {name: self._column(name, used[name]) for name in self.kinds if name in used}
        return Tree(tuple(built), columns, Decision("prediction", outcome_kind(outcomes)))

    def decide(self, table: Table, given: pd.DataFrame | None = None) -> tuple[Array, list[Value]]:
        """The rows that the model accepts, and what it decides for them.

        It gets the `given` frame itself where there is one, or else the table with any other columns filled.
        """
        cells = {
            name: table.columns[name].cells() if name in table.columns else [self._any_value(name)] * table.rows
            for name in self.kinds
        }
        fits = np.ones(table.rows, bool)
        for name, values in table.columns.items():
            fits &= [each in self.accepted[name] for each in cells[name]]
            fits &= ~(np.abs(values.data) > 1e30)  # It raises on what overflows single precision.
        rows = np.flatnonzero(fits)
        if given is None:
            frame = self._frame({name: [each[row] for row in rows] for name, each in cells.items()}, self._floats)
        else:
            frame = self._as_input(self._spread(given.iloc[rows]))
        if not len(rows):
            return rows, []
        if hasattr(self.estimator, "classes_"):
            return rows, self._outcomes(self.model.predict_proba(frame))
        return rows, self._outcomes(self.model.predict(frame)[:, None])

    def _outcomes(self, values: Array) -> list[Value]:
        """From the class probabilities, or from a regressor's one column of values."""
        settings = self.settings
        if not hasattr(self.estimator, "classes_"):
            if settings.by_rate:
                raise OptionError(_("a score or cutoffs need a classifier, and this is a regression tree"))
            return list(values[:, 0].tolist())
        classes = [
            cell if kind and cell is not None else ""
            for kind, cell in map(plain_cell, self.estimator.classes_.tolist())
        ]
        if not settings.by_rate:
            return [classes[label] for label in values.argmax(axis=1).tolist()]
        rates = values[:, find_class(settings.rated_class, classes)]
        if not np.allclose(self.estimator.tree_.value.sum(axis=2), 1):  # Before 1.4, a tree held counts.
            totals = values.sum(axis=1)
            rates = rates / np.where(totals, totals, 1)
        return (
            Cutoffs.of(settings.cutoff).outcomes(np.column_stack([1 - rates, rates]))
            if settings.cutoff
            else list(rates.tolist())
        )

    def _accepted(self, limits: Sequence[tuple[str, ValueSet]]) -> dict[str, ValueSet]:
        accepted = {name: everything(kind) for name, kind in self.kinds.items()}
        for name, values in limits:
            accepted[name] &= retyped(values, self.kinds[name])
        return accepted

    def _takes_nan(self) -> bool:
        """A tree takes NaN in a dense matrix only, and not with every setting."""
        features = self._frame(self._any_row(), self._floats)
        for step in self.preprocessing:
            features = step.transform(features)
        try:
            self.estimator.apply(features * math.nan)
        except ValueError:
            return False
        return not issparse(features)

    def _any_row(self) -> dict[str, list[Value | None]]:
        return {name: [self._any_value(name)] for name in self.kinds}

    def _any_value(self, name: str) -> Value | None:
        values = self.accepted[name]
        if isinstance(values, Categories):
            named = self._named(name)
            return next((each for each in [*named, "other"] if each in values), None)
        assert isinstance(values, Numbers)
        value = next((each for each in [0.0, 1.0, *map(single, values.cuts), *values.cuts] if each in values), None)
        return bool(value) if self.kinds[name] is Kind.BOOLEAN else value

    def _named(self, name: str) -> list[str]:
        sets = (values for feature in self._seen if feature.column == name for values, _ in feature.steps)
        return sorted({text for values in sets if isinstance(values, Categories) for text in values.listed})

    def _frame(self, cells: Mapping[str, Sequence[Value | None]], dtypes: Mapping[str, Any]) -> Any:
        """Raw cells as the model takes them."""
        columns: dict[str, Any] = {
            name: pd.Series(
                [math.nan if each is None else each for each in values],
                dtype=object if self.kinds[name] is Kind.TEXT or name in self._objects else dtypes.get(name, DOUBLE),
            )
            for name, values in cells.items()
        }
        for column, categories in self.dummies.items():
            columns |= {
                name: pd.Series([each == value for each in cells[column]], dtype=np.uint8)
                for name, value in categories.items()
            }
        return self._as_input(pd.DataFrame({name: columns[name] for name in self.inputs}))

    def _spread(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With pandas' own dummies. An integer's name gains `.0` where its column has a blank."""
        frame = frame.rename(columns=str)
        both = [
            pd.get_dummies(frame[list(self.dummies)], columns=list(self.dummies), dummy_na=each)
            for each in (False, True)
            if self.dummies
        ]
        columns = {name: part[name] for part in (*both, frame) for name in part}
        return pd.DataFrame({name: columns.get(name, 0) for name in self.inputs}, frame.index)

    def _as_input(self, frame: pd.DataFrame) -> Any:
        return frame if hasattr(_first_step(self.model), "feature_names_in_") else frame.to_numpy()

    def _column(self, name: str, sets: Sequence[ValueSet]) -> Column:
        kind, accepted = self.kinds[name], self.accepted[name]
        known: list[Value] = list(self._named(name))
        if kind.numeric and isinstance(accepted, Numbers):
            kind = Kind.FLOAT32 if cut_between_singles(sets) else kind
            points = [neighbours(high, kind)[0] for _, high in accepted.intervals() if high is not None]
            known = list(points) if exactly(points, kind) == accepted.with_missing(False) else []
        return Column(name, kind, None, dict.fromkeys(known), accepted.missing)


def input_names(model: Any, data_names: Sequence[str]) -> list[str]:
    """A model fitted on an array takes columns by position, so data of that width names them."""
    first, last = _first_step(model), _flattened(model)[-1]
    for step in (first, last):
        if not hasattr(step, "n_features_in_"):
            raise ModelError(
                _("{type} is not a fitted scikit-learn model, or a search with refit", type=type(step).__name__)
            )
    numbered = [f"x{at}" for at in range(first.n_features_in_)]
    fits = len(data_names) == len(numbered) and set(data_names) != set(numbered)
    names = list(getattr(first, "feature_names_in_", data_names if fits else numbered))
    if not all(names):
        raise ModelError(_("one of the model's columns has no name"))
    return names


def _is_float(dtype: Any, *sizes: int) -> bool:
    return dtype.kind == "f" and getattr(dtype, "itemsize", None) in sizes


def _first_step(model: Any) -> Any:
    return _flattened(model)[0]


def _flattened(model: Any) -> list[Any]:
    """The steps that a search or a pipeline runs, with the estimator last."""
    model = getattr(model, "best_estimator_", model)
    if type(model) is not Pipeline:
        return [model]
    return [each for _, step in model.steps if step not in (None, "passthrough") for each in _flattened(step)]


def _dummy_features(column: str, categories: Mapping[str, Value | None]) -> Iterator[tuple[str, FeatureMap]]:
    kind = next((plain_cell(each)[0] or Kind.TEXT for each in categories.values() if each is not None), Kind.TEXT)
    kind = Kind.NUMBER if kind.numeric else kind
    for name, value in categories.items():
        ones = exactly([] if value is None else [value], kind).with_missing(value is None)
        yield name, FeatureMap(column, kind, [(ones, 1.0), (~ones, 0.0)], exactly([], kind))
