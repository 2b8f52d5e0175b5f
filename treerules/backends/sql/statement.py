"""SQL: a CASE expression, or a SELECT, a view or a dbt model that gives decision, rule and reason."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from treerules.backends.python import literal
from treerules.backends.rendering import Connectives, of_formula, outline, template
from treerules.backends.sql.dialects import Dialect, dialect_named
from treerules.backends.sql.predicates import Predicates
from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Plan, Program
from treerules.compiler.projection import merged
from treerules.errors import OptionError, TreeRulesError
from treerules.ir.policy import Verdict, unused_prefix
from treerules.ir.sets import ValueSet
from treerules.messages import visible

STYLES = ("flat", "nested")
MOST_FLAT_RULES = 20

_SOURCE = "\0"  # Holds the table's place in a dbt model. No name or literal has this character.


def to_sql(
    program: Program,
    dialect: str = "sqlite",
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


FEW_ARMS = 50
LONG_CASE = 4000  # Characters of tests.

_WORDS = Connectives("AND", "OR", "1 = 1", "1 = 0")


class Line(NamedTuple):
    """A WHEN or, with no test, an ELSE. With no value it opens another CASE. A line alone is just its value."""

    depth: int
    test: str | None
    value: str | None
    note: str | None = None
    ends: int = 1  # How many CASEs an ELSE with a value closes.
    around: str = ""  # What goes before the CASE that an ELSE opens, or after the END that it closes.


class TooLargeError(TreeRulesError):
    """SQL that would pass a limit of its engine."""


class Cases:
    def __init__(self, program: Program, dialect: Dialect, flat: bool, qualifier: str) -> None:
        self.dialect = dialect
        self.flat = flat
        self.verdicts = program.rules.verdicts
        self.verdicts = program.rules.verdicts
        self.plan = program.flat_plan() if flat else program.plan(dialect.max_depth)
        self.predicates = Predicates(program.rules, dialect, qualifier)
        self.nothing = [Line(0, None, f"CAST(NULL AS {dialect.text_type})")]

    def lines(self, field: str) -> list[Line]:
        values = [getattr(verdict, field) for verdict in self.verdicts]
        arms = list(self._arms(self.plan if self.flat else merged(self.plan, list(map(repr, values))), field))
        if all(line.value == "NULL" for line in arms):
            return self.nothing
        guards = [
            Line(0, test, value, cause if value == "NULL" else None) for test, value, cause in self.predicates.guards()
        ]
        if (opener := self.dialect.long_case_opener) and sum(len(line.test or "") for line in arms) > LONG_CASE:
            guards.insert(0, Line(0, opener, "NULL", "never true; lets the engine compile a long CASE"))
        if self.flat and len(guards) + len(arms) - 1 > self.dialect.max_arms:
            raise TooLargeError(f"it would have more than {self.dialect.max_arms:,} arms in one CASE")
        is_long_text = len(arms) > FEW_ARMS and all(isinstance(each, str | None) for each in values)
        if self.dialect.indexes_lists and is_long_text and guards and not self.flat:
            return [*guards, *_numbered(arms)]
        return list(self._within_arm_limit([*guards, *arms]))

    def looked_up(self, field: str, lookup: str, rule: str) -> list[Line]:
        """The field, from the name of a column that already holds the rule."""
        pairs = [(each.rule, getattr(each, field)) for each in self.verdicts if getattr(each, field) is not None]
        if not pairs:
            return self.nothing
        rules, values = (",".join(map(self.dialect.result, each)) for each in zip(*pairs, strict=True))
        return [Line(0, None, lookup.format(rule=rule, rules=rules, values=values))]

    def _arms(self, plan: Plan, field: str) -> Iterator[Line]:
        present: list[frozenset[str]] = [frozenset()]  # The columns known not to be missing, at each depth.
        for depth, test, verdict in outline(plan, self.verdicts):
            value = verdict and self.dialect.result(getattr(verdict, field))
            # A flat arm is read beside its rule, so it bears the rule's id and leans on no other arm.
            note = visible(verdict.rule or "") if self.flat and test and verdict and field != "rule" else None
            yield Line(depth, self._text(test, present[depth]) if test else None, value, note)
            if test and not self.flat:
                passed, failed = _settled(test)
                present[depth:] = [present[depth] | failed, present[depth] | passed]

    def _text(self, test: Formula[ValueSet], present: frozenset[str]) -> str:
        return _WORDS.text(of_formula(test, lambda name, values: self.predicates.test(name, values, name in present)))

    def _within_arm_limit(self, lines: Iterable[Line]) -> Iterator[Line]:
        """A CASE that is full carries on in its ELSE."""
        counts = [0]  # The arms so far, at each depth.
        for line in lines:
            if line.test is None:
                yield line._replace(ends=1 + int(max(counts.pop() - 1, 0) // self.dialect.max_arms))
                continue
            if counts[-1] and not counts[-1] % self.dialect.max_arms:
                yield Line(line.depth, None, None)
            counts[-1] += 1
            yield line
            if line.value is None:
                counts.append(0)


def _numbered(arms: Sequence[Line]) -> list[Line]:
    """The arms as an ELSE that picks from a list of their values. Each shows its value in a comment."""
    values = dict.fromkeys(line.value for line in arms if line.value)
    positions = {value: str(position) for position, value in enumerate(values, 1)}
    lines = [
        line._replace(
            depth=line.depth + 1, value=positions.get(line.value or ""), note=line.value and visible(line.value)
        )
        for line in arms
    ]
    return [Line(0, None, None, around=f"[{', '.join(positions)}]["), *lines[:-1], lines[-1]._replace(around="] END")]


def _settled(test: Formula[ValueSet]) -> tuple[set[str], set[str]]:
    """The columns that cannot be missing in a row that passes the test, and in one that fails it."""
    passed = {name for name, values in test.sets.items() if not values.missing}
    return passed, set(test.sets) - passed if len(test.sets) == 1 and not test.choices else set()
