"""The commands for editing rules by hand: check, fmt, explain and diff."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treerules.analysis.findings import decision_text
from treerules.cli import options
from treerules.cli.output import finding_json, print_error, print_findings, print_json, progress
from treerules.errors import OptionError, RuleFileError, TreeRulesError
from treerules.ir.diagnostics import Diagnostic
from treerules.language.printer import condition_text, outcome_text, row_text
from treerules.language.provenance import with_stale_counts_marked
from treerules.messages import N_, _, ngettext, notices, percent
from treerules.ruleset import load, parse
from treerules.util.encoding import encoded
from treerules.util.files import write_file
from treerules.util.terminal import print_table

if TYPE_CHECKING:
    from treerules.analysis.diff import Change
    from treerules.evaluate.swaps import Swaps
    from treerules.ruleset import Diff

SHOWN_CHANGES = 20
SHOWN_EXCEPTIONS = 3
CHANGE_FIELDS = ("condition", "old", "new", "old_rule", "new_rule", "old_reason", "new_reason", "example")
READINGS = {"blank": N_("blank"), "refused": N_("refused"), "text": N_("text")}


@click.command(help=_("Find gaps, conflicts and rules that never decide. Needs no data."))
@options.rules_files
@click.option("--strict", is_flag=True, help=_("Exit 1 on warnings too."))
@options.show_all
@options.as_json
def check(rules: Sequence[str], strict: bool, show_all: bool, as_json: bool) -> None:
    reports: list[dict[str, object]] = []

    def check_one(path: str) -> bool:
        try:
            ruleset = load(path)
        except RuleFileError as error:
            reports.extend({"file": path, **finding_json(each)} for each in error.diagnostics)
            raise
        except TreeRulesError as error:
            reports.append({"file": path, **finding_json(Diagnostic("syntax", None, str(error)))})
            raise
        findings = ruleset.check(notes=True)
        if as_json:
            reports.extend({"file": path, **finding_json(each)} for each in findings)
        else:
            print_findings(findings, ruleset.document.source, show_all)
        return any(each.severity == "error" or (strict and each.severity == "warning") for each in findings)

    status = _each_file(rules, check_one)
    if as_json:
        print_json({"ok": not status, "findings": reports})
    raise SystemExit(status)


@click.command(help=_("Rewrite rule files in the standard layout. Comments stay."))
@options.rules_files
@click.option("--check", "only_check", is_flag=True, help=_("Change nothing; exit 1 if a file would change."))
@click.option("--simplify", is_flag=True, help=_("Also merge rules and drop conditions, where no decision changes."))
def fmt(rules: Sequence[str], only_check: bool, simplify: bool) -> None:

    def format_one(path: str) -> bool:
        ruleset = load(path)
        tidy, steps = ruleset.simplify() if simplify else (ruleset, [])
        text = tidy.to_text()
        if parse(text).document.statements != with_stale_counts_marked(tidy.document).statements:
            raise TreeRulesError(
                _("{path}: left as it was, since its formatted text would not read back the same", path=path)
            )
        for step in steps:
            notices.info(f"{path}: {step}")
        if encoded(text) == Path(path).read_bytes():
            return False
        if not only_check:
            write_file(path, encoded(text), is_rules=True)
        notices.info(_("{path}: would be rewritten", path=path) if only_check else _("{path}: rewritten", path=path))
        return only_check

    raise SystemExit(_each_file(rules, format_one))


@click.command(help=_("Say why one applicant gets a decision. `COL=` is a blank."))
@options.rules_file
@click.argument("cells", nargs=-1, metavar="COL=VALUE...")
@click.option("--fixed", metavar="COL", multiple=True, help=_("Suggest no change to this column. Repeatable."))
@options.lang
@options.as_json
def explain(rules: str, cells: Sequence[str], fixed: Sequence[str], lang: str | None, as_json: bool) -> None:
    from treerules.data.table import require_columns
    from treerules.data.text.cells import typed_value

    ruleset = load(rules)
    columns = ruleset.policy.main.columns
    texts: dict[str, str] = {}
    for cell in cells:
        cell = cell if "=" in cell else cell.replace("＝", "=", 1)
        name = max((name for name in columns if cell.startswith(f"{name}=")), key=len, default=cell.partition("=")[0])
        if "=" not in cell or name in texts:
            raise OptionError(
                _("cannot read {cell!r}: give each column once, as COL=VALUE, or COL= for a blank", cell=cell)
            )
        texts[name] = cell[len(name) + 1 :]
    require_columns(fixed, {**columns, **texts}, rules)
    if absent := [name for name in ruleset.policy.main.inputs if name not in texts]:
        require_columns(texts, columns, rules)  # A misspelt name is the likeliest cause.
        raise OptionError(
            _(
                "give a value for {absent}; write {other_absent}= for a blank",
                absent=", ".join(absent),
                other_absent=absent[0],
            )
        )
    explanation = ruleset.explain(
        texts | {name: typed_value(texts[name], each) for name, each in ruleset.policy.main.inputs.items()}, fixed
    )
    if not as_json:
        click.echo(explanation.to_text(lang), nl=False)
        return
    print_json(
        {
            "decision": explanation.decision,
            "rule": explanation.rule,
            "reason": explanation.reason,
            "conditions": [
                {
                    "rule": each.rule,
                    "condition": condition_text(each.comparison),
                    "value": each.value,
                    "holds": each.holds,
                }
                for each in explanation.conditions
            ],
            "alternatives": [
                {"decision": each.decision, "rule": each.rule, "changes": each.changes}
                for each in explanation.alternatives
            ],
        }
    )


def _each_file(paths: Sequence[str], has_finding: Callable[[str], bool]) -> int:
    """The worst exit status. One bad file does not hide the others."""
    statuses = []
    for path in paths:
        try:
            statuses.append(int(has_finding(path)))
        except TreeRulesError as error:
            statuses.append(print_error(error))
    return max(statuses)


@click.command(help=_("List where two rule files decide otherwise, if anywhere."))
@click.argument("old")
@click.argument("new")
@click.option("--data", metavar="FILE", help=_("Count this table's rows by old and new decision."))
@options.outcome
@options.positive
@click.option("-o", "--output", metavar="FILE", help=_("Write the table's changed rows here."))
@options.reading
@options.stored
@options.show_all
@options.as_json
def diff(old: str, new: str, data: str | None, show_all: bool, as_json: bool, **settings: Any) -> None:
    if settings["output"] == "-":
        raise OptionError(_("the differences go to standard output, so -o needs a file"))
    before, after, table = load(old), load(new), options.table_file(data, settings)
    with progress(_("comparing")):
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
            click.echo(" → ".join(_(READINGS.get(each, each)) for each in (reading.old, reading.new)))
            click.echo("  " + _("how a table's {condition} is read", condition=change.condition) + "\n")
            continue
        click.echo(" → ".join(decision_text(each, with_reason=True) for each in change.verdicts))
        click.echo(f"  {_where(change, show_all)}")
        click.echo("  " + _("for example: {row}", row=row_text(change.example)) + "\n" if change.example else "")
    if not found.changes:
        click.echo(_("The files give every input the same decision and reason."))
        return
    count, listed = len(found.changes), len(shown)
    if not found.complete:
        click.echo(
            _(
                "More than {count:,} regions change; {listed} are shown, and --all lists them all.",
                count=count,
                listed=listed,
            )
        )
    elif listed < count:
        click.echo(
            _("{count:,} regions change; {listed} are shown, and --all lists them all.", count=count, listed=listed)
        )
    else:
        click.echo(ngettext("{count:,} region changes.", "{count:,} regions change.", count))


def _where(change: Change, show_all: bool) -> str:
    region, exceptions = change.region() if show_all else change.region(SHOWN_EXCEPTIONS)
    text = condition_text(region)
    where = _("where {condition}", condition=text) if text else _("for every input")
    return (
        _("{where}, unless one of {exceptions} other rules matches", where=where, exceptions=exceptions)
        if exceptions
        else where
    )


def _print_swaps(swaps: Swaps) -> None:
    total, target = swaps.rows, swaps.target
    rows = [
        [
            *(_("no decision") if each is None else outcome_text(each) for each in (cell.old, cell.new)),
            cell.rows,
            percent(cell.rows / total),
            *([cell.known, cell.positives, "" if cell.rate is None else percent(cell.rate)] if target else []),
        ]
        for cell in swaps.cells
    ]
    click.echo()
    rates = [_("known"), f"{target}={swaps.positive}", _("rate")] if target else []
    print_table([_("old"), _("new"), _("rows"), _("share"), *rates], rows, labels=2)
    for cells in swaps.unexpected:
        click.echo(_("Unexpected by the new rules: {cells}", cells=cells))
    click.echo(
        _(
            "{changed_rows:,} of {total:,} rows get another decision or reason.",
            changed_rows=swaps.changed_rows,
            total=total,
        )
    )
