"""A declaration is a contract: a row that breaks it does not reach the rules."""

import json
import math
import pickle
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from documents import texts_of
from forms import decisions, disagreeing, reference

import treerules
from treerules import RuleFileError

BLACKLIST = "COLUMN 黑名单 TEXT (是, 否)\nIF 黑名单=是 THEN 拒绝\nELSE 通过\n"
POLICY = """\
COLUMN job TEXT (clerk, student, Zürich)
COLUMN late INTEGER MISSING (-1)
COLUMN income NUMBER OPTIONAL
COLUMN unread TEXT (a)
R1: IF late>2 THEN refuse
R2: IF job!=student AND income>1000 THEN approve
ELSE review
"""
TABLE = "job,late,income,unread,bad\nclerk,0,2000,z,0\nStudent,0,2000,,1\n,1.5,,,1\nclerk,-1,1,,0\nclerk,3,,,1\n"
FOUND = [
    "job is not listed in 1 row, such as Student",
    "job is blank in 1 row",
    "late is not whole in 1 row, such as 1.5",
    "late is blank in 1 row",
]
USUAL = {"job": "clerk", "late": 0, "income": 2000}


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("", (None, "UNEXPECTED", None)),
        ('UNEXPECTED 人工审核 BECAUSE "资料有误"', ("人工审核", "UNEXPECTED", "资料有误")),
        ('UNEXPECTED "continue"', ("continue", "UNEXPECTED", None)),
        ("unexpected continue", ("通过", "ELSE", None)),
    ],
)
def test_what_an_unexpected_row_gets(line, verdict):
    rules, rows = treerules.parse(BLACKLIST + line), [{"黑名单": each} for each in ("是", "否", "Y", None, "")]
    assert reference(rules, rows) == [("拒绝", "#1", None), ("通过", "ELSE", None), *[verdict] * 3]
    assert disagreeing(rules, rows) == []
    assert reference(pickle.loads(pickle.dumps(rules)), rows) == reference(rules, rows)


@pytest.mark.parametrize(
    ("change", "decision"),
    [
        ({}, "approve"),
        ({"job": "Zürich"}, "approve"),
        ({"income": None}, "review"),
        ({"late": 1e300}, "refuse"),
        ({"late": -math.inf}, "approve"),
        *(({"job": each}, None) for each in ("Student", "\\N", unicodedata.normalize("NFD", "Zürich"), None)),
        *(({"late": each}, None) for each in (2.5, -0.5, -1e-300, 2**52 - 0.5, -1, None, math.nan)),
    ],
)
def test_what_is_unexpected(change, decision):
    assert decisions(treerules.parse(POLICY), [USUAL | change]) == [decision]


@pytest.mark.parametrize("test", ["x IS MISSING", "NOT x IS NOT MISSING", "x 为空", "非 x 不为空"])
def test_a_blank_that_a_rule_tests_for_is_expected(test):
    rules = treerules.parse(f"COLUMN x INTEGER\nIF {test} THEN ask\nELSE fine")
    assert decisions(rules, [{"x": None}, {"x": 1}, {"x": 1.5}]) == ["ask", "fine", None]


def test_a_fraction_may_be_a_code_for_a_blank():
    rules = treerules.parse("COLUMN x INTEGER OPTIONAL MISSING (999.99)\nIF x>1 THEN high\nELSE other")
    assert decisions(rules, [{"x": 999.99}, {"x": 999.98}, {"x": 999}]) == ["other", None, "high"]
    assert rules.verify().ok


def test_an_undeclared_column_promises_nothing():
    assert decisions(treerules.parse("IF x=是 THEN no\nELSE yes"), [{"x": "Y"}, {"x": None}]) == ["yes", "yes"]


def test_the_new_keywords_are_still_names_and_values():
    rules = treerules.parse(
        "unexpected: IF\nunexpected=continue AND percent>1 AND 为空=非空 THEN\nunexpected\nELSE percent"
    )
    row = {"unexpected": "continue", "percent": 2, "为空": "非空"}
    assert reference(treerules.parse(rules.to_text()), [row]) == [("unexpected", "unexpected", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("UNEXPECTED no\nIF x>1 THEN yes", "no column is declared"),
        (f"{BLACKLIST}UNEXPECTED 拒绝\nUNEXPECTED CONTINUE", "already on line 4"),
        (f'{BLACKLIST}UNEXPECTED CONTINUE BECAUSE "x"', "has no reason"),
        (f"{BLACKLIST}UNEXPECTED", "write UNEXPECTED outcome"),
        (f"{BLACKLIST}DECIDE d TEXT (拒绝, 通过)\nUNEXPECTED 审核", "has no value 审核"),
        ("COLUMN x NUMBER\nUNEXPECTED continue\nIF x>1 THEN continue", "both a keyword and an outcome"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(RuleFileError, match=message):
        treerules.parse(text)


@pytest.mark.parametrize("line", ["", "UNEXPECTED review", "UNEXPECTED CONTINUE"])
@pytest.mark.parametrize(
    "command",
    [
        "predict a.rules t.csv",
        "verify a.rules --data t.csv",
        "diff a.rules a.rules --data t.csv",
        "export a.rules --to dot --data t.csv",
        "report a.rules --data t.csv -o r.md",
    ],
)
def test_every_command_counts_them_by_column(cli, write, command, line):
    write("a.rules", POLICY + line), write("t.csv", TABLE)
    said = cli(*command.split()).output
    assert [said.count(each) for each in FOUND] == [1] * len(FOUND)
    assert "unread" not in said.replace("income,unread", "")


def test_evaluate_counts_them_in_a_file_and_in_a_database(cli, write):
    write("a.rules", POLICY), pd.read_csv(write("t.csv", TABLE)).to_parquet("t.parquet")
    for rows in (["t.csv"], ["--database", "duckdb://", "--table", "t.parquet"]):
        figures = json.loads(cli("evaluate", "a.rules", *rows, "--target", "bad", "--json").stdout)
        assert [(each["column"], each["cause"], each["rows"]) for each in figures["unexpected"]] == [
            ("job", "not listed", 1),
            ("job", "blank", 1),
            ("late", "not whole", 1),
            ("late", "blank", 1),
        ]
        assert [(each["rule"], each["rows"]) for each in figures["rules"]] == [
            ("UNEXPECTED", 3),
            ("R1", 1),
            ("R2", 1),
            ("ELSE", 0),
        ]
        assert figures["overall"]["no_decision"] == 3


@pytest.mark.parametrize(
    ("lang", "sentences"),
    [
        ("en", ["The rules are not applied", "[late] is not whole in 1 row", "[late] is a number that is not whole"]),
        ("zh", ["不再适用各条规则", "1行【late】带有小数", "【late】带有小数，或为空"]),
    ],
)
def test_the_document_states_the_check_and_its_figures(write, tmp_path, lang, sentences):
    treerules.parse(POLICY).report(tmp_path / "r.html", write("t.csv", TABLE), lang=lang)
    said = " ".join(texts_of(tmp_path / "r.html"))
    assert [each for each in sentences if each not in said] == []


def test_explain_names_the_value(cli, write):
    write("a.rules", POLICY)
    assert cli("explain", "a.rules", "job=Student", "late=0", "income=").stdout.splitlines() == [
        "There is no decision: the application has an unexpected value.",
        "",
        "What is unexpected:",
        "  ! [job] is none of “clerk”; “student”; “Zürich” (actual: “Student”)",
    ]


def test_pictures_show_the_check_only_where_it_decides():
    assert "unexpected" not in treerules.parse(POLICY).to_tree()
    rules = treerules.parse(POLICY + "UNEXPECTED review")
    assert rules.to_tree().splitlines()[0] == "├─ an unexpected value → review  [UNEXPECTED]"
    assert "异常取值" in rules.to_svg(lang="zh") + rules.to_dot(lang="zh")


def test_diff_sees_a_change_in_the_declarations_alone():
    old = treerules.parse(POLICY)
    listed = old.diff(treerules.parse(POLICY.replace("Zürich", "Zürich, owner"))).changes
    assert [(each.old_rule, each.new_rule, each.condition) for each in listed][:2] == [
        ("UNEXPECTED", "R1", "late>2 AND job=owner"),
        ("UNEXPECTED", "R2", "job=owner AND income>1000 AND late<=2"),
    ]
    for change in (changes := old.diff(treerules.parse(POLICY.replace("INTEGER", "NUMBER"))).changes):
        assert "late IS A FRACTION" in change.condition and change.example["late"] % 1
    assert len(changes) == 3


def test_an_edited_threshold_is_told_without_the_declarations():
    [change] = treerules.parse(POLICY).diff(treerules.parse(POLICY.replace("1000", "2000"))).changes
    assert change.condition == "job IN (clerk, Zürich) AND income>1000 AND income<=2000 AND late<=2"


def test_simplifying_keeps_the_last_mention_of_a_checked_column():
    text = "COLUMN c TEXT (a, b)\nCOLUMN x NUMBER\nIF c IN (a, b) AND x>1 THEN yes\nELSE no\n"
    assert treerules.parse(text).simplify()[1] == treerules.parse(text).check() == []


def test_a_trained_file_continues_until_its_line_is_deleted(cli, examples):
    cli("train", examples / "loans.csv", "--target", "是否批准", "--else", "人工审核", "-o", "a.rules")
    text = Path("a.rules").read_text(encoding="utf-8")
    rows = [dict.fromkeys(treerules.parse(text).policy.main.inputs)]
    assert reference(treerules.parse(text), rows)[0][1] == "ELSE"
    assert reference(treerules.parse(text.replace("UNEXPECTED CONTINUE\n", "")), rows)[0][1] == "UNEXPECTED"


def test_pictures_draw_no_branch_that_only_unexpected_rows_would_take(examples):
    text = (examples / "loans.rules").read_text(encoding="utf-8")
    assert "是否学生 NOT IN (是, 否)" in treerules.parse(text + "UNEXPECTED CONTINUE\n").to_tree()
    assert "NOT IN" not in treerules.parse(text).to_tree()
