"""Value sets as SQL tests."""

import math
from collections.abc import Iterator
from functools import cache

from treerules.backends.rendering import Expression, junction, of_condition
from treerules.backends.sql.dialects import Dialect
from treerules.compiler.decompiling import decompile_set, raw
from treerules.compiler.formulas import column_behind_flag
from treerules.errors import TreeRulesError
from treerules.ir.conditions import Comparison, Operator
from treerules.ir.policy import Rules
from treerules.ir.sets import Categories, Numbers, ValueSet
from treerules.ir.values import Kind
from treerules.messages import _

_FORMS = {
    Operator.NE: "{0} <> {1}",
    Operator.IN: "{0} IN ({all})",
    Operator.NOT_IN: "{0} NOT IN ({all})",
    Operator.BETWEEN: "{0} BETWEEN {1} AND {2}",
    Operator.MISSING: "{0} IS NULL",
    Operator.PRESENT: "{0} IS NOT NULL",
}


class Predicates:
    """A test is true for a value in the set. For any other it is false or NULL, so it must never be negated."""

    def __init__(self, rules: Rules, dialect: Dialect, qualifier: str) -> None:
        _require_distinct_names(rules, dialect)
        self.dialect = dialect
        self.names = {name: qualifier + dialect.quoted(name) for name in rules.inputs}
        self.columns = {name: raw(column) for name, column in rules.inputs.items()}
        for name, column in self.columns.items():
            if words := ", ".join(map(dialect.text, column.blank_words)):
                self.names[name] = dialect.unless_among.format(self.names[name], words=words)
        self.needing_doubles = rules.needing_doubles
        self.test = cache(self._test)

    def type_checks(self) -> Iterator[tuple[str, str, str]]:
        """The test, the result and the cause of each arm that catches values of the wrong type."""
        for name, column in self.columns.items():
            # A FLOAT32 check catches a single-precision column where the rules need double precision.
            kinds = (column.kind, Kind.FLOAT32) if name in self.needing_doubles else (column.kind,)
            for kind, test, complaint in (each for each in self.dialect.type_checks if each.kind in kinds):
                message = self.dialect.result(f"column {name} {complaint.format(noun=column.kind.type.noun)}")
                yield (
                    test.format(self.names[name], message=message),
                    self.dialect.refusal.format(message=message),
                    "single precision: declare it FLOAT32" if kind is Kind.FLOAT32 else "wrong type",  # untranslated
                )

    def _test(self, name: str, values: ValueSet, present: bool) -> Expression:
        """With `present`, the value is known not to be missing."""
        if real := column_behind_flag(name):
            return self._fraction(real)
        values = values.with_missing(False) if present else values
        if present and not values.constants:
            return junction(bool(values))
        if self.columns[name].kind is Kind.ANY:
            return self._presence(name, values)
        if isinstance(values, Categories):
            return self._text(name, values, present)
        if self.columns[name].kind is Kind.BOOLEAN:
            return self._comparisons(name, values, self.dialect.boolean)
        printed = self.dialect.printed_number if name in self.needing_doubles else None
        test = self._comparisons(name, values, printed or self.dialect.number)
        return test if present else self._with_nan_as_blank(name, values, test)

    def _fraction(self, name: str) -> Expression:
        test = self.dialect.is_fraction.format(self.dialect.number.format(self.names[name]))
        return self._with_nan_as_blank(name, Numbers(lowest=True), test) if self.dialect.nan_order == "either" else test

    def _presence(self, name: str, values: ValueSet) -> Expression:
        if self.dialect.any_missing is None:
            message = _(
                "{dialect} cannot test {name!r} for missing without knowing its type; declare it in a COLUMN line"
            )
            raise TreeRulesError(message.format(dialect=self.dialect.name, name=name))
        missing = self.dialect.any_missing.format(self.names[name])
        tests = {missing: values.missing, f"NOT ({missing})": "" in values}
        return junction(False, *(test for test, is_wanted in tests.items() if is_wanted))

    def _text(self, name: str, values: Categories, present: bool) -> Expression:
        listed = values.listed
        if values.missing != values.others and self.dialect.has_empty_text and not present:
            listed |= {""}
        filled = self._comparisons(name, Categories(listed, values.others), self.dialect.exact_text)
        return junction(False, filled, f"{self.names[name]} IS NULL") if values.missing else filled

    def _with_nan_as_blank(self, name: str, values: ValueSet, test: Expression) -> Expression:
        """The test, amended so that NaN passes it just if a blank does."""
        if self.dialect.is_nan is None:
            return test
        is_nan, order = self.dialect.is_nan.format(self.names[name]), self.dialect.nan_order
        # Where NaN is unordered it passes only `<>` and NOT IN, which let both infinities pass.
        may_pass = order == "any" or (math.inf in values and (order != "unordered" or -math.inf in values))
        if values.missing:
            return test if may_pass and order == "greatest" else junction(False, test, is_nan)
        negated = f"NOT ({is_nan})" if " = " in self.dialect.is_nan else f"NOT {is_nan}"
        return junction(True, test, negated) if may_pass else test

    def _comparisons(self, name: str, values: ValueSet, pattern: str) -> Expression:
        operand, most = pattern.format(self.names[name]), self.dialect.max_listed

        def compare(comparison: Comparison) -> str:
            operator, texts = comparison.operator, list(map(self.dialect.constant, comparison.values))
            form = _FORMS.get(operator, f"{{0}} {operator} {{1}}")
            lists = [texts[at : at + most] for at in range(0, len(texts) or 1, most)]
            parts = [form.format(operand, *each, all=", ".join(each)) for each in lists]
            word = " OR " if operator is Operator.IN else " AND "
            return f"({word.join(parts)})" if len(parts) > 1 else parts[0]

        return of_condition(decompile_set(values, self.columns[name]), compare)


def _require_distinct_names(rules: Rules, dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in rules.inputs:
        if (other := seen.setdefault(dialect.naming.fold(name), name)) != name:
            message = _("{dialect} takes the columns {other!r} and {name!r} for one; rename one of them")
            raise TreeRulesError(message.format(dialect=dialect.name, other=other, name=name))
