"""A table's rows counted by verdict and by label, which is all that figures about rules need."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.compiler.plan import Plan, Program
from treerules.emit.tree import with_numbered_leaves
from treerules.errors import DataError
from treerules.ir.values import Value
from treerules.runtime.batch import Batch
from treerules.tables.sources import TableSource
from treerules.tables.table import find_class

MOST_LABELS = 1000

Counts = Counter[tuple[Any, ...]]


def count_rows(source: TableSource, programs: Sequence[Program], target: str | None, by: str | None = None) -> Counts:
    """Keyed by each program's verdict, then the target's class, then the segment. None is a blank, or no column."""
    names = [name for name in (target, by) if name is not None]
    source.require(names)
    counted = _count_parts(source, programs, names)
    labels = list({key[len(programs)] for key in counted} - {None}) if target is not None else []
    classes = dict(zip(labels, source.classes(target, labels), strict=True)) if target and labels else {}
    counts: Counts = Counter()
    for key, rows in counted.items():
        verdicts, cells = key[: len(programs)], dict(zip(names, key[len(programs) :], strict=True))
        counts[*verdicts, classes.get(cells.get(target or "")), cells.get(by or "")] += rows
    return counts


def _count_parts(source: TableSource, programs: Sequence[Program], names: Sequence[str]) -> Counts:
    batches = [Batch(program.plan()) for program in programs]
    counts: Counts = Counter()
    seen: list[set[Value]] = [set() for _ in names]
    tables = {id(each.rules.columns): each.rules.inputs for each in programs}  # Each reading is made once.
    for part in source.parts({*names}.union(*tables.values())):
        typed = {key: part.typed(columns) for key, columns in tables.items()}
        codes = [batch.verdicts(typed[id(each.rules.columns)]) for batch, each in zip(batches, programs, strict=True)]
        labels: list[Sequence[object]] = [range(len(each.rules.verdicts)) for each in programs]
        for name, distinct in zip(names, seen, strict=True):
            values, positions = part.labels(name)
            distinct.update(values)
            require_few(name, len(distinct))
            labels.append([*values, None])
            codes.append(positions)
        keys = list(map(str, range(len(codes))))
        groups = pa.table(codes, keys).group_by(keys).aggregate([([], "count_all")]).to_pydict()
        cells = (map(values.__getitem__, groups[key]) for values, key in zip(labels, keys, strict=True))
        counts.update(dict(zip(zip(*cells, strict=True), groups["count_all"], strict=True)))
    return counts


def count_leaves(source: TableSource, plan: Plan) -> list[int]:
    """The rows that end at each leaf of the plan."""
    batch, size = Batch(with_numbered_leaves(plan)), sum(map(len, plan.steps))
    counts = (
        np.bincount(batch.verdicts(part.typed(plan.rules.inputs)), minlength=size)
        for part in source.parts(plan.rules.inputs)
    )
    return list(sum(counts, np.zeros(size, np.int64)).tolist())


def require_few(name: str, values: int) -> None:
    if values > MOST_LABELS:
        raise DataError(f"{name} has more than {MOST_LABELS:,} values, too many to count by; group them first")


def positive_class(rows_by_class: Mapping[Value, int], wanted: Value | None) -> Value:
    """The class whose rate is given: by default the rarest."""
    classes = sorted(rows_by_class)
    if not classes:
        raise DataError("the target has no values")
    return min(classes, key=rows_by_class.__getitem__) if wanted is None else classes[find_class(wanted, classes)]
