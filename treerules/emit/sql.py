"""SQL: a CASE expression, or a SELECT, a view or a dbt model that gives decision, rule and reason."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from treerules.compiler.plan import Program
from treerules.emit.cases import Cases, TooLargeError
from treerules.emit.dialects import Dialect, dialect_named
from treerules.emit.python import literal
from treerules.emit.rendering import template
from treerules.errors import OptionError, TreeRulesError
from treerules.ir.rules import Verdict, unused_prefix

STYLES = ("flat", "nested")
MOST_FLAT_RULES = 20

_SOURCE = "\0"  # Holds the table's place in a dbt model. No name or literal has this character.


def to_sql(
    program: Program,
    dialect: str,
    style: str | None = None,
    table: str | None = None,
    view: str | None = None,
    dbt: bool = False,
    prefix: str = "",
) -> str:
    if style not in (None, *STYLES):
        raise OptionError(f"there is no SQL style {style!r}; use flat or nested")
    if table is None and (view is not None or dbt or prefix):
        raise OptionError("a view, a dbt model or a prefix needs the table to read: name it with --table")
    if dbt and view is not None:
        raise OptionError("dbt makes the view itself: leave out --view or --dbt")
    spoken = dialect_named(dialect)
    statement = _Statement(
        program,
        spoken,
        source=None if table is None else _SOURCE if dbt else quoted_table(table, spoken),
        view=None if view is None else quoted_table(view, spoken),
        added=[spoken.quoted(name) for name in added_columns(program.rules.columns, prefix)],
    )
    text = statement.text(style)
    return _dbt_model(text, table) if dbt and table is not None else text


def added_columns(taken: Iterable[str], prefix: str = "") -> list[str]:
    """Names for decision, rule and reason that clash with none of those taken."""
    prefix = unused_prefix(taken, Verdict._fields, prefix)
    return [prefix + field for field in Verdict._fields]


def table_parts(table: str) -> list[str]:
    """`schema.table` as its names. One that has a dot of its own goes in backticks."""
    try:
        parts = next(csv.reader([table], delimiter=".", quotechar="`", strict=True))
    except csv.Error:
        parts = []
    if not parts or not all(parts):
        raise OptionError(f"{table!r} is not the name of a table; write it like applications or risk.applications")
    return parts


def quoted_table(table: str, dialect: Dialect) -> str:
    return ".".join(map(dialect.quoted, table_parts(table)))


@dataclass(frozen=True)
class _Statement:
    """Its names are quoted. With no source it is a bare expression."""

    program: Program
    dialect: Dialect
    source: str | None
    view: str | None
    added: list[str]

    def text(self, style: str | None) -> str:
        """In the first layout that the style allows and the engine can take."""
        is_short = len(self.program.rules.written) <= MOST_FLAT_RULES
        layouts = ["flat"] if style == "flat" else ["flat"] * (is_short and not style) + ["nested", "compact"]
        for layout in layouts:
            try:
                return self._laid_out(layout)
            except TooLargeError as error:
                cause = error
        way_out = "use --style nested" if style == "flat" else "try fmt --simplify, or a smaller tree"
        raise TreeRulesError(f"the {style or 'nested'} SQL is too large for {self.dialect.name}: {cause}; {way_out}")

    def _laid_out(self, layout: str) -> str:
        dialect, step = self.dialect, "" if layout == "compact" else "  "
        cases = Cases(self.program, dialect, layout == "flat", "" if self.source is None else "t.")
        if self.source is None:
            text = template("case.sql").render(lines=cases.lines("decision"), step=step, margin="", ending="").rstrip()
        else:
            decision, rule, reason = self.added
            derived = cases.lines
            if dialect.lookup and layout == "compact":
                derived = partial(cases.looked_up, lookup=dialect.lookup, rule=rule)
            fields = {decision: derived("decision"), rule: cases.lines("rule"), reason: derived("reason")}
            text = template("select.sql").render(
                fields=fields, step=step, source=self.source, view=self.view, clash=dialect.clash
            )
        if (size := len(text.encode())) > dialect.max_bytes:
            raise TooLargeError(f"it would have {size:,} bytes, and the limit is {dialect.max_bytes:,}")
        if self.view and len(text) > dialect.max_view_characters:
            raise TooLargeError(f"it would have {len(text):,} characters, and a view {dialect.max_view_characters:,}")
        return text


def _dbt_model(select: str, table: str) -> str:
    """A model is a Jinja template, so whatever Jinja would read or change in users' text is quoted for it."""
    parts = table_parts(table)
    if len(parts) > 2:
        raise OptionError(f"dbt has no name like {table!r}; give a model, or a source as SOURCE.TABLE")
    call = f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(literal, parts))})"
    return re.sub(
        rf"{_SOURCE}|\{{(?=[{{%#\r])|\r",
        lambda match: "{{ " + (call if match[0] == _SOURCE else literal(match[0])) + " }}",
        select,
    )
