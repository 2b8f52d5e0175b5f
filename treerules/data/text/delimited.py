"""Delimited text, read a block at a time."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import dropwhile, islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from treerules.data.options import TableFile
from treerules.data.storage import Storage
from treerules.data.table import error_at, row_place
from treerules.data.text.numbers import holds_any
from treerules.data.text.records import Record, RecordReader, head_of
from treerules.errors import DataError
from treerules.messages import _, ngettext, notices
from treerules.util.encoding import UTF8, decoding, encoding_of, is_surely_utf8, require_unmixed

DELIMITERS = "\t;|, "  # A tie goes to the earlier, since the later ones are more often inside cells.
BLOCK_BYTES = 2**22
SAMPLE_BYTES = 2**18
LONGEST_LINE = 2**22

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


class Delimited(RecordReader):
    def __init__(self, storage: Storage, file: TableFile, wanted: Collection[str], values: Collection[str]) -> None:
        self.storage, self.name, self._has_warned = storage, storage.name, False
        self.encoding = file.encoding or self._detected_encoding([*wanted, *values])
        self.delimiter = file.delimiter or self._detected_delimiter(wanted)

    @property
    def is_plain_utf8(self) -> bool:
        return self.encoding.lower() in ("utf_8", "utf-8", "utf8") and self.storage.start(3) != "\ufeff".encode()

    def fits(self, cells: Sequence[str], width: int) -> bool:
        """Even an empty cell too many may come of a stray comma, as in 9,000."""
        return len(cells) == width

    def records(self, delimiter: str | None = None, strict: bool = False) -> Iterator[Record]:
        number = 0
        with self._csv_reader(delimiter or self.delimiter, strict) as reader:
            try:
                for number, cells in enumerate(reader, 1):
                    yield number, cells
            except csv.Error as error:
                problem = _("a quote is not closed where it should be")
                raise error_at(row_place(self.name, number + 1), problem) from error

    def batches(self, after: int, width: int) -> Iterator[Any]:
        """Reads with Arrow, and falls back on the slower csv module, which carries on or explains the fault.

        That happens at a row of another width, and at a carriage return in a cell, whose line feed Arrow may drop.
        """
        if width == 1 or self.delimiter == " " or not self.delimiter.isascii():
            self._check_quotes()
            yield from super().batches(after, width)
            return
        done, is_checked = 0, False
        with suppress(pa.ArrowInvalid):
            for batch in self._even_batches(after, width):
                if not is_checked and any(holds_any(cells, "\r\n") for cells in batch.columns):
                    self._check_quotes()
                    is_checked = True
                if is_checked and any(holds_any(cells, "\r") for cells in batch.columns):
                    break
                done += batch.num_rows
                yield batch
            else:
                return
        if not is_checked:
            self._check_quotes()
        for batch in super().batches(after, width):
            yield batch.slice(min(done, batch.num_rows))
            done = max(done - batch.num_rows, 0)

    def _even_batches(self, after: int, width: int) -> Iterator[Any]:
        names = list(map(str, range(width)))
        with self._csv_reader(self.delimiter) as reader:
            list(islice(reader, after))
        with self.storage.open() as stream, decoding(self.name, self.encoding):
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    block_size=BLOCK_BYTES, column_names=names, skip_rows=reader.line_num, encoding=self.encoding
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                yield pa.table(batch)

    def _check_quotes(self) -> None:
        """An unclosed quote would swallow the rows after it."""
        rows = [number for number, cells in self.records(strict=True) if any("\n" in each for each in cells)]
        if rows and not self._has_warned:
            self._has_warned = True
            notices.info(
                ngettext(
                    "{path}: cells that span lines are in {count:,} row, from row {row}",
                    "{path}: cells that span lines are in {count:,} rows, from row {row}",
                    len(rows),
                    path=self.name,
                    row=rows[0],
                )
            )

    @contextmanager
    def _csv_reader(self, delimiter: str, strict: bool = False) -> Iterator[Any]:
        with self.storage.open() as stream, decoding(self.name, self.encoding):
            text = io.TextIOWrapper(stream, self.encoding, newline="")
            lines = self._lines(text)
            if delimiter == " ":  # Any run of spaces separates two cells, as in a file whose columns are lined up.
                lines = (line.strip(" \r\n") + "\n" for line in lines)
            yield csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=delimiter == " ")

    def _lines(self, text: io.TextIOWrapper) -> Iterator[str]:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), "")):
            if len(line) == LONGEST_LINE:
                raise self._too_long()
            yield line if number else line.removeprefix("\ufeff")

    def _blocks(self) -> Iterator[bytes]:
        """The file's bytes, some whole lines at a time."""
        with self.storage.open() as stream:
            rest = b""
            while block := stream.read(SAMPLE_BYTES):
                if end := block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1:
                    yield rest + block[:end]
                    rest = b""
                rest += block[end:]
                if len(rest) >= LONGEST_LINE:
                    raise self._too_long()
            yield rest

    def _too_long(self) -> DataError:
        return error_at(
            self.name, _("a line is longer than the limit of {limit} MB; is it a table?", limit=LONGEST_LINE // 2**20)
        )

    def _detected_encoding(self, expected: Collection[str]) -> str:
        """From the first lines that tell encodings apart, however far into the file those are."""
        informative = dropwhile(lambda block: block.isascii() and b"\0" not in block, self._blocks())
        sample = b"".join(islice(informative, 2))
        encoding = encoding_of(sample, self.name, expected=expected)
        can_hide_another = is_surely_utf8(sample) if encoding == UTF8 else not encoding.startswith("utf")
        if can_hide_another:
            for block in self._blocks():
                require_unmixed(block, self.name, encoding)
        return encoding

    def _detected_delimiter(self, wanted: Collection[str]) -> str:
        fits = {delimiter: self._fit(delimiter, wanted) for delimiter in DELIMITERS}
        return max(fits, key=lambda each: (fits[each], each == "," and not fits[each][1]))

    def _fit(self, delimiter: str, wanted: Collection[str]) -> tuple[int, int]:
        """The wanted names that it finds, and how many of the first rows it splits alike."""
        try:
            head = head_of(self.records(delimiter))
        except DataError:
            return 0, 0
        widths = Counter(len(cells) for _, cells in head)
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
        found = max((len(set(wanted).intersection(cells)) for _, cells in head), default=0)
        if delimiter == " ":  # Spaces are in most text, so they count only where they alone split every row alike.
            return (found, 1) if width > 1 and rows == len(head) else (0, 0)
        return found, rows if width > 1 else 0
