"""Single precision: where rounding to it moves a cut, and which columns it makes FLOAT32."""

import math
from collections.abc import Iterable

import numpy as np

from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.values import Kind, above, cuts_around, single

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
