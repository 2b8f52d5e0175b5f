"""Figures for the groups of a protected column. Many numbers, such as ages, are put in bands."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from treerules.compiler.plan import Program
from treerules.data.table import TableSource
from treerules.data.text.cells import is_number
from treerules.errors import DataError
from treerules.evaluate.counting import MOST_LABELS, Counts
from treerules.evaluate.evaluation import Evaluation, Figures
from treerules.ir.values import Value, number_text
from treerules.messages import _

MOST_UNBANDED = 12
BANDS = 6
MOST_NUMBERS = 1_000_000


def evaluate_groups(
    program: Program, source: TableSource, column: str, target: str | None, positive: Value | None
) -> Evaluation:
    figures = Figures(program, source, target, positive, column, most_segments=MOST_NUMBERS)
    groups = figures.segments()
    numbers = {name: counts for name, counts in groups.items() if is_number(str(name))}
    if len(numbers) > MOST_UNBANDED and 2 * len(numbers) > len(groups):
        groups = _banded(numbers) | {name: counts for name, counts in groups.items() if name not in numbers}
    if len(groups) > MOST_LABELS:
        raise DataError(
            _(
                "{column} has more than {most_labels:,} values, too many to be groups",
                column=column,
                most_labels=MOST_LABELS,
            )
        )
    return replace(figures.stacked(groups), by=column)


def _banded(groups: dict[Value | None, Counts]) -> dict[Value | None, Counts]:
    """Neighbouring numbers joined into bands of about as many rows."""
    total, before, places = sum(each.total() for each in groups.values()), 0, {}
    for name, counts in groups.items():
        places[name], before = before * BANDS // total, before + counts.total()
    bands: dict[Value | None, Counts] = {}
    for _band, run in groupby(groups, places.__getitem__):
        names = list(run)
        ends = dict.fromkeys(number_text(float(str(each))) for each in (names[0], names[-1]))
        bands[" – ".join(ends)] = Counter({key: rows for name in names for key, rows in groups[name].items()})
    return bands
