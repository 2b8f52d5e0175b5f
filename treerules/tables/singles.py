"""Single-precision numbers, which stand for the decimals that they print as: a stored 0.3 is 0.3."""

import numpy as np
import pyarrow as pa

from treerules.tables.table import Array


def as_printed(singles: Array) -> Array:
    """Each number's shortest decimal, as a double."""
    return np.asarray(pa.array(singles).cast(pa.string()).cast(pa.float64()))
