"""A binned, bit-packed copy of the table, made once: each cell is a code for its value or its bin."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from treerules.data.table import Values
from treerules.database.aggregation import Engine
from treerules.database.stored_table import StoredTable
from treerules.errors import DataError
from treerules.ir.values import Kind, Value, above
from treerules.messages import N_, _
from treerules.training.features import Feature, feature_of
from treerules.training.in_database.source import Bins, TrainingQueries
from treerules.training.settings import Settings
from treerules.training.thresholds import cuts_for, short_cuts

# Folds are picked by a hash of each row, its `draw`, modulo this prime. A product of two draws fits in 64 bits.
DRAWS = 2**31 - 1
WORD_BITS = 63
# A binary search finds this many bits of a code per CASE. More would swell the plan; fewer, copy rows more often.
DIGIT_BITS = 5


class Coding(NamedTuple):
    """A value's code is the number of `starts` that are not above it, and the last code is for blanks."""

    feature: Feature  # Its `data` is by code.
    starts: Sequence[Value]

    @classmethod
    def of(cls, name: str, bins: Bins, rows: int, settings: Settings) -> "Coding":
        values, starts = bins.highs, _starts(bins.lows)
        if not bins.exact:
            low, high = values.data[:-1], bins.lows.data[1:]
            cuts = cuts_for(values.kind, low, high, short_cuts(low, high))
            values, starts = replace(values, data=np.append(cuts, values.data[-1])), list(map(above, cuts.tolist()))
        values = replace(values, data=np.append(values.data, np.nan if values.kind.ordered else -1))
        feature = feature_of(name, values, settings, np.append(bins.rows, rows - bins.rows.sum()))
        if feature.edges:
            return cls(replace(feature, data=np.append(np.arange(feature.levels), -1)), list(map(above, feature.edges)))
        return cls(replace(feature, coarse=not bins.exact), starts)


def _starts(values: Values) -> list[Value]:
    """All but the first, as the engine holds them: a single is not quite the decimal that it prints as."""
    if values.kind is Kind.FLOAT32:
        return list(values.data[1:].astype(np.float32).tolist())
    return values.cells()[1:]


class _Field(NamedTuple):
    """Where a column's code lies among the packed words."""

    name: str
    word: str
    shift: int
    bits: int

    def code(self, engine: Engine) -> str:
        return f"CAST({engine.shift.format(self.word, self.shift)} & {(1 << self.bits) - 1} AS INTEGER)"


class BinnedTable:
    """In SQL the features are `c0`, `c1` and so on, the target's code is `y`, and the weight is `w`."""

    def __init__(
        self, source: TrainingQueries, codings: Sequence[Coding], classes: Values, rows: int, with_draws: bool
    ) -> None:
        """`classes` are the target's values in the engine's order. `with_draws` says that rows will be held out."""
        self.source, self.link, self.rows, self.with_draws = source, source.link, rows, with_draws
        self.names = [f"c{position}" for position in range(len(codings))]
        self.weights = [] if source.weight is None else ["w"]
        self._starts = {each.feature.column.name: each.starts for each in codings} | {source.target: _starts(classes)}
        self._fields = list(_fields([*self.names, "y"], (len(each) + 1 for each in self._starts.values())))
        self._read: StoredTable | None = None  # `_tables` last only as long as this connection to the table.
        self._tables: dict[bool, str] = {}
        self.features = [each.feature for each in codings]
        self.table()

    def table(self, with_draws: bool = False) -> str:
        """What to put after FROM. With `with_draws`, it has a `draw` for each row."""
        if self._read is not self.link.table:
            self._read, self._tables = self.link.table, {}
        if (with_draws := with_draws or self.with_draws) not in self._tables:
            self._tables[with_draws] = self._checked(
                self._unpacked(self.link.keep(self._packed(with_draws)), with_draws)
            )
        return self._tables[with_draws]

    def _checked(self, table: str) -> str:
        """Check that the table has not changed since it was counted, and note which columns have blanks."""
        figures = ", ".join(["COUNT(*) AS n", *(f"MAX({name}) AS {name}" for name in self.names)])
        rows, *greatest = (each[0] for each in self.link.columns(f"SELECT {figures} FROM {table} t"))
        if rows != self.rows:
            message = N_("{table} has changed from {before:,} rows to {after:,}; train again")
            raise DataError(_(message, table=self.link.table.title, before=self.rows, after=rows))
        self.features = [
            replace(each, column=replace(each.column, optional=bool(code == len(each.data) - 1)))
            for each, code in zip(self.features, greatest, strict=True)
        ]
        return table

    def _unpacked(self, packed: str, with_draws: bool) -> str:
        engine, kept = self.link.engine, [*self.weights, "draw"] if with_draws else self.weights
        return engine.select([*(f"{each.code(engine)} AS {each.name}" for each in self._fields), *kept], packed)

    def _packed(self, with_draws: bool) -> str:
        """Bit packing: a few 64-bit words are quicker to store, to read and to sort than many short columns."""
        engine, source, weights = self.link.engine, self.source, self.weights
        starts = {source.alias(name): each for name, each in self._starts.items()}
        rows, positions = _search_sorted(engine, source.rows(self._starts), starts, weights)
        words: dict[str, list[str]] = {}
        for field, position, (value, each) in zip(self._fields, positions, starts.items(), strict=True):
            code = f"CASE WHEN {value} IS NULL THEN {len(each) + 1} ELSE {position} END"
            words.setdefault(field.word, []).append(f"CAST({code} AS BIGINT) * {1 << field.shift}")
        rows = engine.select([*(f"{' + '.join(terms)} AS {word}" for word, terms in words.items()), *weights], rows)
        if not with_draws:
            return rows
        # Equal rows are numbered, or they would all be held out together.
        kept = [*words, *weights]
        twin = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(words)} ORDER BY {kept[-1]}) AS twin"
        thirds = [
            _Field("", word, shift, WORD_BITS // 3) for word in words for shift in range(0, WORD_BITS, WORD_BITS // 3)
        ]
        draw = _draw([*(each.code(engine) for each in thirds), "twin"])
        return engine.select([*kept, f"{draw} AS draw"], engine.select([*kept, twin], rows))


def _fields(names: Sequence[str], sizes: Iterable[int]) -> Iterator[_Field]:
    word = shift = 0
    for name, size in zip(names, sizes, strict=True):
        if shift + (bits := size.bit_length()) > WORD_BITS:
            word, shift = word + 1, 0
        yield _Field(name, f"word{word}", shift, bits)
        shift += bits


def _draw(columns: Sequence[str]) -> str:
    """A hash that every engine works out alike: the product of two random sums."""
    random = Random(0)
    sums = [
        " + ".join(f"CAST({column} AS BIGINT) * {random.randrange(DRAWS)}" for column in [*columns, "1"])
        for _ in range(2)
    ]
    return f"(({sums[0]}) % {DRAWS}) * (({sums[1]}) % {DRAWS}) % {DRAWS}"


def _search_sorted(
    engine: Engine, rows: str, starts: Mapping[str, Sequence[Value]], carried: Sequence[str]
) -> tuple[str, list[str]]:
    """`searchsorted` in SQL: the rows with their `carried` columns, and an expression for each column's code."""
    literals = {value: list(map(engine.literal, each)) for value, each in starts.items()}
    if bucket := engine.bucket:
        return rows, [bucket.format(value, engine.array_of(each)) if each else "0" for value, each in literals.items()]
    bits = max(map(len, starts.values())).bit_length()
    steps = -(-bits // DIGIT_BITS) or 1
    width = -(-bits // steps)
    positions: dict[str, str] = {}
    for step in reversed(range(steps)):
        if known := {value: f"{value}_{step}" for value in positions}:
            found = (f"{positions[value]} AS {name}" for value, name in known.items())
            rows = engine.select([*starts, *carried, *found], rows)
        for value, each in literals.items():
            stride = 1 << step * width
            if marks := each[stride - 1 :: stride]:
                positions[value] = _position(engine, value, marks, known.get(value), 1 << width)
    return rows, [positions.get(value, "0") for value in starts]


def _position(engine: Engine, value: str, marks: Sequence[str], higher: str | None, base: int) -> str:
    """A binary search of the sorted `marks`, as nested CASEs. `higher` is a column with the digits found so far."""

    def mark(digit: int) -> str:
        if higher is None:
            return marks[digit - 1]
        return f"{engine.array_of([*marks[digit - 1 :: base], 'NULL'])}[{higher} + {engine.first_index}]"

    def last_digit(low: int, high: int) -> str:
        if (middle := (low + high) // 2) == low:
            return str(low)
        return f"CASE WHEN {value} >= {mark(middle)} THEN {last_digit(middle, high)} ELSE {last_digit(low, middle)} END"

    return last_digit(0, len(marks) + 1) if higher is None else f"{higher} * {base} + {last_digit(0, base)}"
