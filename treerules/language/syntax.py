"""Parsing one statement into a syntax tree, with Lark's LALR parser. Constants stay tokens for now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Transformer, UnexpectedToken
from lark import Token as LarkToken

from treerules.ir.conditions import Operator
from treerules.language.tokens import GRAMMAR, Token

_END = LarkToken("$END", "")


@dataclass(slots=True)
class RawComparison:
    """A comparison as typed. A sign such as `<=` is still its token."""

    name: Token
    operator: Operator | Token
    constants: Sequence[Token] = ()


class Failure(NamedTuple):
    position: int  # Of the token that does not fit, or the number of tokens if they end too soon.
    expected: frozenset[str]


@dataclass(slots=True)
class Syntax:
    """A rule of the grammar, and what it matched."""

    data: str
    children: list[Any]


class _SyntaxBuilder(Transformer[Token, Any]):
    def __default__(self, data: str, children: list[Any], meta: object) -> Syntax:
        return Syntax(str(data), children)

    def compared(self, parts: list[Token]) -> RawComparison:
        return RawComparison(parts[0], parts[1], parts[2:])

    cell = compared

    def among(self, parts: list[Any]) -> RawComparison:
        return RawComparison(parts[0], Operator.IN, parts[1])

    def not_among(self, parts: list[Any]) -> RawComparison:
        return RawComparison(parts[0], Operator.NOT_IN, parts[1])

    def between(self, parts: list[Token]) -> RawComparison:
        return RawComparison(parts[0], Operator.BETWEEN, parts[1:])

    def not_between(self, parts: list[Token]) -> Syntax:
        return Syntax("negated", [self.between(parts)])

    def missing(self, parts: list[Token]) -> RawComparison:
        return RawComparison(parts[0], Operator.MISSING)

    def present(self, parts: list[Token]) -> RawComparison:
        return RawComparison(parts[0], Operator.PRESENT)

    def negated(self, parts: list[Any]) -> Any:
        twice = isinstance(parts[0], Syntax) and parts[0].data == "negated"
        return parts[0].children[0] if twice else Syntax("negated", parts)

    def values(self, parts: list[Token]) -> list[Token]:
        return parts


@cache
def grammar() -> Lark:
    starts = ["start", "disjunction", "stray"]
    return Lark(GRAMMAR, parser="lalr", lexer="basic", start=starts, transformer=_SyntaxBuilder())


def parse_tokens(tokens: Sequence[Any], start: str = "start") -> Any:
    """The syntax of the tokens, or a Failure. Lark asks nothing of a token but its type."""
    feed = grammar().parse_interactive(start=start).parser_state.feed_token
    index = 0
    try:
        for token in tokens:
            feed(token)
            index += 1
        return feed(_END, is_end=True)
    except UnexpectedToken:
        before = grammar().parse_interactive(start=start)
        for token in tokens[:index]:
            before.parser_state.feed_token(token)
        return Failure(index, frozenset(before.accepts()))  # type: ignore[no-untyped-call]


def tests_in(syntax: Syntax | RawComparison) -> Iterator[RawComparison]:
    if isinstance(syntax, RawComparison):
        yield syntax
    else:
        for part in syntax.children:
            yield from tests_in(part)


def comparison_spans(tokens: Sequence[Token]) -> Iterator[range]:
    """Where each comparison of a rule seems to be, for a rule that does not parse as a whole."""
    kinds = [token.type for token in tokens]
    if "_IF" not in kinds:
        return
    start, in_between = kinds.index("_IF") + 1, False
    for end, kind in enumerate([*kinds[start:], "_THEN"], start):
        if kinds[end - 1 : end + 1] == ["_OPEN", kind] or kinds[end - 1] == "_COMMA":
            continue  # A keyword in a list was meant as a value.
        if kind == "_BETWEEN" or (kind == "_AND" and in_between):
            in_between = kind == "_BETWEEN"
        elif kind in ("_AND", "_OR", "_THEN"):
            stop = end
            while start < stop and kinds[start] in ("_OPEN", "_NOT"):
                start += 1
            surplus = kinds[start:stop].count("_CLOSE") - kinds[start:stop].count("_OPEN")
            while surplus > 0 and kinds[stop - 1] == "_CLOSE":
                stop, surplus = stop - 1, surplus - 1
            if start < stop:
                yield range(start, stop)
            if kind == "_THEN":
                return
            start, in_between = end + 1, False
