"""What rules mean, with the right value stated, in every form."""

import math
import re
import sqlite3
from decimal import Decimal
from random import Random

import duckdb
import numpy as np
import pandas as pd
import pytest
from forms import decisions, python_module, reference, sqlite

import treerules
from treerules.data.float32 import as_printed


def decide(text, *values):
    return decisions(treerules.parse(text), [{"x": value} for value in values])


def test_the_first_match_decides_and_names_itself():
    rules = treerules.parse('A: IF x>5 THEN a BECAUSE "big"\nIF x>1 THEN b\nELSE c')
    assert reference(rules, [{"x": 6}, {"x": 2}, {"x": 0}]) == [
        ("a", "A", "big"),
        ("b", "#2", None),
        ("c", "ELSE", None),
    ]


def test_a_missing_value_passes_no_comparison_and_no_negation():
    assert decide("IF x>5 THEN a\nIF NOT x>5 THEN b\nIF x!=5 THEN c", 6, 5, None, math.nan) == [
        "a",
        "b",
        None,
        None,
    ]
    assert decide("IF x NOT IN (a, b) THEN yes", "c", "a", "", None) == ["yes", None, None, None]


def test_declared_codes_are_missing():
    text = "COLUMN x NUMBER MISSING (-9999)\nIF x<0 THEN low\nIF x IS MISSING THEN blank"
    assert decide(text, -1, -9999, -10000, None) == ["low", "blank", "low", "blank"]


@pytest.mark.parametrize(("kind", "condition", "value"), [("NUMBER", "x!=1", 5), ("BOOLEAN", "x=TRUE", True)])
def test_blank_words_are_missing_in_their_own_column_only(kind, condition, value):
    rules = treerules.parse(
        f"""COLUMN x {kind} MISSING ("未知", "it's {{0}}")\nCOLUMN y NUMBER
        IF {condition} AND y>0 THEN yes\nIF x IS MISSING THEN blank\nELSE no"""
    )
    rows = [{"x": each, "y": 1} for each in (value, "未知", "it's {0}", "", None)]
    wrong = [{"x": "IT'S {0}", "y": 1}, {"x": value, "y": "未知"}]
    expected = ["yes", "blank", "blank", "blank", "blank"]
    decide = python_module(rules.to_python())["decide"]
    assert list(map(decide, rows)) == expected
    for row in wrong:
        with pytest.raises(TypeError):
            decide(row)
    for style in ("flat", "nested"):
        assert [decision for decision, _, _ in sqlite(rules, rows + wrong, style)] == [*expected, None, None]


def test_single_precision_columns_round_before_comparing():
    assert decide("COLUMN x FLOAT32\nIF x<=1.5 THEN 0\nELSE 1", 1.5 + 1e-9, 1.5 + 1e-6, 1e300) == [0, 1, 1]


@pytest.mark.parametrize("values", [(1.0, math.nan, None), ("nan", "", None), (False, None, None)])
def test_a_column_only_tested_for_missing_takes_any_type(values):
    assert decide("IF x IS MISSING THEN blank\nELSE filled", *values) == ["filled", "blank", "blank"]


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("x>1", "5"),
        ("x>1", True),
        ("x>1", 2**53 + 1),
        ("x>1", -(2**53) - 1),
        ("x>1", 10**400),
        ("x=a", 1),
        ("x=a", True),
        ("x=TRUE", 1),
        ("x>1", pd.Timestamp(0)),
    ],
)
def test_a_value_of_the_wrong_type_is_an_error_that_names_the_column(condition, value):
    rules = treerules.parse(f"IF {condition} THEN a\nELSE b")
    for frame in (pd.DataFrame({"x": [value]}), pd.DataFrame({"x": [None, value]}, dtype=object)):
        with pytest.raises(treerules.DataError, match="column 'x'"):
            rules.predict(frame)
    with pytest.raises(TypeError, match="column 'x'"):
        python_module(rules.to_python())["decide"]({"x": value})


@pytest.mark.parametrize(
    ("condition", "value", "decision"),
    [
        ("x<=0.1", np.float32(0.1), "yes"),
        ("x<=0.3", Decimal("0.3"), "yes"),
        ("x=3", np.int8(3), "yes"),
        ("x=TRUE", np.True_, "yes"),
        ("x=a", np.str_("a"), "yes"),
        ('x="6222021234567890123"', 6222021234567890123, "yes"),
        *(("x>1 OR x IS MISSING", blank, "yes") for blank in (pd.NA, pd.NaT, np.float32("nan"), "")),
    ],
)
def test_values_from_other_libraries(condition, value, decision):
    rules = treerules.parse(f"IF {condition} THEN yes\nELSE no")
    assert rules.predict(pd.DataFrame({"x": [value]})).tolist() == [decision]
    assert python_module(rules.to_python())["decide"]({"x": value}) == decision


def test_emitted_python_calls_no_helper_for_plain_values():
    module = python_module(treerules.parse("IF a>1 AND b>1 AND c=u AND d=TRUE AND e IS NOT NULL THEN yes").to_python())
    helpers = [name for name in module if re.match("_[a-z]", name)]
    module.update(dict.fromkeys(helpers))
    assert module["decide"]({"a": 1.5, "b": 2**53, "c": "u", "d": True, "e": 0}) == "yes"


@pytest.mark.parametrize("name", ["row", "in_full", "type", "abs", "float", "int", "decide", "_number", "nan"])
def test_a_column_may_have_a_name_that_emitted_python_uses(name):
    rules = treerules.parse(f"IF `{name}`>1 AND x>1 THEN yes\nELSE no")
    assert decisions(rules, [{name: 2, "x": 2}, {name: 2, "x": None}]) == ["yes", "no"]


@pytest.mark.parametrize("dtype", [object, "category", "string[python]", "string[pyarrow]"])
def test_predict_keeps_the_index_for_any_text_dtype(dtype):
    frame = pd.DataFrame(
        {"x": pd.array(["a", "a\0b", None, ""], dtype="string[pyarrow]").astype(dtype)}, index=[7, 7, 3, 1]
    )
    predicted = treerules.parse("IF x=a THEN 1\nIF x IS MISSING THEN 2").predict(frame)
    assert (predicted.tolist(), predicted.index.tolist()) == ([1, None, 2, 2], [7, 7, 3, 1])


def test_an_absent_column_is_an_error_in_every_form():
    rules = treerules.parse("IF income>1 OR income IS MISSING THEN a")
    with pytest.raises(treerules.DataError, match=r"no column 'income' \(it has 'Income'\)"):
        rules.predict(pd.DataFrame({"Income": [1]}))
    with pytest.raises(KeyError, match="income"):
        python_module(rules.to_python())["decide"]({})
    with pytest.raises(sqlite3.OperationalError, match="income"):
        sqlite3.connect(":memory:").execute(f"SELECT {rules.to_sql('sqlite')} FROM (SELECT 1 AS y)")
    with pytest.raises(duckdb.Error, match="income"):
        duckdb.sql(f"SELECT {rules.to_sql('duckdb')} FROM (SELECT 1 AS y)")


@pytest.mark.parametrize("style", ["flat", "nested"])
def test_text_in_a_sqlite_number_column_gets_no_decision(style):
    sql = treerules.parse("IF x>27500 THEN a\nIF x IS MISSING THEN blank\nELSE c").to_sql("sqlite", style=style)
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE t (x REAL); INSERT INTO t VALUES (''), ('N/A'), (30000)")
    assert database.execute(f"SELECT {sql} FROM t").fetchall() == [("blank",), (None,), ("a",)]


@pytest.mark.parametrize(
    ("condition", "cell"), [("x=5", "'5.4'"), ("x IN (1, 2)", "TRUE"), ("x=TRUE", "'y'"), ("x=TRUE", "2")]
)
def test_duckdb_raises_where_it_would_convert(condition, cell):
    sql = treerules.parse(f"IF {condition} THEN a\nELSE b").to_sql("duckdb")
    with pytest.raises(duckdb.Error, match="column x should hold"):
        duckdb.sql(f"SELECT {sql} FROM (SELECT {cell} AS x)").fetchall()


def test_a_select_does_not_hide_behind_an_input_called_decision():
    sql = treerules.parse("IF decision=old THEN new").to_sql("sqlite", table="t")
    found = sqlite3.connect(":memory:").execute(
        f"WITH t AS (SELECT 'old' AS decision) SELECT new_decision FROM ({sql})"
    )
    assert found.fetchall() == [("new",)]


def test_a_limit_on_labelled_codes_is_told_as_a_number():
    policy = treerules.parse('COLUMN grade INTEGER (1 AS "good", 2 AS "poor")\nIF grade>=2 THEN no').to_policy()
    assert "[grade] is at least 2," in policy
    assert "“good” (recorded as 1), “poor” (recorded as 2)" in policy


def test_text_is_exact_under_a_column_s_own_collation():
    rules = treerules.parse("IF x IN (a, b) THEN 1\nELSE 0")
    for dialect, database in (("sqlite", sqlite3.connect(":memory:")), ("duckdb", duckdb.connect())):
        database.execute("CREATE TABLE t (x TEXT COLLATE NOCASE)")
        database.execute("INSERT INTO t VALUES ('a'), ('A')")
        assert database.execute(f"SELECT {rules.to_sql(dialect)} FROM t").fetchall() == [(1,), (0,)]


def test_a_column_called_true_does_not_hide_the_constant():
    assert decisions(treerules.parse("IF `TRUE`=TRUE THEN TRUE\nELSE FALSE"), [{"TRUE": False}]) == [False]


def test_names_that_sql_cannot_tell_apart_are_refused():
    with pytest.raises(treerules.TreeRulesError, match="'Age' and 'age'"):
        treerules.parse("IF Age>1 AND age>2 THEN a").to_sql("sqlite")


def test_the_deepest_and_widest_conditions_run_everywhere():
    deep = "x0>0"
    for level in range(1, 33):
        deep = f"x{level}>0 AND (y{level}>0 OR {deep})"
    wide = " OR ".join(f"a={number} AND b={number}" for number in range(1100))
    assert treerules.parse(f"IF {deep} THEN a").verify().ok
    assert decisions(treerules.parse(f"IF {wide} THEN a"), [{"a": 1099, "b": 1099}, {"a": 1, "b": 2}]) == [
        "a",
        None,
    ]


def longest_path(plan):
    costs = {}
    for index in reversed(range(len(plan.steps))):
        costs[index] = max(at + (0 if arm.final else costs[arm.target]) for at, arm in enumerate(plan.steps[index], 1))
    return costs[0]


def test_a_ladder_of_limits_is_halved():
    rules = treerules.parse("\n".join(f"IF x<={limit} THEN {limit}" for limit in range(1000)))
    assert longest_path(rules.program.plan()) < 30


def test_unrelated_rules_are_not_multiplied():
    random = Random(0)
    lines = [
        " AND ".join(f"c{column}>{random.randrange(100)}" for column in random.sample(range(50), 3)) for _ in range(300)
    ]
    plan = treerules.parse("\n".join(f"IF {line} THEN no" for line in lines)).program.plan()
    assert sum(map(len, plan.steps)) < 3 * 300


@pytest.mark.parametrize(
    ("data", "decided"),
    [
        ({"x": 2, "id": "a"}, ["yes"]),
        ({"x": None}, ["no"]),
        ({"x": [2, None, 0.5], "id": np.arange(3)}, ["yes", "no", "no"]),
        ([{"x": 2}, {"x": np.float32(1)}], ["yes", "no"]),
    ],
)
def test_dicts_are_rows_or_columns(data, decided):
    assert treerules.parse("IF x>1 THEN yes\nELSE no").predict(data).tolist() == decided


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([{"x": 2}, {"X": 2}], "only one of rows 0 and 1 has the column 'X'"),
        ({"x": [1, 2], "y": [1]}, "differ in length"),
        ({"x": "2"}, "should hold numbers"),
        ({"y": 2}, "has no column 'x'"),
        ([1, 2], "not list"),
    ],
)
def test_an_absent_key_is_no_blank(data, cause):
    with pytest.raises(treerules.DataError, match=cause):
        treerules.parse("IF x>1 THEN yes\nELSE no").predict(data)


def test_many_singles_are_the_decimals_that_they_print_as():
    random = np.random.default_rng(0)
    sizes = 10.0 ** random.integers(-20, 20, 20_000)
    special = [0, np.nan, np.inf, 0.3, *2.0 ** np.arange(-60, 40)]
    singles = np.float32([*special, *random.normal(size=len(sizes)).round(2), *random.normal(size=len(sizes)) * sizes])
    np.testing.assert_array_equal(as_printed(singles), [float(str(each)) for each in singles])
