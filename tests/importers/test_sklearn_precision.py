"""A pipeline that is fed single precision does its arithmetic in it, and the imported rules follow."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

import treerules
from treerules.ir.conditions import comparisons

pytestmark = pytest.mark.filterwarnings("ignore")


def on(step, *columns, **options):
    return make_column_transformer((step, list(columns)), remainder="passthrough", **options)


STEPS = {
    "standard": [StandardScaler()],
    "min-max": [MinMaxScaler()],
    "robust": [RobustScaler()],
    "two scalers": [StandardScaler(), MinMaxScaler(clip=True)],
    "imputer": [SimpleImputer(missing_values=0.1, add_indicator=True), StandardScaler()],
    "bins": [StandardScaler(), KBinsDiscretizer(9, encode="ordinal", strategy="uniform")],
    "bins in single": [KBinsDiscretizer(9, encode="ordinal", strategy="uniform", dtype=np.float32), StandardScaler()],
    "one scaled": [on(RobustScaler(), "a")],
    "stacked": [on(MinMaxScaler(), "a"), StandardScaler()],
    "one-hot": [on(OneHotEncoder(), "code", sparse_threshold=0), StandardScaler()],
    "sparse": [on(OneHotEncoder(dtype=np.float32), "code", sparse_threshold=1), StandardScaler(with_mean=False)],
    "ordinal": [on(OrdinalEncoder(dtype=np.float32), "code"), StandardScaler()],
    "target": [on(TargetEncoder(cv=2), "code"), StandardScaler()],
}
SINGLES = ("float32", "float32", "float32")


def table(dtypes, seed, rows):
    """Coarse values, so that fresh rows fall right on the midpoints that a tree cuts at."""
    random = np.random.default_rng(seed)
    columns = [random.integers(0, 120, rows) / 10, random.integers(0, 120, rows), random.choice([0.3, 1.1, 2], rows)]
    frame = pd.DataFrame({name: pd.Series(each) for name, each in zip(["a", "b", "code"], columns, strict=True)})
    return frame.astype(dict(zip(frame, dtypes, strict=True)))


def fitted(steps, dtypes):
    X = table(dtypes, 0, 100)
    y = np.random.default_rng(1).integers(0, 2, len(X)) | (X["code"] < 1).to_numpy(bool)
    return clone(make_pipeline(*steps, DecisionTreeClassifier(max_depth=6, random_state=0))).fit(X, y), X


def require_exact(model, rules, dtypes):
    """On fresh rows, and on those with a value moved onto and beside each constant."""
    rules, fresh = treerules.parse(rules.to_text()), table(dtypes, 2, 1500)
    frames = [fresh]
    tests = [each for rule in rules.policy.main.written for each in comparisons(rule.condition)]
    for name, cut in {(each.column, value) for each in tests for value in each.values}:
        if name != "code" and fresh[name].dtype.kind == "f":
            number = fresh[name].dtype.type
            beside = [np.nextafter(number(cut), number(end)) for end in (-math.inf, cut, math.inf)]
            frames.append(fresh[:150].assign(**{name: pd.array(beside * 50, fresh[name].dtype)}))
    rows = pd.concat(frames, ignore_index=True)
    assert rules.predict(rows).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("dtypes", [SINGLES, ("float32", "float64", "float32")], ids=["single", "mixed"])
def test_every_step_is_exact_for_the_data_s_precision(steps, dtypes):
    model, X = fitted(STEPS[steps], dtypes)
    rules = treerules.from_sklearn(model, data=X)
    assert rules.policy.main.inputs["a"].kind == "FLOAT32"
    require_exact(model, rules, dtypes)


@pytest.mark.parametrize(
    "dtypes",
    [
        ("float32", "int8", "float32"),
        ("float32", "int64", "float32"),
        ("Float32", "Int16", "Float32"),
        ("float64", "int8", "float64"),
    ],
    ids=" ".join,
)
def test_scikit_learn_promotes_mixed_types(dtypes):
    model, X = fitted([StandardScaler()], dtypes)
    require_exact(model, treerules.from_sklearn(model, data=X), dtypes)


@pytest.mark.parametrize("steps", ["min-max", "robust", "two scalers", "imputer", "bins"])
def test_without_data_the_steps_own_record_counts(steps):
    model, X = fitted(STEPS[steps], SINGLES)
    assert treerules.from_sklearn(model) == treerules.from_sklearn(model, data=X)


def test_the_data_outweighs_the_record():
    model, X = fitted([MinMaxScaler()], SINGLES)
    doubles = ("float64",) * 3
    require_exact(model, treerules.from_sklearn(model, data=X.astype(float)), doubles)


def test_parquet_has_a_precision_and_text_has_none(tmp_path):
    for steps, save, name in (("standard", "to_parquet", "t.parquet"), ("min-max", "to_csv", "t.csv")):
        model, X = fitted(STEPS[steps], SINGLES)
        getattr(X, save)(tmp_path / name, index=False)
        assert treerules.from_sklearn(model, data=tmp_path / name) == treerules.from_sklearn(model, data=X)


def test_a_model_fitted_on_an_array():
    X = table(SINGLES, 0, 100).to_numpy()
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, np.arange(100) % 2)
    fresh = table(SINGLES, 1, 1500).to_numpy()
    assert treerules.from_sklearn(model, data=X).predict(fresh).tolist() == model.predict(fresh).tolist()
