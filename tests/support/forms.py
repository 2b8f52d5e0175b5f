"""One runner for each form. Each takes rules and rows, and gives decision, rule and reason for each row."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pyarrow as pa
from policy_reader import Policy

from treerules.data.frames import Frame
from treerules.ir.values import Kind
from treerules.runtime.reference import first_matches


def frame_of(rows):
    return pd.DataFrame(
        {name: pd.Series([row[name] for row in rows], dtype=object) for name in rows[0]},
        index=range(len(rows)),
    )


def reference(rules, rows):
    table = Frame(frame_of(rows)).typed(rules.policy.main.inputs)
    return [tuple(rules.policy.main.verdicts[index]) for index in first_matches(rules.policy.main, table)]


def batch(rules, rows):
    return list(rules.decide(frame_of(rows)).itertuples(index=False, name=None))


def python_module(source):
    module = {}
    exec(source, module)
    return module


def python(rules, rows):
    module = python_module(rules.to_python())
    assert [module["decide"](row) for row in rows] == [module["explain"](row)["decision"] for row in rows]
    return [tuple(module["explain"](row).values()) for row in rows]


def sqlite(rules, rows, style=None):
    names = list(rules.policy.main.inputs)
    with closing(sqlite3.connect(":memory:")) as database:
        columns = "".join(', "' + name.replace('"', '""') + '"' for name in names)
        database.execute(f"CREATE TABLE loans (row_position{columns})")
        database.executemany(
            f"INSERT INTO loans VALUES (?{', ?' * len(names)})",
            [[at, *map(row.get, names)] for at, row in enumerate(rows)],
        )
        return [found[-3:] for found in database.execute(rules.to_sql("sqlite", style=style, table="loans"))]


def arrow_of(rules, rows):
    types = {Kind.TEXT: pa.string(), Kind.BOOLEAN: pa.bool_(), Kind.ANY: None}
    columns = {
        name: pa.array([row[name] for row in rows], types.get(each.kind, pa.float64()))
        for name, each in rules.policy.main.inputs.items()
    }
    columns = {name: each.cast(pa.string()) if each.type == pa.null() else each for name, each in columns.items()}
    return pa.table({"row_position": range(len(rows)), **columns})


def duck(rules, rows, style=None):
    with duckdb.connect() as database:
        database.from_arrow(arrow_of(rules, rows)).create("loans")
        return [found[-3:] for found in database.execute(rules.to_sql("duckdb", style=style, table="loans")).fetchall()]


def policy(rules, rows, lang):
    return list(map(Policy(rules.to_policy(lang)).explain, rows))


FORMS = {
    "batch": batch,
    "python": python,
    "sqlite flat": lambda rules, rows: sqlite(rules, rows, "flat"),
    "sqlite nested": lambda rules, rows: sqlite(rules, rows, "nested"),
    "duckdb flat": lambda rules, rows: duck(rules, rows, "flat"),
    "duckdb nested": lambda rules, rows: duck(rules, rows, "nested"),
    "policy zh": lambda rules, rows: policy(rules, rows, "zh"),
    "policy en": lambda rules, rows: policy(rules, rows, "en"),
}


def disagreeing(rules, rows):
    expected = reference(rules, rows)
    return [name for name, run in FORMS.items() if run(rules, rows) != expected]


def decisions(rules, rows):
    """The decisions, which every form must agree on."""
    assert disagreeing(rules, rows) == []
    return [decision for decision, _, _ in reference(rules, rows)]
