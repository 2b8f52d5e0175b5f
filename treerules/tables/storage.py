"""A file's bytes, which can be read again and again even if they came down a pipe."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from treerules.errors import DataError
from treerules.files import reading
from treerules.tables.options import TableFile

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}


class Storage:
    def __init__(self, file: TableFile) -> None:
        self.name, self.path = file.name, Path(file.path)
        if file.path == "-" and sys.stdin is None:
            raise DataError("standard input is closed")
        with reading(self.name):
            if file.path == "-" or not self.path.is_file():
                with nullcontext(sys.stdin.buffer) if file.path == "-" else self.path.open("rb") as pipe:
                    self._folder = TemporaryDirectory(prefix="treerules-")  # Private, and gone with this object.
                    self.path = Path(self._folder.name, "table")
                    with self.path.open("wb") as copy:
                        shutil.copyfileobj(pipe, copy)
            with self.path.open("rb") as stored:
                start = stored.read(10)
        self.compression = next((name for sign, name in _COMPRESSIONS.items() if re.match(sign, start)), None)

    def raw(self) -> Any:
        """Arrow takes a name that is not UTF-8 only as bytes."""
        return pa.OSFile(os.fsencode(self.path.absolute()))

    @contextmanager
    def open(self) -> Iterator[Any]:
        with reading(self.name), pa.input_stream(self.raw(), self.compression) as stream:
            yield stream

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    @property
    def sha256(self) -> str:
        with reading(self.name), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
