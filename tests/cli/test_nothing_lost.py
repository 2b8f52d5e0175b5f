"""No command destroys an input or somebody's edits, and a hard stop or a poor machine leaves no mess."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import click
import duckdb
import pandas as pd
import pytest

import treerules
import treerules.cli
from treerules import TreeRulesError

RULES = "IF x>1 THEN no\nELSE yes\n"
OTHER = "# Agreed in March.\nIF x>2\n    THEN no\nELSE yes\n"
TABLE = "x,y\n1,yes\n2,no\n"
COMMAND = [sys.executable, "-m", "treerules"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, devices and locales")


@pytest.fixture
def files(cli, write, tmp_path):
    write("a.rules", RULES), write("other.rules", OTHER), write("other.txt", OTHER), write("d.csv", TABLE)
    (tmp_path / "parts").mkdir()
    pd.read_csv("d.csv").to_parquet("parts/1.parquet")
    with duckdb.connect("db") as database:
        database.execute("CREATE TABLE t AS FROM 'd.csv'")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate a.rules --database duckdb:// --table d.csv -o d.csv", "is an input too"),
        ("evaluate a.rules parts/1.parquet --baseline d.csv -o ./d.csv", "is an input too"),
        ("evaluate a.rules --database duckdb:// --table ?.csv -o d.csv", "is an input too"),
        ("train --database duckdb:///db --table t --target y -o db", "is a database"),
        ("train --database duckdb:// --table parts/*.parquet --target y -o parts/1.parquet", "is an input too"),
        ("predict a.rules parts -o parts/1.parquet", "is an input too"),
        ("predict a.rules d.csv -o other.rules", "is a rule file"),
        ("predict a.rules d.csv -o db", "is a database"),
        ("export a.rules --to sql -o other.rules", "is a rule file"),
        ("export a.rules --to policy -o other.txt", "is a rule file"),
        ("diff a.rules a.rules --data d.csv -o other.rules", "is a rule file"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused(cli, files, command, cause):
    before = files()
    assert cause in cli(*command.split(), status=2).stderr
    assert files() == before


@pytest.mark.parametrize("form", ["python", "sql", "policy", "tree", "dot", "svg"])
def test_an_export_replaces_an_earlier_one(cli, examples, form):
    for _ in range(2):
        cli("export", examples / "loans.rules", "--to", form, "-o", "exported")


def test_figures_are_not_saved_over_their_table(files):
    with pytest.raises(TreeRulesError, match="is an input too"):
        treerules.load("a.rules").evaluate("d.csv").save("d.csv")
    assert Path("d.csv").read_text() == TABLE


@pytest.mark.parametrize("name", ["other.rules", "d.csv"])
def test_saving_rules_keeps_what_was_there(files, name):
    before = Path(name).read_text()
    for _ in range(2):
        treerules.load("a.rules").save(name)
    assert Path(name).read_text() == RULES
    assert [each.read_text() for each in Path().glob("*.bak")] == [before]


def test_building_keeps_edits_to_its_copy_and_nothing_else(cli, files, write):
    cli("build", "a.rules", "-o", "out"), cli("build", "other.rules", "-o", "out")
    assert not list(Path("out").glob("*.bak"))
    write("out/policy.rules", edited := RULES.replace("1", "7"))
    cli("build", "out/policy.rules", "-o", "out"), cli("build", "a.rules", "-o", "out")
    assert [each.read_text() for each in Path("out").glob("*.bak")] == [edited]


def test_a_model_is_built(cli, faults, write):
    write("t.csv", "dti,y\n0.2,approve\n0.6,reject\n")
    cli("build", faults / "cast.pmml", "-o", "out", "--data", "t.csv", "--target", "y", "--positive", "reject")
    assert treerules.load("out/policy.rules").predict("t.csv").tolist() == ["approve", "reject"]


def test_a_read_only_file_is_not_formatted(cli, files):
    Path("other.rules").chmod(0o444)
    assert "read-only" in cli("fmt", "other.rules", status=2).stderr
    assert Path("other.rules").read_text() == OTHER


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner_and_mode(cli, files):
    os.chown("other.rules", 1234, 5678), Path("other.rules").chmod(0o640)
    cli("fmt", "other.rules")
    status = Path("other.rules").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)
    assert Path("other.rules").read_text() != OTHER


@on_linux
def test_sigterm_leaves_no_temporary_file(files, write, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with write("big.csv", "x\n" + "1\n" * 900_000).open() as rows:
        command = [*COMMAND, "predict", "a.rules", "-", "-o", scratch / "out.xlsx"]
        process = subprocess.Popen(command, stdin=rows, env=os.environ | {"TMPDIR": str(scratch)})
    while not list(scratch.glob(".*.tmp")) and process.poll() is None:
        time.sleep(0.02)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert list(scratch.iterdir()) == []


@on_linux
@pytest.mark.parametrize("command", ["check a.rules", "export a.rules --to sql"])
def test_a_full_disk_is_a_clear_error(files, command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@on_linux
def test_chinese_arguments_in_an_ascii_locale(cli, write):
    write("规则.rules", "IF 职业=学生 THEN 拒绝\nELSE 通过")
    strict = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "explain", "规则.rules", "职业=学生"], env=strict, capture_output=True)
    assert "决定为“拒绝”" in done.stdout.decode()


@on_linux
def test_a_kernel_runs_with_a_damaged_cache_or_none(tmp_path):
    (tmp_path / "twice.py").write_text(
        "from treerules.util.kernels import kernel\n@kernel\ndef f(x):\n    return 2 * x\n"
    )
    homeless = {key: each for key, each in os.environ.items() if "NUMBA" not in key} | {"XDG_CACHE_HOME": "/dev/null"}

    def run():
        command = [sys.executable, "-c", "import twice; print(twice.f(21))"]
        return subprocess.run(command, cwd=tmp_path, env=homeless, capture_output=True, text=True).stdout

    assert run() == "42\n"
    [index] = tmp_path.glob("__pycache__/*.nbi")
    index.write_bytes(b"")
    assert run() == "42\n" and index.read_bytes()
    shutil.rmtree(tmp_path / "__pycache__"), (tmp_path / "__pycache__").touch()
    assert run() == "42\n"


def test_arguments_stay_as_typed_on_windows(files, monkeypatch, capsys):
    Path("a.rules").write_text('IF x="$HOME" THEN typed\nELSE expanded')
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["treerules", "explain", "a.rules", "x=$HOME", "--json"])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit):
        treerules.cli.run()
    assert json.loads(capsys.readouterr().out)["decision"] == "typed"
