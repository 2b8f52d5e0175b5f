"""Typed columns: what learning and deciding both read."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treerules.errors import DataError, OptionError
from treerules.ir.document import Column
from treerules.ir.values import Kind, Value, number_in
from treerules.messages import N_, _, nearest

Array = NDArray[Any]

SHOWN_COLUMNS = 8
PART_CELLS = 1_500_000  # A large table is read about this many cells at a time.


def row_place(table: str, row: object) -> str:
    """How a message names a row. A table in memory has no name."""
    return _("{table}, row {row!r}", table=table, row=row) if table else _("row {row!r}", row=row)


def with_hints(message: str, *hints: str) -> str:
    for hint in filter(None, hints):
        message = _("{message}; {hint}", message=message, hint=hint)
    return message


def error_at(place: str, problem: str, *hints: str) -> DataError:
    return DataError(with_hints(_("{place}: {problem}", place=place, problem=problem), *hints))


@dataclass(frozen=True)
class Values:
    """One column. Numbers and booleans are doubles, NaN where missing; text is codes, -1 where missing."""

    kind: Kind
    data: Array
    texts: Sequence[str] = ()
    # Found while inferring the type. Training writes these two into the column's declaration.
    blanks: Sequence[str] = ()  # The words and codes that were found, and read as missing.
    percent_of: int | None = None  # What 100% was read as, where the cells are percentages.

    @classmethod
    def of_texts(cls, codes: Array, texts: Iterable[str | None]) -> Self:
        """`texts` may repeat, and may hold the missing value as None or as empty text."""
        distinct: dict[str, int] = {}
        renumbered = [distinct.setdefault(text, len(distinct)) if text else -1 for text in texts]
        if len(distinct) < len(renumbered):
            codes = np.array([*renumbered, -1])[codes]
        return cls(Kind.TEXT, codes, tuple(distinct))

    @classmethod
    def of_cells(cls, kind: Kind, cells: Sequence[Value | None]) -> Self:
        if kind.ordered:
            return cls(kind, np.array(cells, dtype=np.float64))
        return cls.of_texts(np.arange(len(cells)), (None if cell is None else str(cell) for cell in cells))

    @classmethod
    def of_presence(cls, blank: Array) -> Self:
        """For a column that is only tested for missing."""
        return cls(Kind.TEXT, np.where(blank, -1, 0), ("present",))

    @property
    def missing(self) -> Array:
        return np.isnan(self.data) if self.kind.ordered else self.data < 0

    def take(self, rows: Array | slice) -> Self:
        return replace(self, data=self.data[rows])

    def without(self, blanks: Collection[str]) -> Self:
        """Makes these words and codes missing, and adds those that occurred to `self.blanks`."""
        if self.kind is Kind.TEXT:
            had = set(blanks).intersection(self.texts) if blanks else set()
            if not had:
                return self
            used = {each for each in had if (self.data == self.texts.index(each)).any()}
            kept = self.of_texts(self.data, (None if text in had else text for text in self.texts))
            return replace(kept, blanks=self.blanks).with_blanks(each for each in blanks if each in used)
        values = self
        for text in blanks:
            if (codes := codes_for(self.kind, [text])) and (rows := self.data == codes[0]).any():
                values = replace(values, data=np.where(rows, np.nan, values.data)).with_blanks([text])
        return values

    def with_blanks(self, found: Iterable[str]) -> Self:
        return replace(self, blanks=tuple(dict.fromkeys([*self.blanks, *found])))

    def classes(self) -> tuple[list[Value], Array]:
        """The distinct values in order, and each row's position among them, or -1."""
        missing = self.missing
        if self.kind.ordered:
            distinct = np.unique(self.data[~missing])
            dtype: Any = float if self.kind is Kind.FLOAT32 else self.kind.type.python  # Singles are held as doubles.
            positions = np.where(missing, -1, distinct.searchsorted(self.data))
            return (distinct + 0.0).astype(dtype).tolist(), positions
        used = sorted(np.flatnonzero(np.bincount(self.data[~missing])).tolist(), key=self.texts.__getitem__)
        positions = np.full(len(self.texts) + 1, -1)
        positions[used] = np.arange(len(used))
        return [self.texts[code] for code in used], positions[self.data]

    def cells(self, blank: object = None) -> list[Any]:
        """As Python values."""
        if self.kind.ordered:
            cells = (self.data > 0 if self.kind is Kind.BOOLEAN else self.data).astype(object)
        else:
            cells = np.array([*self.texts, None], dtype=object)[self.data]
        cells[self.missing] = blank
        return list(cells.tolist())


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Values]
    rows: int
    locate: Callable[[int], str] = lambda index: row_place("", index + 1)  # Names a row in a message.

    def take(self, rows: Array) -> "Table":
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        return Table(columns, len(rows), lambda index: self.locate(int(rows[index])))

    def row(self, index: int) -> dict[str, Value | None]:
        return {name: values.take(slice(index, index + 1)).cells()[0] for name, values in self.columns.items()}


def missing_in(name: str, missing: Iterable[str], names: Collection[str]) -> tuple[str, ...]:
    """The --missing codes that apply to column `name`, among `names`. `COL=CODE` is for that column alone."""
    codes = []
    for text in missing:
        owner = max((each for each in names if text.startswith(f"{each}=")), key=len, default=None)
        if owner in (None, name):
            codes.append(text if owner is None else text[len(name) + 1 :])
    return tuple(dict.fromkeys(codes))


def codes_for(kind: Kind, blanks: Collection[str]) -> tuple[Value, ...]:
    """The markers of a blank that are values of this kind, such as -999 for a column of numbers."""
    if not kind.numeric:
        return tuple(blanks) if kind is Kind.TEXT else ()
    return tuple(dict.fromkeys(number + 0.0 for number in map(number_in, blanks) if math.isfinite(number)))


def words_for(kind: Kind, blanks: Collection[str]) -> tuple[str, ...]:
    """The markers of a blank that are words among numbers or booleans, such as N/A."""
    truths = ("TRUE", "FALSE") if kind is Kind.BOOLEAN else ()
    return tuple(text for text in blanks if kind.ordered and math.isnan(number_in(text)) and text.upper() not in truths)


def stands_for_blank(text: str, column: Column) -> bool:
    """Whether the column's MISSING declaration lists this text."""
    return text in column.blank_words or not set(column.missing_codes).isdisjoint(codes_for(column.kind, [text]))


def find_class(label: Value, classes: Sequence[Value]) -> int:
    """The position of a class that may have been typed on a command line."""
    for position, each in enumerate(classes):
        spellings = [each] if isinstance(each, str) else [str(each), str(each).upper(), str(each).lower(), f"{each:g}"]
        if label == each or str(label) in spellings:
            return position
    message = N_("the target has no class {label!r}; it has {classes}")
    raise OptionError(_(message, label=label, classes=", ".join(map(str, classes[:12]))))


def require_columns(wanted: Iterable[str], present: Collection[str], where: str = "", hint: str = "") -> None:
    absent = []
    wanted = list(wanted)
    for name in wanted:
        if name not in present:
            match = nearest(name, set(present).difference(wanted))
            absent.append(_("{name!r} (it has {match!r})", name=name, match=match) if match else repr(name))
    if absent:
        shown = ", ".join(map(repr, list(present)[:SHOWN_COLUMNS])) + (", …" if len(present) > SHOWN_COLUMNS else "")
        where = where or _("the table")
        message = N_("{where} has no column {absent}; its columns are {shown}")
        problem = _(message, where=where, absent=", ".join(absent), shown=shown)
        raise DataError(with_hints(problem, hint))


class TablePart(ABC):
    """Consecutive rows of a table that are in memory, and not yet typed."""

    @abstractmethod
    def typed(self, columns: Mapping[str, Column]) -> Table:
        """Reads the columns as the types that the rules declare."""

    @abstractmethod
    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        """Infers the columns' types. In `kinds`, NUMBER requires numbers, and TEXT marks a column of categories."""

    @abstractmethod
    def labels(self, name: str) -> tuple[list[Value], Array]:
        """A column's distinct cells, and each row's position among them, or -1 for a blank."""

    @abstractmethod
    def cells(self) -> Any:
        """Every column as it came, in an Arrow table."""


class TableSource(ABC):
    """An opened table, in any format, that can be read more than once."""

    name: str
    path: str | None = None
    names: list[str]
    missing: Sequence[str] = ()  # What the user said stands for a blank.

    @abstractmethod
    def parts(self, names: Collection[str] | None = None) -> Iterator[TablePart]:
        """The rows in order, in at least one part. Only the named columns need be there."""

    @abstractmethod
    def whole(self) -> TablePart:
        """All the rows at once."""

    @property
    @abstractmethod
    def sha256(self) -> str: ...

    @property
    @abstractmethod
    def booleans(self) -> list[str]:
        """The columns that hold TRUE and FALSE."""

    @property
    def categorical(self) -> list[str]:
        """The columns that are categories even if they hold numbers."""
        return []

    def expect_rereading(self) -> None:  # noqa: B027
        """Lets a table that is slow to read keep its rows in memory."""

    def require(self, names: Iterable[str]) -> None:
        require_columns(names, self.names, self.name)

    def classes(self, labels: Sequence[Value], outcomes: Collection[Value] = ()) -> list[Value | None]:
        """The class that each of a target's labels stands for. One of the rules' `outcomes` is never a blank."""
        return whole_classes(labels)

    def typed(self, columns: Mapping[str, Column]) -> Table:
        return self.whole().typed(columns)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        return self.whole().inferred(names, kinds, missing)


def whole_classes(labels: Sequence[Value]) -> list[Value | None]:
    """Turns labels that are all whole floats into ints. pandas makes 0 and 1 floats as soon as one is missing."""
    are_whole = all(isinstance(each, float) and each.is_integer() for each in labels)
    return [int(each) if are_whole else each for each in labels]
