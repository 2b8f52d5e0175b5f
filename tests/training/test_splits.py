"""Splits and pruning paths, against brute force and scikit-learn."""

import itertools
import math
from collections import Counter
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.tree import DecisionTreeClassifier

import treerules
from treerules.ir.document import Column
from treerules.ir.values import Kind
from treerules.training.features import Feature
from treerules.training.trees import grower as growing
from treerules.training.trees.conversion import branches_of
from treerules.training.trees.partitioner import MISSING_RANK, sorted_entries


def impurity(rows, criterion):
    """Of rows that are (values, label, weight), times their weight."""
    counts = Counter()
    for _, label, weight in rows:
        counts[label] += weight
    total = counts.total()
    return sum(
        count * (1 - count / total if criterion == "gini" else -math.log2(count / total)) for count in counts.values()
    )


def weight_of(rows):
    return sum(weight for _, _, weight in rows)


def partings(rows, column, algorithm):
    """Every way that the algorithm may split on the column: the branches, and the rows shared among them."""
    blank = [row for row in rows if row[0][column] is None]
    values = sorted({row[0][column] for row in rows} - {None})
    if algorithm == "id3" or (algorithm != "cart" and column.startswith("c")):
        groupings = [[[value] for value in values]]
    elif column.startswith("c"):
        groupings = [
            [list(some), [each for each in values if each not in some]]
            for size in range(1, len(values) + 1)
            for some in itertools.combinations(values, size)
        ]
    else:
        groupings = [[values[:at], values[at:]] for at in range(1, len(values) + 1)]
    for grouping in groupings:
        branches = [[row for row in rows if row[0][column] in group] for group in grouping]
        options = (
            [([branches[0] + blank, branches[1]], []), ([branches[0], branches[1] + blank], [])]
            if algorithm == "cart"
            else [(branches, blank)]
        )
        yield from (option for option in options if len(option[0]) > 1 and all(option[0]))


def best_scores(rows, algorithm, criterion):
    """Each column's score under the algorithm's rule, for the columns that it may choose."""
    found = {}
    for column in rows[0][0]:
        options, least = list(partings(rows, column, algorithm)), {"cart": 0, "j48": 2}.get(algorithm, 1) - 1e-9
        if algorithm == "j48":
            least = (
                max(least, 0.1 * weight_of(row for row in rows if row[0][column] is not None) / 3)
                if column.startswith("n")
                else least
            )
            options = [each for each in options if sum(weight_of(branch) >= least for branch in each[0]) > 1]
        gains = [
            impurity([row for branch in branches for row in branch], criterion)
            - sum(impurity(each, criterion) for each in branches)
            for branches, _ in options
        ]
        if options:
            branches, shared = options[next(at for at, gain in enumerate(gains) if gain > max(gains) - 1e-9)]
            spread = impurity(
                [(None, at, weight_of(each)) for at, each in enumerate([*branches, shared]) if each], "entropy"
            )
            penalty = math.log2(len(options)) if algorithm == "j48" and column.startswith("n") else 0
            if not penalty or max(gains) > penalty:
                found[column] = (max(gains) - penalty, spread)
    if algorithm in ("cart", "id3") or not found:
        return {column: gain for column, (gain, _) in found.items()}
    if algorithm == "j48":
        found = {column: each for column, each in found.items() if column.startswith("c") or each[0] > 1e-9} or found
    average = sum(gain for gain, _ in found.values()) / len(found) - (
        1e-3 * weight_of(rows) if algorithm == "j48" else 1e-9
    )
    return {column: gain / spread for column, (gain, spread) in found.items() if gain >= average and gain > 1e-9}


@given(
    st.integers(0, 10_000).map(Random),
    st.sampled_from(["cart gini", "cart entropy", "id3 gini", "id3 entropy", "c45 entropy", "j48 entropy"]),
    st.booleans(),
)
def test_every_split_of_a_small_table_is_the_best(random, method, has_blanks):
    algorithm, criterion = method.split()
    blank = [None] * has_blanks
    cells = {"n1": [0, 1, 2, 3, *blank], "n2": [0.5, 1.5, 2.5], "c1": [*"abcd", *blank], "c2": [*"uv"]}
    rows = [
        (
            {name: random.choice(each) for name, each in cells.items()},
            at % 3,
            random.choice([1, 2.5]) if algorithm == "cart" else 1,
        )
        for at in range(24)
    ]
    frame = pd.DataFrame([values | {"y": label, "w": weight} for values, label, weight in rows])
    model = treerules.train(
        frame, "y", algorithm=algorithm, criterion=criterion, prune="none", sample_weight="w", max_depth=3
    )._model
    stack = [(0, rows, 0)]
    while stack:
        node, here, depth = stack.pop()
        if depth == 3 or len({label for _, label, _ in here}) < 2 or any(weight < 1 for _, _, weight in here):
            continue
        scores = best_scores(here, algorithm, criterion)
        assert (model.nodes.columns[node] >= 0) == bool(scores)
        if scores:
            column = model.features[model.nodes.columns[node]].column.name
            assert scores[column] == pytest.approx(max(scores.values()), abs=1e-6)
            branches = [
                (child, [row for row in here if row[0][column] in values])
                for child, values in branches_of(model.nodes, node, model.features)
            ]
            if algorithm == "cart":
                assert impurity(here, criterion) - sum(
                    impurity(each, criterion) for _, each in branches
                ) == pytest.approx(scores[column], abs=1e-9)
            if algorithm == "cart" or all(row[0][column] is not None for row in here):
                stack += [(child, each, depth + 1) for child, each in branches]


def large_noisy_table(return_X_y):
    """Its nodes are large enough for blocks of cuts to be passed over."""
    X, y = make_classification(6000, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
    return X.round(3), y


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    ("load", "blanks", "least"),
    [
        (load_breast_cancer, 0, 1),
        (load_wine, 0.2, 1),
        (load_breast_cancer, 0.1, 5),
        (large_noisy_table, 0, 40),
        (large_noisy_table, 0.1, 40),
    ],
)
def test_every_cart_split_is_as_good_as_scikit_learn_s(load, blanks, least, criterion):
    X, y = load(return_X_y=True)
    random = np.random.default_rng(0)
    X, weights = np.where(random.random(X.shape) < blanks, np.nan, X), random.integers(1, 4, len(y))
    options = {"criterion": criterion, "min_samples_leaf": least}
    model = treerules.TreeClassifier(prune="none", **options).fit(X, y, weights)._model
    stack = [(0, np.arange(len(y)))]
    while stack:
        node, rows = stack.pop()
        peer = DecisionTreeClassifier(max_depth=1, **options).fit(X[rows], y[rows], weights[rows]).tree_
        assert (model.nodes.columns[node] >= 0) == (peer.node_count > 1)
        if peer.node_count > 1:
            cells = [None if np.isnan(each) else each for each in X[rows, model.nodes.columns[node]]]
            parts = [
                (child, rows[[each in values for each in cells]])
                for child, values in branches_of(model.nodes, node, model.features)
            ]
            own = sum(impurity(zip(part, y[part], weights[part], strict=True), criterion) for _, part in parts)
            assert own <= (peer.impurity * peer.weighted_n_node_samples)[1:].sum() + 1e-9
            stack += parts


def test_the_pruning_path_is_scikit_learn_s():
    X, y = load_breast_cancer(return_X_y=True)
    own = treerules.TreeClassifier(max_depth=4).cost_complexity_pruning_path(X, y)
    peer = DecisionTreeClassifier(max_depth=4, random_state=0).cost_complexity_pruning_path(X, y)
    assert own.ccp_alphas == pytest.approx(peer.ccp_alphas)
    assert own.impurities == pytest.approx(peer.impurities)
    for alpha in own.ccp_alphas[1:] * 1.0001:
        leaves = (treerules.TreeClassifier(max_depth=4, ccp_alpha=alpha).fit(X, y)._model.nodes.columns < 0).sum()
        assert leaves == DecisionTreeClassifier(max_depth=4, ccp_alpha=alpha, random_state=0).fit(X, y).get_n_leaves()


def test_growing_half_a_level_at_a_time_gives_the_same_rules(monkeypatch, examples):
    whole = treerules.train(examples / "credit.csv", "结果", algorithm="c45", prune="none")
    monkeypatch.setattr(growing, "MOST_LEVEL_ENTRIES", 2000)
    assert treerules.train(examples / "credit.csv", "结果", algorithm="c45", prune="none") == whole


@pytest.mark.parametrize("crowded", [3, 3000])
def test_numbers_that_differ_in_their_last_bits_are_ranked_apart(crowded):
    random = np.random.default_rng(0)
    numbers = np.concatenate(
        [1 + random.integers(0, 500, crowded) * 2.0**-52, random.normal(size=500), [0.0, -0.0, np.inf, -np.inf]]
    )
    numbers = random.permutation(np.append(numbers, [np.nan, -np.nan]))
    [entries] = sorted_entries([Feature(Column("x", Kind.NUMBER), numbers)], len(numbers))
    ranks = np.where(np.isnan(numbers), MISSING_RANK, np.unique(numbers, return_inverse=True)[1])
    assert entries.tolist() == sorted(ranks << 32 | np.arange(len(numbers)))


@pytest.mark.parametrize("scale", [1, 1e-20])
def test_extreme_weights_do_not_move_the_cut(scale):
    frame = pd.DataFrame({"x": np.arange(100), "y": np.arange(100) >= 50})
    weights = np.append(np.random.default_rng(5).uniform(1e3, 1e6, 100)[:-1], 1e-8) * scale
    assert "x<=49 " in treerules.train(frame, "y", sample_weight=weights, prune="none", max_depth=1, keep="x").to_text()
