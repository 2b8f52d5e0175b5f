"""The words of the language: reading a token's text, and writing text so that it reads back."""

import re
from functools import cache
from importlib.resources import files

from treerules.ir.diagnostics import Diagnostic, Fix, Range
from treerules.messages import is_invisible

GRAMMAR = files("treerules.grammar").joinpath("rules.lark").read_text(encoding="utf-8")

WORDS = frozenset({"WORD", "KIND", "OPTIONAL", "PERCENT", "UNEXPECTED", "IS_BLANK", "NOT_BLANK"})
CONSTANTS = WORDS | {"NUMBER", "NUMBERISH", "STRING", "BOOLEAN"}

_NARROW = str.maketrans(
    dict(zip("０１２３４５６７８９．－−＋＝！＜＞", "0123456789.--+=!<>", strict=True))
    | dict.fromkeys("≤⩽≦", "<=")
    | dict.fromkeys("≥⩾≧", ">=")
    | {"≠": "!="}
)
_ESCAPES = {"\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = {character: f"\\{letter}" for letter, character in _ESCAPES.items()}
# Words that people type for a blank.
MEANT_AS_BLANK = frozenset({"None", "NaN", "nan", "空", "为空", "空值", "缺失"})
_GLUED_KEYWORD = re.compile(r".(或|且|否则).")


class Token(str):
    """A word, a constant or a sign. Its line counts from 1, and its `start` and `end` in that line from 0."""

    __slots__ = ("end", "line", "start", "type")
    type: str  # The name of its terminal in the grammar.
    line: int
    start: int
    end: int

    def with_text(self, text: str) -> "Token":
        """A token of the same type and position, with other text."""
        token = Token(text)
        token.type, token.line, token.start, token.end = self.type, self.line, self.start, self.end
        return token


def range_of(first: Token, last: Token | None = None) -> Range:
    last = first if last is None else last
    return Range(first.line, first.start + 1, last.line, last.end + 1)


def error_at(code: str, where: Token | Range, message: str, hint: str = "", fix: Fix | str | None = None) -> Diagnostic:
    """A parser's diagnostic. A `fix` that is text replaces what the diagnostic points at."""
    place = range_of(where) if isinstance(where, Token) else where
    return Diagnostic(code, place, message, hint, Fix(place, fix) if isinstance(fix, str) else fix)


def text_of(token: Token) -> str:
    """What a token says: its content if quoted, else itself with full-width signs and digits narrowed.

    Raises ValueError for an escape that means nothing.
    """
    if token.type not in ("STRING", "NAME"):
        return str(token) if token.isascii() else token.translate(_NARROW)
    quoted = token.removeprefix("E")
    text = quoted[1:-1].replace(quoted[0] * 2, quoted[0])
    return re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)", _unescape, text) if token[0] == "E" else text


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPES:
        return _ESCAPES[code]
    if len(code) > 1 and (point := int(code[1:], 16)) <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF:
        return chr(point)
    raise ValueError(match[0])


def glued_keyword(word: str) -> str | None:
    """The Chinese keyword inside a word such as 本科或硕士, which may have been meant as a keyword."""
    match = _GLUED_KEYWORD.search(word)
    return match[1] if match else None


@cache
def _reserved() -> re.Pattern[str]:
    keywords = re.findall(rf"^(?!{'|'.join(WORDS)})\w+\.2: /(.+)/i$", GRAMMAR, re.MULTILINE)
    return re.compile("|".join(keywords), re.IGNORECASE)


def is_plain(text: str) -> bool:
    """Whether the text, unquoted, reads back as one word that says the same."""
    return bool(
        re.fullmatch(r"[^\W\d]\w*", text)
        and not _reserved().match(text)
        and (text.isascii() or (text == text.translate(_NARROW) and not any(map(is_invisible, text))))
    )


def is_continue(word: str) -> bool:
    """After UNEXPECTED, this bare word is the keyword and no outcome."""
    return word.upper() == "CONTINUE"


def quote(text: str, mark: str = '"') -> str:
    text = text.replace(mark, mark * 2)
    if not any(map(is_invisible, text)):
        return f"{mark}{text}{mark}"
    return f"E{mark}{''.join(map(_escape, text))}{mark}"


def _escape(character: str) -> str:
    if character in _ESCAPED or not is_invisible(character):
        return _ESCAPED.get(character, character)
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"
