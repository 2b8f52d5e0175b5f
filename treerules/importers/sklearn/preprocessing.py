"""Following raw columns through scikit-learn's preprocessing.

One method serves every step. The step says at which values its treatment of a column changes, and is
then simply run on a value from each stretch between them. Nothing here repeats its arithmetic.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn import preprocessing as steps
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from treerules.data.frames import plain_cell
from treerules.data.table import Array
from treerules.errors import ModelError
from treerules.importers.feature_maps import DOUBLE, UNSEEN, FeatureMap
from treerules.ir.values import Kind, fits_double
from treerules.messages import _

SCALERS = (steps.StandardScaler, steps.MinMaxScaler, steps.RobustScaler)
ENCODERS = (steps.OneHotEncoder, steps.OrdinalEncoder, steps.TargetEncoder)


# The type of float in which a step takes the column at a position.
Precision = Callable[[Any, int], np.dtype[Any]]


def recorded_precision(step: Any, position: int) -> np.dtype[Any]:
    """What a fitted step remembers of the type that it was fitted on. A StandardScaler remembers nothing."""
    if isinstance(step, SimpleImputer):
        return _float_type(getattr(step, "_fit_dtype", DOUBLE))
    for name in ("data_min_", "center_", "bin_edges_", "categories_"):
        if (learned := getattr(step, name, None)) is not None:
            return _float_type(learned[position].dtype)
    return DOUBLE


def observed_precisions(step: Any, row: Any) -> Iterator[tuple[Any, np.dtype[Any]]]:
    """Each step that rounds, and its type of float, when this row is run. scikit-learn promotes mixed types."""
    if isinstance(step, Pipeline):
        for _name, inner in step.steps:
            yield from observed_precisions(inner, row)
            row = inner.transform(row) if hasattr(inner, "transform") else row
    elif isinstance(step, ColumnTransformer):
        for _name, inner, columns in step.transformers_:
            if positions := _selected(step, columns):
                yield from observed_precisions(inner, _safe_indexing(row, positions, axis=1))
    elif isinstance(step, steps.KBinsDiscretizer):
        yield step, np.dtype(step.dtype or DOUBLE)
    elif isinstance(step, (*SCALERS, SimpleImputer)):
        yield step, _float_type(_dense(step.transform(row)).dtype)


def _float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "f" else DOUBLE


def _dense(output: Any) -> Array:
    return output.toarray() if issparse(output) else np.asarray(output)


class Tracer:
    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.narrowed: dict[str, np.dtype[Any]] = {}  # The raw columns that reach a step in less than double precision.
        self.seen: list[FeatureMap] = []  # All on the way, since a step may raise on one that is dropped later.
        self.objects: set[str] = set()  # The raw columns that an encoder knows as Python objects.
        self.sparse = False  # Whether the latest output is a sparse matrix, on which scalers round differently.

    def through(self, step: Any, features: Sequence[FeatureMap]) -> list[FeatureMap]:
        kind = type(step)
        if (
            step is None
            or step == "passthrough"
            or (kind is steps.FunctionTransformer and not (step.func or step.validate))
        ):
            return list(features)
        if step == "drop" or not features:
            return []
        if kind is Pipeline:
            for _name, inner in step.steps:
                features = self.through(inner, features)
            return list(features)
        if kind is ColumnTransformer and not step.transformer_weights:
            outputs, sparse = [], self.sparse
            for _name, inner, columns in step.transformers_:
                self.sparse = sparse
                outputs += self.through(inner, [features[at] for at in _selected(step, columns)])
            self.sparse = step.sparse_output_
            return outputs
        if kind not in (*SCALERS, *ENCODERS, SimpleImputer, steps.KBinsDiscretizer):
            weighted = "(transformer_weights=…)" if kind is ColumnTransformer else ""
            raise ModelError(
                _("the step {type}{weighted} cannot be turned into rules", type=kind.__name__, weighted=weighted)
            )
        found: dict[int, FeatureMap] = {}
        for at, feature in enumerate(features):
            precision = self.precision(step, at)
            found.update(_Column(step, at, self.sparse, precision).outputs(feature.rounded(precision)))
            if feature.rising and precision != DOUBLE:
                self.narrowed.setdefault(feature.column, precision)
        self.seen += found.values()
        if kind in ENCODERS:
            self.objects |= {
                each.column for each, known in zip(features, step.categories_, strict=True) if known.dtype.kind == "O"
            }
        if kind not in (*SCALERS, SimpleImputer):
            self.sparse = getattr(step, "sparse_output", False) or getattr(step, "encode", None) == "onehot"
        return [found[position] for position in sorted(found)]


def _selected(transformer: Any, columns: Any) -> list[int]:
    positions = pd.Series(range(transformer.n_features_in_), getattr(transformer, "feature_names_in_", None))
    named = [columns.start, columns.stop] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    by_name = any(isinstance(each, str) for each in named)
    chosen = columns if isinstance(columns, slice) else named
    return list((positions.loc if by_name else positions.iloc)[chosen])


class _Column:
    """One fitted step, as it treats one of its input columns."""

    def __init__(self, step: Any, position: int, sparse: bool, precision: np.dtype[Any]) -> None:
        self.step, self.position, self.sparse, self.precision = step, position, sparse, precision
        self.name = type(step).__name__

    def outputs(self, feature: FeatureMap) -> Iterator[tuple[int, FeatureMap]]:
        """Each feature that the step makes of the feature, with its position in the step's output."""
        feature, steps_out = self._cut(feature), []
        for values, value in feature.steps:
            try:
                steps_out.append((values, self._run([value])[0]))
            except (ValueError, TypeError):
                continue  # The model raises on these values, so no condition will match them.
        for nth, position in enumerate(self._positions()):
            made = replace(feature, steps=[(values, row[position]) for values, row in steps_out if values])
            if isinstance(self.step, SCALERS) and feature.rising:
                made = replace(made, curve=lambda raw, at=position: self._curve(feature, raw, at))  # type: ignore[misc]
            elif isinstance(self.step, SimpleImputer) and (nth or not self._is_kept(self.position)):
                made = replace(made.stepped(), steps=[*made.steps, (made.rising, 0.0)])  # An indicator.
            yield position, made

    def _cut(self, feature: FeatureMap) -> FeatureMap:
        """The feature with a step for each value that this step treats in its own way."""
        step = self.step
        if isinstance(step, steps.KBinsDiscretizer):
            edges = step.bin_edges_[self.position][1:-1]
            starts = edges.astype(self.precision)
            starts = np.where(starts < edges, np.nextafter(starts, np.inf), starts)
            return feature.stepped(starts.tolist() or [0.0]) if feature.rising else feature
        if isinstance(step, SCALERS):
            return feature
        special = step.categories_[self.position].tolist() if isinstance(step, ENCODERS) else [step.missing_values]
        if isinstance(step, SimpleImputer) and isinstance(step.missing_values, float):
            special = [float(self.precision.type(step.missing_values))]
        if any(each is None or (isinstance(each, str) and not each) for each in special):
            raise ModelError(
                _(
                    '{name} tells None, "" and NaN apart in {column}, while rules read them all as missing; replace '
                    "them with NaN and fit again",
                    name=self.name,
                    column=feature.column,
                )
            )
        if any(isinstance(each, int) and not fits_double(each) for each in special):
            raise ModelError(
                _("{column} has categories too long for numbers; make them text and fit again", column=feature.column)
            )
        cells = [cell for cell in map(plain_cell, special) if cell[1] is not None]
        kinds = {Kind.NUMBER if kind is Kind.INTEGER else kind for kind, _ in cells}
        if None in kinds or len(kinds) > 1:
            raise ModelError(
                _(
                    "{name} has categories in {column} that are not all text, numbers or booleans",
                    name=self.name,
                    column=feature.column,
                )
            )
        feature = feature.typed(kinds.pop() or Kind.NUMBER) if kinds and feature.kind.numeric else feature
        feature = feature.singling_out([value for _, value in cells])
        return feature.stepped() if isinstance(step, ENCODERS) else feature

    def _positions(self) -> list[int]:
        step, count = self.step, self.step.n_features_in_
        widths = [self._width(each) for each in range(count)]
        positions = list(range(sum(widths[: self.position]), sum(widths[: self.position + 1])))
        flagged = step.indicator_.features_.tolist() if isinstance(step, SimpleImputer) and step.add_indicator else []
        return positions + [sum(widths) + at for at, each in enumerate(flagged) if each == self.position]

    def _width(self, position: int) -> int:
        step = self.step
        if isinstance(step, steps.OneHotEncoder):
            infrequent = getattr(step, "infrequent_categories_", None)
            pooled = 0 if infrequent is None or infrequent[position] is None else len(infrequent[position]) - 1
            return (
                len(step.categories_[position])
                - pooled
                - (step.drop_idx_ is not None and step.drop_idx_[position] is not None)
            )
        if isinstance(step, steps.TargetEncoder):
            return len(step.encodings_) // len(step.categories_)
        if isinstance(step, steps.KBinsDiscretizer) and step.encode != "ordinal":
            return int(step.n_bins_[position])
        return int(not isinstance(step, SimpleImputer) or self._is_kept(position))

    def _is_kept(self, position: int) -> bool:
        """An imputer drops a column that it never saw a value in."""
        return bool(self.step.keep_empty_features or pd.notna(self.step.statistics_[position]))

    def _curve(self, feature: FeatureMap, raw: Array, position: int) -> Array:
        inner = feature.curve(raw) if feature.curve else raw
        finite = np.isfinite(inner)
        return np.where(finite, self._run(np.where(finite, inner, 0))[:, position], inner)

    def _run(self, values: Any) -> Array:
        """The step's output for these values, with harmless ones in its other columns."""
        step = self.step
        if isinstance(step, ENCODERS):
            table = pd.DataFrame({at: each[:1] for at, each in enumerate(step.categories_)}).astype(object)
            known = step.categories_[self.position]
            is_text = any(isinstance(each, str) for each in known)
            unseen = (
                max(map(str, known), key=len) + "?"
                if is_text
                else float(np.nanmax([0, *np.abs(known.astype(float))])) * 2 + 2
            )
            table[self.position] = pd.Series([unseen if values[0] is UNSEEN else values[0]], dtype=object)
            table = table.astype(
                {at: object if each.dtype.kind in "OUS" else float for at, each in enumerate(step.categories_)}
            )
        else:
            is_text = isinstance(step, SimpleImputer) and step.statistics_.dtype == object
            dtype = np.dtype(object) if is_text else self.precision
            table = pd.DataFrame(np.zeros((len(values), step.n_features_in_), dtype))
            table[self.position] = pd.Series(values, dtype=dtype)
        if self.sparse:
            return _dense(step.transform(csr_matrix(table.to_numpy())))
        return _dense(step.transform(table.set_axis(getattr(step, "feature_names_in_", table.columns), axis=1)))
