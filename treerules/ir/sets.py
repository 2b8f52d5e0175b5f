"""The value-set algebra: what a condition says about one column."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, gt, or_
from typing import Any, Self, TypeVar

Logic = Callable[[bool, bool], bool]
T = TypeVar("T")


class ValueSet(ABC):
    """Values of one column, with or without the missing value. Equal sets have equal fields."""

    __slots__ = ()
    missing: bool

    @abstractmethod
    def _combine(self, other: Self, keep: Logic) -> Self: ...

    @abstractmethod
    def __invert__(self) -> Self: ...

    @abstractmethod
    def __contains__(self, value: Any) -> bool:
        """Whether the set holds the value, where None is the missing value."""

    @abstractmethod
    def __bool__(self) -> bool: ...

    @abstractmethod
    def with_missing(self, missing: bool) -> Self: ...

    @property
    @abstractmethod
    def constants(self) -> int:
        """How many cuts or values it takes to write the set down."""

    def __and__(self, other: Self) -> Self:
        return self._combine(other, and_)

    def __or__(self, other: Self) -> Self:
        return self._combine(other, or_)

    def __sub__(self, other: Self) -> Self:
        return self._combine(other, gt)


@dataclass(frozen=True, slots=True)
class Numbers(ValueSet):
    """Intervals of doubles. Membership starts as `lowest` and flips just above each cut.

    Doubles are discrete, so `x<5` is a cut at the double below 5 and no bound is ever open.
    """

    cuts: tuple[float, ...] = ()
    lowest: bool = False
    missing: bool = False

    def _combine(self, other: Self, keep: Logic) -> Self:
        mine, theirs = set(self.cuts), set(other.cuts)
        in_mine, in_theirs = self.lowest, other.lowest
        inside = lowest = keep(in_mine, in_theirs)
        cuts = []
        for cut in sorted(mine | theirs):
            in_mine ^= cut in mine
            in_theirs ^= cut in theirs
            if keep(in_mine, in_theirs) != inside:
                inside = not inside
                cuts.append(cut)
        return type(self)(tuple(cuts), lowest, keep(self.missing, other.missing))

    def __invert__(self) -> Self:
        return type(self)(self.cuts, not self.lowest, not self.missing)

    def __contains__(self, value: float | None) -> bool:
        return self.missing if value is None else self.lowest != bisect_left(self.cuts, value) % 2

    def __bool__(self) -> bool:
        return bool(self.cuts) or self.lowest or self.missing

    def with_missing(self, missing: bool) -> Self:
        return type(self)(self.cuts, self.lowest, missing)

    @property
    def constants(self) -> int:
        return len(self.cuts)

    def intervals(self) -> Iterator[tuple[float | None, float | None]]:
        """Each `(low, high)` for `low < x <= high`, where None is no bound."""
        bounds = [None, *self.cuts, None] if self.lowest else [*self.cuts, None]
        return zip(bounds[::2], bounds[1::2], strict=False)


@dataclass(frozen=True, slots=True)
class Categories(ValueSet):
    """The listed texts or, with `others`, every text but those."""

    listed: frozenset[str] = frozenset()
    others: bool = False
    missing: bool = False

    def _combine(self, other: Self, keep: Logic) -> Self:
        others = keep(self.others, other.others)

        def is_listed(by_self: bool, by_other: bool) -> bool:
            return keep(by_self != self.others, by_other != other.others) != others

        listed = self.listed if is_listed(True, False) else frozenset()
        if is_listed(False, True):
            listed |= other.listed
        if both := self.listed & other.listed:
            listed = listed | both if is_listed(True, True) else listed - both
        return type(self)(listed, others, keep(self.missing, other.missing))

    def __invert__(self) -> Self:
        return type(self)(self.listed, not self.others, not self.missing)

    def __contains__(self, value: str | None) -> bool:
        return self.missing if value is None else (value in self.listed) != self.others

    def __bool__(self) -> bool:
        return bool(self.listed) or self.others or self.missing

    def with_missing(self, missing: bool) -> Self:
        return type(self)(self.listed, self.others, missing)

    @property
    def constants(self) -> int:
        return len(self.listed)


def fold(combine: Callable[[T, T], T], sets: Sequence[T]) -> T:
    """A balanced `reduce`, so that a long list does not take quadratic time."""
    if len(sets) <= 2:
        return reduce(combine, sets)
    middle = len(sets) // 2
    return combine(fold(combine, sets[:middle]), fold(combine, sets[middle:]))
