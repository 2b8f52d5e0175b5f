"""Files whose columns have types. Their rows are held in Arrow, and read as a data frame's are."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.frames import Frame
from treerules.data.options import TableFile
from treerules.data.storage import Format, Storage
from treerules.data.table import Array, Table, TablePart, TableSource, error_at
from treerules.ir.document import Column
from treerules.ir.values import Kind, Value
from treerules.messages import _
from treerules.util.encoding import decoding

PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,14}"  # Text that can become a number and come back the same, unlike 007.
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


class ArrowFile(TableSource):
    def __init__(self, file: TableFile, schema: Any) -> None:
        self.name, self.path, self.missing, self.encoding = file.name, str(file.path), file.missing, file.encoding
        self.schema = schema
        self.names = [name for name in schema.names if not name.startswith("__index_level_")]

    @property
    def booleans(self) -> list[str]:
        return [field.name for field in self.schema if pa.types.is_boolean(field.type)]

    def decoded(self, table: Any, errors: str = "strict") -> Any:
        """Decodes the columns of bytes. Hive and Impala store text as plain bytes, or label GBK as a UTF-8 string."""
        encoding = self.encoding or "utf-8"
        for position, field in enumerate(table.schema):
            if _holds_bytes(table[position]):
                with decoding(_("{table}, column {column!r}", table=self.name, column=field.name), encoding):
                    texts = as_texts(table[position].cast(pa.binary()), lambda cell: cell.decode(encoding, errors))
                table = table.set_column(position, field.name, texts)
        return table


class LoadedFile(ArrowFile):
    """A file that is loaded all at once."""

    def __init__(self, storage: Storage, file: TableFile, table: Any) -> None:
        super().__init__(file, table.schema)
        self.storage, self.table = storage, table

    @property
    def sha256(self) -> str:
        return self.storage.sha256

    def whole(self) -> TablePart:
        return ArrowRows(self, self.table)

    def parts(self, names: Collection[str] | None = None) -> Iterator[TablePart]:
        yield self.whole()


@dataclass(frozen=True)
class ArrowRows(TablePart):
    source: ArrowFile
    table: Any
    start: int = 0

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
        chosen = self.source.decoded(chosen).replace_schema_metadata()
        frame = chosen.to_pandas(types_mapper=_exact_type, split_blocks=True)
        rows = pd.RangeIndex(self.start + 1, self.start + 1 + self.table.num_rows)
        return Frame(frame.set_axis(rows) if names else pd.DataFrame(index=rows), self.source.name, self.source.missing)


def read_whole(storage: Storage, form: Format) -> Any:
    """Reads a Feather or ORC file into an Arrow table."""
    from pyarrow import orc

    with arrow_input(storage, form) as file:
        table = orc.read_table(file) if form is Format.ORC else pa.ipc.open_file(file).read_all()
        table.validate(full=True)
    return table.cast(without_views(table.schema))


@contextmanager
def arrow_input(storage: Storage, form: Format) -> Iterator[Any]:
    """The open file. Arrow's errors while it is read become a `DataError`."""
    try:
        with storage.raw() as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        problem = _("cannot read it as {format}: {cause}", format=form.description, cause=error)
        raise error_at(storage.name, problem) from error


def as_texts(cells: Any, text: Callable[[Any], str | None]) -> Any:
    """Maps cells to text, calling `text` once for each distinct cell."""
    distinct = cells.unique().drop_null()
    return pa.array(map(text, distinct.to_pylist()), pa.string()).take(pc.index_in(cells, distinct))


def without_views(schema: Any) -> Any:
    """Replaces string and binary view types, which many Arrow functions lack, with the plain ones."""
    plain = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    fields = (field.with_type(plain[field.type]) if field.type in list(plain) else field for field in schema)
    return pa.schema(fields, schema.metadata)


def _holds_bytes(cells: Any) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind in (pa.string(), pa.large_string()):
        try:
            cells.validate(full=True)
        except pa.ArrowInvalid:
            return True
    return kind in _BYTES


def _exact_type(kind: Any) -> Any:
    """Keeps integers and booleans in Arrow. Given a null, pandas would turn them into floats and objects."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else None
