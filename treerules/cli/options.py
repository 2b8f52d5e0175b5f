"""Options that several commands share, so that each has one name and one description."""

import csv
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import reduce
from typing import Any, TypeVar, overload

import click

from treerules.data.options import TableFile
from treerules.errors import OptionError
from treerules.messages import LANGUAGES, _
from treerules.training.settings import ALGORITHMS, CRITERIA, FALLBACKS, PRUNINGS, algorithm_name

F = TypeVar("F", bound=Callable[..., Any])

_TABLE_OPTIONS = [field.name for field in fields(TableFile) if field.kw_only]

rules_file = click.argument("rules")
output = click.option("-o", "--output", metavar="FILE", help=_("Write here instead of to standard output."))
as_json = click.option("--json", "as_json", is_flag=True, help=_("Report in JSON."))
lang = click.option("--lang", type=click.Choice(LANGUAGES), help=_("By default, the language of the column names."))
table = click.option("--table", metavar="NAME", help=_("Write the SQL as a SELECT over this table."))
data = click.option("--data", metavar="FILE", help=_("A table of real rows to run too."))
rules_files = click.argument("rules", nargs=-1, required=True)
show_all = click.option("--all", "show_all", is_flag=True, help=_("List everything, however much there is."))
outcome = click.option(
    "--target", metavar="COL", help=_("The true outcome. By default, the column that the rules were trained on.")
)
positive = click.option("--positive", metavar="CLASS", help=_("The bad class. By default as trained, or the rarest."))


def _names(context: click.Context, option: click.Option, text: str | None) -> list[str] | None:
    return None if text is None else next(csv.reader([text if "," in text else text.replace("，", ",")]), [])


_READING = [
    click.option("--encoding", metavar="NAME", help=_("The table's encoding. By default it is detected.")),
    click.option("--delimiter", metavar="CHAR|tab|space", help=_("What parts the cells. By default it is detected.")),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help=_("The table's decimal mark, where 12.000 is unclear.")
    ),
    click.option("--sheet", metavar="NAME|N", help=_("The workbook's sheet. By default, the one with the columns.")),
    click.option("--header/--no-header", default=None, help=_("Whether the first row is names. With none: x0, x1…")),
    click.option("--names", metavar="COL,COL", callback=_names, help=_("The columns of a table with no header.")),
    click.option("--all-rows", is_flag=True, default=None, help=_("Take rows that look like units or totals as data.")),
    click.option("--missing", metavar="[COL=]TEXT", multiple=True, help=_("A cell that means a blank. Repeatable.")),
]


def _pairs(key: Callable[[str], Any], value: Callable[[str], Any]) -> Callable[..., Any]:
    """Reads a repeated KEY=VALUE option into a dict."""

    def read(context: click.Context, option: click.Option, texts: tuple[str, ...]) -> Any:
        if texts == ("balanced",):
            return texts[0]
        try:
            parts = [text.replace("＝", "=").split("=", 1) if key is float else text.rsplit("=", 1) for text in texts]
            pairs = {key(left): value(right) for left, right in parts}
        except ValueError as error:
            raise click.BadParameter(
                _("write it as {metavar}, with plain numbers such as 0.3", metavar=option.metavar)
            ) from error
        if len(pairs) < len(texts):
            raise click.BadParameter(_("the same one is given twice"))
        return pairs or None

    return read


def _size(text: str) -> int | float | str:
    try:
        return text if text in ("sqrt", "log2") else int(text) if text.isdigit() else float(text)
    except ValueError as error:
        raise click.BadParameter(_("{text!r} is no count, and no share such as 0.05", text=text)) from error


def _edges(text: str) -> list[float]:
    edges = [float(each) for each in text.replace("，", ",").split(",")]
    if edges != sorted(set(edges)) or re.search(r",0\d", text):
        raise click.BadParameter(_("{text}: edges must rise, and have no thousands separators", text=text))
    return edges


class _Algorithm(click.Choice[str]):
    """C4.5 is c45."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return algorithm_name(str(choice))


ALGORITHM = _Algorithm(list(ALGORITHMS))

target = click.option("--target", metavar="COL", required=True, help=_("The column to decide."))
algorithm = click.option("--algorithm", type=ALGORITHM, help=_("The default is cart."))
test_size = click.option("--test-size", type=float, metavar="SHARE", help=_("Hold these rows out for the summary."))

_RATES = [
    click.option("--positive", metavar="CLASS", help=_("The class whose rate the cutoffs are for.")),
    click.option(
        "--cutoff",
        metavar="RATE=DECISION",
        multiple=True,
        callback=_pairs(float, str),
        help=_("Decide so from this rate up. Repeat it, once for 0."),
    ),
    click.option("--score", metavar="CLASS", help=_("Give this class's probability instead of a decision.")),
]

_LEARNING = [
    click.option(
        "--criterion", type=click.Choice(CRITERIA), help=_("By default gini for cart, and otherwise entropy.")
    ),
    click.option("--max-depth", type=int, metavar="N", help=_("The most splits on a path.")),
    click.option("--min-samples-leaf", type=_size, metavar="N|SHARE", help=_("The fewest training rows in a leaf.")),
    click.option("--min-samples-split", type=_size, metavar="N|SHARE", help=_("The fewest training rows to split.")),
    click.option("--min-weight-fraction-leaf", type=float, metavar="SHARE", help=_("The least weight in a leaf.")),
    click.option("--max-features", type=_size, metavar="N|SHARE|sqrt|log2", help=_("Columns drawn at each node.")),
    click.option("--random-state", type=int, metavar="N", help=_("Seeds the folds and the draws. The default is 0.")),
    click.option("--prune", type=click.Choice(PRUNINGS), help=_("By default, the algorithm's own way.")),
    click.option("--ccp-alpha", type=float, metavar="X", help=_("Prune at this price, without cross-validation.")),
    click.option(
        "--confidence", type=float, metavar="X", help=_("For pessimistic pruning; less than 0.25 prunes more.")
    ),
    click.option("--max-rules", type=int, metavar="N", help=_("Prune further, to this many rules.")),
    click.option(
        "--class-weight",
        metavar="balanced|CLASS=WEIGHT",
        multiple=True,
        callback=_pairs(str, float),
        help=_("Make a class count for more. Repeatable."),
    ),
    click.option("--sample-weight", metavar="COL", help=_("The column of row weights.")),
    *_RATES,
    click.option("--else", "else_", metavar="DECISION", help=_("The decision for a value never seen in training.")),
    click.option("--fallback", type=click.Choice(FALLBACKS), help=_("Or give such a row its node's majority class.")),
    click.option("--drop", metavar="COL", multiple=True, help=_("Leave this column out. Repeatable.")),
    click.option(
        "--keep",
        metavar="COL",
        multiple=True,
        help=_("Use this column, even if it looks like an id or a date. Repeatable."),
    ),
    click.option(
        "--categorical",
        metavar="COL",
        multiple=True,
        help=_("Read this column's cells as categories, even 3 or NA. Repeatable."),
    ),
    click.option(
        "--numeric", metavar="COL", multiple=True, help=_("Read this column as numbers, even 007. Repeatable.")
    ),
    click.option(
        "--bins",
        metavar="COL=EDGE,EDGE",
        multiple=True,
        callback=_pairs(str, _edges),
        help=_("For id3: a number column's bins. Repeatable."),
    ),
    click.option("--n-bins", type=int, metavar="N", help=_("For id3: quantile bins for the others. The default is 4.")),
]


def _all_of(options: list[Any]) -> Callable[[F], F]:
    return lambda command: reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


reading = _all_of(_READING)
stored = _all_of(
    [
        click.option(
            "--database", metavar="URL", help=_("Count the rows in DuckDB, PostgreSQL or Spark, with no file.")
        ),
        click.option("--table", metavar="NAME", help=_("The table there or, with duckdb://, Parquet files.")),
    ]
)
rates = _all_of(_RATES)
learning = _all_of(_LEARNING)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set, but for those of reading a table. The defaults of the rest live in one place."""
    return {name: value for name, value in options.items() if value not in (None, ()) and name not in _TABLE_OPTIONS}


@overload
def table_file(path: str, options: Mapping[str, Any]) -> TableFile: ...
@overload
def table_file(path: str | None, options: Mapping[str, Any]) -> TableFile | None: ...
def table_file(path: str | None, options: Mapping[str, Any]) -> TableFile | None:
    chosen = {name: options[name] for name in _TABLE_OPTIONS if options[name] is not None}
    if path is None and (unused := [name for name, value in chosen.items() if value != ()]):
        raise OptionError(
            _("--{value} is for reading a table's file, and none is given", value=unused[0].replace("_", "-"))
        )
    return None if path is None else TableFile(path, **chosen)


def require_rows(data: str | None, options: Mapping[str, Any]) -> None:
    if data is None and options["database"] is None:
        raise click.UsageError(_("Missing argument 'DATA'. Or else give --database and --table."))
