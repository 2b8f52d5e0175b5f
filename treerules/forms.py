"""The table of back ends. `export`, `build` and `verify` all work from it.

Functions are named as "module:function", so that a command loads only the libraries that it needs.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Backend(NamedTuple):
    writer: str  # Takes a `Program` and the options, and gives text.
    options: tuple[str, ...] = ()  # Those of `export` that apply. "data" arrives as the rows at each leaf of the plan.
    build_files: Mapping[str, Mapping[str, Any]] = {}  # The files that `build` writes, each with its options.
    runner: str | None = None  # Takes a `Program` and an SQL style, and gives the runs that `verify` compares, by name.


_PICTURE_OPTIONS = ("data", "max_depth", "lang")

BACKENDS = {
    "python": Backend(
        "treerules.backends.python:to_python",
        build_files={"policy.py": {}},
        runner="treerules.verify.comparison:python_forms",
    ),
    "policy": Backend("treerules.backends.prose:to_policy", ("lang",), build_files={"policy.txt": {}}),
    "sql": Backend(
        "treerules.backends.sql.statement:to_sql",
        ("dialect", "style", "table", "view", "dbt", "prefix"),
        build_files={"policy.sqlite.sql": {"dialect": "sqlite"}, "policy.duckdb.sql": {"dialect": "duckdb"}},
        runner="treerules.verify.comparison:sql_forms",
    ),
    "tree": Backend("treerules.backends.diagram.text_tree:to_tree"),
    "dot": Backend("treerules.backends.diagram.outline:to_dot", _PICTURE_OPTIONS),
    "svg": Backend("treerules.backends.diagram.logic:to_svg", _PICTURE_OPTIONS),
}
