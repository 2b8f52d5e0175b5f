"""Reading and printing rule text."""

from hashlib import sha256

import pytest
from forms import decisions

import treerules
from treerules.ir.values import Kind
from treerules.language.provenance import rules_hash

PLAIN = "IF (是否学生=是 AND 月收入>=27500) OR NOT (城市 IN (北京, 上海)) THEN 批准\nELSE 拒绝\n"


def errors(text):
    with pytest.raises(treerules.RuleFileError) as caught:
        treerules.parse(text)
    return caught.value.diagnostics


@pytest.mark.parametrize(
    "text",
    [
        "if 是否学生==是 and 月收入>=27500.0 or not 城市 in (北京,上海) then 批准 else 拒绝",
        "如果 是否学生＝是 且 月收入≥２７５００ 或 非（城市 IN（北京，上海）） 则 批准\r\n否则　拒绝",
        "\ufeffIF `是否学生` = '是'\rAND 月收入＞＝275e2\rOR NOT 城市 IN (“北京”、‘上海’)\rTHEN\r\"批准\"\rELSE 拒绝",
        "IF ((是否学生=是) AND (月收入>=+27500)) OR NOT NOT NOT 城市 IN (北京, 上海) THEN 批准\nELSE 拒绝",
    ],
)
def test_spellings_give_the_same_rules(text):
    assert treerules.parse(text).document.statements == treerules.parse(PLAIN).document.statements
    assert treerules.parse(text).to_text().replace('"', "") == PLAIN  # Text that no list vouches for keeps its quotes.


@pytest.mark.parametrize(
    "text",
    [
        "IF android=1 AND order_id!=2 AND notes=iffy AND text=number THEN thence\n",
        "IF 非农户口=是 AND 或有负债>0 AND 信用=非常好 THEN 规则外\n",
        'IF x="ａ，“b”\\n" AND y="本科或硕士" AND z="007" AND `a b`="say ""hi""" THEN "AND"\n',
        'IF x=E"a\\u200bb\\n" THEN 1.0\n',
        "# top\n\nR1: IF x>1 THEN a  # beside\n\n# above\nELSE b\n\n# end\n",
    ],
)
def test_printed_text_is_left_alone(text):
    assert treerules.parse(text).to_text() == text


def test_comments_inside_a_rule_move_above_it():
    text = "IF x>1  # first\n  # second\n  AND y>2 THEN a # last"
    assert treerules.parse(text).to_text() == "# first\n# second\nIF x>1 AND y>2 THEN a  # last\n"


def test_types_follow_from_constants():
    file = treerules.parse("IF a=007 AND b IN (007, 12) AND c>1 AND d=true AND e IS NULL THEN 1\nELSE 2.5").policy.main
    assert [each.kind for each in file.columns.values()] == [
        Kind.TEXT,
        Kind.TEXT,
        Kind.NUMBER,
        Kind.BOOLEAN,
        Kind.ANY,
    ]
    assert [repr(verdict.decision) for verdict in file.verdicts] == ["1.0", "2.5"]


def test_a_type_may_be_in_any_case():
    assert treerules.parse("column x İNTEGER\ndecide d Text\nELSE a").policy.main.columns["x"].kind is Kind.INTEGER


def test_blank_words_are_kept_apart_from_codes_and_count_in_the_hash():
    rules = treerules.parse('COLUMN x NUMBER MISSING ("未知", -9999, "NaN")\nIF x>1 THEN a')
    column = rules.policy.main.columns["x"]
    assert (column.missing_codes, column.blank_words) == ((-9999,), ("未知", "NaN"))
    assert rules.to_text().startswith('COLUMN x NUMBER MISSING (-9999, "未知", "NaN")\n')
    plain = "COLUMN x NUMBER MISSING (-9999)\nIF x>1 THEN a\n"
    assert rules_hash(rules.policy) != rules_hash(treerules.parse(plain).policy) == sha256(plain.encode()).hexdigest()


def test_a_declared_text_column_keeps_a_constant_as_typed():
    rules = treerules.parse("COLUMN x TEXT\nIF x IN (1.50, 2万, true) THEN a")
    assert decisions(rules, [{"x": "1.50"}, {"x": "1.5"}, {"x": "2万"}, {"x": "true"}]) == [
        "a",
        None,
        "a",
        "a",
    ]


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ("IF x>1 批准", "批准", "THEN is missing"),
        ("IF x>1\nIF x>2 THEN a", "1", "THEN is missing"),
        ("IF x>1 THNE a", "THNE", "did you mean THEN?"),
        ("FI x>1 THEN a", "FI", "cannot start with"),
        ("IF x>2 THEN a\nx>1 THEN a", "x", "cannot start with"),
        ("IF x=<1 THEN a", "=<", "did you mean <=?"),
        ("IF x>>1 THEN a", ">>", "did you mean >?"),
        ("IF x> =1 THEN a", "> =", "two comparison signs"),
        ("IF x>27,500 THEN a", "27,500", "write 27500"),
        ("IF x IN (27,500) THEN a", "27,500", "one number or several"),
        ("IF x IN (130,000, 40000) THEN a", "130,000", "one number or several"),
        ("IF x>2万 THEN a", "2万", "write 20000"),
        ("IF x=2万 THEN a", "2万", '"2万" for text'),
        ("IF x>5% THEN a", "5%", "write 0.05 or 5"),
        ("IF x>1.2.3 THEN a", "1.2.3", "not a number"),
        ("IF 1 < x < 5 THEN a", "1", "x>1 AND x<5"),
        ("IF x > 1 < 5 THEN a", "<", "cannot be chained"),
        ("IF debt/income>0.5 THEN a", "/", "arithmetic"),
        ("IF a-b>0 THEN a", "-", "arithmetic"),
        ("IF a>5+1 THEN a", "+1", "arithmetic"),
        ("IF home!=work AND work=BJ THEN a", "work", "another column"),
        ("IF x=空 THEN a", "空", "IS MISSING"),
        ("IF x=贷款１号 THEN a", "贷款１号", "full-width digits"),
        ("IF x>2024-01-01 THEN a", "2024-01", "no dates"),
        ('COLUMN g INTEGER (1 AS "优")\nIF g=优 THEN a', "优", "did you mean 1?"),
        ("IF a>b THEN a", "b", "another column"),
        ("如果是否学生=是且月收入>27500则批准", "如果是否学生", "put a space"),
        ("IF 学生=是且收入>5 THEN a", "是且收入", "put a space"),
        ("IF 收入>5且学生=是 THEN a", "5且学生", "put a space"),
        ("IF 学历=本科或硕士 THEN a", "本科或硕士", "put a space"),
        ("IF 学生=是 THEN 批准否则拒绝", "批准否则拒绝", "put a space"),
        ("IF 学生=是 THEN 批准\n否则拒绝", "否则拒绝", "put a space"),
        ("IF 学生=是 THEN a\nIF 非学生=是 THEN b", "非学生", "put a space"),
        ("R1: IF x>1 THEN a\nR1: IF x>2 THEN b", "R1", "already on line 1"),
        ("R1 IF x>1 THEN a", "IF", "ends with a colon"),
        ("IF in\u200bcome>1 THEN a", "\u200b", "zero width space"),
        ('IF x="是\u200b" THEN a', "\u200b", "delete it"),
        ("IF x=是\u3164 THEN a", "\u3164", "filler"),
        ("IF x>1 THEN a # \u202e b", "\u202e", "right-to-left override"),
        ('IF x="" THEN a', '""', "IS MISSING"),
        ("IF x=NULL THEN a", "NULL", "IS MISSING"),
        ('IF x="open THEN a', '"', "never closed"),
        ('IF x=E"\\q" THEN a', 'E"\\q"', "unknown escape"),
        ("IF (x>1 THEN a", "THEN", "expected )"),
        ("IF x>1 && y>1 THEN a", "&", "write AND"),
        ("IF state IN (OR, WA) THEN a", "OR", 'write "OR"'),
        ("IF x=6222021234567890123 THEN a", "6222021234567890123", "card number"),
        ("IF x>1e999 THEN a", "1e999", "too large"),
        ("IF x>1 THEN a\nIF x=abc THEN b", "abc", "holds numbers"),
        ("IF x>1 THEN a\nIF x>2 THEN b\nELSE 1", "1", "holds text"),
        ("IF x>1 THEN a\nELSE IF x>0 THEN b", "IF", "drop the ELSE"),
        ("ELSE a\nIF x>0 THEN b", "IF", "after ELSE"),
        ("COLUMN income NUMBER\nIF incme>1 THEN a", "incme", "did you mean income?"),
        ('COLUMN age AS "年龄" NUMBER\nIF 年龄>1 THEN a', "年龄", "did you mean age?"),
        ("COLUMN x NUMBER MISSING (-1)\nIF x=-1 THEN a", "-1", "IS MISSING"),
        ('COLUMN x NUMBER MISSING ("-9e3")\nIF x>1 THEN a', '"-9e3"', "drop the quotes"),
        ('COLUMN x BOOLEAN MISSING ("true")\nIF x=TRUE THEN a', '"true"', "drop the quotes"),
        ('COLUMN x NUMBER MISSING ("")\nIF x>1 THEN a', '""', "always missing"),
        ("COLUMN x NUMBER MISSING (未知)\nIF x>1 THEN a", "未知", 'write "未知"'),
        ('COLUMN x NUMBER MISSING ("未知")\nIF x=未知 THEN a', "未知", "IS MISSING"),
        ("COLUMN x NUMBR\nCOLUMN y TEXT\nIF x>1 THEN a", "NUMBR", "expected a type"),
        ("DECIDE d TEXT (approve, refuse)\nIF x>1 THEN aprove", "aprove", "did you mean approve?"),
        ("IF x>1 THEN a\nEXPECT x>2 THEN a", "x", "one value"),
        ("# nothing", "#", "no rules"),
        ("IF " + "(" * 33 + "x>1" + ")" * 33 + " THEN a", "(", "nested more than 32"),
    ],
)
def test_a_mistake_gives_one_error_at_its_place(text, marked, said):
    [error] = errors(text)
    line, column, _, end = error.range
    assert text.split("\n")[line - 1][column - 1 : end - 1] == marked
    assert said in f"{error.message} {error.hint}"
    assert error.hint


def test_every_error_is_reported_in_one_run():
    text = "COLUMN x NUMBER\nCOLUMN y TEXT (a)\nIF x=<1 AND y=b THEN a\nIF x>1,500 AND z=1 AND 1<x THEN a\nIF x>2万 a\n"
    assert [error.range[:2] for error in errors(text)] == [(3, 5), (3, 15), (4, 6), (4, 16), (4, 24), (5, 6), (5, 9)]


def test_the_caret_lines_up_under_wide_characters():
    with pytest.raises(treerules.TreeRulesError) as caught:
        treerules.parse("COLUMN 信用记录 TEXT (良好, 一般)\nR4: IF 信用记录=良 THEN 批准")
    assert str(caught.value).splitlines() == [
        "<rules>:2:13: error: 信用记录 has no value 良",
        "  R4: IF 信用记录=良 THEN 批准",
        "                  ^^",
        "  did you mean 良好?",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("IF 身份证号 IN (110101199003074512) THEN 拒绝", 'write "110101199003074512"'),
        ("IF card=9007199254740994 THEN no", 'write "9007199254740994"'),
        ("IF x>1 THEN A#1\nELSE A#2", 'write "A#2" if it is one value, or put a space before the comment'),
        ("IF unit=3＃2\nTHEN a", 'write "3＃2"'),
        ("IF 月收入为空 THEN a", "put a space on each side"),
        ("COLUMN x NUMBER PERCENT\nIF x>1 THEN a", "PERCENT OF 100 if 65% means 65"),
        ("COLUMN x TEXT PERCENT OF 1\nIF x=a THEN a", "has no percentages"),
        ("COLUMN x NUMBER PERCENT OF 1\nIF x>65% THEN a", "write 0.65, as it is PERCENT OF 1"),
    ],
)
def test_what_could_be_misread_is_refused(text, said):
    with pytest.raises(treerules.RuleFileError) as refusal:
        treerules.parse(text)
    assert said in str(refusal.value)


def test_a_comment_may_touch_what_it_cannot_be_part_of():
    rules = treerules.parse('COLUMN x NUMBER#one\nIF x>9.007199254740994e15 THEN "A#1"#two')
    assert rules.to_text() == 'COLUMN x NUMBER  #one\nIF x>9.007199254740994e+15 THEN "A#1"  #two\n'


@pytest.mark.parametrize("declared", ["", "COLUMN 申请城市 TEXT\n"])
@pytest.mark.parametrize(
    "command", ["predict a.rules t.csv", "evaluate a.rules t.csv", "explain a.rules 申请城市=北京 户籍城市=北京"]
)
def test_a_bare_value_that_names_a_column_of_the_table_is_refused(cli, write, declared, command):
    write("t.csv", "申请城市,户籍城市\n北京,北京\n上海,南京\n")
    write("a.rules", f"{declared}IF 申请城市!=户籍城市 THEN 人工审核\nELSE 通过")
    assert 'write "户籍城市", or declare the column' in cli(*command.split(), status=2).stderr
    write("a.rules", f'{declared}IF 申请城市!="户籍城市" THEN 人工审核\nELSE 通过')
    cli("fmt", "a.rules")
    cli(*command.split())
