"""Diagnostics for a statement that does not parse, each naming the mistake that was probably made."""

import re
from collections.abc import Collection, Iterator, Sequence

from treerules.ir.diagnostics import Diagnostic, Fix
from treerules.language.lexer import scan
from treerules.language.syntax import Failure, parse_tokens
from treerules.language.tokens import CONSTANTS, WORDS, Token, error_at, range_of, text_of
from treerules.messages import N_, _, nearest

_LONGEST_MISSPELLING = 100
_MOST_SPELLINGS = 5000
_QUOTES = "\"'`“”‘’＂＇｀"
_ARITHMETIC = "+-*/×÷^＋－＊／"
_LINE_KEYWORDS = ("IF", "THEN", "ELSE", "AND", "OR", "NOT", "BECAUSE", "COLUMN", "DECIDE", "EXPECT", "UNEXPECTED")
_KEYWORDS = (*_LINE_KEYWORDS, "IN", "BETWEEN")  # These two are unlikely to start a line.
_KEYWORD_FOR = {"&": "AND", "|": "OR", "并且": "且", "和": "且", "与": "且", "或者": "或", "那么": "则"}
# How to name each terminal that the parser could have accepted. The first that applies is shown.
_WANTED = {
    "_THEN": "THEN",
    "COMPARE": N_("a comparison such as =, <= or IN"),
    "_IF": "IF",
    "NAME": N_("a column"),
    "BOOLEAN": N_("a value"),
    "KIND": N_("a type: TEXT, NUMBER, INTEGER, FLOAT32 or BOOLEAN"),
    "STRING": N_("text in quotes"),
    "_CLOSE": ")",
    "_OPEN": "(",
    "_MISSING": "MISSING",
    "_IN": N_("IN or BETWEEN"),
    "_AND": "AND",
}
_USAGES = {
    "_META": N_('write META title "text"'),
    "_COLUMN": N_('write COLUMN name [AS "words"] TYPE [(values)] [PERCENT OF 100] [OPTIONAL] [MISSING (codes)]'),
    "_DECIDE": N_('write DECIDE name [AS "words"] TYPE [(outcomes)]'),
    "_EXPECT": N_("write EXPECT column=value, column=value THEN outcome, and leave out a missing column"),
    "UNEXPECTED": N_('write UNEXPECTED outcome [BECAUSE "reason"], or UNEXPECTED CONTINUE'),
    "_ELSE": N_('write ELSE outcome [BECAUSE "reason"]'),
    "_IF": N_('write [id:] IF conditions THEN outcome [BECAUSE "reason"]'),
}
SPACES_HINT = N_("put a space on each side of 如果, 且, 或, 非, 则, 否则 and 为空")


def did_you_mean(text: str) -> str:
    return _("did you mean {text}?", text=text)


def suggestion(word: str, known: Collection[str]) -> str | None:
    """What was probably meant, unless the search would be slow."""
    return nearest(word, known) if len(word) <= _LONGEST_MISSPELLING and len(known) <= _MOST_SPELLINGS else None


def grouped_digits(numbers: Sequence[Token]) -> Iterator[Diagnostic]:
    """Neighbours in a list that may be one number, as in (27,500). A list like (100,200) is left alone."""
    runs: list[list[Token]] = []
    for token in numbers:
        if runs and (token.line, token.start) == (runs[-1][-1].line, runs[-1][-1].end + 1):
            runs[-1].append(token)
        else:
            runs.append([token])
    for run in runs:
        written = ",".join(map(text_of, run)) if all(token.type == "NUMBER" for token in run) else ""
        match = re.fullmatch(r"-?([1-9]\d{0,2})(,\d{3})+(\.\d+)?", written)
        if match and (len(match[1]) < 3 or len(runs) > 1):
            message = _("{text} could be one number or several", text=written)
            one, several = written.replace(",", ""), written.replace(",", ", ")
            hint = _("write {one} for one, or {several} for several", one=one, several=several)
            yield error_at("comma-in-number", range_of(run[0], run[-1]), message, hint)


def syntax_error(tokens: Sequence[Token], failure: Failure) -> Diagnostic:
    index, expected = failure
    if glued := _glued_word(tokens, index):
        return error_at("missing-space", glued, _("{token} is read as one word", token=glued), _(SPACES_HINT))
    if index < len(tokens) and (known := _misplaced_sign(tokens, index) or _misplaced_word(tokens, index, expected)):
        return known
    wanted = next((words for kind, words in _WANTED.items() if kind in expected), N_("the end of the statement"))
    hint = _usage(tokens)
    if index == len(tokens):
        if wanted == "THEN":
            return error_at("missing-then", tokens[-1], _("THEN is missing"), hint)
        message = _("expected {wanted} after {token}", wanted=_(wanted), token=tokens[-1])
        return error_at("incomplete", tokens[-1], message, hint)
    token = tokens[index]
    message = _("expected {wanted}, found {token}", wanted=_(wanted), token=token)
    if token.type == "WORD" and len(token) > 1 and (keyword := nearest(token, _KEYWORDS)) and f"_{keyword}" in expected:
        return error_at("unknown-keyword", token, message, did_you_mean(keyword), _fix(tokens, index, keyword))
    if wanted == "THEN" and not any(each.type == "_THEN" for each in tokens):
        message = _("THEN is missing before {token}", token=token)
        return error_at("missing-then", token, message, hint, _fix(tokens, index, f"THEN {token}"))
    if {"_AND", "COMPARE"} & expected and token.type in CONSTANTS and tokens[index - 1].type in CONSTANTS:
        hint = _('join conditions with AND or OR; quote a `column name` or "a value" that has spaces')
    return error_at("unexpected-token", token, message, hint)


def _fix(tokens: Sequence[Token], index: int, text: str, count: int = 1) -> Fix | None:
    """Replaces `count` tokens with the text, provided that the statement then parses."""
    before, replaced, after = tokens[:index], tokens[index : index + count], tokens[index + count :]
    if isinstance(parse_tokens([*before, *scan(text, 0), *after]), Failure):
        return None
    place = range_of(replaced[0], replaced[-1])
    # A keyword in place of a sign must not run into its neighbours.
    if before and text[:1].isalpha() and range_of(before[-1])[2:] == place[:2]:
        text = f" {text}"
    if after and text[-1:].isalpha() and range_of(after[0])[:2] == place[2:]:
        text = f"{text} "
    return Fix(place, text)


def _glued_word(tokens: Sequence[Token], index: int) -> Token | None:
    """A word at or just before the error that seems to hold a Chinese keyword."""
    has_then = any(token.type == "_THEN" for token in tokens)
    pattern = "^(如果|否则)|[且或]|.(为空|非空)$" + ("" if has_then else "|则")
    near = tokens[max(index - 1, 0) : index + 1]
    words = (token for token in near if token.type in ("WORD", "NUMBERISH") and token not in _KEYWORD_FOR)
    return next((token for token in words if re.search(pattern, token)), None)


def _misplaced_sign(tokens: Sequence[Token], index: int) -> Diagnostic | None:
    token, before, after = tokens[index], tokens[max(index - 1, 0)], tokens[min(index + 1, len(tokens) - 1)]
    if token.type == "_COMMA" and before.type == "NUMBER" and after[0].isdigit():
        message, hint = _("a number cannot have a comma in it"), _("write 27500 for 27,500, and 1.5 for 1,5")
        return error_at("comma-in-number", range_of(before, after), message, hint)
    if token.type == "STRAY" and token in _QUOTES:
        message = _("the quote {token} is never closed", token=token)
        return error_at("unclosed-quote", token, message, _("close it on the same line"))
    if re.fullmatch(r"\d{4}", before) and re.fullmatch(r"-\d\d?|/", token):
        hint = _("compare a number that the table derives from the date, such as an age in days")
        return error_at("date", range_of(before, token), _("rules have no dates"), hint)
    if token[0] in _ARITHMETIC and index and (token.type == "STRAY" or before.type in CONSTANTS | {"NAME"}):
        message = _("rules cannot do arithmetic: each compares one column with constants")
        hint = _(
            'compute it as a column of the table; if {sign} is part of a `name` or a "value", quote that', sign=token[0]
        )
        return error_at("arithmetic", token, message, hint)
    if token.type == "NUMBER" and after.type == "COMPARE" and before.type not in CONSTANTS:
        hint = _("write x>1 AND x<5 for 1 < x < 5, or x BETWEEN 1 AND 5 to include both ends")
        return error_at("bad-comparison", token, _("a comparison starts with its column"), hint)
    if token.type == "COMPARE" and before.type == "COMPARE":
        message, hint = _("two comparison signs in a row"), _("write one, such as <=")
        sign = text_of(before) + text_of(token)
        fix = sign if index and sign in ("<=", ">=", "!=", "==", "<>") else None
        return error_at("bad-comparison", range_of(before, token), message, hint, fix)
    if token.type == "COMPARE" and index > 1 and tokens[index - 2].type == "COMPARE":
        hint = _("join them with AND, as in x>1 AND x<5")
        return error_at("bad-comparison", token, _("comparisons cannot be chained"), hint)
    if keyword := _KEYWORD_FOR.get(token):
        message, hint = _("{token} is not a keyword", token=token), _("write {text}", text=keyword)
        is_doubled = after is not token and after == token  # As in && and ||.
        return error_at("unknown-keyword", token, message, hint, _fix(tokens, index, keyword, 2 if is_doubled else 1))
    if token.type == "STRAY" and after is token:
        return _unexpected(token, _("delete it"), _fix(tokens, index, ""))
    if token.type == "STRAY":
        return _unexpected(token, _('quote a `column name` or a "value" that is not one plain word'))
    return None


def _misplaced_word(tokens: Sequence[Token], index: int, expected: frozenset[str]) -> Diagnostic | None:
    first, token = tokens[0], tokens[index]
    after = tokens[index + 1].type if index + 1 < len(tokens) else None
    if first.type in WORDS - {"UNEXPECTED"} and index == 1 and token.type != "_IF":
        message = _("a statement cannot start with {token}", token=first)
        if token.type != "COMPARE" and (keyword := nearest(first, _LINE_KEYWORDS)):
            return error_at("unknown-keyword", first, message, did_you_mean(keyword), _fix(tokens, 0, keyword))
        return error_at("unexpected-token", first, message, _usage(tokens))
    if token.type == "_IF" and index:
        if first.type == "_ELSE":
            fix = _fix(tokens, 0, token, count=2) if index == 1 else None
            return _unexpected(token, _("drop the ELSE: rules are tried in order"), fix)
        if index == 1:
            hint = _("a rule id ends with a colon, as in {id}: IF …", id=first)
            return _unexpected(token, hint, _fix(tokens, 0, f"{first}:"))
        return _unexpected(token, _("start a new line"))
    if token.type == "_MISSING" and "BOOLEAN" in expected:
        hint = _("write IS MISSING, or IS NOT MISSING")
        return error_at("blank-as-value", token, _("{token} is not a value", token=token), hint)
    if token.type == "NAME" and "BOOLEAN" in expected:
        message = _("a column can only be compared with constants")
        return error_at("column-as-value", token, message, _('text goes in "quotes"'))
    if "NAME" in expected and after in ("COMPARE", "_IN", "_IS") and token.type != "COMPARE":
        message, name = _("{token} cannot name a column as it is", token=token), f"`{text_of(token)}`"
        return error_at("needs-quotes", token, message, _("write {text}", text=name), _fix(tokens, index, name))
    if "BOOLEAN" in expected and token.isalpha() and after in (None, "_THEN", "_COMMA", "_CLOSE"):
        message, text = _("{token} is a keyword", token=token), f'"{token}"'
        hint = _("write {text} to mean the text", text=text)
        return error_at("needs-quotes", token, message, hint, _fix(tokens, index, text))
    return None


def _unexpected(token: Token, hint: str, fix: Fix | None = None) -> Diagnostic:
    return error_at("unexpected-token", token, _("unexpected {token}", token=token), hint, fix)


def _usage(tokens: Sequence[Token]) -> str:
    return _(_USAGES.get(tokens[0].type, _USAGES["_IF"]))
