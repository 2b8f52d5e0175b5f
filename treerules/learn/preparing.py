"""From a user's table to a learning problem: which rows and columns take part."""

from dataclasses import replace

import numpy as np

from treerules.errors import DataError, notices
from treerules.ir.values import Kind
from treerules.learn.blanks import blanked
from treerules.learn.problem import Problem, checked_weights
from treerules.learn.screening import unfit_because
from treerules.learn.settings import Settings
from treerules.tables.sources import TableSource
from treerules.tables.table import Table, Values, require_columns

FEW_CLASSES = 10


def prepare(source: TableSource, target: str, settings: Settings, sample_weight: object = None) -> Problem:
    """`sample_weight` is a column's name, or a number for each row."""
    roles = [target, sample_weight] if isinstance(sample_weight, str) else [target]
    wanted = [*settings.keep, *settings.categorical, *settings.numeric, *(settings.bins or ())]
    require_columns([*roles, *wanted, *settings.drop], source.names)
    kinds = dict.fromkeys([target, *settings.categorical], Kind.TEXT) | dict.fromkeys(
        [*settings.numeric, *roles[1:]], Kind.NUMBER
    )
    table = source.inferred([name for name in source.names if name in roles or name not in settings.drop], kinds)
    if absent := [name for name in (*roles, *wanted) if name not in table.columns and name not in settings.drop]:
        raise DataError(f"{absent[0]} cannot be used as it is; turn it into numbers or text")
    columns = {name: blanked(values, settings.missing) for name, values in table.columns.items() if name not in roles}

    weights = table.columns[sample_weight].cells() if isinstance(sample_weight, str) else sample_weight
    classes, labels = _whole(blanked(table.columns[target], settings.missing)).classes()
    if not classes:
        raise DataError(f"no row has a class in the target {target!r}")
    problem = Problem(
        Table(_screened(columns, set(wanted)), table.rows, table.locate),
        target,
        classes,
        labels,
        None if weights is None else checked_weights(weights, table.rows),
        settings.with_categorical(
            sorted(name for name in source.categorical if name in columns and columns[name].kind.numeric)
        ),
    )
    if (blank := labels < 0).any():
        notices.warning(
            f"left out the rows with no {target}: {blank.sum():,}, from {table.locate(int(blank.argmax()))}"
        )
    if len(classes) > FEW_CLASSES and any(isinstance(each, float) and each % 1 for each in classes):
        notices.warning(
            f"{target} looks like a measurement, but each of its {len(classes):,} values is taken as a class"
        )
    unused = blank if problem.weights is None else blank | (problem.weights == 0)
    if unused.all():
        raise DataError("every row with a class has a weight of zero")
    return problem.take(np.flatnonzero(~unused)) if unused.any() else problem


def _whole(target: Values) -> Values:
    """pandas makes floats of the labels 0 and 1 as soon as one is missing."""
    present = target.data[~target.missing]
    was_whole = (
        target.kind is Kind.NUMBER
        and len(present) < len(target.data)
        and (np.abs(present) < 2**53).all()
        and not (present % 1).any()
    )
    return replace(target, kind=Kind.INTEGER) if was_whole else target


def _screened(columns: dict[str, Values], wanted: set[str]) -> dict[str, Values]:
    """Without ids and dates, unless that would leave nothing."""
    filled = {name: values for name, values in columns.items() if not values.missing.all()}
    unfit = {
        name: why for name, values in filled.items() if name not in wanted and (why := unfit_because(name, values))
    }
    if len(unfit) == len(filled):
        return filled
    for name, why in unfit.items():
        notices.warning(f"left out {name}: {why}; --keep keeps it")
    return {name: values for name, values in filled.items() if name not in unfit}
