"""Gini and entropy, as sums that can be updated one sample at a time.

The purity of a group is minus its weight times its impurity, plus a part that no split changes.
So a split's gain is its branches' purity less its node's.
"""

import math
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array
from treerules.util.kernels import inlined

# Less than this is a rounding error, not a weight.
EPSILON = 1e-9


class SearchSettings(NamedTuple):
    """What the kernels need to know of the settings."""

    entropy: bool
    multiway: bool
    release8: bool
    min_leaf: float
    min_weight: float
    tie: float  # Gains that differ by less are equal, and the first wins.
    only_best: bool  # Whether a column's cut is of no interest once another column has a better one.
    logs: Array  # `x_log_x` of the whole numbers, which is all that unweighted rows need.


def log_table(size: int) -> Array:
    wholes = np.arange(size + 1.0)
    return wholes * np.log2(np.maximum(wholes, 1))  # type: ignore[no-any-return]


@inlined
def x_log_x(x: float, logs: Array) -> float:
    whole = np.uint32(x)
    if whole == x and whole < len(logs):
        return logs[whole]  # type: ignore[no-any-return]
    return x * math.log2(x) if x > 0 else 0.0


@inlined
def term(weight: float, entropy: bool, logs: Array) -> float:
    """What one class adds to a group's sum."""
    return x_log_x(weight, logs) if entropy else weight * weight


@inlined
def purity_of_sum(terms: float, weight: float, entropy: bool, logs: Array) -> float:
    # Without the bound, a rounding error in `terms` would swell when it is divided by a tiny weight.
    return terms - x_log_x(weight, logs) if entropy else min(terms / max(weight, EPSILON), weight)


@inlined
def purity(counts: Array, method: SearchSettings) -> float:
    terms = weight = 0.0
    for count in counts:
        terms += term(count, method.entropy, method.logs)
        weight += count
    return purity_of_sum(terms, weight, method.entropy, method.logs)
