"""The SQL for a scikit-learn tree beside orbital's, and beside one WHEN for each leaf.

PostgreSQL and Spark are timed where TREERULES_POSTGRES and TREERULES_SPARK name servers on the same computer.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np
import orbital
import orbital.types
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from sklearn.datasets import make_classification
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

import treerules
from benchmarks.editing import EDITS, edited
from benchmarks.timing import heading, row, timed
from treerules.backends.sql.dialects import DIALECTS
from treerules.database.connections import Database, connected

DEPTH = 8
TRAINING_ROWS = 100_000
NAMES = [f"x{number}" for number in range(10)]
KNOCK_OUTS = "K1: OVERRIDE IF x0>4 AND x1<0 THEN review\nK2: OVERRIDE IF x2<-5 OR x3 IS MISSING THEN review\n"


def sample(rows: int) -> tuple[pd.DataFrame, Pipeline]:
    """Rows with no blanks, in single precision as scikit-learn reads them, and a tree fitted on others like them."""
    cells, classes = make_classification(
        TRAINING_ROWS + rows, len(NAMES), n_informative=8, n_redundant=0, flip_y=0.1, random_state=0
    )
    frame = pd.DataFrame(cells.astype(np.float32).astype(float), columns=NAMES)
    model = Pipeline([("tree", DecisionTreeClassifier(max_depth=DEPTH, random_state=0))])
    model.fit(frame[:TRAINING_ROWS], np.where(classes[:TRAINING_ROWS], "refuse", "approve"))
    return frame[TRAINING_ROWS:].reset_index(drop=True), model


def when_for_each_leaf(model: DecisionTreeClassifier, dialect: str) -> str:
    """As people write it by hand, with each leaf's whole path and no tests for NaN."""
    tree, arms, stack = model.tree_, [], [(0, [])]
    while stack:
        node, path = stack.pop()
        if tree.feature[node] < 0:
            arms.append(f"WHEN {' AND '.join(path)} THEN '{model.classes_[tree.value[node].argmax()]}'")
            continue
        name, cut = NAMES[tree.feature[node]], DIALECTS[dialect].double(float(tree.threshold[node]))
        stack.append((tree.children_right[node], [*path, f"{name} > {cut}"]))
        stack.append((tree.children_left[node], [*path, f"{name} <= {cut}"]))
    return selecting(f"CASE {' '.join(arms)} END")


def selecting(case: str) -> str:
    return f"SELECT {case} AS decision FROM loans"


def orbital_sql(model: Pipeline, dialect: str) -> str:
    """The engine skips the probabilities, since nothing reads them."""
    parsed = orbital.parse_pipeline(model, dict.fromkeys(NAMES, orbital.types.DoubleColumnType()))
    # orbital reaches Spark SQL by the name of Databricks.
    select = orbital.export_sql("loans", parsed, dialect="databricks" if dialect == "spark" else dialect)
    return f"SELECT output_label AS decision FROM ({select}) predicted"


@contextmanager
def loaded(url: str, frame: pd.DataFrame) -> Iterator[tuple[Database, str]]:
    with connected(url) as database, tempfile.TemporaryDirectory() as folder:
        types = pa.schema([(name, pa.float64() if name in NAMES else pa.string()) for name in frame])
        rows, path, dialect = pa.Table.from_pandas(frame, types), Path(folder, "loans"), database.dialect
        if dialect == "spark":
            parquet.write_table(rows, path)
            yield database, f"parquet.`{path}`"
            return
        with database.holding(rows[:0] if dialect == "postgres" else rows, DIALECTS[dialect].quoted) as table:
            if dialect == "postgres":  # COPY is far quicker than INSERT.
                csv.write_csv(rows, path)
                with database.connection.connection.cursor().copy(f"COPY {table} FROM STDIN CSV HEADER") as copy:
                    copy.write(path.read_bytes())
            yield database, table


def compare(database: Database, table: str, expected: str, selects: Mapping[str, str]) -> None:
    """Times counting the rows by decision, so that none is sent to the client. The first SELECT is the yardstick."""

    def counts(select: str, where: str = "") -> Callable[[], list[tuple[str, int]]]:
        loans = f"WITH loans AS (SELECT * FROM {table} {where})"
        return lambda: database.rows(f"{loans} SELECT decision, COUNT(*) FROM ({select}) decided GROUP BY decision")

    labels = [label for (label,) in database.rows(f"SELECT DISTINCT {expected} FROM {table}")]
    assert len(labels) > 1
    wrong = {  # Checking them all first also warms the engine up.
        name: sum(
            count
            for label in labels
            for decision, count in counts(select, f"WHERE {expected} = '{label}'")()
            if decision != label
        )
        for name, select in selects.items()
    }
    yardstick = None
    for name, select in selects.items():
        assert not (wrong[name] and name.startswith("treerules")), name
        seconds = timed(counts(select))[0]
        yardstick = yardstick or seconds
        row(database.dialect, name, f"{wrong[name]:,}", f"{seconds * 1000:,.0f} ms", f"{seconds / yardstick:.1f}×")


def main(rows: int = 1_000_000) -> None:
    frame, model = sample(rows)
    rules = treerules.from_sklearn(model)
    changed = treerules.parse(edited(rules.to_text(), Random(0)).replace("R1:", f"{KNOCK_OUTS}R1:") + "ELSE review\n")
    frame = frame.assign(predicted=model.predict(frame), edited=changed.predict(frame))
    print(f"{rows:,} rows; a tree of depth {DEPTH} with {model[-1].get_n_leaves()} leaves, as {len(rules)} rules.")
    print(f"The edited file has {EDITS} limits moved, two knock-out rules on top, and an ELSE.\n")
    heading("Engine", "SQL", "Wrong rows", "Time", "To the default's")
    for url in filter(None, ["duckdb://", *map(os.environ.get, ["TREERULES_POSTGRES", "TREERULES_SPARK"])]):
        with loaded(url, frame) as (database, table):
            dialect = database.dialect
            trained = {
                "treerules, default": selecting(rules.to_sql(dialect)),
                "treerules, default, as a SELECT": rules.to_sql(dialect, table="loans"),
                "orbital": orbital_sql(model, dialect),
                "one WHEN for each leaf": when_for_each_leaf(model[-1], dialect),
            }
            compare(database, table, "predicted", trained)
            by_hand = {
                "treerules, edited, default": selecting(changed.to_sql(dialect)),
                "treerules, edited, flat": selecting(changed.to_sql(dialect, style="flat")),
            }
            compare(database, table, "edited", by_hand)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
