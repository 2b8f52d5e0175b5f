"""All that a report says, before it is put into words."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from treerules.analysis.diff import Change, changes
from treerules.backends.prose import document_language
from treerules.compiler.plan import Program
from treerules.data.table import TableSource
from treerules.errors import OptionError, UndecidedError
from treerules.evaluate.counting import count_leaves
from treerules.evaluate.evaluation import Evaluation, evaluate
from treerules.evaluate.protected_groups import evaluate_groups
from treerules.evaluate.swaps import Swaps, swaps
from treerules.ir.diagnostics import Diagnostic
from treerules.ir.policy import Rules
from treerules.ir.values import Value
from treerules.messages import _, notices, speaking
from treerules.verify.comparison import Verification
from treerules.verify.runners import engine_versions


@dataclass(frozen=True)
class Version:
    """Some rules, and the file that they are in."""

    program: Program
    name: str | None  # None for rules in memory.
    sha256: str


@dataclass(frozen=True)
class Sample:
    """The data, and what the rules do to it."""

    name: str | None  # None for a DataFrame.
    sha256: str
    evaluation: Evaluation
    rows_by_leaf: Sequence[int]
    missing: Sequence[str]  # Cells that were read as blanks, beyond those that the rules name.
    is_chosen: bool  # Whether the user named the positive class.


@dataclass(frozen=True)
class Previous:
    """An earlier version, and what has changed since."""

    version: Version
    changes: Sequence[Change] | None  # None where the analysis could not finish.
    complete: bool
    swaps: Swaps | None


@dataclass(frozen=True)
class Evidence:
    """True when `check` found no error and every form was verified."""

    version: Version
    day: date
    findings: list[Diagnostic]
    verification: Verification
    engines: Mapping[str, str]  # The version of what ran each form.
    sample: Sample | None
    protected: Mapping[str, Evaluation | None]  # By group, where there is data.
    previous: Previous | None

    @property
    def errors(self) -> list[Diagnostic]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ok(self) -> bool:
        compared = self.previous is None or self.previous.changes is not None
        return self.verification.ok and not self.errors and compared

    def __bool__(self) -> bool:
        return self.ok


def gather(
    version: Version,
    check_and_verify: Callable[[], tuple[list[Diagnostic], Verification]],
    source: TableSource | None,
    target: str | None,
    positive: Value | None,
    protected: Sequence[str],
    previous: Version | None,
    lang: str | None = None,
) -> Evidence:
    """`check_and_verify` is the slowest step, so it runs last, once the options are known to be sound.

    Its messages go into the document, and so are in the document's language. Errors and notices are in the user's.
    """
    program, sample = version.program, None
    lang = document_language(program.rules, lang)
    if source is not None:
        source.expect_rereading()
        evaluation = evaluate(program, source, target, positive)
        name = None if source.path is None else Path(source.name).name
        sample = Sample(
            name, source.sha256, evaluation, count_leaves(source, program), source.missing, positive is not None
        )
        target, positive = None if evaluation.positive is None else evaluation.target, evaluation.positive
    elif target is not None or positive is not None:
        raise OptionError(_("--target and --positive need --data"))
    groups: dict[str, Evaluation | None] = {}
    for given in protected:
        name = given if source and given in source.names else _column_meant(program.rules, given)
        groups[name] = None if source is None else evaluate_groups(program, source, name, target, positive)
        if source is None and name not in program.rules.columns:
            read = ", ".join(program.rules.inputs)
            notices.warning(_("the rules have no column {name!r}; they read {columns}", name=name, columns=read))
    comparison = None
    if previous is not None:
        moves = None
        if source and previous.program.rules.inputs.keys() <= set(source.names):
            moves = swaps(previous.program, program, source, target, positive)
        try:
            comparison = Previous(previous, *changes(previous.program.rules, program.rules), moves)
        except UndecidedError:
            comparison = Previous(previous, None, False, moves)
    today = date.fromtimestamp(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    with speaking(lang):
        findings, verification = check_and_verify()
    return Evidence(version, today, findings, verification, engine_versions(), sample, groups, comparison)


def _column_meant(rules: Rules, name: str) -> str:
    """Matches a name in any case, or a column's AS label, so that a report never wrongly says that no rule reads it."""
    spellings = {
        text.casefold(): column.name
        for column in rules.columns.values()
        for text in (column.label, column.name)
        if text
    }
    return name if name in rules.columns else spellings.get(name.casefold(), name)
