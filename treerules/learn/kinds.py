"""The type that a column of numbers is declared with, whatever type it was stored in."""

from dataclasses import replace

import numpy as np

from treerules.ir.values import EXACT_INTEGERS, Kind
from treerules.tables.singles import as_printed
from treerules.tables.table import Array, Values

# From here up a type has no room for fractions, so being whole says nothing.
LARGEST_WHOLE = {Kind.NUMBER: EXACT_INTEGERS, Kind.FLOAT32: 2**24}
HEAD = 1000  # The first rows usually settle a question about a column.
ROUNDING_ERROR = 1e-14


def narrowed(values: Values) -> Values:
    """pandas, SAS and workbooks hold whole numbers as floats."""
    return replace(values, kind=Kind.INTEGER) if is_whole(values) else values


def is_whole(values: Values) -> bool:
    if values.kind not in LARGEST_WHOLE:
        return values.kind is Kind.INTEGER
    return not any(
        ((np.floor(numbers) < numbers) | (np.abs(numbers) >= LARGEST_WHOLE[values.kind])).any()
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
