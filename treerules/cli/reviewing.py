"""The commands that give evidence for a review: evaluate and report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from treerules.cli import options
from treerules.cli.output import outcome_json, print_json, print_outcome, progress
from treerules.messages import _, visible
from treerules.ruleset import load
from treerules.util.files import require_replaceable, suffix_among
from treerules.util.terminal import print_table

if TYPE_CHECKING:
    import pandas as pd

    from treerules.evaluate.evaluation import Evaluation


@click.command(help=_("Give each rule's share, accuracy and bad rate on a table."))
@options.rules_file
@click.argument("data", required=False)
@options.outcome
@options.positive
@click.option("--by", metavar="COL", help=_("Give the same figures for each value of this column."))
@click.option("--baseline", metavar="FILE|TABLE", help=_("An earlier table, for the population stability index."))
@click.option("-o", "--output", metavar="FILE", help=_("Also write the figures as .xlsx, or those by rule as .csv."))
@options.reading
@options.stored
@options.as_json
def evaluate(
    rules: str, data: str | None, baseline: str | None, output: str | None, as_json: bool, **settings: Any
) -> None:
    from treerules.evaluate.output import SUFFIXES, records

    options.require_rows(data, settings)
    if output:
        suffix_among(output, SUFFIXES)
        require_replaceable(output, [rules, data, baseline, settings["table"]])
    ruleset = load(rules)
    with progress(_("evaluating")):
        earlier = baseline if settings["database"] or not baseline else options.table_file(baseline, settings)
        evaluation = ruleset.evaluate(options.table_file(data, settings), baseline=earlier, **options.given(settings))
    if output:
        evaluation.save(output)
    if not as_json:
        _print_evaluation(evaluation)
        return
    tables = {name: records(table) for name, table in evaluation.tables().items()}
    facts = {name: getattr(evaluation, name) for name in ("target", "positive", "by", "on_training_rows")}
    print_json({**facts, **tables, "overall": tables["overall"][0]})


@click.command(help=_("Write the document that a compliance reviewer signs. Runs check and verify."))
@options.rules_file
@click.option("-o", "--output", metavar="FILE", required=True, help=_("The document: .html, .docx or .md."))
@click.option("--data", metavar="FILE", help=_("A table of real rows, for figures and to verify on."))
@options.outcome
@options.positive
@click.option(
    "--protected", metavar="COL", multiple=True, help=_("Give its rules, and decisions by group. Repeatable.")
)
@click.option("--previous", metavar="RULES", help=_("An earlier rule file, to say what changed."))
@options.lang
@options.reading
@options.as_json
def report(rules: str, output: str, data: str | None, previous: str | None, as_json: bool, **settings: Any) -> None:
    ruleset = load(rules)
    with progress(_("reporting")):
        evidence = ruleset.report(
            output,
            options.table_file(data, settings),
            previous=load(previous) if previous else None,
            **options.given(settings),
        )
    if as_json:
        print_json(outcome_json([output], evidence))
    else:
        print_outcome([output], evidence, ruleset.document.source)
    raise SystemExit(int(not evidence.ok))


def _print_evaluation(evaluation: Evaluation) -> None:
    from treerules.evaluate.output import heading

    for name, table in evaluation.tables().items():
        title = heading(name.removesuffix("_by_segment")).capitalize()
        is_segmented = name.endswith("_by_segment")
        click.echo(
            _("{title} by {column}", title=title, column=visible(evaluation.by or "")) if is_segmented else title
        )
        _print_figures(table.drop(columns=["reason"], errors="ignore"))
        click.echo()
    if evaluation.target is None:
        click.echo(_("For accuracy and bad rates, name the column of true outcomes with --target."))
    elif evaluation.positive is not None:
        click.echo(
            visible(
                _(
                    "Positives are the rows with {target}={positive}. Rate is positives over known.",
                    target=evaluation.target,
                    positive=evaluation.positive,
                )
            )
        )
    if evaluation.on_training_rows:
        click.echo(_("These are the training rows, so the figures flatter the rules."))


def _print_figures(table: pd.DataFrame) -> None:
    from treerules.evaluate.output import LABELS, headings, texts_of

    columns, rows = list(table.columns), texts_of(table)
    for row in rows:
        row[-1] = f"◀ {row[-1]}" if columns[-1] == "note" and row[-1] else row[-1]
    print_table(
        [each.replace("_", " ") for each in headings(table)], rows, labels=sum(each in LABELS for each in columns)
    )
