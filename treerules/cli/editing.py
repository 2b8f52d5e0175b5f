"""The commands for editing rules by hand: check, fmt and explain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from treerules.analysis.findings import Finding
from treerules.cli import options
from treerules.cli.output import print_error, print_json
from treerules.cli.results import finding_json, print_findings
from treerules.decoding import encoded
from treerules.errors import OptionError, RuleFileError, TreeRulesError
from treerules.files import write_file
from treerules.language.printer import condition_text
from treerules.language.provenance import with_stale_counts_marked
from treerules.logs import notices
from treerules.ruleset import load, parse


@click.command()
@options.rules_files
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@options.show_all
@options.as_json
def check(rules: Sequence[str], strict: bool, show_all: bool, as_json: bool) -> None:
    """Find gaps, conflicts and rules that never decide. Needs no data."""
    reports: list[dict[str, object]] = []

    def check_one(path: str) -> bool:
        try:
            ruleset = load(path)
        except RuleFileError as error:
            mistakes = (Finding("syntax", each.message, each.place, hint=each.hint) for each in error.diagnostics)
            reports.extend({"file": path, **finding_json(each)} for each in mistakes)
            raise
        except TreeRulesError as error:
            reports.append({"file": path, **finding_json(Finding("syntax", str(error), None))})
            raise
        findings = ruleset.check(notes=True)
        if as_json:
            reports.extend({"file": path, **finding_json(each)} for each in findings)
        else:
            print_findings(findings, ruleset.file.source, show_all)
        return any(each.severity == "error" or (strict and each.severity == "warning") for each in findings)

    status = _each_file(rules, check_one)
    if as_json:
        print_json({"ok": not status, "findings": reports})
    raise SystemExit(status)


@click.command()
@options.rules_files
@click.option("--check", "only_check", is_flag=True, help="Change nothing; exit 1 if a file would change.")
@click.option("--simplify", is_flag=True, help="Also merge rules and drop conditions, where no decision changes.")
def fmt(rules: Sequence[str], only_check: bool, simplify: bool) -> None:
    """Rewrite rule files in the standard layout. Comments stay."""

    def format_one(path: str) -> bool:
        ruleset = load(path)
        tidy, steps = ruleset.simplify() if simplify else (ruleset, [])
        text = tidy.to_text()
        if parse(text).file.statements != with_stale_counts_marked(tidy.file).statements:
            raise TreeRulesError(f"{path}: left as it was, since its formatted text would not read back the same")
        for step in steps:
            notices.info(f"{path}: {step}")
        if encoded(text) == Path(path).read_bytes():
            return False
        if not only_check:
            write_file(path, encoded(text), is_rules=True)
        notices.info(f"{path}: {'would be rewritten' if only_check else 'rewritten'}")
        return only_check

    raise SystemExit(_each_file(rules, format_one))


@click.command()
@options.rules_file
@click.argument("cells", nargs=-1, metavar="COL=VALUE...")
@click.option("--fixed", metavar="COL", multiple=True, help="Suggest no change to this column. Repeatable.")
@options.lang
@options.as_json
def explain(rules: str, cells: Sequence[str], fixed: Sequence[str], lang: str | None, as_json: bool) -> None:
    """Say why one applicant gets a decision. `COL=` is a blank."""
    from treerules.tables.cells import typed_value
    from treerules.tables.table import require_columns

    ruleset = load(rules)
    columns = ruleset.file.columns
    texts: dict[str, str] = {}
    for cell in cells:
        cell = cell if "=" in cell else cell.replace("＝", "=", 1)
        name = max((name for name in columns if cell.startswith(f"{name}=")), key=len, default=cell.partition("=")[0])
        if "=" not in cell or name in texts:
            raise OptionError(f"cannot read {cell!r}: give each column once, as COL=VALUE, or COL= for a blank")
        texts[name] = cell[len(name) + 1 :]
    require_columns(fixed, {**columns, **texts}, rules)
    if absent := [name for name in ruleset.file.inputs if name not in texts]:
        require_columns(texts, columns, rules)  # A misspelt name is the likeliest cause.
        raise OptionError(f"give a value for {', '.join(absent)}; write {absent[0]}= for a blank")
    explanation = ruleset.explain(
        texts | {name: typed_value(texts[name], each) for name, each in ruleset.file.inputs.items()}, fixed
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
