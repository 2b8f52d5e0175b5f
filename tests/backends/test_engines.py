"""The SQL decides as the rules do, on each real engine."""

import math
import re
from contextlib import contextmanager
from random import Random

import pyarrow as pa
import pytest
from forms import arrow_of, reference
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from strains import TEXTS, bushy_tree, deep_tree, knock_outs
from strategies import rows, rule_files, trees

import treerules
from treerules import RuleSet, TreeRulesError
from treerules.backends.sql.dialects import DIALECTS
from treerules.backends.sql.statement import STYLES
from treerules.compiler.lowering import lower
from treerules.database.connections import EngineError, connected
from treerules.ir.conditions import Comparison, Operator
from treerules.ir.document import Column, Document, Rule
from treerules.ir.values import Kind


@contextmanager
def holding(database, table):
    with database.holding(table, DIALECTS[database.dialect].quoted) as name:
        yield name


def storable(database, cases):
    """MySQL has neither NaN nor infinity."""
    if database.dialect != "mysql":
        return cases
    return [
        {name: None if isinstance(cell, float) and not math.isfinite(cell) else cell for name, cell in row.items()}
        for row in cases
    ]


def assert_agrees(database, rules, cases, styles=STYLES):
    cases, dialect = storable(database, cases), database.dialect
    expected = reference(rules, cases)
    with holding(database, arrow_of(rules, cases)) as table:
        for style in styles:
            selected = sorted(database.rows(rules.to_sql(dialect, style=style, table=table)))
            assert [row[-3:] for row in selected] == expected
            bare = sorted(database.rows(f"SELECT row_position, {rules.to_sql(dialect, style=style)} FROM {table}"))
            assert [row[1] for row in bare] == [verdict[0] for verdict in expected]
            if rules.policy.main.outcome_kind is not Kind.BOOLEAN:
                assert [type(row[1]) for row in bare] == [type(verdict[0]) for verdict in expected]


def test_random_rules_and_trees(database):
    @settings(max_examples=settings.default.max_examples // (3 if database.dialect == "spark" else 1))
    @given(rule_files() | trees().map(lambda drawn: (lower(drawn[0]), drawn[1])), st.integers(0, 1000).map(Random))
    def check(drawn, random):
        rules = RuleSet(drawn[0])
        try:
            rules.to_sql(database.dialect, style="flat", table="t")
        except TreeRulesError as error:
            assert re.search("cannot have the name|NUL character", str(error))
            reject()
        # A row may hold a constant that no rule uses, and PostgreSQL cannot store a NUL.
        cases = rows(drawn[1], random)
        if database.dialect == "postgres":
            cases = [{name: None if "\0" in str(cell) else cell for name, cell in row.items()} for row in cases]
        assert_agrees(database, rules, cases)

    check()


def listing(columns, rules, kind=Kind.TEXT):
    return RuleSet(Document(tuple(rules), {each.name: each for each in columns}, kind))


def test_any_text_stays_text(database):
    texts = TEXTS + ["a\0b"] * (database.dialect != "postgres")
    rules = [Rule(Comparison("x", Operator.EQ, (text,)), text, text) for text in texts]
    cases = [{"x": text + end} for text in texts for end in ("", " ", "\u200b")]
    assert_agrees(database, listing([Column("x", Kind.TEXT)], rules), cases)


def test_any_name_is_read_or_refused(database):
    naming = DIALECTS[database.dialect].naming
    names = {name.lower(): name for name in TEXTS if not naming.objection(name)}.values()
    assert len(names) > len(TEXTS) - 8
    rules = [Rule(Comparison(name, Operator.GT, (0.0,)), name) for name in names]
    cases = [{each: float(each == name) for each in names} for name in names]
    assert_agrees(database, listing([Column(name, Kind.NUMBER) for name in names], rules), cases)


def test_constants_are_exact(database):
    random = Random(0)
    numbers = [470.875394, 0.9687186777591705, 5e-324, 2.0**53, 2.0**64, -1.7e308]
    numbers += [random.random() * 10.0 ** random.randint(-30, 30) for _ in range(150)]
    rules = [Rule(Comparison("x", Operator.EQ, (number,)), number) for number in numbers]
    cases = [{"x": math.nextafter(number, towards)} for number in numbers for towards in (-math.inf, number, math.inf)]
    assert_agrees(database, listing([Column("x", Kind.NUMBER)], rules, Kind.NUMBER), cases)


@pytest.mark.parametrize("values", [(1.0, math.nan, None), ("NaN", "nan", " ", "\u200b", "", None), (False, None)])
def test_a_column_only_tested_for_missing_takes_any_type(database, values):
    rules = treerules.parse("IF x IS NOT MISSING AND y>0 THEN filled\nIF x IS MISSING THEN blank")
    assert_agrees(database, rules, [{"x": value, "y": 1.0} for value in values])


@pytest.mark.parametrize("large", [bushy_tree, deep_tree, knock_outs])
def test_large_files_run_in_the_default_style(database, large):
    rules, cases = large()
    assert len(rules) >= 200 if large is deep_tree else len(rules) == 2000
    assert_agrees(database, rules, cases, [None])


COLLATED = {
    "sqlite": ["TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
    "duckdb": ["TEXT COLLATE NOCASE.NOACCENT", "ENUM('a', 'A', 'á', 'a ', ' ', '是')"],
    "postgres": ["text COLLATE pg_temp.loose", "varchar(9)"],
    "mysql": ["TEXT CHARACTER SET utf8mb4", "VARCHAR(9) COLLATE utf8mb4_unicode_ci", "VARCHAR(9) CHARACTER SET gbk"],
    "spark": ["STRING COLLATE UNICODE_CI_AI", "STRING COLLATE UTF8_LCASE_RTRIM"],
    "clickhouse": ["LowCardinality(String)", "Enum('a', 'A', 'á', 'a ', ' ', '是')"],
}


def outcomes(url, text, column_type, cells, *setup):
    """What the rules decide for SQL literals in a column `x` of this type."""
    with connected(url) as database:
        for statement in setup:
            database.execute(statement)
        values = ", ".join(f"({position}, {cell})" for position, cell in enumerate(cells))
        if database.dialect == "spark":
            database.execute(
                f"CREATE TEMPORARY VIEW typed AS SELECT n, CAST(x AS {column_type}) AS x FROM VALUES {values} v(n, x)"
            )
        else:
            database.execute(f"CREATE TEMPORARY TABLE typed (n INTEGER, x {column_type})")
            database.execute(f"INSERT INTO typed VALUES {values}")
        select = treerules.parse(text).to_sql(database.dialect, table="typed")
        try:
            return [row[-3] for row in sorted(database.rows(select))]
        finally:
            if database.dialect == "clickhouse":  # Connections to the embedded engine share one session.
                database.execute("DROP TABLE typed")


def test_text_is_exact_under_any_collation(url, database):
    loose = "CREATE COLLATION pg_temp.loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    setup = ["CREATE TEMPORARY TABLE first (n int)", loose] * (database.dialect == "postgres")
    text, cells = "IF x IN (a, 是, new) THEN 1\nIF x IS MISSING THEN 2\nELSE 0", ["a", "A", "á", "a ", " ", "是"]
    for column_type in COLLATED[database.dialect]:
        assert outcomes(url, text, column_type, [f"'{cell}'" for cell in cells], *setup) == [1, 0, 0, 0, 0, 1]


@pytest.mark.only("duckdb", "postgres", "mysql", "mariadb", "spark", "clickhouse")
def test_other_number_types_compare_as_doubles(url, database):
    text = "IF x IN (0.1, 0.29, 917.67, 16777217) THEN 1\nIF x>0.1 THEN 2\nELSE 0"
    assert outcomes(url, text, "DECIMAL(18, 2)", ["0.1", "0.29", "917.67", "0.11", "0.09"]) == [1, 1, 1, 2, 0]
    assert outcomes(url, text, "BIGINT", ["0", "917", "918", "16777217"]) == [0, 2, 2, 1]


@pytest.mark.only("duckdb", "postgres", "mysql", "mariadb", "spark", "clickhouse")
def test_a_stored_single_is_what_it_prints_as_or_is_refused(url, database):
    single, text = "real" if database.dialect == "postgres" else "FLOAT", "IF x<=0.3 THEN low\nELSE high"
    cells = ["0.3", "0.31", "0.3000001"]
    assert outcomes(url, f"COLUMN x FLOAT32\n{text}", single, cells) == ["low", "high", "high"]
    assert outcomes(url, text.replace("0.3", "0.5"), single, ["0.3", "0.5", "0.5000001"]) == ["low", "low", "high"]
    if database.dialect == "mysql":  # It prints six digits, and cannot raise an error.
        assert outcomes(url, text, single, cells) == ["low", "high", None]
        assert "declare it FLOAT32" in treerules.parse(text).to_sql("mysql")
    else:
        with pytest.raises(EngineError, match="column x is single precision: declare it FLOAT32"):
            outcomes(url, text, single, cells)


@pytest.mark.only("mysql", "mariadb")
def test_a_double_with_a_scale_is_what_it_prints_as(url):
    cents = [f"{each / 100:.2f}" for each in range(100, 200)]
    text = "\n".join(f"IF x<={each} THEN {at}" for at, each in enumerate(cents))
    assert outcomes(url, text, "DOUBLE(10, 2)", cents) == list(range(100))


@pytest.mark.only("mysql", "mariadb")
@pytest.mark.parametrize("condition", ["x<5", "x=FALSE"])
def test_dates_times_and_bytes_are_no_numbers_or_booleans(url, condition):
    cells = {"DATE": "'2026-01-31'", "TIME": "'00:00:01'", "DATETIME": "'2026-01-31 10:00'", "VARBINARY(9)": "'abc'"}
    for column_type, cell in cells.items():
        assert outcomes(url, f"IF {condition} THEN a\nELSE b", column_type, [cell, "NULL"]) == [None, "b"], column_type
    assert outcomes(url, "IF x=TRUE THEN a\nELSE b", "BIT(1)", ["1", "0"]) == ["a", "b"]
    assert outcomes(url, "IF x<0 THEN a\nELSE b", "DOUBLE", ["-1.5e-30", "1234e-99"]) == ["a", "b"]


@pytest.mark.parametrize("column_type", ["DOUBLE", "DECIMAL(18, 2)", "BIGINT"])
def test_a_fraction_under_integer_is_unexpected(url, database, column_type):
    cells = {"DOUBLE": ["1e300", "-2.5", "1e-300"], "BIGINT": ["1000000000000"]}.get(column_type, ["3", "-2.5", "0.01"])
    column_type = "float8" if (database.dialect, column_type) == ("postgres", "DOUBLE") else column_type
    text = "COLUMN x INTEGER\nUNEXPECTED odd\nIF x>2 THEN many\nELSE few"
    assert outcomes(url, text, column_type, ["-2", *cells]) == ["few", "many", "odd", "odd"][: len(cells) + 1]


@pytest.mark.only("clickhouse")
def test_a_decimal_that_clickhouse_would_misread_raises(url):
    with pytest.raises(EngineError, match="too many decimal places"):
        outcomes(url, "IF x=917.67 THEN 1", "Decimal(38, 18)", ["917.67"])


@pytest.mark.parametrize(
    ("condition", "column_type", "cell"),
    [("x=是", "INTEGER", "0"), ("x<5", "VARCHAR(9)", "'N/A'"), ("x=FALSE", "VARCHAR(9)", "'no'")],
)
def test_a_column_of_the_wrong_type_decides_nothing(url, engine, condition, column_type, cell):
    column_type = column_type.replace("VARCHAR(9)", "STRING") if engine == "spark" else column_type
    arguments = url, f"IF {condition} THEN a\nELSE b", column_type, [cell]
    if engine in ("sqlite", "mysql", "mariadb") or (engine, column_type) == ("postgres", "INTEGER"):
        assert outcomes(*arguments) == [None]
    else:
        with pytest.raises(
            EngineError,
            match=r"should hold|operator does not exist|[Cc]annot (compare|convert|cast)|no supertype",
        ):
            outcomes(*arguments)


@pytest.mark.only("postgres", "mysql", "mariadb", "clickhouse")
def test_session_settings_change_nothing(url, database):
    settings = {
        "postgres": "SET standard_conforming_strings = off",
        "mysql": "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,PIPES_AS_CONCAT,HIGH_NOT_PRECEDENCE'",
        "clickhouse": "SET transform_null_in = 1",
    }
    rules = treerules.parse('IF x NOT IN ("a\\", 是) THEN "b\\"\nIF y NOT IN (1, 2) THEN c')
    assert rules.policy.main.verdicts[0].decision == "b\\"
    with connected(url) as session:
        session.execute(settings[database.dialect])
        assert_agrees(session, rules, [{"x": x, "y": y} for x in ("a\\", "是", "a", None) for y in (1.0, 3.0, None)])


@pytest.mark.only("mysql", "mariadb")
def test_text_is_exact_over_a_gbk_connection(url):
    assert outcomes(f"{url}?charset=gbk", "IF x=是 THEN 批准\nELSE 拒绝", "TEXT", ["'是'", "'否'"]) == ["批准", "拒绝"]


def test_an_old_decision_column_never_passes_for_the_new_one(url):
    rules = treerules.parse("IF x>0 THEN new")
    with connected(url) as database, holding(database, pa.table({"x": [1.0], "decision": ["old"]})) as table:

        def read(name, **options):
            return database.rows(f"SELECT {name} FROM ({rules.to_sql(database.dialect, table=table, **options)}) d")

        assert read("decision, v2_decision", prefix="v2_") == [("old", "new")]
        if database.dialect == "clickhouse":
            assert read("decision") == [("new",)]
        else:
            with pytest.raises(EngineError, match=r"(?i)ambiguous|duplicate"):
                database.rows(rules.to_sql(database.dialect, table=table))
