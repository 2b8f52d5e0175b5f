"""Inferring the types of constants, and reading each as a value of its column."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from treerules.ir.document import Column, Declaration
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, number_in, single
from treerules.language.hints import SPACES_HINT, did_you_mean, suggestion
from treerules.language.printer import name_text, value_text
from treerules.language.tokens import MEANT_AS_BLANK, WORDS, Token, error_at, glued_keyword, quote, text_of
from treerules.messages import _

_ZERO_PADDED = re.compile(r"0\d")
_WHOLE = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_MULTIPLIERS = {"%": "0.01", "％": "0.01", "k": "1000", "千": "1000", "w": "10000", "万": "10000", "亿": "100000000"}
_SHOWN_VALUES = 12


class TokenError(Exception):
    """A mistake in one token."""

    def __init__(self, code: str, token: Token, message: str, hint: str, fix: str | None = None) -> None:
        self.diagnostic = error_at(code, token, message, hint, fix)


def read_kind(token: Token) -> Kind:
    """Matches as the grammar does. `upper` would miss the İNTEGER that a Turkish keyboard types."""
    return next(kind for kind in Kind if re.fullmatch(kind, token, re.IGNORECASE))


def infer_kind(constants: Sequence[Token], ordered: bool = False) -> Kind:
    """The kind that most of the constants have, so that the error is reported at the odd one out."""
    kinds = {"NUMBER": Kind.NUMBER, "NUMBERISH": Kind.NUMBER, "BOOLEAN": Kind.BOOLEAN}
    votes = Counter(kinds.get(token.type, Kind.TEXT) for token in constants if token.type != "NUMBERISH")
    if ordered and votes[Kind.NUMBER]:
        return Kind.NUMBER
    if any(map(_is_code, constants)):
        return Kind.TEXT
    if votes:
        return votes.most_common(1)[0][0]
    return Kind.NUMBER if constants else Kind.ANY


def infer_outcome_kind(outcomes: Sequence[Token]) -> Kind:
    kind = infer_kind(outcomes)
    numbers = (text_of(token) for token in outcomes if token.type == "NUMBER")
    return Kind.INTEGER if kind is Kind.NUMBER and all(map(_WHOLE.fullmatch, numbers)) else kind


def _is_code(token: Token) -> bool:
    return token.type == "NUMBER" and bool(_ZERO_PADDED.match(text_of(token)))


def read_constant(token: Token, owner: Declaration, strict: bool) -> Value:
    """The token as a value of its column. With `strict`, a bare number cannot stand for text."""
    text = text_of(token)
    if not text:
        raise _empty_text(token, _("empty text is missing: write IS MISSING"))
    if token.type == "NUMBERISH" and (strict or owner.kind.ordered):
        hint, number = _number_hint(text, owner)
        fix = number if owner.kind.numeric else None
        raise TokenError("not-a-number", token, _("{token} is not a number", token=token), hint, fix)
    if not owner.kind.ordered:
        if strict and token.type in ("NUMBER", "BOOLEAN") and not _is_code(token):
            message = _("{name} holds {noun}, but {token} is not text", token=token, **_described(owner))
            raise TokenError("wrong-type", token, message, _("write {text} if it is", text=quote(text)), quote(text))
        if token.type in WORDS and text not in owner.known:
            _require_unambiguous(token, text, isinstance(owner, Column))
        return text
    if owner.kind is Kind.BOOLEAN and token.type == "BOOLEAN":
        return text.upper() == "TRUE"
    if owner.kind.numeric and token.type == "NUMBER":
        return _read_number(token, text, owner.kind)
    hint, fix = _("each condition compares one column with constants of its type"), None
    if token.type == "STRING" and re.fullmatch(r"[-+.\d]+|true|false", text, re.IGNORECASE):
        hint, fix = _("drop the quotes"), _unquoted(text, owner.kind)
    elif isinstance(owner, Column) and text in owner.blank_words:
        hint = _("it stands for a blank: write IS MISSING, or in EXPECT leave the column out")
    elif meant := [value_text(value) for value, words in owner.known.items() if words == text]:
        hint, fix = did_you_mean(meant[0]), meant[0]
    message = _("{name} holds {noun}, so it cannot be {token}", token=token, **_described(owner))
    raise TokenError("wrong-type", token, message, hint, fix)


def read_blank_word(token: Token, column: Column) -> str:
    """Text in the MISSING list of a column of numbers or booleans."""
    text = text_of(token)
    if token.type != "STRING":
        message = _("{name} holds {noun}, so a word for a blank needs quotes", **_described(column))
        raise TokenError("needs-quotes", token, message, _("write {text}", text=quote(token)), quote(token))
    if not text:
        raise _empty_text(token, _("empty text is always missing: drop it"))
    if not math.isnan(number_in(text)):
        message = _("{token} is a number, not a word for a blank", token=token)
        hint = _("drop the quotes") if column.kind.numeric else _("declare the column as NUMBER, or drop this code")
        raise TokenError("wrong-type", token, message, hint, _unquoted(text, column.kind))
    if column.kind is Kind.BOOLEAN and _unquoted(text, column.kind):
        message = _("{token} is a boolean, not a word for a blank", token=token)
        raise TokenError("wrong-type", token, message, _("drop the quotes"), text)
    return text


def read_percent(column: Column, keyword: Token, of: Token | None, whole: Token | None) -> int:
    """The number after PERCENT OF."""
    if not column.kind.numeric:
        message = _("{name} holds {noun}, so it has no percentages", **_described(column))
        raise TokenError("bad-declaration", keyword, message, _("declare it as NUMBER"))
    if of is None or whole is None or of.upper() != "OF" or text_of(whole) not in ("1", "100"):
        hint = _("write PERCENT OF 100 if 65% means 65 in the rules, or PERCENT OF 1 if it means 0.65")
        raise TokenError("bad-declaration", keyword, _("{token} must say what 100% means", token=keyword), hint)
    return int(text_of(whole))


def as_outcome(token: Token, value: Value, kind: Kind) -> Value:
    if kind is not Kind.INTEGER:
        return value
    assert isinstance(value, float)
    if not value.is_integer() or abs(value) > EXACT_INTEGERS:
        message = _("{token} is not a whole number of at most 15 digits", token=token)
        raise TokenError("wrong-type", token, message, _("declare the decision as NUMBER, or quote the outcomes"))
    return int(value)


def require_known(token: Token, value: Value, owner: Declaration) -> None:
    if not owner.known or value in owner.known:
        return
    message = _("{name} has no value {token}", name=_subject(owner), token=token)
    spellings = {words: each for each, words in owner.known.items() if words}
    spellings |= {each: each for each in owner.known if isinstance(each, str)}
    if match := suggestion(text_of(token), spellings):
        meant = value_text(spellings[match])
        raise TokenError("unknown-value", token, message, did_you_mean(meant), meant)
    values = ", ".join(map(value_text, list(owner.known)[:_SHOWN_VALUES]))
    values += ", …" if len(owner.known) > _SHOWN_VALUES else ""
    keyword = "COLUMN" if isinstance(owner, Column) else "DECIDE"
    hint = _("its values are {values}; add a new one to its {keyword} line", values=values, keyword=keyword)
    raise TokenError("unknown-value", token, message, hint)


def _require_unambiguous(token: Token, text: str, compared: bool) -> None:
    """Refuses an unquoted word that may not have been meant as this text."""
    if keyword := glued_keyword(text):
        message = _("{token} has the keyword {keyword} inside it", token=token, keyword=keyword)
        hint = _("{advice}, or write {text} if it is one value", advice=_(SPACES_HINT), text=quote(text))
        raise TokenError("missing-space", token, message, hint)
    if compared and text in MEANT_AS_BLANK:
        hint = _("write IS MISSING, or {text} for the text", text=quote(text))
        raise TokenError("blank-as-value", token, _("{token} could mean a blank", token=token), hint)
    if compared and text != token:
        hint = _("write {narrow} or {wide}, as the table has it", narrow=text, wide=quote(token))
        raise TokenError("ambiguous", token, _("{token} has full-width digits", token=token), hint)


def _read_number(token: Token, text: str, kind: Kind) -> float:
    number = float(text) + 0.0
    if math.isinf(single(number) if kind is Kind.FLOAT32 else number):
        message = _("{token} is too large for a {kind} column", token=token, kind=kind)
        raise TokenError("number-too-large", token, message, _("use a smaller number"))
    if _WHOLE.fullmatch(text) and abs(number) >= EXACT_INTEGERS and Decimal(text).copy_abs() > EXACT_INTEGERS:
        message = _("{token} has too many digits to be compared exactly as a number", token=token)
        hint = _(
            "an id or a card number is text: write {text}; for an amount, use an exponent, as in 1e17", text=quote(text)
        )
        raise TokenError("number-too-large", token, message, hint)
    return number


def _number_hint(text: str, owner: Declaration) -> tuple[str, str | None]:
    """For text such as 2万 or 5%: the hint, and the number that it stands for if that is certain."""
    if re.search("[且或则]", text):
        return _(SPACES_HINT), None
    match = re.fullmatch(r"(-?\d{1,15}(?:\.\d+)?)(.)", text)
    if not (match and (factor := _MULTIPLIERS.get(match[2].lower()))):
        return _("write a number in digits alone, or {text} for text", text=quote(text)), None
    number = f"{(Decimal(match[1]) * Decimal(factor)).normalize():f}"
    if match[2] not in "%％":
        return _("write {number}, or {text} for text", number=number, text=quote(text)), number
    if isinstance(owner, Column) and owner.percent_of:
        number = number if owner.percent_of == 1 else match[1]
        return _("write {number}, as it is PERCENT OF {whole}", number=number, whole=owner.percent_of), number
    fields = {"share": number, "percent": match[1], "text": quote(text)}
    return _("write {share} or {percent}, whichever the table holds, or {text} for text", **fields), None


def _unquoted(text: str, kind: Kind) -> str | None:
    """The text, if without quotes it is a constant of this kind."""
    is_boolean = kind is Kind.BOOLEAN and text.upper() in ("TRUE", "FALSE")
    return text if is_boolean or (kind.numeric and _NUMBER.fullmatch(text)) else None


def _empty_text(token: Token, hint: str) -> TokenError:
    return TokenError("empty-text", token, _("{token} is no value", token=token), hint)


def _subject(owner: Declaration) -> str:
    return name_text(owner.name) if owner.name else _("the decision")


def _described(owner: Declaration) -> dict[str, str]:
    """The fields of a message that starts "{name} holds {noun}"."""
    return {"name": _subject(owner), "noun": owner.kind.noun}
