"""Pruning, rare classes, unfit columns, and what training reports."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import treerules
from treerules.language.provenance import rules_hash
from treerules.training.settings import ALGORITHMS, PRUNINGS
from treerules.training.trees.pruning import estimated_errors

LADDER = {0.30: "拒绝", 0.10: "人工审核", 0: "批准"}


@pytest.fixture(scope="module")
def credit(examples):
    return pd.read_csv(examples / "credit.csv")


@pytest.fixture(scope="module")
def rare():
    """About 5% bad: 40% in one segment, 17% in another, and 2% elsewhere."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"grade": random.choice(list("ABC"), 6000, p=[0.86, 0.09, 0.05]), "noise": random.normal(size=6000)}
    )
    return frame.assign(
        y=np.where(random.random(6000) < frame["grade"].map({"A": 0.02, "B": 0.17, "C": 0.4}), "bad", "good")
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("prune", PRUNINGS[1:])
def test_pruning_gives_fewer_rules_that_do_better_on_new_rows(credit, algorithm, prune):
    whole, pruned = (
        treerules.train(credit, "结果", algorithm=algorithm, prune=each, test_size=0.3) for each in ("none", prune)
    )
    assert 1 < len(pruned) < len(whole)
    assert pruned.summary.figures["accuracy"][1] > whole.summary.figures["accuracy"][1]


def test_pessimistic_estimates_are_quinlan_s():
    """The upper limits of 0.206, 0.143 and 0.750 for leaves with no errors, from his book's voting example."""
    assert estimated_errors(np.array([[6.0, 0], [9, 0], [1, 0]]), 0.25) / [6, 9, 1] == pytest.approx(
        [0.206, 0.143, 0.750], abs=5e-4
    )


def test_less_confidence_prunes_more(credit):
    assert len(treerules.train(credit, "结果", algorithm="c45", confidence=0.01)) < len(
        treerules.train(credit, "结果", algorithm="c45")
    )


def test_the_summary_names_the_options_for_a_rare_class(cli, rare):
    rare.to_csv("rare.csv", index=False)
    said = cli("train", "rare.csv", "--target", "y", "--prune", "cost-complexity").stderr
    assert all(each in said for each in ("recall of bad", "--positive bad --cutoff", "--score bad", "--class-weight"))


@pytest.mark.parametrize(
    "options", [{}, {"class_weight": "balanced"}, {"algorithm": "c45"}, {"algorithm": "id3", "prune": "reduced-error"}]
)
def test_cutoffs_keep_the_segments_and_use_the_data_s_rates(rare, options):
    rules = treerules.train(rare, "y", positive="bad", cutoff=LADDER, **options)
    decided = rules.decide(rare)
    assert (decided["decision"] == rare["grade"].map({"A": "批准", "B": "人工审核", "C": "拒绝"})).mean() > 0.95
    for rule in rules.policy.main.rules:
        bad = rare["y"][decided["rule"] == rule.id] == "bad"
        assert rule.outcome == next(label for rate, label in LADDER.items() if bad.mean() >= rate)
        assert rule.counts == (len(bad), f", {bad.mean():.1%} bad", False)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_score_is_the_rate_among_the_rule_s_rows(credit, algorithm):
    rules = treerules.train(credit, "结果", algorithm=algorithm, score="违约", class_weight={"违约": 5})
    scores = treerules.parse(rules.to_text()).predict(credit)
    assert scores.to_numpy() == pytest.approx((credit["结果"] == "违约").groupby(scores).transform("mean").to_numpy())
    assert rules.summary.figures["AUC"][1] > 0.7


def test_cutoffs_on_the_command_line(cli, examples):
    ladder = "--positive 违约 --cutoff 0.30=拒绝 --cutoff 0.10=人工审核 --cutoff 0=批准"
    report = json.loads(
        cli("train", examples / "credit.csv", "--target", "结果", *ladder.split(), "-o", "a.rules", "--json").stdout
    )
    assert report["figures"]["拒绝: rate of 违约"][1] > 0.3 > 0.1 > report["figures"]["批准: rate of 违约"][1]
    cli("check", "a.rules", "--strict")


@pytest.mark.parametrize("most", [1, 2, 5, 12])
@pytest.mark.parametrize("options", [{}, {"algorithm": "id3"}, {"fallback": "majority"}])
def test_max_rules(credit, most, options):
    assert most // 2 - 1 <= len(treerules.train(credit, "结果", prune="none", max_rules=most, **options)) <= most


def test_weights_count_as_repeated_rows_and_class_weights_raise_recall(credit):
    weights = np.random.default_rng(0).integers(0, 3, len(credit))
    options = {"prune": "none", "max_depth": 4}
    weighted = treerules.train(credit, "结果", sample_weight=weights, **options)
    assert weighted.diff(treerules.train(credit.loc[credit.index.repeat(weights)], "结果", **options)).changes == []
    plain, balanced = (treerules.train(credit, "结果", class_weight=each).summary for each in (None, "balanced"))
    assert balanced.figures["recall of 违约"][1] > plain.figures["recall of 违约"][1] + 0.1


def test_only_the_seed_changes_the_rules(credit):
    drawn = [treerules.train(credit, "结果", max_features=2, random_state=seed) for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1]
    assert drawn[0].policy.main.rules != drawn[2].policy.main.rules
    assert treerules.train(credit.sample(frac=1, random_state=0), "结果") == treerules.train(credit, "结果")


def test_ids_and_dates_are_left_out_but_income_is_not(credit, caplog):
    random, size = np.random.default_rng(0), len(credit)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, size), "D")
    unfit = {
        "n": random.permutation(size),
        "订单号": random.permutation(10**6)[:size],
        "ref": 2024_000_000 + random.permutation(10**5)[:size],
        "name": [f"A{each}" for each in range(size)],
        "applied": days.strftime("%Y-%m-%d"),
        "day": days.strftime("%Y%m%d").astype(int),
        "when": days,
        "sas": days.strftime("%d%b%Y").str.upper(),
        "created_at": 1_700_000_000 + random.integers(0, 10**7, size),
        "customer_id": 1000 + np.arange(size) // 2,
        "rising": np.cumsum(random.integers(1, 99, size)),
    }
    frame = credit.assign(**unfit, income=random.permutation(10**6)[:size], risk_index=random.permutation(9999)[:size])
    rules = treerules.train(frame, "结果", drop="住房", prune="none")
    assert rules.policy.main.columns.keys() == {*credit, "income", "risk_index"} - {"结果", "住房"}
    assert set(re.findall(r"left out (\w+)", caplog.text)) == unfit.keys()
    assert "n" in treerules.train(frame, "结果", keep=["n"], prune="none").policy.main.columns


def test_rare_categories_share_a_rule():
    shops = [f"big{each % 3}" for each in range(900)] + [f"small{each // 2}" for each in range(200)]
    labels = [each % 3 for each in range(900)] + [each // 2 % 7 + 3 for each in range(200)]
    rules = treerules.train(pd.DataFrame({"shop": shops, "y": labels}), "y", algorithm="id3")
    assert len(rules) == 4
    assert None not in rules.predict(pd.DataFrame({"shop": shops})).tolist()


def test_category_columns_stay_categories():
    frame = pd.DataFrame({"code": pd.Categorical([10, 20, 30, 10]), "band": pd.cut([1, 2, 3, 4], 2), "y": [0, 1, 0, 0]})
    rules = treerules.train(frame, "y")
    assert "IF code IN (10, 30) THEN 0" in rules.to_text()
    assert treerules.train(frame, "y", drop="code").predict(frame).tolist() == [0, 0, 0, 0]


def test_the_summary_s_figures_are_those_of_the_rules(credit):
    rules = treerules.train(credit, "结果", algorithm="id3")
    right = rules.predict(credit) == credit["结果"]
    training, unseen = rules.summary.figures["accuracy"]
    assert training == pytest.approx(right.mean())
    assert rules.summary.figures["recall of 违约"][0] == pytest.approx(right[credit["结果"] == "违约"].mean())
    assert unseen < training - 0.1


def test_a_test_size_is_stratified_and_never_seen(credit):
    rules = treerules.train(credit, "结果", test_size=0.25)
    assert (rules.policy.meta["training_rows"], rules.summary.unseen_rows) == ("2250", "750 test rows")
    assert rules.tree.nodes[0].counts == pytest.approx(credit["结果"].value_counts().to_numpy() * 0.75, abs=1)


def test_a_trained_file_records_how_it_was_made(credit):
    text = treerules.train(credit, "结果", max_depth=3).to_text()
    file = treerules.parse(text).policy
    assert (file.meta["algorithm"], file.meta["options"]) == ("cart", "max_depth=3")
    assert rules_hash(treerules.parse(f"# note\n{text}").policy) == file.meta["rules_sha256"]
    assert rules_hash(treerules.parse(text.replace("<=1 ", "<=2 ", 1)).policy) != file.meta["rules_sha256"]


@pytest.mark.parametrize("command", ["train -o out/policy.rules", "build -o out"])
def test_training_again_backs_up_hand_edits_only(cli, examples, tmp_path, command):
    arguments, rules = (*command.split(), examples / "loans.csv", "--target", "是否批准"), tmp_path / "out/policy.rules"
    cli(*arguments), cli(*arguments, "--max-depth", 1)
    assert not list(rules.parent.glob("*.bak"))
    edited = rules.read_text().rstrip() + "; agreed\n"
    rules.write_text(edited)
    cli(*arguments)
    assert [each.read_text() for each in rules.parent.glob("*.bak")] == [edited]


def test_compare(cli, examples):
    report = json.loads(cli("compare", examples / "credit.csv", "--target", "结果", "--max-depth", 3, "--json").stdout)
    assert list(report) == list(ALGORITHMS)
    for each in report.values():
        assert 0.75 < each["accuracy"] < 0.85
        assert each["accuracy"] == pytest.approx(
            0.758 * each["recall of 正常"] + 0.242 * each["recall of 违约"], abs=0.005
        )
        assert each["depth"] <= 3 < each["rules"]
        assert each["root"] in ("逾期次数", "负债率")
    assert (
        "same root" in cli("compare", examples / "loans.csv", "--target", "是否批准", "--bins", "月收入=15000").stdout
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"maxdepth": 2}, "did you mean max_depth"),
        ({"prune": "hard"}, "prune must be one of"),
        ({"cutoff": {0.3: "no", 0: "yes"}}, "go together"),
        ({"positive": "违约", "cutoff": {0.3: "no", 0.1: "yes"}}, "one for 0"),
        ({"score": "坏"}, "no class '坏'"),
        ({"score": "违约", "prune": "pessimistic"}, "cannot keep the segments"),
        ({"bins": {"年龄": [30]}}, "only id3"),
        ({"algorithm": "id3", "bins": {"职业": [1]}}, "cannot be binned"),
        ({"drop": ["收入"]}, "no column '收入'"),
        ({"sample_weight": "月收入"}, "must be finite"),
        ({"ccp_alpha": 0.1, "prune": "none"}, "is for cost-complexity"),
    ],
)
def test_bad_options_are_refused_by_name(credit, options, said):
    with pytest.raises(treerules.TreeRulesError, match=said):
        treerules.train(credit, "结果", **options)


def test_a_cutoff_that_only_chance_reaches_gets_no_rule(rare):
    rules = treerules.train(rare[rare["grade"] != "C"], "y", positive="bad", cutoff=LADDER, min_samples_leaf=10)
    assert {rule.outcome for rule in rules.policy.main.rules} == {"批准", "人工审核"}
    assert "No rule gives 拒绝" in rules.summary.advice[0]


def test_many_categories_do_not_win_by_luck(rare):
    frame = rare.assign(state=np.random.default_rng(0).integers(0, 150, len(rare)).astype(str))
    assert "state" not in treerules.train(frame, "y", score="bad").policy.main.inputs


def test_sizes_may_be_shares(credit):
    assert (
        treerules.train(credit, "结果", prune="none", min_samples_leaf=0.05).policy.main.rules
        == treerules.train(credit, "结果", prune="none", min_samples_leaf=150).policy.main.rules
    )


def test_bins_with_thousands_separators_are_refused(cli, examples):
    arguments = ["--target", "是否批准", "--algorithm", "id3", "--bins", "月收入=15,000,35,000"]
    assert "no thousands separators" in cli("train", examples / "loans.csv", *arguments, status=2).stderr


@pytest.mark.parametrize(
    "options", [{}, {"prune": "none", "max_features": 2}, {"algorithm": "id3"}, {"algorithm": "c45"}]
)
def test_the_order_of_columns_does_not_change_the_rules(credit, options):
    frame = credit.assign(
        twin=credit["负债率"], a=pd.Categorical(credit["逾期次数"]), b=pd.Categorical(credit["逾期次数"])
    )
    forwards, backwards = (treerules.train(each, "结果", **options) for each in (frame, frame.iloc[:, ::-1]))
    assert forwards.to_text() == backwards.to_text()


def test_j48_and_the_estimator_give_a_tie_to_the_earlier_column():
    frame = pd.DataFrame({"b": [1, 2, 3, 7, 8, 9], "a": [1, 2, 3, 7, 8, 9], "y": list("nnnyyy")})
    assert list(treerules.train(frame, "y").policy.main.inputs) == ["a"]
    assert list(treerules.train(frame, "y", algorithm="j48").policy.main.inputs) == ["b"]
    assert list(treerules.TreeClassifier().fit(frame[["b", "a"]], frame["y"]).to_rules().policy.main.inputs) == ["b"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("prune", PRUNINGS)
def test_the_pruning_curve_runs_from_the_root_through_the_chosen_tree(credit, algorithm, prune):
    frame = credit.dropna()
    rules = treerules.train(frame, "结果", algorithm=algorithm, prune=prune)
    curve = rules.pruning_curve
    leaves, training, held_out = zip(*curve.points, strict=True)
    assert (curve.loss, leaves[0], list(leaves)) == ("errors", 1, sorted(set(leaves)))
    assert 5 < len(leaves) <= 200
    assert training[0] == pytest.approx((frame["结果"] == "违约").mean(), abs=0.001)
    assert leaves[curve.chosen] >= len(rules) / 2
    if prune != "reduced-error":  # That tree grew on two thirds of the rows.
        assert training[curve.chosen] == pytest.approx((rules.predict(frame) != frame["结果"]).mean())
    if prune in ("none", "pessimistic"):
        assert set(held_out) == {None}
    else:
        assert held_out[0] == pytest.approx(training[0], abs=0.001)
        assert held_out[curve.chosen] < held_out[-1]
    if prune == "cost-complexity":
        assert held_out[curve.chosen] == pytest.approx(1 - rules.summary.figures["accuracy"][1])


@pytest.mark.parametrize(
    ("options", "loss"),
    [
        ({"score": "违约"}, "log loss"),
        ({"positive": "违约", "cutoff": LADDER}, "cutoffs"),
        ({"ccp_alpha": 0.002}, "errors"),
        ({"max_rules": 3}, "errors"),
    ],
)
def test_the_pruning_curve_follows_the_options(credit, options, loss):
    rules = treerules.train(credit, "结果", **options)
    curve = rules.pruning_curve
    assert curve.loss == loss
    assert curve.points[curve.chosen].leaves == (rules._model.nodes.columns < 0).sum()
    assert (np.diff([each.training_loss for each in curve.points]) < 1e-9).all()


def test_the_pruning_curve_of_a_bare_root_and_of_a_long_path():
    assert treerules.train(pd.DataFrame({"y": [0, 0, 0, 1]}), "y").pruning_curve.points == ((1, 0.25, None),)
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"x": random.random(9000), "w": random.random(9000), "y": random.integers(0, 2, 9000)})
    curve = treerules.train(noise, "y", sample_weight="w", prune="none").pruning_curve
    assert 100 < len(curve.points) == curve.chosen + 1 <= 200
