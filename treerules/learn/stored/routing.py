"""The CASE that finds a coded row's node. It is emitted as any other rules are."""

from collections.abc import Iterator, Sequence

import numpy as np

from treerules.compiler.formulas import exactly
from treerules.compiler.lowering import lower
from treerules.compiler.plan import Program
from treerules.emit.sql import to_sql
from treerules.ir.rules import Column, Decision
from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.tree import Node, Tree
from treerules.ir.values import Kind
from treerules.learn.features import Feature
from treerules.learn.nodes import LEAF, STOP, Nodes
from treerules.learn.stored.coding import Coded

# With more rules than about this, Spark must compile the CASE apart, or the counting beside it would be slow too.
MOST_INLINED_RULES = 40


def node_case(coded: Coded, nodes: Nodes, numbers: Sequence[int]) -> str:
    """Gives each row the number of its leaf. The features know every value in the table, so no row stops short."""
    built = tuple(
        Node(number)
        if column == LEAF
        else Node(number, column=coded.names[column], branches=tuple(_branches(nodes, node, coded.features)))
        for node, (column, number) in enumerate(zip(nodes.columns.tolist(), numbers, strict=True))
    )
    columns = {name: Column(name, Kind.NUMBER) for name in coded.names}
    dialect = coded.link.engine.dialect
    rules = lower(Tree(built, columns, Decision("node", Kind.INTEGER)))
    case = to_sql(Program(rules), dialect.name, "nested")
    opener = dialect.long_case_opener
    if opener and opener not in case and len(rules.rules) > MOST_INLINED_RULES:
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
