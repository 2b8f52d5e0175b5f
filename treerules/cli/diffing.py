"""The command that compares two rule files."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from treerules.analysis.findings import decision_text
from treerules.cli import options
from treerules.cli.output import print_json, progress
from treerules.errors import OptionError
from treerules.language.printer import condition_text, outcome_text, row_text
from treerules.ruleset import load
from treerules.terminal import print_table
from treerules.text import percent

if TYPE_CHECKING:
    from treerules.analysis.changes import Change
    from treerules.review.swaps import Swaps
    from treerules.ruleset import Diff

SHOWN_CHANGES = 20
SHOWN_EXCEPTIONS = 3
CHANGE_FIELDS = ("condition", "old", "new", "old_rule", "new_rule", "old_reason", "new_reason", "example")


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--data", metavar="FILE", help="Count this table's rows by old and new decision.")
@options.outcome
@options.positive
@click.option("-o", "--output", metavar="FILE", help="Write the table's changed rows here.")
@options.reading
@options.stored
@options.show_all
@options.as_json
def diff(old: str, new: str, data: str | None, show_all: bool, as_json: bool, **settings: Any) -> None:
    """List where two rule files decide otherwise, if anywhere."""
    if settings["output"] == "-":
        raise OptionError("the differences go to standard output, so -o needs a file")
    before, after, table = load(old), load(new), options.table_file(data, settings)
    with progress("comparing"):
        found = before.diff(after, table, every_region=show_all, **options.given(settings))
    if as_json:
        print_json(_as_json(found))
    else:
        _print_changes(found, show_all)
        if found.swaps:
            _print_swaps(found.swaps)
    raise SystemExit(int(bool(found.changes)))


def _as_json(found: Diff) -> dict[str, object]:
    report: dict[str, object] = {
        "equivalent": not found.changes,
        "complete": found.complete,
        "changes": list(map(_change_json, found.changes)),
    }
    if found.swaps:
        report["swaps"] = [asdict(cell) for cell in found.swaps.cells]
        report["unexpected"] = list(map(asdict, found.swaps.unexpected))
        report |= {"changed_rows": found.swaps.changed_rows, "positive": found.swaps.positive}
    return report


def _change_json(change: Change) -> dict[str, object]:
    fields = {field: getattr(change, field) for field in CHANGE_FIELDS}
    return fields | {"reading": change.reading._asdict()} if change.reading else fields


def _print_changes(found: Diff, show_all: bool) -> None:
    shown = found.changes if show_all else found.changes[:SHOWN_CHANGES]
    for change in shown:
        if reading := change.reading:
            click.echo(f"{reading.old} → {reading.new}\n  how a table's {change.condition} is read\n")
            continue
        click.echo(" → ".join(decision_text(each, with_reason=True) for each in change.verdicts))
        click.echo(f"  {_where(change, show_all)}")
        click.echo(f"  for example: {row_text(change.example)}\n" if change.example else "")
    if not found.changes:
        click.echo("The files give every input the same decision and reason.")
        return
    count = f"{'' if found.complete else 'More than '}{len(found.changes):,}"
    more = (
        ""
        if len(shown) == len(found.changes) and found.complete
        else f"; {len(shown)} are shown, and --all lists them all"
    )
    click.echo(f"{count} {'region changes' if count == '1' else 'regions change'}{more}.")


def _where(change: Change, show_all: bool) -> str:
    region, exceptions = change.region() if show_all else change.region(SHOWN_EXCEPTIONS)
    text = condition_text(region)
    where = f"where {text}" if text else "for every input"
    return f"{where}, unless one of {exceptions} other rules matches" if exceptions else where


def _print_swaps(swaps: Swaps) -> None:
    total, target = swaps.rows, swaps.target
    rows = [
        [
            *("no decision" if each is None else outcome_text(each) for each in (cell.old, cell.new)),
            cell.rows,
            percent(cell.rows / total),
            *([cell.known, cell.positives, "" if cell.rate is None else percent(cell.rate)] if target else []),
        ]
        for cell in swaps.cells
    ]
    click.echo()
    rates = ["known", f"{target}={swaps.positive}", "rate"] if target else []
    print_table(["old", "new", "rows", "share", *rates], rows, labels=2)
    for cells in swaps.unexpected:
        click.echo(f"Unexpected by the new rules: {cells}")
    click.echo(f"{swaps.changed_rows:,} of {total:,} rows get another decision or reason.")
