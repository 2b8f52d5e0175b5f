"""SQL: a CASE expression, or a SELECT, a view or a dbt model that gives decision, rule and reason."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from treerules.backends.python import literal
from treerules.backends.rendering import Connectives, of_formula, plan_lines, template
from treerules.backends.sql.dialects import Dialect, dialect_named
from treerules.backends.sql.predicates import Predicates
from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Plan, Program
from treerules.compiler.projection import merged
from treerules.errors import OptionError, TreeRulesError
from treerules.ir.policy import Verdict, unused_prefix
from treerules.ir.sets import ValueSet
from treerules.messages import _, visible

STYLES = ("flat", "nested")
MOST_FLAT_RULES = 20
FEW_ARMS = 50
LONG_CASE = 4000  # Characters of tests.

_WORDS = Connectives("AND", "OR", "1 = 1", "1 = 0")
_SOURCE = "\0"  # Holds the table's place in a dbt model. No name or literal has this character.


class _TooLargeError(TreeRulesError):
    """SQL that would pass a limit of its engine."""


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
        raise OptionError(_("there is no SQL style {style!r}; use flat or nested", style=style))
    if table is None and (view is not None or dbt or prefix):
        raise OptionError(_("a view, a dbt model or a prefix needs the table to read: name it with --table"))
    if dbt and view is not None:
        raise OptionError(_("dbt makes the view itself: leave out --view or --dbt"))
    engine = dialect_named(dialect)
    statement = _Statement(
        program,
        engine,
        source=None if table is None else _SOURCE if dbt else quoted_table(table, engine),
        view=None if view is None else quoted_table(view, engine),
        added=[engine.quoted(name) for name in added_columns(program.rules.columns, prefix)],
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
        raise OptionError(
            _("{table!r} is not the name of a table; write it like applications or risk.applications", table=table)
        )
    return parts


def quoted_table(table: str, dialect: Dialect) -> str:
    return ".".join(map(dialect.quoted, table_parts(table)))


@dataclass(frozen=True)
class _Statement:
    """`source`, `view` and `added` are quoted already. With no source it is a bare expression."""

    program: Program
    dialect: Dialect
    source: str | None
    view: str | None
    added: list[str]

    def text(self, style: str | None) -> str:
        """In the first layout that the style allows and the engine can take."""
        layouts = ["flat"] if style == "flat" else ["nested", "compact"]
        if style is None and len(self.program.rules.written) <= MOST_FLAT_RULES:
            layouts.insert(0, "flat")
        for layout in layouts:
            try:
                return self._laid_out(layout)
            except _TooLargeError as error:
                cause = error
        if style == "flat":
            message = _("the flat SQL is too large for {dialect}: {cause}; use --style nested")
        else:
            message = _("the nested SQL is too large for {dialect}: {cause}; try fmt --simplify, or a smaller tree")
        raise TreeRulesError(message.format(dialect=self.dialect.name, cause=cause))

    def _laid_out(self, layout: str) -> str:
        dialect, step = self.dialect, "" if layout == "compact" else "  "
        cases = _Cases(self.program, dialect, layout == "flat", "" if self.source is None else "t.")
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
        if (size := len(text.encode())) > (limit := dialect.max_bytes):
            raise _TooLargeError(_("it would have {size:,} bytes, and the limit is {limit:,}", size=size, limit=limit))
        if self.view and (size := len(text)) > (limit := dialect.max_view_characters):
            raise _TooLargeError(_("it would have {size:,} characters, and a view {limit:,}", size=size, limit=limit))
        return text


def _dbt_model(select: str, table: str) -> str:
    """A model is a Jinja template, so whatever Jinja would read or change in users' text is quoted for it."""
    parts = table_parts(table)
    if len(parts) > 2:
        raise OptionError(_("dbt has no name like {table!r}; give a model, or a source as SOURCE.TABLE", table=table))
    call = f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(literal, parts))})"
    return re.sub(
        rf"{_SOURCE}|\{{(?=[{{%#\r])|\r",
        lambda match: "{{ " + (call if match[0] == _SOURCE else literal(match[0])) + " }}",
        select,
    )


class _Line(NamedTuple):
    """A WHEN or, with no test, an ELSE. With no value it opens another CASE. A line alone is just its value."""

    depth: int
    test: str | None
    value: str | None
    note: str | None = None
    ends: int = 1  # How many CASEs an ELSE with a value closes.
    around: str = ""  # What goes before the CASE that an ELSE opens, or after the END that it closes.


class _Cases:
    """Writes the CASE expression for each field of a verdict: decision, rule or reason."""

    def __init__(self, program: Program, dialect: Dialect, flat: bool, qualifier: str) -> None:
        self.dialect = dialect
        self.flat = flat
        self.verdicts = program.rules.verdicts
        self.plan = program.flat_plan() if flat else program.plan(dialect.max_depth)
        self.predicates = Predicates(program.rules, dialect, qualifier)
        self.nothing = [_Line(0, None, f"CAST(NULL AS {dialect.text_type})")]

    def lines(self, field: str) -> list[_Line]:
        values = [getattr(verdict, field) for verdict in self.verdicts]
        arms = list(self._arms(self.plan if self.flat else merged(self.plan, list(map(repr, values))), field))
        if all(line.value == "NULL" for line in arms):
            return self.nothing
        checks = [
            _Line(0, test, value, cause if value == "NULL" else None)
            for test, value, cause in self.predicates.type_checks()
        ]
        if (opener := self.dialect.long_case_opener) and sum(len(line.test or "") for line in arms) > LONG_CASE:
            note = "never true; lets the engine compile a long CASE"  # untranslated
            checks.insert(0, _Line(0, opener, "NULL", note))
        if self.flat and len(checks) + len(arms) - 1 > self.dialect.max_arms:
            raise _TooLargeError(_("it would have more than {limit:,} arms in one CASE", limit=self.dialect.max_arms))
        is_long_text = len(arms) > FEW_ARMS and all(isinstance(each, str | None) for each in values)
        if self.dialect.indexes_lists and is_long_text and checks and not self.flat:
            return [*checks, *_numbered(arms)]
        return list(self._within_arm_limit([*checks, *arms]))

    def looked_up(self, field: str, lookup: str, rule: str) -> list[_Line]:
        """The field, from the name of a column that already holds the rule."""
        pairs = [(each.rule, getattr(each, field)) for each in self.verdicts if getattr(each, field) is not None]
        if not pairs:
            return self.nothing
        rules, values = (",".join(map(self.dialect.result, each)) for each in zip(*pairs, strict=True))
        return [_Line(0, None, lookup.format(rule=rule, rules=rules, values=values))]

    def _arms(self, plan: Plan, field: str) -> Iterator[_Line]:
        present: list[frozenset[str]] = [frozenset()]  # The columns known not to be missing, at each depth.
        for depth, test, verdict in plan_lines(plan, self.verdicts):
            value = verdict and self.dialect.result(getattr(verdict, field))
            # Reviewers read a flat arm beside its rule, so it has the rule's id and assumes nothing from earlier arms.
            note = visible(verdict.rule or "") if self.flat and test and verdict and field != "rule" else None
            yield _Line(depth, self._text(test, present[depth]) if test else None, value, note)
            if test and not self.flat:
                passed, failed = _known_present(test)
                present[depth:] = [present[depth] | failed, present[depth] | passed]

    def _text(self, test: Formula[ValueSet], present: frozenset[str]) -> str:
        return _WORDS.text(of_formula(test, lambda name, values: self.predicates.test(name, values, name in present)))

    def _within_arm_limit(self, lines: Iterable[_Line]) -> Iterator[_Line]:
        """A CASE at the engine's limit of arms continues as another CASE in its ELSE."""
        counts = [0]  # The arms so far, at each depth.
        for line in lines:
            if line.test is None:
                yield line._replace(ends=1 + int(max(counts.pop() - 1, 0) // self.dialect.max_arms))
                continue
            if counts[-1] and not counts[-1] % self.dialect.max_arms:
                yield _Line(line.depth, None, None)
            counts[-1] += 1
            yield line
            if line.value is None:
                counts.append(0)


def _numbered(arms: Sequence[_Line]) -> list[_Line]:
    """The arms as an ELSE that picks from a list of their values. Each shows its value in a comment."""
    values = dict.fromkeys(line.value for line in arms if line.value)
    positions = {value: str(position) for position, value in enumerate(values, 1)}
    lines = [
        line._replace(
            depth=line.depth + 1, value=positions.get(line.value or ""), note=line.value and visible(line.value)
        )
        for line in arms
    ]
    return [_Line(0, None, None, around=f"[{', '.join(positions)}]["), *lines[:-1], lines[-1]._replace(around="] END")]


def _known_present(test: Formula[ValueSet]) -> tuple[set[str], set[str]]:
    """The columns that cannot be missing in a row that passes the test, and in one that fails it."""
    passed = {name for name, values in test.sets.items() if not values.missing}
    return passed, set(test.sets) - passed if len(test.sets) == 1 and not test.choices else set()
