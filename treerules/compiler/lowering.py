"""A tree to short rules that never overlap and decide as it does on every input."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest
from operator import attrgetter
from random import Random
from typing import TypeVar

from treerules.compiler.decompiling import decompile, decompile_set
from treerules.compiler.formulas import Formula
from treerules.ir.conditions import And, join
from treerules.ir.document import Column, Decision, Document, Otherwise, Rule, Statement, TrainingCounts, Unexpected
from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.tree import Tree
from treerules.ir.values import Value, above
from treerules.util.bulk import gc_paused

T = TypeVar("T")


@dataclass(slots=True)
class Segment:
    """The inputs of one leaf or of several that were merged: one set for each column."""

    sets: Mapping[str, ValueSet]
    outcome: Value
    counts: tuple[float, ...] = ()
    rows: int = 0
    choices: Sequence[Sequence[Formula[ValueSet]]] = ()  # What an imported predicate says of several columns at once.


@gc_paused()
def lower(tree: Tree, counts_of: Callable[[Segment], TrainingCounts | None] = lambda segment: None) -> Document:
    return rules_of(merged(list(_leaves(tree))), tree.columns, tree.decision, tree.otherwise, counts_of)


def rules_of(
    segments: Sequence[Segment],
    columns: Mapping[str, Column],
    decision: Decision,
    otherwise: Value | None = None,
    counts_of: Callable[[Segment], TrainingCounts | None] = lambda segment: None,
) -> Document:
    """A rule for each segment. A last one with no conditions is the ELSE. Only the columns in use are declared.

    The segments already say what an unexpected row gets, so it continues.
    """
    condition_of = cache(lambda name, values: decompile_set(values, columns[name]))
    rules: list[Statement] = []
    for number, segment in enumerate(segments, 1):
        parts = [condition_of(*test) for test in segment.sets.items()]
        parts += [decompile(Formula({}, segment.choices), columns)] if segment.choices else []
        if parts:
            rules.append(Rule(join(And, parts), segment.outcome, id=f"R{number}", counts=counts_of(segment)))
        else:
            otherwise = segment.outcome
    if otherwise is not None:
        rules.append(Otherwise(otherwise))
    rules[:1] = [replace(each, above=("",)) for each in rules[:1]]
    read = {name for each in segments for name in each.sets}
    read.update(name for each in segments if each.choices for name, _ in Formula({}, each.choices).tests())
    used = {name: column for name, column in columns.items() if name in read}
    return Document((*used.values(), decision, *([Unexpected()] if used else []), *rules), used, decision.kind)


def _leaves(tree: Tree) -> Iterator[Segment]:
    stack: list[tuple[int, dict[str, ValueSet]]] = [(0, {})]
    while stack:
        index, sets = stack.pop()
        node = tree.nodes[index]
        if node.column is None:
            yield Segment(sets, node.outcome, node.counts, node.rows)
            continue
        for values, child in reversed(node.branches):
            if narrowed := sets[node.column] & values if node.column in sets else values:
                stack.append((child, _with(sets, node.column, narrowed)))


def _with(sets: Mapping[str, ValueSet], column: str, values: ValueSet) -> dict[str, ValueSet]:
    """The sets with one replaced, or dropped if it allows everything."""
    changed = {**sets, column: values}
    if not values.constants and not ~values:
        del changed[column]
    return changed


def merged(segments: list[Segment]) -> list[Segment]:
    """Join disjoint segments that decide alike and differ in one column, until no two do."""
    while True:
        kept = join_neighbours(segments, attrgetter("outcome"), lambda each: {} if each.choices else each.sets, _absorb)
        if len(kept) == len(segments):
            return kept
        segments = kept


def _absorb(keeper: Segment, other: Segment, column: str) -> bool:
    """Widen `keeper` to take in `other`, unless that would break a range into pieces."""
    mine, theirs = keeper.sets[column], other.sets[column]
    if not joins_up(mine, theirs):
        return False
    keeper.sets = _with(keeper.sets, column, mine | theirs)
    keeper.counts = tuple(map(sum, zip_longest(keeper.counts, other.counts, fillvalue=0)))
    keeper.rows += other.rows
    return True


def join_neighbours(
    rules: Iterable[T],
    kind_of: Callable[[T], Hashable],
    sets_of: Callable[[T], Mapping[str, Hashable]],
    absorb: Callable[[T, T, str], bool],
) -> list[T]:
    """The rules that are left after one pass.

    Each is offered to `absorb` after the latest earlier one of its kind that differs from it in one column alone.
    """
    # Zobrist hashing: each test has a random number, so a rule's sum less one test's number hashes its other tests.
    marks: dict[tuple[str, Hashable], int] = defaultdict(partial(Random(0).getrandbits, 60))
    latest: dict[Hashable, dict[tuple[str, int], T]] = defaultdict(dict)
    kept = []
    for rule in rules:
        sets, alike = sets_of(rule), latest[kind_of(rule)]
        own = [marks[test] for test in sets.items()]
        total = sum(own)
        keys = [(name, total - mark) for name, mark in zip(sets, own, strict=True)]
        for key in filter(alike.__contains__, reversed(keys)):
            keeper, name = alike[key], key[0]
            if {**sets_of(keeper), name: sets[name]} == sets and name in sets_of(keeper) and absorb(keeper, rule, name):
                break
        else:
            alike.update(dict.fromkeys(keys, rule))
            kept.append(rule)
    return kept


def joins_up(first: ValueSet, second: ValueSet) -> bool:
    """Whether their union has no more separate ranges than one of them."""
    if not (isinstance(first, Numbers) and isinstance(second, Numbers)):
        return True
    return _ranges(first | second) <= max(_ranges(first), _ranges(second), 1)


def _ranges(numbers: Numbers) -> int:
    return sum(low is None or above(low) != high for low, high in numbers.intervals())
