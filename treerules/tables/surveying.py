"""What a whole file shows of the decimal mark, for a column whose own cells leave it open."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from treerules.tables.cells import POINTED, Spelling, TextColumn, among, bare
from treerules.tables.grids import TextGrid
from treerules.tables.numerals import Evidence, NumberFormat, add_evidence, matching
from treerules.tables.options import TableFile
from treerules.tables.table import Array, missing_in


class NumberFormats(dict[str, NumberFormat]):
    """Each column's. The file is read once more, and only if some column needs it."""

    def __init__(
        self, grid: TextGrid, positions: Mapping[str, int], file: TableFile, tables: Callable[[], Iterable[Any]]
    ) -> None:
        self.grid, self.positions, self.file, self.tables = grid, positions, file, tables
        self._evidence: dict[str, Evidence] = {}
        self._lock = Lock()  # Columns are read in several threads.

    def __missing__(self, name: str) -> NumberFormat:
        if self.file.decimal:
            return self.setdefault(name, NumberFormat(self.file.decimal))
        return self.setdefault(name, NumberFormat(None, partial(self._survey, name), partial(self._stored, name)))

    def _stored(self, name: str, cells: Any) -> Array:
        """The fractions that a workbook holds as numbers. Their points say nothing of how its text is written."""
        if (texts := self.grid.pointed_texts(self.positions[name])) is None:
            return np.zeros(len(cells), bool)
        return matching(cells, POINTED) & ~among(cells, list(map(bare, texts)))

    def _survey(self, name: str) -> tuple[Evidence, set[str]]:
        with self._lock:
            self._evidence = self._evidence or self._read()
        others = [each for each in self._evidence.values() if not each.has_words]
        marks = {mark for each in others for mark in each.marks}
        sure = {mark for each in others for mark in each.sure_marks}
        is_workbook = self.grid.pointed_texts(0) is not None
        usual = set() if is_workbook else {"," if self.grid.delimiter == ";" else "."}
        # A list such as 1,2 or a month such as 2024.01 must not make 9,900 into 9.9. So a mark that is
        # unusual for this kind of file leaves both open, unless some cell is surely a number.
        return self._evidence[name], marks if marks <= sure | usual else {".", ","}

    def _read(self) -> dict[str, Evidence]:
        evidence = {name: Evidence() for name in self.positions}
        for table in self.tables():
            for name, position in self.positions.items():
                spelling = Spelling(blanks=missing_in(name, self.file.missing, self.positions))
                cells = TextColumn(name, table.column(position), str, spelling).filled
                add_evidence(evidence[name], cells.filter(~self._stored(name, cells)))
        return evidence
