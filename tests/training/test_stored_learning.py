"""Learning inside DuckDB, PostgreSQL and Spark, judged by learning in memory."""

import os
import subprocess
import sys
from decimal import Decimal
from uuid import uuid4

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import treerules
from treerules.backends.sql.dialects import DIALECTS
from treerules.database.connections import Database, connected
from treerules.database.stored_table import is_spark_frame, open_stored
from treerules.database.urls import DatabaseUrl
from treerules.training.in_database import growing

everywhere = pytest.mark.only("duckdb", "postgres", "spark")
LADDER = {0.30: "拒绝", 0.10: "人工审核", 0: "批准"}
POSTGRES_TYPES = {"int64": "bigint", "double": "float8", "float": "real", "bool": "boolean", "string": "text"}


def parquet(frame, path):
    """Unlike pandas' own writer, this keeps NaN apart from NULL."""
    columns = {
        name: pa.array(each.tolist() if each.dtype == object else each, from_pandas=each.dtype == "str")
        for name, each in frame.items()
    }
    pq.write_table(pa.table(columns), path)
    return path


def in_duckdb(frame, folder):
    return {"database": "duckdb://", "table": parquet(frame, folder / f"{uuid4().hex}.parquet")}


def run_in_postgres(url, statement, rows=None):
    with sqlalchemy.create_engine(DatabaseUrl(url).url, poolclass=sqlalchemy.NullPool).begin() as connection:
        cursor = connection.connection.cursor()
        if rows is None:
            cursor.execute(statement)
            return
        with cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(list(row.values()))


@pytest.fixture
def store(engine, url, tmp_path):
    """Saves a frame as a table, where `caseless` has a collation that ignores case. Gives `train` its arguments."""

    def save(frame, caseless=None):
        name, path = f"t_{uuid4().hex}", parquet(frame, tmp_path / f"{uuid4().hex}.parquet")
        quoted = DIALECTS[engine].quoted
        if engine == "postgres":
            rows = pq.read_table(path)
            types = {
                each.name: POSTGRES_TYPES.get(str(each.type).removeprefix("large_"), "numeric") for each in rows.schema
            }
            columns = ", ".join(
                f"{quoted(each)} {types[each]}{f' COLLATE {name}' * (each == caseless)}" for each in types
            )
            collation = f"CREATE COLLATION {name} (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
            run_in_postgres(url, f"{collation}; CREATE TABLE {name} ({columns})")
            run_in_postgres(url, f"COPY {name} FROM STDIN", rows.to_pylist())
            return {"database": url, "table": name}
        collation = " COLLATE NOCASE" if engine == "duckdb" else " COLLATE UTF8_LCASE"
        columns = ", ".join(f"{quoted(each)}{collation * (each == caseless)} AS {quoted(each)}" for each in frame)
        if engine == "spark":
            with connected(url) as database:
                database.execute(f"CREATE TABLE {name} USING parquet AS SELECT {columns} FROM parquet.`{path}`")
            return {"database": url, "table": name}
        with duckdb.connect(tmp_path / "loans.db") as connection:
            connection.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM '{path}'")
        return {"database": f"duckdb:///{tmp_path / 'loans.db'}", "table": name}

    return save


@pytest.fixture(scope="module")
def credit(examples):
    frame = pd.read_csv(examples / "credit.csv")
    return frame.assign(月收入=frame["月收入"].round(-3))


@pytest.fixture
def queries(monkeypatch):
    """The number of rows in each answer that the engine gives."""
    answers, arrow = [], Database.arrow
    monkeypatch.setattr(Database, "arrow", lambda *arguments: answers.append(arrow(*arguments)) or answers[-1])
    return answers


def awkward(size=900):
    random = np.random.default_rng(0)

    def pick(*cells):
        return pd.Series([cells[at] for at in random.integers(0, len(cells), size)], dtype=object)

    frame = pd.DataFrame(
        {
            "职业 (a.b)": pick("a", "A", "a ", "á", "O'Brien", "100%", "\\", "${x}", "😀", "？", "", None, "未知"),
            'say "`when`"': pick(
                -np.inf, -0.0, 0.0, 0.1, 0.30000000000000004, 0.3, 1e300, np.inf, np.nan, None, -9999.0
            ),
            "single": random.choice([0.1, 0.7, 1234.5677], size).astype(np.float32),
            "amount": pick(Decimal("0.10"), Decimal("917.67"), Decimal("917.68"), None),
            "y": pick(True, False, None),
            "v0": pick(1, 2, 30, -9999),
            "shop": [f"s{each}" for each in random.zipf(1.5, size) % 40],
            "empty": np.nan,
            "one": 1,
            "n": random.permutation(size),
            "day": pick("2024-01-05", "2024-02-06"),
            "w": random.integers(0, 9, size) / 4,
        }
    )
    signal = sum(pd.factorize(frame[name].map(repr))[0] % 3 for name in frame.columns[:7]) + random.integers(0, 2, size)
    return frame.assign(
        结果=np.where(random.random(size) < 0.03, "未知", np.array(["好", "坏", "差"])[signal // 3 % 3])
    )


@everywhere
def test_the_rules_are_those_from_memory(store, credit):
    stored = treerules.train(target="结果", **store(credit), ccp_alpha=0.0004, max_depth=8)
    memory = treerules.train(credit, "结果", ccp_alpha=0.0004, max_depth=8)
    assert len(memory) > 30
    assert stored.to_text() == memory.to_text()
    assert stored.pruning_curve == memory.pruning_curve


@everywhere
def test_awkward_names_and_values_are_read_as_in_memory(store, caplog):
    frame, options = awkward(), {"prune": "none", "max_depth": 5, "missing": ["未知", -9999], "sample_weight": "w"}
    stored = treerules.train(target="结果", **store(frame, caseless="职业 (a.b)"), categorical="v0", **options)
    assert all(f"left out {each}" in caplog.text for each in ("n:", "day:", "the rows with no 结果"))
    memory = treerules.train(frame, "结果", categorical="v0", **options)
    assert memory.policy.main.inputs.keys() == set(frame.columns[:7])
    assert stored.to_text() == memory.to_text()


@everywhere
def test_every_engine_has_the_same_quantiles_and_folds(store, examples, tmp_path):
    frame, options = pd.read_csv(examples / "credit.csv"), {"max_depth": 3, "max_bins": 16, "prune": "reduced-error"}
    here, there = (
        treerules.train(target="结果", test_size=0.2, **each, **options)
        for each in (store(frame), in_duckdb(frame.iloc[::-1, ::-1], tmp_path))
    )
    assert len(here) > 2
    assert (here.to_text(), here.summary) == (there.to_text(), there.summary)


@everywhere
def test_a_large_table_is_sampled_for_quantiles_and_counted_in_full(store, queries):
    random, size = np.random.default_rng(0), 60_000
    frame = pd.DataFrame(
        {"x": random.normal(size=size), "k": random.integers(0, 5, size), "c": "usual", "no": range(size)}
    )
    frame.loc[7, ["x", "k", "c"]] = np.nan, 99, "rare"
    frame.loc[::5, "c"] = "odd"
    frame["y"] = ((frame["x"] > 0.5) ^ (frame["k"] > 3) | (frame["c"] == "odd")) ^ (random.random(size) < 0.1)
    rules = treerules.train(target="y", **store(frame), max_depth=3, max_bins=64, prune="none")
    assert max(map(len, queries)) < size / 10
    assert rules.policy.main.columns.keys() == {"x", "k", "c"}
    assert rules.policy.main.columns["x"].optional and "rare" in rules.policy.main.columns["c"].known
    decided = rules.decide(frame)
    assert (decided["decision"] == frame["y"]).mean() > 0.89
    for rule in rules.policy.main.rules:
        assert rule.counts.rows == (decided["rule"] == rule.id).sum()


@pytest.mark.parametrize(
    "options",
    [
        {"prune": "none"},
        {"prune": "none", "criterion": "entropy", "min_samples_leaf": 7, "min_samples_split": 0.02},
        {"prune": "none", "max_features": 3, "random_state": 4, "max_depth": 6, "fallback": "majority"},
        {"prune": "none", "class_weight": {"违约": 3}, "min_weight_fraction_leaf": 0.01, "else_": "人工"},
        {"prune": "none", "class_weight": "balanced", "max_depth": 5},
        {"prune": "none", "max_rules": 9, "max_depth": 6, "drop": ["职业"], "categorical": ["逾期次数"]},
        {"prune": "pessimistic", "max_depth": 7},
        {"ccp_alpha": 0.002, "positive": "违约", "cutoff": LADDER},
        {"ccp_alpha": 0.002, "score": "违约", "class_weight": {"违约": 4}},
        {"algorithm": "id3", "max_depth": 4, "bins": {"年龄": [30, 45]}, "n_bins": 3},
        {"algorithm": "id3", "min_samples_leaf": 30},
        {"algorithm": "c45", "max_depth": 8},
    ],
    ids=str,
)
def test_options_work_as_in_memory(credit, tmp_path, options):
    frame = credit.dropna() if "algorithm" in options else credit
    stored = treerules.train(target="结果", **in_duckdb(frame, tmp_path), **options)
    assert stored.to_text() == treerules.train(frame, "结果", **options).to_text()


@pytest.mark.parametrize("seed", range(12))
def test_small_tables_full_of_ties_and_blanks(tmp_path, seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 60)
    frame = pd.DataFrame({name: random.choice([1, 2, 3, 4, np.nan], size) for name in "abc"})
    frame = frame.assign(t=pd.Series(random.choice([*"pqrs", ""], size)), y=random.integers(0, 3, size))
    options = {
        "prune": "none",
        "min_samples_leaf": seed % 4 + 1,
        "class_weight": {frame["y"][0]: seed % 3} if size > 9 else None,
    }
    stored = treerules.train(target="y", **in_duckdb(frame, tmp_path), **options)
    assert stored.to_text() == treerules.train(frame, "y", **options).to_text()
    assert 0 <= stored.summary.figures["accuracy"][0] <= 1


@pytest.mark.parametrize("data", [{"x": [1, 2], "y": [1, 1]}, {"y": [1, 1, 0]}, {"x": ["a"], "y": [True]}])
def test_a_tree_with_no_split(tmp_path, data):
    stored = treerules.train(target="y", **in_duckdb(pd.DataFrame(data), tmp_path))
    assert stored.to_text() == treerules.train(pd.DataFrame(data), "y").to_text()
    assert stored.summary.figures["no decision"][0] == 0


def test_the_summary_and_the_trace_connect_again(credit, tmp_path):
    place, options = in_duckdb(credit, tmp_path), {"prune": "none", "max_depth": 3}
    stored, memory = treerules.train(target="结果", **place, **options), treerules.train(credit, "结果", **options)
    assert stored.trace() == memory.trace()
    assert stored.summary.importances == memory.summary.importances
    assert stored.summary.figures["accuracy"] == (memory.summary.figures["accuracy"][0], None)
    parquet(credit.head(100), place["table"])
    with pytest.raises(treerules.TreeRulesError, match="has changed from 3,000 rows to 100"):
        stored.trace()


def test_automatic_pruning_holds_rows_out(credit, tmp_path):
    place = in_duckdb(credit, tmp_path)
    stored, memory = treerules.train(target="结果", **place, max_depth=7), treerules.train(credit, "结果", max_depth=7)
    place["table"].unlink()  # The folds are all that the summary needs.
    assert stored.summary.figures["accuracy"][1] == pytest.approx(memory.summary.figures["accuracy"][1], abs=0.01)
    curve = stored.pruning_curve
    assert 1 < len(stored) < curve.points[-1].leaves / 4
    assert curve.points[curve.chosen].held_out_loss < curve.points[-1].held_out_loss


def test_equal_rows_are_held_out_apart(tmp_path):
    frame = pd.DataFrame({"grade": list("AAAB") * 2500, "y": [0, 0, 0, 1, 1, 0, 0, 1] * 1250})
    rules = treerules.train(target="y", **in_duckdb(frame, tmp_path), test_size=0.3)
    assert int(rules.policy.meta["training_rows"]) == pytest.approx(7000, abs=150)
    assert rules.summary.figures["accuracy"] == pytest.approx((0.875, 0.875), abs=0.02)


def test_quantiles_are_not_spent_on_one_common_value(tmp_path):
    owed = np.append(np.zeros(9000), np.arange(1000) + 0.5)
    frame = pd.DataFrame({"owed": owed, "y": (owed > 0) & (owed < 333)})
    rules = treerules.train(target="y", **in_duckdb(frame, tmp_path), max_bins=32, prune="none")
    assert 0 < (rules.predict(frame) != frame["y"]).sum() < 30


def test_each_level_takes_one_query_and_counts_the_smaller_siblings(credit, tmp_path, queries):
    treerules.train(target="结果", **in_duckdb(credit, tmp_path), prune="none", max_depth=6)
    counted = [each["n"].to_numpy().sum() for each in queries if "k" in each.column_names]
    totals, root, *levels, census = counted
    assert (totals, root, len(levels), census) == (3000, 3000 * 8, 5, 3000)
    assert max(levels) <= root / 2


def test_a_tree_that_grows_too_large(credit, tmp_path, monkeypatch):
    monkeypatch.setattr(growing, "MOST_LEAVES", 10)
    with pytest.raises(treerules.TreeRulesError, match="give a max_depth of at most 4"):
        treerules.train(target="结果", **in_duckdb(credit, tmp_path), prune="none")
    assert treerules.train(target="结果", **in_duckdb(credit, tmp_path)).pruning_curve.points[-1].leaves <= 20


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"algorithm": "c45"}, "c45 shares .* fractional weights.*月收入"),
        ({"algorithm": "id3"}, "id3 shares"),
        ({"algorithm": "j48"}, "j48 needs its rows in memory"),
        ({"sample_weight": [1] * 3000}, "sample_weight must be the name of a column"),
        ({"sample_weight": "月收入"}, r"must be finite .* in \d+ rows"),
        ({"sample_weight": "职业"}, "'职业' should hold numbers"),
        ({"numeric": "职业"}, "'职业' should hold numbers"),
        ({"max_bins": 1}, "max_bins must be"),
        ({"max_bins": 10**6}, "max_bins must be at most"),
        ({"keep": "when"}, "when cannot be used"),
        ({"keep": "card"}, "card cannot be used: .* too long"),
        ({"target": "serial"}, "3,000 classes"),
        ({"target": "结局"}, "no column '结局'"),
        ({"table": "absent.parquet"}, "absent.parquet"),
        ({"table": "absent"}, "cannot read the table"),
        ({"table": None}, "name the database's table"),
        ({"database": "sqlite://"}, "takes DuckDB, PostgreSQL or Spark"),
        ({"database": "duckdb://?memory_limit=lots"}, "cannot connect"),
        ({"data": pd.DataFrame()}, "either the data"),
    ],
)
def test_what_cannot_be_counted_is_refused_by_name(credit, tmp_path, options, said):
    frame = credit.assign(when=pd.Timestamp("2024-01-01"), card=2**60 + 1, serial=range(3000))
    with pytest.raises(treerules.TreeRulesError, match=said):
        treerules.train(**{"target": "结果", **in_duckdb(frame, tmp_path), **options})


def test_too_many_categories_and_max_bins_in_memory_are_refused(credit, tmp_path):
    frame = pd.DataFrame({"shop": np.arange(10_001).astype(str), "y": 1})
    with pytest.raises(treerules.TreeRulesError, match="shop has more than 10,000 categories"):
        treerules.train(target="y", **in_duckdb(frame, tmp_path))
    with pytest.raises(treerules.TreeRulesError, match="max_bins is for a table in a database"):
        treerules.train(credit, "结果", max_bins=32)


def test_many_parquet_files_are_one_table(tmp_path):
    parquet(pd.DataFrame({"x": [1, 2], "y": ["a", "a"]}), tmp_path / "1.parquet")
    parquet(pd.DataFrame({"y": ["b"], "x": [2.4]}), tmp_path / "2.parquet")
    place = {"database": "duckdb://?memory_limit=200MB", "table": tmp_path / "*.parquet"}
    assert "IF x<=2.2 THEN a" in treerules.train(target="y", **place).to_text()
    parquet(pd.DataFrame({"y": ["b"]}), tmp_path / "3.parquet")
    with pytest.raises(treerules.TreeRulesError, match=r"3\.parquet do not have the same columns"):
        treerules.train(target="y", **place)


@pytest.mark.only("postgres")
def test_the_right_to_read_is_enough_and_the_password_is_never_shown(store, url, credit):
    place, user, password = store(credit), f"u_{uuid4().hex}", uuid4().hex
    run_in_postgres(
        url,
        f"CREATE USER {user} PASSWORD '{password}'; ALTER USER {user} SET default_transaction_read_only = on;"
        f"GRANT SELECT ON {place['table']} TO {user}",
    )
    own = DatabaseUrl(url).url.set(username=user, password=password).render_as_string(hide_password=False)
    rules = treerules.train(target="结果", database=own, table=place["table"], max_depth=2)
    assert len(rules) > 1 and password not in rules.to_text()
    with pytest.raises(treerules.TreeRulesError, match="permission denied") as refusal:
        treerules.train(target="结果", database=own, table=store(credit.head())["table"])
    assert password not in str(refusal.value)


def learns_from_a_frame_and_leaves_its_session(session, path):
    frame, options = session.read.parquet(str(path)).cache(), {"prune": "none", "max_depth": 2}

    def state():
        return session.sql("SHOW TABLES").collect(), frame.storageLevel.useMemory, session.conf.getAll

    before = frame.count(), state()
    assert is_spark_frame(frame) and not is_spark_frame(pd.DataFrame())
    rules = treerules.train(frame, target="结果", **options)
    assert rules.to_text() == treerules.train(pd.read_parquet(path), "结果", **options).to_text()
    with open_stored(frame, None) as table:
        assert (table.kinds["职业"], table.kinds["年龄"], table.kinds["有担保"]) == ("TEXT", "INTEGER", "BOOLEAN")
    assert (frame.count(), state()) == before


@pytest.mark.only("spark")
def test_a_frame_of_spark_connect(database, credit, tmp_path):
    learns_from_a_frame_and_leaves_its_session(database.connection, parquet(credit, tmp_path / "a.parquet"))


@pytest.mark.servers
def test_a_frame_of_classic_spark(credit, tmp_path):
    """In a process of its own, since one process cannot have both sorts of session."""
    program = (
        "from pyspark.sql import SparkSession; import test_stored_learning as tests;"
        "session = SparkSession.builder.master('local[2]').config('spark.ui.enabled', False).getOrCreate();"
        "tests.learns_from_a_frame_and_leaves_its_session(session, 'a.parquet');"
        "assert not session.sparkContext._jsc.getPersistentRDDs().size() > 1"
    )
    parquet(credit, tmp_path / "a.parquet")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "SPARK_LOCAL_IP": "127.0.0.1"}
    environment.pop("SPARK_CONNECT_MODE_ENABLED", None)
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_a_large_table_of_few_different_rows_is_screened_as_in_memory(tmp_path):
    frame = pd.DataFrame({"month": [202401, 202402] * 30_000, "limit": [200001, 50, 70] * 20_000})
    frame["y"] = frame["limit"] > 60
    stored = treerules.train(target="y", **in_duckdb(frame, tmp_path), prune="none")
    assert list(stored.policy.main.columns) == ["limit"]
    assert stored.to_text() == treerules.train(frame, "y", prune="none").to_text()


@everywhere
def test_every_value_of_a_long_list_finds_its_own_place(store):
    """Each value has a class by parity, so one in the wrong place would spoil a leaf."""
    codes = np.arange(33_000) % 1100
    frame = pd.DataFrame({"shop": [f"店{each:04}" for each in codes], "short": codes % 33, "y": codes % 2})
    options = {"prune": "none", "max_depth": 1, "keep": "shop"}
    stored = treerules.train(target="y", **store(frame), **options)
    assert stored.to_text() == treerules.train(frame, "y", **options).to_text()
    assert stored.predict(frame).tolist() == frame["y"].tolist()


def test_emitted_sql_finds_nan_in_parquet_files(tmp_path):
    """Their statistics say that no value is above 2, and DuckDB's NaN is."""
    path = parquet(pd.DataFrame({"x": [1, 2, np.nan]}), tmp_path / "a.parquet")
    rules = treerules.parse("IF x>5 OR x IS MISSING THEN no\nELSE yes")
    with open_stored("duckdb://", path) as table:
        assert table.database.rows(f"SELECT {rules.to_sql('duckdb')} FROM {table.quoted}") == [
            ("yes",),
            ("yes",),
            ("no",),
        ]


def test_compare_refuses_a_stored_table():
    with pytest.raises(treerules.TreeRulesError, match="compare needs its rows in memory"):
        treerules.compare(None, "y", database="duckdb://", table="a.parquet")


@everywhere
def test_figures_from_the_engine_are_those_from_memory(store, credit):
    frame = credit.assign(渠道=np.resize(["app", "App", "", "门店"], len(credit)))
    rules = treerules.parse(
        "K: IF 月收入<4000 THEN 违约\nR: IF 负债率<0.5 AND 职业!=学生 THEN 正常\nIF 有担保=TRUE THEN 正常"
    )
    place, earlier = store(frame, caseless="渠道"), store(frame[:700])["table"]
    for by in ("渠道", "有担保", "逾期次数"):
        stored = rules.evaluate(target="结果", by=by, baseline=earlier, **place).tables()
        for name, table in rules.evaluate(frame, target="结果", by=by, baseline=frame[:700]).tables().items():
            pd.testing.assert_frame_equal(stored[name], table)
    other = treerules.parse(rules.to_text().replace("4000", "6000") + "ELSE 违约")
    assert rules.diff(other, target="结果", **place).swaps == rules.diff(other, frame, target="结果").swaps
    with pytest.raises(treerules.DataError, match="'职业' should hold numbers"):
        treerules.parse("IF 职业>1 THEN a").evaluate(**place)


def test_the_commands_take_a_database(cli, credit):
    credit.assign(day=pd.Timestamp("2026-01-05").date()).to_parquet("t.parquet")
    stored, fixed = ("--database", "duckdb://", "--table", "t.parquet"), ("--max-depth", 3, "--prune", "none")
    cli("train", *stored, "--target", "结果", *fixed, "--missing", "?", "-o", "a.rules", "--plot", "a.svg")
    assert treerules.load("a.rules") == treerules.train(credit, "结果", max_depth=3, prune="none", missing="?")
    for options in (["evaluate", "a.rules", "--by", "day", "--json"], ["diff", "a.rules", "a.rules", "--json"]):
        as_file = ["t.parquet"] if options[0] == "evaluate" else ["--data", "t.parquet"]
        assert cli(*options, *stored).stdout == cli(*options, *as_file).stdout
    assert "is for reading a table's file" in cli("evaluate", "a.rules", *stored, "--sheet", 1, status=2).stderr
    assert "rows stay there" in cli("diff", "a.rules", "a.rules", *stored, "-o", "x.csv", status=2).stderr
    assert "Missing argument" in cli("evaluate", "a.rules", status=2).stderr


def test_parquet_files_have_the_columns_that_memory_sees(tmp_path):
    (folder := tmp_path / "x=1").mkdir()
    frame = pd.DataFrame({"x": [5, 6, 7, 8], "y": [0, 1, 0, 1]}, [30, 10, 40, 20])
    frame.to_parquet(folder / "a[1].parquet"), frame[:1].to_parquet(folder / "a1.parquet")
    assert treerules.train(target="y", database="duckdb://", table=folder / "a[1].parquet") == treerules.train(
        frame, "y"
    )
    frame.assign(X=0).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(treerules.DataError, match="takes the columns 'X' and 'x' for one"):
        treerules.train(target="y", database="duckdb://", table=tmp_path / "b.parquet")
