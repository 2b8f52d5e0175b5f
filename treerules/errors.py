"""The errors that users can cause, and how a place in a file is shown to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treerules.util.text import visible, width

EXCERPT_MARGIN = 60
_OPTION_MARK = "\ufdd0"  # A noncharacter, which Unicode reserves for a program's own use.


class TreeRulesError(Exception):
    """Bad input. The message names the place and the cause."""


class DataError(TreeRulesError, ValueError):
    """A table that cannot be read, or that does not fit the rules."""


class OptionError(TreeRulesError, ValueError):
    """An option with a value that makes no sense. The message names options with `option`."""

    def __init__(self, message: str) -> None:
        super().__init__(message.replace(_OPTION_MARK, ""))
        self._parts = message.split(_OPTION_MARK)

    def with_flags(self, flags: Mapping[str, str]) -> str:
        """The message, with each option as the command line spells it."""
        return "".join(flags.get(part, part) if position % 2 else part for position, part in enumerate(self._parts))


def option(name: str) -> str:
    """An option's Python name, marked for an `OptionError`, so that it is not confused with a column's."""
    return f"{_OPTION_MARK}{name}{_OPTION_MARK}"


class ModelError(TreeRulesError):
    """A model that cannot be imported exactly."""


class MismatchError(ModelError):
    """Imported rules that do not decide as their model does."""


class UndecidedError(TreeRulesError):
    """An exact analysis reached its work limit."""


class Place(NamedTuple):
    """A run of characters on one line. Lines and columns count from 1."""

    line: int
    column: int
    length: int


@dataclass(frozen=True)
class Source:
    """The name and the lines of a rule file."""

    name: str = "<rules>"
    lines: tuple[str, ...] = ()

    def annotate(self, place: Place | None, message: str, notes: Iterable[str] = (), excerpt: bool = True) -> str:
        """The message under its file position, with the line underlined and the notes below."""
        if place is None:
            heading, body = f"{self.name}: {message}", []
        else:
            heading, body = (
                f"{self.name}:{place.line}:{place.column}: {message}",
                self._excerpt(place) if excerpt else [],
            )
        return "\n  ".join([heading, *body, *filter(None, notes)])

    def _excerpt(self, place: Place) -> list[str]:
        if not self.lines:  # Rules that were changed in memory no longer have their text.
            return []
        line, start = self.lines[place.line - 1], place.column - 1
        end = start + min(place.length, 2 * EXCERPT_MARGIN)
        before = ("…" if start > EXCERPT_MARGIN else "") + line[max(start - EXCERPT_MARGIN, 0) : start]
        after = line[end : end + EXCERPT_MARGIN] + ("…" if len(line) > end + EXCERPT_MARGIN else "")
        before, marked, after = visible(before), visible(line[start:end]), visible(after)
        return [before + marked + after, " " * width(before) + "^" * max(width(marked), 1)]


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    message: str
    hint: str = ""


class RuleFileError(TreeRulesError):
    """Every syntax, name and type error of one rule file."""

    def __init__(self, source: Source, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(source, diagnostics)
        self.source = source
        self.diagnostics = sorted(diagnostics, key=lambda diagnostic: diagnostic.place)

    def __str__(self) -> str:
        return "\n".join(
            self.source.annotate(each.place, f"error: {each.message}", [each.hint]) for each in self.diagnostics
        )
