"""Histograms of the binned rows, counted by the database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple, Self

import numpy as np

from treerules.backends.sql.statement import to_sql
from treerules.compiler.formulas import exactly
from treerules.compiler.lowering import lower
from treerules.compiler.plan import Program
from treerules.data.table import Array
from treerules.ir.document import Column, Decision
from treerules.ir.policy import Policy
from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.tree import Node, Tree
from treerules.ir.values import Kind
from treerules.training.features import Feature
from treerules.training.in_database.binning import DRAWS, BinnedTable
from treerules.training.trees.grower import starts_of
from treerules.training.trees.nodes import LEAF, STOP, Nodes

UNCOUNTED = -1
# With more rules than about this, Spark must compile the CASE apart, or the counting beside it would be slow too.
MOST_INLINED_RULES = 40


class Histogram(NamedTuple):
    """A sparse histogram. A place is a node's number, and a cell is a class code, or a column's code with one."""

    places: Array
    cells: Array
    rows: Array
    weights: Array


@dataclass(frozen=True)
class Subset:
    """Some of the binned rows, such as a fold, given by a WHERE clause."""

    binned: BinnedTable
    labels: Array  # The learned class of each code of the target.
    draws: tuple[str, ...] = ()  # Tests of a row's draw.
    left_out: tuple[int, ...] = ()  # Codes of the target.
    _answers: dict[str, Histogram] = field(default_factory=dict, init=False)

    @property
    def offsets(self) -> Array:
        """Where each column's codes start, when those of all the columns are numbered in one run."""
        return starts_of(np.array([len(each.data) for each in self.binned.features], np.int64))

    def by_class(self, nodes: Nodes | None = None) -> Histogram:
        """For each leaf, or for all the rows as place 0. Kept, so that asking again needs no engine."""
        place = "0" if nodes is None else _node_case(self.binned, nodes, range(len(nodes)))
        if place not in self._answers:
            self._answers[place] = self._counts(place, "y", len(self.labels))
        return self._answers[place]

    def by_value(self, nodes: Nodes, places: Sequence[int]) -> Histogram:
        """In one scan, for each leaf whose place is not UNCOUNTED. A cell's low digit is the target's code."""
        engine, classes, offsets = self.binned.link.engine, len(self.labels), self.offsets.tolist()
        codes = engine.array_of(f"{name} + {at}" for name, at in zip(self.binned.names, offsets, strict=False))
        place = _node_case(self.binned, nodes, places)
        return self._counts(
            place,
            f"CAST(code AS BIGINT) * {classes} + y",
            offsets[-1] * classes,
            f"{engine.spread.format(codes)} AS code",
        )

    def fold_rows(self, count: int, seed: int, repeats: int) -> Iterator[tuple[Self, Self]]:
        for repeat in range(repeats):
            for fold in range(count):
                yield self._parted(fold / count, (fold + 1) / count, f"{seed} {repeat}")

    def holdout_rows(self, share: float, seed: int) -> tuple[Self, Self]:
        return self._parted(0, share, str(seed))

    def has_distinct(self, count: int) -> bool:
        for limit in (f" LIMIT {50 * count}", ""):  # The first rows usually settle it.
            rows = f"(SELECT {', '.join([*self.binned.names, 'y'])} FROM {self._rows()} t{limit})"
            [found] = self.binned.link.columns(
                f"SELECT COUNT(*) AS n FROM (SELECT DISTINCT * FROM {rows} t LIMIT {count}) t"
            )
            if found[0] == count:
                return True
        return False

    def __len__(self) -> int:
        return int(self.by_class().rows.sum())

    def _parted(self, low: float, high: float, seed: str) -> tuple[Self, Self]:
        """The rest, and the rows whose hash is in this range. A nested split rehashes, to be independent."""
        factor = Random(f"{seed} {len(self.draws)}").randrange(1, DRAWS)
        test = f"draw * {factor} % {DRAWS} BETWEEN {round(low * DRAWS)} AND {round(high * DRAWS) - 1}"
        return replace(self, draws=(*self.draws, f"NOT ({test})")), replace(self, draws=(*self.draws, test))

    def _rows(self) -> str:
        table, tests = self.binned.table(bool(self.draws)), [*self.draws, *(f"y <> {code}" for code in self.left_out)]
        return f"(SELECT * FROM {table} t WHERE {' AND '.join(tests)})" if tests else table

    def _counts(self, place: str, cell: str, cells: int, spread: str | None = None) -> Histogram:
        """Engines group fastest by a single number, so place and cell are packed into one."""
        engine, weights = self.binned.link.engine, self.binned.weights
        rows = engine.select([f"{place} AS place", *self.binned.names, "y", *weights], self._rows())
        if spread:
            rows = engine.select(["place", spread, "y", *weights], rows, f"place <> {UNCOUNTED}")
        weight = ", SUM(w) AS w" if weights else ""
        keys, counts, *sums = self.binned.link.columns(
            f"SELECT CAST(place AS BIGINT) * {cells} + {cell} AS k, COUNT(*) AS n{weight} FROM {rows} t GROUP BY 1"
        )
        order = keys.argsort()  # Sums of weights must not depend on the engine's order.
        places, found = np.divmod(keys[order].astype(np.int64), cells)
        return Histogram(places, found, *(each[order].astype(np.float64) for each in (counts, *(sums or [counts]))))


def _node_case(binned: BinnedTable, nodes: Nodes, numbers: Sequence[int]) -> str:
    """Gives each row the number of its leaf. The features know every value in the table, so no row stops short."""
    built = tuple(
        Node(number)
        if column == LEAF
        else Node(number, column=binned.names[column], branches=tuple(_branches(nodes, node, binned.features)))
        for node, (column, number) in enumerate(zip(nodes.columns.tolist(), numbers, strict=True))
    )
    columns = {name: Column(name, Kind.NUMBER) for name in binned.names}
    dialect = binned.link.engine.dialect
    policy = Policy.of(lower(Tree(built, columns, Decision("node", Kind.INTEGER))))
    case = to_sql(Program(policy), dialect.name, "nested")
    opener = dialect.long_case_opener
    if opener and opener not in case and len(policy.main.rules) > MOST_INLINED_RULES:
        return f"CASE WHEN {opener} THEN NULL ELSE {case} END"
    return case


def _branches(nodes: Nodes, node: int, features: Sequence[Feature]) -> Iterator[tuple[ValueSet, int]]:
    """Each child's codes. The last takes all that is left, so it needs no test."""
    feature, edges = features[nodes.columns[node]], nodes.edges_of(node, features)
    data, blank = feature.data[:-1], len(feature.data) - 1
    *children, last = np.unique(edges[edges != STOP]).tolist()
    taken: ValueSet = Numbers()
    for child in children:
        if feature.levels:
            codes = exactly(np.flatnonzero(edges[2 + data] == child).tolist(), Kind.NUMBER)
        else:
            codes = Numbers((float((data <= nodes.cuts[node]).sum() - 1),), lowest=True)
        if edges[0] == child:
            codes |= exactly([blank], Kind.NUMBER)
        taken |= codes
        yield codes, child
    yield ~taken, last
