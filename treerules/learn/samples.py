"""The rows that a tree is grown on, sorted once by every column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treerules.kernels import inlined, kernel
from treerules.learn.features import Feature
from treerules.tables.table import Array
from treerules.threads import in_parallel

# An entry is a value's rank in its high 32 bits, and the sample that holds it in the low 32.
MISSING_RANK = 2**31 - 1
SAMPLE_BITS = 2**32 - 1


class Samples(NamedTuple):
    """A sample is a row, the share of one that a missing value sent down this branch, or many rows counted as one."""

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
    """Sorting plain integers is several times faster than `argsort`, so each row rides in its number's low bits.

    Numbers that then look equal but are not are put in order afterwards.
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
    rank, previous = -1, ~entries[0] if len(entries) else 0
    for position, entry in enumerate(entries):
        row = entry & row_bits
        rank += not _looks_equal(previous, entry, row_bits) or numbers[previous & row_bits] != numbers[row]
        entries[position], previous = (MISSING_RANK if entry | row_bits == 2**63 - 1 else rank) << 32 | row, entry


@inlined
def _looks_equal(first: int, second: int, row_bits: int) -> bool:
    return not (first ^ second) & ~row_bits
