"""From a user's table to a learning problem: which rows and columns take part."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treerules.data.table import Array, TableSource, Values, missing_in, require_columns
from treerules.errors import DataError, OptionError
from treerules.ir.values import Kind
from treerules.language.limits import MOST_COLUMNS
from treerules.messages import notices, option
from treerules.training.missing_codes import point_out_likely_codes, require_matches, with_codes
from treerules.training.problem import TableProblem, checked_weights
from treerules.training.screening import unfit_columns
from treerules.training.settings import Settings
from treerules.training.task import Task
from treerules.training.thresholds import is_whole, narrowed

FEW_CLASSES = 10


class Roles(NamedTuple):
    """The columns that a user's options name."""

    special: Sequence[str]  # The target, and any weights.
    wanted: Sequence[str]  # To be learned from, whatever they look like.
    dropped: Sequence[str]

    @classmethod
    def of(cls, names: Collection[str], target: str, settings: Settings, sample_weight: object) -> "Roles":
        special = [target, sample_weight] if isinstance(sample_weight, str) else [target]
        wanted = [*settings.keep, *settings.categorical, *settings.numeric, *(settings.bins or ())]
        require_columns([*special, *wanted, *settings.drop], names)
        if len(set(names).difference(special, settings.drop)) > MOST_COLUMNS:
            raise DataError(
                f"the table has {len(names):,} columns, and a rule file at most {MOST_COLUMNS:,}; drop some"
            )
        return cls(special, wanted, [name for name in settings.drop if name not in special])

    def require_among(self, usable: Collection[str]) -> None:
        if absent := [
            name for name in (*self.special, *self.wanted) if name not in usable and name not in self.dropped
        ]:
            raise DataError(f"{absent[0]} cannot be used as it is; turn it into numbers or text")


def prepare(source: TableSource, target: str, settings: Settings, sample_weight: object = None) -> TableProblem:
    """`sample_weight` is a column's name, or a number for each row."""
    if settings.max_bins is not None:
        raise OptionError(f"{option('max_bins')} is for a table in a database; in memory every cut is tried")
    settings = replace(settings, missing=tuple(dict.fromkeys([*source.missing, *settings.missing])))
    source.require([target])
    roles = Roles.of(source.names, target, settings, sample_weight)
    kinds = dict.fromkeys(settings.categorical, Kind.TEXT)
    kinds |= dict.fromkeys([*settings.numeric, *roles.special[1:]], Kind.NUMBER)
    table = source.inferred([name for name in source.names if name not in roles.dropped], kinds, settings.missing)
    roles.require_among(table.columns)

    def occurs(codes: Mapping[str, str]) -> bool:
        return any(code in table.columns[name].blanks for name, code in codes.items())

    require_matches(settings.missing, source.names, table.columns, occurs)
    columns = {
        name: with_codes(values, missing_in(name, settings.missing, source.names))
        for name, values in table.columns.items()
        if name not in roles.special
    }
    categorical = sorted(name for name in source.categorical if name in columns and columns[name].kind.numeric)
    task, labels = task_of(target, table.columns[target], settings.with_categorical(categorical))

    filled = {name: values for name, values in columns.items() if not values.missing.all()}
    unfit = unfit_columns(filled, roles.wanted)
    columns = {name: narrowed(values) for name, values in filled.items() if name not in unfit}
    point_out_likely_codes(columns)
    weights = table.columns[sample_weight].cells() if isinstance(sample_weight, str) else sample_weight
    problem = TableProblem(
        task,
        replace(table, columns=columns),
        labels,
        None if weights is None else checked_weights(weights, table.rows),
    )
    if (blank := labels < 0).any():
        notices.warning(
            f"left out the rows with no {target}: {blank.sum():,}, from {table.locate(int(blank.argmax()))}"
        )
    unused = blank if problem.weights is None else blank | (problem.weights == 0)
    if unused.all():
        raise DataError("every row with a class has a weight of zero")
    return problem.take(np.flatnonzero(~unused)) if unused.any() else problem


def task_of(target: str, values: Values, settings: Settings) -> tuple[Task, Array]:
    """With the position of each value's class, or -1."""
    classes, labels = _whole(values).classes()
    if not classes:
        raise DataError(f"no row has a class in the target {target!r}")
    if len(classes) > FEW_CLASSES and any(isinstance(each, float) and each % 1 for each in classes):
        notices.warning(
            f"{target} looks like a measurement, but each of its {len(classes):,} values is taken as a class"
        )
    task = Task(target, classes, settings)
    task.decision()  # Bad labels are refused before the work.
    return task, labels


def _whole(target: Values) -> Values:
    """pandas makes floats of the labels 0 and 1 as soon as one is missing."""
    was_whole = target.kind.numeric and target.missing.any() and is_whole(target)
    return replace(target, kind=Kind.INTEGER) if was_whole else target
