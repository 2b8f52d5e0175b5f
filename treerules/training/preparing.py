"""From a user's table to labelled data: which rows and columns take part, and which codes stand for a blank."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from treerules.data.table import Array, TableSource, Values, missing_in, require_columns, whole_classes
from treerules.errors import DataError, OptionError
from treerules.ir.values import Kind, Value, number_text
from treerules.language.limits import MOST_COLUMNS
from treerules.messages import N_, _, nearest, notices, option
from treerules.training.screening import ids_and_dates
from treerules.training.settings import Settings
from treerules.training.task import MemoryData, Task, checked_weights
from treerules.training.thresholds import is_whole, narrowed

FEW_CLASSES = 10

# For guessing which numbers are codes for a blank.
_NINES = re.compile(r"-9+|99+")
MANY_VALUES = 10
MOST_NEGATIVE_CODES = 3  # Such as -9, -8 and -7.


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
            message = N_("the table has {count:,} columns, and a rule file at most {most:,}; drop some")
            raise DataError(_(message, count=len(names), most=MOST_COLUMNS))
        return cls(special, wanted, [name for name in settings.drop if name not in special])

    def require_among(self, usable: Collection[str]) -> None:
        for name in (*self.special, *self.wanted):
            if name not in usable and name not in self.dropped:
                raise DataError(_("{name} cannot be used as it is; turn it into numbers or text", name=name))


def prepare(source: TableSource, target: str, settings: Settings, sample_weight: object = None) -> MemoryData:
    """`sample_weight` is a column's name, or a number for each row."""
    if settings.max_bins is not None:
        raise OptionError(
            _("{option} is for a table in a database; in memory every cut is tried", option=option("max_bins"))
        )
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
        name: _with_codes(values, missing_in(name, settings.missing, source.names))
        for name, values in table.columns.items()
        if name not in roles.special
    }
    categorical = sorted(name for name in source.categorical if name in columns and columns[name].kind.numeric)
    task, labels = task_of(target, table.columns[target], settings.with_categorical(categorical))

    filled = {name: values for name, values in columns.items() if not values.missing.all()}
    left_out = ids_and_dates(filled, roles.wanted)
    columns = {name: narrowed(values) for name, values in filled.items() if name not in left_out}
    warn_of_likely_codes(columns)
    weights = table.columns[sample_weight].cells() if isinstance(sample_weight, str) else sample_weight
    labelled = MemoryData(
        task,
        replace(table, columns=columns),
        labels,
        None if weights is None else checked_weights(weights, table.rows),
    )
    if (blank := labels < 0).any():
        first = table.locate(int(blank.argmax()))
        message = N_("left out the rows with no {target}: {rows:,}, from {first}")
        notices.warning(_(message, target=target, rows=blank.sum(), first=first))
    unused = blank if labelled.weights is None else blank | (labelled.weights == 0)
    if unused.all():
        raise DataError(_("every row with a class has a weight of zero"))
    return labelled.take(np.flatnonzero(~unused)) if unused.any() else labelled


def task_of(target: str, values: Values, settings: Settings) -> tuple[Task, Array]:
    """The task, and each value's label: the position of its class, or -1 for a blank."""
    classes, labels = values.classes()
    if values.missing.any() and is_whole(values):
        classes = cast(list[Value], whole_classes(classes))
    if not classes:
        raise DataError(_("no row has a class in the target {target!r}", target=target))
    if len(classes) > FEW_CLASSES and any(isinstance(each, float) and each % 1 for each in classes):
        message = N_("{target} looks like a measurement, but each of its {count:,} values is taken as a class")
        notices.warning(_(message, target=target, count=len(classes)))
    task = Task(target, classes, settings)
    task.decision()  # Bad labels are refused before the work.
    return task, labels


def _with_codes(values: Values, codes: Sequence[str]) -> Values:
    """The user's codes are recorded even in a column that does not hold them yet."""
    return replace(values, blanks=codes).with_blanks(values.blanks)


def require_matches(
    missing: Sequence[str], names: Collection[str], read: Collection[str], occurs: Callable[[Mapping[str, str]], bool]
) -> None:
    """Refuse a COL=CODE that matches no cell, and warn of a bare CODE that matches none.

    `names` are all the table's columns, and `read` those in use. `occurs` tells whether any given column has its code.
    """
    for text in missing:
        codes = {name: code for name in read for code in missing_in(name, [text], names)}
        if not codes or occurs(codes):
            continue
        if "=" not in text:
            notices.warning(_("no cell holds {code}; it is recorded as a code for a blank all the same", code=text))
            continue
        name, given = text.partition("=")[0], f"{option('missing')} {text}"
        if text not in codes.values():
            raise OptionError(_("{given} matches no cell", given=given))
        if similar := nearest(name, names):
            message = N_("{given} matches no cell: there is no column {name!r} (it has {similar!r})")
            raise OptionError(_(message, given=given, name=name, similar=similar))
        raise OptionError(_("{given} matches no cell: there is no column {name!r}", given=given, name=name))


def warn_of_likely_codes(columns: Mapping[str, Values]) -> None:
    for name, values in columns.items():
        for code in _likely_codes(values.data) if values.kind.numeric and len(values.data) else ():
            notices.warning(
                _(
                    "{name} holds {code}, which looks like a code for a blank; "
                    "if it is one, give --missing {name}={code}",
                    name=name,
                    code=code,
                )
            )


def _likely_codes(numbers: Array) -> list[str]:
    """Sentinel values: a minimum or maximum such as -1 or 9999 that repeats, and lies far from the other values."""
    codes = []
    for end in (np.fmin.reduce(numbers), np.fmax.reduce(numbers)):
        text = number_text(float(end))
        if (end == -1 or _NINES.fullmatch(text)) and (numbers == end).sum() > 1:
            others = np.unique(numbers[(numbers != end) & ~np.isnan(numbers)])
            if len(others) and _lies_apart(end, others):
                codes.append(text)
    return codes


def _lies_apart(end: float, others: Array) -> bool:
    if end == -1:  # Among a few values, -1 is as likely to be one more.
        return bool(others[0] >= 0 and len(others) > MANY_VALUES)
    if end < 0 <= others[-1] and (others < 0).sum() < MOST_NEGATIVE_CODES:
        return True
    return bool(len(others) > 1 and np.abs(others - end).min() > np.ptp(others))
