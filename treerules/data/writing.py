"""Writing a table's rows back as they were, with more columns, a part at a time."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.arrow import ArrowFile
from treerules.data.excel.writing import write_workbook
from treerules.data.table import Array, TableSource, missing_in
from treerules.data.text.cells import FORMULA, TextColumn, cell_text
from treerules.data.text.delimited import Delimited
from treerules.data.text.numbers import NUMBER, PERCENT_SIGN, UnclearMarkError, holds_any, matching, with_decimal_point
from treerules.data.text.text_table import TextTable
from treerules.errors import DataError, OptionError
from treerules.ir.document import Column
from treerules.ir.policy import unused_prefix
from treerules.ir.values import BLANK_WORDS, EXACT_INTEGERS, Kind, Value
from treerules.messages import _
from treerules.util.files import StrPath, writing
from treerules.util.threads import map_in_parallel, prefetch

# Suffixes of formats that cannot be written. Any other unknown suffix gets delimited text.
_UNWRITABLE = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".gz", ".bz2", ".zst", ".zip", ".json", ".jsonl", ".html", ".docx", ".pdf"),
    *(".sas7bdat", ".xpt", ".sav", ".zsav", ".dta", ".arff", ".feather", ".arrow", ".orc", ".rds", ".pkl"),
)

_TRUTHS = ("TRUE", "FALSE", "True", "False", "true", "false")

# A column to add: its possible values, and each row's position among them.
Added = Mapping[str, tuple[Sequence[Value | None], Array]]
Rows = tuple[Any, Added]  # With the table's own cells, in Arrow.


def write_rows(source: TableSource, columns: Mapping[str, Column], parts: Iterable[Rows], path: StrPath) -> None:
    """As Parquet, a workbook or delimited text, by the name. "-" is standard output. `columns` are the rules'."""
    suffix = Path(path).suffix.lower()
    if suffix in _UNWRITABLE:
        raise OptionError(_("{path}: tables are written as .csv, .tsv, .xlsx or .parquet", path=path))
    if suffix != ".parquet":
        parts = ((_readable(source, cells), added) for cells, added in parts)
    elif isinstance(source, TextTable):
        retyped = _type_converter(source, columns)
        parts = ((retyped(cells), added) for cells, added in parts)
    tables = prefetch(_with_added(*rows) for rows in parts)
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
    """Prepares cells for text: decodes bytes, prints pandas periods and intervals, and rounds float32 as printed."""
    cells = source.decoded(cells, errors="backslashreplace") if isinstance(source, ArrowFile) else cells
    for position, field in enumerate(cells.schema):
        if isinstance(field.type, pa.BaseExtensionType):
            series = cells.select([position]).to_pandas(ignore_metadata=True).iloc[:, 0]
            texts = pa.array(series.astype(str).where(series.notna()), pa.string(), from_pandas=True)
            cells = cells.set_column(position, field.name, texts)
        elif field.type == pa.float32():
            cells = cells.set_column(position, field.name, cells[position].cast(pa.string()).cast(pa.float64()))
    return cells


def _with_added(cells: Any, added: Added) -> Any:
    """Appends the added columns, with a prefix if their names are taken."""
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
    reader = source.reader if isinstance(source, TextTable) and isinstance(source.reader, Delimited) else None
    delimiter = reader.delimiter if reader else ","
    if suffix == ".tsv":
        delimiter = "\t"
    elif suffix == ".csv" and delimiter == "\t":
        delimiter = ","
    if suffix and isinstance(source, TextTable) and not (reader and reader.is_plain_utf8):
        file.write(BOM_UTF8)  # The file is likely from Excel, which needs the mark to read UTF-8.
    decimal = source.cell_format.decimal if isinstance(source, TextTable) else None
    write_csv(names, tables, file, delimiter, decimal, keeps_formulas=bool(reader))


def write_csv(
    names: Sequence[str],
    tables: Iterable[Any],
    file: BinaryIO,
    delimiter: str = ",",
    decimal: str | None = None,
    keeps_formulas: bool = False,
) -> None:
    escape: Callable[[Any], Any] = (lambda cells: cells) if keeps_formulas else _escape_formulas
    header = pa.table({str(at): [name] for at, name in enumerate(names)})
    for table in chain([header], tables):
        columns = [
            _texts(name, cells.combine_chunks(), escape, delimiter, decimal)
            for name, cells in zip(names, table.columns, strict=True)
        ]
        columns[-1] = pc.binary_join_element_wise(columns[-1], "", "\n")
        lines = pc.binary_join_element_wise(*columns, delimiter)
        file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()] if len(lines) else b"")


def _texts(name: str, cells: Any, escape: Callable[[Any], Any], delimiter: str, decimal: str | None) -> Any:
    if pa.types.is_dictionary(cells.type):
        texts = pa.array(map(cell_text, cells.dictionary.to_pylist()), pa.string())
        if decimal and pa.types.is_floating(cells.type.value_type):
            texts = pc.replace_substring(texts, ".", decimal)
        return _quoted(texts, delimiter).take(cells.indices).fill_null("")
    try:
        texts = cells.cast(pa.string()).fill_null("")
    except pa.ArrowException as error:
        raise DataError(
            _("column {column!r} holds {type}, which text cannot; write .parquet instead", column=name, type=cells.type)
        ) from error
    is_number_type = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return texts if is_number_type else _quoted(escape(texts), delimiter)


def _escape_formulas(cells: Any) -> Any:
    """Prevents CSV injection: text that a spreadsheet would run as a formula gets an apostrophe."""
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


def _type_converter(source: TextTable, columns: Mapping[str, Column]) -> Callable[[Any], Any]:
    """A function that types a text table's columns for Parquet. It scans the file first, as any cell may be text.

    The rules' `columns` are written as the rules read them. Any other gets a type only if that changes no cell.
    """
    read = {source.header_name(name): column for name, column in columns.items()}
    kinds = {name: _common_kind(read.get(name), seen) for name, seen in _kinds_seen(source, read).items()}

    def retyped(name: str, texts: Any) -> Any:
        column, kind = read.get(name), kinds.get(name, Kind.TEXT)
        if column is not None:
            cell_format = source.cell_format._replace(blanks=missing_in(name, source.missing, source.names))
            values = TextColumn(name, texts, str, cell_format).read_as(column)
            if column.kind is Kind.TEXT:
                return pa.array(values.texts, pa.string()).take(pa.array(values.data, mask=values.missing))
            if column.kind.ordered and kind.ordered:
                return pa.array(values.data, from_pandas=True).cast(kind.type.arrow)
            texts = pc.if_else(values.missing, None, texts)
        return _plain(texts, source.cell_format.decimal).cast(kind.type.arrow) if kind.ordered else texts

    return lambda cells: pa.table(list(map(retyped, cells.column_names, cells.columns)), cells.column_names)


def _kinds_seen(source: TextTable, read: Mapping[str, Column]) -> dict[str, set[Kind]]:
    """For each column, the kinds that the cells of each part need."""
    seen = {name: {Kind.TEXT} if name in read and read[name].kind is Kind.TEXT else set() for name in source.names}

    def kinds(named: tuple[str, Any]) -> set[Kind]:
        name, texts = named
        if name not in read or read[name].kind is Kind.ANY:
            found = _kinds(_plain(texts, source.cell_format.decimal))
            return {Kind.TEXT} if found == {Kind.NUMBER} and _may_group_thousands(source, name, texts) else found
        if read[name].percent_of and matching(pc.utf8_trim_whitespace(texts), PERCENT_SIGN).any():
            return {Kind.TEXT}  # As a bare number, 65% could be 65 or 0.65.
        blanks = (*read[name].blank_words, *missing_in(name, source.missing, source.names))
        return {Kind.INTEGER if _are_whole(_plain(texts, None, blanks)) else Kind.NUMBER}

    for part in source.parts():
        cells = [(name, part.table[source.positions[name]]) for name in seen if Kind.TEXT not in seen[name]]
        for (name, _column), found in zip(
            cells, map_in_parallel(kinds, cells, len(cells) * len(part.table)), strict=True
        ):
            seen[name] |= found
    return seen


def _may_group_thousands(source: TextTable, name: str, texts: Any) -> bool:
    """Whether the points may be thousands separators, as in 1.234 in a file with decimal commas."""
    try:
        return source.formats[name].decimal_mark(texts, source.cell_format.points_may_group) != (
            source.cell_format.decimal or "."
        )
    except UnclearMarkError:
        return True


def _common_kind(column: Column | None, seen: set[Kind]) -> Kind:
    if column and column.kind is Kind.BOOLEAN:
        return Kind.BOOLEAN
    if seen == {Kind.INTEGER, Kind.NUMBER}:
        return Kind.NUMBER
    return seen.pop() if len(seen) == 1 else Kind.TEXT


def _plain(texts: Any, decimal: str | None, blanks: tuple[str, ...] = ()) -> Any:
    """With nulls for blanks, and a point as the decimal mark."""
    texts = pc.if_else(pc.is_in(texts, pa.array(["", *BLANK_WORDS, *blanks])), None, texts)
    return with_decimal_point(texts, decimal)


def _kinds(cells: Any) -> set[Kind]:
    """The type whose values print as these cells, or none if all are blank."""
    if not len(cells := cells.drop_null()):
        return set()
    if cells[0].as_py() in _TRUTHS:
        return {Kind.BOOLEAN if pc.all(pc.is_in(cells, pa.array(_TRUTHS))).as_py() else Kind.TEXT}
    if _are_whole(cells):
        return {Kind.INTEGER}
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return {Kind.TEXT}
    odd = cells.filter(pc.or_(pc.not_equal(cells, numbers.cast(pa.string())), pc.equal(cells, "-0"))).unique()
    # Programs differ in how they print a few numbers: 5 or 5.0, and 0.00001 or 1e-05.
    prints_so = all(repr(float(cell)) in (cell, f"{cell}.0") and cell != "-0" for cell in odd.to_pylist())
    return {Kind.NUMBER if prints_so and _are_exact(numbers) else Kind.TEXT}


def _are_whole(cells: Any) -> bool:
    """Whether all are integers that print back the same, unlike 007 or +86."""
    if holds_any(cells, "."):
        return False
    try:
        numbers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return _are_exact(numbers) and pc.all(pc.equal(cells, numbers.cast(pa.string())), min_count=0).as_py()


def _are_exact(numbers: Any) -> bool:
    """Whether a double holds every one exactly. Larger numbers are ids, which most programs would round."""
    return all(abs(each or 0) < EXACT_INTEGERS for each in pc.min_max(numbers).as_py().values())
