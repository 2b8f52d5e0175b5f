"""The SQL of the dialects that no test runs, against golden files.

After a deliberate change, run this with UPDATE_GOLDEN=1, and check the difference against the vendor's manual.
"""

import os
from pathlib import Path

import pytest

import treerules
from treerules.backends.sql.dialects import DIALECTS
from treerules.messages import speaking

GOLDEN = Path(__file__).with_name("golden")
NEVER_RUN = ["sqlserver", "oracle", "hive", "trino", "bigquery", "snowflake"]
LIMITS = ["max_depth", "max_arms", "max_listed", "max_bytes", "max_view_characters"]
# What some dialect refuses, and so cannot be in the file that they all share.
EDGE_CASES = {
    "a column of unknown type": "IF x IS MISSING THEN TRUE\nELSE FALSE",
    "the least number": "IF x>5e-324 THEN 1.0\nELSE 0.25",
    "a NUL": r'IF x=1 THEN E"\u0000"',
    "names that differ in case": "IF É=1 AND é=1 THEN a",
    "a name with a double quote": 'IF `a"b`=1 THEN a',
    "a name with a dot": "IF `a.b`=1 THEN a",
    "a name with a variable": "IF `${a}`=1 THEN a",
    "a long name": f"IF {'收' * 301}=1 THEN a",
}


def sections(dialect):
    rules = treerules.load(GOLDEN / "every_feature.rules")
    yield "flat", rules.to_sql(dialect, style="flat")
    yield "nested, as a view", rules.to_sql(dialect, style="nested", table="risk.loans", view="decided")
    for title, text in EDGE_CASES.items():
        try:
            sql = treerules.parse(text).to_sql(dialect)
        except treerules.TreeRulesError as error:
            sql = f"-- Refused: {error}"
        yield title, sql.replace("收" * 301, "收…")
    yield "limits", "\n".join(f"-- {name} = {getattr(DIALECTS[dialect], name)}" for name in LIMITS)


@pytest.mark.parametrize("dialect", NEVER_RUN)
def test_the_sql_is_as_in_its_golden_file(dialect):
    path = GOLDEN / f"{dialect}.sql"
    text = "\n".join(f"-- ==== {title}\n{sql.rstrip()}\n" for title, sql in sections(dialect))
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(text, encoding="utf-8", newline="\n")
    assert text.splitlines() == path.read_text(encoding="utf-8").splitlines()


def test_exported_code_is_the_same_in_every_language():
    def exported(lang):
        with speaking(lang):
            rules = treerules.load(GOLDEN / "every_feature.rules")
            return [rules.to_python(), *(rules.to_sql(dialect, table="t") for dialect in DIALECTS)]

    assert exported("zh") == exported("en")
