"""Scoring rows by walking the PMML itself, to judge the imported rules by. It uses no value sets."""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from treerules.data.table import Array, Table
from treerules.importers.pmml.document import PmmlDocument, parts_of
from treerules.importers.pmml.fields import Field
from treerules.ir.values import Kind, Value, single

FieldValues = Mapping[str, Any]

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}
_REJECTED = object()


class _InvalidValueError(Exception):
    """A predicate read a value that its field rejects."""


def decide(document: PmmlDocument, table: Table) -> tuple[Array, list[Value | None]]:
    """The rows that the model accepts, and what it decides for them."""
    cells = {name: table.columns[name].cells() for name in document.fields}
    score = _walk if document.model.tag == "TreeModel" else _first_hit
    decided: dict[int, Value | None] = {}
    for at in range(table.rows):
        with suppress(_InvalidValueError):
            row = {name: _prepared(field, cells[name][at]) for name, field in document.fields.items()}
            decided[at] = score(document, row)
    return np.array(list(decided), int), list(decided.values())


def _rounded(kind: Kind, value: Any) -> Any:
    return single(value) if kind is Kind.FLOAT32 and value is not None else value


def _prepared(field: Field, raw: Any) -> Any:
    value = _rounded(field.kind, raw)

    def is_among(listed: list[Value]) -> bool:
        return any(value == _rounded(field.kind, each) for each in listed)

    if value is None or is_among(field.missing):
        return _REJECTED if field.rejects_missing else _rounded(field.kind, field.for_missing)
    if field.kind is Kind.INTEGER and value % 1:
        raise _InvalidValueError
    is_limited = field.valid or field.intervals
    is_allowed = not is_limited or is_among(field.valid) or any(_inside(each, value) for each in field.intervals)
    if is_allowed and not is_among(field.invalid):
        return value
    if field.on_invalid == "returnInvalid":
        return _REJECTED
    if field.on_invalid == "asMissing":
        return _rounded(field.kind, field.for_missing)
    return value if field.for_invalid is None else _rounded(field.kind, field.for_invalid)


def _inside(interval: Element, value: float) -> bool:
    low, high = float(interval.get("leftMargin", "-inf")), float(interval.get("rightMargin", "inf"))
    closure = interval.get("closure", "closedClosed")
    above = "leftMargin" not in interval.attrib or value > low or (value == low and closure.startswith("closed"))
    below = "rightMargin" not in interval.attrib or value < high or (value == high and closure.endswith("Closed"))
    return above and below


def _first_hit(document: PmmlDocument, row: FieldValues) -> Value | None:
    if _REJECTED in row.values():
        raise _InvalidValueError
    for rule, predicates in document.rules():
        if all(_holds(document, each, row) for each in predicates):
            return document.outcome(rule)
    return next((document.outcome(each, "defaultScore") for each in document.model.findall("RuleSet")), None)


def _walk(document: PmmlDocument, row: FieldValues) -> Value | None:
    node = document.model.findall("Node")[0]
    if not _holds(document, parts_of(node)[0], row):
        return document.null_prediction()
    while children := node.findall("Node"):
        for child in children:
            holds = _holds(document, parts_of(child)[0], row)
            if holds or (holds is None and document.strategy != "none"):
                break
        else:
            return document.without_true_child(node)
        if not holds and document.strategy != "defaultChild":
            return document.outcome(node) if document.strategy == "lastPrediction" else document.null_prediction()
        node = child if holds else document.default_child(node)
    return document.outcome(node)


def _compound(name: str, parts: Iterator[bool | None]) -> bool | None:
    """Only a surrogate leaves parts unevaluated."""
    if name == "surrogate":
        return next((each for each in parts if each is not None), None)
    results = list(parts)
    if name != "xor" and (name == "or") in results:
        return name == "or"
    if None in results:
        return None
    return results.count(True) % 2 == 1 if name == "xor" else name == "and"


def _holds(document: PmmlDocument, predicate: Element, row: FieldValues) -> bool | None:
    name = predicate.get("operator") or predicate.get("booleanOperator")
    if name is None:
        return predicate.tag == "True"
    if predicate.tag == "CompoundPredicate":
        return _compound(name, (_holds(document, each, row) for each in parts_of(predicate)))
    operand = document.operands[predicate.attrib["field"]]
    if (value := row[operand.field.name]) is _REJECTED:
        raise _InvalidValueError
    if name in ("isMissing", "isNotMissing") or value is None:
        return (value is None) == (name == "isMissing") if name.endswith("Missing") else None
    for kind in operand.kinds:
        value = _rounded(kind, value)
    constants = [_rounded(operand.kind, each) for each in operand.constants(predicate)]
    if predicate.tag == "SimpleSetPredicate":
        return (value in constants) == (name == "isIn")
    return _COMPARE[name](value, constants[0])
