"""pandas data frames to typed columns."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from treerules.data.float32 import as_printed
from treerules.data.table import (
    Array,
    Table,
    TablePart,
    TableSource,
    Values,
    codes_for,
    error_at,
    missing_in,
    require_columns,
    row_place,
)
from treerules.data.text.cells import BLANK_NUMBERS, CellFormat, TextColumn
from treerules.data.text.numbers import SAMPLE
from treerules.errors import DataError
from treerules.ir.document import Column
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, fits_double
from treerules.messages import N_, _, notices

Series: TypeAlias = "pd.Series[Any]"
Locate = Callable[[int], str]
InMemory = pd.DataFrame | np.ndarray[Any, Any] | Mapping[str, Any] | Sequence[Mapping[str, Any]]

PERCENTAGE = re.compile(r"\s*[-+−]?[\d.,]+\s?[%％]\s*")


class Frame(TableSource, TablePart):
    def __init__(self, data: InMemory, file_name: str = "", missing: Sequence[str] = ()) -> None:
        frame = data if isinstance(data, pd.DataFrame) else _as_frame(data)
        self.frame, self.file_name, self.missing = frame, file_name, missing
        self.name = _("the table")
        self.names = [str(name) for name in frame.columns.tolist()]
        self.keys = dict(zip(self.names, frame.columns.tolist(), strict=True))

    @property
    def categorical(self) -> list[str]:
        return [name for name, dtype in zip(self.names, self.frame.dtypes, strict=True) if dtype == "category"]

    @property
    def booleans(self) -> list[str]:
        return [name for name in self.names if pd.api.types.infer_dtype(self.frame[self.keys[name]]) == "boolean"]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.frame.to_csv(index=False, lineterminator="\n").encode()).hexdigest()

    def parts(self, names: Collection[str] | None = None) -> Iterator[TablePart]:
        yield self

    def whole(self) -> TablePart:
        return self

    def locate(self, index: int) -> str:
        return row_place(self.file_name, self.frame.index[index : index + 1].tolist()[0])

    def typed(self, columns: Mapping[str, Column]) -> Table:
        values = {name: self._conformed(series, columns[name]) for name, series in self._series(columns)}
        return Table(values, len(self.frame), self.locate)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        """Dates are left out. The columns already have types, so only text percentages are converted."""
        values = {}
        for name, series in self._series(list(names)):
            if not name:
                notices.warning(_("left out the column with no name"))
            elif _holds_dates(series):
                message = _("left out {name}: it holds dates; derive a number from it, such as an age", name=name)
                notices.warning(message)
            else:
                values[name] = self._inferred(series, name, kinds.get(name), self._missing_in(name, missing))
                if kinds.get(name) is Kind.NUMBER and values[name].kind is Kind.TEXT:
                    problem = _("column {column!r} should hold numbers, but holds text", column=name)
                    raise DataError(
                        _("{table}, {problem}", table=self.file_name, problem=problem) if self.file_name else problem
                    )
        return Table(values, len(self.frame), self.locate)

    def labels(self, name: str) -> tuple[list[Value], Array]:
        [(_, series)] = self._series([name])
        if _holds_dates(series):
            series = series.astype(str).where(series.notna())
        return self._inferred(series, name, Kind.TEXT, self._missing_in(name)).classes()

    def cells(self) -> Any:
        """With the index too, if it has a name."""
        frame = self.frame.reset_index(allow_duplicates=True) if any(self.frame.index.names) else self.frame
        try:
            return pa.table([pa.array(each, from_pandas=True) for _name, each in frame.items()], list(map(str, frame)))
        except pa.ArrowException as error:
            message = _("the table cannot be written, since a column mixes types: {cause}", cause=error)
            raise DataError(message) from error

    def _missing_in(self, name: str, more: Collection[str] = ()) -> tuple[str, ...]:
        return missing_in(name, [*self.missing, *more], self.keys)

    def _inferred(self, series: Series, name: str, kind: Kind | None, blanks: Sequence[str]) -> Values:
        filled, found = _without(series, blanks)
        if kind in (None, Kind.NUMBER) and _has_percentages(filled):
            values = self._as_text(series, name, blanks).infer(kind)
            if values.percent_of:
                return values
        return _read(filled, name, self.locate).with_blanks(found).without(blanks)

    def _conformed(self, series: Series, column: Column) -> Values:
        codes = self._missing_in(column.name)
        filled, _ = _without(series, [*column.blank_words, *codes])
        if column.kind is Kind.ANY:
            return Values.of_presence(_blank_cells(filled, codes))
        if column.kind is Kind.FLOAT32 and series.dtype == np.float32 and not codes:  # The rules round it anyway.
            return Values(Kind.FLOAT32, series.to_numpy(np.float64))
        if column.kind.numeric and _is_text(series) and (column.percent_of or _has_percentages(filled)):
            return self._as_text(series, column.name, codes).read_as(column)
        values = _read(filled, column.name, self.locate, column.kind)
        if values.kind.family is column.kind.family:
            return values.without(codes)
        if values.missing.all():
            return Values.of_cells(column.kind, [None] * len(series))
        raise _wrong_type(series, int(values.missing.argmin()), column.name, column.kind, self.locate)

    def _as_text(self, series: Series, name: str, blanks: Sequence[str]) -> TextColumn:
        """The column as text cells, to be parsed as those of a CSV file are."""
        cells = pa.array(series.astype("string").fillna(""), pa.string())
        return TextColumn(name, cells, self.locate, CellFormat(blanks=blanks))

    def _series(self, names: Iterable[str]) -> Iterable[tuple[str, Series]]:
        require_columns(names, self.keys)
        for name in names:
            if len(self.keys) < len(self.names) and self.names.count(name) > 1:
                raise DataError(_("the table has more than one column {column!r}", column=name))
            yield name, self.frame[self.keys[name]]


def _as_frame(data: object) -> pd.DataFrame:
    """An array has the columns x0, x1 and so on. A dict holds whole columns, or one row, and a list holds rows."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data, copy=False).add_prefix("x")
    if isinstance(data, Mapping) and all(map(pd.api.types.is_list_like, data.values())):
        if len({len(cells) for cells in data.values()}) > 1:
            raise DataError(_("the columns differ in length"))
        # Given a list, pandas would make doubles of long ids beside a None.
        return pd.DataFrame(
            {name: pd.Series(cells, dtype=getattr(cells, "dtype", object)) for name, cells in data.items()}
        )
    rows = [data] if isinstance(data, Mapping) else data
    if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
        message = N_("expected a DataFrame, a dict, a list of dicts or the path of a table, not {type}")
        raise DataError(_(message, type=type(data).__name__))
    for index, row in enumerate(rows):
        if odd := row.keys() ^ rows[0].keys():
            message = N_("only one of rows 0 and {index} has the column {column!r}; give None for a blank")
            raise DataError(_(message, index=index, column=min(map(str, odd))))
    return pd.DataFrame(list(map(dict, rows)), dtype=object)


def _without(series: Series, words: Sequence[str]) -> tuple[Series, list[str]]:
    """Blanks out these words, and lists those found. This precedes type inference, as they may be among numbers."""
    if not words or not _is_text(series):
        return series, []
    blank = series.isin(words)
    found = set(series[blank])
    return series.mask(blank), [word for word in words if word in found]


def _is_text(series: Series) -> bool:
    """Whether its type can hold text."""
    return series.dtype.kind in "OU"


def _has_percentages(series: Series) -> bool:
    """Looks only at the first cells that are neither blank nor zero, so that ordinary text is cheap."""
    if not _is_text(series):
        return False
    for cells in (series.iloc[:SAMPLE], series):
        texts = (cell for cell in cells.dropna().tolist() if isinstance(cell, str))
        filled = (each for each in texts if each.strip("0.,- ").lower() not in BLANK_NUMBERS)
        if sample := list(islice(filled, SAMPLE)):
            return any(map(PERCENTAGE.fullmatch, sample))
    return False


def _blank_cells(series: Series, codes: Sequence[str]) -> Array:
    """Which cells are missing, in a column of any type."""
    blank, numbers = series.isna().to_numpy(), codes_for(Kind.NUMBER, codes)
    if _is_text(series):
        blank = blank | series.isin([""]).to_numpy()
    return np.asarray(blank | series.astype(object).isin(numbers)) if numbers else blank


def _holds_dates(series: Series) -> bool:
    cells = series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    return pd.api.types.infer_dtype(cells).startswith(("date", "time", "period"))


def _read(series: Series, name: str, locate: Locate, wanted: Kind | None = None) -> Values:
    """The column's values, by its pandas dtype."""
    dtype = series.dtype
    if dtype.kind == "b" and not isinstance(dtype, pd.CategoricalDtype):
        return Values(Kind.BOOLEAN, series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4:
        return Values(Kind.FLOAT32, as_printed(series.to_numpy(np.float32, na_value=np.nan)))
    if dtype.kind in "fiu":
        plain = isinstance(dtype, np.dtype)
        numbers = np.asarray(series.to_numpy() if plain else series.to_numpy(np.float64, na_value=np.nan), np.float64)
        if dtype.kind == "f":
            return Values(Kind.NUMBER, numbers)
        if not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return Values(Kind.INTEGER, numbers)
    # Hashing takes True for 1, and pandas cuts Python's strings at a NUL, so those go one by one.
    if pd.api.types.is_object_dtype(dtype) or getattr(dtype, "storage", None) == "python":
        if pd.api.types.infer_dtype(series) != "string":
            return _read_cells(series, np.arange(len(series)), series.tolist(), name, locate, wanted)
        try:
            series = series.astype("string[pyarrow]")
        except UnicodeError as error:
            raise DataError(_("column {column!r} holds text that is not valid Unicode", column=name)) from error
    if isinstance(dtype, pd.CategoricalDtype):
        codes, distinct = series.cat.codes.to_numpy(), dtype.categories
        if isinstance(distinct, pd.IntervalIndex):  # The bins of `pandas.cut` go by their names.
            return Values.of_texts(codes, map(str, distinct))
    elif isinstance(dtype, pd.ArrowDtype) and dtype.pyarrow_dtype.num_fields:
        message = N_("column {column!r} holds {dtype}; a column must hold numbers, text, or TRUE or FALSE")
        raise DataError(_(message, column=name, dtype=dtype))
    else:
        codes, distinct = pd.factorize(series)
    if isinstance(distinct.dtype, pd.StringDtype):
        return Values.of_texts(codes, distinct.tolist())
    return _read_cells(series, codes, distinct.tolist(), name, locate, wanted)


def _read_cells(
    series: Series, codes: Any, distinct: list[Any], name: str, locate: Locate, wanted: Kind | None
) -> Values:
    """The slow way, for Python objects: `codes` picks each row's cell from `distinct`."""
    typed = [plain_cell(cell) for cell in [*distinct, None]]
    has_card_number = any(isinstance(cell, int) and not fits_double(cell) for cell in distinct)
    if has_card_number and not (wanted and wanted.numeric):  # One makes its whole column text.
        typed = [(Kind.TEXT, str(cell)) if kind is Kind.INTEGER else (kind, cell) for kind, cell in typed]
    votes = Counter(typed[code][0] for code in np.unique(codes).tolist() if typed[code][1] is not None)
    if votes[Kind.NUMBER]:
        votes[Kind.NUMBER] += votes.pop(Kind.INTEGER, 0)
    wanted = Kind.NUMBER if wanted and wanted.numeric else wanted  # An INTEGER column may be given 1.5.
    kind = wanted or next((kind for kind, _ in votes.most_common() if kind), Kind.TEXT)
    fitting = [cell if each and each.family is kind.family else None for each, cell in typed]
    wrong = np.array([kept is not cell for kept, (_, cell) in zip(fitting, typed, strict=True)])[codes]
    if wrong.any():
        raise _wrong_type(series, int(wrong.argmax()), name, kind, locate)
    return Values.of_cells(kind, fitting).take(codes)


def plain_cell(cell: Any) -> tuple[Kind | None, Value | None]:
    """A cell's kind, or None if it has none, and its value, or None if it is missing."""
    if isinstance(cell, str):
        return Kind.TEXT, str.__str__(cell) or None
    if isinstance(cell, bool | np.bool_):
        return Kind.BOOLEAN, bool(cell)
    if isinstance(cell, Integral):
        return (Kind.INTEGER, int(cell)) if fits_double(int(cell)) else (Kind.TEXT, str(cell))
    if isinstance(cell, np.float32 | np.float16):
        cell = float(str(cell))
    if isinstance(cell, Real | Decimal):
        return Kind.NUMBER, None if math.isnan(cell) else float(cell)
    return None, None if cell is None or cell is pd.NA or cell is pd.NaT else repr(cell)


def _wrong_type(series: Series, index: int, name: str, kind: Kind, locate: Locate) -> DataError:
    cell = series.iloc[index : index + 1].tolist()[0]
    if kind.numeric and isinstance(cell, int) and not fits_double(cell):
        problem = N_("column {column!r} should hold {noun}, but {cell!r} has too many digits to be compared exactly")
    else:
        problem = N_("column {column!r} should hold {noun}, but {cell!r} is of type {type}")
    return error_at(locate(index), _(problem, column=name, noun=kind.noun, cell=cell, type=type(cell).__name__))
