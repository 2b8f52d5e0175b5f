"""Results go to standard output or a file; progress and notices go to standard error."""

from __future__ import annotations

import json
import logging
import math
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from treerules.analysis.findings import render
from treerules.errors import MismatchError, RuleFileError, TreeRulesError, UndecidedError
from treerules.ir.diagnostics import Diagnostic, Source
from treerules.language.saving import save_rules
from treerules.messages import _, ngettext, steps, visible
from treerules.util.files import write_file
from treerules.util.terminal import print_table

if TYPE_CHECKING:
    from treerules.api.build import Build
    from treerules.report.evidence import Evidence
    from treerules.ruleset import RuleSet
    from treerules.verify.comparison import Verification

QUIET_SECONDS = 3
SHOWN_OF_A_KIND = 8
SHOWN_MISMATCHES = 20
FINDING_FIELDS = ("kind", "code", "severity", "line", "range", "message", "example", "rules", "hint", "fix")


def without_passwords(message: str) -> str:
    """A database's URL may be typed where a file's name belongs, and then be quoted back."""
    return re.sub(r"(:/+[^\s:/@]*:)\S*@", r"\1***@", message)


def print_error(error: TreeRulesError) -> int:
    """Returns the exit status."""
    click.echo(
        without_passwords(str(error) if isinstance(error, RuleFileError) else _("error: {cause}", cause=error)),
        err=True,
    )
    return 1 if isinstance(error, UndecidedError | MismatchError) else 2


def deliver(text: str, output: str | None, inputs: Iterable[object]) -> None:
    write_file(output or "-", text if text.endswith("\n") else text + "\n", inputs)


def deliver_rules(rules: RuleSet, output: str | None, inputs: Iterable[str | None]) -> None:
    save_rules(output or "-", rules.to_text(), inputs)


def print_json(report: object) -> None:
    click.echo(json.dumps(_finite(report), ensure_ascii=False, indent=2))


def _finite(report: Any) -> Any:
    """JSON has no NaN or infinity, so those are written as text."""
    if isinstance(report, dict):
        return {key: _finite(value) for key, value in report.items()}
    if isinstance(report, list | tuple):
        return [_finite(each) for each in report]
    return str(report) if isinstance(report, float) and not math.isfinite(report) else report


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A terminal shows a spinner with the rows read so far. A log gets them as a line every few seconds."""
    status = None
    if sys.stderr.isatty():
        from rich.console import Console

        status = Console(stderr=True).status(doing)
    handler = _Progress(doing, status)
    steps.addHandler(handler)
    try:
        with status or nullcontext():
            yield
    finally:
        steps.removeHandler(handler)


class _Progress(logging.Handler):
    def __init__(self, doing: str, status: Any) -> None:
        super().__init__()
        self.doing, self.status, self.last = doing, status, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        line = visible(f"{self.doing}: {record.getMessage()}")
        if self.status:
            self.status.update(line.replace("[", "\\["))
        elif time.monotonic() >= self.last + QUIET_SECONDS:
            self.last = time.monotonic()
            click.echo(line, err=True)


def outcome_json(files: Sequence[object], outcome: Build | Evidence) -> dict[str, object]:
    """Of a command that writes files, and checks and verifies."""
    return {
        "ok": outcome.ok,
        "files": list(map(str, files)),
        "findings": list(map(finding_json, outcome.findings)),
        "verification": verification_json(outcome.verification),
    }


def print_outcome(files: Sequence[object], outcome: Build | Evidence, source: Source) -> None:
    click.echo(_("Wrote {files}", files=", ".join(map(str, files))) + "\n")
    print_findings(outcome.findings, source)
    click.echo()
    print_verification(outcome.verification)


def finding_json(finding: Diagnostic) -> dict[str, object]:
    return {field: getattr(finding, field) for field in FINDING_FIELDS}


def print_findings(findings: Sequence[Diagnostic], source: Source, show_all: bool = False) -> None:
    for kind, group in groupby(findings, lambda finding: finding.kind):
        of_kind = list(group)
        shown = of_kind if show_all else of_kind[:SHOWN_OF_A_KIND]
        for finding in shown:
            click.echo(render(finding, source) + "\n")
        if len(shown) < len(of_kind):
            count = len(of_kind) - len(shown)
            click.echo(
                _("… and {count:,} more of the kind {kind}; check --all lists them.", count=count, kind=kind) + "\n"
            )
    counts = Counter(finding.severity for finding in findings)
    errors = ngettext("{count:,} error", "{count:,} errors", counts["error"])
    warnings = ngettext("{count:,} warning", "{count:,} warnings", counts["warning"])
    click.echo(_("{name}: {errors}, {warnings}", name=source.name, errors=errors, warnings=warnings))


def verification_json(verification: Verification) -> dict[str, object]:
    return {"ok": verification.ok, **asdict(verification)}


def print_verification(verification: Verification) -> None:
    rows = verification.data_rows, verification.generated_rows
    print_table(
        [_("form"), _("data rows"), _("generated rows"), _("mismatches")],
        [(form, *rows, count) for form, count in verification.differing.items()],
    )
    for mismatch in verification.mismatches[:SHOWN_MISMATCHES]:
        click.echo(
            _("{form} differs on {where}: {row}", form=mismatch.form, where=mismatch.where, row=dict(mismatch.row))
        )
        click.echo(
            "  "
            + _(
                "the rules give {expected}, and {form} gives {actual}",
                expected=tuple(mismatch.expected),
                form=mismatch.form,
                actual=tuple(mismatch.actual),
            )
        )
    if len(verification.mismatches) > SHOWN_MISMATCHES:
        click.echo(_("There are more; --json lists them."))
    for cells in verification.unexpected:
        click.echo(_("Unexpected: {cells}", cells=cells))
    told = {cells.column for cells in verification.unexpected if cells.examples}
    for column, unknown in verification.unknown.items():
        if column not in told:
            examples = ", ".join(map(repr, unknown.examples))
            click.echo(
                _(
                    "{column} has values that the rules do not know, in {rows:,} of the rows: {examples}",
                    column=column,
                    rows=unknown.rows,
                    examples=examples,
                )
            )
    for form, failure in verification.failures.items():
        click.echo(_("{form} did not run: {failure}", form=form, failure=failure))
    click.echo(_("Every form decides as the rules do.") if verification.ok else _("Verification failed."))
