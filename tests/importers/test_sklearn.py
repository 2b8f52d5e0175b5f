"""Imported scikit-learn trees decide exactly as their models do."""

import math
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from forms import decisions
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor
from skops import io as skops

import treerules
from treerules.analysis.boundaries import boundary_rows

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBER_STEPS = [
    ["passthrough"],
    [StandardScaler()],
    [MinMaxScaler(clip=True), RobustScaler()],
    [SimpleImputer(add_indicator=True), StandardScaler()],
    [StandardScaler(), SimpleImputer(strategy="median")],
    [SimpleImputer(), KBinsDiscretizer(4, encode="ordinal")],
    [SimpleImputer(), MinMaxScaler(), KBinsDiscretizer(3, strategy="uniform", encode="onehot-dense")],
    [SimpleImputer(), KBinsDiscretizer(5, encode="ordinal"), TargetEncoder(cv=2, target_type="continuous")],
]
CATEGORY_STEPS = [
    [OneHotEncoder()],
    [OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False)],
    [OneHotEncoder(drop="if_binary", min_frequency=15, handle_unknown="infrequent_if_exist", sparse_output=False)],
    [SimpleImputer(strategy="most_frequent", add_indicator=True), OrdinalEncoder()],
    [SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore", sparse_output=False), StandardScaler()],
    [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
    [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=math.nan), SimpleImputer()],
    [TargetEncoder(cv=2)],
]
CODE_STEPS = [
    *CATEGORY_STEPS,
    [SimpleImputer(missing_values=-1, add_indicator=True)],
    [StandardScaler(), OrdinalEncoder()],
]
TREES = [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor]


def applicants(seed=0, rows=120):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Income": random.lognormal(4, 1, rows).round(1),
            "Ratio": random.normal(size=rows),
            "Home": pd.Series(
                random.choice(["owner", "parents", "rent", "其他"], rows, p=[0.4, 0.3, 0.22, 0.08]), dtype=object
            ),
            "Code": random.choice([-1, 2, 7], rows),
        }
    )
    label = (frame["Income"] > 60) * 1 + frame["Home"].isin(["owner", "parents"]) + (frame["Code"] == 2)
    frame.loc[random.random(rows) < 0.15, "Income"] = frame.loc[random.random(rows) < 0.1, "Home"] = math.nan
    return frame, (label + (frame["Ratio"] > 0.5) + random.integers(0, 2, rows)) % 3


def reloaded(model, **options):
    return treerules.parse(treerules.from_sklearn(model, **options).to_text())


@settings(max_examples=40)
@given(*map(st.sampled_from, (NUMBER_STEPS, NUMBER_STEPS, CATEGORY_STEPS, CODE_STEPS, TREES)), st.integers(0, 99))
def test_random_pipelines_in_every_form(income, ratio, home, code, tree, seed):
    X, y = applicants(seed)
    parts = [
        (name, clone(make_pipeline(*each)) if each != ["passthrough"] else "passthrough", [name])
        for name, each in zip(X, (income, ratio, home, code), strict=True)
    ]
    model = make_pipeline(ColumnTransformer(parts), tree(max_depth=4, random_state=seed)).fit(X, y)
    rules = reloaded(model)
    edges, usual = boundary_rows(rules.program), X.dropna().iloc[0].to_dict()
    rows = [usual | edges.row(at) for at in np.random.default_rng(seed).permutation(edges.rows)[:60]]
    rows += [
        usual | {name: value} for name, value in (("Home", "unseen"), ("Home", None), ("Code", 3.0), ("Code", None))
    ]
    compared = 0
    for row, decision in zip(rows, decisions(rules, rows), strict=True):
        frame = pd.DataFrame([{name: math.nan if value is None else value for name, value in row.items()}]).astype(
            {"Home": object}
        )
        try:
            [expected] = model.predict(frame)
        except (ValueError, TypeError):
            odd = {name for name in row if row[name] != usual[name]}
            assert decision is None or odd - set(rules.policy.main.inputs) or {math.inf, -math.inf} & set(row.values())
            continue
        assert decision == expected
        compared += 1
    assert compared
    assert rules.predict(X).tolist() == model.predict(X).tolist()


def test_single_precision_keeps_thresholds_short_and_exact():
    model = DecisionTreeClassifier().fit([[1], [2]], [0, 1])
    rules = reloaded(model)
    assert "COLUMN x0 FLOAT32" in rules.to_text()
    assert "x0<=1.5" in rules.to_text()
    values = [1.5 + 1e-9, 1.5 + 5.9e-8, 1.5 + 6e-8]
    assert (
        decisions(rules, [{"x0": each} for each in values])
        == model.predict([[each] for each in values]).tolist()
        == [0, 0, 1]
    )


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1], [0, 0, 1, 1, 1], [0, 0, 1, 0, 0]])
def test_missing_goes_the_model_s_way(y):
    rules = reloaded(DecisionTreeClassifier().fit([[1], [2], [math.nan], [8], [9]], y))
    assert decisions(rules, [{"x0": None}, {"x0": math.nan}, {"x0": 1e30}]) == [y[2], y[2], y[4]]


def home_model(**options):
    X, _ = applicants()
    X = X.dropna()
    y = np.where(X["Home"].isin(["owner", "parents"]) & (X["Income"] > 60), "good", "bad")
    encoder = make_column_transformer(
        (OneHotEncoder(**options), make_column_selector(dtype_include=object)), remainder="passthrough"
    )
    return make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(X, y), X, y


def test_rules_use_the_raw_names_and_no_value_that_the_model_raises_on():
    model, X, _ = home_model()
    rules = reloaded(model, data=X)
    assert "Home IN (owner, parents)" in rules.to_text()
    assert "Home_" not in rules.to_text()
    assert decisions(rules, [{"Home": "tent", "Income": 90.0}, {"Home": None, "Income": 90.0}]) == [None, None]
    assert rules.check() == []


def test_a_row_that_the_model_rejects_gets_no_decision_on_any_path():
    X = pd.DataFrame({"x": [1, 2, 8, 9] * 2, "h": list("aaaabbbb"), "k": list("uvuvuvvu")})
    encoder = make_column_transformer(
        (OneHotEncoder(), ["h"]), (OneHotEncoder(handle_unknown="ignore"), ["k"]), (KBinsDiscretizer(2), ["x"])
    )
    model = make_pipeline(encoder, DecisionTreeClassifier()).fit(X, [0, 0, 1, 2, 0, 0, 3, 3])
    rules = reloaded(model)
    assert set(rules.policy.main.inputs) == {"x", "h", "k"}
    for usual in X.to_dict("records"):
        rows = [usual | change for change in ({"h": "c"}, {"h": None}, {"x": None}, {"k": "w"})]
        assert decisions(rules, rows) == [None, None, None, *model.predict(pd.DataFrame(rows[3:]))]


def test_a_model_that_rejects_nothing_lets_every_row_continue():
    model, _, _ = home_model(handle_unknown="ignore", sparse_output=False)
    text = reloaded(model).to_text()
    assert "UNEXPECTED CONTINUE" in text
    assert "COLUMN Home TEXT (owner, parents, rent, 其他) OPTIONAL" in text
    assert "COLUMN Income FLOAT32 OPTIONAL" in text
    assert "Code" not in text


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_a_tree_that_holds_counts_gives_rates(weights):
    """As scikit-learn saved them before 1.4."""
    X, y = applicants()
    X = X[["Ratio", "Code"]]
    model = DecisionTreeClassifier(max_depth=3, class_weight=weights).fit(X, y)
    rates, classes = model.predict_proba(X)[:, 1], model.predict(X)
    model.tree_.value[:] *= model.tree_.weighted_n_node_samples[:, None, None]
    assert reloaded(model, score=1, data=X).predict(X).tolist() == pytest.approx(rates, rel=1e-12)
    banded = reloaded(model, positive=1, cutoff={0.37: "reject", 0: "approve"})
    assert banded.predict(X).tolist() == np.where(rates >= 0.37, "reject", "approve").tolist()
    assert reloaded(model).predict(X).tolist() == classes.tolist()


def test_a_model_from_another_version_says_so(cli, monkeypatch):
    model = make_pipeline(SimpleImputer(), DecisionTreeClassifier()).fit([[1], [2]], [0, 1])
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.3.2")
        joblib.dump(model, "m.joblib")
        del model[0].statistics_
        skops.dump(model, "broken.skops")
    assert cli("import", "m.joblib", "--trust").stderr.count("saved by scikit-learn 1.3.2") == 1
    said = cli("import", "broken.skops", status=2).stderr
    assert "saved by scikit-learn 1.3.2" in said
    assert "fails when it is run" in said


def test_searches_scores_and_cutoffs():
    model, X, y = home_model()
    search = GridSearchCV(model, {"decisiontreeclassifier__max_depth": [1]}, cv=2).fit(X, y)
    rates = search.predict_proba(X)[:, 0]
    assert reloaded(search, score="bad").predict(X).tolist() == rates.tolist()
    banded = reloaded(search, positive="bad", cutoff={0.9: "拒绝", 0: "批准"})
    assert banded.predict(X).tolist() == np.where(rates >= 0.9, "拒绝", "批准").tolist()


@pytest.mark.parametrize("labels", [[3, 7], [False, True], [1.0, 2.0], ["1", "2"]])
def test_labels_keep_their_values_and_types(labels):
    assert repr(decisions(reloaded(DecisionTreeClassifier().fit([[1], [2]], labels)), [{"x0": 1}, {"x0": 2}])) == repr(
        labels
    )


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dummy_na": True}])
def test_dummies_and_booleans(options):
    X, y = applicants()
    X["Home_owner_flag"] = X["Ratio"] > 0.5
    spread = pd.get_dummies(X.drop(columns="Ratio"), columns=["Home", "Code"], **options)
    model = DecisionTreeClassifier(max_depth=5).fit(spread, y)
    rules = reloaded(model, dummies=["Home", "Code"], data=X)
    assert {name: each.kind for name, each in rules.policy.main.inputs.items()} == {
        "Income": "FLOAT32",
        "Home": "TEXT",
        "Code": "NUMBER",
        "Home_owner_flag": "BOOLEAN",
    }
    assert rules.predict(X).tolist() == model.predict(spread).tolist()


@pytest.mark.parametrize(
    ("model", "X", "y", "said"),
    [
        (RandomForestClassifier(2), [[1], [2]], [0, 1], "RandomForestClassifier"),
        (make_pipeline(PCA(), DecisionTreeClassifier()), [[1], [2]], [0, 1], "PCA"),
        (
            make_pipeline(FunctionTransformer(np.log), DecisionTreeClassifier()),
            [[1], [2]],
            [0, 1],
            "FunctionTransformer",
        ),
        (DecisionTreeClassifier(), [[1], [2]], [[0, 1], [1, 0]], "2 outputs"),
        (make_pipeline(OneHotEncoder(), DecisionTreeClassifier()), [["a"], [None]], [0, 1], "apart"),
        (make_pipeline(OrdinalEncoder(), DecisionTreeClassifier()), [["a"], [""]], [0, 1], "apart"),
        (DecisionTreeClassifier(), None, None, "not a fitted"),
    ],
)
def test_anything_else_is_refused_by_name(model, X, y, said):
    with pytest.raises(treerules.ModelError, match=said):
        treerules.from_sklearn(model.fit(X, y) if X else model)


def test_the_command_opens_a_pickle_only_on_trust(cli, write):
    model, X, _ = home_model()
    (
        joblib.dump(model, "m.joblib"),
        skops.dump(model, "m.skops"),
        write("m.pkl", pickle.dumps(model)),
        X.to_csv("t.csv", index=False),
    )
    assert "runs any code" in cli("import", "m.joblib", status=2).stderr
    imported = cli("import", "m.skops", "--data", "t.csv")
    assert f"on all {len(X)} rows" in imported.stderr
    assert cli("import", "m.joblib", "--trust").stdout == cli("import", "m.pkl", "--trust").stdout == imported.stdout
    assert "is no saved model" in cli("import", "t.csv", "--trust", status=2).stderr


def test_a_difference_from_the_model_is_a_finding(monkeypatch, cli):
    model, X, _ = home_model()
    skops.dump(model, "m.skops"), X.to_csv("t.csv", index=False)
    monkeypatch.setattr("treerules.importers.sklearn.tree.last_double", lambda threshold: threshold * 1.5)
    assert "would differ from the model" in cli("import", "m.skops", "--data", "t.csv", status=1).stderr


def test_data_is_given_to_the_model_as_it_is():
    model = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore"),
        DecisionTreeClassifier(random_state=2),
    )
    model.fit(pd.DataFrame({"h": ["a", "a", "a", "b", math.nan]}, dtype=object), [1, 1, 1, 0, 1])
    blanks = pd.DataFrame({"h": [math.nan, None, ""]}, dtype=object)
    assert len(set(model.predict(blanks))) == 2
    with pytest.raises(treerules.MismatchError, match="on 2 rows"):
        treerules.from_sklearn(model, data=blanks)


def test_a_dropped_column_may_hold_anything(write):
    X = pd.DataFrame({"id": list("abcd"), "x": [1, 2, 8, 9]})
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), DecisionTreeClassifier()).fit(
        X, [0, 0, 1, 1]
    )
    assert reloaded(model, data=X) == reloaded(model, data=write("t.csv", X.to_csv(index=False)))


@pytest.mark.parametrize("seed", range(6))
def test_a_scaler_after_a_sparse_encoder(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"z": random.integers(0, 30, 300).astype(str), "x": random.normal(size=300)})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["z"]), remainder="passthrough")
    model = make_pipeline(encoder, StandardScaler(with_mean=False), DecisionTreeClassifier(max_depth=6)).fit(
        X, random.integers(0, 2, 300)
    )
    assert reloaded(model).predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("cells", [[True, False, math.nan], [1, 2, math.nan]])
def test_an_encoded_column_of_objects_with_blanks(cells):
    X = pd.DataFrame({"c": cells}, dtype=object)
    assert reloaded(make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(X, [0, 1, 2]), data=X).predict(
        X
    ).tolist() == [0, 1, 2]


def test_dummies_that_cannot_be_told_without_data():
    X = pd.DataFrame(
        {"Home": pd.array(["own", "rent", None, "own"], "string"), "Home_value": [1, 2, 3, 400], "n": [1, 2, 1, 1]}
    )
    model = DecisionTreeClassifier().fit(pd.get_dummies(X, columns=["Home", "n"], dummy_na=True), [0, 0, 0, 1])
    with pytest.raises(treerules.ModelError, match="no dummy"):
        treerules.from_sklearn(model, dummies=["Home"])
    with pytest.raises(treerules.OptionError, match="numbers or text"):
        treerules.from_sklearn(model, dummies=["n"])
    assert reloaded(model, dummies=["Home", "n"], data=X).predict(X).tolist() == [0, 0, 0, 1]
    blank = DecisionTreeClassifier().fit(pd.get_dummies(X[["Home"]], dummy_na=True), [0, 0, 1, 0])
    assert reloaded(blank, dummies="Home").predict(X).tolist() == [0, 0, 1, 0]


def test_a_saved_search_needs_no_trust(cli):
    model, X, y = home_model()
    skops.dump(GridSearchCV(model, {"decisiontreeclassifier__max_depth": [2]}, scoring="roc_auc").fit(X, y), "m.skops")
    assert "Home" in cli("import", "m.skops").stdout


def test_percentages_in_the_data_are_never_scaled(cli, write):
    model = DecisionTreeClassifier().fit(pd.DataFrame({"used": [0.1, 0.9]}), [0, 1])
    skops.dump(model, "m.skops")
    said = cli("import", "m.skops", "--data", write("t.csv", "id,used\na,10%\nb,90%\n"), status=2).stderr
    assert "column 'used' holds percentages" in said
    with pytest.raises(treerules.DataError, match="65% as 65 or as 0\\.65"):
        treerules.from_sklearn(model, data=pd.DataFrame({"used": ["10%", "90%"]}))


def test_dummies_of_percentages_are_text(write):
    X = pd.DataFrame({"id": [1, 1], "rate": ["10%", "20%"]})
    model = DecisionTreeClassifier().fit(pd.get_dummies(X), [0, 1])
    table = write("t.csv", X.to_csv(index=False))
    assert reloaded(model, dummies="rate", data=table).predict(table).tolist() == [0, 1]


def test_an_option_that_does_not_apply_is_named(cli, faults):
    assert "--score is for scikit-learn" in cli("import", faults / "cast.pmml", "--score", "bad", status=2).stderr
