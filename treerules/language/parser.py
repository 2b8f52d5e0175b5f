"""Rule text to a rule file, or to every error in it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treerules.errors import Diagnostic, Place, RuleFileError, Source, TreeRulesError
from treerules.ir.bulk import in_bulk
from treerules.ir.rules import RuleFile
from treerules.language.hints import syntax_error
from treerules.language.lexer import lex
from treerules.language.limits import MOST_CHARACTERS, Errors, too_large
from treerules.language.resolver import Resolver
from treerules.language.statements import Chunk, cut
from treerules.language.syntax import Failure, Syntax, Test, comparison_spans, parse_tokens, tests_in
from treerules.language.tokens import WORDS, Token, place_of, text_of


@in_bulk()
def parse(text: str, name: str = "<rules>") -> RuleFile:
    if len(text) > MOST_CHARACTERS:
        raise TreeRulesError(f"{name}: a rule file may have {MOST_CHARACTERS:,} characters, and this has {len(text):,}")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    source = Source(name, tuple(text.split("\n")))
    errors = Errors(source)

    parsed: list[tuple[Chunk, Syntax]] = []
    salvaged: list[Test] = []
    unreadable: set[str] = set()
    for chunk in cut(lex(source.lines, errors)):
        if not (tokens := chunk.tokens):
            closing = tuple(chunk.above)
        elif error := too_large(tokens):
            errors.add(error)
        elif isinstance(syntax := parse_tokens(tokens), Failure):
            errors.add(syntax_error(tokens, syntax))
            salvaged += _salvage(tokens, syntax, errors)
            if tokens[0].type != "_EXPECT" and not any(each.type == "_IF" for each in tokens):
                unreadable.update(map(text_of, tokens[1:2]))
        else:
            del tokens[1:-1]  # Only its ends are still needed, for its place.
            parsed.append((chunk, syntax))

    resolver = Resolver([syntax for _, syntax in parsed], salvaged, unreadable, errors)
    statements = tuple(
        replace(
            resolver.statement(syntax, chunk.tokens[0]),
            above=tuple(chunk.above),
            beside=chunk.beside,
            place=place_of(chunk.tokens[0], chunk.tokens[-1]),
        )
        for chunk, syntax in parsed
    )
    errors.raise_any()
    texts = resolver.unlisted_texts
    bare = {text_of(token): place_of(token) for token in reversed(texts) if token.type in WORDS}
    quoted = frozenset(text_of(token) for token in texts if token.type == "STRING").difference(bare)
    rules = RuleFile(statements, resolver.columns, resolver.decision.kind, closing, source, bare, quoted)
    if not (rules.written or rules.otherwise):
        error = Diagnostic(Place(1, 1, 1), "there are no rules here", "write IF conditions THEN outcome")
        raise RuleFileError(source, [error])
    return rules


def _salvage(tokens: Sequence[Token], failure: Failure, errors: Errors) -> list[Test]:
    """The comparisons of a broken rule that do parse. Those after its first error report their own."""
    tests: list[Test] = []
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
