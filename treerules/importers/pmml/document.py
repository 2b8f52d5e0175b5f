"""Reading a PMML file: its one model, the fields that it tests, and its outcomes."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from treerules.errors import ModelError
from treerules.importers.pmml.fields import KINDS, Field, Operand, value_of
from treerules.importers.pmml.vocabulary import PREDICATES, require_known, unsupported
from treerules.ir.values import Kind, Value
from treerules.messages import _, cause_of
from treerules.util.encoding import is_surely_utf8
from treerules.util.files import StrPath

MAX_NESTING = 10

_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]*?encoding\s*=\s*[\"']([\w.-]+)")


class PmmlDocument:
    def __init__(self, path: StrPath) -> None:
        root = _parsed(path)
        models = [each for each in root if each.find("MiningSchema") is not None]
        if root.tag != "PMML" or len(models) != 1 or models[0].tag not in ("TreeModel", "RuleSetModel"):
            held = ", ".join(each.tag for each in models) or _("no PMML model")
            raise ModelError(
                _(
                    "{path} holds {held}; only one TreeModel or RuleSetModel can be turned into rules",
                    path=path,
                    held=held,
                )
            )
        self.model = models[0]
        require_known(self.model)
        self._require_one_reading()
        self.strategy = self.model.get("missingValueStrategy", "none")
        self.is_regression = self.model.get("functionName") == "regression"
        self._derived = {each.get("name"): each for each in root.iter("DerivedField")}
        self._data = {each.get("name"): each for each in root.iter("DataField")}
        self._mining = {each.get("name"): each for each in self.model.iterfind("MiningSchema/MiningField")}

        tested = [
            each.attrib["field"] for each in self.model.iter() if each.tag.endswith("Predicate") and each.get("field")
        ]
        sources = {name: self._source(name) for name in dict.fromkeys(tested)}
        inputs = {name for name, _ in sources.values()}
        self.fields = {
            str(name): Field(data, self._mining[name]) for name, data in self._data.items() if name in inputs
        }
        self.operands = {name: Operand(self.fields[source], casts) for name, (source, casts) in sources.items()}
        for operand in self.operands.values():
            _require_plain_casts(operand)
        self.target, self._target_kind = self._target()
        self._require_plain_outputs()

    def outcome(self, node: Element, attribute: str = "score") -> Value | None:
        if attribute in node.attrib:
            return self._decision(node.attrib[attribute])
        if node.tag == "Node" and node.find("ScoreDistribution") is not None:
            raise unsupported(_("a ScoreDistribution with no score"), node)
        return None

    def without_true_child(self, node: Element) -> Value | None:
        keeps_last = self.model.get("noTrueChildStrategy") == "returnLastPrediction"
        return self.outcome(node) if keeps_last and "score" in node.attrib else self.null_prediction()

    def null_prediction(self) -> Value | None:
        """What a tree gives where it has no prediction: the target's default, or its most likely class, if any."""
        for target in self._target_settings():
            values = target.findall("TargetValue")
            if self.is_regression:
                return self.outcome(values[0], "defaultValue") if values else None
            if any("priorProbability" in each.attrib for each in values):
                priors = [float(each.get("priorProbability", "nan")) for each in values]
                likeliest = [each for each, prior in zip(values, priors, strict=True) if prior == np.max(priors)]
                if len(likeliest) != 1:
                    raise unsupported(_("a tied or absent priorProbability"), target)
                return self.outcome(likeliest[0], "value")
        return None

    def default_child(self, node: Element) -> Element:
        for child in node.findall("Node"):
            if child.get("id") == node.get("defaultChild", object()):
                return child
        raise ModelError(_("node {id} has no defaultChild, which its missingValueStrategy needs", id=node.get("id")))

    def rules(self) -> Iterator[tuple[Element, list[Element]]]:
        """Each SimpleRule in order, with its own predicate and those of the CompoundRules around it."""
        stack: list[tuple[Element, list[Element]]] = [(each, []) for each in self.model.findall("RuleSet")]
        while stack:
            element, predicates = stack.pop()
            if element.tag == "SimpleRule":
                yield element, predicates
            inner = [each for each in element if each.tag in ("SimpleRule", "CompoundRule")]
            stack += [(each, [*predicates, *parts_of(each)]) for each in reversed(inner)]

    def _decision(self, text: str) -> Value:
        kind = self._target_kind
        value = value_of(text, Kind.NUMBER if self.is_regression else kind, self.target)
        if kind is Kind.FLOAT32:
            return float(str(np.float32(value)))
        return int(value) if kind is Kind.INTEGER and not self.is_regression and not float(value) % 1 else value

    def _source(self, name: str) -> tuple[str, list[Element]]:
        """The input that a field comes from, and the DerivedFields on the way from it."""
        casts: list[Element] = []
        while (cast := self._derived.get(name)) is not None and cast not in casts:
            if (reference := cast.find("FieldRef")) is None:
                raise ModelError(
                    _("the derived field {name} cannot be turned into rules; export the model on raw fields", name=name)
                )
            require_known(cast)
            casts.insert(0, cast)
            name = reference.attrib["field"]
        if name in self._derived or name not in self._data or name not in self._mining:
            raise ModelError(_("the field {name} is used but not declared as an input", name=name))
        return name, casts

    def _target(self) -> tuple[str, Kind]:
        names = [str(name) for name, each in self._mining.items() if each.get("usageType") in ("target", "predicted")]
        if len(names) > 1:
            raise ModelError(_("the model has {count} targets, and rules give one decision", count=len(names)))
        if not names:
            return "prediction", Kind.TEXT
        if names[0] not in self._data:
            raise ModelError(_("the target {names} is not declared", names=names[0]))
        require_known(data := self._data[names[0]])
        return names[0], KINDS[data.attrib["dataType"]]

    def _target_settings(self) -> list[Element]:
        return [each for each in self.model.iterfind("Targets/Target") if each.get("field") in (None, self.target)]

    def _require_plain_outputs(self) -> None:
        values = [each for parent in (*self._target_settings(), self._data.get(self.target, ())) for each in parent]
        if any(each.get("displayValue") not in (None, each.get("value")) for each in values):
            for output in self.model.iterfind("Output/OutputField[@feature='predictedDisplayValue']"):
                raise unsupported("predictedDisplayValue", output, _("it renames the classes"))

    def _require_one_reading(self) -> None:
        body = "Node" if self.model.tag == "TreeModel" else "RuleSet"
        if (count := len(self.model.findall(body))) != 1:
            raise ModelError(
                _("the {tag} should hold one {body}, but holds {count}", tag=self.model.tag, body=body, count=count)
            )
        for element in self.model.iter():
            if element.tag in ("Node", "SimpleRule", "CompoundRule") and len(parts_of(element)) != 1:
                raise unsupported(_("anything but one predicate"), element)
            if element.tag == "SimpleRule" and not element.get("score"):
                raise unsupported(_("an absent score"), element)
        method = self.model.find("RuleSet/RuleSelectionMethod")
        if method is not None and method.get("criterion") != "firstHit":
            raise unsupported(
                str(method.get("criterion")), method, _("evaluators use the first, which must be firstHit")
            )


def parts_of(element: Element) -> list[Element]:
    """The predicates directly inside an element."""
    return [each for each in element if each.tag in PREDICATES]


def _require_plain_casts(operand: Operand) -> None:
    """A cast to an integer or to text can fail, or spell a number in a way of its own."""
    for cast, (before, after) in zip(operand.casts, pairwise(operand.kinds), strict=True):
        if after is not before and (before is Kind.TEXT or after not in (Kind.NUMBER, Kind.FLOAT32)):
            raise unsupported(_("a cast to {datatype}", datatype=cast.get("dataType")), cast)


def _parsed(path: StrPath) -> Element:
    """The root, with no namespaces in the tags."""
    try:
        root: Element = ElementTree.fromstring(_as_declared(Path(path).read_bytes()))
    except OSError as error:
        raise ModelError(_("{path}: cannot read it: {cause}", path=path, cause=cause_of(error))) from error
    except DefusedXmlException as error:
        raise ModelError(_("{path}: XML entities are not read", path=path)) from error
    except (ParseError, ValueError, LookupError) as error:
        raise ModelError(_("{path}: this is not XML that can be read: {error}", path=path, error=error)) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _as_declared(content: bytes) -> str | bytes:
    """The XML parser knows no multi-byte encoding but Unicode's own, so one that is declared is decoded first."""
    if not (declared := _DECLARED_ENCODING.match(content)):
        return content
    encoding = codecs.lookup(declared[1].decode()).name
    if encoding != "utf-8" and is_surely_utf8(content):
        raise ValueError(
            _('it declares {decode}, but is saved in UTF-8; write encoding="UTF-8"', decode=declared[1].decode())
        )
    return content.decode("gb18030" if encoding in ("gb2312", "gbk") else encoding)
