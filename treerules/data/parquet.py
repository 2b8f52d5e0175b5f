"""Parquet files and folders of them, read some rows at a time."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.arrow import ArrowFile, ArrowRows, without_views
from treerules.data.folders import PartFile
from treerules.data.options import TableFile
from treerules.data.storage import Storage
from treerules.data.table import PART_CELLS, Part
from treerules.errors import DataError
from treerules.messages import steps

BUFFER_BYTES = 2**18  # For each column. Without a buffer, a whole row group would be read at once.


class Parquet(ArrowFile):
    def __init__(self, files: Sequence[PartFile], file: TableFile) -> None:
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
                raise DataError(f"{files[0].storage.name} and {storage.name}: only one has the column {min(odd)!r}")
        try:
            super().__init__(file, pa.unify_schemas(schemas) if len(schemas) > 1 else schemas[0])
        except pa.ArrowException as error:
            raise DataError(f"{file.name}: its files differ in a column's type: {error}") from error

    @property
    def sha256(self) -> str:
        hashes = [each.storage.sha256 for each in self.files]
        if len(hashes) == 1 and not self.files[0].partition:
            return hashes[0]
        partitions = [{name: value.as_py() for name, value in each.partition.items()} for each in self.files]
        return hashlib.sha256(repr((hashes, partitions)).encode()).hexdigest()

    def whole(self) -> Part:
        tables = list(self._tables(None, self.rows + 1))
        return ArrowRows(self, pa.concat_tables(tables) if tables else self.schema.empty_table())

    def parts(self, names: Collection[str] | None = None) -> Iterator[Part]:
        read, start = [name for name in self.names if name in names] if names else None, 0
        for table in self._tables(read, PART_CELLS // len(read or self.names) + 1):
            yield ArrowRows(self, table, start)
            start += table.num_rows
            steps.info(f"{start:,} of {self.rows:,} rows of {self.name}")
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
                cells |= {name: with_nanoseconds(batch[name], nanoseconds[name], exact[name]) for name in exact}
                is_as_stored = batch.schema.names == schema.names and not exact  # Then a name may even repeat.
                columns = batch.columns if is_as_stored else [cells[name] for name in schema.names]
                yield pa.table(columns, schema=schema) if columns else pa.table(batch)

    def _exact_type(self, name: str) -> Any:
        batches = (each for file in self.files for each in _batches(file.storage, [name], [name], PART_CELLS))
        return exact_type((batch[name], nanoseconds[name]) for batch, nanoseconds in batches)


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

    try:
        with storage.raw() as file:
            yield ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{storage.name}: cannot read it as Parquet: {error}") from error


_LAST_MICROSECOND = 2**63 // 1000 - 1  # That nanoseconds can count to.


def exact_type(readings: Iterable[tuple[Any, Any]]) -> Any:
    """For a column that microseconds cannot hold: nanoseconds if they can, or else text."""
    is_fine = is_far = False
    for coarse, fine in readings:
        is_fine |= bool(pc.max(_last_digits(coarse, fine)).as_py())
        is_far |= (pc.max(pc.abs(coarse.cast(pa.int64()))).as_py() or 0) > _LAST_MICROSECOND
    if not is_fine:
        return None
    return pa.string() if is_far else pa.timestamp("ns")


def with_nanoseconds(coarse: Any, fine: Any, kind: Any) -> Any:
    if kind != pa.string():
        return fine
    digits = pc.utf8_lpad(_last_digits(coarse, fine).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(coarse.cast(pa.string()), digits, "")


def _last_digits(coarse: Any, fine: Any) -> Any:
    """This arithmetic wraps around as the reading did."""
    return pc.subtract(fine.cast(pa.int64()), pc.multiply(coarse.cast(pa.int64()), 1000))
