"""What `check` reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from treerules.errors import Place, Source
from treerules.ir.rules import RuleFile, Verdict
from treerules.ir.values import Value
from treerules.language.printer import outcome_text, row_text
from treerules.language.tokens import quote

# Each kind's severity, in the order of reporting.
SEVERITIES = {
    "syntax": "error",
    "undecided": "error",
    "gap": "error",
    "unreachable": "error",
    "impossible": "error",
    "expectation": "error",
    "conflict": "warning",
    "skipped": "warning",
    "redundant": "warning",
    "else": "note",
}
MOST_NAMED = 4


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    place: Place | None
    example: Mapping[str, Value | None] | None = None
    rules: Sequence[str] = ()  # The rule that it is about, then the others that it names.
    hint: str = ""

    @property
    def severity(self) -> str:
        return SEVERITIES[self.kind]

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    def render(self, source: Source) -> str:
        example = f"for example: {row_text(self.example)}" if self.example else ""
        message = f"{self.severity}[{self.kind}]: {self.message}"
        return source.annotate(self.place, message, [example, self.hint], excerpt=self.severity != "note")


def named(rules: RuleFile, indices: Sequence[int]) -> list[str]:
    return [rules.verdicts[index].rule or "" for index in indices]


def listing(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[: MOST_NAMED - 1])} and others"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def decision_text(verdict: Verdict, with_reason: bool = False) -> str:
    """Such as `批准 (R2)`."""
    reason = f", {quote(verdict.reason)}" if with_reason and verdict.reason else ""
    decision = "no decision" if verdict.decision is None else outcome_text(verdict.decision)
    return f"{decision} ({verdict.rule}{reason})" if verdict.rule else decision
