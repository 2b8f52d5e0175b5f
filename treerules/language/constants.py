"""Giving constants their types."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from treerules.ir.diagnostics import Diagnostic
from treerules.ir.document import Column, Declaration
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, number_in, single
from treerules.language.hints import SPACES_HINT, suggestion
from treerules.language.printer import name_text, value_text
from treerules.language.tokens import MEANT_AS_BLANK, WORDS, Token, glued_keyword, quote, range_of, text_of

_ZERO_PADDED = re.compile(r"0\d")
_WHOLE = re.compile(r"[-+]?\d+")
_MULTIPLIERS = {
    "%": "0.01",
    "％": "0.01",
    "k": "1000",
    "千": "1000",
    "w": "10000",
    "万": "10000",
    "亿": "100000000",
}
_SHOWN_VALUES = 12


class Refusal(Exception):
    """A mistake in one token."""

    def __init__(self, token: Token, message: str, hint: str = "") -> None:
        self.diagnostic = Diagnostic("syntax", range_of(token), message, hint)


def read_kind(token: Token) -> Kind:
    """As the grammar ignores case, which `upper` does not quite: a Turkish keyboard types İNTEGER."""
    return next(kind for kind in Kind if re.fullmatch(kind, token, re.IGNORECASE))


def infer_kind(constants: Sequence[Token], ordered: bool = False) -> Kind:
    """The kind that most of the constants have, so that the odd one out takes the blame."""
    kinds = {"NUMBER": Kind.NUMBER, "NUMBERISH": Kind.NUMBER, "BOOLEAN": Kind.BOOLEAN}
    votes = Counter(kinds.get(token.type, Kind.TEXT) for token in constants if token.type != "NUMBERISH")
    if ordered and votes[Kind.NUMBER]:
        return Kind.NUMBER
    if any(map(_is_code, constants)):
        return Kind.TEXT
    return votes.most_common(1)[0][0] if votes else Kind.NUMBER if constants else Kind.ANY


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
        raise Refusal(token, f"{token} is no value", "empty text is missing: write IS MISSING")
    if token.type == "NUMBERISH" and (strict or owner.kind.ordered):
        raise Refusal(token, f"{token} is not a number", _number_hint(text, owner))
    if not owner.kind.ordered:
        if strict and token.type in ("NUMBER", "BOOLEAN") and not _is_code(token):
            raise Refusal(token, f"{_holds(owner)}, but {token} is not text", f"write {quote(text)} if it is")
        if token.type in WORDS and text not in owner.known:
            _refuse_doubtful(token, text, isinstance(owner, Column))
        return text
    if owner.kind is Kind.BOOLEAN and token.type == "BOOLEAN":
        return text.upper() == "TRUE"
    if owner.kind.numeric and token.type == "NUMBER":
        return _read_number(token, text, owner.kind)
    hint = "each condition compares one column with constants of its type"
    if token.type == "STRING" and re.fullmatch(r"[-+.\d]+|true|false", text, re.IGNORECASE):
        hint = "drop the quotes"
    elif isinstance(owner, Column) and text in owner.blank_words:
        hint = "it stands for a blank: write IS MISSING, or in EXPECT leave the column out"
    elif meant := [value for value, words in owner.known.items() if words == text]:
        hint = f"did you mean {value_text(meant[0])}?"
    raise Refusal(token, f"{_holds(owner)}, so it cannot be {token}", hint)


def read_blank_word(token: Token, column: Column) -> str:
    """Text in the MISSING list of a column of numbers or booleans."""
    text = text_of(token)
    if token.type != "STRING":
        raise Refusal(token, f"{_holds(column)}, so a word for a blank needs quotes", f"write {quote(token)}")
    if not text:
        raise Refusal(token, f"{token} is no value", "empty text is always missing: drop it")
    if not math.isnan(number_in(text)):
        hint = "drop the quotes" if column.kind.numeric else "declare the column as NUMBER, or drop this code"
        raise Refusal(token, f"{token} is a number, not a word for a blank", hint)
    if column.kind is Kind.BOOLEAN and text.upper() in ("TRUE", "FALSE"):
        raise Refusal(token, f"{token} is a boolean, not a word for a blank", "drop the quotes")
    return text


def read_percent(column: Column, keyword: Token, of: Token | None, whole: Token | None) -> int:
    """The number after PERCENT OF."""
    if not column.kind.numeric:
        raise Refusal(keyword, f"{_holds(column)}, so it has no percentages", "declare it as NUMBER")
    if of is None or whole is None or of.upper() != "OF" or text_of(whole) not in ("1", "100"):
        hint = "write PERCENT OF 100 if 65% is 65 in the rules, or PERCENT OF 1 if it is 0.65"
        raise Refusal(keyword, f"{keyword} must say what 100% is", hint)
    return int(text_of(whole))


def _refuse_doubtful(token: Token, text: str, compared: bool) -> None:
    """An unquoted word that may not have been meant as this text."""
    if keyword := glued_keyword(text):
        hint = f"{SPACES_HINT}, or write {quote(text)} if it is one value"
        raise Refusal(token, f"{token} has the keyword {keyword} inside it", hint)
    if compared and text in MEANT_AS_BLANK:
        raise Refusal(token, f"{token} could mean a blank", f"write IS MISSING, or {quote(text)} for the text")
    if compared and text != token:
        raise Refusal(token, f"{token} has full-width digits", f"write {text} or {quote(token)}, as the table has it")


def as_outcome(token: Token, value: Value, kind: Kind) -> Value:
    if kind is not Kind.INTEGER:
        return value
    assert isinstance(value, float)
    if not value.is_integer() or abs(value) > EXACT_INTEGERS:
        hint = "declare the decision as NUMBER, or quote the outcomes"
        raise Refusal(token, f"{token} is not a whole number of at most 15 digits", hint)
    return int(value)


def require_known(token: Token, value: Value, owner: Declaration) -> None:
    if not owner.known or value in owner.known:
        return
    spellings = {words: each for each, words in owner.known.items() if words}
    spellings |= {each: each for each in owner.known if isinstance(each, str)}
    if match := suggestion(text_of(token), spellings):
        hint = f"did you mean {value_text(spellings[match])}?"
    else:
        shown = [value_text(each) for each in list(owner.known)[:_SHOWN_VALUES]]
        hint = f"its values are {', '.join(shown)}{', …' if len(owner.known) > _SHOWN_VALUES else ''}"
        hint += f"; add a new one to its {'COLUMN' if isinstance(owner, Column) else 'DECIDE'} line"
    raise Refusal(token, f"{_subject(owner)} has no value {token}", hint)


def _read_number(token: Token, text: str, kind: Kind) -> float:
    number = float(text) + 0.0
    if math.isinf(single(number) if kind is Kind.FLOAT32 else number):
        raise Refusal(token, f"{token} is too large for a {kind} column", "use a smaller number")
    if _WHOLE.fullmatch(text) and abs(number) >= EXACT_INTEGERS and Decimal(text).copy_abs() > EXACT_INTEGERS:
        message = f"{token} has too many digits to be compared exactly as a number"
        raise Refusal(
            token,
            message,
            f"an id or a card number is text: write {quote(text)}; for an amount, use an exponent, as in 1e17",
        )
    return number


def _number_hint(text: str, owner: Declaration) -> str:
    if re.search("[且或则]", text):
        return SPACES_HINT
    match = re.fullmatch(r"(-?\d{1,15}(?:\.\d+)?)(.)", text)
    if match and (factor := _MULTIPLIERS.get(match[2].lower())):
        number = f"{(Decimal(match[1]) * Decimal(factor)).normalize():f}"
        if match[2] in "%％" and isinstance(owner, Column) and owner.percent_of:
            return f"write {number if owner.percent_of == 1 else match[1]}, as it is PERCENT OF {owner.percent_of}"
        if match[2] in "%％":
            return f"write {number} or {match[1]}, whichever the table holds, or {quote(text)} for text"
        return f"write {number}, or {quote(text)} for text"
    return f"write a number in digits alone, or {quote(text)} for text"


def _subject(owner: Declaration) -> str:
    return name_text(owner.name) if owner.name else "the decision"


def _holds(owner: Declaration) -> str:
    return f"{_subject(owner)} holds {owner.kind.noun}"
