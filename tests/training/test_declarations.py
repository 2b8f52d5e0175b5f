"""What training declares of each column: its type, its cuts, its values and its blanks."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from forms import FORMS

import treerules
from treerules.ir.values import Kind
from treerules.training.settings import ALGORITHMS

PLACES = [*ALGORITHMS, "database"]


@pytest.fixture
def learn(tmp_path):
    """Unpruned rules for `y`, as read back from their text: by an algorithm in memory, or by cart in DuckDB."""

    def rules_of(frame, place="cart", **options):
        if place == "database":
            frame.to_parquet(tmp_path / "rows.parquet")
            options |= {"database": "duckdb://", "table": tmp_path / "rows.parquet"}
        else:
            options |= {"data": frame, "algorithm": place}
        return treerules.parse(treerules.train(target="y", prune="none", **options).to_text())

    return rules_of


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("dtype", ["int64", "float64", "float32"])
def test_whole_numbers_are_integers_with_whole_cuts(learn, faults, place, dtype):
    rules = learn(pd.read_csv(faults / "counts.csv").astype({"late_payments": dtype}), place)
    assert "COLUMN late_payments INTEGER\n" in rules.to_text()
    assert "IF late_payments<=0 THEN approve" in rules.to_text()


def test_explain_suggests_a_whole_number(cli, faults):
    cli("train", faults / "counts.csv", "--target", "y", "-o", "a.rules")
    assert "from 2 to 0 (" in cli("explain", "a.rules", "late_payments=2").stdout


@pytest.mark.parametrize(("values", "cut"), [([25000, 30000], 27500), ([-1, 0], -1), ([2, 5], 3), ([0, 0.5], 0.25)])
def test_a_whole_cut_stays_near_the_midpoint(learn, values, cut):
    assert f"IF x<={cut} THEN a" in learn(pd.DataFrame({"x": values, "y": ["a", "b"]})).to_text()


@pytest.mark.parametrize(("odd", "kind"), [(7.0, Kind.INTEGER), (7.5, Kind.NUMBER)])
def test_one_fraction_inside_a_database_s_bin_is_found(learn, odd, kind):
    frame = pd.DataFrame({"x": [odd, *range(200), *range(200)]})
    rules = learn(frame.assign(y=frame["x"] > 99), "database", max_bins=4)
    assert rules.policy.main.columns["x"].kind is kind
    assert rules.policy.main.rules[0].condition.values == (99 if kind is Kind.INTEGER else 99.5,)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("low", [0.3, 0.1, 1234.5677, -1e-8, 3e9])
def test_singles_are_cut_exactly_even_between_neighbours(learn, place, low):
    singles = np.array([low, np.nextafter(np.float32(low), np.float32(np.inf))] * 2, np.float32)
    frame = pd.DataFrame({"x": singles, "y": ["a", "b"] * 2})
    rules = learn(frame, place)
    assert rules.policy.main.columns["x"].kind is Kind.FLOAT32
    assert rules.predict(frame).tolist() == rules.predict(frame.astype({"x": float})).tolist() == frame["y"].tolist()
    assert rules.verify(frame).ok


def test_the_estimator_and_its_rules_agree_on_singles():
    X = np.array([[0.2], [0.4]], np.float32)
    model, near = treerules.TreeClassifier().fit(X, ["a", "b"]), np.array([[0.3], [0.30000004]], np.float32)
    assert "IF x0>0.3 THEN b" in model.to_rules().to_text()
    for each in (near, near.astype(float)):
        assert model.predict(each).tolist() == model.to_rules().predict(each).tolist() == ["a", "b"]


def test_j48_never_shows_a_rounding_error(learn, faults):
    rules = learn(faults / "j48-noise.csv", "j48")
    assert "IF rate<=0.3 THEN ok" in rules.to_text()
    assert rules.predict(faults / "j48-noise.csv").tolist() == pd.read_csv(faults / "j48-noise.csv")["y"].tolist()
    long = pd.DataFrame({"x": [np.nextafter(1234566.78, np.inf), 1234567.22] * 2, "y": ["a", "b"] * 2})
    assert "IF x<=1234567 THEN a" in learn(long, "j48").to_text()


def employers():
    """Those who work for one of 300 small employers are bad, and so are those of one large employer."""
    names = [f"big{each % 3}" for each in range(900)] + [f"small{each}" for each in range(300)]
    return pd.DataFrame({"employer": names, "y": ["ok" if each in ("big0", "big1") else "bad" for each in names]})


@pytest.mark.parametrize("place", ["cart", "id3", "c45", "database"])
def test_rare_categories_are_any_other_value(learn, place):
    rules = learn(employers(), place)
    assert "small" not in rules.to_text()
    assert "COLUMN employer TEXT\n" in rules.to_text()
    assert "IF employer NOT IN (big0, big1) THEN bad  # 600 rows" in rules.to_text()
    assert rules.predict(pd.DataFrame({"employer": ["new", "small7", "big1"]})).tolist() == ["bad", "bad", "ok"]


def test_rare_number_codes_are_any_other_value(learn):
    frame = employers().assign(employer=lambda rows: pd.factorize(rows["employer"])[0])
    assert "IF employer NOT IN (0, 1) THEN bad" in learn(frame, categorical="employer").to_text()


def test_the_summary_counts_a_new_value_among_the_others():
    rules = treerules.train(employers(), "y", test_size=0.3)
    assert rules.summary.figures["accuracy"] == (1, 1)


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("people", [20, 949])
def test_no_person_is_named(algorithm, people):
    person = np.arange(3 * people) // 3
    frame = pd.DataFrame({"name": [f"person{each}" for each in person], "age": 20 + person % 7, "y": person % 2})
    rules = treerules.train(frame, "y", algorithm=algorithm, prune="none")
    model = treerules.TreeClassifier(algorithm, prune="none").fit(frame[["name", "age"]], frame["y"])
    assert model.to_rules().predict(frame).tolist() == model.predict(frame[["name", "age"]]).tolist()
    assert b"person" not in pickle.dumps([rules, rules.tree, model])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_pickled_estimator_has_no_value_of_an_unused_column(algorithm):
    X = pd.DataFrame({"x": [1, 2, 8, 9] * 5, "town": ["Ely", "Rye"] * 10})
    model = treerules.TreeClassifier(algorithm).fit(X, X["x"] > 5)
    assert b"Ely" not in pickle.dumps(model)
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == (X["x"] > 5).tolist()


@pytest.mark.parametrize(("place", "rows"), [("id3", 14), ("j48", 200)])
def test_tiny_tables_and_j48_name_every_category(learn, place, rows):
    frame = pd.DataFrame({"day": [f"d{each % (rows // 4 + 10)}" for each in range(rows)]})
    frame["y"] = frame["day"].str[1:].astype(int) % 2
    rules = learn(frame, place)
    assert rules.policy.main.columns["day"].known.keys() == set(frame["day"])
    assert rules.predict(frame).tolist() == frame["y"].tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_percent_sign_s_meaning_is_recorded(faults, algorithm):
    text = treerules.train(faults / "percent.csv", "status", algorithm=algorithm).to_text()
    assert "COLUMN util NUMBER PERCENT OF 100\n" in text
    frame = pd.read_csv(faults / "percent.csv")
    model = treerules.TreeClassifier(algorithm).fit(frame[["util"]], frame["status"])
    assert model.predict(frame[["util"]]).tolist() == treerules.parse(text).predict(frame).tolist()


def in_forms_that_take_words(rules, rows):
    """DuckDB cannot hold a word in a column of numbers."""
    return {tuple(each[0] for each in FORMS[name](rules, rows)) for name in ("batch", "python", "sqlite flat")}


@pytest.mark.parametrize("name", ["job", "income"])
def test_words_that_were_read_as_blanks_are_recorded(learn, faults, name):
    path = faults / "null-text.csv"
    rules = learn(path, drop=list({"job", "income"} - {name}))
    column = rules.policy.main.columns[name]
    assert (*column.missing_codes, *column.blank_words) == ("NULL",)
    frames = [pd.read_csv(path), pd.read_csv(path, keep_default_na=False, usecols=["job"])][: 2 if name == "job" else 1]
    assert all(rules.predict(frame).tolist() == rules.predict(path).tolist() for frame in frames)
    assert in_forms_that_take_words(rules, [{name: "NULL"}, {name: None}]) == {("review", "review")}


@pytest.mark.parametrize("word", ["NaN", "nan", "?", "\\N", "#N/A", "<NA>"])
def test_every_word_for_a_blank_can_be_recorded(learn, write, word):
    rules = learn(write("t.csv", f"x,y\n1,a\n2,a\n{word},b\n"))
    assert in_forms_that_take_words(rules, [{"x": word}, {"x": 1}]) == {("b", "a")}


def test_na_is_no_class(learn, faults):
    assert list(learn(faults / "na-target.csv").policy.main.decision.known) == ["bad", "ok"]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("missing", ["months_since=-1", {"months_since": -1}, {"months_since": [-1.0]}])
def test_a_code_may_be_for_one_column(learn, faults, place, missing):
    frame = pd.read_csv(faults / "codes.csv")
    frame["y"] |= frame["months_since"] > 30
    columns = learn(frame, place, missing=missing).policy.main.columns
    assert (columns["months_since"].missing_codes, columns["months_since"].optional) == ((-1,), True)
    assert (columns["pay_status"].missing_codes, columns["pay_status"].optional) == ((), False)


@pytest.mark.parametrize("place", ["cart", "database"])
def test_a_code_may_be_for_the_target(learn, place):
    rules = learn(pd.DataFrame({"x": [-1, 1, 2, 3], "y": [0, 1, 1, -1]}), place, missing="y=-1")
    assert (rules.policy.meta["training_rows"], list(rules.policy.main.decision.known)) == ("3", [0, 1])
    assert rules.policy.main.columns["x"].missing_codes == ()


@pytest.mark.parametrize("place", ["cart", "database"])
@pytest.mark.parametrize(
    ("missing", "said"), [("months_since=-9", "months_since=-9 matches no cell$"), ("month_since=-1", "'months_since'")]
)
def test_a_column_s_code_must_match_a_cell(learn, faults, place, missing, said):
    with pytest.raises(treerules.OptionError, match=said):
        learn(pd.read_csv(faults / "codes.csv"), place, missing=missing)


@pytest.mark.parametrize("place", ["cart", "database"])
def test_likely_codes_are_pointed_out(learn, faults, place, caplog):
    frame = pd.read_csv(faults / "codes.csv")
    spread = np.arange(len(frame)) % 41
    frame = frame.assign(
        trades=np.where(spread < 3, spread - 9, spread),
        profit=np.where(spread, spread - 20, -9999),
        age=np.where(spread, spread + 20, 999),
        change=spread - 9,
        percentile=spread + 59,
    )
    learn(frame, place, max_depth=1)
    assert set(re.findall(r"--missing (\S+)", caplog.text)) == {
        "months_since=-1",
        "trades=-9",
        "profit=-9999",
        "age=999",
    }


def test_a_code_on_the_command_line(cli, faults):
    options = ["--missing", "months_since=-1", "--prune", "none", "--drop", "pay_status"]
    result = cli("train", faults / "codes.csv", "--target", "y", *options)
    assert "COLUMN months_since INTEGER OPTIONAL MISSING (-1)\n" in result.stdout
    assert "looks like a code" not in result.stderr


@pytest.mark.parametrize(("code", "missing"), [(-1, "y=-1"), (-1, -1), ("open", ["-9", "open"])])
def test_the_target_s_code_is_no_class_in_later_figures(tmp_path, code, missing):
    bad, good = (1, 0) if code == -1 else ("bad", "ok")
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [good, bad, bad, code]})
    frame.to_csv(tmp_path / "t.csv", index=False), frame.to_parquet(tmp_path / "t.parquet")
    rules = treerules.parse(treerules.train(frame, "y", missing=missing).to_text())
    for place in (
        {"data": frame},
        {"data": tmp_path / "t.csv"},
        {"database": "duckdb://", "table": tmp_path / "t.parquet"},
    ):
        overall = rules.evaluate(**place, positive=bad).overall
        assert (overall["no_target"].item(), overall["rate"].item()) == (1, pytest.approx(2 / 3))


@pytest.mark.parametrize("place", ["cart", "database"])
def test_a_category_called_na_is_listed_beside_rare_ones(learn, tmp_path, caplog, place):
    frame = employers().replace({"employer": {"small3": "NA"}})
    frame.to_csv(tmp_path / "t.csv", index=False)
    rules = learn(frame, place)
    assert rules.predict(tmp_path / "t.csv").tolist() == frame["y"].tolist()
    assert "small" not in rules.to_text() and "rare categories of employer go together" in caplog.text


@pytest.mark.parametrize(("name", "months"), [("who", 12), ("姓名", 36), ("customer_id", 36)])
def test_no_person_in_a_monthly_panel_is_named(name, months):
    person = np.arange(200 * months) // months
    frame = pd.DataFrame({name: [f"person{each}" for each in person], "age": 20 + person % 7, "y": person % 2})
    assert "person" not in treerules.train(frame, "y").to_text()
