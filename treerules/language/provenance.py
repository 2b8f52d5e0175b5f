"""The marks that training leaves in a rule file."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from treerules.ir.rules import Column, Declaration, Expectation, Meta, Otherwise, Rule, RuleFile
from treerules.language.printer import print_rules

HASH_KEYS = ("columns_sha256", "rules_sha256")
RECORD_KEYS = frozenset(
    {
        "imported_from",
        "algorithm",
        "criterion",
        "prune",
        "options",
        "target",
        "training_rows",
        "suspected_leak",
        *HASH_KEYS,
    }
)

_ROWS = re.compile(r'# [\d,]+ rows?\b(, [\d.]+% (E?"([^"]|"")*"|[\w.+-]+))?')


def rows_comment(rows: int, detail: str) -> str:
    return f"# {rows:,} row{'' if rows == 1 else 's'}" + (f", {detail}" if detail else "")


def is_learned(rule: Rule) -> bool:
    """Whether the rule still has the comment that training gave it."""
    return bool(_ROWS.match(rule.beside))


def rules_hash(rules: RuleFile) -> str:
    """The SHA-256 of what decides: the rules, and the types and missing codes of their columns."""
    columns = [
        Column(
            name, each.kind, missing_codes=each.missing_codes, blank_words=each.blank_words, percent_of=each.percent_of
        )
        for name, each in rules.inputs.items()
    ]
    deciding = RuleFile((*columns, *rules.rules, *rules.each(Otherwise)), rules.columns, rules.outcome_kind)
    text = print_rules(deciding, comments=False)
    return hashlib.sha256(text.encode()).hexdigest()


def _hashes(rules: RuleFile) -> dict[str, str]:
    """Declarations can be edited in ways that change no decision, so they have a hash of their own."""
    text = print_rules(RuleFile(rules.each(Declaration), rules.columns, rules.outcome_kind), comments=False)
    return dict(zip(HASH_KEYS, (hashlib.sha256(text.encode()).hexdigest(), rules_hash(rules)), strict=True))


def with_record(rules: RuleFile, record: Mapping[str, str]) -> RuleFile:
    """The rules under META lines that say how they were made, and end with their hashes."""
    lines = [Meta(key, text) for key, text in {**record, **_hashes(rules)}.items() if text]
    first, *rest = rules.statements
    return replace(rules, statements=(*lines, replace(first, above=("",)), *rest))


def is_untouched(rules: RuleFile) -> bool:
    """Whether the file holds nothing but what training wrote, so that replacing it loses nobody's work."""
    commented = any(any(each.above) or (each.beside and not _ROWS.fullmatch(each.beside)) for each in rules.statements)
    added = commented or rules.closing or rules.each(Expectation) or rules.meta.keys() - RECORD_KEYS
    return not added and _hashes(rules).items() <= rules.meta.items()
