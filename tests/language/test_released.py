"""A file in a released format opens whole, and decides the same.

The release that wrote format 1 made everything in released/, and decisions.csv has what it decided. Never edit them.
"""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from forms import disagreeing, reference

import treerules

FOLDER = Path(__file__).parent / "released"
GENERATED = ["trained", "trained-else", "trained-majority", "pipeline", "pmml", "huge-cut"]
USUAL = {"月收入": 9000, "职业": "职员", "late (12m)": 0, "ratio": 0.9, "fraud": False}
CASES = [
    ({"fraud": True}, ("拒绝", "K1", "不符合准入条件")),
    ({"职业": '个体 "经营"', "月收入": 7999}, ("拒绝", "#2", None)),
    ({"职业": "a\\b", "月收入": -1}, ("批准", "R2", None)),
    ({"ratio": 0.80000002}, ("批准", "R2", None)),
    ({"ratio": 0.5, "职业": "学生\u200b"}, ("人工审核", "ELSE", "其他")),
]


@pytest.fixture(scope="module")
def decided():
    table = pd.read_csv(FOLDER / "decisions.csv").astype(object)
    return table.where(table.notna(), None)


def assert_decides_as_released(rules, decided, name):
    rows = decided.drop(columns=GENERATED).to_dict("records")
    verdicts = [f"{decision} {rule}" if rule else None for decision, rule, _ in reference(rules, rows)]
    assert verdicts == decided[name].tolist()
    assert disagreeing(rules, rows) == []


def test_a_hand_written_file():
    rules, rows = treerules.load(FOLDER / "format-1.rules"), [USUAL | change for change, _ in CASES]
    assert rules.to_text() == (FOLDER / "format-1.rules").read_text(encoding="utf-8")
    assert reference(rules, rows) == [verdict for _, verdict in CASES]
    assert disagreeing(rules, rows) == []


def test_one_line_gives_a_hand_written_file_its_old_decisions_on_unexpected_rows():
    text, rows = (FOLDER / "format-1.rules").read_text(encoding="utf-8"), [USUAL | {"fraud": None}]
    assert reference(treerules.parse(text), rows) == [(None, "UNEXPECTED", None)]
    assert reference(treerules.parse(text + "UNEXPECTED CONTINUE\n"), rows) == [("人工审核", "ELSE", "其他")]


@pytest.mark.parametrize("name", GENERATED)
def test_a_trained_or_imported_file(decided, name):
    rules = treerules.load(FOLDER / f"{name}.rules")
    assert_decides_as_released(rules, decided, name)
    assert_decides_as_released(treerules.parse(rules.to_text()), decided, name)
    if name != "huge-cut":  # That cut now has an exponent.
        assert rules.to_text() == (FOLDER / f"{name}.rules").read_text(encoding="utf-8")


def test_an_edited_trained_file_still_lets_unexpected_rows_through(decided):
    text = (FOLDER / "trained-else.rules").read_text(encoding="utf-8")
    edited = treerules.parse(text.replace("R1: IF", "K1: OVERRIDE IF 月收入>1e18 THEN 违约\nR1: IF"))
    assert_decides_as_released(edited, decided, "trained-else")


def test_a_pickled_rule_set(decided):
    assert_decides_as_released(pickle.loads((FOLDER / "trained-else.pickle").read_bytes()), decided, "trained-else")


def test_na_in_a_file_is_still_a_new_value_to_a_trained_file(write):
    text = 'META training_rows "9"\nCOLUMN job TEXT (a) OPTIONAL\nR1: IF job=a OR job IS MISSING THEN yes\nELSE no'
    assert treerules.parse(text).predict(write("t.csv", "job,x\nNA,1\n,1\n")).tolist() == ["no", "yes"]
