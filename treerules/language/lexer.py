"""Text to tokens, with the characters that cannot be seen reported and taken out."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from treerules.ir.diagnostics import Diagnostic, Fix, Range
from treerules.language.limits import Errors
from treerules.language.syntax import grammar
from treerules.language.tokens import Token, error_at, quote, range_of, text_of
from treerules.messages import _, is_invisible

_BARE = frozenset({"WORD", "NUMBER", "NUMBERISH"})
_DIRECTION_MARKS = frozenset("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def lex(lines: Sequence[str], errors: Errors) -> Iterator[Token]:
    suspects = {"\\", *filter(is_invisible, set().union(*lines))}
    for number, line in enumerate(lines, 1):
        tokens = scan(line, number)
        if "#" in line or "＃" in line:
            tokens = _checked_for_glued_comment(list(tokens), errors)
        yield from tokens if suspects.isdisjoint(line) else _repaired(tokens, errors)


@cache
def _scanner() -> re.Pattern[str]:
    """The grammar's terminals as one pattern, which is several times faster than Lark's own lexer."""
    terminals = sorted(grammar().terminals, key=lambda terminal: -terminal.priority)
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
    space = patterns.pop("SPACE")
    return re.compile(f"(?:{space})?+(?:{'|'.join(f'(?P<{name}>{each})' for name, each in patterns.items())}|$)")


def scan(line: str, number: int) -> Iterator[Token]:
    """The tokens of the line with this number, unchecked."""
    for match in _scanner().finditer(line):
        if kind := match.lastgroup:
            token = Token(match[kind])
            token.type, token.line = kind, number
            token.start, token.end = match.span(kind)
            yield token


def _checked_for_glued_comment(tokens: Sequence[Token], errors: Errors) -> Iterator[Token]:
    """In `THEN A#1`, the # could be part of the value."""
    match tokens[-2:]:
        case [value, comment] if comment.type == "COMMENT" and value.end == comment.start and value.type in _BARE:
            glued = value + comment.split()[0]
            message = _("the {sign} in {text} would start a comment", sign=comment[0], text=glued)
            hint = _("write {text} if it is one value, or put a space before the comment", text=quote(glued))
            errors.add(error_at("ambiguous", Range.on_line(value.line, value.start + 1, len(glued)), message, hint))
    return iter(tokens)


def _repaired(tokens: Iterator[Token], errors: Errors) -> Iterator[Token]:
    """Report one line's invisible characters and bad escapes, and repair them so that each gives just one error."""
    previous, hidden_end = None, None
    for token in tokens:
        if hidden := [at for at, character in enumerate(token) if _is_hidden(character, token)]:
            cleaned = "".join(each for each in token if not _is_hidden(each, token))
            errors.add(_hidden_error(token, hidden[0], cleaned))
            if token.type == "STRAY":
                hidden_end = token.end if previous and previous.end == token.start else None
                continue
            token = token.with_text(cleaned or "_")
        try:
            text_of(token)
        except ValueError as error:
            message = _("unknown escape {escape}", escape=error)
            errors.add(error_at("bad-escape", token, message, _("write \\\\, \\n, \\r, \\t or \\u and 4 digits")))
            token = token.with_text(token[1:])
        if previous and hidden_end == token.start and (previous[-1] + token[0]).isalnum():
            token = token.with_text(previous + token)  # The hidden character had cut a word in two.
            token.type, token.start = next(scan(token, token.line)).type, previous.start
        elif previous:
            yield previous
        previous = token
    if previous:
        yield previous


def _is_hidden(character: str, token: Token) -> bool:
    """Whether it makes a line mean something other than it shows. A comment may hold the harmless ones."""
    if character == "\t" or not is_invisible(character):
        return False
    harmful = character in _DIRECTION_MARKS or character < " " or unicodedata.category(character) == "Cs"
    return harmful or token.type != "COMMENT"


def _hidden_error(token: Token, offset: int, cleaned: str) -> Diagnostic:
    code, name = ord(token[offset]), unicodedata.name(token[offset], "").lower() or _("a control character")
    message, hint = _("invisible character U+{code:04X} ({name})", code=code, name=name), _("delete it")
    if token.type in ("STRING", "NAME"):
        escaped = f'E"…\\u{code:04x}…"'
        hint = _("delete it, or if the data really has it, write {text}", text=escaped)
    place = Range.on_line(token.line, token.start + offset + 1, 1)
    return error_at("invisible-character", place, message, hint, Fix(range_of(token), cleaned))
