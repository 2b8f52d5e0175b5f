"""Rule text to a `Document`. The text is split into statements, and each is parsed alone to recover from errors."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

from treerules.errors import TreeRulesError
from treerules.ir.diagnostics import Diagnostic, Range, Source
from treerules.ir.document import Column, Document, Otherwise, Rule, Statement
from treerules.ir.values import Kind
from treerules.language.hints import syntax_error
from treerules.language.lexer import lex
from treerules.language.limits import MOST_CHARACTERS, MOST_TOKENS, Errors, StopReadingError, rule_file_error, too_large
from treerules.language.printer import counts_in
from treerules.language.resolver import Resolver
from treerules.language.syntax import Failure, RawComparison, Syntax, comparison_spans, parse_tokens, tests_in
from treerules.language.tokens import WORDS, Token, error_at, range_of, text_of
from treerules.messages import _
from treerules.util.bulk import gc_paused

# Types of token, by what they tell about where a statement ends.
_OPENERS = frozenset({"_META", "_COLUMN", "_DECIDE", "_EXPECT", "OVERRIDE", "_IF", "_ELSE"})
_AWAIT_IF = frozenset({"_COLON", "OVERRIDE"})
_AWAIT_MORE = frozenset({"_THEN", "_ELSE", "_BECAUSE", "_AS", "_COMMA", "_OPEN"})
_TRAITS = frozenset({"_MISSING", "_AS", "OPTIONAL", "KIND", "PERCENT"})
_CONTINUERS = _TRAITS | {"_BECAUSE", "_AND", "_OR", "_THEN", "_OPEN", "_CLOSE", "_COMMA"}
_DECIDERS = frozenset({"_THEN", "_ELSE", "_META", "_COLUMN", "_DECIDE"})


@dataclass
class _Chunk:
    """The tokens of one statement. Comments from inside it join those above it."""

    tokens: list[Token] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    beside: str = ""
    decided: bool = False  # Whether it is past its conditions, if it has any.


def parse(text: str, name: str = "<rules>") -> Document:
    """Raises `RuleFileError` with every mistake in the text."""
    document, errors = read(text, name)
    if errors:
        raise rule_file_error(document.source, errors)
    return document


@gc_paused()
def read(text: str, name: str = "<rules>") -> tuple[Document, list[Diagnostic]]:
    """The sound statements, and the mistakes of the others. A statement on a wrongly declared column is not sound."""
    if len(text) > MOST_CHARACTERS:
        fields = {"path": name, "limit": MOST_CHARACTERS, "size": len(text)}
        raise TreeRulesError(_("{path}: a rule file may have {limit:,} characters, and this has {size:,}", **fields))
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    source = Source(name, tuple(text.split("\n")))
    errors = Errors()
    try:
        document = _resolved(source, errors)
    except StopReadingError:
        return Document((), {}, Kind.TEXT, source=source), errors.found
    if not (errors.found or document.first(Rule) or document.first(Otherwise)):
        message, hint = _("there are no rules here"), _("write IF conditions THEN outcome")
        errors.add(error_at("no-rules", Range.on_line(1, 1, 1), message, hint))
    return document, errors.found


def _resolved(source: Source, errors: Errors) -> Document:
    parsed: list[tuple[_Chunk, Syntax]] = []
    salvaged: list[RawComparison] = []
    unreadable: set[str] = set()  # Names that a statement which does not parse may have declared.
    misdeclared: set[str] = set()  # Those of them that a COLUMN line surely did.
    for chunk in _split_statements(lex(source.lines, errors)):
        if not (tokens := chunk.tokens):
            closing = tuple(chunk.above)
        elif error := too_large(tokens):
            errors.add(error)
        elif isinstance(syntax := parse_tokens(tokens), Failure):
            errors.add(syntax_error(tokens, syntax))
            salvaged += _salvage(tokens, syntax, errors)
            if tokens[0].type != "_EXPECT" and not any(each.type == "_IF" for each in tokens):
                unreadable.update(map(text_of, tokens[1:2]))
            if tokens[0].type == "_COLUMN":
                misdeclared.update(map(text_of, tokens[1:2]))
        else:
            del tokens[1:-1]  # Only its ends are still needed, for its place.
            parsed.append((chunk, syntax))

    resolver = Resolver([syntax for _, syntax in parsed], salvaged, unreadable, errors)
    statements = tuple(_placed(resolver.statement(syntax, chunk.tokens[0]), chunk) for chunk, syntax in parsed)
    texts = resolver.unlisted_texts
    bare = {text_of(token): range_of(token) for token in reversed(texts) if token.type in WORDS}
    quoted = frozenset(text_of(token) for token in texts if token.type == "STRING").difference(bare)
    document = Document(statements, resolver.columns, resolver.decision.kind, closing, source, bare, quoted)
    if errors.found:
        return _sound_part(document, [syntax for _, syntax in parsed], misdeclared, errors.found)
    return document


def _sound_part(document: Document, parsed: list[Syntax], misdeclared: set[str], errors: list[Diagnostic]) -> Document:
    """Leaves out statements with an error, the columns that they declare, and the statements on those columns."""
    starts = sorted(each.range[:2] for each in errors if each.range)

    def has_error(statement: Statement) -> bool:
        assert statement.range
        return bisect_left(starts, statement.range[:2]) < bisect_left(starts, statement.range[2:])

    misdeclared = misdeclared | {each.name for each in document.each(Column) if has_error(each)}
    columns = {name: each for name, each in document.columns.items() if name not in misdeclared}
    sound = (
        each
        for each, syntax in zip(document.statements, parsed, strict=True)
        if not has_error(each) and _columns_named(syntax) <= columns.keys()
    )
    return replace(document, statements=tuple(sound), columns=columns)


def _columns_named(syntax: Syntax) -> set[str]:
    match syntax.data, syntax.children:
        case "column", [name, *_]:
            return {text_of(name)}
        case ("rule", [_, _, tests, _, _]) | ("expectation", [tests, _]) if tests:
            return {text_of(test.name) for test in tests_in(tests)}
    return set()


def _placed(statement: Statement, chunk: _Chunk) -> Statement:
    """With its comments and its range. A rule's comment may be its training counts."""
    above, where = tuple(chunk.above), range_of(chunk.tokens[0], chunk.tokens[-1])
    if isinstance(statement, Rule) and (counts := counts_in(chunk.beside)):
        return replace(statement, above=above, range=where, counts=counts)
    return replace(statement, above=above, range=where, beside=chunk.beside)


def _salvage(tokens: Sequence[Token], failure: Failure, errors: Errors) -> list[RawComparison]:
    """Error recovery: the comparisons that parse in a broken rule. Broken ones after its first error are reported."""
    tests: list[RawComparison] = []
    ends_well = any(token.type == "_THEN" for token in tokens)
    for span in comparison_spans(tokens):
        syntax = parse_tokens(tokens[span.start : span.stop], "disjunction")
        if not isinstance(syntax, Failure):
            tests += tests_in(syntax)
        elif span.start + syntax.position == failure.position == len(tokens) - 1 and not ends_well:
            before_outcome = parse_tokens(tokens[span.start : failure.position], "disjunction")
            tests += [] if isinstance(before_outcome, Failure) or tokens[-1][0] in "+-" else tests_in(before_outcome)
        elif span.start > failure.position and ends_well:
            errors.add(syntax_error(tokens, Failure(span.start + syntax.position, syntax.expected)))
    return tests


def _split_statements(tokens: Iterator[Token]) -> Iterator[_Chunk]:
    """The statements, and then a chunk with no tokens for the comments after them.

    A statement that passes the limit on its length is cut short there, and the rest is not read.
    """
    current = _Chunk()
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
            current, waiting = _Chunk(above=waiting), []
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
    yield _Chunk(above=waiting)


def _opens(token: Token, following: Token | None, current: _Chunk) -> bool:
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
