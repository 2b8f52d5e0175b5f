"""Delimited text files: finding the table in them, and writing it back with more columns."""

import csv
import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treerules.errors import DataError, notices
from treerules.files import StrPath, decoded, read_bytes
from treerules.ir.rules import Column
from treerules.ir.values import Kind, Value
from treerules.tables.cells import Separators, TextColumn, is_number
from treerules.tables.table import Array, Table, require_columns

DELIMITERS = ",;\t|"
HEAD_ROWS = 50
TOTALS = re.compile(r"((grand |sub-?)?totals?|sum|[合总小]\s*计|汇总)[:：]?", re.IGNORECASE)


class Sheet:
    """A table whose cells are all still text."""

    categorical: Sequence[str] = ()

    def __init__(self, path: StrPath, encoding: str | None = None, decimal: str | None = None) -> None:
        self.path = path
        data = read_bytes(path)
        self.sha256 = hashlib.sha256(data).hexdigest()
        self.text = decoded(data, path, encoding)
        self.delimiter = max(DELIMITERS, key=self._regularity)
        self.separators = Separators(decimal, doubt_points=decimal is None and self.delimiter == ";")
        self.header_row, self.header = self._find_header()
        self.cells = self._read_body()
        self.positions = self._name_columns()
        self.names = list(self.positions)
        self._refuse_totals()

    def typed(self, columns: Mapping[str, Column]) -> Table:
        names = {name: name if name in self.positions else name.strip() for name in columns}
        require_columns(names.values(), self.names, str(self.path))
        values = {name: self._column(names[name]).read_as(column) for name, column in columns.items()}
        return Table(values, self.cells.num_rows, self.locate)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind]) -> Table:
        """`kinds` settles the columns that should not be guessed."""
        if any(map(is_number, self.names)) and all(
            is_number(name) or pc.any(pc.equal(self._column(name).cells, name)).as_py() for name in self.names
        ):
            raise DataError(f"{self.path}, row {self.header_row}: this looks like data; add a row of column names")
        names = list(names)
        require_columns(names, self.names, str(self.path))
        values = {name: self._column(name).infer(kinds.get(name)) for name in names}
        return Table(values, self.cells.num_rows, self.locate)

    def parts(self) -> Iterator["Sheet"]:
        yield self

    def labels(self, name: str) -> tuple[list[Value], Array]:
        return self._column(name).read_as(Column(name, Kind.TEXT)).classes()

    def classes(self, name: str, labels: Sequence[Value]) -> list[Value | None]:
        cells = TextColumn(name, pa.chunked_array([labels], pa.string()), lambda _: str(self.path), self.separators)
        classes, positions = cells.infer(Kind.TEXT).classes()
        return [None if position < 0 else classes[position] for position in positions]

    @property
    def booleans(self) -> list[str]:
        return [name for name in self.names if self._column(name).holds_booleans]

    def locate(self, index: int) -> str:
        filled = (number for number, record in self._body() if len(self.header) == 1 or "".join(record).strip())
        return f"{self.path}, row {next(islice(filled, index, None))}"

    def with_columns(self, added: Mapping[str, Array], rows: Array | None = None) -> str:
        """The table's own cells as they were, then the added columns under names that are not taken."""
        names = list(added)
        while set(names) & set(self.names):
            names = [f"new_{name}" for name in names]
        header = self._quoted(pa.array([*self.header, *names])).to_pylist()
        columns = [*self.cells.columns, *(pa.array(cells, pa.string()) for cells in added.values())]
        columns = columns if rows is None else [cells.take(rows) for cells in columns]
        lines = pc.binary_join_element_wise(*map(self._quoted, columns), self.delimiter).to_pylist()
        return "\n".join([self.delimiter.join(header), *lines]) + "\n"

    def _quoted(self, cells: pa.Array) -> pa.Array:
        special = pc.match_substring_regex(cells, f'[{self.delimiter}"\r\n]')
        if not pc.any(special).as_py():
            return cells
        return pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', ""), cells
        )

    def _column(self, name: str) -> TextColumn:
        return TextColumn(name, self.cells.column(self.positions[name]), self.locate, self.separators)

    def _records(self, delimiter: str, text: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, record in enumerate(
                csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict), 1
            ):
                yield number, record
        except csv.Error as error:
            raise DataError(f"{self.path}, row {number + 1}: a quote is not closed where it should be") from error

    def _head(self, delimiter: str) -> list[tuple[int, list[str]]]:
        end = self.text.rfind("\n", 0, 1_000_000) if len(self.text) > 1_000_000 else -1
        records = self._records(delimiter, self.text[:end] if end > 0 else self.text)
        return list(islice((each for each in records if any(cell.strip() for cell in each[1])), HEAD_ROWS))

    def _body(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        return islice(self._records(self.delimiter, self.text, strict), self.header_row, None)

    def _regularity(self, delimiter: str) -> tuple[int, int]:
        """How many of the first rows split into the same number of cells, and that number."""
        try:
            widths = Counter(len(record) for _, record in self._head(delimiter))
        except DataError:
            return 0, 0
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
        return (rows, width) if width > 1 else (0, 0)

    def _find_header(self) -> tuple[int, list[str]]:
        """The first row that is mostly filled. Rows above it are a title."""
        head = self._head(self.delimiter)
        if not head:
            raise DataError(f"{self.path}: the file is empty")
        filled = [sum(bool(cell.strip()) for cell in record) for _, record in head]
        usual = sorted(filled)[len(filled) // 2]
        skipped = next(index for index, count in enumerate(filled) if 2 * count > usual)
        if skipped:
            notices.warning(f"{self.path}: the column names are in row {head[skipped][0]}; the rows above are a title")
        return head[skipped]

    def _read_body(self) -> pa.Table:
        names = [str(position) for position in range(len(self.header))]
        lines = io.StringIO(self.text[:1_000_000], newline="")
        list(islice(csv.reader(lines, delimiter=self.delimiter), self.header_row))
        data = (self.text[lines.tell() :].rstrip("\r\n") + "\n").encode()
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    ignore_empty_lines=len(names) > 1 or not data.strip(),
                    newlines_in_values=b'"' in data,
                    invalid_row_handler=lambda row: "error" if row.text.replace(self.delimiter, "").strip() else "skip",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            self._check_rows()
            raise DataError(f"{self.path}: {error}") from error
        if b'"' in data and any(pc.any(pc.match_substring_regex(each, "[\r\n]")).as_py() for each in cells.columns):
            self._check_rows()  # An unclosed quote swallows the rows after it.
        if len(names) == 1:  # Here an empty row is an applicant with a blank.
            return cells
        filled = reduce(pc.or_, (pc.not_equal(pc.utf8_trim_whitespace(each), "") for each in cells.columns))
        if empty := cells.num_rows - (pc.sum(filled).as_py() or 0):
            notices.warning(f"{self.path}: skipped the rows whose cells are all empty: {empty:,}")
        return cells.filter(filled)

    def _check_rows(self) -> None:
        for number, record in self._body(strict=True):
            if len(record) != len(self.header) and any(cell.strip() for cell in record):
                raise DataError(
                    f"{self.path}, row {number}: {len(record)} cells under {len(self.header)} column names; "
                    f"every row needs them all, and a cell that holds {self.delimiter!r} needs quotes"
                )

    def _refuse_totals(self) -> None:
        last = self.cells.num_rows - 1
        for cells in self.cells.columns if last > 0 else []:
            if label := cells[last].as_py().strip():
                if TOTALS.fullmatch(label) and pc.index(cells, cells[last]).as_py() == last:
                    raise DataError(f"{self.locate(last)}: {label!r} looks like a row of totals; delete that row")
                return

    def _name_columns(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, name in enumerate(cell.strip() for cell in self.header):
            if name in positions:
                raise DataError(f"{self.path}, row {self.header_row}: two columns are called {name!r}; rename one")
            if name:
                positions[name] = position
            elif pc.any(pc.not_equal(pc.utf8_trim_whitespace(self.cells.column(position)), "")).as_py():
                notices.warning(f"{self.path}: column {position + 1} has no name, so it is not used")
        return positions
