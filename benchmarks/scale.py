"""Learning from Parquet files in DuckDB, and in local Spark beside MLlib: `python -m benchmarks.scale [ROWS]`."""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import treerules
from benchmarks.timing import heading, memory, row

ROWS = 20_000_000
FILE_ROWS = 500_000
TEST_ROWS = 200_000
COLUMNS = [f"x{position}" for position in range(20)]
SHAPES = ((5, 32), (8, 32), (8, 255))  # Depth and bins. The first is MLlib's default.
MEMORY_CAP = 2e9
DUCKDB = "duckdb://?memory_limit=1GB"  # Which leaves room under the cap for Python, and for what DuckDB does not count.
SPARK_HEAP = "8g"  # Enough for MLlib to keep its binned rows in memory.
ACCURACY_GAP = 0.005


class Result(NamedTuple):
    seconds: float
    accuracy: float
    peak: int  # Bytes.


def applicants(rows: int, seed: int) -> pd.DataFrame:
    """Fourteen measurements, and six counts with few values. About a quarter of the loans go bad."""
    random = np.random.default_rng(seed)
    x = np.vstack([random.normal(size=(14, rows)), random.poisson(2, (6, rows))])
    risk = 1.5 * x[0] - x[1] + x[2] * x[3] + np.abs(x[4]) + 0.6 * x[14] + (x[15] > 3) * x[5] - 4
    return pd.DataFrame(dict(zip(COLUMNS, x, strict=True))).assign(y=(risk > random.logistic(size=rows)).astype(int))


def with_treerules(folder: Path, depth: int, bins: int, rows: int, **place: Any) -> tuple[float, float]:
    start = time.perf_counter()
    rules = treerules.train(target="y", max_depth=depth, max_bins=bins, prune="none", **place)
    seconds, test = time.perf_counter() - start, pd.read_parquet(folder / "test.parquet")
    assert rules.policy.meta["training_rows"] == str(rows)
    return seconds, float((rules.predict(test) == test["y"]).mean())


def with_mllib(folder: Path, depth: int, bins: int, frame: Any) -> tuple[float, float]:
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler

    start, assembler = time.perf_counter(), VectorAssembler(inputCols=COLUMNS, outputCol="features")
    model = DecisionTreeClassifier(labelCol="y", maxDepth=depth, maxBins=bins, seed=0).fit(assembler.transform(frame))
    seconds, test = time.perf_counter() - start, frame.sparkSession.read.parquet(str(folder / "test.parquet"))
    return seconds, model.transform(assembler.transform(test)).where("prediction = y").count() / test.count()


def in_duckdb(folder: Path, depth: int, bins: int, rows: int) -> Result:
    os.chdir(folder)  # Where DuckDB spills.
    with_treerules(folder, 2, bins, TEST_ROWS, database=DUCKDB, table="test.parquet")  # Compiling is not timed.
    figures = with_treerules(folder, depth, bins, rows, database=DUCKDB, table="train/*.parquet")
    return Result(*figures, memory())


def in_spark(folder: Path, depth: int, bins: int, rows: int, mllib: bool) -> Result:
    """Each learner has a JVM of its own, warmed up on the test rows."""
    from pyspark.sql import SparkSession

    os.chdir(folder)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.driver.memory": SPARK_HEAP, "spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        for path, levels, size in (("test.parquet", 2, TEST_ROWS), ("train", depth, rows)):
            frame = session.read.parquet(str(folder / path))
            figures = (
                with_mllib(folder, levels, bins, frame)
                if mllib
                else with_treerules(folder, levels, bins, size, data=frame)
            )
        return Result(*figures, memory() + memory(process=session.sparkContext._gateway.proc.pid))


def apart(work: Any, *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        return child.submit(work, *arguments).result()


def main(rows: int = ROWS) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "train").mkdir()
        applicants(TEST_ROWS, 0).to_parquet(folder / "test.parquet")
        for number, first in enumerate(range(0, rows, FILE_ROWS), 1):
            applicants(min(FILE_ROWS, rows - first), number).to_parquet(folder / f"train/{number}.parquet")
        heading("Rows", "Depth", "Bins", "Learner", "Time", "Speed beside MLlib", "Test accuracy", "Peak memory")
        for shape in SHAPES:
            results = {
                "treerules in DuckDB": (duck := apart(in_duckdb, folder, *shape, rows)),
                "treerules in Spark": apart(in_spark, folder, *shape, rows, False),
                "MLlib": (peer := apart(in_spark, folder, *shape, rows, True)),
            }
            for learner, (seconds, accuracy, peak) in results.items():
                figures = (
                    f"{seconds:.3g} s",
                    f"{peer.seconds / seconds:.1f}×",
                    f"{accuracy:.2%}",
                    f"{peak / 1e9:.2f} GB",
                )
                row(f"{rows:,}", *shape, learner, *figures)
            assert duck.peak < MEMORY_CAP
            assert all(each.accuracy > peer.accuracy - ACCURACY_GAP for each in results.values())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
