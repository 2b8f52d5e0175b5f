"""Delimited text, read a block at a time."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from treerules.decoding import ENCODINGS, decoding, encoding_of
from treerules.errors import DataError
from treerules.logs import notices
from treerules.tables.grids import Record, TextGrid, head_of
from treerules.tables.numerals import holds_any as holds_any
from treerules.tables.storage import Storage
from treerules.text import counted

DELIMITERS = "\t;|,"  # Of two that split the rows as evenly, a comma is the likelier to be inside cells.
BLOCK_BYTES = 2**22
SAMPLE_BYTES = 2**18

_SEPARATORS = bytes.maketrans(f'{DELIMITERS}"'.encode(), b"     ")

csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))


class Delimited(TextGrid):
    def __init__(
        self, storage: Storage, encoding: str | None, wanted: Collection[str], values: Collection[str]
    ) -> None:
        self.storage, self.name, self._has_told = storage, storage.name, False
        self.encoding = encoding or encoding_of(
            sample := self._sample(), self.name, _spelling(sample, [*wanted, *values])
        )
        fits = {delimiter: self._fit(delimiter, wanted) for delimiter in DELIMITERS}
        self.delimiter = max(fits, key=lambda each: (fits[each], each == "," and not fits[each][1]))

    @property
    def is_plain_utf8(self) -> bool:
        return self.encoding.lower() in ("utf_8", "utf-8", "utf8") and self.storage.start(3) != "\ufeff".encode()

    def records(self, delimiter: str | None = None, strict: bool = False) -> Iterator[Record]:
        number = 0
        with self._reader(delimiter or self.delimiter, strict) as reader:
            try:
                for number, cells in enumerate(reader, 1):
                    yield number, cells
            except csv.Error as error:
                raise DataError(f"{self.name}, row {number + 1}: a quote is not closed where it should be") from error

    def batches(self, after: int, width: int) -> Iterator[Any]:
        """Arrow reads rows that all have the same width. Once it meets another, the slow way carries on or explains.

        So it does after a carriage return in a cell, since Arrow drops the line feed if one of its blocks ends there.
        """
        done, is_checked = 0, False
        with suppress(pa.ArrowInvalid):
            for batch in self._even_batches(after, width) if width > 1 else super().batches(after, width):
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
        with self._reader(self.delimiter) as reader:
            list(islice(reader, after))
        with self.storage.open() as stream, decoding(self.name, self.encoding):
            encoding = "utf8" if self.encoding == "utf_8" else self.encoding
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    block_size=BLOCK_BYTES, column_names=names, skip_rows=reader.line_num, encoding=encoding
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                yield pa.table(batch)

    def _check_quotes(self) -> None:
        """An unclosed quote would swallow the rows after it."""
        rows = [number for number, cells in self.records(strict=True) if any("\n" in each for each in cells)]
        if rows and not self._has_told:
            self._has_told = True
            notices.info(f"{self.name}: cells that span lines are in {counted(len(rows), 'row')}, from row {rows[0]}")

    @contextmanager
    def _reader(self, delimiter: str, strict: bool = False) -> Iterator[Any]:
        with self.storage.open() as stream, decoding(self.name, self.encoding):
            text = io.TextIOWrapper(stream, self.encoding, newline="")
            lines = (line if number else line.removeprefix("\ufeff") for number, line in enumerate(text))
            yield csv.reader(lines, delimiter=delimiter, strict=strict)

    def _sample(self) -> bytes:
        """Whole lines, from the first that tell encodings apart, however far into the file those are."""
        with self.storage.open() as stream:
            before, block = b"", stream.read(SAMPLE_BYTES)
            while block.isascii() and b"\0" not in block and (following := stream.read(SAMPLE_BYTES)):
                before, block = block, following
            block = before.rpartition(b"\n")[2] + block
            if following := stream.read(SAMPLE_BYTES):
                block += following
                end = max(block.rfind(b"\n"), block.rfind(b"\r"))
                block = block[: end + end % 2]  # UTF-16 needs an even length.
        return bytes(block)

    def _fit(self, delimiter: str, wanted: Collection[str]) -> tuple[int, int]:
        """The wanted names that it finds, and how many of the first rows it splits alike."""
        try:
            head = head_of(self.records(delimiter))
        except DataError:
            return 0, 0
        widths = Counter(len(cells) for _, cells in head)
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
        found = max((len(set(wanted).intersection(cells)) for _, cells in head), default=0)
        return found, rows * (width > 1)


def _spelling(sample: bytes, texts: Collection[str]) -> list[str]:
    """The encodings in which the file has some of the rules' own words, or else all.

    A word or two can be valid in several: GBK's 女 is UTF-8's Ů. Misread, it would match no rule.
    """

    def words(data: bytes) -> set[bytes]:
        return {word for word in data.translate(_SEPARATORS).split() if not word.isascii()}

    own = " ".join(text for text in texts if not text.isascii()).split()
    found = words(sample) if own else set()
    spelt = [each for each in ENCODINGS if found & words(b" ".join(_encodable(own, each)))]
    return spelt or ENCODINGS


def _encodable(words: Collection[str], encoding: str) -> Iterator[bytes]:
    for word in words:
        with suppress(UnicodeError):
            yield word.encode(encoding)
