"""Columns as the grower sees them: numbers to cut, or a few levels to group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import or_

import numpy as np

from treerules.compiler.formulas import exactly
from treerules.errors import OptionError
from treerules.ir.rules import Column
from treerules.ir.sets import Numbers, ValueSet, fold
from treerules.ir.values import Kind, Value
from treerules.learn.settings import Settings
from treerules.learn.thresholds import observed_cuts, short_cuts
from treerules.tables.table import Array, Values, codes_for, words_for

DEFAULT_BINS = 4

# In a column with many categories, those with fewer rows than this, than 1% and than average share a level.
MANY_CATEGORIES = 10
RARE_ROWS = 30


@dataclass(frozen=True)
class Feature:
    """A number column, or one whose `levels` are groups of categories or the bins between `edges`."""

    column: Column
    data: Array  # Numbers with NaN for missing, or levels with -1.
    categories: Sequence[Sequence[Value]] = ()
    edges: Sequence[float] = ()
    coarse: bool = False  # Whether each number stands for a bin, whose upper edge it is.

    @property
    def levels(self) -> int:
        return len(self.edges) + 1 if self.edges else len(self.categories)

    def take(self, rows: Array) -> "Feature":
        return replace(self, data=self.data[rows])

    def cuts_between(self, low: Array, high: Array, short: Array, observed: bool) -> Array:
        """With `observed`, a cut is a value that occurs. Only blanks lie beyond infinity."""
        cuts = low if self.coarse else observed_cuts(low, high, self.data) if observed else short
        return np.where(np.isnan(high), np.inf, cuts)

    def reading(self, values: Values) -> "Feature":
        """The same feature on other rows. A category that it has never seen gets the level after the last."""
        if self.edges:
            return replace(self, data=np.where(values.missing, -1, np.searchsorted(self.edges, values.data)))
        if not self.levels:
            return replace(self, data=values.data)
        known = {value: level for level, group in enumerate(self.categories) for value in group}
        distinct, positions = values.classes()
        return replace(self, data=np.array([*(known.get(each, self.levels) for each in distinct), -1])[positions])

    def values_of(self, levels: Iterable[int]) -> ValueSet:
        if not self.edges:
            return exactly((value for level in levels for value in self.categories[level]), self.column.kind)
        bins = [Numbers(tuple(self.edges[max(level - 1, 0) : level + 1]), lowest=not level) for level in levels]
        return fold(or_, [Numbers(), *bins])


def feature_of(name: str, values: Values, settings: Settings, rows: Array | None = None) -> Feature:
    """`rows` says how many rows each of the values stands for, if not one."""
    missing, edges = values.missing, (settings.bins or {}).get(name)
    column = Column(
        name,
        Kind.NUMBER,
        optional=bool(missing.any()),
        missing_codes=codes_for(values.kind, settings.missing),
        blank_words=words_for(values.kind, settings.missing),
    )
    if not values.kind.numeric or name in settings.categorical:
        if edges is not None:
            raise OptionError(f"{name} holds categories, so it cannot be binned")
        return _categories(replace(column, kind=values.kind), values, rows, pooled=not settings.method.release8)
    if settings.method.binned:
        edges = _quantile_edges(values, rows, settings.n_bins or DEFAULT_BINS) if edges is None else edges
        return Feature(column, values.data, edges=sorted(set(map(float, edges)))).reading(values)
    return Feature(column, values.data)


def _categories(column: Column, values: Values, rows: Array | None, pooled: bool) -> Feature:
    distinct, positions = values.classes()
    if column.kind is Kind.BOOLEAN:
        column = replace(column, known=dict.fromkeys(distinct if len(distinct) == 1 else ()))
    else:
        distinct = [each if isinstance(each, str) else float(each) for each in distinct]
        if any(isinstance(each, float) and not np.isfinite(each) for each in distinct):
            raise OptionError(f"{column.name} holds infinity, which cannot be a category")
        column = replace(column, known=dict.fromkeys(distinct))
    blanks, counts = np.split(np.bincount(positions + 1, rows), [1])
    rare = (counts < min(RARE_ROWS, (blanks[0] + counts.sum()) / 100, counts.mean())) & (
        pooled and len(distinct) > MANY_CATEGORIES
    )
    groups = [[distinct[at]] for at in np.flatnonzero(~rare)] + [[distinct[at] for at in np.flatnonzero(rare)]]
    levels = np.append(np.where(rare, len(groups) - 1, np.cumsum(~rare) - 1), -1).astype(np.int32)
    return Feature(column, levels[positions], list(filter(None, groups)))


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
    return list(short_cuts(distinct[gaps], distinct[gaps + 1]).tolist())
