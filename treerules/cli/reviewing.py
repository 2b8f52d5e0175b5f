"""The commands that give evidence for a review: evaluate and report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from treerules.cli import options
from treerules.cli.deciding import print_verification, verification_json
from treerules.cli.editing import finding_json, print_findings
from treerules.cli.output import print_json, print_table, progress
from treerules.errors import visible
from treerules.files import require_apart, suffix_among
from treerules.ruleset import load

if TYPE_CHECKING:
    import pandas as pd

    from treerules.review.evaluation import Evaluation

_LABELS = ("segment", "rule", "decision", "class")

_target = click.option(
    "--target", metavar="COL", help="The true outcome. By default, the column that the rules were trained on."
)


@click.command()
@options.rules_file
@click.argument("data", required=False)
@_target
@options.positive
@click.option("--by", metavar="COL", help="Give the same figures for each value of this column.")
@click.option("--baseline", metavar="FILE|TABLE", help="An earlier table, for the population stability index.")
@click.option("-o", "--output", metavar="FILE", help="Also write the figures as .xlsx, or those by rule as .csv.")
@options.reading
@options.stored
@options.as_json
def evaluate(
    rules: str, data: str | None, baseline: str | None, output: str | None, as_json: bool, **settings: Any
) -> None:
    """Count a table's rows by rule and by decision, with accuracy and bad rates."""
    from treerules.review.spreadsheets import SUFFIXES, cells_of

    options.require_rows(data, settings)
    if output:
        suffix_among(output, SUFFIXES)
        require_apart(output, [rules, data, baseline])
    ruleset = load(rules)
    with progress("evaluating"):
        earlier = baseline if settings["database"] else options.table_file(baseline, settings)
        evaluation = ruleset.evaluate(options.table_file(data, settings), baseline=earlier, **options.given(settings))
    if output:
        evaluation.save(output)
    if not as_json:
        _print_evaluation(evaluation)
        return
    tables = {
        name: [dict(zip(table.columns, row, strict=True)) for row in cells_of(table)]
        for name, table in evaluation.tables().items()
    }
    facts = {name: getattr(evaluation, name) for name in ("target", "positive", "by", "on_training_rows")}
    print_json({**facts, **tables, "overall": tables["overall"][0]})


@click.command()
@options.rules_file
@click.option("-o", "--output", metavar="FILE", required=True, help="The document: .html, .docx or .md.")
@click.option("--data", metavar="FILE", help="A table of real rows, for figures and to verify on.")
@_target
@options.positive
@click.option("--protected", metavar="COL", multiple=True, help="Say which rules use it, with decisions by group.")
@click.option("--previous", metavar="RULES", help="An earlier rule file, to say what changed.")
@options.lang
@options.reading
@options.as_json
def report(rules: str, output: str, data: str | None, previous: str | None, as_json: bool, **settings: Any) -> None:
    """Write the document that a compliance reviewer signs. Runs check and verify."""
    require_apart(output, [rules, data, previous])
    ruleset = load(rules)
    with progress("reporting"):
        evidence = ruleset.report(
            output,
            options.table_file(data, settings),
            previous=load(previous) if previous else None,
            **options.given(settings),
        )
    if as_json:
        findings, verification = list(map(finding_json, evidence.findings)), verification_json(evidence.verification)
        print_json({"ok": evidence.ok, "files": [output], "findings": findings, "verification": verification})
    else:
        click.echo(f"Wrote {output}\n")
        print_findings(evidence.findings, ruleset.file.source)
        click.echo()
        print_verification(evidence.verification)
    raise SystemExit(int(not evidence.ok))


def _print_evaluation(evaluation: Evaluation) -> None:
    for name, table in evaluation.tables().items():
        click.echo(name.replace("_", " ").capitalize().replace("segment", visible(evaluation.by or "")))
        _print_figures(table.drop(columns=["reason", "positives"], errors="ignore"))
        click.echo()
    if evaluation.positive is None:
        click.echo("For accuracy and bad rates, name the column of true outcomes with --target.")
    else:
        click.echo(visible(f"Rate, lift and recall by rule are of {evaluation.target}={evaluation.positive}."))
    if evaluation.on_training_rows:
        click.echo("These are the training rows, so the figures flatter the rules.")


def _print_figures(table: pd.DataFrame) -> None:
    from treerules.review.spreadsheets import cells_of, figure_text

    columns: Sequence[str] = list(table.columns)
    rows = [
        [
            ("—" if cell is None else str(cell)) if column in _LABELS else figure_text(column, cell)
            for column, cell in zip(columns, row, strict=True)
        ]
        for row in cells_of(table)
    ]
    for row in rows:
        row[-1] = f"◀ {row[-1]}" if columns[-1] == "note" and row[-1] else row[-1]
    print_table([each.replace("_", " ") for each in columns], rows, labels=sum(each in _LABELS for each in columns))
