"""`verify` can fail."""

import json

import pytest

import treerules
from treerules.verify import comparison as verification

RULES = 'IF x<=5 OR x IS MISSING THEN low BECAUSE "small"\nIF kind=a AND (x>9 OR y<2) THEN odd\nELSE high'


def plant(monkeypatch, emitter, right, wrong):
    emit = getattr(verification, emitter)
    monkeypatch.setattr(verification, emitter, lambda *args, **options: emit(*args, **options).replace(right, wrong))


@pytest.mark.parametrize(
    ("emitter", "right", "wrong", "caught"),
    [
        ("to_python", "x <= 5", "x < 5", {"python"}),
        ("to_python", " or isnan(x)", "", {"python"}),
        ("to_python", "y < 2", "y <= 2", {"python"}),
        ("to_python", '"small"', '"big"', {"python"}),
        ("to_python", '"#2"', '"#1"', {"python"}),
        ("to_sql", "<= 5", "< 5", {"sqlite", "duckdb"}),
        ("to_sql", "IS NULL", "= 0", {"sqlite", "duckdb"}),
        ("to_sql", ' OR isnan(TRY("x"::DOUBLE))', "", {"duckdb"}),
        ("to_sql", "COLLATE BINARY", "COLLATE NOCASE", {"sqlite"}),
    ],
)
def test_a_planted_fault_is_caught_without_data(monkeypatch, emitter, right, wrong, caught):
    plant(monkeypatch, emitter, right, wrong)
    result = treerules.parse(RULES).verify()
    assert not result
    assert {mismatch.form for mismatch in result.mismatches} == caught


def test_the_command_prints_the_row_and_exits_1(monkeypatch, cli, write):
    write("a.rules", RULES), write("rows.csv", "x,y,kind\n1,1,a\n5,3,b\n")
    assert json.loads(cli("verify", "a.rules", "--data", "rows.csv", "--json").stdout)["data_rows"] == 2
    plant(monkeypatch, "to_python", "x <= 5", "x < 5")
    printed = cli("verify", "a.rules", "--data", "rows.csv", status=1).stdout
    assert "python differs on rows.csv, row 3: {'x': 5.0, 'kind': 'b', 'y': 3.0}" in printed


def test_code_that_does_not_run_is_a_failure(monkeypatch):
    plant(monkeypatch, "to_sql", "WHEN", "WHERE")
    result = treerules.parse(RULES).verify()
    assert not result.ok
    assert set(result.failures) == {"sqlite", "duckdb"}


def test_build_compares_the_saved_rules_with_the_tree(monkeypatch, cli, examples):
    printed = treerules.RuleSet.to_text
    monkeypatch.setattr(treerules.RuleSet, "to_text", lambda rules: printed(rules).replace("<=", "<"))
    report = cli(
        "build",
        examples / "loans.csv",
        "--target",
        "是否批准",
        "--algorithm",
        "c45",
        "-o",
        "out",
        "--json",
        status=1,
    )
    assert {each["form"] for each in json.loads(report.stdout)["verification"]["mismatches"]} == {"tree"}
