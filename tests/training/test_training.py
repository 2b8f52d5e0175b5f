"""Trained rules, on the inputs where similar tools have gone wrong."""

import math
from random import Random

import numpy as np
import pandas as pd
import pytest
from forms import decisions
from hypothesis import given
from hypothesis import strategies as st
from strategies import domains, rows

import treerules
from treerules.ir.values import Kind
from treerules.training.settings import ALGORITHMS


def grown(data, target="y", **options):
    """Unpruned rules, after saving and loading."""
    rules = treerules.train(pd.DataFrame(data) if isinstance(data, dict) else data, target, prune="none", **options)
    return treerules.RuleSet(treerules.parse(rules.to_text()).document, rules.tree)


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@given(
    domains(kinds=(Kind.TEXT, Kind.NUMBER, Kind.BOOLEAN)),
    st.integers(0, 1000).map(Random),
    st.sampled_from(list(ALGORITHMS)),
    st.sampled_from(["none", "majority"]),
)
def test_every_form_decides_as_the_learned_tree(among, random, algorithm, fallback):
    frame = pd.DataFrame(rows(among, random, 26), dtype=object).assign(label=random.choices("abc", k=26))
    rules = grown(frame, "label", algorithm=algorithm, fallback=fallback)
    cases = records(frame.drop(columns="label").replace("", None)) + records(
        pd.DataFrame(rows(among, random), dtype=object).replace("", None)
    )
    decided = decisions(rules, cases)
    assert decided == [rules.tree.decide(row) for row in cases]
    assert None not in (decided if fallback == "majority" else decided[:26])


@pytest.mark.parametrize("label", [0, 1])
def test_missing_goes_the_way_it_learned(label):
    rules = grown({"x": [1, 2, math.nan, 8, 9], "y": [0, 0, label, 1, 1]})
    assert decisions(rules, [{"x": None}, {"x": math.nan}, {"x": 5}, {"x": 5.1}]) == [label, label, 0, 1]


def test_blanks_can_be_a_branch_of_their_own():
    rules = grown({"x": [1, 2, 3, None, None], "y": list("aaabb")})
    assert decisions(rules, [{"x": 1e9}, {"x": None}]) == ["a", "b"]


def test_a_blank_in_a_column_that_had_none_gets_no_decision_or_the_else():
    data = {"x": [1, 2, 8], "y": list("aab")}
    options = [{}, {"else_": "review"}, {"fallback": "majority"}]
    assert [decisions(grown(data, **each), [{"x": None}]) for each in options] == [[None], ["review"], ["a"]]


def test_a_new_category_stops_at_its_split(reference_data):
    foggy = [{"outlook": "foggy", "temperature": "hot", "humidity": "high", "windy": False}]
    for fallback, decision in (("none", None), ("majority", "yes")):
        rules = grown(reference_data / "tables/weather.nominal.csv", "play", algorithm="id3", fallback=fallback)
        assert decisions(rules, foggy) == [decision]


def test_missing_spread_over_branches_still_takes_one_path(reference_data):
    frame = pd.read_csv(reference_data / "tables/vote.csv")
    rules = grown(frame, "Class", algorithm="c45")
    cases = records(frame.assign(**{rules.tree.nodes[0].column: None}))
    assert decisions(rules, cases) == [rules.tree.decide(row) for row in cases]
    assert None not in decisions(rules, cases)


def test_an_empty_branch_gets_its_node_s_majority(reference_data):
    frame = pd.read_csv(reference_data / "tables/credit-g.csv")
    rules = grown(frame, "class", algorithm="c45")
    nodes, cases, majorities, stack = rules.tree.nodes, [], [], [(0, frame)]
    while stack:
        index, here = stack.pop()
        for values, child in nodes[index].branches:
            column = nodes[index].column
            taken = here[[value in values for value in here[column]]]
            counts = here["class"].value_counts()
            if len(taken):
                stack.append((child, taken))
            elif counts.nunique() > 1:
                cases.append(records(here)[0] | {column: min(values.listed)})
                majorities.append(counts.idxmax())
    assert cases
    assert decisions(rules, cases) == majorities


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [0.5, 1.0], ["0", "1"]])
def test_labels_keep_their_type(labels):
    rules = grown({"x": [1, 2], "y": labels})
    assert repr(decisions(rules, [{"x": 1}, {"x": 2}])) == repr(labels)
    assert rules.verify().ok


@pytest.mark.parametrize("data", [{"x": [1, 2], "y": [1, 1]}, {"y": [1, 1, 0]}, {"x": ["a"], "y": [1]}])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_tree_with_no_split_runs_in_every_form(data, algorithm):
    rules = grown(data, algorithm=algorithm)
    assert decisions(rules, [{"x": None}]) == [1]
    assert rules.verify().ok


def test_a_very_deep_tree():
    frame = pd.DataFrame({"x": range(1501), "y": np.arange(1501) % 2})
    rules = grown(frame)
    assert rules.predict(frame).tolist() == frame["y"].tolist()
    assert len(rules.to_tree().splitlines()) == 1501
    assert rules.verify().ok


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_size_limits_hold(examples, algorithm):
    frame = pd.read_csv(examples / "credit.csv").dropna()
    limited = grown(frame, "结果", algorithm=algorithm, min_samples_leaf=40, min_samples_split=150).tree
    assert min(sum(node.counts) for node in limited.nodes if node.column) >= 150
    assert algorithm == "j48" or min(filter(None, (sum(node.counts) for node in limited.nodes))) >= 40
    heavy = grown(frame, "结果", algorithm=algorithm, min_weight_fraction_leaf=0.05).tree
    assert algorithm == "j48" or min(filter(None, (node.rows for node in heavy.nodes))) >= 0.05 * len(frame)
    nodes = grown(frame, "结果", algorithm=algorithm, max_depth=3).tree.nodes
    depths = {0: 0}
    for index, node in enumerate(nodes):
        depths |= {child: depths.get(index, 0) + 1 for _, child in node.branches}
    assert max(depths.values()) == 3


def test_ranges_are_folded_and_branches_merged():
    rules = grown({"x": [1, 2, 3, 4, 5, 6], "y": list("aabbaa")})
    assert "R1: IF x<=2 THEN a" in rules.to_text()
    assert "IF x>2 AND x<=4 THEN b" in rules.to_text()
    merged = grown({"c": list("uvwuvw"), "y": list("abaaba")}, algorithm="id3")
    assert len(merged) == 2
    assert "IF c IN (u, w) THEN a" in merged.to_text()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_missing_codes_are_blanks_in_every_form(examples, algorithm):
    frame = pd.read_csv(examples / "credit.csv", nrows=300)
    frame.loc[::7, "职业"] = frame.loc[::50, "结果"] = None
    coded = frame.fillna({"月收入": -9999, "职业": "未知", "结果": "?"})
    rules, plain = (
        grown(each, "结果", algorithm=algorithm, max_depth=4, missing=codes)
        for each, codes in ((coded, ["?", -9999.0, "未知"]), (frame, ()))
    )
    assert decisions(rules, records(coded)) == decisions(rules, records(frame)) == decisions(plain, records(frame))
    codes = {column.kind.noun: column.missing_codes for column in rules.policy.main.columns.values()}
    assert (codes["numbers"], codes["text"]) == ((-9999.0,), ("?", "-9999", "未知"))
    assert rules.verify(coded).ok


@pytest.mark.parametrize("options", [{}, {"categorical": "x"}, {"algorithm": "id3"}, {"fallback": "majority"}])
def test_a_cut_may_fall_on_a_missing_code(options):
    rules = grown({"x": [-1, -1, 0, 1, 1], "y": list("aaabb")}, missing=0, **options)
    assert decisions(rules, [{"x": each} for each in (-1, 0, None, 1)]) == list("aaab")
    assert rules.verify().ok
