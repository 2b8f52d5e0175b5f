"""The tables that are timed: a plain one, odd shapes, and real ones."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

Labelled = tuple[pd.DataFrame, pd.Series]


def numbers(rows: int, columns: int = 20, classes: int = 2) -> Labelled:
    X, y = make_classification(rows, columns, n_informative=10, n_classes=classes, flip_y=0.05, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="y")


def with_texts(rows: int, texts: int = 10, categories: int = 12) -> Labelled:
    """Some columns are cut into bands, whose names are in no order."""
    X, y = numbers(rows)
    names = np.array([f"类别{each}" for each in np.random.default_rng(0).permutation(categories)])
    return X.assign(**{name: names[pd.qcut(X[name], categories, labels=False)] for name in X.columns[:texts]}), y


def shapes(rows: int = 100_000) -> Iterator[tuple[str, int | None, pd.DataFrame, pd.Series]]:
    """Each with the depth to grow to."""
    X, y = numbers(rows)
    yield "15 of 20 columns text", 8, *with_texts(rows, 15)
    yield "30% missing", 8, X.mask(np.random.default_rng(0).random(X.shape) < 0.3), y
    yield "20 classes", 8, *numbers(rows, classes=20)
    yield "500 columns", 8, *numbers(rows // 5, 500)
    yield "2,000 categories", 8, *with_texts(rows, 1, 2000)
    yield "No depth limit", None, X, y
    yield "1,500 levels deep", None, pd.DataFrame({"x": np.arange(1501.0)}), pd.Series(np.arange(1501) % 2, name="y")
    folder = Path(os.environ.get("TREERULES_DATA", "../shared/data"), "credit")
    if folder.is_dir():
        taiwan = pd.read_csv(folder / "taiwan.csv").drop(columns="ID")
        yield "UCI credit card defaults", 8, taiwan.iloc[:, :-1], taiwan.iloc[:, -1].rename("y")
        adult = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True).add_prefix("x")
        yield "UCI adult", 8, adult.iloc[:, :-1], adult.iloc[:, -1].rename("y")


def peer_for(X: pd.DataFrame, depth: int | None) -> DecisionTreeClassifier | Pipeline:
    """With the cheaper of its encoders, where there is text."""
    tree, texts = DecisionTreeClassifier(max_depth=depth, random_state=0), list(X.select_dtypes(exclude="number"))
    encoder = make_column_transformer((OrdinalEncoder(), texts), remainder="passthrough")
    return make_pipeline(encoder, tree) if texts else tree
