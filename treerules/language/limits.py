"""Limits on the size of a rule file, and the collection of its errors."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from treerules.errors import RuleFileError
from treerules.ir.diagnostics import Diagnostic, Source
from treerules.language.tokens import Token, error_at
from treerules.messages import _

MOST_CHARACTERS = MOST_BYTES = 100_000_000
MOST_COLUMNS = 10_000
MOST_TOKENS = 1_000_000  # In one statement.
MOST_COMPARISONS = 10_000  # In one rule.
MOST_BRACKETS = 32  # One inside another.
MOST_MISSING_CODES = 100  # For one column.
MOST_ERRORS = 100
LONGEST_MESSAGE = 400


class StopReadingError(Exception):
    """The file has passed a limit. The diagnostic for that has already been added."""


def rule_file_error(source: Source, errors: Iterable[Diagnostic]) -> RuleFileError:
    ordered = sorted(errors, key=lambda error: error.range or ())
    shown = (source.annotate(each.range, _("error: {message}", message=each.message), [each.hint]) for each in ordered)
    return RuleFileError("\n".join(shown), ordered)


class Errors:
    """The mistakes found in one file. Reading stops at one too many."""

    def __init__(self) -> None:
        self.found: list[Diagnostic] = []

    def add(self, error: Diagnostic) -> None:
        if len(self.found) == MOST_ERRORS:
            place = max(filter(None, (each.range for each in [*self.found, error])))
            message = _("stopped after {limit} errors", limit=MOST_ERRORS)
            self.found.append(error_at("limit", place, message, _("mend those above, and try again")))
            raise StopReadingError
        self.found.append(replace(error, message=_clipped(error.message), hint=_clipped(error.hint)))

    def extend(self, errors: Iterable[Diagnostic]) -> None:
        for error in errors:
            self.add(error)


def _clipped(text: str) -> str:
    half = LONGEST_MESSAGE // 2
    return text if len(text) <= LONGEST_MESSAGE else f"{text[:half]}…{text[-half:]}"


def too_large(tokens: Sequence[Token]) -> Diagnostic | None:
    """The limit that one statement passes, if any."""
    if len(tokens) > MOST_TOKENS:
        message = _("this statement has more than {limit:,} words, values and signs", limit=MOST_TOKENS)
        return error_at("limit", tokens[0], message, _("split it into several; is this a rule file?"))
    kinds = [token.type for token in tokens]
    if kinds.count("_AND") + kinds.count("_OR") - kinds.count("_BETWEEN") >= MOST_COMPARISONS:
        message = _("this rule has more than {limit:,} comparisons", limit=MOST_COMPARISONS)
        return error_at("limit", tokens[0], message, _("split it into several, or list values with IN"))
    if kinds.count("_OPEN") > MOST_BRACKETS:
        depths = accumulate((kind == "_OPEN") - (kind == "_CLOSE") for kind in kinds)
        if deep := next((token for token, depth in zip(tokens, depths, strict=True) if depth > MOST_BRACKETS), None):
            message = _("brackets are nested more than {limit} deep", limit=MOST_BRACKETS)
            return error_at("limit", deep, message, _("split the rule into several"))
    return None
