"""`TreeClassifier`, as scikit-learn's users expect it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import treerules
from treerules import TreeClassifier
from treerules.training.settings import ALGORITHMS


@pytest.fixture(scope="module")
def credit(examples):
    frame = pd.read_csv(examples / "credit.csv").astype({"住房": "category"})
    return frame.drop(columns="结果"), frame["结果"]


@parametrize_with_checks([TreeClassifier(), TreeClassifier(prune="none")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("TreeClassifier", TreeClassifier())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("fallback", ["majority", "none"])
def test_the_rules_decide_as_predict_does(credit, algorithm, fallback):
    X, y = credit
    model = TreeClassifier(algorithm, max_depth=5, class_weight="balanced", fallback=fallback).fit(X[:1000], y[:1000])
    odd = X.astype(object).mask(np.random.default_rng(0).random(X.shape) < 0.1, None)
    odd.loc[::7, "职业"] = "退休"
    predicted = pickle.loads(pickle.dumps(model)).predict(odd)
    assert treerules.parse(model.to_rules().to_text()).predict(odd).tolist() == predicted.tolist()
    assert (None in predicted.tolist()) == (fallback == "none")
    assert fallback == "none" or (model.classes_[model.predict_proba(odd).argmax(axis=1)] == predicted).all()


def test_a_pickle_holds_no_training_rows(credit):
    X, y = credit
    sizes = [
        len(pickle.dumps(TreeClassifier(max_depth=2, prune="none").fit(X[:rows], y[:rows]))) for rows in (500, 3000)
    ]
    assert sizes[1] < sizes[0] + 500


def test_pipelines_and_searches(credit):
    search = GridSearchCV(
        TreeClassifier(), {"algorithm": ["cart", "c45"], "max_depth": [0, 3]}, cv=3, error_score="raise"
    ).fit(*credit)
    assert search.best_params_["max_depth"] == 3
    X, y = load_iris(return_X_y=True)
    assert make_pipeline(StandardScaler(), TreeClassifier()).fit(X, y).score(X, y) > 0.95


def test_probabilities_and_importances_are_scikit_learn_s(credit):
    X, y = credit[0].select_dtypes("number").to_numpy(), credit[1].to_numpy()
    own, peer = TreeClassifier(max_depth=3, prune="none").fit(X, y), DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert own.predict_proba(X) == pytest.approx(peer.predict_proba(X))
    assert own.feature_importances_ == pytest.approx(peer.feature_importances_)
    assert own.to_rules().predict(X).tolist() == own.predict(X).tolist()
