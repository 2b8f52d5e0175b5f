"""The queries that read a stored table's cells and describe its columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from treerules.data.float32 import as_printed
from treerules.data.table import Array, Values, missing_in
from treerules.database.stored_table import DatabaseSource
from treerules.errors import DataError
from treerules.ir.values import Kind
from treerules.messages import _
from treerules.training.screening import ColumnStats
from treerules.training.thresholds import largest_whole


class Bins(NamedTuple):
    """A column's histogram, without its blanks. It is `exact` if each bin holds a single value."""

    lows: Values
    highs: Values
    rows: Array
    exact: bool

    def as_kind(self, kind: Kind) -> Self:
        return self._replace(lows=replace(self.lows, kind=kind), highs=replace(self.highs, kind=kind))


class Classes(NamedTuple):
    """The target's values in order, with any blank among them, and for each a number of rows."""

    values: Values
    rows: Array
    used: Array  # Those whose weight is above zero.
    invalid: Array  # Those whose weight is blank, negative or infinite.


@dataclass(frozen=True)
class TrainingQueries:
    """In SQL the columns are `v0`, `v1` and so on, in the order of `kinds`. The weight is `w`."""

    link: DatabaseSource
    kinds: Mapping[str, Kind]
    target: str
    weight: str | None
    missing: Sequence[str]

    def alias(self, name: str) -> str:
        return f"v{list(self.kinds).index(name)}"

    def codes(self, name: str) -> tuple[str, ...]:
        """Those that stand for a blank in this column."""
        return missing_in(name, self.missing, self.link.table.names)

    def holds_any(self, codes: Mapping[str, str]) -> bool:
        """Whether one of these columns holds its code."""
        cell = self.link.engine.cell
        tests = (
            f"({cell(name, self.kinds[name])} IS NOT NULL AND {cell(name, self.kinds[name], [code])} IS NULL)"
            for name, code in codes.items()
        )
        first = f"(SELECT 1 AS one FROM {self.link.table.quoted} t WHERE {' OR '.join(tests)} LIMIT 1)"
        [count] = self.link.columns(f"SELECT COUNT(*) AS n FROM {first} t")
        return bool(count.item())

    def rows(self, names: Iterable[str]) -> str:
        """These columns, in the rows that have a class and a weight."""
        test = f"{self.alias(self.target)} IS NOT NULL" + ("" if self.weight is None else " AND w > 0")
        return self.link.engine.select([*map(self.alias, names), "w"], self._cells(), test)

    def thinned(self, rows: str, names: Iterable[str], every: int, salt: int) -> str:
        """About one row in `every`, by a hash. Thinning a sample again takes another `salt`."""
        engine, aliases = self.link.engine, list(map(self.alias, names))
        test = f"{engine.hash.format(', '.join([*aliases, str(salt)]))} % {every} = 0"
        return engine.select(aliases, rows, test) if every > 1 else rows

    def classes(self, most: int) -> Classes:
        target, infinity = self.alias(self.target), self.link.engine.literal(np.inf)
        values, *counts = self.link.columns(
            f"SELECT {target}, COUNT(*) AS n, COUNT(CASE WHEN w > 0 THEN 1 END) AS used,"
            f" COUNT(*) - COUNT(CASE WHEN w >= 0 AND w < {infinity} THEN 1 END) AS invalid"
            f" FROM {self._cells()} t GROUP BY {target} ORDER BY {target} LIMIT {most}"
        )
        return Classes(self._values(self.target, values), *counts)

    def stats(self, name: str) -> ColumnStats:
        alias = self.alias(name)
        figures = [f"COUNT({alias}) AS filled", f"COUNT(DISTINCT {alias}) AS kinds"]
        if self.kinds[name].ordered:
            figures += [f"MIN({alias}) AS low", f"MAX({alias}) AS high"]
        columns = self.link.columns(f"SELECT {', '.join(figures)} FROM {self._cells()} t")
        return ColumnStats(*(column.item() for column in columns))

    def with_fractions(self, names: Sequence[str]) -> set[str]:
        """Those of the columns that hold anything but whole numbers."""
        figures = [
            f"COUNT(CASE WHEN ABS({alias}) >= {largest_whole(self.kinds[name])} THEN 1"
            f" WHEN {alias} <> FLOOR({alias}) THEN 1 END) AS n{alias}"
            for name, alias in zip(names, map(self.alias, names), strict=True)
        ]
        counts = self.link.columns(f"SELECT {', '.join(figures)} FROM {self.rows(names)} t")
        return {name for name, count in zip(names, counts, strict=True) if count.item()}

    def bins(self, rows: str, names: Sequence[str], cap: int) -> dict[str, Bins]:
        """A column with more values than the cap is cut at quantiles. One with only blanks is left out."""
        found = {}
        for ordered in (True, False):
            if alike := [name for name in names if self.kinds[name].ordered == ordered]:
                columns, lows, highs, counts, kinds = self.link.columns(self._bin_query(rows, alike, cap))
                for column in np.unique(columns).tolist():
                    name, own = alike[column], columns == column
                    low, high = (self._values(name, each[own]).with_blanks(self.codes(name)) for each in (lows, highs))
                    found[name] = Bins(low, high, counts[own], bool((kinds[own] == 1).all()))
        return found

    def _bin_query(self, rows: str, names: Sequence[str], cap: int) -> str:
        """Equal-frequency bins. One value fills at most one bin, so a column of mostly zeros has bins for the rest."""
        engine = self.link.engine
        spread = engine.unnest_with_index.format(
            places=engine.array_of(map(str, range(len(names)))), array=engine.array_of(map(self.alias, names))
        )
        whole, so_far = "OVER (PARTITION BY col)", "OVER (PARTITION BY col ORDER BY v ROWS UNBOUNDED PRECEDING)"
        steps = f"""
            WITH counted AS (
                SELECT col, v, COUNT(*) AS n FROM (SELECT {spread} FROM {rows} t) t WHERE v IS NOT NULL GROUP BY col, v
            ), capped AS (
                SELECT col, v, n, LEAST(n, CEIL(SUM(n) {whole} / {cap})) AS mass FROM counted
            ), placed AS (
                SELECT col, v, n, CASE WHEN COUNT(*) {whole} <= {cap} THEN COUNT(*) {so_far}
                    ELSE FLOOR((2 * SUM(mass) {so_far} - mass) * {cap} / (2 * SUM(mass) {whole})) END AS bin
                FROM capped
            )"""
        figures = "MIN(v) AS low, MAX(v) AS high, CAST(SUM(n) AS BIGINT) AS n, COUNT(*) AS kinds"
        return f"{steps} SELECT col, {figures} FROM placed GROUP BY col, bin ORDER BY col, bin"  # untranslated

    def _cells(self) -> str:
        engine = self.link.engine
        cells = [
            f"{engine.cell(name, kind, self.codes(name))} AS v{at}"
            for at, (name, kind) in enumerate(self.kinds.items())
        ]
        weight = "1" if self.weight is None else engine.cell(self.weight, self.kinds[self.weight])
        return engine.select([*cells, f"{weight} AS w"], self.link.table.quoted)

    def _values(self, name: str, cells: Array) -> Values:
        if self.kinds[name] is Kind.FLOAT32:
            return Values(Kind.FLOAT32, as_printed(cells.astype(np.float32)) + 0.0)
        if self.kinds[name].ordered:
            return Values(self.kinds[name], cells.astype(np.float64) + 0.0)
        try:
            return Values.of_cells(Kind.TEXT, [each.decode() if isinstance(each, bytes) else each for each in cells])
        except UnicodeError:
            raise DataError(_("column {name!r} holds text that is not valid Unicode", name=name)) from None
