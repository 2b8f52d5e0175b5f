"""The wording that findings share."""

from collections.abc import Sequence

from treerules.ir.diagnostics import Diagnostic, Source
from treerules.ir.policy import Rules, Verdict
from treerules.language.printer import outcome_text, row_text
from treerules.language.tokens import quote

MOST_NAMED = 4


def render(finding: Diagnostic, source: Source) -> str:
    example = f"for example: {row_text(finding.example)}" if finding.example else ""
    message = f"{finding.severity}[{finding.kind}]: {finding.message}"
    return source.annotate(finding.range, message, [example, finding.hint], excerpt=finding.severity != "note")


def named(rules: Rules, indices: Sequence[int]) -> list[str]:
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
