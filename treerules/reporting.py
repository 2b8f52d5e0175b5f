"""`report`: gathering the evidence about some rules, and writing it as a document."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from treerules.errors import OptionError, UndecidedError
from treerules.files import StrPath, require_apart, suffix_among, write_file
from treerules.ir.values import Value
from treerules.report.blocks import Document
from treerules.report.contents import compose
from treerules.report.evidence import Comparison, Evidence, Sample
from treerules.report.pages import to_html, to_markdown
from treerules.report.word import to_word
from treerules.review.counting import count_leaves
from treerules.review.engines import engine_versions
from treerules.review.groups import evaluate_groups
from treerules.review.swaps import swaps
from treerules.ruleset import RuleSet
from treerules.tables.sources import Data, TableSource, open_for

FORMATS: dict[str, Callable[[Document], str | bytes]] = {".html": to_html, ".docx": to_word, ".md": to_markdown}


def write_report(
    rules: RuleSet,
    path: StrPath,
    data: Data | None,
    target: str | None,
    positive: Value | None,
    protected: str | Sequence[str],
    previous: RuleSet | None,
    lang: str | None,
) -> Evidence:
    write = FORMATS[suffix_among(path, FORMATS)]
    require_apart(path, [rules.file.source.name, data])
    evidence = gather(rules, data, target, positive, [protected] if isinstance(protected, str) else protected, previous)
    write_file(path, write(compose(evidence, lang)))
    return evidence


def gather(
    rules: RuleSet,
    data: Data | None,
    target: str | None = None,
    positive: Value | None = None,
    protected: Sequence[str] = (),
    previous: RuleSet | None = None,
) -> Evidence:
    if data is None and (target is not None or positive is not None):
        raise OptionError("a target or a positive class needs --data")
    if not isinstance(previous, RuleSet | None):
        raise OptionError(f"previous takes rules, not {type(previous).__name__}; use treerules.load or parse")
    source, sample = None if data is None else open_for(rules.file, data), None
    if source is not None:
        evaluation = rules.evaluate(source, target=target, positive=positive)
        name = None if source.path is None else Path(source.name).name
        sample = Sample(
            name, source.sha256, evaluation, count_leaves(source, rules.program.plan()), positive is not None
        )
        target, positive = evaluation.target if evaluation.positive is not None else None, evaluation.positive
    groups = {
        name: None if source is None else evaluate_groups(rules.program, source, name, target, positive)
        for name in (_column_meant(rules, each) for each in protected)
    }
    return Evidence(
        rules.program,
        *_identity(rules),
        date.fromtimestamp(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())),
        rules.check(),
        rules.verify(source),
        engine_versions(),
        sample,
        groups,
        None if previous is None else _comparison(previous, rules, source, target, positive),
    )


def _identity(rules: RuleSet) -> tuple[str | None, str]:
    """The file's name and hash or, for rules in memory, the hash of the file that `save` would write."""
    name = None if rules.saved is None else Path(rules.file.source.name).name
    return name, hashlib.sha256(rules.saved or rules.to_text().encode()).hexdigest()


def _column_meant(rules: RuleSet, name: str) -> str:
    """A slip of case, or a column's AS words, must not lead to the statement that no rule uses it."""
    columns = rules.file.columns
    alike = (
        each
        for each, column in columns.items()
        if name.casefold() in (each.casefold(), (column.label or "").casefold())
    )
    return name if name in columns else next(alike, name)


def _comparison(
    old: RuleSet, new: RuleSet, source: TableSource | None, target: str | None, positive: Value | None
) -> Comparison:
    moves = None if source is None else swaps(old.program, new.program, source, target, positive)
    try:
        found = old.diff(new)
    except UndecidedError:
        return Comparison(old.file, *_identity(old), None, False, moves)
    return Comparison(old.file, *_identity(old), found.changes, found.complete, moves)
