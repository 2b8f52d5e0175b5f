"""Parquet files, and the folders in which Spark and Hive write one table as many files. Rows are read in batches."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.arrow import PLAIN_INTEGER, ArrowFile, ArrowRows, arrow_input, without_views
from treerules.data.options import TableFile
from treerules.data.storage import Format, Storage, format_of
from treerules.data.table import PART_CELLS, TablePart, error_at
from treerules.errors import DataError
from treerules.messages import N_, _, steps
from treerules.util.files import reading

BUFFER_BYTES = 2**18  # For each column. Without a buffer, a whole row group would be read at once.
_LAST_MICROSECOND = 2**63 // 1000 - 1  # The latest time that also fits in 64 bits of nanoseconds.
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Beside one of these folders, the files cannot be read as they are.
_UNREADABLE_FOLDERS = {
    "_temporary": N_("{folder} has {name}, so the job that writes it has not finished"),
    "_delta_log": N_(
        "{folder} has {name}, so this is a Delta table, whose files include deleted rows; export it as plain Parquet"
    ),
    ".hoodie": N_(
        "{folder} has {name}, so this is a Hudi table, whose files include deleted rows; export it as plain Parquet"
    ),
}


class DataFile(NamedTuple):
    storage: Storage
    partition: Mapping[str, Any]  # The Arrow values that its folders' names give each of its rows, as in month=3.


def data_files(file: TableFile) -> list[DataFile]:
    """A folder's files in the order of their names, or else the one file."""
    folder = Path(file.path)
    with reading(file.name):
        if file.path == "-" or not folder.is_dir():
            return [DataFile(Storage(file), {})]
        paths = list(_paths_in(folder))
    if not paths:
        raise error_at(file.name, _("the folder has no table in it"))
    storages = [Storage(TableFile(path)) for path in paths]
    partitions = _typed([_partition(path.parent.relative_to(folder)) for path in paths])
    is_one_plain_file = len(paths) == 1 and not partitions[0]
    for storage in storages:
        if not is_one_plain_file and (form := format_of(storage)) is not Format.PARQUET:
            message = N_(
                "{path} is {format}, and only Parquet files are read together as a folder; name one file, or write the"
                " table as Parquet, or as one file with coalesce(1)"
            )
            raise DataError(_(message, path=storage.name, format=form.description))
    return list(map(DataFile, storages, partitions))


def _paths_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _UNREADABLE_FOLDERS:
            raise DataError(_(_UNREADABLE_FOLDERS[path.name], folder=folder, name=path.name))
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if not path.is_dir():
            if path.stat().st_size:
                yield path
        elif "=" in path.name:
            yield from _paths_in(path)
        else:
            message = N_("{folder} is not one table, since {name} is no partition such as month=3; name a file")
            raise DataError(_(message, folder=folder, name=path.name))


def _partition(folders: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folders.parts)
    return {unquote(name): None if text == _BLANK_PARTITION else unquote(text) for name, text in pairs}


def _typed(partitions: list[dict[str, str | None]]) -> list[dict[str, Any]]:
    """Types the partition values: integers or booleans if all of a column's are, and else text, as for 007."""

    def type_of(name: str) -> Any:
        texts = {text for each in partitions if (text := each.get(name)) is not None}
        if all(re.fullmatch(PLAIN_INTEGER, text) for text in texts):
            return pa.int64()
        return pa.bool_() if texts <= {"true", "false"} else pa.string()

    types = {name: type_of(name) for name in set().union(*partitions)}
    return [
        {name: pa.scalar(text, pa.string()).cast(types[name]) for name, text in each.items()} for each in partitions
    ]


class Parquet(ArrowFile):
    def __init__(self, files: Sequence[DataFile], file: TableFile) -> None:
        self.files, self.rows, schemas = files, 0, []
        self._int96: set[str] = set()
        self._indexes: list[dict[str, range]] = []
        for storage, partition in files:
            with _opened(storage) as parquet:
                stored = without_views(parquet.schema_arrow)
                self.rows += parquet.metadata.num_rows
                self._indexes.append(_range_indexes(stored, parquet.metadata.num_rows))
                self._int96 |= {each.path for each in parquet.schema if each.physical_type == "INT96"}
            added = [pa.field(name, value.type) for name, value in partition.items() if name not in stored.names]
            added += [pa.field(name, pa.int64()) for name in self._indexes[-1]]
            schemas.append(pa.schema([*stored, *added], stored.metadata))
            if odd := set(schemas[0].names).symmetric_difference(schemas[-1].names):
                first, second = files[0].storage.name, storage.name
                message = N_("{first} and {second}: only one has the column {column!r}")
                raise DataError(_(message, first=first, second=second, column=min(odd)))
        try:
            super().__init__(file, pa.unify_schemas(schemas) if len(schemas) > 1 else schemas[0])
        except pa.ArrowException as error:
            raise error_at(file.name, _("its files differ in a column's type: {cause}", cause=error)) from error

    @property
    def sha256(self) -> str:
        hashes = [each.storage.sha256 for each in self.files]
        if len(hashes) == 1 and not self.files[0].partition:
            return hashes[0]
        partitions = [{name: value.as_py() for name, value in each.partition.items()} for each in self.files]
        return hashlib.sha256(repr((hashes, partitions)).encode()).hexdigest()

    def whole(self) -> TablePart:
        tables = list(self._tables(None, self.rows + 1))
        return ArrowRows(self, pa.concat_tables(tables) if tables else self.schema.empty_table())

    def parts(self, names: Collection[str] | None = None) -> Iterator[TablePart]:
        read, start = [name for name in self.names if name in names] if names else None, 0
        for table in self._tables(read, PART_CELLS // len(read or self.names) + 1):
            yield ArrowRows(self, table, start)
            start += table.num_rows
            steps.info(_("{rows:,} of {total:,} rows of {path}", rows=start, total=self.rows, path=self.name))
        if not start:
            yield ArrowRows(self, self.schema.empty_table())

    def _tables(self, names: Collection[str] | None, rows: int) -> Iterator[Any]:
        fields = [each for each in self.schema if names is None or each.name in names]
        exact = {
            each.name: kind for each in fields if each.name in self._int96 and (kind := self._exact_type(each.name))
        }
        schema = pa.schema([each.with_type(exact.get(each.name, each.type)) for each in fields], self.schema.metadata)
        for (storage, partition), indexes in zip(self.files, self._indexes, strict=True):
            start = 0
            for batch, nanoseconds in _batches(storage, None if names is None else schema.names, list(exact), rows):
                cells = {name: pa.repeat(value, batch.num_rows) for name, value in partition.items()}
                cells |= {name: pa.array(index[start : start + batch.num_rows]) for name, index in indexes.items()}
                start += batch.num_rows
                cells |= zip(batch.schema.names, batch.columns, strict=True)
                cells |= {name: _with_nanoseconds(batch[name], nanoseconds[name], exact[name]) for name in exact}
                is_as_stored = batch.schema.names == schema.names and not exact  # By position, as names may repeat.
                columns = batch.columns if is_as_stored else [cells[name] for name in schema.names]
                yield pa.table(columns, schema=schema) if columns else pa.table(batch)

    def _exact_type(self, name: str) -> Any:
        batches = (each for file in self.files for each in _batches(file.storage, [name], [name], PART_CELLS))
        return _int96_type((batch[name], nanoseconds[name]) for batch, nanoseconds in batches)


def _range_indexes(schema: Any, rows: int) -> dict[str, range]:
    """pandas saves an index of consecutive ids as its two ends, and not as a column."""
    indexes = [each for each in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(each, dict)]
    ranges = {each["name"]: range(each["start"], each["stop"], each["step"]) for each in indexes}
    return {name: ids for name, ids in ranges.items() if name and name not in schema.names and len(ids) == rows}


def _batches(storage: Storage, names: list[str] | None, int96: list[str], rows: int) -> Iterator[tuple[Any, Any]]:
    """Each batch has INT96 times in microseconds, and comes with the `int96` columns again in nanoseconds."""
    with _opened(storage) as parquet:
        batches = parquet.iter_batches(rows, columns=names)
        if not int96:
            yield from zip(batches, repeat(None))
            return
        with _opened(storage, "ns") as again:
            yield from zip(batches, again.iter_batches(rows, columns=int96), strict=True)


@contextmanager
def _opened(storage: Storage, int96_unit: str = "us") -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with arrow_input(storage, Format.PARQUET) as file:
        yield ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit)


def _int96_type(readings: Iterable[tuple[Any, Any]]) -> Any:
    """The type that holds INT96 times exactly: None for microseconds, else nanoseconds if in range, else text."""
    has_nanos = is_out_of_range = False
    for micros, nanos in readings:
        has_nanos |= bool(pc.max(_last_digits(micros, nanos)).as_py())
        is_out_of_range |= (pc.max(pc.abs(micros.cast(pa.int64()))).as_py() or 0) > _LAST_MICROSECOND
    if not has_nanos:
        return None
    return pa.string() if is_out_of_range else pa.timestamp("ns")


def _with_nanoseconds(micros: Any, nanos: Any, kind: Any) -> Any:
    if kind != pa.string():
        return nanos
    digits = pc.utf8_lpad(_last_digits(micros, nanos).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(micros.cast(pa.string()), digits, "")


def _last_digits(micros: Any, nanos: Any) -> Any:
    """The nanoseconds beyond the microsecond. Right even if `nanos` overflowed, as this overflows the same way."""
    return pc.subtract(nanos.cast(pa.int64()), pc.multiply(micros.cast(pa.int64()), 1000))
