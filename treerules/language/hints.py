"""Saying what is wrong with tokens, in the words of the mistake that was probably made."""

import re
from collections.abc import Collection, Iterator, Sequence

from treerules.ir.diagnostics import Diagnostic
from treerules.language.syntax import Failure
from treerules.language.tokens import CONSTANTS, WORDS, Token, range_of, text_of
from treerules.messages import nearest

_LONGEST_MISSPELLING = 100
_MOST_SPELLINGS = 5000
_QUOTES = "\"'`“”‘’＂＇｀"
_ARITHMETIC = "+-*/×÷^＋－＊／"
_KEYWORDS = (
    "IF",
    "THEN",
    "ELSE",
    "AND",
    "OR",
    "NOT",
    "IN",
    "BETWEEN",
    "BECAUSE",
    "COLUMN",
    "DECIDE",
    "EXPECT",
    "UNEXPECTED",
)
_KEYWORD_FOR = {"&": "AND", "|": "OR", "并且": "且", "和": "且", "与": "且", "或者": "或", "那么": "则"}
_WANTED = {
    "_THEN": "THEN",
    "COMPARE": "a comparison such as =, <= or IN",
    "_IF": "IF",
    "NAME": "a column",
    "BOOLEAN": "a value",
    "KIND": "a type: TEXT, NUMBER, INTEGER, FLOAT32 or BOOLEAN",
    "STRING": "text in quotes",
    "_CLOSE": ")",
    "_OPEN": "(",
    "_MISSING": "MISSING",
    "_IN": "IN or BETWEEN",
    "_AND": "AND",
}
SPACES_HINT = "put a space on each side of 如果, 且, 或, 非, 则, 否则 and 为空"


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
            hint = f"write {written.replace(',', '')} for one, or {written.replace(',', ', ')} for several"
            yield Diagnostic("syntax", range_of(run[0], run[-1]), f"{written} could be one number or several", hint)


def syntax_error(tokens: Sequence[Token], failure: Failure) -> Diagnostic:
    index, expected = failure
    if glued := _glued_word(tokens, index):
        return Diagnostic("syntax", range_of(glued), f"{glued} is read as one word", SPACES_HINT)
    if index < len(tokens):
        known = _misplaced_sign(tokens, index) or _misplaced_word(tokens, index, expected)
        if known:
            return known
    wanted = next((words for kind, words in _WANTED.items() if kind in expected), "the end of the statement")
    hint = _shape(tokens)
    if index == len(tokens):
        missing = "THEN is missing" if wanted == "THEN" else f"expected {wanted} after {tokens[-1]}"
        return Diagnostic("syntax", range_of(tokens[-1]), missing, hint)
    token = tokens[index]
    if token.type == "WORD" and len(token) > 1 and (keyword := nearest(token, _KEYWORDS)) and f"_{keyword}" in expected:
        hint = f"did you mean {keyword}?"
    elif wanted == "THEN" and not any(each.type == "_THEN" for each in tokens):
        return Diagnostic("syntax", range_of(token), f"THEN is missing before {token}", hint)
    elif {"_AND", "COMPARE"} & expected and token.type in CONSTANTS and tokens[index - 1].type in CONSTANTS:
        hint = 'join conditions with AND or OR; quote a `column name` or "a value" that has spaces'
    return Diagnostic("syntax", range_of(token), f"expected {wanted}, found {token}", hint)


def _glued_word(tokens: Sequence[Token], index: int) -> Token | None:
    """A word at or just before the error that seems to hold a Chinese keyword."""
    has_then = any(token.type == "_THEN" for token in tokens)
    pattern = "^(如果|否则)|[且或]|.(为空|非空)$" + ("" if has_then else "|则")
    near = tokens[max(index - 1, 0) : index + 1]
    words = (token for token in near if token.type in ("WORD", "NUMBERISH") and token not in _KEYWORD_FOR)
    return next((token for token in words if re.search(pattern, token)), None)


def _misplaced_sign(tokens: Sequence[Token], index: int) -> Diagnostic | None:
    token, before, after = tokens[index], tokens[max(index - 1, 0)], tokens[min(index + 1, len(tokens) - 1)]
    here = range_of(token)
    if token.type == "_COMMA" and before.type == "NUMBER" and after[0].isdigit():
        message = "a number cannot have a comma in it"
        return Diagnostic("syntax", range_of(before, after), message, "write 27500 for 27,500, and 1.5 for 1,5")
    if token.type == "STRAY" and token in _QUOTES:
        return Diagnostic("syntax", here, f"the quote {token} is never closed", "close it on the same line")
    if re.fullmatch(r"\d{4}", before) and re.fullmatch(r"-\d\d?|/", token):
        hint = "compare a number that the table derives from the date, such as an age in days"
        return Diagnostic("syntax", range_of(before, token), "rules have no dates", hint)
    if token[0] in _ARITHMETIC and index and (token.type == "STRAY" or before.type in CONSTANTS | {"NAME"}):
        hint = f'compute it as a column of the table; if {token[0]} is part of a `name` or a "value", quote that'
        return Diagnostic("syntax", here, "rules cannot do arithmetic: each compares one column with constants", hint)
    if token.type == "NUMBER" and after.type == "COMPARE" and before.type not in CONSTANTS:
        hint = "write x>1 AND x<5 for 1 < x < 5, or x BETWEEN 1 AND 5 to include both ends"
        return Diagnostic("syntax", here, "a comparison starts with its column", hint)
    if token.type == "COMPARE" and before.type == "COMPARE":
        return Diagnostic("syntax", range_of(before, token), "two comparison signs in a row", "write one, such as <=")
    if token.type == "COMPARE" and index > 1 and tokens[index - 2].type == "COMPARE":
        return Diagnostic("syntax", here, "comparisons cannot be chained", "join them with AND, as in x>1 AND x<5")
    if token in _KEYWORD_FOR:
        return Diagnostic("syntax", here, f"{token} is not a keyword", f"write {_KEYWORD_FOR[token]}")
    if token.type == "STRAY":
        hint = 'quote a `column name` or a "value" that is not one plain word'
        return Diagnostic("syntax", here, f"unexpected {token}", "delete it" if after is token else hint)
    return None


def _misplaced_word(tokens: Sequence[Token], index: int, expected: frozenset[str]) -> Diagnostic | None:
    token, here = tokens[index], range_of(tokens[index])
    after = tokens[index + 1].type if index + 1 < len(tokens) else None
    if tokens[0].type in WORDS - {"UNEXPECTED"} and index == 1 and token.type != "_IF":
        keyword = nearest(tokens[0], _KEYWORDS) if token.type != "COMPARE" else None
        hint = f"did you mean {keyword}?" if keyword else _shape(tokens)
        return Diagnostic("syntax", range_of(tokens[0]), f"a statement cannot start with {tokens[0]}", hint)
    if token.type == "_IF" and index:
        hint = "drop the ELSE: rules are tried in order" if tokens[0].type == "_ELSE" else "start a new line"
        if index == 1 and tokens[0].type != "_ELSE":
            hint = f"a rule id ends with a colon, as in {tokens[0]}: IF …"
        return Diagnostic("syntax", here, f"unexpected {token}", hint)
    if token.type == "_MISSING" and "BOOLEAN" in expected:
        return Diagnostic("syntax", here, f"{token} is not a value", "write IS MISSING, or IS NOT MISSING")
    if token.type == "NAME" and "BOOLEAN" in expected:
        return Diagnostic("syntax", here, "a column can only be compared with constants", 'text goes in "quotes"')
    if "NAME" in expected and after in ("COMPARE", "_IN", "_IS") and token.type != "COMPARE":
        return Diagnostic("syntax", here, f"{token} cannot name a column as it is", f"write `{text_of(token)}`")
    if "BOOLEAN" in expected and token.isalpha() and after in (None, "_THEN", "_COMMA", "_CLOSE"):
        return Diagnostic("syntax", here, f"{token} is a keyword", f'write "{token}" to mean the text')
    return None


def _shape(tokens: Sequence[Token]) -> str:
    shapes = {
        "_META": 'write META title "text"',
        "_COLUMN": 'write COLUMN name [AS "words"] TYPE [(values)] [PERCENT OF 100] [OPTIONAL] [MISSING (codes)]',
        "_DECIDE": 'write DECIDE name [AS "words"] TYPE [(outcomes)]',
        "_EXPECT": "write EXPECT column=value, column=value THEN outcome, and leave out a missing column",
        "UNEXPECTED": 'write UNEXPECTED outcome [BECAUSE "reason"], or UNEXPECTED CONTINUE',
        "_ELSE": 'write ELSE outcome [BECAUSE "reason"]',
    }
    return shapes.get(tokens[0].type, 'write [id:] IF conditions THEN outcome [BECAUSE "reason"]')
