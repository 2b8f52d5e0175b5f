"""A PMML tree or rule set as rules."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treerules.compiler.formulas import Formula, all_of, any_of, blanks, exactly, never, values_of
from treerules.compiler.lowering import Segment, merged
from treerules.errors import ModelError
from treerules.importers.pmml_document import MAX_NESTING, Document, Field, parts_of
from treerules.importers.signals import retyped
from treerules.ir.conditions import ORDERINGS, Comparison, Operator
from treerules.ir.rules import Column
from treerules.ir.sets import ValueSet
from treerules.ir.values import Kind, Value

Inputs = Formula[ValueSet]
ALWAYS: Inputs = Formula({})

OPERATORS = {
    "equal": Operator.EQ,
    "notEqual": Operator.NE,
    "lessThan": Operator.LT,
    "lessOrEqual": Operator.LE,
    "greaterThan": Operator.GT,
    "greaterOrEqual": Operator.GE,
    "isIn": Operator.IN,
    "isNotIn": Operator.NOT_IN,
}


class Truth(NamedTuple):
    """Where a predicate is each. A value that its field rejects is in none."""

    true: Inputs
    false: Inputs
    unknown: Inputs


class _Reading:
    """Which raw values a field takes as they are, replaces, or treats as missing."""

    def __init__(self, field: Field) -> None:
        self.field, kind, valid = field, field.kind, field.listed("valid")
        self.plain = Column(field.name, kind, missing_codes=tuple(field.listed("missing")))
        blank = blanks(self.plain)
        ranges = [self._interval(each) for each in field.data.findall("Interval")]
        allowed = reduce(or_, ranges, exactly(valid, kind)) if valid or ranges else ~blank
        invalid = ~blank - (allowed - exactly(field.listed("invalid"), kind))
        self.as_is = ~blank if field.on_invalid == "asIs" else ~blank - invalid
        self.missing = blank | invalid if field.on_invalid == "asMissing" else blank
        self.replaced: list[tuple[ValueSet, Value]] = []
        if field.on_invalid == "asValue" and (value := field.setting("invalidValueReplacement")) is not None:
            self.replaced.append((invalid, value))
        if (value := field.setting("missingValueReplacement")) is not None:
            self.replaced.append((self.missing, value))
        if value is not None or field.mining.get("missingValueTreatment") == "returnInvalid":
            self.missing -= self.missing
        self.accepted = self._with_replaced(~exactly([], kind)) | self.missing

    def truth(self, predicate: Element) -> tuple[ValueSet, ValueSet, ValueSet]:
        name, field = predicate.get("operator") or predicate.get("booleanOperator"), self.field
        nothing = self.missing - self.missing
        if name in ("isMissing", "isNotMissing"):
            present = self.accepted - self.missing
            return (self.missing, present, nothing) if name == "isMissing" else (present, self.missing, nothing)
        if name not in OPERATORS or (OPERATORS[name] in ORDERINGS and not field.kind.ordered):
            raise ModelError(f"the operator {name} on the field {field.name} cannot be turned into rules")
        constants = field.array(predicate) if predicate.tag == "SimpleSetPredicate" else [field.constant(predicate)]
        if not all(isinstance(each, str) or math.isfinite(each) for each in constants):
            raise ModelError(f"the field {field.name} is compared with a number that is not finite")
        column = Column(field.name, Kind.NUMBER if field.kind is Kind.BOOLEAN else field.kind)
        holds = retyped(values_of(Comparison(field.name, OPERATORS[name], tuple(constants)), column), field.kind)
        return self._with_replaced(holds), self._with_replaced(~holds), self.missing

    def _with_replaced(self, values: ValueSet) -> ValueSet:
        return reduce(or_, (raw for raw, value in self.replaced if value in values), values & self.as_is)

    def _interval(self, interval: Element) -> ValueSet:
        closure, values = interval.get("closure", "closedClosed").lower(), ~blanks(self.plain)
        ends = {
            "leftMargin": Operator.GE if closure.startswith("closed") else Operator.GT,
            "rightMargin": Operator.LE if closure.endswith("closed") else Operator.LT,
        }
        for margin, operator in ends.items():
            if margin in interval.attrib and math.isfinite(limit := float(self.field.value(interval.get(margin)))):
                values &= values_of(Comparison(self.field.name, operator, (limit,)), self.plain)
        return values


class Converter:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.readings = {name: _Reading(field) for name, field in document.fields.items()}

    def segments(self) -> list[Segment]:
        """The rules in order. One with no conditions ends the list."""
        if self.document.model.tag == "TreeModel":
            return merged(list(self._segments(self._paths())))
        return list(self._segments(self._rules()))

    def columns(self, segments: Sequence[Segment]) -> dict[str, Column]:
        tested: dict[str, list[ValueSet]] = {name: [] for name in self.readings}
        for segment in segments:
            for name, values in Formula(segment.sets, segment.choices).tests():
                tested[name].append(values)
        columns = {}
        for name, reading in self.readings.items():
            sets, plain = tested[name], reading.plain
            known = reading.field.listed("valid") if plain.kind is Kind.TEXT else []
            named = sorted(
                {text for values in sets for text in getattr(values, "listed", ())} - set(plain.missing_codes)
            )
            optional = any(values.missing for values in sets)
            columns[name] = Column(
                name, plain.kind, None, dict.fromkeys([*known, *named] if known else []), optional, plain.missing_codes
            )
        return columns

    def _segments(self, found: Iterator[tuple[Inputs, Value | None]]) -> Iterator[Segment]:
        for inputs, outcome in found:
            if outcome is not None and not inputs.never:
                yield Segment(inputs.sets, outcome, choices=inputs.choices)
                if inputs.always:
                    return

    def _rules(self) -> Iterator[tuple[Inputs, Value | None]]:
        """A row with a rejected value must not fall through to a later rule, so every rule tests for that."""
        document = self.document
        valid = all_of(_test(name, reading.accepted) for name, reading in self.readings.items())
        for rule, predicates in document.rules():
            yield _both(*(self._truth(each).true for each in predicates), valid), document.outcome(rule)
        for rule_set in document.model.findall("RuleSet"):
            yield valid, document.outcome(rule_set, "defaultScore")

    def _paths(self) -> Iterator[tuple[Inputs, Value | None]]:
        document, strategy = self.document, self.document.strategy
        stack = [(root, self._of(root).true) for root in document.model.findall("Node")[:1]]
        while stack:
            node, reached = stack.pop()
            children = node.findall("Node")
            entering: dict[Element, Inputs] = {}
            passed, stuck = ALWAYS, list[Inputs]()
            for child in children:
                truth = self._of(child)
                entering[child] = _both(passed, truth.true)
                stuck += [] if strategy == "none" else [_both(passed, truth.unknown)]
                passed = _both(passed, any_of([truth.false, truth.unknown]) if strategy == "none" else truth.false)
            if strategy == "defaultChild" and not (unknown := any_of(stuck)).never:
                default = document.default_child(node)
                entering[default] = any_of([entering[default], unknown])
            stops = [passed] * (document.keeps_last or not children) + stuck * (strategy == "lastPrediction")
            yield from ((_both(reached, each), document.outcome(node)) for each in stops)
            below = ((child, _both(reached, entering[child])) for child in reversed(children))
            stack += [(child, inputs) for child, inputs in below if not inputs.never]

    def _of(self, node: Element) -> Truth:
        if not parts_of(node):
            raise ModelError(f"node {node.get('id')} has no predicate")
        return self._truth(parts_of(node)[0])

    def _truth(self, predicate: Element, depth: int = 0) -> Truth:
        if predicate.tag in ("True", "False"):
            return Truth(ALWAYS, never(), never()) if predicate.tag == "True" else Truth(never(), ALWAYS, never())
        if predicate.tag != "CompoundPredicate":
            name = predicate.attrib["field"]
            return Truth(*(_test(name, values) for values in self.readings[name].truth(predicate)))
        operator = predicate.get("booleanOperator")
        if depth > MAX_NESTING or operator not in _COMPOUNDS or not parts_of(predicate):
            raise ModelError(
                f"a CompoundPredicate ({operator}) is unknown, empty, or nested more than {MAX_NESTING} deep"
            )
        return _COMPOUNDS[operator]([self._truth(each, depth + 1) for each in parts_of(predicate)])


def _test(name: str, values: ValueSet) -> Inputs:
    return never() if not values else Formula({name: values}) if ~values else ALWAYS


def _both(*parts: Inputs) -> Inputs:
    """Their conjunction, with each choice cut down by what is already known."""
    whole = all_of(parts)
    while whole.choices and not whole.never:
        choices: Inputs = Formula({}, whole.choices)
        for name, values in whole.sets.items():
            choices = choices.given(name, values)
        whole, before = all_of([Formula(whole.sets), choices]), whole
        if whole.sets == before.sets:
            break
    return whole


def _and(parts: Sequence[Truth]) -> Truth:
    unknown = _both(*(any_of([each.true, each.unknown]) for each in parts), any_of(each.unknown for each in parts))
    return Truth(_both(*(each.true for each in parts)), any_of(each.false for each in parts), unknown)


def _or(parts: Sequence[Truth]) -> Truth:
    false, true, unknown = _and([Truth(each.false, each.true, each.unknown) for each in parts])
    return Truth(true, false, unknown)


def _xor(parts: Sequence[Truth]) -> Truth:
    if len(parts) == 1:
        return parts[0]
    left, right = _xor(parts[: len(parts) // 2]), _xor(parts[len(parts) // 2 :])
    true = any_of([_both(left.true, right.false), _both(left.false, right.true)])
    false = any_of([_both(left.true, right.true), _both(left.false, right.false)])
    return Truth(true, false, any_of([left.unknown, right.unknown]))


def _surrogate(parts: Sequence[Truth]) -> Truth:
    """The first part that is not unknown."""
    trues, falses, unknown = [], [], ALWAYS
    for part in parts:
        trues.append(_both(unknown, part.true))
        falses.append(_both(unknown, part.false))
        unknown = _both(unknown, part.unknown)
    return Truth(any_of(trues), any_of(falses), unknown)


_COMPOUNDS = {"and": _and, "or": _or, "xor": _xor, "surrogate": _surrogate}
