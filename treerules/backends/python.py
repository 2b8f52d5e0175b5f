"""A standalone Python module."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

from treerules.backends.rendering import (
    Connectives,
    Expression,
    junction,
    of_condition,
    of_formula,
    plan_lines,
    template,
)
from treerules.compiler.decompiling import decompile_set, raw
from treerules.compiler.formulas import column_behind_flag
from treerules.compiler.plan import Program
from treerules.ir.conditions import Comparison, Operator
from treerules.ir.sets import Categories, Numbers, ValueSet
from treerules.ir.values import Kind, Value, number_text
from treerules.messages import is_invisible
from treerules.util.bulk import gc_paused

_WORDS = Connectives("and", "or", "True", "False")
_TAKEN = frozenset({"row", "in_full", "isnan", *keyword.kwlist, *dir(builtins)})
_FORMS = {
    Operator.EQ: "{0} == {1}",
    Operator.IN: "{0} in {{{all}}}",
    Operator.NOT_IN: "{0} not in {{{all}}}",  # untranslated
    Operator.BETWEEN: "{1} <= {0} <= {2}",
}


class _Read(NamedTuple):
    """The lines that fetch a column from the row."""

    variable: str
    name: str
    unusual: str  # The test for a value that needs converting.
    reader: str  # The function that converts or refuses it.


class _Line(NamedTuple):
    depth: int
    reads: list[_Read]
    test: str | None
    verdict: list[str] | None


@gc_paused()
def to_python(program: Program) -> str:
    writer, inputs = _Writer(program), program.rules.inputs
    readers = {read.reader for read in writer.reads.values()}
    title = program.policy.meta.get("title")
    blank_words = {
        literal(name): ", ".join(map(literal, column.blank_words))
        for name, column in inputs.items()
        if column.blank_words
    }
    percent_of = {literal(name): each.percent_of for name, each in inputs.items() if each.percent_of}
    return template("python.py").render(
        lines=writer.lines(),
        readers=readers,
        title=title and literal(title),
        blank_words=blank_words,
        percent_of=percent_of,
    )


def literal(value: Value | None) -> str:
    if not isinstance(value, str):
        return repr(value)
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    if any(map(is_invisible, escaped)):
        escaped = "".join(ascii(each)[1:-1] if is_invisible(each) else each for each in escaped)
    return f'"{escaped}"'


def _variables(names: Iterable[str]) -> dict[str, str]:
    """A distinct variable for each column, as close to its name as Python allows."""
    variables: dict[str, str] = {}
    used, numbers = set(_TAKEN), count(2)
    for name in names:
        variable = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")
        if not variable.isidentifier() or any(map(is_invisible, variable)):
            variable = "column_" + re.sub(r"\W", "", variable, flags=re.ASCII)
        stem = variable
        while variable in used:
            variable = f"{stem}_" if variable == stem else f"{stem}_{next(numbers)}"
        used.add(variable)
        variables[name] = variable
    return variables


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.columns = {name: raw(column) for name, column in program.rules.inputs.items()}
        self.variables = _variables(self.columns)
        self.reads = {name: self._read(name) for name in self.columns}
        self.test = cache(self._test)

    def lines(self) -> Iterator[_Line]:
        read: dict[str, int] = {}  # The columns already read, in order, and at which depth.
        for depth, test, verdict in plan_lines(self.program.plan(), self.program.rules.verdicts):
            while read and next(reversed(read.values())) > depth:
                read.popitem()
            tested = [column_behind_flag(name) or name for name, _ in test.tests()] if test else []
            unread = {name: depth for name in tested if name not in read}
            read |= unread
            yield _Line(
                depth,
                [self.reads[name] for name in unread],
                _WORDS.text(of_formula(test, self.test)) if test else None,
                list(map(literal, verdict)) if verdict else None,
            )

    def _read(self, name: str) -> _Read:
        unusual, reader = self.columns[name].kind.type.exported_check
        return _Read(self.variables[name], literal(name), unusual.format(self.variables[name]), reader)

    def _test(self, name: str, values: ValueSet) -> Expression:
        """A missing number is NaN, which passes only `!=`. Any other missing value is None."""
        if real := column_behind_flag(name):
            return f"{self.variables[real]} % 1 > 0"
        variable, column = self.variables[name], self.columns[name]
        if isinstance(values, Categories):
            listed = decompile_set(Categories(values.listed), column)
            members: list[Value | None] = list(listed.values) if isinstance(listed, Comparison) else []
            if values.missing != values.others:
                members.append(None)
            if members == [None]:
                return f"{variable} is not None" if values.others else f"{variable} is None"  # untranslated
            one, many = (Operator.NE, Operator.NOT_IN) if values.others else (Operator.EQ, Operator.IN)
            return _compare(variable, one if len(members) == 1 else many, map(literal, members))
        assert isinstance(values, Numbers)
        if column.kind is Kind.BOOLEAN:
            return junction(False, *(f"{variable} is {each}" for each in (True, False, None) if each in values))

        def compare(comparison: Comparison) -> str:
            if comparison.values:
                return _compare(variable, comparison.operator, (number_text(float(each)) for each in comparison.values))
            return f"isnan({variable})" if comparison.operator is Operator.MISSING else f"not isnan({variable})"

        condition = decompile_set(values, column)
        if isinstance(condition, Comparison) and condition.operator in (Operator.NE, Operator.NOT_IN):
            return junction(True, compare(condition), f"not isnan({variable})")
        return of_condition(condition, compare)


def _compare(variable: str, operator: Operator, constants: Iterable[str]) -> str:
    texts = list(constants)
    return _FORMS.get(operator, f"{{0}} {operator} {{1}}").format(variable, *texts, all=", ".join(texts))
