"""Single-precision numbers, which stand for the decimals that they print as: a stored 0.3 is 0.3."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa

from treerules.data.table import Array

FEWEST_TO_COMPILE = 10_000
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # Those that a double holds exactly.


def as_printed(singles: Array) -> Array:
    """Each number's shortest decimal, as a double."""
    if len(singles) < FEWEST_TO_COMPILE:
        return _through_text(singles)
    decimals, singles = np.empty(len(singles)), np.ascontiguousarray(singles)
    _compiled_rounding()(singles, singles.view(np.uint32), decimals)
    if (left := np.isnan(decimals) & ~np.isnan(singles)).any():
        decimals[left] = _through_text(singles[left])
    return decimals


def _through_text(singles: Array) -> Array:
    return np.asarray(pa.array(singles).cast(pa.string()).cast(pa.float64()))


@cache
def _compiled_rounding() -> Callable[[Array, Array, Array], None]:
    from treerules.util.kernels import kernel  # This loads numba, which is slow.

    return kernel(_round_to_shortest)


def _round_to_shortest(singles: Array, bits: Array, decimals: Array) -> None:
    """Rounds to more and more decimal places, until the single reads back. NaN is left for a number of extreme size."""
    for row in range(len(singles)):
        single = singles[row]
        exponent = int(bits[row] >> 23 & 0xFF) - 150  # Neighbouring singles are 2**exponent apart.
        decimal = 0.0 if single == 0 else math.nan
        if -66 <= exponent <= 0:
            places = (-exponent * 1233) >> 12  # At most one decimal of this length reads back. 1233/4096 is log10(2).
            for scale in POWERS_OF_TEN[places : places + 3]:
                decimal = np.rint(np.float64(single) * scale) / scale
                if np.float32(decimal) == single:
                    break
        decimals[row] = decimal
