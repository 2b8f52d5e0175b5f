"""The results of check and verify, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from treerules.analysis.findings import Finding
from treerules.errors import Source
from treerules.terminal import print_table
from treerules.text import counted

if TYPE_CHECKING:
    from treerules.building import Build
    from treerules.report.evidence import Evidence
    from treerules.review.verification import Verification

SHOWN_OF_A_KIND = 8
SHOWN_MISMATCHES = 20


def outcome_json(files: Sequence[object], outcome: Build | Evidence) -> dict[str, object]:
    """Of a command that writes files, and checks and verifies."""
    return {
        "ok": outcome.ok,
        "files": list(map(str, files)),
        "findings": list(map(finding_json, outcome.findings)),
        "verification": verification_json(outcome.verification),
    }


def print_outcome(files: Sequence[object], outcome: Build | Evidence, source: Source) -> None:
    click.echo(f"Wrote {', '.join(map(str, files))}\n")
    print_findings(outcome.findings, source)
    click.echo()
    print_verification(outcome.verification)


def finding_json(finding: Finding) -> dict[str, object]:
    return {
        field: getattr(finding, field) for field in ("kind", "severity", "line", "message", "example", "rules", "hint")
    }


def print_findings(findings: Sequence[Finding], source: Source, show_all: bool = False) -> None:
    for kind, group in groupby(findings, lambda finding: finding.kind):
        of_kind = list(group)
        shown = of_kind if show_all else of_kind[:SHOWN_OF_A_KIND]
        for finding in shown:
            click.echo(finding.render(source) + "\n")
        if len(shown) < len(of_kind):
            click.echo(f"… and {len(of_kind) - len(shown):,} more of the kind {kind}; check --all lists them.\n")
    counts = Counter(finding.severity for finding in findings)
    tallies = (counted(counts[each], each) for each in ("error", "warning"))
    click.echo(f"{source.name}: {', '.join(tallies)}")


def verification_json(verification: Verification) -> dict[str, object]:
    return {"ok": verification.ok, **asdict(verification)}


def print_verification(verification: Verification) -> None:
    rows = verification.data_rows, verification.generated_rows
    print_table(
        ["form", "data rows", "generated rows", "mismatches"],
        [(form, *rows, count) for form, count in verification.differing.items()],
    )
    for mismatch in verification.mismatches[:SHOWN_MISMATCHES]:
        click.echo(f"{mismatch.form} differs on {mismatch.where}: {dict(mismatch.row)}")
        click.echo(f"  the rules give {tuple(mismatch.expected)}, and {mismatch.form} gives {tuple(mismatch.actual)}")
    if len(verification.mismatches) > SHOWN_MISMATCHES:
        click.echo("There are more; --json lists them.")
    for cells in verification.unexpected:
        click.echo(f"Unexpected: {cells}")
    told = {cells.column for cells in verification.unexpected if cells.examples}
    for column, unknown in verification.unknown.items():
        if column not in told:
            examples = ", ".join(map(repr, unknown.examples))
            click.echo(f"{column} has values that the rules do not know, in {unknown.rows:,} of the rows: {examples}")
    for form, failure in verification.failures.items():
        click.echo(f"{form} did not run: {failure}")
    click.echo("Every form decides as the rules do." if verification.ok else "Verification failed.")
