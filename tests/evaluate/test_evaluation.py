"""The figures of `evaluate`, against values worked out by hand, with pandas or with scikit-learn."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_score, recall_score

import treerules

RULES = treerules.parse("""
K1: IF x>90 THEN bad
R1: IF x>50 AND c=u THEN bad
R2: IF x<=70 THEN good
R3: IF x>1000 THEN review
""")


def table(seed, rows=2000):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 100 + 10 * seed, rows)
    outcome = np.where(random.random(rows) < x / 250, "bad", "good").astype(object)
    outcome[:40] = None
    return pd.DataFrame(
        {"x": x, "c": random.choice(["u", "v"], rows), "month": random.choice([9, 10], rows), "y": outcome}
    )


def by_hand(frame):
    """Which rules each row matches, and the first of them."""
    matches = pd.DataFrame(
        {"K1": frame.x > 90, "R1": (frame.x > 50) & (frame.c == "u"), "R2": frame.x <= 70, "R3": frame.x > 1000}
    )
    return matches, matches.idxmax(axis=1).where(matches.any(axis=1), "none")


def assert_rule_figures(figures, frame):
    matches, first = by_hand(frame)
    is_bad = (frame.y == "bad")[frame.y.notna()]
    assert figures.rule.tolist() == ["K1", "R1", "R2", "R3", None]
    for row in figures.iloc[[0, 1, 2, 4]].itertuples():
        mine = first == (row.rule or "none")
        assert (row.rows, row.share) == (mine.sum(), pytest.approx(mine.mean()))
        assert row.rate == pytest.approx(is_bad[mine].mean())
        assert row.lift == pytest.approx(is_bad[mine].mean() / is_bad.mean())
        assert row.recall == pytest.approx(is_bad[mine].sum() / is_bad.sum())
        if row.rule:
            assert row.only == (matches[row.rule] & (matches.sum(axis=1) == 1)).sum()
            assert row.accuracy == pytest.approx((frame.y[mine].dropna() == row.decision).mean())


def test_each_rule_s_figures():
    frame = table(0)
    evaluation = RULES.evaluate(frame, target="y", positive="bad")
    assert_rule_figures(evaluation.rules, frame)
    assert evaluation.rules.note.tolist() == [None, None, None, "never fires", "no decision"]
    overall = evaluation.overall.iloc[0]
    assert (overall.no_decision, overall.no_target, overall.idle_rules) == ((by_hand(frame)[1] == "none").sum(), 40, 1)


def test_the_confusion_matrix_is_scikit_learn_s():
    frame = table(0)
    evaluation, known = RULES.evaluate(frame, target="y"), frame.dropna()
    decided = by_hand(known)[1].map({"K1": "bad", "R1": "bad", "R2": "good", "none": "none"})
    expected = confusion_matrix(known.y, decided, labels=["bad", "good", "none"])[:2]
    assert evaluation.confusion[["decided bad", "decided good", "no decision"]].to_numpy().tolist() == expected.tolist()
    for name, score in (("precision", precision_score), ("recall", recall_score)):
        assert evaluation.confusion[name].tolist() == pytest.approx(
            score(known.y, decided, labels=["bad", "good"], average=None)
        )
    assert evaluation.overall.accuracy[0] == pytest.approx(accuracy_score(known.y, decided))
    rates = (known.y == "bad").groupby(decided).mean()
    assert evaluation.decisions.set_index("decision").rate[["bad", "good"]].tolist() == pytest.approx(
        rates[:2].tolist()
    )


@pytest.mark.parametrize("saved", [False, True])
def test_segments_have_the_same_figures_and_their_natural_order(tmp_path, saved):
    frame = table(0)
    frame.to_csv(tmp_path / "t.csv", index=False)
    segments = RULES.evaluate(tmp_path / "t.csv" if saved else frame, target="y", by="month").by_segment
    assert list(map(int, segments.overall.segment)) == [9, 10]
    for month, figures in segments.rules.groupby("segment"):
        assert_rule_figures(figures, frame[frame.month == int(month)])


def test_segments_may_be_dates_or_blank():
    frame = table(0, 60).assign(day=pd.to_datetime(["2026-02-01", None, "2026-01-01"] * 20))
    assert RULES.evaluate(frame, by="day").by_segment.overall.segment.tolist() == ["2026-01-01", "2026-02-01", None]


def test_the_stability_index():
    now, before = table(2), table(0, 3000)
    actual, expected = (by_hand(each)[1].value_counts(normalize=True) for each in (now, before))
    psi = ((actual - expected) * np.log(actual / expected)).sum()
    assert RULES.evaluate(now, baseline=before).overall.psi[0] == pytest.approx(psi) and psi > 0.1
    assert RULES.evaluate(now, baseline=now).overall.psi[0] == 0


def test_a_rule_that_is_empty_in_one_table_counts_half_a_row_there():
    rules = treerules.parse("IF x>0 THEN a\nELSE b")
    figures = rules.evaluate(pd.DataFrame({"x": [1] * 10}), baseline=pd.DataFrame({"x": [1, 0] * 5})).rules
    assert figures.psi.tolist() == pytest.approx([0.5 * math.log(2), -0.45 * math.log(0.1)])


def test_decisions_that_are_not_classes_have_no_accuracy():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [0, 1, 0]})
    for text in ("IF x>1 THEN refuse\nELSE approve", "IF x>1 THEN 0.4\nELSE 0.0", "IF x>1 THEN 5000\nELSE 0"):
        evaluation = treerules.parse(text).evaluate(frame, target="y")
        assert evaluation.confusion is None and "accuracy" not in evaluation.rules
        assert evaluation.rules.rate.tolist() == [0.5, 0]


def test_whole_number_decisions_keep_their_type(write):
    evaluation = treerules.parse("IF x>1 THEN 1").evaluate(write("t.csv", "x,y\n1,0\n2,1.0\n3,\n"), target="y")
    assert list(map(repr, evaluation.rules.decision)) == ["1", "None"]
    assert evaluation.rules.accuracy[0] == 1


def test_training_rows_are_recognised():
    frame = table(0)
    rules = treerules.parse(treerules.train(frame, "y").to_text())
    assert rules.evaluate(frame).on_training_rows and rules.evaluate(frame).target == "y"
    assert not rules.evaluate(table(1, 1500)).on_training_rows
    edited = treerules.parse(rules.to_text() + "ELSE good")
    assert edited.evaluate(frame).on_training_rows
    assert not any(each.evaluate(table(1)).on_training_rows for each in (rules, edited))


def test_the_rated_class_is_the_one_trained_on_even_where_it_is_common_or_absent():
    frame = table(0).dropna()
    rules = treerules.train(frame, "y", score="bad")
    assert rules.evaluate(pd.concat([frame[frame.y == "bad"], frame[:50]])).positive == "bad"
    assert rules.evaluate(frame[frame.y == "good"]).overall.rate[0] == 0


def test_missing_codes_are_the_blank_segment(write):
    rules = treerules.parse('COLUMN age INTEGER MISSING (-1, "未知")\nIF age>30 THEN a\nELSE b')
    overall = rules.evaluate(write("t.csv", "age,y\n40,1\n-1,1\n-1.0,1\n未知,1\nNA,1\n"), by="age").by_segment.overall
    assert overall[["segment", "rows"]].to_numpy().tolist() == [["40", 1], [None, 4]]


def test_json_and_the_terminal(cli, examples):
    arguments = "evaluate", examples / "loans.rules", examples / "loans.csv", "--by", "年龄"
    report = json.loads(cli(*arguments, "--json").stdout)
    assert [row["rows"] for row in report["rules"]] == [0, 2, 5, 3, 3, 2]
    assert report["rules"][0]["rate"] is None and report["overall"]["accuracy"] == pytest.approx(13 / 15)
    assert [row["rows"] for row in report["overall_by_segment"]] == [5, 4, 6]
    assert "◀ never fires" in cli(*arguments).stdout


def test_no_text_becomes_a_formula(cli, write):
    texts = ["=1+1", "{=A1}", "@SUM(1)", "-2+3", "+A1", "https://example.org"]
    write("a.rules", "\n".join(f'IF x={at} THEN "{text}" BECAUSE "{text}"' for at, text in enumerate(texts)))
    write("t.csv", "x,y\n" + "".join(f"{at},{text}\n" for at, text in enumerate(texts)))
    for name in ("out.xlsx", "out.csv"):
        cli("evaluate", "a.rules", "t.csv", "--target", "y", "--by", "y", "-o", name)
    cells = [cell for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"} and not any(cell.hyperlink for cell in cells)
    assert set(texts) <= {cell.value for cell in cells}
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in written and not any(cell.startswith(tuple("=+-@")) for cell in written)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--positive bad", "name that with --target"),
        ("--target why", "no column 'why'"),
        ("--target y --positive worse", "no class 'worse'"),
        ("--by x", "more than 1,000 values"),
        ("--baseline empty.csv", "empty.csv has no rows"),
        ("-o out.txt", "must end in one of .csv, .xlsx"),
        ("-o t.csv", "is an input too"),
    ],
)
def test_bad_options_are_named(cli, write, options, said):
    write("a.rules", RULES.to_text()), write("t.csv", table(0).to_csv(index=False)), write("empty.csv", "x,c\n")
    assert said in cli("evaluate", "a.rules", "t.csv", *options.split(), status=2).stderr


def test_a_rate_has_its_counts_beside_it(cli, write, tmp_path):
    write("a.rules", "IF x>0 THEN no\nELSE yes"), write("t.csv", "x,y\n1,bad\n1,good\n" + "1,\n" * 955)
    figures = treerules.load("a.rules").evaluate("t.csv", target="y", positive="bad")
    for table in (figures.rules, figures.decisions, figures.overall):
        assert table.loc[0, ["rows", "known", "positives", "rate"]].tolist() == [957, 2, 1, 0.5]
    arguments = "a.rules", "--target", "y", "--positive", "bad"
    assert re.search(r"957 .* 2 +1 +50\.0%", cli("evaluate", *arguments, "t.csv").stdout)
    cli("report", *arguments, "--data", "t.csv", "-o", "r.html")
    said = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "The bad rate of all rows is 50.0% (1/2)" in said and "Bad rate 50.0% (1/2)" in said


def test_a_segment_is_compared_with_its_own_baseline(write):
    rules = treerules.parse("IF x>0 THEN no\nELSE yes")
    earlier = pd.DataFrame({"期限": [12] * 10 + [36] * 10, "x": [1] * 9 + [0] * 10 + [1]})
    later = write("t.csv", pd.concat([earlier, earlier.assign(期限=60)]).to_csv(index=False))
    overall = rules.evaluate(later, baseline=earlier, by="期限").by_segment.overall
    assert overall["psi"].tolist() == [0, 0, 0]
    overall = rules.evaluate(later, baseline=earlier[["x"]], by="期限").by_segment.overall
    assert (overall["psi"] > 0.5).tolist() == [True, True, False]
