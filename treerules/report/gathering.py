"""Running everything that a report tells of."""

import os
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from treerules.analysis.diff import changes
from treerules.analysis.findings import Finding
from treerules.errors import OptionError, UndecidedError
from treerules.ir.rules import RuleFile
from treerules.ir.values import Value
from treerules.logs import notices
from treerules.report.evidence import Comparison, Evidence, Sample, Version
from treerules.review.counting import count_leaves
from treerules.review.engines import engine_versions
from treerules.review.evaluation import evaluate
from treerules.review.groups import evaluate_groups
from treerules.review.swaps import swaps
from treerules.review.verification import Verification
from treerules.tables.source import TableSource


def gather(
    version: Version,
    prove: Callable[[], tuple[list[Finding], Verification]],
    source: TableSource | None,
    target: str | None,
    positive: Value | None,
    protected: Sequence[str],
    previous: Version | None,
) -> Evidence:
    """`prove` is the slowest, so it runs last, once the options are known to be sound."""
    program, sample = version.program, None
    if source is not None:
        source.expect_rereading()
        evaluation = evaluate(program, source, target, positive)
        name = None if source.path is None else Path(source.name).name
        sample = Sample(
            name, source.sha256, evaluation, count_leaves(source, program.plan()), source.missing, positive is not None
        )
        target, positive = None if evaluation.positive is None else evaluation.target, evaluation.positive
    elif target is not None or positive is not None:
        raise OptionError("--target and --positive need --data")
    groups = {
        name: None if source is None else evaluate_groups(program, source, name, target, positive)
        for name in (
            each if source and each in source.names else _column_meant(program.rules, each) for each in protected
        )
    }
    for name in groups.keys() - program.rules.columns.keys() if source is None else ():
        notices.warning(f"the rules have no column {name!r}; they read {', '.join(program.rules.inputs)}")
    comparison = None
    if previous is not None:
        moves = None
        if source and previous.program.rules.inputs.keys() <= set(source.names):
            moves = swaps(previous.program, program, source, target, positive)
        try:
            comparison = Comparison(previous, *changes(previous.program.rules, program.rules), moves)
        except UndecidedError:
            comparison = Comparison(previous, None, False, moves)
    today = date.fromtimestamp(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    return Evidence(version, today, *prove(), engine_versions(), sample, groups, comparison)


def _column_meant(rules: RuleFile, name: str) -> str:
    """A slip of case, or a column's AS words, must not lead to the statement that no rule uses it."""
    spellings = {
        text.casefold(): column.name
        for column in rules.columns.values()
        for text in (column.label, column.name)
        if text
    }
    return name if name in rules.columns else spellings.get(name.casefold(), name)
