"""Rows of text cells, before it is known which of them are the table."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from treerules.data.storage import Storage
from treerules.data.table import PART_CELLS, error_at, row_place
from treerules.data.text.cells import strip_cell
from treerules.data.text.totals import is_note
from treerules.errors import DataError
from treerules.messages import N_, _, ngettext, notices

HEAD_ROWS = 60

# A row's number, as a spreadsheet shows it, and its cells.
Record = tuple[int, Sequence[str]]


def is_filled(cells: Iterable[str]) -> bool:
    return any(cell.strip() not in ("", "\x1a") for cell in cells)  # Old programs end a file with Ctrl-Z.


def head_of(records: Iterable[Record]) -> list[Record]:
    """The first rows that are not empty, without the spaces around their cells."""
    filled = islice((each for each in records if is_filled(each[1])), HEAD_ROWS)
    return [(number, list(map(strip_cell, cells))) for number, cells in filled]


class RecordReader(ABC):
    """Reads a delimited file or a worksheet as rows of text. `after` is the number of the row above the data."""

    name: str
    storage: Storage
    delimiter = ","
    merged_rows: Collection[int] = ()  # The numbers of the rows with a cell that is merged with the one above.
    skips_notes = True
    _has_warned_of_notes = False

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row. This is the slow way, for the first rows and for finding a fault."""

    def texts_with_points(self, column: int) -> Sequence[str] | None:
        """A workbook column's text cells that look like 12.000. None for a format that has only text."""
        return None

    def fits(self, cells: Sequence[str], width: int) -> bool:
        return len(cells) >= width and not is_filled(cells[width:])

    def body(self, after: int, width: int) -> Iterator[Record]:
        """The data rows, without trailing notes of another width.

        In a table of one column, an empty row before the last is a blank.
        """
        waiting: list[Record] = []
        note: Record | None = None
        last = after
        for number, cells in islice(self.records(), after, None):
            if not is_filled(cells):
                if len(cells) < width:
                    if width == 1:
                        waiting.append((number, [""]))
                    continue
            elif self.fits(cells, width):
                if note:
                    raise self._uneven(*note, width)
                last = number
            elif self.skips_notes and (
                (note and len(cells) < width) or is_note(list(map(strip_cell, cells)), is_apart=number > last + 1)
            ):
                note = note or (number, cells)
                continue
            else:
                raise self._uneven(number, cells, width)
            yield from waiting
            yield number, cells[:width]
            waiting.clear()
        if note and not self._has_warned_of_notes:
            self._has_warned_of_notes = True
            first = next(filter(None, map(strip_cell, note[1])))
            message = N_("{path}: skipped the notes below the table, from row {row}: {text!r}")
            notices.warning(_(message, path=self.name, row=note[0], text=first[:60]))

    def _uneven(self, number: int, cells: Sequence[str], width: int) -> DataError:
        counts = {
            "cells": ngettext("{count:,} cell", "{count:,} cells", len(cells)),
            "names": ngettext("{count:,} column name", "{count:,} column names", width),
        }
        if len(cells) > width:
            fix = _("a cell that holds {delimiter!r} needs quotes", delimiter=self.delimiter)
        else:
            fix = _("every row needs them all, and a note among the rows must be deleted")
        return error_at(row_place(self.name, number), _("{cells} under {names}", **counts), fix)

    def batches(self, after: int, width: int) -> Iterator[Any]:
        """The same rows, as Arrow tables."""
        rows = (cells for _, cells in self.body(after, width))
        while batch := list(islice(rows, PART_CELLS // width + 1)):
            yield arrow_table(zip(*batch, strict=True))


def arrow_table(columns: Iterable[Sequence[str]]) -> Any:
    return pa.table({str(position): pa.array(cells, pa.string()) for position, cells in enumerate(columns)})
