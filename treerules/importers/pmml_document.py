"""Reading a PMML file: its one model, and what it says of its fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from treerules.errors import ModelError
from treerules.files import StrPath
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, fits_double
from treerules.logs import notices

PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
STRATEGIES = ("none", "lastPrediction", "nullPrediction", "defaultChild")
MAX_NESTING = 10

_KINDS = {
    "string": Kind.TEXT,
    "integer": Kind.INTEGER,
    "double": Kind.NUMBER,
    "float": Kind.FLOAT32,
    "boolean": Kind.BOOLEAN,
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    data: Element  # Its DataField.
    mining: Element  # Its MiningField.

    def value(self, text: str | None) -> Value:
        try:
            if text is None or self.kind is Kind.BOOLEAN:
                return {"true": True, "1": True, "false": False, "0": False}[str(text).lower()]
            if self.kind.numeric and (
                abs(float(text)) < EXACT_INTEGERS or not text.strip("+-").isdigit() or fits_double(int(text))
            ):
                return float(text) + 0.0
            if self.kind is Kind.TEXT and text:
                return text
        except (KeyError, ValueError):
            pass
        raise ModelError(f"{text!r} cannot be a value of the field {self.name}, which holds {self.kind.noun}")

    def constant(self, predicate: Element) -> Value:
        """R compares a boolean with a number, such as 0.5."""
        text = predicate.get("value")
        is_number = self.kind is Kind.BOOLEAN and str(text).lower() not in ("true", "false")
        return replace(self, kind=Kind.NUMBER).value(text) if is_number else self.value(text)

    def listed(self, kind: str) -> list[Value]:
        """The values that are valid, invalid or missing. Codes such as NA need not be numbers."""
        texts = [
            each.get("value") or "" for each in self.data.findall("Value") if each.get("property", "valid") == kind
        ]
        is_number = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?|(?i:true|false)").fullmatch
        return [self.value(each) for each in texts if each and (self.kind is Kind.TEXT or is_number(each))]

    def setting(self, name: str) -> Value | None:
        return self.value(self.mining.get(name)) if name in self.mining.attrib else None

    @property
    def on_invalid(self) -> str:
        return self.mining.get("invalidValueTreatment", "returnInvalid")

    def array(self, predicate: Element) -> list[Value]:
        items = re.findall(r'"((?:\\.|[^"\\])*)"|([^ \t\r\n]+)', predicate.findtext("Array") or "")
        return [self.value(bare or re.sub(r'\\(["\\])', r"\1", quoted)) for quoted, bare in items]


class Document:
    def __init__(self, path: StrPath) -> None:
        try:
            root = ElementTree.parse(path).getroot()
        except OSError as error:
            raise ModelError(f"{path}: cannot read it: {error.strerror}") from error
        except DefusedXmlException as error:
            raise ModelError(f"{path}: XML entities are not read") from error
        except (ParseError, ValueError, LookupError) as error:
            raise ModelError(f"{path}: this is not XML that can be read: {error}") from error
        assert root is not None
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        models = [each for each in root if each.find("MiningSchema") is not None]
        if root.tag != "PMML" or len(models) != 1 or models[0].tag not in ("TreeModel", "RuleSetModel"):
            held = ", ".join(each.tag for each in models) or "no PMML model"
            raise ModelError(f"{path} holds {held}; only one TreeModel or RuleSetModel can be turned into rules")
        self.model = models[0]
        self._derived = {each.get("name") for each in root.iter("DerivedField")}
        self._data = {each.get("name"): each for each in root.iter("DataField")}
        self._mining = {each.get("name"): each for each in self.model.iterfind("MiningSchema/MiningField")}
        self.strategy = self.model.get("missingValueStrategy", "none")
        self.keeps_last = self.model.get("noTrueChildStrategy") == "returnLastPrediction"
        self._refuse_unsupported()
        used = {each.get("field") for tag in PREDICATES for each in self.model.iter(tag)} - {None}
        self.fields = {field.name: field for field in map(self._field, sorted(used, key=self._order))}
        targets = [name for name, each in self._mining.items() if each.get("usageType") in ("target", "predicted")]
        if len(targets) > 1:
            raise ModelError(f"the model has {len(targets)} targets, and rules give one decision")
        self.target = self._field(targets[0]) if targets else Field("prediction", Kind.TEXT, Element(""), Element(""))

    def outcome(self, node: Element, attribute: str = "score") -> Value | None:
        text = node.get(attribute)
        if text is None and (counts := node.findall("ScoreDistribution")) and attribute == "score":
            text = max(counts, key=lambda each: float(each.get("probability") or each.get("recordCount") or 0)).get(
                "value"
            )
        if text is None:
            return None
        if self.model.get("functionName") == "regression":
            return Field(self.target.name, Kind.NUMBER, node, node).value(text)
        value = self.target.value(text)
        return int(value) if self.target.kind is Kind.INTEGER and not float(value) % 1 else value

    def default_child(self, node: Element) -> Element:
        for child in node.findall("Node"):
            if child.get("id") == node.get("defaultChild", object()):
                return child
        raise ModelError(f"node {node.get('id')} has no defaultChild, which its missingValueStrategy needs")

    def rules(self) -> Iterator[tuple[Element, list[Element]]]:
        """Each SimpleRule in order, with its own predicate and those of the CompoundRules around it."""
        stack: list[tuple[Element, list[Element]]] = [(each, []) for each in self.model.findall("RuleSet")]
        while stack:
            element, predicates = stack.pop()
            if element.tag == "SimpleRule":
                yield element, predicates
            inner = [each for each in element if each.tag in ("SimpleRule", "CompoundRule")]
            stack += [(each, [*predicates, *parts_of(each)[:1]]) for each in reversed(inner)]

    def _order(self, name: str | None) -> tuple[int, str]:
        return (list(self._data).index(name) if name in self._data else -1), str(name)

    def _field(self, name: str | None) -> Field:
        if name in self._derived:
            raise ModelError(f"the derived field {name} cannot be turned into rules; export the model on raw fields")
        if name is None or name not in self._data or name not in self._mining:
            raise ModelError(f"the field {name} is used but not declared")
        data, mining = self._data[name], self._mining[name]
        if data.get("dataType") not in _KINDS:
            raise ModelError(f"the field {name} has the dataType {data.get('dataType')}, which rules do not have")
        if mining.get("outliers", "asIs") != "asIs":
            raise ModelError(f"the field {name} has outliers={mining.get('outliers')}, which is not supported")
        return Field(name, _KINDS[data.attrib["dataType"]], data, mining)

    def _refuse_unsupported(self) -> None:
        model = self.model
        methods = [each.get("criterion") for each in model.iter("RuleSelectionMethod")]
        neutral = {"rescaleFactor": r"1(\.0*)?", "rescaleConstant": r"0(\.0*)?", "field": ".*", "optype": ".*"}
        settings = (setting for each in model.iter("Target") for setting in each.attrib.items())
        changes = [name for name, text in settings if not re.fullmatch(neutral.get(name, ""), text)]
        unsupported = [
            *(f"the missingValueStrategy {self.strategy}" for _ in {self.strategy} - set(STRATEGIES)),
            *(f"the rule selection {each}" for each in methods if "firstHit" not in methods),
            *(f"the target's {each}" for each in changes),
            *["a model that is not scorable"] * (model.get("isScorable") == "false"),
            *("a TargetValue's defaultValue" for each in model.iter("TargetValue") if each.get("defaultValue")),
            *("a SimpleRule with no score" for each in model.iter("SimpleRule") if not each.get("score")),
            *(f"an embedded {each.tag}" for tag in ("Regression", "DecisionTree") for each in model.iter(tag)),
        ]
        if unsupported:
            raise ModelError(f"{unsupported[0]} cannot be turned into rules exactly")
        if methods and methods[0] != "firstHit":
            notices.warning(f"the file allows {', '.join(map(str, methods))}; the rules follow firstHit")


def parts_of(element: Element) -> list[Element]:
    """The predicates directly inside an element."""
    return [each for each in element if each.tag in PREDICATES]
