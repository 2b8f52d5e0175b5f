"""The PMML that is understood. Anything else might change a result, so it is refused by name."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treerules.errors import ModelError
from treerules.messages import _

PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")

# These play no part in scoring, whatever they hold.
_DESCRIPTIONS = ("Extension", "ModelStats", "ModelExplanation", "ModelVerification", "Partition", "ScoreDistribution")
# The fields in these are checked one by one, if the model uses them.
_FIELD_LISTS = ("MiningSchema", "LocalTransformations")


class _Known(NamedTuple):
    free: str = ""  # The attributes that may have any value.
    limited: Mapping[str, str] = {}  # The others, each with a pattern for the values that are understood.
    children: tuple[str, ...] = ()


_MODEL = {"functionName": "classification|regression", "isScorable": "true|1"}
_OPTYPE = {"optype": "categorical|ordinal|continuous"}
_FIELD = {**_OPTYPE, "dataType": "string|integer|float|double|boolean"}
_RULES = ("SimpleRule", "CompoundRule")

_KNOWN = {
    "TreeModel": _Known(
        "modelName algorithmName splitCharacteristic missingValuePenalty",
        {
            **_MODEL,
            "missingValueStrategy": "none|lastPrediction|nullPrediction|defaultChild",
            "noTrueChildStrategy": "returnNullPrediction|returnLastPrediction",
        },
        ("Output", "Targets", "Node"),
    ),
    "Node": _Known("id score recordCount defaultChild", children=(*PREDICATES, "Node")),  # untranslated
    "RuleSetModel": _Known("modelName algorithmName", _MODEL, ("Output", "Targets", "RuleSet")),
    "RuleSet": _Known(
        "recordCount nbCorrect defaultScore defaultConfidence", children=("RuleSelectionMethod", *_RULES)
    ),
    "RuleSelectionMethod": _Known("criterion"),
    "SimpleRule": _Known("id score recordCount nbCorrect confidence weight", children=PREDICATES),  # untranslated
    "CompoundRule": _Known(children=(*PREDICATES, *_RULES)),
    "True": _Known(),
    "False": _Known(),
    "SimplePredicate": _Known(
        "field value",  # untranslated
        {"operator": "equal|notEqual|(less|greater)(Than|OrEqual)|isMissing|isNotMissing"},
    ),
    "SimpleSetPredicate": _Known("field", {"booleanOperator": "isIn|isNotIn"}, ("Array",)),
    "CompoundPredicate": _Known("", {"booleanOperator": "and|or|xor|surrogate"}, PREDICATES),
    "Array": _Known("n", {"type": "string|int|real"}),
    "DataField": _Known("name displayName taxonomy isCyclic", _FIELD, ("Interval", "Value")),
    "Interval": _Known("leftMargin rightMargin", {"closure": "(open|closed)(Open|Closed)"}),
    "Value": _Known("value displayValue", {"property": "valid|invalid|missing"}),
    "MiningField": _Known(
        "name usageType importance lowValue highValue missingValueReplacement invalidValueReplacement",
        {
            **_OPTYPE,
            "outliers": "asIs",
            "missingValueTreatment": "asIs|asMean|asMode|asMedian|asValue|returnInvalid",
            "invalidValueTreatment": "asIs|asMissing|asValue|returnInvalid",
        },
    ),
    "DerivedField": _Known("name displayName", _FIELD, ("FieldRef", "Value")),
    "FieldRef": _Known("field"),
    "Targets": _Known(children=("Target",)),
    "Target": _Known(
        "field", {**_OPTYPE, "rescaleFactor": r"1(\.0*)?", "rescaleConstant": r"0(\.0*)?"}, ("TargetValue",)
    ),
    "TargetValue": _Known("value displayValue rawDataValue priorProbability defaultValue"),
    "Output": _Known(children=("OutputField",)),
    "OutputField": _Known(
        "name displayName optype dataType targetField value rank "  # untranslated
        "rankBasis rankOrder isMultiValued isFinalResult",
        # These report the prediction, or something about it. The other features make a new result of it.
        {"feature": "predicted(Display)?Value|probability|confidence|residual|standardError|entityId|warning"},
        ("Value",),
    ),
}


def require_known(top: Element) -> None:
    """Checks an element and everything in it."""
    waiting = [top]
    while waiting:
        element = waiting.pop()
        known = _KNOWN[element.tag]
        for name, text in element.attrib.items():
            if name not in known.free.split() and not (
                name in known.limited and re.fullmatch(known.limited[name], text)
            ):
                raise unsupported(f'{name}="{text}"', element)
        for child in element:
            if child.tag in known.children:
                waiting.append(child)
            elif child.tag not in (*_DESCRIPTIONS, *_FIELD_LISTS):
                raise unsupported(child.tag, element)


def unsupported(what: str, element: Element, advice: str = "") -> ModelError:
    name = element.get("name") or element.get("id") or element.get("field")
    place = f"{element.tag} {name}" if name else element.tag
    return ModelError(
        _("{what} in the {place} cannot be turned into rules", what=what, place=place)
        + (_("; {advice}", advice=advice) if advice else "")
    )
