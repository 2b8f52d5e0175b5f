"""What a rule file's own record says of its training, and of edits since."""

import re
from collections.abc import Collection, Sequence

from treerules.data.table import codes_for, missing_in
from treerules.errors import OptionError
from treerules.ir.rules import Column, RuleFile
from treerules.ir.values import Kind, Value
from treerules.language.provenance import is_edited, learned_rows


def target_of(file: RuleFile, names: Collection[str], target: str | None, positive: Value | None) -> str | None:
    """By default the column that the rules were trained on or say that they decide, if the table has it."""
    named = file.meta.get("target"), file.decision and file.decision.name
    target = target or next((name for name in named if name and name in names), None)
    if positive is not None and target is None:
        raise OptionError("a positive class needs the column that holds it; name that with --target")
    return target


def training_rows(file: RuleFile) -> int | None:
    rows = file.meta.get("training_rows", "")
    return int(rows) if rows.isdecimal() else None


def are_training_rows(file: RuleFile, rows_by_verdict: Sequence[int]) -> bool:
    """Whether a table is as large as the one trained on, and has each learned rule's count: most, after edits."""
    pairs = zip(map(learned_rows, file.rules), rows_by_verdict, strict=False)
    alike = [learned == now for learned, now in pairs if learned is not None]
    return (
        sum(rows_by_verdict) == training_rows(file)
        and bool(alike)
        and (all(alike) or (bool(is_edited(file)) and 2 * sum(alike) > len(alike)))
    )


def recorded_class(file: RuleFile, target: str | None) -> str | None:
    """The class whose rate the rules were trained to decide by."""
    return _training_option(file, target, "(?:positive|score)=(.*?)")


def recorded_target(file: RuleFile, target: str | None) -> Column | None:
    """The target, with the codes that training took for a row with no outcome."""
    if target is None or (listed := _training_option(file, target, r"missing=\((.*?)\)")) is None:
        return None
    codes = missing_in(target, listed.split(", "), [target])
    return Column(target, Kind.NUMBER, missing_codes=codes_for(Kind.NUMBER, codes), blank_words=codes)


def _training_option(file: RuleFile, target: str | None, pattern: str) -> str | None:
    option = re.search(f"(?:^|; ){pattern}(?:; |$)", file.meta.get("options", ""))
    return option[1] if option and target == file.meta.get("target") else None
