"""The commands that learn: train, build, compare and import."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import treerules
from treerules.backends.diagram import picture_suffix
from treerules.cli import options
from treerules.cli.output import deliver_rules, outcome_json, print_json, print_outcome, progress
from treerules.errors import OptionError
from treerules.messages import N_, _, ngettext, notices, percent, visible
from treerules.util.files import require_replaceable
from treerules.util.terminal import print_table

if TYPE_CHECKING:
    from treerules.training.summary import Summary

SHOWN_IMPORTANCES = 6
WEIGHTED = N_("Accuracy, rates and shares are weighted by --sample-weight.")


@click.command(help=_("Learn a tree from a table, and write it as rules. A summary goes to standard error."))
@click.argument("data", required=False)
@options.target
@options.output
@options.algorithm
@options.learning
@options.test_size
@options.reading
@options.stored
@click.option("--max-bins", type=int, metavar="N", help=_("In a database, cut a column with more values at quantiles."))
@click.option("--trace", is_flag=True, help=_("Show each node's entropy, gain, gain ratio and Gini."))
@click.option("--plot", metavar="FILE", help=_("Draw the pruning curve and the importances, as .svg or .png."))
@options.as_json
def train(data: str | None, output: str | None, trace: bool, plot: str | None, as_json: bool, **settings: Any) -> None:
    options.require_rows(data, settings)
    if as_json and output in (None, "-"):
        raise OptionError(_("--json puts the summary on standard output, so the rules need -o"))
    if plot:
        picture_suffix(plot)
        if Path(plot).resolve() == Path(output or "-").resolve():
            raise OptionError(_("{plot} cannot hold both the rules and the plot", plot=plot))
    require_replaceable(output or "-", [data, settings["table"]], by_rules=True)
    with progress(_("learning")):
        table = options.table_file(data, settings | {"missing": ()})
        rules = treerules.train(table, missing=settings["missing"], **options.given(settings))
        summary = rules.summary
    if trace:
        rules.print_trace()
    deliver_rules(rules, output, [])
    if plot:
        rules.plot(plot)
    if as_json:
        print_json({"rules": len(rules), **_summary_json(summary)})
    else:
        _print_summary(len(rules), summary, err=True)


@click.command(help=_("Write every form of the rules of a table, a model or a rule file, verified."))
@click.argument("source")
@click.option("-o", "--output", metavar="DIR", required=True, help=_("The folder to write to."))
@click.option("--target", metavar="COL", help=_("The column to decide or, with rules, the true outcome in --data."))
@options.data
@options.lang
@options.table
@options.algorithm
@options.learning
@options.test_size
@options.reading
@options.as_json
def build(source: str, output: str, data: str | None, as_json: bool, **settings: Any) -> None:
    from treerules.api.importing import is_model

    is_table = settings["target"] and not (source.lower().endswith(".rules") or is_model(source))
    with progress(_("building")):
        built = treerules.build(
            options.table_file(source, settings) if is_table else source,
            output,
            data=options.table_file(data, settings) if data or not is_table else None,
            **options.given(settings),
        )
        summary = built.trained.summary if built.trained else None
    if as_json:
        print_json(
            outcome_json(built.files, built)
            | {"rules": len(built.rules), "summary": summary and _summary_json(summary)}
        )
    else:
        if summary:
            _print_summary(len(built.rules), summary, err=False)
            click.echo()
        print_outcome(built.files, built, built.rules.document.source)
    raise SystemExit(int(not built.ok))


@click.command(help=_("Cross-validate the algorithms side by side."))
@click.argument("data")
@options.target
@click.option("--algorithm", "algorithms", type=options.ALGORITHM, multiple=True, help=_("Repeatable; all by default."))
@click.option("--folds", type=int, metavar="N", help=_("The default is 5."))
@options.learning
@options.reading
@options.as_json
def compare(data: str, target: str, as_json: bool, **settings: Any) -> None:
    from treerules.training.summary import figure_label

    with progress(_("comparing")):
        frame = treerules.compare(options.table_file(data, settings), target, **options.given(settings))
    frame = frame.astype(object).where(frame.notna(), None)
    if as_json:
        print_json(frame.to_dict("index"))
        return
    formats = {"rules": "{:.1f}".format, "depth": "{:.1f}".format, "root": lambda name: name or ""}
    labels = {name: figure_label(name) for name in frame.columns} | {"rules": _("number of rules")}
    rows = [
        [labels[name], *map(formats.get(name, _percent), frame[name])] for name in frame.columns if name != "weighted"
    ]
    print_table(["", *frame.index], rows)
    if "weighted" in frame:
        click.echo(_(WEIGHTED))


def _summary_json(summary: Summary) -> dict[str, Any]:
    return {key: value for key, value in asdict(summary).items() if key != "labels"}


def _percent(share: float | None) -> str:
    return "" if share is None else percent(share)


def _print_summary(rules: int, summary: Summary, err: bool) -> None:
    figures = [
        (summary.labels[name], *map(_percent, both))
        for name, both in summary.figures.items()
        if name != "no decision" or any(both)  # untranslated
    ]
    print_table(
        [
            ngettext("{count:,} rule", "{count:,} rules", rules),
            _("training rows"),
            _("unseen rows ({unseen_rows})", unseen_rows=summary.unseen_rows),
        ],
        figures,
        err=err,
    )
    if summary.weighted:
        click.echo(_(WEIGHTED), err=err)
    shares = [f"{name} {share:.0%}" for name, share in summary.importances.items() if share][:SHOWN_IMPORTANCES]
    for line in filter(
        None, [_("Most important columns: {shares}", shares=", ".join(shares)) if shares else "", *summary.advice]
    ):
        click.echo(visible(line), err=err)


@click.command("import", help=_("Turn a scikit-learn or PMML tree into the same rules."))
@click.argument("model")
@options.output
@click.option("--data", metavar="FILE", help=_("Compare the rules with the model on this table's rows."))
@click.option("--trust", is_flag=True, help=_("Open a pickle or joblib file, which runs any code in it."))
@click.option("--dummies", metavar="COL", multiple=True, help=_("Fold its get_dummies columns back. Repeatable."))
@options.rates
@options.reading
def import_model(model: str, output: str | None, data: str | None, trust: bool, **settings: Any) -> None:
    from treerules.api import importing

    with progress(_("importing")):
        table = options.table_file(data, settings)
        rules = importing.import_model(model, data=table, trust=trust, **options.given(settings))
    deliver_rules(rules, output, [model, data])
    size = ngettext("{count:,} rule", "{count:,} rules", len(rules))
    notices.info(
        ngettext("{rules} on {count:,} column", "{rules} on {count:,} columns", len(rules.policy.inputs), rules=size)
    )
