"""What is wrong with a rule file, and where: both a parser's errors and the findings of `check`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treerules.ir.values import Value
from treerules.messages import N_, visible, width

EXCERPT_MARGIN = 60

# The codes of `check`'s findings, with their severities, in the order of reporting. Any other code is a syntax error's.
# A severity is translated only when it is shown.
SEVERITIES = {
    "syntax": N_("error"),
    "undecided": "error",
    "gap": "error",
    "unreachable": "error",
    "impossible": "error",
    "expectation": "error",
    "conflict": N_("warning"),
    "skipped": "warning",
    "redundant": "warning",
    "else": N_("note"),
}


class Range(NamedTuple):
    """Lines and columns count from 1. The end is the position just after the last character."""

    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def on_line(cls, line: int, column: int, length: int) -> "Range":
        return cls(line, column, line, column + length)


class Fix(NamedTuple):
    """An edit that corrects a mistake: this text in place of that range."""

    range: Range
    text: str


@dataclass(frozen=True)
class Diagnostic:
    code: str
    range: Range | None
    message: str
    hint: str = ""
    fix: Fix | None = None
    example: Mapping[str, Value | None] | None = None
    rules: Sequence[str] = ()  # The rule that it is about, then the others that it names.

    @property
    def kind(self) -> str:
        """The code, with all the parser's codes as "syntax"."""
        return self.code if self.code in SEVERITIES else "syntax"

    @property
    def severity(self) -> str:
        return SEVERITIES[self.kind]

    @property
    def line(self) -> int | None:
        return self.range.line if self.range else None


@dataclass(frozen=True)
class Source:
    """The name and the lines of a rule file."""

    name: str = "<rules>"
    lines: tuple[str, ...] = ()

    def annotate(self, where: Range | None, message: str, notes: Iterable[str] = (), excerpt: bool = True) -> str:
        """The message under its file position, with the first line underlined and the notes below."""
        position = self.name if where is None else f"{self.name}:{where.line}:{where.column}"
        # Rules that were changed in memory no longer have their text.
        body = self._excerpt(where) if where and excerpt and self.lines else []
        return "\n  ".join([f"{position}: {message}", *body, *filter(None, notes)])

    def fixed(self, fix: Fix) -> str:
        """The whole text, with the fix made."""
        line, column, end_line, end_column = fix.range
        changed = self.lines[line - 1][: column - 1] + fix.text + self.lines[end_line - 1][end_column - 1 :]
        return "\n".join([*self.lines[: line - 1], changed, *self.lines[end_line:]])

    def _excerpt(self, where: Range) -> list[str]:
        line, start = self.lines[where.line - 1], where.column - 1
        end = min(where.end_column - 1 if where.end_line == where.line else len(line), start + 2 * EXCERPT_MARGIN)
        before = ("…" if start > EXCERPT_MARGIN else "") + line[max(start - EXCERPT_MARGIN, 0) : start]
        after = line[end : end + EXCERPT_MARGIN] + ("…" if len(line) > end + EXCERPT_MARGIN else "")
        before, marked, after = visible(before), visible(line[start:end]), visible(after)
        return [before + marked + after, " " * width(before) + "^" * max(width(marked), 1)]
