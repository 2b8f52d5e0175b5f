"""Whole commands, beside the scripts that an analyst would write instead."""

import json
import os
import pickle
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import treerules
from benchmarks.deciding import fitted
from benchmarks.tables import numbers
from benchmarks.timing import beside, duration, heading, python, row, timed

ROOT = Path(__file__).parent.parent.absolute()
LOANS, RULES = ROOT / "examples" / "loans.csv", ROOT / "examples" / "loans.rules"
ROWS = 1_000_000
STREAMED_TIMES = 10

TRAIN_SMALL = f"""
import pandas as pd; from sklearn.tree import DecisionTreeClassifier, export_text
frame = pd.read_csv({str(LOANS)!r}); X = pd.get_dummies(frame.drop(columns="是否批准"))
print(export_text(DecisionTreeClassifier().fit(X, frame["是否批准"]), feature_names=list(X)))
"""
TRAIN = """
import pandas as pd; from sklearn.tree import DecisionTreeClassifier, export_text
frame = pd.read_csv("t.csv")
print(export_text(DecisionTreeClassifier(max_depth=8).fit(frame.drop(columns="y"), frame.y)))
"""
DECIDE = """
import pandas as pd, pickle, sys
frame = getattr(pd, "read_" + sys.argv[1])(sys.argv[2]); model = pickle.load(open("model.pickle", "rb"))
frame["decision"] = model.predict(frame.drop(columns="y"))
"""
PREDICT = DECIDE + 'frame.to_csv("theirs.csv", index=False)'
EVALUATE = DECIDE + 'print(frame.groupby(model.apply(frame.iloc[:, :20])).y.agg(["size", "mean"]))'
MEASURED = f"""
import atexit, sys; sys.path.append({str(ROOT)!r})
from benchmarks.timing import memory; from treerules.cli import run
atexit.register(lambda: print(memory(), file=sys.stderr)); run()
"""


def seconds(*arguments: object, status: int = 0) -> float:
    return timed(partial(python, *arguments, status=status))[0]


def command(line: str, *more: object, status: int = 0) -> float:
    return seconds("-m", "treerules", *line.split(), *more, status=status)


def small_files() -> None:
    heading("Command, on the 15-row example", "Beside", "Its time", "Ours")
    importing, script = seconds("-c", "import pandas"), seconds("-c", TRAIN_SMALL)
    for line in ("check", "fmt --check", "export --to sql", "export --to python", "export --to svg"):
        row(f"`{line}`", "`import pandas`", duration(importing), beside(command(line, RULES), importing))
    others = {
        "train": ("--target", "是否批准", LOANS),
        "predict": (RULES, LOANS),
        "evaluate": (RULES, LOANS),
        "explain": (RULES, "年龄=青年", "月收入=9000", "是否学生=是", "信用记录=一般"),
        "verify": (RULES,),
        "report": (RULES, "--data", LOANS, "-o", "report.docx"),
        "build": (LOANS, "--target", "是否批准", "-o", "out"),
    }
    for line, arguments in others.items():
        row(
            f"`{line}`",
            "a scikit-learn script that trains",
            duration(script),
            beside(command(line, *arguments), script),
        )
    start = time.perf_counter()
    first = python("-m", "treerules", "train", *others["train"], env=os.environ | {"NUMBA_CACHE_DIR": "no-cache"})
    assert "compiling" in first.stderr
    row("`train`, the first time", "", "", duration(time.perf_counter() - start))


def large_files(frame: pd.DataFrame) -> None:
    heading("Command", "Rows", "pandas and scikit-learn", "Ours")
    frame[:30_000].to_excel("t.xlsx", index=False)
    for reader, name, rows in (("csv", "t.csv", ROWS), ("parquet", "t.parquet", ROWS), ("excel", "t.xlsx", 30_000)):
        theirs, ours = seconds("-c", PREDICT, reader, name), command(f"predict a.rules {name} -o ours.csv")
        assert pd.read_csv("ours.csv")["decision"].equals(pd.read_csv("theirs.csv")["decision"])
        row(f"`predict`, {Path(name).suffix} to .csv", f"{rows:,}", duration(theirs), beside(ours, theirs))
    figures = json.loads(python("-m", "treerules", "evaluate", "a.rules", "t.csv", "--target", "y", "--json").stdout)
    model = pickle.loads(Path("model.pickle").read_bytes())
    assert figures["overall"]["accuracy"] == model.score(frame.drop(columns="y"), frame["y"])
    theirs = seconds("-c", EVALUATE, "csv", "t.csv")
    row("`evaluate`", f"{ROWS:,}", duration(theirs), beside(command("evaluate a.rules t.csv --target y"), theirs))
    theirs, ours = seconds("-c", TRAIN), command("train t.csv --target y --max-depth 8 --prune none -o learned.rules")
    assert (treerules.load("learned.rules").predict(frame) == frame["y"]).mean() > 0.8
    row("`train`, depth 8, with its summary", f"{ROWS:,}", duration(theirs), beside(ours, theirs))


def streamed(table: pa.Table) -> None:
    heading(f"{ROWS * STREAMED_TIMES:,} rows", "File", "Time", "Peak memory")
    pyarrow.csv.write_csv(repeated := pa.concat_tables([table] * STREAMED_TIMES), "large.csv")
    pyarrow.parquet.write_table(repeated, "large.parquet")
    Path("b.rules").write_text("IF x0>2 THEN 1\n" + Path("a.rules").read_text())
    lines = [
        "predict a.rules large.{0} -o out.{0}",
        "evaluate a.rules large.{} --target y",
        "diff a.rules b.rules --data large.{}",
    ]
    for line in lines:
        for suffix in ("csv", "parquet"):
            start = time.perf_counter()
            done = python("-c", MEASURED, *line.format(suffix).split(), status=line.startswith("diff"))
            taken, size = time.perf_counter() - start, Path(f"large.{suffix}").stat().st_size
            assert line.startswith("predict") or f"{len(repeated):,}" in done.stdout
            row(
                f"`{line.split()[0]}`",
                f"{size / 1e9:.1f} GB .{suffix}",
                duration(taken),
                f"{int(done.stderr.split()[-1]) / 1e6:.0f} MB",
            )
    assert pyarrow.parquet.read_metadata("out.parquet").num_rows == len(repeated)


def main() -> None:
    X, y = numbers(ROWS)
    frame = np.round(X, 4).assign(y=y)
    model, rules = fitted(frame.drop(columns="y"), y)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rules.save("a.rules")
        Path("model.pickle").write_bytes(pickle.dumps(model))
        pyarrow.csv.write_csv(table := pa.table(frame), "t.csv")
        frame.to_parquet("t.parquet")
        small_files()
        large_files(frame)
        streamed(table)
