"""The figures and trees of the textbooks, and of Weka's J48."""

import re

import pandas as pd
import pytest

import treerules
from treerules.training.trees.conversion import branches_of
from treerules.training.trees.nodes import LEAF

APPLICANT = pd.DataFrame([{"年龄": "青年", "月收入": 28000, "是否学生": "是", "信用记录": "良好"}])
LOAN16 = ["age", "job", "house", "credit", "label"]


def root(data, target, **options):
    return treerules.train(data, target, prune="none", **options).trace()[0]


def figures(step, name, digits):
    return [round(getattr(each, name), digits) for each in step.candidates]


def test_loans_with_c45(examples):
    rules = treerules.train(examples / "loans.csv", "是否批准", algorithm="c45", prune="none")
    step = rules.trace()[0]
    assert round(step.entropy, 4) == 0.9710
    assert figures(step, "gain", 4) == [0.1466, 0.1992, 0.1858, 0.0348]
    assert figures(step, "gain_ratio", 4) == [0.0937, 0.3516, 0.1864, 0.0349]
    assert rules.to_tree().startswith("├─ 月收入<=13500")
    assert rules.predict(APPLICANT).tolist() == ["批准"]


def test_loans_with_id3_and_given_bins(cli, examples):
    result = cli(
        "train",
        examples / "loans.csv",
        "--target",
        "是否批准",
        "--algorithm",
        "id3",
        "--bins",
        "月收入=15000,35000",
        "--trace",
    )
    assert re.search(r"月收入 .* 0\.0869", result.stderr)
    assert re.search(r"^\* (\w+)", result.stderr, re.MULTILINE)[1] == "是否学生"
    alone = treerules.train(
        examples / "loans.csv", "是否批准", algorithm="id3", bins={"月收入": [15000, 35000]}, drop=["年龄", "是否学生"]
    )
    assert "IF 月收入>15000 AND 月收入<=35000 AND" in alone.to_text()
    assert treerules.parse(result.stdout).predict(APPLICANT).tolist() == ["批准"]


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_number_codes_as_categories(reference_data, criterion):
    train, test = (
        pd.read_csv(reference_data / f"textbook/loan16-{each}.txt", names=LOAN16) for each in ("train", "test")
    )
    rules = treerules.train(train, "label", algorithm="id3", criterion=criterion, categorical=LOAN16[:-1])
    assert figures(rules.trace()[0], "gain", 3) == [0.037, 0.339, 0.438, 0.193]
    assert re.findall(r"IF (.*?)  #", rules.to_text()) == [
        "house=0 AND job=0 THEN 0",
        "house=0 AND job=1 THEN 1",
        "house=1 THEN 1",
    ]
    assert repr(rules.predict(test).tolist()) == "[0, 1, 1, 0, 1, 0, 0]"


@pytest.mark.parametrize(
    ("table", "gains", "chosen"),
    [
        ("textbook/watermelon-2.0.txt", [0.108, 0.143, 0.141, 0.381, 0.289, 0.006], "纹理"),
        ("textbook/watermelon-2.0-missing.txt", [0.252, 0.171, 0.145, 0.424, 0.289, 0.006], "纹理"),
        ("tables/weather.nominal.csv", [0.247, 0.029, 0.152, 0.048], "outlook"),
    ],
)
@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_gains_at_the_root(reference_data, table, gains, chosen, algorithm):
    step = root(reference_data / table, "play" if "weather" in table else "好瓜", algorithm=algorithm)
    assert (figures(step, "gain", 3), step.chosen) == (gains, chosen)
    assert round(step.entropy, 3) == (0.940 if "weather" in table else 0.998)


def test_rows_with_a_blank_go_down_every_branch_by_weight(reference_data):
    rules = treerules.train(reference_data / "textbook/watermelon-2.0-missing.txt", "好瓜", algorithm="id3")
    weights = sorted(sum(step.counts.values()) for step in rules.trace()[1:4])
    assert weights == pytest.approx([known + 2 * known / 15 for known in (3, 5, 7)])


def test_cuts_of_number_columns(reference_data):
    step = root(reference_data / "textbook/watermelon-3.0.csv", "好瓜", algorithm="c45")
    assert [(each.column, each.cut, round(each.gain, 3)) for each in step.candidates[-2:]] == [
        ("密度", 0.3815, 0.262),
        ("含糖率", 0.126, 0.349),
    ]


def weka_splits(text):
    """Each split, as the path to it and its own column and cut."""
    splits, path = set(), []
    for bars, column, sign, value in re.findall(
        r"^((?:\|   )*)(.+?) (<=|>|=) (.+?)(?:: .*)?$", text.split("Number of Leaves")[0], re.MULTILINE
    ):
        path[len(bars) // 4 :] = []
        splits.add((tuple(path), column, None if sign == "=" else round(float(value), 6)))
        path.append(value.strip().lower() if sign == "=" else sign)
    return splits


def own_splits(model):
    nodes, splits, stack = model.nodes, set(), [(0, ())]
    while stack:
        node, path = stack.pop()
        if nodes.columns[node] != LEAF:
            feature = model.features[nodes.columns[node]]
            splits.add((path, feature.column.name, None if feature.levels else round(float(nodes.cuts[node]), 6)))
            names = [str(each).removesuffix(".0").strip().lower() for each in feature.categories] or ["<=", ">"]
            stack += [
                (child, (*path, name))
                for (child, _), name in zip(branches_of(nodes, node, model.features), names, strict=True)
            ]
    return splits


J48_TABLES = "breast-cancer contact-lenses credit-a credit-g diabetes glass hypothyroid iris labor segment soybean vote"


@pytest.mark.parametrize("name", [*J48_TABLES.split(), "weather.nominal", "weather.numeric"])
def test_j48_has_the_splits_of_weka(reference_data, name):
    frame = pd.read_csv(reference_data / f"tables/{name}.csv", keep_default_na=False, na_values=[""])
    rules = treerules.train(frame, frame.columns[-1], algorithm="j48", categorical={"deg-malig"} & set(frame))
    own, weka = own_splits(rules._model), weka_splits((reference_data / f"j48/{name}.txt").read_text())
    # Weka takes values less than 0.00001 apart for equal. That moves one cut of segment by 0.000001, and
    # lowers the penalty on one cut of glass by just enough for a subtree of four splits to grow.
    assert (len(own - weka), len(weka - own)) == {"segment": (1, 1), "glass": (0, 4)}.get(name, (0, 0))
