"""Walking many rows abreast through tests held in flat arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from treerules.data.table import Array
from treerules.util.kernels import kernel
from treerules.util.threads import in_parallel

CHUNK_ROWS = 32_768
ABREAST = 256
STRIDE = 4  # Steps between looking for the rows that have arrived.

# A test reads one column and picks one of its edges. Edge 0 is for the missing value. With no width,
# edge 1 is for `value <= cut` and edge 2 for the rest. With a width the value is a category's code,
# and the edge is 1 + (code - cut), held between 1 and 1 + width.
TEST = np.dtype([("cut", "f8"), ("column", "u4"), ("width", "u4"), ("edges", "u8")], align=True)

# Writes a range of one column's rows into a buffer, as doubles.
Reader = Callable[[slice, Array], object]


class Walker:
    def __init__(self, tests: Array, edges: Array, entry: int) -> None:
        """An edge, and the entry, is the index of a test, or `~result`."""
        # Each result becomes a test that leads to itself, so a row that has arrived can keep step with the others.
        self.first_end, ends = len(tests), np.zeros(~min(edges.min(initial=0), entry) + 1, TEST)
        ends["edges"] = len(edges) + 3 * np.arange(len(ends))
        loops = np.repeat(np.arange(len(ends)), 3) + len(tests)
        self.tests, self.entry = np.concatenate([tests, ends], dtype=TEST), entry
        self.edges = np.concatenate([np.where(edges < 0, len(tests) + ~edges, edges), loops]).astype(np.uint32)

    def walk(self, readers: Sequence[Reader], rows: int) -> Array:
        if self.entry < 0:
            return np.full(rows, ~self.entry, np.intp)
        results = np.empty(rows, np.intp)

        def work(start: int, stop: int) -> None:
            buffer = np.empty((len(readers), min(CHUNK_ROWS + 8, stop - start)))
            for first in range(start, stop, CHUNK_ROWS):
                chunk = slice(first, min(first + CHUNK_ROWS, stop))
                for read, cells in zip(readers, buffer, strict=True):
                    read(chunk, cells[: chunk.stop - first])
                _walk(self.tests, self.edges, self.entry, self.first_end, buffer, results[chunk])

        in_parallel(work, rows, rows * 4)
        return results


def number_reader(numbers: Array) -> Reader:
    return lambda rows, cells: np.copyto(cells, numbers[rows])


def fraction_reader(numbers: Array) -> Reader:
    """Reads 1 for a fraction, and 0 for anything else."""
    return lambda rows, cells: np.greater(numbers[rows], np.floor(numbers[rows]), out=cells)


def code_reader(codes: Array, lookup: Sequence[float]) -> Reader:
    """Reads `lookup[code]`, and NaN for the code -1."""
    table = np.array([*lookup, np.nan])
    return lambda rows, cells: np.take(table, codes[rows], out=cells, mode="wrap")


@kernel
def _walk(tests: Array, edges: Array, entry: int, first_end: int, cells: Array, results: Array) -> None:
    """Rows advance together and without branches, so their memory reads overlap."""
    rows, places = np.empty(ABREAST, np.uint32), np.empty(ABREAST, np.uint32)
    for first in range(0, len(results), ABREAST):
        active = min(ABREAST, len(results) - first)
        for lane in range(active):
            rows[lane], places[lane] = first + lane, entry
        while active:
            for _ in range(STRIDE):
                for lane in range(active):
                    test = tests[places[lane]]
                    value = cells[test.column, rows[lane]]
                    slot = np.uint32(value == value) + np.uint32(value > test.cut)
                    if test.width:
                        slot = np.uint32(1 + int(min(max(0.0, value - test.cut), test.width)) if slot else 0)
                    places[lane] = edges[test.edges + slot]
            kept = np.uint32(0)
            for lane in range(active):
                row, place = rows[lane], places[lane]
                rows[kept], places[kept], results[row] = row, place, place - first_end
                kept += np.uint32(place < first_end)
            active = int(kept)
