"""The META lines and hashes that record how a rule file was made, and whether it has been edited since."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from treerules.ir.document import FORMAT, Column, Declaration, Document, Expectation, Meta, Rule
from treerules.ir.policy import Policy
from treerules.language.printer import print_rules

HASH_KEYS = ("columns_sha256", "rules_sha256")
ORIGIN_KEYS = ("imported_from", "algorithm", "criterion", "prune", "options", "target", "training_rows")
RECORD_KEYS = frozenset({"format", *ORIGIN_KEYS, "suspected_leak", *HASH_KEYS})

_COUNTS_NOTE = "# Each count is of the training rows, and holds only until a rule is edited."  # untranslated
_TRAINED_DETAIL = re.compile(r'(, [\d.]+% (E?"([^"]|"")*"|[\w.+-]+)( by weight)?)?')  # untranslated


def is_learned(rule_id: str | None, meta: Mapping[str, str]) -> bool:
    """Whether the file was trained or imported, and the rule has an id of the kind that it got then."""
    return "rules_sha256" in meta and bool(re.fullmatch(r"R\d+", rule_id or ""))


def is_edited(policy: Policy) -> bool | None:
    """Whether what decides has changed since training or importing. None for a file with no record of either."""
    recorded = policy.meta.get("rules_sha256")
    return None if recorded is None else recorded != rules_hash(policy)


def with_stale_counts_marked(document: Document) -> Document:
    """An edit to one rule can move rows from any other, so after one, every training count says that it is old."""
    has_fresh_counts = any(each.counts and not each.counts.is_stale for each in document.each(Rule))
    if not (has_fresh_counts and is_edited(Policy.of(document))):
        return document
    statements = (
        replace(each, counts=each.counts._replace(is_stale=True)) if isinstance(each, Rule) and each.counts else each
        for each in document.statements
    )
    return replace(document, statements=tuple(statements))


def rules_hash(policy: Policy) -> str:
    """The SHA-256 of what decides: the rules, how their columns are read, and what an unexpected row gets."""
    columns = [
        Column(name, each.kind, None, {}, False, each.missing_codes, each.blank_words, each.percent_of)
        for name, each in policy.inputs.items()
    ]
    step = policy.main
    deciding = filter(None, (*columns, step.unexpected, *step.written, step.otherwise))
    return _sha256(Document(tuple(deciding), step.columns, step.outcome_kind))


def _hashes(document: Document) -> dict[str, str]:
    """Declarations can be edited in ways that change no decision, so they have a hash of their own."""
    declared = _sha256(replace(document, statements=document.each(Declaration)))
    return dict(zip(HASH_KEYS, (declared, rules_hash(Policy.of(document))), strict=True))


def _sha256(document: Document) -> str:
    return hashlib.sha256(print_rules(document, comments=False).encode()).hexdigest()


def with_record(document: Document, record: Mapping[str, str]) -> Document:
    """The rules under META lines that say how they were made, and end with their hashes."""
    lines = [Meta(key, text) for key, text in {"format": FORMAT, **record, **_hashes(document)}.items() if text]
    first, *rest = document.statements
    counted = next((each for each in document.each(Rule)[:1] if each.counts), None)
    rest = [replace(each, above=("", _COUNTS_NOTE)) if each is counted else each for each in rest]
    return replace(document, statements=(*lines, replace(first, above=("",)), *rest))


def is_untouched(document: Document) -> bool:
    """Whether the file holds nothing but what training wrote, so that replacing it loses nobody's work."""
    comments = {comment for each in document.statements for comment in (*each.above, each.beside)} - {"", _COUNTS_NOTE}
    added = document.closing or document.each(Expectation) or document.meta.keys() - RECORD_KEYS
    annotated = any(each.counts and not _TRAINED_DETAIL.fullmatch(each.counts.detail) for each in document.each(Rule))
    return not (comments or added or annotated) and _hashes(document).items() <= document.meta.items()
