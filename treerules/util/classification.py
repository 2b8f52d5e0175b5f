"""Figures from a confusion matrix, which has a row for each decision and a column for each class.

Row i is the decision for class i. Any further rows are decisions that are no class, and so are never right.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def accuracy(confusion: NDArray[Any]) -> float:
    """The share of all rows that get their own class, or NaN if there are no rows."""
    total = confusion.sum(axis=0).sum()
    return float(confusion.trace() / total) if total else np.nan


def recall(confusion: NDArray[Any]) -> NDArray[np.float64]:
    """For each class, the share of its rows that get it, or NaN if it has no rows."""
    totals = confusion.sum(axis=0)
    return np.asarray(confusion.diagonal() / np.where(totals, totals, np.nan))
