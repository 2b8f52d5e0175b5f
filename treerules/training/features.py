"""Columns as the grower sees them: numbers to cut, or a few levels to group."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from operator import or_

import numpy as np

from treerules.compiler.formulas import exactly
from treerules.data.table import Array, Values, codes_for, words_for
from treerules.errors import OptionError
from treerules.ir.document import Column
from treerules.ir.sets import Numbers, ValueSet, fold
from treerules.ir.values import BLANK_WORDS, Kind, Value, cuts_around, single
from treerules.messages import _
from treerules.training.settings import Settings
from treerules.training.thresholds import cuts_for, denoised, observed_cuts, short_cuts

DEFAULT_BINS = 4

# In a column with more categories than this, the rare ones share a level, unless the table is tiny.
MANY_CATEGORIES = 10
FEWEST_ROWS_TO_POOL = 50


@dataclass(frozen=True)
class Feature:
    """A number column, or one whose `levels` are categories or the bins between `edges`."""

    column: Column
    data: Array  # Numbers with NaN for missing, or levels with -1.
    categories: Sequence[Value] = ()
    others: bool = False  # Whether one more level takes any other value: the rare categories, and new ones.
    edges: Sequence[float] = ()
    coarse: bool = False  # Whether each number stands for a bin, whose upper edge it is.

    @property
    def levels(self) -> int:
        return len(self.edges) + 1 if self.edges else len(self.categories) + self.others

    def take(self, rows: Array) -> "Feature":
        return replace(self, data=self.data[rows])

    def emptied(self) -> "Feature":
        """With nothing but its name and type."""
        return Feature(Column(self.column.name, self.column.kind), self.data[:0])

    def cuts_between(self, low: Array, high: Array, short: Array, observed: bool) -> Array:
        """With `observed`, a cut is a value that occurs. A cut at infinity separates the blanks from all numbers."""
        if self.coarse:
            cuts = low
        else:
            cuts = cuts_for(self.column.kind, low, high, observed_cuts(low, high, self.data) if observed else short)
        return np.where(np.isnan(high), np.inf, cuts)

    def reading(self, values: Values) -> "Feature":
        """The same feature on other rows. Every unknown category gets the level after the known ones."""
        if self.edges:
            return replace(self, data=np.where(values.missing, -1, np.searchsorted(self.edges, values.data)))
        if not self.levels:
            return replace(self, data=values.data)
        known, (distinct, positions) = self.categories, values.classes()
        if self.column.kind is Kind.FLOAT32:
            known, distinct = [single(float(each)) for each in known], [single(float(each)) for each in distinct]
        levels = {value: level for level, value in enumerate(known)}
        return replace(self, data=np.array([*(levels.get(each, len(known)) for each in distinct), -1])[positions])

    def values_of(self, levels: Collection[int]) -> ValueSet:
        if self.others and len(self.categories) in levels:
            return (~self.values_of(set(range(self.levels)).difference(levels))).with_missing(False)
        if not self.edges:
            return exactly((self.categories[level] for level in levels), self.column.kind)
        bins = [Numbers(tuple(self.edges[max(level - 1, 0) : level + 1]), lowest=not level) for level in levels]
        return fold(or_, [Numbers(), *bins])


def feature_of(name: str, values: Values, settings: Settings, rows: Array | None = None) -> Feature:
    """`rows` says how many rows each of the values stands for, if not one."""
    missing, edges = values.missing, (settings.bins or {}).get(name)
    values = denoised(values) if settings.method.release8 else values
    column = Column(
        name,
        values.kind,
        optional=bool(missing.any()),
        missing_codes=codes_for(values.kind, values.blanks),
        blank_words=words_for(values.kind, values.blanks),
        percent_of=values.percent_of,
    )
    if not values.kind.numeric or name in settings.categorical:
        if edges is not None:
            raise OptionError(_("{name} holds categories, so it cannot be binned", name=name))
        return _categories(column, values, rows, pooled=not settings.method.release8)
    if settings.method.binned:
        if edges is None:
            edges = _quantile_edges(values, rows, settings.n_bins or DEFAULT_BINS)
        edges = sorted({cuts_around(float(edge), values.kind)[1] for edge in edges})
        return Feature(column, values.data, edges=edges).reading(values)
    return Feature(column, values.data)


def _categories(column: Column, values: Values, rows: Array | None, pooled: bool) -> Feature:
    distinct, positions = values.classes()
    if column.kind.numeric:
        distinct = list(map(float, distinct))
        if np.isinf(distinct).any():
            raise OptionError(_("{name} holds infinity, which cannot be a category", name=column.name))
    blanks, counts = np.split(np.bincount(positions + 1, rows), [1])
    rare = _rare(counts, blanks[0] + counts.sum()) & pooled
    common = [distinct[at] for at in np.flatnonzero(~rare)]
    if not rare.any() and (column.kind is not Kind.BOOLEAN or len(common) == 1):
        column = replace(column, known=dict.fromkeys(common))
    elif words := [word for word in BLANK_WORDS if word in distinct]:  # Unless it is listed, a file's NA is a blank.
        column = replace(column, known=dict.fromkeys([*common, *words]))
    levels = np.append(np.where(rare, len(common), np.cumsum(~rare) - 1), -1).astype(np.int32)
    return Feature(column, levels[positions], common, others=bool(rare.any()))


def _rare(counts: Array, rows: float) -> Array:
    """Under 5 rows is always rare. So is under 1% of the rows, up to 30."""
    if len(counts) <= MANY_CATEGORIES or rows < FEWEST_ROWS_TO_POOL:
        return np.zeros(len(counts), bool)
    return counts < np.clip(rows / 100, 5, 30)  # type: ignore[no-any-return]


def _quantile_edges(values: Values, rows: Array | None, bins: int) -> list[float]:
    """Edges between neighbouring values that leave about as many rows in each bin."""
    known = ~values.missing
    distinct, counts = np.unique(values.data[known], return_counts=True)
    if rows is not None:
        counts = np.bincount(distinct.searchsorted(values.data[known]), rows[known])
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > bins:
        below = np.cumsum(counts)[:-1]
        gaps = np.unique([np.abs(below - counts.sum() * share / bins).argmin() for share in range(1, bins)])
    low, high = distinct[gaps], distinct[gaps + 1]
    return list(cuts_for(values.kind, low, high, short_cuts(low, high)).tolist())
