"""Presorting, as in SLIQ and SPRINT: every column is sorted once, and stable partitioning keeps it sorted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.training.features import Feature
from treerules.util.kernels import inlined, kernel
from treerules.util.threads import in_parallel

# An entry is a value's rank in its high 32 bits, and the sample that holds it in the low 32.
MISSING_RANK = 2**31 - 1
SAMPLE_BITS = 2**32 - 1

# Where a sample goes: its child, and its number there. A sample shared by all of its node's children
# has the child SHARED, and is numbered among the node's shared samples.
ROUTE = np.dtype([("child", "i4"), ("number", "i4")])
SHARED = -1

# `held` counts a child's own samples and `shared` the others, of which it gets `fraction`.
CHILD = np.dtype([("size", "f8"), ("fraction", "f8"), ("held", "i8"), ("shared", "i8")])


class Samples(NamedTuple):
    """A sample is a row, a fraction of a row with a blank (as in C4.5), or many rows that a database counted."""

    rows: Array
    labels: Array
    weights: Array  # Empty where every weight is 1.
    shares: Array  # How many rows each is. Empty where every share is 1.


@inlined
def sample_of(entry: int) -> np.uint32:
    return np.uint32(entry & SAMPLE_BITS)


@inlined
def amount(amounts: Array, sample: np.uint32 | int) -> float:
    return amounts[sample] if len(amounts) else 1.0


def sorted_entries(features: Sequence[Feature], rows: int) -> Array:
    """For each feature, an entry for each row in order of value. A level is its own rank."""
    entries = np.empty((len(features), rows), np.int64)

    def work(start: int, stop: int) -> None:
        for feature, column in zip(features[start:stop], entries[start:stop], strict=True):
            if feature.levels:
                column[:] = (feature.data.astype(np.int64) & MISSING_RANK) << 32 | np.arange(rows)
                column.sort()
            else:
                _sort_numbers(feature.data, column)

    in_parallel(work, len(features), entries.size)
    return entries


def _sort_numbers(numbers: Array, entries: Array) -> None:
    """Sorting plain integers is several times faster than `argsort`, so each number is packed with its row.

    The row overwrites the number's lowest bits. Numbers that differ only there are put in order afterwards.
    """
    numbers = np.ascontiguousarray(numbers, np.float64).view()
    numbers.flags.writeable = False  # As pandas gives them, so that the kernels are compiled once.
    row_bits = 2 ** len(numbers).bit_length() - 1
    _pack(numbers, row_bits, entries)
    entries.sort()
    if not _untangle(numbers, row_bits, entries):
        entries[:] = entries[numbers[entries & row_bits].argsort(kind="stable")]
    _rank(numbers, row_bits, entries)


@kernel
def _pack(numbers: Array, row_bits: int, entries: Array) -> None:
    """The sign-flip trick of radix sorts makes a double's bits an integer in the same order. NaN comes last."""
    for row in range(len(numbers)):
        pattern = np.float64(numbers[row] + 0.0).view(np.int64)
        key = pattern ^ (pattern >> 63 & 2**63 - 1) if numbers[row] == numbers[row] else 2**63 - 1
        entries[row] = key & ~row_bits | row


@kernel
def _untangle(numbers: Array, row_bits: int, entries: Array) -> bool:
    """An insertion sort among the entries that look equal. It gives up once it has moved as many as there are."""
    moves = len(entries)
    for end in range(1, len(entries)):
        entry, at = entries[end], end
        while at and _looks_equal(entries[at - 1], entry, row_bits):
            if not numbers[entries[at - 1] & row_bits] > numbers[entry & row_bits]:
                break
            entries[at - 1], entries[at], at, moves = entry, entries[at - 1], at - 1, moves - 1
        if moves < 0:
            return False
    return True


@kernel
def _rank(numbers: Array, row_bits: int, entries: Array) -> None:
    """Replace each sorted key with its dense rank."""
    rank, previous = -1, ~entries[0] if len(entries) else 0
    for position, entry in enumerate(entries):
        row = entry & row_bits
        rank += not _looks_equal(previous, entry, row_bits) or numbers[previous & row_bits] != numbers[row]
        entries[position], previous = (MISSING_RANK if entry | row_bits == 2**63 - 1 else rank) << 32 | row, entry


@inlined
def _looks_equal(first: int, second: int, row_bits: int) -> bool:
    return not (first ^ second) & ~row_bits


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
    """Route the samples of each node that splits on `columns[node]`, and count its children from `firsts[node]`."""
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
    """Copy each child's samples together, starting at its place. A child that will not be split has the place -1."""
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
                        first_shared = places[child] + children[child].held
                        target[cursors[child]] = rank | route.number + is_shared * first_shared
                        cursors[child] += 1


@kernel
def _part_in_two(
    source: Array, routes: Array, first: int, left_place: int, right_place: int, target: Array, spare: Array
) -> None:
    """Branchless partitioning, for the usual case: write each entry to both sides, and advance just one.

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
        if split.missing >= 0:
            edges[at] = first + split.missing
        else:
            edges[at] = heaviest if layout[column].optional else -1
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
