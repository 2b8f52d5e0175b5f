"""The wording that findings share."""

from collections.abc import Sequence
from functools import reduce

from treerules.ir.diagnostics import Diagnostic, Source
from treerules.ir.policy import Rules, Verdict
from treerules.language.printer import outcome_text, row_text
from treerules.language.tokens import quote
from treerules.messages import _

MOST_NAMED = 4


def render(finding: Diagnostic, source: Source) -> str:
    example = _("for example: {row}", row=row_text(finding.example)) if finding.example else ""
    message = _(
        "{severity}[{code}]: {message}", severity=_(finding.severity), code=finding.kind, message=finding.message
    )
    return source.annotate(finding.range, message, [example, finding.hint], excerpt=finding.severity != "note")


def rule_names(rules: Rules, indices: Sequence[int]) -> list[str]:
    return [rules.verdicts[index].rule or "" for index in indices]


def listing(names: Sequence[str]) -> str:
    """Such as `R1, R2 and R3`."""
    if len(names) < 2:
        return "".join(names)
    leading = reduce(lambda text, name: _("{names}, {name}", names=text, name=name), names[:-1][: MOST_NAMED - 1])
    if len(names) > MOST_NAMED:
        return _("{names} and others", names=leading)
    return _("{names} and {name}", names=leading, name=names[-1])


def decision_text(verdict: Verdict, with_reason: bool = False) -> str:
    """Such as `批准 (R2)`."""
    reason = f", {quote(verdict.reason)}" if with_reason and verdict.reason else ""
    decision = _("no decision") if verdict.decision is None else outcome_text(verdict.decision)
    return f"{decision} ({verdict.rule}{reason})" if verdict.rule else decision
