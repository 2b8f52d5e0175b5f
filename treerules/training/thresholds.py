"""Where to cut between neighbouring values, and the type of number, which decides where a cut can lie."""

from dataclasses import replace

import numpy as np

from treerules.data.float32 import as_printed
from treerules.data.table import Array, Values
from treerules.ir.values import Kind, cuts_around

# A cut may lie this share of the gap away from the midpoint.
TOLERANCE = 0.01
# Powers of ten are exact doubles up to here, so scaling by one gives the nearest double to the decimal.
EXACT_POWERS = 22
HEAD = 1000  # The first rows usually settle a question about a column.
ROUNDING_ERROR = 1e-14


def short_cuts(low: Array, high: Array) -> Array:
    """For each pair, the shortest decimal near the midpoint, with `low <= cut < high`."""
    with np.errstate(all="ignore"):
        middle = np.where(np.isinf(high), low, np.where(np.isinf(low), np.floor(high) - 1, low / 2 + high / 2))
        middle = np.nan_to_num(middle, nan=0.0, posinf=0.0, neginf=0.0)
        cuts = np.where((low <= middle) & (middle < high), middle, np.nextafter(high, -np.inf))
        slack = np.nan_to_num((high - low) * TOLERANCE, posinf=0.0)
        finest = np.clip(np.ceil(-np.log10(slack)), -EXACT_POWERS, EXACT_POWERS)
        for decimals in (finest, finest - 1, finest - 2):
            scale = 10.0 ** np.abs(decimals)
            rounded = np.where(decimals < 0, np.rint(middle / scale) * scale, np.rint(middle * scale) / scale)
            fits = (np.abs(rounded - middle) <= slack) & (low <= rounded) & (rounded < high)
            cuts = np.where(fits, rounded, cuts)
    return cuts + 0.0


def observed_cuts(low: Array, high: Array, values: Array) -> Array:
    """For each pair, the largest of the values that is not above the midpoint, unless it shows a rounding error."""
    values = np.unique(values[~np.isnan(values)])
    short = short_cuts(low, high)
    middle = short.copy()
    finite = np.isfinite(low) & np.isfinite(high)
    middle[finite] = np.minimum(
        np.nextafter(low[finite] / 2 + high[finite] / 2, np.inf), np.nextafter(high[finite], -np.inf)
    )
    cuts = np.maximum(values[values.searchsorted(middle, side="right") - 1], low) + 0.0
    return np.where([_shows_rounding_error(cut) for cut in cuts.tolist()], short, cuts)


def _shows_rounding_error(number: float) -> bool:
    """Such as 123456.78000000001."""
    return number != float(f"{number:.15g}") == float(f"{number:.11g}")


def cuts_for(kind: Kind, low: Array, high: Array, cuts: Array) -> Array:
    """The cuts between `low` and `high`, moved to where a column of this kind can be cut."""
    if kind is Kind.INTEGER:
        return np.floor(cuts)
    if kind is Kind.FLOAT32:
        with np.errstate(over="ignore"):
            cuts = np.where(cuts.astype(np.float32) < high.astype(np.float32), cuts, low)
        return np.array([cuts_around(cut, kind)[1] for cut in cuts.tolist()])
    return cuts


def largest_whole(kind: Kind) -> int:
    """From here up a type of number has no room for fractions, so being whole says nothing."""
    return 1 << (kind.type.bits or 0)


def narrowed(values: Values) -> Values:
    """As INTEGER if every number is whole. pandas, SAS and workbooks hold whole numbers as floats."""
    return replace(values, kind=Kind.INTEGER) if is_whole(values) else values


def is_whole(values: Values) -> bool:
    if values.kind is Kind.INTEGER or not values.kind.numeric:
        return values.kind is Kind.INTEGER
    return not any(
        ((np.floor(numbers) < numbers) | (np.abs(numbers) >= largest_whole(values.kind))).any()
        for numbers in (values.data[:HEAD], values.data)
    )


def denoised(values: Values) -> Values:
    """Short decimals with rounding errors, such as 0.30000000000000004, become FLOAT32, where that is 0.3."""
    if values.kind is not Kind.NUMBER:
        return values
    for numbers in (values.data[:HEAD], values.data):
        decimals = _in_single_precision(numbers)
        if not np.allclose(numbers, decimals, rtol=ROUNDING_ERROR, atol=0, equal_nan=True):
            return values
    is_clean = np.array_equal(values.data, decimals, equal_nan=True)
    return values if is_clean else replace(values, kind=Kind.FLOAT32, data=decimals)


def _in_single_precision(numbers: Array) -> Array:
    with np.errstate(over="ignore"):
        return as_printed(numbers.astype(np.float32))
