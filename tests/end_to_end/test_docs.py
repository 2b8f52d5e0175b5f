"""The commands and the Python in the manual run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest
import skops.io
import sqlalchemy
from sklearn.tree import DecisionTreeClassifier

import treerules
from treerules.database.urls import DatabaseUrl

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "docs/learning.md",
    "docs/editing.md",
    "docs/exporting.md",
    "docs/review.md",
    "docs/tables.md",
    "docs/scale.md",
    "README.zh-CN.md",
]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if kind == language]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("treerules")]
    assert lines
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(cli, tmp_path, examples, page):
    shutil.copytree(examples, tmp_path / "examples")
    for command in commands(page):
        cli(*command)
    for code in blocks(page, "python"):
        exec(code, {})


def test_the_importing_page_runs(cli, reference_data):
    frame = pd.DataFrame({"income": [1.0, 2.0, 3.0, 4.0]})
    model = DecisionTreeClassifier().fit(frame, ["bad", "bad", "good", "good"])
    frame.to_csv("applications.csv", index=False)
    skops.io.dump(model, "model.skops"), joblib.dump(model, "model.joblib")
    shutil.copy(reference_data / "pmml/rpart/DecisionTreeAudit.pmml", "rpart.pmml")
    for command in commands("docs/importing.md"):
        cli(*command)
    assert treerules.load("model.rules").predict(frame).tolist() == model.predict(frame).tolist()
    assert treerules.load("rpart.rules")


@pytest.mark.only("postgres")
def test_the_sql_page_runs_and_prints_what_it_shows(cli, write, url):
    page, (rules, printed) = "docs/sql.md", blocks("docs/sql.md", "")
    write("loans.rules", rules)
    export, verify_table, view, verify = (
        [url if word.startswith("postgresql://") else word for word in command] for command in commands(page)
    )
    with sqlalchemy.create_engine(DatabaseUrl(url).url, poolclass=sqlalchemy.NullPool).connect() as connection:
        run = connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql
        run("CREATE SCHEMA risk")
        run("CREATE TABLE risk.applications (是否学生 text, 月收入 float8)")
        run("INSERT INTO risk.applications VALUES ('是', 30000), (' 是', 30000), ('否', NULL), ('是', 100)")
        try:
            assert [cli(*export).stdout] == blocks(page, "sql")
            assert cli(*verify_table).output.split() == printed.split()
            cli(*verify)
            run(cli(*view[: view.index("|")]).stdout)
            assert run("SELECT decision FROM risk.decided").scalars().all() == ["批准", "拒绝", "人工审核", "拒绝"]
        finally:
            run("DROP SCHEMA risk CASCADE")


def test_the_rule_files_in_the_language_page_verify():
    assert [treerules.parse(text).verify().ok for text in blocks("docs/language.md", "")] == [True, True]


def test_the_import_example_runs(capsys, examples):
    runpy.run_path(str(examples / "import_pipeline.py"))
    assert treerules.parse(capsys.readouterr().out).check() == []
