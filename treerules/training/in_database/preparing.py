"""From a stored table to labelled data: which columns take part, and their bins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.data.table import Values
from treerules.database.stored_table import DatabaseSource, StoredTable
from treerules.errors import DataError, OptionError
from treerules.ir.values import EXACT_INTEGERS, Kind
from treerules.messages import N_, _, notices, option
from treerules.training.in_database.binning import BinnedTable, Coding
from treerules.training.in_database.counting import Subset
from treerules.training.in_database.growing import StoredData
from treerules.training.in_database.source import Bins, Classes, TrainingQueries
from treerules.training.preparing import Roles, require_matches, task_of, warn_of_likely_codes
from treerules.training.screening import SAMPLE, ids_and_dates
from treerules.training.settings import Settings
from treerules.training.task import MOST_CLASSES, require_few_classes
from treerules.training.thresholds import is_whole

DEFAULT_MAX_BINS = 255
MOST_CODES = 10_000  # Of one column: its categories, or its bins.
# Quantiles come from about this many rows for each bin, and no fewer than the least.
SAMPLED_ROWS = 100
LEAST_SAMPLE = 20_000
FEW_VALUES = 100


def prepare_stored(link: DatabaseSource, target: str, settings: Settings, sample_weight: object = None) -> StoredData:
    weight = _require_countable(settings, sample_weight)
    roles = Roles.of(link.table.names, target, settings, weight)
    source = TrainingQueries(link, _usable_kinds(link.table, roles, settings), target, weight, settings.missing)
    require_matches(settings.missing, link.table.names, source.kinds, source.holds_any)
    classes = _classes(source)
    task, labels = task_of(target, classes.values, settings)
    is_class = labels >= 0
    if not is_class.all():
        notices.warning(
            _("left out the rows with no {target}: {rows:,}", target=target, rows=classes.rows[~is_class].sum())
        )
    if not (rows := int(classes.used[is_class].sum())):
        raise DataError(_("every row with a class has a weight of zero"))

    bins = _narrowed(source, _bins(source, roles, settings, rows))
    codings = [Coding.of(name, bins[name], rows, settings) for name in sorted(bins)]
    with_draws = settings.holds_rows_out or settings.test_size is not None
    binned = BinnedTable(source, codings, classes.values.take(is_class), rows, with_draws)
    if settings.method.multiway and (blank := [each.column.name for each in binned.features if each.column.optional]):
        raise OptionError(
            _(
                "{algorithm} shares a row with a blank among branches by fractional weights, which a database "
                "cannot count; use cart, or fill or drop the columns with blanks: {names}",
                algorithm=settings.algorithm,
                names=", ".join(blank),
            )
        )
    return StoredData(Subset(binned, task.learned(labels[is_class])), task, labels[is_class])


def _require_countable(settings: Settings, sample_weight: object) -> str | None:
    """Returns the column of weights."""
    if settings.method.release8:
        raise OptionError(
            _("j48 needs its rows in memory, to raise subtrees and to cut at their values; use c45 or cart")
        )
    if (settings.max_bins or 0) > MOST_CODES:
        message = N_("{option} must be at most {most:,}, not {value:,}")
        raise OptionError(_(message, option=option("max_bins"), most=MOST_CODES, value=settings.max_bins))
    if sample_weight is not None and not isinstance(sample_weight, str):
        message = N_("the rows of a database have no order, so {option} must be the name of a column")
        raise OptionError(_(message, option=option("sample_weight")))
    return sample_weight


def _usable_kinds(table: StoredTable, roles: Roles, settings: Settings) -> dict[str, Kind]:
    """In order of name, so that no hash depends on the table's order."""
    read = [name for name in table.names if name not in roles.dropped]
    kinds = {name: kind for name in sorted(read) if (kind := table.kinds[name])}
    roles.require_among(kinds)
    for name in (*roles.special[1:], *settings.numeric):
        if name in kinds and kinds[name].family not in (Kind.NUMBER, Kind.BOOLEAN):
            message = N_("{table}: column {name!r} should hold numbers, but its type is {type}")
            raise DataError(_(message, table=table.title, name=name, type=table.types[name]))
    for name in read:
        if name not in kinds:
            message = N_("left out {name}: its type is {type}; derive a number or a text from it")
            notices.warning(_(message, name=name, type=table.types[name]))
    return kinds


def _classes(source: TrainingQueries) -> Classes:
    classes = source.classes(MOST_CLASSES + 2)
    if (~classes.values.missing).sum() > MOST_CLASSES:
        require_few_classes(source.target, source.stats(source.target).distinct)
    if _is_too_long(classes.values):
        message = N_("the target {target!r} has whole numbers too long to compare exactly; cast it to text")
        raise DataError(_(message, target=source.target))
    if invalid := classes.invalid.sum():
        message = N_("sample weights must be finite and not negative, but {name!r} has others in {rows:,} rows")
        raise DataError(_(message, name=source.weight, rows=invalid))
    return classes


def _bins(source: TrainingQueries, roles: Roles, settings: Settings, rows: int) -> dict[str, Bins]:
    """A sample shows which columns to leave out, and gives quantiles. Only the others need a count of every row."""
    if not (names := [name for name in source.kinds if name not in roles.special]):
        return {}
    cap = settings.max_bins or DEFAULT_MAX_BINS
    every = max(rows // max(SAMPLED_ROWS * cap, LEAST_SAMPLE), 1)
    sample = source.link.keep(source.thinned(source.rows(names), names, every, salt=0))
    names = _screened(source, _heads(source, sample, names, every, rows), roles)

    numbers = [name for name in names if source.kinds[name].numeric and name not in settings.categorical]
    bins, whole = source.bins(sample, numbers, cap), sample if every == 1 else source.rows(names)
    if every > 1:
        bins |= source.bins(whole, [name for name in numbers if name not in bins or bins[name].exact], cap)
    if coarse := [name for name in bins if not bins[name].exact]:
        notices.info(
            _("cut at quantiles, for having more than {most:,} values: {names}", most=cap, names=", ".join(coarse))
        )
    categories = source.bins(whole, [name for name in names if name not in numbers], MOST_CODES)
    for name, each in categories.items():
        if not each.exact:
            message = N_("{name} has more than {most:,} categories, the limit in a database; group or drop it")
            raise DataError(_(message, name=name, most=MOST_CODES))
    return bins | categories


def _narrowed(source: TrainingQueries, bins: dict[str, Bins]) -> dict[str, Bins]:
    """Columns of whole numbers become INTEGER. Only the engine can tell what lies between a bin's ends."""
    whole = {name for name, each in bins.items() if is_whole(each.lows) and is_whole(each.highs)}
    unsure = sorted(name for name in whole if not bins[name].exact and source.kinds[name] is not Kind.INTEGER)
    whole -= source.with_fractions(unsure) if unsure else set()
    return {name: each.as_kind(Kind.INTEGER) if name in whole else each for name, each in bins.items()}


def _heads(source: TrainingQueries, sample: str, names: Sequence[str], every: int, rows: int) -> dict[str, Values]:
    """The values that each column has in about a thousand rows. Columns that are known to be blank are left out."""
    again = max(rows // every // SAMPLE, 1)
    found, is_whole = source.bins(source.thinned(sample, names, again, salt=1), names, MOST_CODES), every == again == 1
    if not is_whole and all(len(each.rows) < FEW_VALUES for each in found.values()):
        # A hash takes all the copies of a row or none, so it is no fair sample of a table with few different rows.
        found, is_whole = source.bins(source.rows(names), names, MOST_CODES), True
    return {
        name: _unsorted(found[name]) if name in found else Values.of_cells(source.kinds[name], [])
        for name in names
        if name in found or not is_whole
    }


def _screened(source: TrainingQueries, heads: dict[str, Values], roles: Roles) -> list[str]:
    for name in [name for name, values in heads.items() if _is_too_long(values)]:
        if name in roles.wanted:
            message = N_("{name} cannot be used: its whole numbers are too long to compare exactly; cast it to text")
            raise DataError(_(message, name=name))
        notices.warning(
            _("left out {name}: its whole numbers are too long to compare exactly; cast it to text", name=name)
        )
        del heads[name]
    left_out = ids_and_dates(heads, roles.wanted, source.stats)
    fit = {name: values for name, values in heads.items() if name not in left_out}
    warn_of_likely_codes(fit)
    return list(fit)


def _unsorted(bins: Bins) -> Values:
    """Values as rows might have them, in proportion."""
    counts = np.ceil(bins.rows * min(10 * SAMPLE / bins.rows.sum(), 1)).astype(np.int64)
    return replace(bins.lows, data=np.random.default_rng(0).permutation(np.repeat(bins.lows.data, counts)))


def _is_too_long(values: Values) -> bool:
    return values.kind is Kind.INTEGER and bool((np.abs(values.data) >= EXACT_INTEGERS).any())
