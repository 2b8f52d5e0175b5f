"""A model's input feature, as a function of the one raw column that it comes from."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import or_
from typing import Any

import numpy as np

from treerules.compiler.formulas import exactly
from treerules.data.table import Array
from treerules.ir.sets import Categories, Numbers, ValueSet, fold
from treerules.ir.values import Kind, above, below, cuts_around, single

Curve = Callable[[Array], Array]

DOUBLE = np.dtype(np.float64)
_ANY_NUMBER = Numbers(lowest=True)
_SIZE_BITS = 2**63 - 1
# A value that no encoder has seen.
UNSEEN = object()


def everything(kind: Kind) -> ValueSet:
    return ~exactly([], kind)


def retyped(values: ValueSet, kind: Kind) -> ValueSet:
    """A set that was made before its column's type was known, when the column passed for numbers."""
    if not isinstance(values, Numbers) or kind.numeric:
        return values
    if kind is Kind.BOOLEAN:
        return exactly([each for each in (False, True) if float(each) in values], kind).with_missing(values.missing)
    return Categories(others=values.lowest, missing=values.missing)


@dataclass(frozen=True)
class FeatureMap:
    """On each of the `steps` the feature is a constant. On the raw values in `rising` it follows a rising curve.

    With no curve it is the raw value itself. A raw value that is in neither makes the model raise.
    """

    column: str
    kind: Kind = Kind.NUMBER
    steps: Sequence[tuple[ValueSet, Any]] = ((Numbers(missing=True), math.nan),)
    rising: ValueSet = _ANY_NUMBER
    curve: Curve | None = None

    @property
    def accepted(self) -> ValueSet:
        return fold(or_, [self.rising, *(values for values, _ in self.steps)])

    def typed(self, kind: Kind) -> "FeatureMap":
        """The same, now that a step shows what the raw column holds."""
        if self.curve or not self.rising or kind is self.kind:
            return self
        steps = [(retyped(values, kind), value) for values, value in self.steps]
        return replace(self, kind=kind, steps=steps, rising=retyped(self.rising, kind))

    def rounded(self, precision: np.dtype[Any]) -> "FeatureMap":
        """With the curve rounded to a narrower type of float."""
        if precision == DOUBLE or not self.rising:
            return self
        curve = self.curve or np.asarray
        return replace(self, curve=lambda raw: curve(raw).astype(precision).astype(DOUBLE))

    def singling_out(self, values: Sequence[Any]) -> "FeatureMap":
        """With a step for the raw values that flow to each of these."""
        if not self.rising or not len(values):
            return self
        if self.curve:
            bounds = self._up_to([below(float(each)) for each in values]), self._up_to(values)
            sets: list[ValueSet] = [high - low for low, high in zip(*bounds, strict=True)]
        else:
            sets = [exactly([each], self.kind) for each in values]
        steps = [(each & self.rising, value) for each, value in zip(sets, values, strict=True)]
        return replace(self, steps=[*self.steps, *steps], rising=self.rising - fold(or_, sets))

    def stepped(self, starts: Iterable[float] = ()) -> "FeatureMap":
        """With the rising part made into steps: one from each start up, and one for the rest."""
        ordered, steps, rising = sorted(starts, reverse=True), list(self.steps), self.rising
        for start, lower in zip(ordered, self._up_to([below(each) for each in ordered]), strict=True):
            steps.append((rising - lower, start))
            rising &= lower
        # The rest is stood for by a value well below every start, so that no rounding brings it up to one.
        steps.append((rising, ordered[-1] - abs(ordered[-1]) - 1 if ordered else UNSEEN))
        return replace(self, steps=[step for step in steps if step[0]], rising=rising - rising, curve=None)

    def at_most(self, limits: Sequence[float], blanks: Sequence[bool]) -> list[ValueSet]:
        """For each limit, the raw values whose feature is at most that, or is NaN where blanks count."""
        sets = []
        for limit, blank, lower in zip(limits, blanks, self._up_to(limits), strict=True):
            passing = [values for values, value in self.steps if (float(value) <= limit or (blank and value != value))]
            sets.append(fold(or_, [retyped(lower, self.kind) & self.rising, *passing]))
        return sets

    def _up_to(self, limits: Sequence[float]) -> list[ValueSet]:
        cuts = _last_within(self.curve, np.array(limits, float)).tolist() if self.curve and len(limits) else limits
        return [Numbers(() if cut == math.inf else (float(cut) + 0.0,), lowest=True) for cut in cuts]


def _last_within(curve: Curve, limits: Array) -> Array:
    """The largest double whose curve is within each limit, by halving the ordered bit patterns of doubles."""

    def flipped(bits: Array) -> Array:
        return np.where(bits < 0, -(bits & _SIZE_BITS), bits)

    def number(keys: Array) -> Array:
        return np.copysign(np.abs(keys).view(np.float64), keys)

    low, high = (flipped(np.full(len(limits), end).view(np.int64)) for end in (-math.inf, math.inf))
    while (unsettled := low + 1 < high).any():
        middle = np.where(unsettled, (low >> 1) + (high >> 1) + (low & high & 1), 0)
        within = curve(number(middle)) <= limits
        low, high = np.where(unsettled & within, middle, low), np.where(unsettled & ~within, middle, high)
    cuts = number(low)
    return np.where(cuts < below(math.inf), cuts, math.inf)


LARGEST_SINGLE = float(np.finfo(np.float32).max)


def last_double(limit: float) -> float:
    """The largest double that is at most `limit` once it is rounded to single precision."""
    if limit < -LARGEST_SINGLE:
        return cuts_around(-LARGEST_SINGLE, Kind.FLOAT32)[0]
    rounded = np.float32(min(limit, LARGEST_SINGLE))
    rounded = rounded if float(rounded) <= limit else np.nextafter(rounded, np.float32(-np.inf))
    return math.inf if limit == math.inf else cuts_around(float(rounded), Kind.FLOAT32)[1]


def before_rounding(values: Numbers) -> Numbers:
    """The doubles that are in the set once they are rounded to single precision."""
    cuts: set[float] = set()
    for cut in values.cuts:
        cuts ^= {last_double(cut)}  # An interval that holds no single vanishes.
    return Numbers(tuple(sorted(cuts)), values.lowest, values.missing)


def cut_between_singles(sets: Iterable[ValueSet]) -> bool:
    """Whether a FLOAT32 column says these sets exactly, which makes their constants short."""
    cuts = {cut for values in sets if isinstance(values, Numbers) for cut in values.cuts}
    return bool(cuts) and all(single(cut) < single(above(cut)) < math.inf for cut in cuts)
