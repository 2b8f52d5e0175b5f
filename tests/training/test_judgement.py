"""What training keeps by default, and what it says about the result."""

import json

import numpy as np
import pandas as pd
import pytest

import treerules
from treerules.training.settings import ALGORITHMS


def noise(rows, rate, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((rows, 4)).round(2)).add_prefix("x")
    return frame.assign(y=np.where(random.random(rows) < rate, "bad", "ok"))


def in_duckdb(frame, folder):
    frame.to_parquet(folder / "rows.parquet")
    return {"database": "duckdb://", "table": folder / "rows.parquet"}


def rows_of(rule):
    return rule.counts.rows


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_weight": "balanced"},
        {"score": "bad"},
        {"positive": "bad", "cutoff": {0.6: "no", 0: "yes"}},
        *({"algorithm": each, "prune": "cost-complexity"} for each in ("id3", "c45")),
    ],
)
@pytest.mark.parametrize("rate", [0.06, 0.45])
def test_noise_gets_no_rule(options, rate):
    rules = treerules.train(noise(1000, rate), "y", **options)
    assert len(rules) == 0
    assert rules.summary.advice[0].startswith("No rule is left: held-out rows bear none out")


def test_with_no_rule_the_summary_names_the_options(cli):
    noise(1000, 0.06).to_csv("noise.csv", index=False)
    said = cli("train", "noise.csv", "--target", "y").stderr
    assert all(each in said for each in ("No rule is left", "--cutoff", "--score bad", "--class-weight"))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_decided_by_its_rate(faults, seed):
    rules = treerules.train(faults / "rare.csv", "y", random_state=seed)
    assert list(rules.policy.main.inputs) == ["score"]
    assert [(rule.outcome, rows_of(rule) > 300) for rule in rules.policy.main.rules] == [("bad", True), ("ok", True)]
    assert (rules.policy.main.decision.name, list(rules.policy.main.decision.known)) == ("y", ["bad", "ok"])
    assert "positive=bad; cutoff=(0.13=bad, 0=ok); the default for a rare class" in rules.policy.meta["options"]
    assert rules.summary.figures["bad: rate of bad"][1] > 0.15
    assert "wherever its rate is at least 13%" in rules.summary.advice[0]
    right = rules.predict(faults / "rare.csv") == pd.read_csv(faults / "rare.csv")["y"]
    assert rules.summary.figures["accuracy"][0] == pytest.approx(right.mean())


@pytest.mark.parametrize("options", [{}, {"test_size": 0.2}])
def test_a_rare_class_in_a_database(faults, tmp_path, options):
    frame = pd.read_csv(faults / "rare.csv", usecols=["score", "a", "y"])
    rules = treerules.train(target="y", **in_duckdb(frame, tmp_path), max_depth=3, **options)
    assert list(rules.policy.main.inputs) == ["score"]
    assert rules.summary.figures["bad: rate of bad"][1] > 0.12


def test_explicit_options_and_the_estimator_keep_to_majorities(faults):
    frame = pd.read_csv(faults / "rare.csv")
    for options in ({"prune": "cost-complexity"}, {"class_weight": {"bad": 1}}, {"algorithm": "j48"}):
        assert len(treerules.train(frame, "y", **options)) == 0
    assert len(treerules.TreeClassifier().fit(frame.drop(columns="y"), frame["y"]).to_rules()) == 0


def test_a_small_segment_that_is_real_keeps_its_rule():
    frame = noise(3000, 0.05).assign(listed=np.arange(3000) < 12)
    frame.loc[frame["listed"], "y"] = "bad"
    assert "IF listed=TRUE THEN bad  # 12 rows" in treerules.train(frame, "y").to_text()


def test_the_summary_says_when_textbook_pruning_has_kept_noise(faults):
    advice = treerules.train(faults / "rare.csv", "y", algorithm="c45").summary.advice
    assert advice[0].startswith("Unseen rows do not bear these rules out")


def test_lending_club_gets_a_few_large_segments(reference_data):
    rules = treerules.train(reference_data / "credit/lending-club.csv", "loan_status")
    assert 3 <= len(rules) <= 8
    assert min(map(rows_of, rules.policy.main.rules)) >= 400
    assert {"term", "revol_util"} <= rules.policy.main.inputs.keys() and "zip_code" not in rules.policy.main.inputs
    assert rules.policy.main.columns["revol_util"].percent_of == 100
    assert rules.summary.figures["Charged Off: rate of Charged Off"][1] > 1.7 * 0.143
    assert rules.summary.figures["recall of Charged Off"][1] > 0.25


def test_hmeq_gets_no_tail_of_tiny_rules(reference_data):
    rules = treerules.train(reference_data / "credit/hmeq.csv", "Default")
    assert 3 <= len(rules) <= 12
    assert min(map(rows_of, rules.policy.main.rules)) >= 10
    assert rules.summary.figures["accuracy"][1] > 0.88


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_column_that_gives_the_outcome_away_is_named(cli, faults, algorithm):
    arguments = ["train", faults / "leak.csv", "--target", "y", "--algorithm", algorithm, "-o", "a.rules"]
    assert "recoveries alone gives y away" in cli(*arguments).stderr
    assert json.loads(cli(*arguments, "--json").stdout)["suspected_leak"] == "recoveries"
    assert treerules.load("a.rules").policy.meta["suspected_leak"] == "recoveries"


@pytest.mark.parametrize("options", [{}, {"score": "bad"}])
def test_a_leak_of_most_bad_rows_is_named_in_a_database_too(tmp_path, options):
    frame = noise(1000, 0.15)
    frame["recovered"] = (frame["y"] == "bad") * (frame["x0"] < 0.7) * 500
    rules = treerules.train(target="y", **in_duckdb(frame, tmp_path), max_depth=2, **options)
    assert rules.summary.suspected_leak == "recovered"


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_strong_columns_are_no_leaks(reference_data, faults, algorithm):
    for path in [*(reference_data / "tables").glob("*.csv"), faults / "counts.csv"]:
        rules = treerules.train(path, pd.read_csv(path, nrows=0).columns[-1], algorithm=algorithm, max_depth=4)
        assert "suspected_leak" not in rules.policy.meta, path


@pytest.mark.parametrize("name", ["quarter", "yymon", "clientnum"])
def test_periods_and_client_numbers_are_left_out(faults, tmp_path, caplog, name):
    frame = pd.read_csv(faults / f"{name}.csv")
    for place in ({"data": faults / f"{name}.csv"}, in_duckdb(frame, tmp_path)):
        caplog.clear()
        assert frame.columns[0] not in treerules.train(target="y", algorithm="c45", **place).policy.main.columns
        assert f"left out {frame.columns[0]}:" in caplog.text


def test_the_spellings_of_periods_and_ids(caplog):
    frame, random = noise(200, 0.5), np.random.default_rng(0)
    forms = ["2023-Q{}", "Q{} 2023", "{}Q23", "2023年第{}季度", "2023-W0{}", "2023M{}", "0{}/2023", "2023-Jan-0{}"]
    forms += ["23年0{}月", "23-0{}"]
    unfit = {f"a{at}": [form.format(each % 4 + 1) for each in range(200)] for at, form in enumerate(forms)}
    unfit |= {name: random.integers(1000, 10**6, 200) for name in ("CUSTID", "acctnum", "member_nbr", "id_client")}
    unfit["放款月"] = random.integers(2301, 2313, 200)
    unfit["b"] = random.integers(708 * 10**6, 828 * 10**6, 200)
    fit = {name: random.integers(1000, 10**6, 200) for name in ("PAID", "amount")}
    fit |= {
        "full_time_salary": random.integers(20_000, 60_000, 200),
        "loan_num": random.integers(0, 9, 200),
        "season": ["Q1", "Q2"] * 100,
        "c": ["1-married", "2-separated"] * 100,
    }
    treerules.train(frame.assign(**unfit, **fit), "y", max_depth=1)
    assert {each.split()[2].rstrip(":") for each in caplog.messages if each.startswith("left out")} == unfit.keys()


def test_weighted_shares_are_named_as_weighted(cli):
    pd.DataFrame({"x": [1, 1, 2, 2], "w": [1, 3, 3, 1], "y": ["bad", "ok"] * 2}).to_csv("t.csv", index=False)
    arguments = ["t.csv", "--target", "y", "--sample-weight", "w"]
    result = cli("train", *arguments)
    assert "THEN ok  # 2 rows, 75.0% ok by weight\n" in result.stdout
    assert "weighted" in result.stderr and "weighted" in cli("compare", *arguments).stdout
    assert json.loads(cli("compare", *arguments, "--json").stdout)["cart"]["weighted"]
    cutoffs = ["--positive", "bad", "--cutoff", "0.5=no", "--cutoff", "0=yes"]
    report = json.loads(cli("train", *arguments, *cutoffs, "-o", "a.rules", "--json").stdout)
    assert (report["weighted"], report["figures"]["no: share of weight"][0]) == (True, 0.5)


def test_an_error_tells_a_column_from_an_option(cli, write):
    write("t.csv", "max_depth,y\nu,a\nv,b\n")
    arguments = ["train", "t.csv", "--target", "y"]
    assert "error: max_depth holds" in cli(*arguments, "--algorithm", "id3", "--bins", "max_depth=1", status=2).stderr
    assert "error: --max-depth must be" in cli(*arguments, "--max-depth", -1, status=2).stderr


def test_python_takes_the_command_s_options(cli, examples, tmp_path, capsys):
    printed = cli("train", examples / "loans.csv", "--target", "是否批准", "--algorithm", "c45", "--trace").stderr
    capsys.readouterr()
    rules = treerules.train(examples / "loans.csv", "是否批准", algorithm="C4.5", trace=True, plot=tmp_path / "a.svg")
    traced = capsys.readouterr().err
    assert "gain ratio" in traced and printed.startswith(traced)
    assert rules.policy.meta["algorithm"] == "c45"
    assert "<svg" in (tmp_path / "a.svg").read_text()
