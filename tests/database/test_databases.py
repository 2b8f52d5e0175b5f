"""`verify --database`, as a user runs it."""

import json
import math
import socket
import sqlite3
import sys
import traceback
import tracemalloc
from contextlib import closing, contextmanager
from pathlib import PureWindowsPath
from uuid import uuid4

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import treerules
from treerules.backends.sql.dialects import DIALECTS
from treerules.database import connections as databases
from treerules.database.connections import EngineError, connected
from treerules.database.urls import DatabaseUrl
from treerules.verify import comparison as verification
from treerules.verify import stored

RULES = """
COLUMN job TEXT (Private, State)
COLUMN income FLOAT32
COLUMN owner BOOLEAN
UNEXPECTED CONTINUE
IF job=Private AND income>1234.5676 AND owner=TRUE THEN yes BECAUSE "100% :sure"
IF income IS MISSING THEN ask
ELSE no
"""
ROWS = "('Private', 1234.5677490234375, TRUE), (' Private', 5000, TRUE), ('State', NULL, FALSE), ('', 1, NULL)"
LISTINGS = {
    "sqlite": "SELECT name FROM sqlite_master",
    "duckdb": "SELECT table_name FROM information_schema.tables",
    "postgres": "SELECT relname FROM pg_class",
    "mysql": "SHOW TABLES",
    "spark": "SHOW TABLES",
    "clickhouse": "SELECT name FROM system.tables WHERE database <> 'system'",
}


class Site:
    """A database that outlasts a connection, and a way of changing it that does not go through the product."""

    def __init__(self, url, folder):
        self.dialect = DatabaseUrl(url).scheme.dialect
        self.url = f"{url}/{folder / 'loans.db'}" if self.dialect in ("sqlite", "duckdb") else url
        self.run("SELECT 1")

    @contextmanager
    def _session(self):
        address = DatabaseUrl(self.url)
        if self.dialect == "sqlite":
            with closing(sqlite3.connect(address.path, isolation_level=None)) as connection:
                yield connection.execute
        elif self.dialect == "duckdb":
            with duckdb.connect(address.path) as connection:
                yield connection.execute
        elif address.scheme.driver:
            with sqlalchemy.create_engine(address.url, poolclass=sqlalchemy.NullPool).begin() as connection:
                yield connection.execution_options(no_parameters=True).exec_driver_sql
        else:
            with connected(self.url) as database:
                yield database.execute

    def run(self, *statements):
        with self._session() as execute:
            for statement in statements:
                execute(statement)

    def table(self, rows=ROWS, **changed):
        text = {"spark": "STRING", "clickhouse": "String"}.get(self.dialect, "TEXT")
        types = {"job": text, "income": "REAL" if self.dialect == "postgres" else "FLOAT", "owner": "BOOLEAN"} | changed
        null = " NULL" * (self.dialect == "clickhouse")
        name = f"loans_{uuid4().hex}"
        columns = ", ".join(f"{column} {each}{null}" for column, each in types.items() if each)
        options = {"spark": " USING parquet", "clickhouse": " ENGINE = Memory"}.get(self.dialect, "")
        self.run(f"CREATE TABLE {name} ({columns}){options}", f"INSERT INTO {name} VALUES {rows}")
        return name

    def rows(self, query):
        with connected(self.url) as database:
            return sorted(database.rows(query), key=repr)


@pytest.fixture
def site(url, database, tmp_path, write):
    """`database` keeps the embedded ClickHouse alive between connections."""
    write("a.rules", RULES)
    return Site(url, tmp_path)


def test_generated_rows_run_there_and_leave_nothing_behind(site, cli, monkeypatch):
    before = site.rows(LISTINGS[site.dialect])
    report = json.loads(cli("verify", "a.rules", "--database", site.url, "--style", "nested", "--json").stdout)
    assert report["differing"] == {site.dialect: 0}
    assert report["generated_rows"] > 20
    emit = verification.to_sql
    for right, wrong, finding in (
        ("THEN 'yes'", "THEN 'oh'", "differs on generated row"),
        ("WHEN", "WHERE", "did not run"),
    ):
        monkeypatch.setattr(verification, "to_sql", lambda *args, fault=(right, wrong): emit(*args).replace(*fault))
        assert finding in cli("verify", "a.rules", "--database", site.url, status=1).stdout
    assert site.rows(LISTINGS[site.dialect]) == before


def test_a_table_is_compared_and_its_unknown_values_reported(site, cli, monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 3)
    command = "verify", "a.rules", "--database", site.url, "--table", site.table()
    report = json.loads(cli(*command, "--json").stdout)
    assert (report["data_rows"], report["differing"]) == (4, {site.dialect: 0})
    assert report["unknown"] == {"job": {"rows": 1, "examples": [" Private"]}}
    emit = stored.to_sql
    monkeypatch.setattr(stored, "to_sql", lambda *args, **options: emit(*args, **options).replace("'no'", "'oh'"))
    printed = cli(*command, status=1).stdout
    assert printed.count(" differs on row ") == 2
    assert 'Unexpected: job is not listed in 1 row, such as " Private"' in printed


@pytest.mark.only("postgres")
def test_padded_text_is_compared_without_its_padding(site, cli):
    cli("verify", "a.rules", "--database", site.url, "--table", site.table(job="CHAR(12)"))


def test_a_sqlite_file_on_a_windows_share_has_no_host_in_its_uri():
    uri = databases.read_only_uri(PureWindowsPath(r"\\server\share\loans.db").as_uri())
    assert uri == "file:////server/share/loans.db?mode=ro"
    with pytest.raises(sqlite3.OperationalError, match="unable to open database file"):  # Not "invalid uri authority".
        sqlite3.connect(uri, uri=True)


def test_a_table_that_does_not_fit_is_an_error(site, cli):
    def error(table):
        return cli("verify", "a.rules", "--database", site.url, "--table", table, status=2).stderr

    assert "column 'job' should hold text" in error(site.table("(0, 1, TRUE)", job="INTEGER"))
    assert "no column 'income' (it has 'incomes')" in error(site.table("('a', TRUE, 1)", income=None, incomes="INT"))
    assert "cannot read the table" in error("absent")


def test_a_table_with_an_old_decision_is_verified_with_a_notice(site, cli):
    table = site.table("('Private', 5000, TRUE, 0)", decision="INTEGER")
    assert "--prefix new_" in cli("verify", "a.rules", "--database", site.url, "--table", table).stderr


def test_a_view_over_a_qualified_table_gives_decision_rule_and_reason(site):
    schema = {"sqlite": "main", "duckdb": "main", "postgres": "public", "mysql": "tests"}.get(site.dialect, "default")
    table, quote = site.table("('Private', 5000, TRUE), ('State', 1, TRUE)"), DIALECTS[site.dialect].quoted
    for view, text, reason in (("a", RULES, "100% :sure"), ("b", RULES.replace(' BECAUSE "100% :sure"', ""), None)):
        rules = treerules.parse(text.replace("yes", '"批准\\"'))
        site.run(rules.to_sql(site.dialect, table=f"{schema}.{table}", view=f"{schema}.{table}{view}"))
        found = site.rows(f"SELECT decision, {quote('rule')}, reason FROM {table}{view}")
        assert found == [("no", "ELSE", None), ("批准\\", "#1", reason)]
    assert rules.verify(database=site.url, table=f"{schema}.{table}").data_rows == 2


@pytest.mark.only("sqlite", "duckdb", "postgres", "mysql", "mariadb")
def test_a_table_is_read_over_a_connection_that_cannot_write(site):
    table = site.table()
    with connected(site.url, read_only=True) as database, pytest.raises(EngineError, match=r"(?i)read.?only"):
        database.execute(f"DELETE FROM {table}")


@pytest.mark.only("sqlite", "mariadb")
def test_a_longer_table_takes_no_more_memory(site, monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 500)
    rules, table, peaks = treerules.parse(RULES), site.table(), []
    for doublings in (0, 9, 4):
        site.run(*[f"INSERT INTO {table} SELECT * FROM {table}"] * doublings)
        tracemalloc.start()
        report = rules.verify(database=site.url, table=table)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (report.ok, report.data_rows) == (True, 4 * 2**13)
    assert peaks[2] < 5 * peaks[1]  # For sixteen times the rows.


@pytest.mark.only("postgres")
def test_postgres_keeps_the_rows_in_a_cursor_on_the_server(database):
    assert database.rows("SELECT COUNT(*) FROM pg_cursors WHERE name <> ''") == [(1,)]


def told(url):
    """The whole traceback of the error that this URL gives."""
    with pytest.raises(treerules.TreeRulesError) as caught:
        treerules.parse(RULES).verify(database=url)
    return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.only("postgres", "mysql", "mariadb")
def test_a_server_s_error_never_repeats_the_password(url):
    address = sqlalchemy.make_url(url)
    for wrong in (address.set(password="hunter2"), address.set(database=address.password)):
        message = told(wrong.render_as_string(hide_password=False))
        assert "cannot connect" in message
        assert wrong.password not in message


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/loans",
        "mysql://me:hunter2@127.0.0.1:{port}/loans?hunter2=1",
        "postgresql://me@127.0.0.1:{port}/loans?password=hunter2&sslmode=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/loans",
        "clickhouse://me:hunter2/a@127.0.0.1:{port}/loans",
        "postgresql://me:hunter2/loans",
        "postgresql+absent://me:hunter2@127.0.0.1:{port}/loans",
        "sqlite://me:hunter2@127.0.0.1/loans",
        "db2://me:hunter2@127.0.0.1:{port}/loans",
        "me:hunter2@127.0.0.1",
    ],
)
def test_a_bad_url_never_repeats_the_password(url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "hunter2" not in told(url.replace("{port}", str(deaf.getsockname()[1])))


@pytest.mark.parametrize(
    ("scheme", "module", "packages"),
    [
        ("postgresql", "psycopg", "sqlalchemy 'psycopg[binary]'"),
        ("clickhouse", "clickhouse_connect", "clickhouse-connect"),
    ],
)
def test_a_missing_driver_gives_the_install_command(monkeypatch, scheme, module, packages):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install {packages}" in told(f"{scheme}://127.0.0.1/loans")


def test_an_engine_without_temporary_tables_asks_for_a_table():
    assert "name a table to read with --table" in told("trino://127.0.0.1/loans")


@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_a_file_that_is_not_there_is_not_made(scheme, tmp_path):
    assert "cannot connect" in told(f"{scheme}:///{tmp_path / 'absent.db'}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", ["--table t", "--table t --database sqlite:// --data rows.csv"])
def test_a_table_needs_a_database_and_no_data(cli, write, options):
    write("rows.csv", "x\n1\n")
    assert "--table goes with" in cli("verify", write("a.rules", "IF x>1 THEN a"), *options.split(), status=2).stderr


def test_a_whole_result_comes_as_columns(database):
    assert database.arrow("SELECT 7 AS a, 'x' AS b").to_pydict() == {"a": [7], "b": ["x"]}


def test_nan_in_a_parquet_file_is_missing_in_duckdb(tmp_path):
    pq.write_table(pa.table({"x": [1.0, math.nan, 2.0]}), tmp_path / "t.parquet")
    for condition, expected in (
        ("x>5 OR x IS MISSING", "bab"),
        ("x<5", "aba"),
        ("x>0", "aba"),
        ("x IS MISSING", "bab"),
    ):
        case = treerules.parse(f"IF {condition} THEN a\nELSE b").to_sql("duckdb")
        assert (
            "".join(each for (each,) in duckdb.sql(f"SELECT {case} FROM '{tmp_path / 't.parquet'}'").fetchall())
            == expected
        )
