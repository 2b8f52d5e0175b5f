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
                _sort_numbers(np.require(feature.data, np.float64, ["C", "W"]), column)

    in_parallel(work, len(features), entries.size)
    return entries


def _sort_numbers(numbers: Array, entries: Array) -> None:
    """Sorting plain integers is several times faster than `argsort`, so each row rides in its number's low bits.

    Numbers that then look equal but are not go through `argsort` after all.
    """
    row_bits = 2 ** len(numbers).bit_length() - 1
    _pack(numbers, row_bits, entries)
    entries.sort()
    entries &= row_bits
    ordered = numbers[entries]
    if (ordered[:-1] > ordered[1:]).any():
        order = ordered.argsort(kind="stable")
        entries[:], ordered = entries[order], ordered[order]
    _rank(ordered, entries)


@kernel
def _pack(numbers: Array, row_bits: int, entries: Array) -> None:
    patterns = numbers.view(np.int64)
    for row in range(len(numbers)):
        key = patterns[row] ^ (patterns[row] >> 63 & 2**63 - 1) if numbers[row] == numbers[row] else 2**63 - 1
        entries[row] = key & ~row_bits | row


@kernel
def _rank(ordered: Array, entries: Array) -> None:
    rank = 0
    for position in range(len(ordered)):
        rank += position > 0 and ordered[position] != ordered[position - 1]
        entries[position] |= (rank if ordered[position] == ordered[position] else MISSING_RANK) << 32
