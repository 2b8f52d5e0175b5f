"""The SQL's forms, shape and limits, and the dialects that are parsed rather than run."""

import re
import sqlite3
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate

import jinja2
import pytest
import sqlglot
from forms import decisions
from hypothesis import given, settings
from sqlglot import exp
from strains import TEXTS, bushy_tree, deep_tree, knock_outs
from strategies import AWKWARD, rule_files

import treerules
from treerules import RuleSet, TreeRulesError
from treerules.backends.sql.dialects import DIALECTS
from treerules.backends.sql.statement import STYLES
from treerules.language.printer import outcome_text
from treerules.language.tokens import quote

PARSED = ["sqlserver", "oracle", "hive", "trino", "bigquery", "snowflake"]


def parsed(sql, dialect):
    [statement] = sqlglot.parse(sql, read={"sqlserver": "tsql"}.get(dialect, dialect))
    return statement


@pytest.mark.parametrize("dialect", PARSED)
@settings(max_examples=40)
@given(rule_files())
def test_a_documented_dialect_parses_and_reads_only_the_rules_columns(dialect, drawn):
    rules = RuleSet(drawn[0])
    for style in STYLES:
        try:
            sql = rules.to_sql(dialect, style=style, table="risk.loans", view="decided")
        except TreeRulesError as error:
            assert re.search("cannot have the name|too close to zero|without knowing its type", str(error))
            return
        view = parsed(sql, dialect)
        assert isinstance(view, exp.Create)
        assert {table.name for table in view.find_all(exp.Table)} == {"decided", "loans"}
        read = {column.name for column in view.find_all(exp.Column) if column.table == "t"} - {"*"}
        # sqlglot leaves the escapes in BigQuery's names as they are.
        assert {name for name in read if dialect != "bigquery" or "\\" not in name} <= set(rules.policy.main.inputs)


@pytest.mark.parametrize("dialect", PARSED)
def test_text_never_leaves_its_literal(dialect):
    for text in TEXTS:
        case = parsed(treerules.parse(f"IF x=1 THEN {outcome_text(text)}\nELSE z").to_sql(dialect), dialect)
        [arm] = case.args["ifs"]
        assert case.args["default"].name == "z"
        assert not arm.args["true"].find(exp.Column)
        if text.isprintable() and not re.search(r"[\\$&;]", text):
            assert arm.args["true"].name == text


@pytest.mark.parametrize(
    ("dialect", "spelt"),
    [
        ("sqlserver", "(N'是''\\' + NCHAR(0x000A) + NCHAR(0x0024) + N'(${;&')"),
        ("oracle", "('是''\\' || TO_CHAR(UNISTR('\\000A')) || '$(${;' || TO_CHAR(UNISTR('\\0026')))"),
        ("hive", r"'是\'\\\012$(\044{\073&'"),
        ("trino", "('是''\\' || chr(10) || '$(${;&')"),
        ("bigquery", r"'是\'\\\u000A$(${;&'"),
        ("snowflake", "('是''' || CHR(92) || CHR(10) || '$(${;&')"),
    ],
)
def test_what_an_engine_or_its_client_would_read_is_given_by_code(dialect, spelt):
    assert DIALECTS[dialect].result("是'\\\n$(${;&") == spelt


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_short_file_reads_like_its_rules(examples, dialect):
    sql = treerules.load(examples / "loans.rules").to_sql(dialect)
    assert re.findall(r"THEN N?'(\w+)'  -- (\w+)", sql) == [
        ("人工审核", "K1"),
        ("拒绝", "K2"),
        ("批准", "R1"),
        ("批准", "R2"),
        ("拒绝", "R3"),
    ]
    assert "'中年'" in sql


def shape(sql):
    """The deepest nesting of CASEs, and the most arms in one."""
    words, open_cases, most = re.findall(r"\b(?:CASE|WHEN|END)\b", re.sub("--.*", "", sql)), [], 0
    for word in words:
        if word == "CASE":
            open_cases.append(0)
        elif word == "WHEN":
            open_cases[-1] += 1
        else:
            most = max(most, open_cases.pop())
    assert not open_cases
    return max(accumulate({"CASE": 1, "END": -1}.get(word, 0) for word in words)), most


@pytest.mark.parametrize("large", [bushy_tree, deep_tree, knock_outs])
def test_the_default_style_keeps_within_the_limits(large):
    rules = large()[0]
    assert shape(rules.to_sql("sqlserver", table="t"))[0] <= 10
    assert shape(rules.to_sql("sqlite", table="t"))[0] <= 16
    assert shape(rules.to_sql("oracle"))[1] <= 127
    assert shape(rules.to_sql("spark"))[1] <= 1000
    for dialect, limit in (("clickhouse", 262_144), ("trino", 10**6), ("bigquery", 10**6), ("snowflake", 10**6)):
        assert len(rules.to_sql(dialect, table="t").encode()) <= limit


@pytest.mark.parametrize(
    ("dialect", "cause"), [("spark", "1,000 arms"), ("oracle", "127 arms"), ("clickhouse", "bytes")]
)
def test_a_style_past_a_limit_is_refused_with_the_way_out(dialect, cause):
    with pytest.raises(TreeRulesError, match=f"too large for {dialect}.*{cause}.*--style nested"):
        bushy_tree()[0].to_sql(dialect, style="flat")


def test_a_file_too_large_in_any_style_is_refused():
    with pytest.raises(TreeRulesError, match="fmt --simplify"):
        treerules.parse(f"IF x=1 THEN {'a' * 300_000}").to_sql("clickhouse")


def test_long_lists_and_long_cases_are_split_without_changing_a_decision(monkeypatch):
    monkeypatch.setitem(DIALECTS, "sqlite", replace(DIALECTS["sqlite"], max_listed=2))
    rules = treerules.parse("IF x IN (a, b, c) AND y=1 THEN 1\nIF x NOT IN (a, d, e) THEN 2\nELSE 3")
    assert "'b', 'c'" not in rules.to_sql()
    assert decisions(rules, [{"x": x, "y": 1} for x in ("a", "c", "e", "f", "")]) == [1, 1, 3, 2, 3]
    monkeypatch.setitem(DIALECTS, "sqlite", replace(DIALECTS["sqlite"], max_arms=2))
    for rules in (knock_outs(9)[0], bushy_tree(12)[0]):
        assert shape(rules.to_sql())[1] == 2
        assert rules.verify().ok


@pytest.mark.parametrize(
    ("dialect", "rule", "cause"),
    [
        ("postgres", f"IF {'收' * 22}>1 THEN a", "longer than 63 bytes"),
        ("postgres", r'IF x=E"\u0000" THEN a', "NUL"),
        ("mysql", "IF `x `>1 THEN a", "' ' where none is allowed"),
        ("spark", "IF `${x}`>1 THEN a", r"'\$\{' where none is allowed"),
        ("spark", "IF É>1 AND é>1 THEN a", "for one"),
        ("oracle", 'IF `a"b`>1 THEN a', "where none is allowed"),
        ("sqlserver", "IF x>5e-324 THEN a", "too close to zero"),
        ("bigquery", "IF x IS MISSING THEN a", "declare it in a COLUMN line"),
    ],
)
def test_what_an_engine_cannot_express_is_refused(dialect, rule, cause):
    with pytest.raises(TreeRulesError, match=f"{dialect} .*{cause}"):
        treerules.parse(rule).to_sql(dialect)


def test_nested_sql_tests_for_a_blank_once_and_merges_alike_decisions():
    rules = treerules.parse(
        "IF x<=1 THEN a\nIF x>1 AND x<=2 THEN a\nIF x>2 AND x<=3 AND y<=5 THEN b\n"
        "IF x>2 AND x<=3 AND y>5 THEN b\nIF x>3 AND x<=4 THEN c\nIF x>4 THEN d"
    )
    case, select = (rules.to_sql("postgres", style="nested", table=table) for table in (None, "t"))
    assert case.count('"x" = \'NaN') == 1
    assert [case.count(f"'{decision}'") for decision in "abcd"] == [1, 1, 1, 1]
    assert "ELSE 'd'" in case
    assert all(f"'#{number}'" in select for number in range(1, 7))


def test_a_dbt_model_renders_to_the_select():
    lines = [f"IF `{{{{ a }}}}`={outcome_text(text)} THEN {outcome_text(text)}" for text in [*TEXTS, "{#", "{{{%"]]
    rules = treerules.parse("\n".join([*lines, r"IF E`{\r`>0 THEN z"]))
    for table in ("loans", "risk.loans"):
        model = jinja2.Template(rules.to_sql("duckdb", table=table, dbt=True), keep_trailing_newline=True)
        rendered = model.render(ref='"{}"'.format, source='"{}"."{}"'.format)
        assert rendered == rules.to_sql("duckdb", table=table)


def test_the_command_writes_a_view_with_a_prefix(cli, write):
    options = "--to", "sql", "--table", "main.`a.b`", "--view", "decided", "--prefix", "v2_"
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE `a.b` AS SELECT 2 AS x, 'old' AS decision")
    database.execute(cli("export", write("a.rules", "R1: IF x>1 THEN new"), *options).stdout)
    assert database.execute("SELECT decision, v2_decision, v2_rule FROM decided").fetchall() == [("old", "new", "R1")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--view v", "name it with --table"),
        ("--prefix p", "name it with --table"),
        ("--table t --view v --dbt", "leave out"),
        ("--table a..b", "not the name of a table"),
        ("--table a.b.c --dbt", "SOURCE.TABLE"),
    ],
)
def test_options_that_make_no_sense_are_refused(cli, write, options, message):
    assert message in cli("export", write("a.rules", "IF x>1 THEN a"), "--to", "sql", *options.split(), status=2).stderr


def test_exporting_loads_no_heavy_library():
    script = (
        "import sys, treerules.cli; treerules.parse('IF x>1 THEN a').to_sql('postgres', table='t');"
        "print(sorted({'pandas', 'duckdb', 'sqlalchemy', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_long_duckdb_sql_keeps_awkward_text_in_its_list_and_comments():
    lines = [f"IF x<={at} THEN {quote(text)} BECAUSE {quote(text + chr(10) + '1')}" for at, text in enumerate(AWKWARD)]
    rules = treerules.parse("\n".join(lines))
    assert "][CASE" in rules.to_sql("duckdb")
    assert "-- '是'" in rules.to_sql("duckdb")
    assert rules.verify().ok


def test_a_bigquery_view_past_its_limit_is_refused():
    rules = treerules.parse(f"IF x IN ({', '.join(f'customer{each}' for each in range(9000))}) THEN a")
    assert len(rules.to_sql("bigquery", table="t")) > 256 * 1024
    with pytest.raises(treerules.TreeRulesError, match="characters, and a view"):
        rules.to_sql("bigquery", table="t", view="v")
