"""What a rule file's own record says of its training, and of edits since."""

import re
from collections.abc import Collection, Sequence

from treerules.ir.rules import Rule, RuleFile
from treerules.language.provenance import is_learned, rules_hash


def is_edited(file: RuleFile) -> bool | None:
    """Whether what decides has changed since training or importing. None for a file with no record of either."""
    recorded = file.meta.get("rules_sha256")
    return None if recorded is None else recorded != rules_hash(file)


def default_target(file: RuleFile, names: Collection[str]) -> str | None:
    """The column that the rules were trained on or say that they decide, if the table has it."""
    named = file.meta.get("target"), file.decision and file.decision.name
    return next((name for name in named if name and name in names), None)


def training_rows(file: RuleFile) -> int | None:
    rows = file.meta.get("training_rows", "")
    return int(rows) if rows.isdecimal() else None


def learned_rows(rule: Rule) -> int | None:
    """The training rows that a rule's comment gives."""
    return int(rule.beside.split()[1].replace(",", "") or 0) if is_learned(rule) else None


def are_training_rows(file: RuleFile, rows_by_verdict: Sequence[int]) -> bool:
    """Whether a table is as large as the one trained on and, as far as can be told, spreads over the rules alike."""
    rows, trained = sum(rows_by_verdict), training_rows(file)
    held = re.search(r"\btest_size=(0\.\d+)", file.meta.get("options", ""))
    if held and trained and abs(rows * (1 - float(held[1])) - trained) <= 1:
        return True
    pairs = zip(map(learned_rows, file.rules), rows_by_verdict, strict=False)
    return rows == trained and (bool(is_edited(file)) or all(learned in (None, now) for learned, now in pairs))
