"""A file's bytes, which can be read repeatedly even if they came from a pipe, and the format that they show."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from treerules.data.options import TableFile
from treerules.data.table import error_at
from treerules.errors import DataError
from treerules.messages import N_, _
from treerules.util.files import reading

SIGNATURE_BYTES = 2**16  # ARFF may begin with pages of comments.
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}


class Storage:
    def __init__(self, file: TableFile) -> None:
        self.name, self.path = file.name, Path(file.path)
        if file.path == "-" and sys.stdin is None:
            raise DataError(_("standard input is closed"))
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
        """The file without decompression. The path is given as bytes, in case it is not valid UTF-8."""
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


class Format(Enum):
    TEXT = N_("delimited text")
    WORKBOOK = N_("a workbook")
    PARQUET = "Parquet"
    FEATHER = "Feather"
    ORC = "ORC"
    SAS = N_("SAS data")
    XPORT = N_("SAS transport")
    SPSS = N_("SPSS data")
    STATA = N_("Stata data")
    ARFF = "ARFF"

    @property
    def description(self) -> str:
        return _(self.value)


_SIGNATURES = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": Format.WORKBOOK,
    rb"PAR1\x15": Format.PARQUET,
    rb"ARROW1\0\0": Format.FEATHER,
    rb"ORC(?:.{0,64}[\0-\x08])": Format.ORC,
    rb"\0{12}\xc2\xea\x81\x60": Format.SAS,
    rb"HEADER RECORD\*{7}LIB": Format.XPORT,
    rb"\$FL[23]@": Format.SPSS,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": Format.STATA,
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\n]*+)*+@relation\s": Format.ARFF,
}
# Formats that are not read, with how to get a table from each.
_OTHERS = {
    rb"X\n\0\0\0|RD[XA][23]\n": N_(
        "this is R data; in R, save the table with write.csv(table, 'table.csv', row.names = FALSE)"
    ),
    rb'(?:\xef\xbb\xbf)?\s*+(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:': N_(
        "this is JSON; convert it with pandas.read_json(path).to_parquet('table.parquet'), adding "
        "lines=True for JSON Lines"
    ),
    rb"SQLite format 3\0|.{8}DUCK.\0": N_("this is a database; export the table as .csv or .parquet"),
    rb"\x80[\x02-\x05]": N_("this is a pickle; in Python, save the table with to_parquet('table.parquet')"),
    rb"\x89HDF|Obj\x01|FEA1.{0,4}\0": N_("this is HDF5, Avro or old Feather; save the table as .csv or .parquet"),
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|.{257}ustar[\0 ]": N_("this is an archive; unpack it, and name the table inside"),
    rb"%PDF-": N_("this is a PDF; ask for the table as .xlsx or .csv"),
}


def format_of(storage: Storage) -> Format:
    start = storage.start(SIGNATURE_BYTES)
    found = next((each for sign, each in _SIGNATURES.items() if re.match(sign, start, re.DOTALL)), Format.TEXT)
    if found is Format.TEXT:
        for sign, other in _OTHERS.items():
            if re.match(sign, start, re.DOTALL):
                raise error_at(storage.name, _(other))
    elif storage.compression and found is not Format.ARFF:
        problem = N_("this is {format}, packed with {compression}; unpack it first")
        raise error_at(storage.name, _(problem, format=found.description, compression=storage.compression))
    return found
