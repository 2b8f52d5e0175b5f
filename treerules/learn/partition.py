"""Sending each node's samples down its branches, keeping every column sorted."""

import numpy as np

from treerules.kernels import kernel
from treerules.learn.samples import MISSING_RANK, SAMPLE_BITS, Samples, amount, sample_of
from treerules.tables.table import Array

# Where a sample goes: its child, and its number there. A sample shared by all of its node's children
# has the child SHARED, and is numbered among the node's shared samples.
ROUTE = np.dtype([("child", "i4"), ("number", "i4")])
SHARED = -1

# `held` counts a child's own samples and `shared` the others, of which it gets `fraction`.
CHILD = np.dtype([("size", "f8"), ("fraction", "f8"), ("held", "i8"), ("shared", "i8")])


@kernel
def divide(
    entries: Array,
    layout: Array,
    starts: Array,
    samples: Samples,
    groups: Array,
    columns: Array,
    splits: Array,
    firsts: Array,
    routes: Array,
    children: Array,
    counts: Array,
) -> None:
    """Route the samples of each node that splits on `columns[node]`, and tally children from `firsts[node]`."""
    for node, column in enumerate(columns):
        if column < 0:
            continue
        split, start, stop, first = splits[node], starts[node], starts[node + 1], firsts[node]
        level, rank, known = -1, -1, start
        for entry in entries[column, start:stop]:
            level, rank = level + (entry >> 32 != rank), entry >> 32
            if rank == MISSING_RANK and split.missing < 0:
                break
            if rank == MISSING_RANK:
                child = first + split.missing
            elif layout[column].levels:
                child = first + groups[layout[column].groups, start + level]
            else:
                child = first + (known - start >= split.position)
            sample = sample_of(entry)
            routes[sample].child = child
            counts[child, samples.labels[sample]] += amount(samples.weights, sample)
            children[child].size += amount(samples.shares, sample)
            children[child].held += 1
            known += 1
        known_weight = counts[first : firsts[node + 1]].sum()
        for child in range(first, firsts[node + 1]):
            fraction = counts[child].sum() / known_weight
            children[child].fraction, children[child].shared = fraction, stop - known
            for entry in entries[column, known : stop if fraction else known]:
                sample = sample_of(entry)
                routes[sample].child = SHARED
                counts[child, samples.labels[sample]] += fraction * amount(samples.weights, sample)
                children[child].size += fraction * amount(samples.shares, sample)


@kernel
def renumber(
    starts: Array, firsts: Array, children: Array, places: Array, old: Samples, new: Samples, routes: Array
) -> None:
    """Number each child's samples from its place, and copy them there. A closed child's place is -1."""
    cursors = places.copy()
    for node in range(len(starts) - 1):
        shared = 0
        for sample in range(starts[node], starts[node + 1] if firsts[node + 1] > firsts[node] else 0):
            route = routes[sample]
            is_shared = route.child == SHARED
            route.number = shared if is_shared else cursors[route.child]
            for child in range(firsts[node], firsts[node + 1]) if is_shared else range(route.child, route.child + 1):
                if places[child] < 0:
                    continue
                number = places[child] + children[child].held + shared if is_shared else cursors[child]
                fraction = children[child].fraction if is_shared else 1.0
                cursors[child] += not is_shared
                new.rows[number], new.labels[number] = old.rows[sample], old.labels[sample]
                if len(new.weights):
                    new.weights[number] = fraction * amount(old.weights, sample)
                if len(new.shares):
                    new.shares[number] = fraction * amount(old.shares, sample)
            shared += is_shared


@kernel
def partition(
    entries: Array, starts: Array, firsts: Array, children: Array, places: Array, routes: Array, moved: Array
) -> None:
    """Write each column's entries to `moved`, child by child. With no shared samples it may be `entries` itself."""
    spare = np.empty(np.diff(starts).max() + 1, np.int64)
    for column in range(len(entries)):
        source, target, cursors = entries[column], moved[column], places.copy()
        for node in range(len(starts) - 1):
            first, end, start, stop = firsts[node], firsts[node + 1], starts[node], starts[node + 1]
            if end == first + 2 and not children[first].shared:
                _part_in_two(source[start:stop], routes, first, places[first], places[first + 1], target, spare)
                continue
            for position in range(stop - start if end > first else 0):
                spare[position] = source[start + position]
            for entry in spare[: stop - start if end > first else 0]:
                route, rank = routes[sample_of(entry)], entry & ~SAMPLE_BITS
                is_shared = route.child == SHARED
                for child in range(first, end) if is_shared else range(route.child, route.child + 1):
                    if places[child] >= 0:
                        target[cursors[child]] = rank | route.number + is_shared * (
                            places[child] + children[child].held
                        )
                        cursors[child] += 1


@kernel
def _part_in_two(
    source: Array, routes: Array, first: int, left_place: int, right_place: int, target: Array, spare: Array
) -> None:
    """The usual case, with no branch to mispredict: write each entry to both sides, and advance just one.

    The left side goes straight to its place, which is never ahead of the entry being read.
    """
    if left_place < 0 and right_place < 0:
        return
    kept, place = (first, left_place) if left_place >= 0 else (first + 1, right_place)
    cursor, waiting = np.uint64(place), np.uint64(0)
    for entry in source:
        route = routes[sample_of(entry)]
        target[cursor] = spare[waiting] = entry & ~SAMPLE_BITS | route.number
        cursor += np.uint64(route.child == kept)
        waiting += np.uint64(route.child != kept)
    for position in range(waiting if min(left_place, right_place) >= 0 else np.uint64(0)):
        target[cursor + position] = spare[position]


@kernel
def fill_edges(
    entries: Array,
    layout: Array,
    starts: Array,
    groups: Array,
    columns: Array,
    splits: Array,
    firsts: Array,
    children: Array,
    child_per_level: bool,
    offsets: Array,
    edges: Array,
    levels: Array,
) -> None:
    """Write each node's edges, as `Nodes` has them but leading into `children`, and the offset where they end.

    A level that no sample brought here goes to the node's spare child if it has one, else to its
    heaviest. So do blanks that learned no side.
    """
    for node, column in enumerate(columns):
        at = offsets[node + 1] = offsets[node]
        if column < 0:
            continue
        split, first = splits[node], firsts[node]
        heaviest = first
        for child in range(first, firsts[node + 1]):
            heaviest = child if children[child].fraction > children[heaviest].fraction else heaviest
        edges[at] = first + split.missing if split.missing >= 0 else heaviest if layout[column].optional else -1
        end = at + 3
        if not layout[column].levels:
            edges[at + 1], edges[at + 2] = first, first + 1
        else:
            usual = first + split.branches if firsts[node + 1] > first + split.branches else heaviest
            edges[at + 1], edges[at + 2], levels[at + 2] = usual, -1, -1
            if child_per_level:
                for branch in range(split.branches):
                    edges[end], levels[end], end = first + branch, branch, end + 1
            else:
                level, rank = -1, -1
                for entry in entries[column, starts[node] : starts[node + 1]]:
                    if entry >> 32 not in (rank, MISSING_RANK):
                        level, rank = level + 1, entry >> 32
                        edges[end], levels[end] = first + groups[layout[column].groups, starts[node] + level], rank
                        end += edges[end] != usual
        offsets[node + 1] = end
