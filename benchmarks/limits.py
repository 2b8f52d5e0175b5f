"""How time and memory grow with a rule file, at a usual size and at ten times that."""

import re
import tracemalloc
from collections.abc import Callable
from functools import partial
from random import Random

import pandas as pd

import treerules
from benchmarks.editing import knock_outs
from benchmarks.timing import heading, row, timed
from treerules.ir.values import Kind
from treerules.messages import notices


def tree(leaves: int) -> str:
    random, paths = Random(0), [{}]
    while len(paths) < leaves:
        path, name = paths.pop(0), f"x{random.randrange(20)}"
        low, high = path.get(name, (0, 10**9))
        cut = round(low + (high - low) * random.uniform(0.3, 0.7))
        paths += [path | {name: (low, cut)}, path | {name: (cut, high)}]

    def condition(path: dict) -> str:
        lows = [f"{name}>{low}" for name, (low, _) in path.items() if low]
        return " AND ".join(lows + [f"{name}<={high}" for name, (_, high) in path.items() if high < 10**9])

    return "\n".join(f"IF {condition(path)} THEN {'ab'[at % 2]}  # 5 rows" for at, path in enumerate(paths))


def one_rule(condition: str) -> str:
    return f"IF {condition} THEN a\nELSE b"


# Each shape's usual size, and its text at any size.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "Rules of a tree": (500, tree),
    "Unrelated rules": (50, lambda size: knock_outs(Random(0), size)),
    "Limits in a ladder": (100, lambda size: "\n".join(f"OVERRIDE IF x<={at} THEN {at}" for at in range(size))),
    "Classes": (100, lambda size: "\n".join(f"IF x=v{at} THEN class{at}" for at in range(size))),
    "Columns": (50, lambda size: one_rule(" AND ".join(f"x{at}>1" for at in range(size)))),
    "Bracketed ORs": (30, lambda size: one_rule(" AND ".join(f"(x{at}>1 OR y{at}>1)" for at in range(size)))),
    "ORs in a rule": (60, lambda size: one_rule(" OR ".join(f"(x={at} AND y={at})" for at in range(size)))),
    "Texts in a list": (5000, lambda size: one_rule(f"x IN ({', '.join(f'v{at}' for at in range(size))})")),
    "Numbers in a list": (5000, lambda size: one_rule(f"x IN ({', '.join(str(3 * at) for at in range(size))})")),
}


def any_row(rules: treerules.RuleSet) -> dict:
    return {name: "a" if column.kind is Kind.TEXT else 2.0 for name, column in rules.policy.main.inputs.items()}


def edited(rules: treerules.RuleSet) -> treerules.RuleSet:
    """With the first rule's decision changed."""
    return treerules.parse(re.sub(r"THEN (\w+)", r"THEN \g<1>1", rules.to_text(), count=1))


OPERATIONS: dict[str, Callable[[treerules.RuleSet], object]] = {
    "fmt": lambda rules: treerules.parse(rules.to_text()),
    "fmt --simplify": lambda rules: rules.simplify(),
    "check": lambda rules: rules.check(notes=True),
    "diff": lambda rules: rules.diff(edited(rules)),
    "explain": lambda rules: rules.explain(any_row(rules)),
    "export": lambda rules: (rules.to_python(), rules.to_sql("duckdb"), rules.to_policy(), rules.to_tree()),
    "predict": lambda rules: rules.predict(pd.DataFrame([any_row(rules)])),
    "verify": lambda rules: rules.verify(),
}


def cost(operation: Callable[[treerules.RuleSet], object], rules: treerules.RuleSet) -> tuple[float, float]:
    """Seconds, and the peak of Python's megabytes, with nothing compiled beforehand."""
    seconds, _ = timed(lambda: operation(treerules.RuleSet(rules.document)), patience=1)
    tracemalloc.start()
    operation(treerules.RuleSet(rules.document))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    notices.disabled = True  # Some shapes give the row no decision.
    heading("Shape", "Size", *(f"`{name}`" for name in OPERATIONS))
    for name, (usual, text) in SHAPES.items():
        for size in (usual, 10 * usual):
            costs = map(partial(cost, rules=treerules.parse(text(size))), OPERATIONS.values())
            row(name, f"{size:,}", *(f"{seconds:.2f} s, {megabytes:.1f} MB" for seconds, megabytes in costs))
