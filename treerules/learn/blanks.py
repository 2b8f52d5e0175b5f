"""The codes that stand for a blank, such as -9999."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from treerules.ir.values import Kind, Value
from treerules.tables.table import Values


def codes_for(kind: Kind, missing: Sequence[str]) -> tuple[Value, ...]:
    """The codes that a column of this kind could hold."""
    if not kind.numeric:
        return tuple(missing) if kind is Kind.TEXT else ()
    numbers = []
    for text in missing:
        with suppress(ValueError):
            if "_" not in text and math.isfinite(number := float(text)):
                numbers.append(number + 0.0)
    return tuple(dict.fromkeys(numbers))


def blanked(values: Values, missing: Sequence[str]) -> Values:
    if not (codes := codes_for(values.kind, missing)):
        return values
    if values.kind is Kind.TEXT:
        return Values.of_texts(values.data, (None if text in codes else text for text in values.texts))
    return replace(values, data=np.where(np.isin(values.data, codes), np.nan, values.data))
