"""INT96, the times of Spark, Hive and Impala, which no type of Arrow's holds in full.

In microseconds they lose three digits. In nanoseconds, those outside the years 1677 to 2262 wrap around, but keep
their last digits. The two readings together are exact.
"""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_LAST_MICROSECOND = 2**63 // 1000 - 1  # That nanoseconds can count to.


def exact_type(readings: Iterable[tuple[Any, Any]]) -> Any:
    """For a column that microseconds cannot hold: nanoseconds if they can, or else text."""
    is_fine = is_far = False
    for coarse, fine in readings:
        is_fine |= bool(pc.max(_last_digits(coarse, fine)).as_py())
        is_far |= (pc.max(pc.abs(coarse.cast(pa.int64()))).as_py() or 0) > _LAST_MICROSECOND
    if not is_fine:
        return None
    return pa.string() if is_far else pa.timestamp("ns")


def with_nanoseconds(coarse: Any, fine: Any, kind: Any) -> Any:
    if kind != pa.string():
        return fine
    digits = pc.utf8_lpad(_last_digits(coarse, fine).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(coarse.cast(pa.string()), digits, "")


def _last_digits(coarse: Any, fine: Any) -> Any:
    """This arithmetic wraps around as the reading did."""
    return pc.subtract(fine.cast(pa.int64()), pc.multiply(coarse.cast(pa.int64()), 1000))
