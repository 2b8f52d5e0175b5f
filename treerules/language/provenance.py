"""The marks that training leaves in a rule file."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from treerules.ir.rules import FORMAT, Column, Declaration, Expectation, Meta, Otherwise, Rule, RuleFile, Unexpected
from treerules.language.printer import print_rules

HASH_KEYS = ("columns_sha256", "rules_sha256")
ORIGIN_KEYS = ("imported_from", "algorithm", "criterion", "prune", "options", "target", "training_rows")
RECORD_KEYS = frozenset({"format", *ORIGIN_KEYS, "suspected_leak", *HASH_KEYS})

_COUNTS_NOTE = "# Each count is of the training rows, and holds only until a rule is edited."
_COUNT = re.compile(r'# (\d[\d,]*) rows?\b(, [\d.]+% (E?"([^"]|"")*"|[\w.+-]+)( by weight)?)?')
_STALE_COUNT = "# before edits: "


def rows_comment(rows: int, detail: str) -> str:
    return f"# {rows:,} row{'' if rows == 1 else 's'}" + (f", {detail}" if detail else "")


def learned_rows(rule: Rule) -> int | None:
    """The training rows that a rule's comment gives, whether or not the rules were edited since."""
    match = _COUNT.match(rule.beside.replace(_STALE_COUNT, "# ", 1))
    return int(match[1].replace(",", "")) if match else None


def is_learned(rule_id: str | None, meta: Mapping[str, str]) -> bool:
    """Whether the file was trained or imported, and the rule has an id of the kind that it got then."""
    return "rules_sha256" in meta and bool(re.fullmatch(r"R\d+", rule_id or ""))


def is_edited(rules: RuleFile) -> bool | None:
    """Whether what decides has changed since training or importing. None for a file with no record of either."""
    recorded = rules.meta.get("rules_sha256")
    return None if recorded is None else recorded != rules_hash(rules)


def with_stale_counts_marked(rules: RuleFile) -> RuleFile:
    """An edit to one rule can move rows from any other, so after one, every training count says that it is old."""
    if not any(_COUNT.match(each.beside) for each in rules.written) or not is_edited(rules):
        return rules

    def marked(comment: str) -> str:
        return comment.replace("# ", _STALE_COUNT, 1) if _COUNT.match(comment) else comment

    statements = (
        replace(each, above=tuple(map(marked, each.above)), beside=marked(each.beside))
        if isinstance(each, Rule)
        else each
        for each in rules.statements
    )
    return replace(rules, statements=tuple(statements))


def rules_hash(rules: RuleFile) -> str:
    """The SHA-256 of what decides: the rules, how their columns are read, and what an unexpected row gets."""
    columns = [
        Column(name, each.kind, None, {}, False, each.missing_codes, each.blank_words, each.percent_of)
        for name, each in rules.inputs.items()
    ]
    deciding = (*columns, *rules.each(Unexpected), *rules.written, *rules.each(Otherwise))
    return _sha256(replace(rules, statements=deciding, quoted_texts=frozenset()))


def _hashes(rules: RuleFile) -> dict[str, str]:
    """Declarations can be edited in ways that change no decision, so they have a hash of their own."""
    declared = _sha256(replace(rules, statements=rules.each(Declaration)))
    return dict(zip(HASH_KEYS, (declared, rules_hash(rules)), strict=True))


def _sha256(rules: RuleFile) -> str:
    return hashlib.sha256(print_rules(rules, comments=False).encode()).hexdigest()


def with_record(rules: RuleFile, record: Mapping[str, str]) -> RuleFile:
    """The rules under META lines that say how they were made, and end with their hashes."""
    lines = [Meta(key, text) for key, text in {"format": FORMAT, **record, **_hashes(rules)}.items() if text]
    first, *rest = rules.statements
    counted = next((each for each in rules.written[:1] if each.beside), None)
    rest = [replace(each, above=("", _COUNTS_NOTE)) if each is counted else each for each in rest]
    return replace(rules, statements=(*lines, replace(first, above=("",)), *rest))


def is_untouched(rules: RuleFile) -> bool:
    """Whether the file holds nothing but what training wrote, so that replacing it loses nobody's work."""
    comments = {comment for each in rules.statements for comment in (*each.above, each.beside)} - {"", _COUNTS_NOTE}
    added = rules.closing or rules.each(Expectation) or rules.meta.keys() - RECORD_KEYS
    return not added and all(map(_COUNT.fullmatch, comments)) and _hashes(rules).items() <= rules.meta.items()
