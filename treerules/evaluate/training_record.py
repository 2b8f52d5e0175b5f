"""What a rule file's own record says of its training, and of edits since."""

import re
from collections.abc import Collection, Sequence

from treerules.data.table import codes_for, missing_in
from treerules.errors import OptionError
from treerules.ir.document import Column
from treerules.ir.policy import Policy
from treerules.ir.values import Kind, Value
from treerules.language.provenance import is_edited
from treerules.messages import _


def target_of(policy: Policy, names: Collection[str], target: str | None, positive: Value | None) -> str | None:
    """By default the column that the rules were trained on or say that they decide, if the table has it."""
    named = policy.meta.get("target"), policy.main.decision and policy.main.decision.name
    target = target or next((name for name in named if name and name in names), None)
    if positive is not None and target is None:
        raise OptionError(_("a positive class needs the column that holds it; name that with --target"))
    return target


def training_rows(policy: Policy) -> int | None:
    rows = policy.meta.get("training_rows", "")
    return int(rows) if rows.isdecimal() else None


def are_training_rows(policy: Policy, rows_by_verdict: Sequence[int]) -> bool:
    """Whether a table is as large as the one trained on, and has each learned rule's count: most, after edits."""
    pairs = zip(policy.main.rules, rows_by_verdict, strict=False)
    alike = [rule.counts.rows == now for rule, now in pairs if rule.counts]
    return (
        sum(rows_by_verdict) == training_rows(policy)
        and bool(alike)
        and (all(alike) or (bool(is_edited(policy)) and 2 * sum(alike) > len(alike)))
    )


def recorded_class(policy: Policy, target: str | None) -> str | None:
    """The class whose rate the rules were trained to decide by."""
    return _training_option(policy, target, "(?:positive|score)=(.*?)")


def recorded_target(policy: Policy, target: str | None) -> Column | None:
    """The target, with the codes that training took for a row with no outcome."""
    if target is None or (listed := _training_option(policy, target, r"missing=\((.*?)\)")) is None:
        return None
    codes = missing_in(target, listed.split(", "), [target])
    return Column(target, Kind.NUMBER, missing_codes=codes_for(Kind.NUMBER, codes), blank_words=codes)


def _training_option(policy: Policy, target: str | None, pattern: str) -> str | None:
    option = re.search(f"(?:^|; ){pattern}(?:; |$)", policy.meta.get("options", ""))
    return option[1] if option and target == policy.meta.get("target") else None
