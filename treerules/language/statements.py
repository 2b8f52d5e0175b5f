"""Cutting a file's tokens into statements, each with its comments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from treerules.language.limits import MOST_TOKENS
from treerules.language.tokens import Token

_OPENERS = frozenset({"_META", "_COLUMN", "_DECIDE", "_EXPECT", "OVERRIDE", "_IF", "_ELSE"})
_AWAIT_IF = frozenset({"_COLON", "OVERRIDE"})
_AWAIT_MORE = frozenset({"_THEN", "_ELSE", "_BECAUSE", "_AS", "_COMMA", "_OPEN"})
_TRAITS = frozenset({"_MISSING", "_AS", "OPTIONAL", "KIND", "PERCENT"})
_CONTINUERS = _TRAITS | {"_BECAUSE", "_AND", "_OR", "_THEN", "_OPEN", "_CLOSE", "_COMMA"}
_DECIDERS = frozenset({"_THEN", "_ELSE", "_META", "_COLUMN", "_DECIDE"})


@dataclass
class Chunk:
    """The tokens of one statement. Comments from inside it join those above it."""

    tokens: list[Token] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    beside: str = ""
    decided: bool = False  # Whether it is past its conditions, if it has any.


def cut(tokens: Iterator[Token]) -> Iterator[Chunk]:
    """The statements, and then a chunk with no tokens for the comments after them.

    A statement that passes the limit on its length is cut short there, and the rest is not read.
    """
    current = Chunk()
    waiting: list[str] = []
    line = 0
    for token, following in pairwise(chain(tokens, [None])):
        assert token is not None
        skipped = token.line - line
        if skipped > 1 and line:
            waiting.append("")
        line = token.line
        if token.type == "COMMENT":
            if skipped:
                waiting.append(_comment(token))
            else:
                current.beside = _comment(token)
            continue
        if not current.tokens:
            current.above, waiting = waiting, []
        elif _opens(token, following, current) if skipped else token.type == "_ELSE" and current.decided:
            yield current
            current, waiting = Chunk(above=waiting), []
        elif skipped:
            current.above += filter(None, [current.beside, *waiting])
            current.beside, waiting = "", []
        current.tokens.append(token)
        is_unexpected = token.type == "UNEXPECTED" and len(current.tokens) == 1 and not _is_id(following)
        current.decided |= token.type in _DECIDERS or is_unexpected
        if len(current.tokens) > MOST_TOKENS:
            break
    if current.tokens:
        yield current
    yield Chunk(above=waiting)


def _opens(token: Token, following: Token | None, current: Chunk) -> bool:
    """Whether the first token of a line starts a statement rather than carrying on the current one."""
    kind, previous = token.type, current.tokens[-1].type
    if kind in _OPENERS:
        return not (kind in ("_IF", "OVERRIDE") and previous in _AWAIT_IF)
    if _is_id(following):
        return True
    if token.startswith(("如果", "否则")) and previous not in _AWAIT_MORE:
        return True
    return current.decided and previous not in _AWAIT_MORE and kind not in _CONTINUERS


def _is_id(following: Token | None) -> bool:
    """Whether the token before this one is a rule's id."""
    return following is not None and following.type == "_COLON"


def _comment(token: Token) -> str:
    return "#" + token[1:].rstrip()
