"""A PMML tree or rule set as rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treerules.compiler.formulas import Formula, all_of, any_of, blanks, exactly, never, values_of
from treerules.compiler.lowering import Segment, merged
from treerules.errors import ModelError
from treerules.importers.feature_maps import before_rounding, cut_between_singles, everything, retyped
from treerules.importers.pmml.document import MAX_NESTING, PmmlDocument, parts_of
from treerules.importers.pmml.fields import Field, Operand
from treerules.importers.pmml.vocabulary import unsupported
from treerules.ir.conditions import ORDERINGS, Comparison, Operator
from treerules.ir.document import Column
from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.values import Kind, Value, above
from treerules.messages import _

InputSet = Formula[ValueSet]
ALWAYS: InputSet = Formula({})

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
    """Where a predicate is each. It is none of them where evaluating it reads a value that its field rejects."""

    true: InputSet
    false: InputSet
    unknown: InputSet
    can_fail: bool = False

    @property
    def evaluated(self) -> InputSet:
        return any_of([self.true, self.false, self.unknown]) if self.can_fail else ALWAYS


class _Reading:
    """Which raw values a field takes as they are, replaces, or treats as missing."""

    def __init__(self, field: Field) -> None:
        self.field, kind = field, field.kind
        self.plain = Column(field.name, kind, missing_codes=tuple(field.missing), blank_words=tuple(field.blank_words))
        blank, nothing = blanks(self.plain), exactly([], kind)
        allowed = reduce(or_, map(self._interval, field.intervals), exactly(field.valid, kind))
        invalid = (~allowed if field.valid or field.intervals else nothing) | exactly(field.invalid, kind)
        invalid -= blank
        valid = ~blank - invalid
        self.as_is = ~blank if field.on_invalid == "asIs" and field.for_invalid is None else valid
        self.missing = nothing if field.rejects_missing else blank
        self.replaced: list[tuple[ValueSet, Value]] = []
        if field.on_invalid == "asMissing":
            self.missing |= invalid
        elif field.on_invalid != "returnInvalid" and field.for_invalid is not None:
            self.replaced.append((invalid, field.for_invalid))
        if field.for_missing is not None:
            self.replaced.append((self.missing, field.for_missing))
            self.missing = nothing
        self.accepted = self._with_replaced(~nothing) | self.missing

    def truth(self, predicate: Element, operand: Operand) -> tuple[ValueSet, ValueSet, ValueSet]:
        name = predicate.get("operator") or predicate.attrib["booleanOperator"]
        if name in ("isMissing", "isNotMissing"):
            present, nothing = self.accepted - self.missing, self.missing - self.missing
            return (self.missing, present, nothing) if name == "isMissing" else (present, self.missing, nothing)
        holds = _passing(predicate, operand, OPERATORS[name])
        return self._with_replaced(holds), self._with_replaced(~holds), self.missing

    def _with_replaced(self, values: ValueSet) -> ValueSet:
        return reduce(or_, (raw for raw, value in self.replaced if value in values), values & self.as_is)

    def _interval(self, interval: Element) -> ValueSet:
        """Its margins are doubles, whatever the field's type."""
        closure, values = interval.get("closure", "closedClosed"), Numbers(lowest=True)
        ends = {
            "leftMargin": Operator.GE if closure.startswith("closed") else Operator.GT,
            "rightMargin": Operator.LE if closure.endswith("Closed") else Operator.LT,
        }
        for margin, operator in ends.items():
            if math.isfinite(limit := float(interval.get(margin, "inf"))):
                values &= _numbers(operator, [limit], Kind.NUMBER)
        return before_rounding(values) if self.field.kind is Kind.FLOAT32 else values


def _passing(predicate: Element, operand: Operand, operator: Operator) -> ValueSet:
    """The values of the operand's input that pass a comparison."""
    field, constants = operand.field, operand.constants(predicate)
    if operator in ORDERINGS:
        operand.require_order(predicate)
    if field.kind is Kind.TEXT:
        return values_of(Comparison(field.name, operator, tuple(constants)), Column(field.name, Kind.TEXT))
    if not all(math.isfinite(float(each)) for each in constants):
        raise unsupported(_("a number that is not finite"), predicate)
    values = _numbers(operator, constants, Kind.FLOAT32 if operand.kind is Kind.FLOAT32 else Kind.NUMBER)
    values = before_rounding(values) if operand.rounds else values
    if field.kind is Kind.INTEGER and operator in ORDERINGS:  # A fraction is unexpected, so the cut can be whole.
        whole = (cut if above(cut).is_integer() else float(math.floor(cut)) for cut in values.cuts)
        values = Numbers(tuple(whole), values.lowest)
    return retyped(values, field.kind)


def _numbers(operator: Operator, constants: Sequence[Value], kind: Kind) -> Numbers:
    values = values_of(Comparison("", operator, tuple(constants)), Column("", kind))
    assert isinstance(values, Numbers)
    return values


class Converter:
    def __init__(self, document: PmmlDocument) -> None:
        self.document = document
        self.readings = {name: _Reading(field) for name, field in document.fields.items()}

    def accepted(self) -> dict[str, ValueSet]:
        """What a row must hold to get any decision. A tree only fails on a value that the row's path tests."""
        if self.document.model.tag == "TreeModel":
            return {name: everything(each.field.kind) for name, each in self.readings.items()}
        return {name: each.accepted for name, each in self.readings.items()}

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
            is_single = plain.kind is Kind.NUMBER and cut_between_singles([*sets, reading.accepted, blanks(plain)])
            known = reading.field.valid if plain.kind is Kind.TEXT else []
            named = sorted(
                {text for values in sets for text in getattr(values, "listed", ())} - set(plain.missing_codes)
            )
            columns[name] = replace(
                plain,
                kind=Kind.FLOAT32 if is_single else plain.kind,
                known=dict.fromkeys([*known, *named] if known else []),
                optional=any(values.missing for values in sets),
            )
        return columns

    def _segments(self, found: Iterator[tuple[InputSet, Value | None]]) -> Iterator[Segment]:
        for inputs, outcome in found:
            if outcome is not None and not inputs.never:
                yield Segment(inputs.sets, outcome, choices=inputs.choices)
                if inputs.always:
                    return

    def _rules(self) -> Iterator[tuple[InputSet, Value | None]]:
        document = self.document
        for rule, predicates in document.rules():
            yield _both(*(self._truth(each).true for each in predicates)), document.outcome(rule)
        for rule_set in document.model.findall("RuleSet"):
            yield ALWAYS, document.outcome(rule_set, "defaultScore")

    def _paths(self) -> Iterator[tuple[InputSet, Value | None]]:
        """An outcome is only looked up if some input gets it, since it may be one that is refused."""
        document, strategy = self.document, self.document.strategy
        [root] = document.model.findall("Node")
        entry = self._of(root)
        if not (outside := any_of([entry.false, entry.unknown])).never:
            yield outside, document.null_prediction()
        stack = [(root, entry.true)]
        while stack:
            node, reached = stack.pop()
            if not (children := node.findall("Node")):
                yield reached, document.outcome(node)
                continue
            entering: dict[Element, InputSet] = {}
            passed, stuck = ALWAYS, list[InputSet]()
            for child in children:
                truth = self._of(child)
                entering[child] = _both(passed, truth.true)
                stuck += [] if strategy == "none" else [_both(passed, truth.unknown)]
                passed = _both(passed, any_of([truth.false, truth.unknown]) if strategy == "none" else truth.false)
            if not (childless := _both(reached, passed)).never:
                yield childless, document.without_true_child(node)
            if strategy != "defaultChild":
                for inputs in (_both(reached, each) for each in stuck):
                    if not inputs.never:
                        yield (
                            inputs,
                            document.outcome(node) if strategy == "lastPrediction" else document.null_prediction(),
                        )
            elif not (unknown := any_of(stuck)).never:
                default = document.default_child(node)
                entering[default] = any_of([entering[default], unknown])
            below = ((child, _both(reached, entering[child])) for child in reversed(children))
            stack += [(child, inputs) for child, inputs in below if not inputs.never]

    def _of(self, node: Element) -> Truth:
        return self._truth(parts_of(node)[0])

    def _truth(self, predicate: Element, depth: int = 0) -> Truth:
        if predicate.tag in ("True", "False"):
            return Truth(ALWAYS, never(), never()) if predicate.tag == "True" else Truth(never(), ALWAYS, never())
        if predicate.tag != "CompoundPredicate":
            operand = self.document.operands[predicate.attrib["field"]]
            name = operand.field.name
            true, false, unknown = (_test(name, each) for each in self.readings[name].truth(predicate, operand))
            return Truth(true, false, unknown, bool(~self.readings[name].accepted))
        operator = predicate.get("booleanOperator")
        if depth > MAX_NESTING or operator not in _COMPOUNDS or not parts_of(predicate):
            raise ModelError(
                _(
                    "a CompoundPredicate ({operator}) is unknown, empty, or nested more than {max_nesting} deep",
                    operator=operator,
                    max_nesting=MAX_NESTING,
                )
            )
        return _COMPOUNDS[operator]([self._truth(each, depth + 1) for each in parts_of(predicate)])


def _test(name: str, values: ValueSet) -> InputSet:
    return never() if not values else Formula({name: values}) if ~values else ALWAYS


def _both(*parts: InputSet) -> InputSet:
    """Their conjunction, with each choice cut down by what is already known."""
    whole = all_of(parts)
    while whole.choices and not whole.never:
        choices: InputSet = Formula({}, whole.choices)
        for name, values in whole.sets.items():
            choices = choices.given(name, values)
        whole, before = all_of([Formula(whole.sets), choices]), whole
        if whole.sets == before.sets:
            break
    return whole


def _and(parts: Sequence[Truth]) -> Truth:
    """Every part is evaluated, even after a false one."""
    false = _both(any_of(each.false for each in parts), *(each.evaluated for each in parts))
    unknown = _both(*(any_of([each.true, each.unknown]) for each in parts), any_of(each.unknown for each in parts))
    return Truth(_both(*(each.true for each in parts)), false, unknown, _can_fail(parts))


def _or(parts: Sequence[Truth]) -> Truth:
    return _not(_and([_not(each) for each in parts]))


def _not(truth: Truth) -> Truth:
    return truth._replace(true=truth.false, false=truth.true)


def _xor(parts: Sequence[Truth]) -> Truth:
    if len(parts) == 1:
        return parts[0]
    left, right = _xor(parts[: len(parts) // 2]), _xor(parts[len(parts) // 2 :])
    true = any_of([_both(left.true, right.false), _both(left.false, right.true)])
    false = any_of([_both(left.true, right.true), _both(left.false, right.false)])
    unknown = _both(any_of([left.unknown, right.unknown]), left.evaluated, right.evaluated)
    return Truth(true, false, unknown, _can_fail(parts))


def _surrogate(parts: Sequence[Truth]) -> Truth:
    """The first part that is not unknown."""
    trues, falses, unknown = [], [], ALWAYS
    for part in parts:
        trues.append(_both(unknown, part.true))
        falses.append(_both(unknown, part.false))
        unknown = _both(unknown, part.unknown)
    return Truth(any_of(trues), any_of(falses), unknown, _can_fail(parts))


def _can_fail(parts: Sequence[Truth]) -> bool:
    return any(each.can_fail for each in parts)


_COMPOUNDS = {"and": _and, "or": _or, "xor": _xor, "surrogate": _surrogate}
