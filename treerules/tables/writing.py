"""Writing a table's rows back as they were, with more columns, a part at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from treerules.errors import DataError, OptionError
from treerules.files import StrPath, writing
from treerules.ir.rules import Column, unused_prefix
from treerules.ir.values import Value
from treerules.tables.arrow import ArrowFile
from treerules.tables.cells import FORMULA, cell_text
from treerules.tables.delimited import Delimited
from treerules.tables.excel import write_workbook
from treerules.tables.numerals import NUMBER, holds_any
from treerules.tables.retyping import retyper
from treerules.tables.sheets import Sheet
from treerules.tables.source import TableSource
from treerules.tables.table import Array
from treerules.threads import ahead

# Names that promise some other format than delimited text.
_UNWRITTEN = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".gz", ".bz2", ".zst", ".zip", ".json", ".jsonl", ".html", ".docx", ".pdf"),
    *(".sas7bdat", ".xpt", ".sav", ".zsav", ".dta", ".arff", ".feather", ".arrow", ".orc", ".rds", ".pkl"),
)

# A column to add: its possible values, and each row's position among them.
Added = Mapping[str, tuple[Sequence[Value | None], Array]]
Rows = tuple[Any, Added]  # With the table's own cells, in Arrow.


def write_rows(source: TableSource, columns: Mapping[str, Column], parts: Iterable[Rows], path: StrPath) -> None:
    """As Parquet, a workbook or delimited text, by the name. "-" is standard output. `columns` are the rules'."""
    suffix = Path(path).suffix.lower()
    if suffix in _UNWRITTEN:
        raise OptionError(f"{path}: tables are written as .csv, .tsv, .xlsx or .parquet")
    if suffix != ".parquet":
        parts = ((_readable(source, cells), added) for cells, added in parts)
    elif isinstance(source, Sheet):
        retyped = retyper(source, columns)
        parts = ((retyped(cells), added) for cells, added in parts)
    tables = ahead(_joined(*rows) for rows in parts)
    first = next(tables)  # Most faults show here, before anything is written.
    tables = chain([first], tables)
    with writing(path) as file:
        if suffix == ".parquet":
            _write_parquet(first.schema, tables, file)
        elif suffix == ".xlsx":
            write_workbook(first.column_names, tables, file, source)
        else:
            _write_text(source, first.column_names, tables, file, suffix)


def _readable(source: TableSource, cells: Any) -> Any:
    """A month or an interval of pandas is stored as numbers, and a single-precision number has false digits."""
    cells = source.decoded(cells, errors="backslashreplace") if isinstance(source, ArrowFile) else cells
    for position, field in enumerate(cells.schema):
        if isinstance(field.type, pa.BaseExtensionType):
            series = cells.select([position]).to_pandas(ignore_metadata=True).iloc[:, 0]
            cells = cells.set_column(
                position, field.name, pa.array(series.astype(str).where(series.notna()), pa.string(), from_pandas=True)
            )
        elif field.type == pa.float32():
            cells = cells.set_column(position, field.name, cells[position].cast(pa.string()).cast(pa.float64()))
    return cells


def _joined(cells: Any, added: Added) -> Any:
    """The added columns take names that the table does not have."""
    prefix = unused_prefix(cells.column_names, added)
    for name, (values, positions) in added.items():
        choices = pa.array(values, None if any(each is not None for each in values) else pa.string())
        cells = cells.append_column(prefix + name, pa.DictionaryArray.from_arrays(positions, choices))
    return cells


def _write_parquet(schema: Any, tables: Iterator[Any], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    plain = pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for field in schema
    )
    repeating = [field.name for field in plain if not pa.types.is_floating(field.type)]  # Trying doubles is slow.
    with ParquetWriter(file, plain, use_dictionary=repeating) as writer:
        for table in tables:
            writer.write_table(table.cast(plain))


def _write_text(source: TableSource, names: Sequence[str], tables: Iterator[Any], file: BinaryIO, suffix: str) -> None:
    """A delimited file keeps its delimiter and its cells. Text from elsewhere is kept from becoming a formula."""
    grid = source.grid if isinstance(source, Sheet) and isinstance(source.grid, Delimited) else None
    delimiter = grid.delimiter if grid else ","
    delimiter = "\t" if suffix == ".tsv" else "," if (suffix, delimiter) == (".csv", "\t") else delimiter
    guard: Callable[[Any], Any] = (lambda cells: cells) if grid else _guarded
    if suffix and isinstance(source, Sheet) and not (grid and grid.is_plain_utf8):
        file.write("\ufeff".encode())  # The file is likely from Excel, which needs the mark to read UTF-8.
    decimal = source.spelling.decimal if isinstance(source, Sheet) else None
    header = pa.table({str(at): [name] for at, name in enumerate(names)})
    for table in chain([header], tables):
        columns = [
            _texts(name, cells.combine_chunks(), guard, delimiter, decimal)
            for name, cells in zip(names, table.columns, strict=True)
        ]
        columns[-1] = pc.binary_join_element_wise(columns[-1], "", "\n")
        lines = pc.binary_join_element_wise(*columns, delimiter)
        file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()] if len(lines) else b"")


def _texts(name: str, cells: Any, guard: Callable[[Any], Any], delimiter: str, decimal: str | None) -> Any:
    if pa.types.is_dictionary(cells.type):
        texts = pa.array(map(cell_text, cells.dictionary.to_pylist()), pa.string())
        if decimal and pa.types.is_floating(cells.type.value_type):
            texts = pc.replace_substring(texts, ".", decimal)
        return _quoted(texts, delimiter).take(cells.indices).fill_null("")
    try:
        texts = cells.cast(pa.string()).fill_null("")
    except pa.ArrowException as error:
        raise DataError(f"column {name!r} holds {cells.type}, which text cannot; write .parquet instead") from error
    is_number_type = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return texts if is_number_type else _quoted(guard(texts), delimiter)


def _guarded(cells: Any) -> Any:
    if not holds_any(cells, "-+=@"):
        return cells
    suspects = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(suspects, pc.binary_join_element_wise("'", cells, ""), cells)


def _quoted(cells: Any, delimiter: str) -> Any:
    special = f'{delimiter}"\r\n'
    if not holds_any(cells, special):
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells)
