"""What an editor needs of a file with mistakes: codes, fixes, ranges, and the statements that are sound."""

import pytest

import treerules
from treerules.ir.diagnostics import Fix, Range, Source
from treerules.language.parser import read
from treerules.language.printer import print_rules


@pytest.mark.parametrize(
    ("text", "code", "wrong", "right"),
    [
        ("COLUMN income NUMBER\nIF {}>1 THEN a", "unknown-column", "incme", "income"),
        ("COLUMN `late days` NUMBER\nIF {}>1 THEN a", "unknown-column", "latedays", "`late days`"),
        ("COLUMN 信用 TEXT (良好, 一般)\nIF 信用={} THEN a", "unknown-value", "良", "良好"),
        ("DECIDE d TEXT (approve, refuse)\nELSE {}", "unknown-value", "aprove", "approve"),
        ('COLUMN g INTEGER (1 AS "优")\nIF g={} THEN a', "wrong-type", "优", "1"),
        ("COLUMN x NUMBER\nIF x>{} THEN a", "wrong-type", '"5"', "5"),
        ("COLUMN x NUMBER MISSING ({})\nELSE a", "wrong-type", '"-9e3"', "-9e3"),
        ("COLUMN x BOOLEAN MISSING ({})\nELSE a", "wrong-type", '"true"', "true"),
        ("IF x>1 THEN a\nIF x>0 THEN b\nELSE {}", "wrong-type", "1", '"1"'),
        ("COLUMN x NUMBER MISSING ({})\nELSE a", "needs-quotes", "未知", '"未知"'),
        ("IF state IN ({}, WA) THEN a", "needs-quotes", "OR", '"OR"'),
        ("IF {}>1 THEN a", "needs-quotes", "between", "`between`"),
        ("IF x{}1 THEN a", "bad-comparison", "=<", "<="),
        ("IF x{}1 THEN a", "bad-comparison", "> =", ">="),
        ("IF x{}1 THEN a", "bad-comparison", ">\n  =", ">="),
        ("IF x>1 {} a", "unknown-keyword", "THNE", "THEN"),
        ("{} x>1 THEN a", "unknown-keyword", "FI", "IF"),
        ("IF x>1{}y>1 THEN a", "unknown-keyword", "&&", " AND "),
        ("IF x>1 {} y>1 THEN a", "unknown-keyword", "或者", "或"),
        ("IF x>1 {}", "missing-then", "批准", "THEN 批准"),
        ("{} IF x>1 THEN a", "unexpected-token", "R1", "R1:"),
        ("IF x>1 THEN a\n{} x>0 THEN b", "unexpected-token", "ELSE IF", "IF"),
        ("IF x>1 THEN a{}", "unexpected-token", ";", ""),
        ("IF x>{} THEN a", "not-a-number", "2万", "20000"),
        ("COLUMN x NUMBER PERCENT OF 1\nIF x>{} THEN a", "not-a-number", "65%", "0.65"),
        ("IF in{}come>1 THEN a", "invisible-character", "\u200b", ""),
        ('IF x="{}" THEN a', "invisible-character", "\u200b是\u200b", "是"),
    ],
)
def test_a_fix_removes_its_diagnostic(text, code, wrong, right):
    document, [error] = read(text.format(wrong))
    assert (error.code, error.kind, error.severity) == (code, "syntax", "error")
    assert document.source.fixed(error.fix) == text.format(right)
    assert read(text.format(right))[1] == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("IF x>5% THEN a", "not-a-number"),
        ("IF x IN (27,500) THEN a", "comma-in-number"),
        ("IF x=空 THEN a", "blank-as-value"),
        ('COLUMN x NUMBER\nIF x="2024-01-01" THEN a', "wrong-type"),
        ("columns BETWEEN 1 AND 2 THEN a", "unknown-keyword"),
        ("IF x>1", "missing-then"),
        ("R1: IF x>1 THEN a\nR1: IF x>2 THEN b", "duplicate"),
        ("IF " + "(" * 33 + "x>1" + ")" * 33 + " THEN a", "limit"),
    ],
)
def test_there_is_no_fix_where_it_would_be_a_guess(text, code):
    [error] = read(text)[1]
    assert (error.code, error.fix) == (code, None)


@pytest.mark.parametrize("opening", ["", "  ", "R1: ", "规则一：", "R1:\n"])
def test_the_fix_for_a_conflict_marks_the_winner(opening):
    text = opening + "{}IF x>1\n  AND y>1 THEN a\nIF x>0 THEN b\nELSE c"
    rules = treerules.parse(text.format(""))
    [conflict] = [each for each in rules.check() if each.code == "conflict"]
    assert conflict.range.end_line > conflict.range.line
    fixed = rules.document.source.fixed(conflict.fix)
    assert treerules.parse(fixed).to_text() == treerules.parse(text.format("OVERRIDE ")).to_text()
    assert "conflict" not in [each.code for each in treerules.parse(fixed).check()]


def test_a_range_may_span_lines():
    source, where = Source("a.rules", ("IF x>1", "  AND y>2", "  THEN a")), Range(1, 4, 2, 10)
    assert source.annotate(where, "wrong").splitlines() == ["a.rules:1:4: wrong", "  IF x>1", "     ^^^"]
    assert source.fixed(Fix(where, "z>3")) == "IF z>3\n  THEN a"


@pytest.mark.parametrize(
    ("declaration", "other"),
    [
        ("COLUMN x NUMBR", ""),
        ("COLUMN x NUMBR", "COLUMN y NUMBER\n"),
        ("COLUM x NUMBER", "COLUMN y NUMBER\n"),
        ("COLUMN x NUMBER MISSING (-1, none)", "COLUMN y NUMBER\n"),
    ],
)
def test_a_wrong_declaration_takes_the_statements_on_its_column_with_it(declaration, other):
    document, [error] = read(f"{declaration}\n{other}IF x>1 AND y>1 THEN a\nIF y>2 THEN b\nEXPECT x=1 THEN b")
    assert error.line == 1
    assert print_rules(document) == f"{other}IF y>2 THEN b\n"
    assert list(document.columns) == ["y"]


def test_the_sound_statements_are_read_beside_the_mistakes():
    document, errors = read("IF x>1 THEN a\nIF x>2\n  AND y=<1 THEN b\nFI x>3 THEN c\nIF x>2万 THEN d ELSE e")
    assert sorted(each.line for each in errors) == [3, 4, 5]
    assert print_rules(document) == "IF x>1 THEN a\nELSE e\n"
