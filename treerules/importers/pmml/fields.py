"""What a PMML file says of its fields, and how it writes their values."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element

from treerules.errors import ModelError
from treerules.importers.pmml.vocabulary import require_known, unsupported
from treerules.ir.values import COLUMN_TYPES, EXACT_INTEGERS, Kind, Value, fits_double, number_in
from treerules.messages import _

KINDS = {each.pmml: kind for kind, each in COLUMN_TYPES.items() if each.pmml}

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
# An array's item is quoted or bare. The only escape is \", so any other backslash stands for itself.
_ITEM = r'"((?:\\"|[^"])*+)"|([^\s"]++)'
_ITEMS = rf"[ \t\r\n]*+(?:(?:{_ITEM})(?:[ \t\r\n]++|\Z))*+"


def value_of(text: str | None, kind: Kind, field: str) -> Value:
    try:
        if text is None or kind is Kind.BOOLEAN:
            return _TRUTHS[str(text).lower()]
        if kind.numeric and (
            abs(float(text)) < EXACT_INTEGERS or not text.strip("+-").isdigit() or fits_double(int(text))
        ):
            return float(text) + 0.0
        if kind is Kind.TEXT and text:
            return text
    except (KeyError, ValueError):
        pass
    raise ModelError(
        _("{text!r} cannot be a value of the field {field}, which holds {noun}", text=text, field=field, noun=kind.noun)
    )


class Field:
    """An input, from its DataField and its MiningField."""

    def __init__(self, data: Element, mining: Element) -> None:
        require_known(data)
        require_known(mining)
        self.data, self.mining = data, mining
        self.name, self.kind = data.attrib["name"], KINDS[data.attrib["dataType"]]
        self.valid, self.invalid, self.missing = map(self._listed, ("valid", "invalid", "missing"))
        self.intervals = data.findall("Interval")
        self.on_invalid = mining.get("invalidValueTreatment", "returnInvalid")
        self.rejects_missing = mining.get("missingValueTreatment") == "returnInvalid"
        self.for_missing = self._replacement("missingValueReplacement")
        self.for_invalid = self._replacement("invalidValueReplacement")
        self._refuse_ambiguities()

    @property
    def blank_words(self) -> list[str]:
        """Text such as NA that stands for a blank among numbers or booleans."""
        return [text for text in self._texts("missing") if not self._fits(text) and text.lower() != "nan"]

    def _texts(self, status: str) -> list[str]:
        values = self.data.findall("Value")
        return [text for each in values if each.get("property", "valid") == status and (text := each.get("value"))]

    def _fits(self, text: str) -> bool:
        if self.kind is Kind.BOOLEAN:
            return text.lower() in _TRUTHS
        return self.kind is Kind.TEXT or not math.isnan(number_in(text))

    def _listed(self, status: str) -> list[Value]:
        texts = [text for text in self._texts(status) if status == "valid" or self._fits(text)]
        for text in texts:
            if self.kind.numeric and math.isinf(number_in(text)):
                raise unsupported(
                    _("the {status} value {text}", status=status, text=text),
                    self.data,
                    _("rules have no name for infinity"),
                )
        return [value_of(text, self.kind, self.name) for text in texts]

    def _replacement(self, name: str) -> Value | None:
        return value_of(self.mining.get(name), self.kind, self.name) if name in self.mining.attrib else None

    def _refuse_ambiguities(self) -> None:
        """Evaluators differ on these."""
        if self.intervals and (self.valid or not self.kind.numeric):
            raise unsupported(_("an Interval beside categories"), self.data)
        if not set(self.valid).isdisjoint([*self.invalid, *self.missing]) or set(self.invalid) & set(self.missing):
            raise unsupported(_("a Value with two properties"), self.data)
        if self.on_invalid == "asValue" and self.for_invalid is None:
            raise unsupported(_("asValue with no invalidValueReplacement"), self.mining)
        if self.on_invalid == "asMissing" and self.for_invalid is not None:
            raise unsupported(_("asMissing with an invalidValueReplacement"), self.mining)


@dataclass(frozen=True)
class Operand:
    """What a predicate tests: an input, after any DerivedFields that cast it."""

    field: Field
    casts: Sequence[Element]

    @cached_property
    def kinds(self) -> list[Kind]:
        """The input's, and then each cast's."""
        return [self.field.kind, *(KINDS[each.attrib["dataType"]] for each in self.casts)]

    @property
    def kind(self) -> Kind:
        return self.kinds[-1]

    @property
    def rounds(self) -> bool:
        """Whether the value is ever held in single precision."""
        return Kind.FLOAT32 in self.kinds

    def require_order(self, predicate: Element) -> None:
        """Rules order numbers by size. PMML has no order for categories, and orders an ordinal field by its list."""
        declaration = self.casts[-1] if self.casts else self.field.data
        optype = (None if self.casts else self.field.mining.get("optype")) or declaration.get("optype")
        listed = [each for each in declaration.findall("Value") if each.get("property", "valid") == "valid"]
        numbers = [number_in(each.get("value", "")) for each in listed]
        is_unordered = optype == "categorical" or (optype == "ordinal" and numbers != sorted(numbers))
        if self.kind is Kind.TEXT or (self.kind.numeric and is_unordered):
            raise unsupported(_("the order {operator} on categories", operator=predicate.get("operator")), predicate)

    def constants(self, predicate: Element) -> list[Value]:
        """What the predicate compares it with. R compares a boolean with a number, such as 0.5."""
        if predicate.tag == "SimpleSetPredicate":
            return [value_of(text, self.kind, self.field.name) for text in self._items(predicate)]
        text = predicate.get("value")
        is_number = self.kind is Kind.BOOLEAN and str(text).lower() not in _TRUTHS
        return [value_of(text, Kind.NUMBER if is_number else self.kind, self.field.name)]

    def _items(self, predicate: Element) -> list[str]:
        array = predicate.find("Array")
        if array is None or not re.fullmatch(_ITEMS, text := array.text or ""):
            raise unsupported(
                _("a malformed Array"), predicate, _("close its quotes, and quote each item that has a space")
            )
        items = [bare or quoted.replace('\\"', '"') for quoted, bare in re.findall(_ITEM, text)]
        if int(array.get("n", len(items))) != len(items):
            raise unsupported(
                _('an Array of {count} items with n="{n}"', count=len(items), n=array.get("n")), predicate
            )
        # Evaluators read the items of an int or real array as numbers, so 01 would match the text 1.
        written = array.get("type", "string")
        are_plain = written == "int" and all(re.fullmatch(r"0|-?[1-9][0-9]*", each) for each in items)
        if self.kind is Kind.TEXT and written != "string" and not are_plain:
            raise unsupported(_('an Array of text with type="{written}"', written=written), predicate)
        return items
