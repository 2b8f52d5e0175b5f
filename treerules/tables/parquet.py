"""Parquet files, read some rows at a time. Their columns have types, and are read as a data frame's are."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from treerules.errors import DataError
from treerules.ir.rules import Column
from treerules.ir.values import Kind, Value
from treerules.logs import steps
from treerules.tables.frames import Frame
from treerules.tables.options import TableFile
from treerules.tables.source import PART_CELLS, Part, TableSource
from treerules.tables.storage import Storage
from treerules.tables.table import Array, Table

BUFFER_BYTES = 2**18  # For each column. Without a buffer, a whole row group would be read at once.


class Parquet(TableSource):
    def __init__(self, storage: Storage, file: TableFile) -> None:
        self.storage, self.name, self.path, self.missing = storage, file.name, str(file.path), file.missing
        with self._opened() as parquet:
            self.schema = parquet.schema_arrow
        self.names = [name for name in self.schema.names if not name.startswith("__index_level_")]

    @property
    def sha256(self) -> str:
        return self.storage.sha256

    @property
    def booleans(self) -> list[str]:
        return [field.name for field in self.schema if pa.types.is_boolean(field.type)]

    def whole(self) -> Part:
        with self._opened() as parquet:
            return _Rows(self, parquet.read(), 0)

    def parts(self, names: Collection[str] | None = None) -> Iterator[Part]:
        read, start = [name for name in self.names if name in names] if names else None, 0
        with self._opened() as parquet:
            for batch in parquet.iter_batches(PART_CELLS // len(read or self.names) + 1, columns=read):
                yield _Rows(self, pa.table(batch), start)
                start += batch.num_rows
                steps.info(f"{start:,} of {parquet.metadata.num_rows:,} rows of {self.name}")
        if not start:
            yield _Rows(self, self.schema.empty_table(), 0)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        try:
            with self.storage.raw() as file:
                yield ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"{self.name}: cannot read it as Parquet: {error}") from error


@dataclass(frozen=True)
class _Rows(Part):
    source: Parquet
    table: Any
    start: int

    def typed(self, columns: Mapping[str, Column]) -> Table:
        return self._frame(columns).typed(columns)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        return self._frame(names := list(names)).inferred(names, kinds, missing)

    def labels(self, name: str) -> tuple[list[Value], Array]:
        return self._frame([name]).labels(name)

    def cells(self) -> Any:
        return self.table

    def _frame(self, names: Collection[str]) -> Frame:
        self.source.require(names)
        chosen = self.table.select([at for at, name in enumerate(self.table.column_names) if name in names])
        frame = chosen.to_pandas(types_mapper=_exact_type, ignore_metadata=True, split_blocks=True)
        rows = pd.RangeIndex(self.start + 1, self.start + 1 + self.table.num_rows)
        return Frame(
            frame.set_axis(rows) if names else pd.DataFrame(index=rows), f"{self.source.name}, ", self.source.missing
        )


def _exact_type(kind: Any) -> Any:
    """With a blank among them, pandas would make floats of long ids, and objects of booleans."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else None
