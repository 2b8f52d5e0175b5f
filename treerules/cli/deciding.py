"""The commands that run rules: predict, export and verify."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from treerules.backends.sql.dialects import DIALECTS
from treerules.backends.sql.statement import STYLES
from treerules.cli import options
from treerules.cli.output import deliver, print_json, print_verification, progress, verification_json
from treerules.errors import OptionError
from treerules.forms import BACKENDS
from treerules.messages import _
from treerules.ruleset import load

_style = click.option("--style", type=click.Choice(STYLES), help=_("By default the SQL is flat for short files only."))


@click.command(help=_("Add decision, rule and reason to each row of a table."))
@options.rules_file
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", help=_("Write here, as text, .xlsx or .parquet, not to standard output.")
)
@options.reading
def predict(rules: str, data: str, output: str | None, **reading: Any) -> None:
    ruleset = load(rules)
    with progress(_("deciding")):
        ruleset.save_decisions(options.table_file(data, reading), output or "-")


@click.command(help=_("Write the rules as Python, SQL, policy text or a picture."))
@options.rules_file
@click.option("--to", "form", type=click.Choice(list(BACKENDS)), required=True, help=_("The form to write."))
@click.option("--dialect", type=click.Choice(list(DIALECTS)), help=_("The default is sqlite."))
@_style
@options.table
@click.option("--view", metavar="NAME", help=_("Write that SELECT as a CREATE VIEW."))
@click.option("--dbt", is_flag=True, default=None, help=_("Write that SELECT as a dbt model."))
@click.option("--prefix", metavar="TEXT", help=_("Put this before the names decision, rule and reason."))
@options.lang
@click.option("--data", metavar="FILE", help=_("Count this table's rows on each branch of a picture."))
@click.option("--max-depth", type=int, metavar="N", help=_("Cut a picture here. By default, where it grows too large."))
@options.reading
@options.output
def export(rules: str, form: str, output: str | None, **settings: Any) -> None:
    ruleset, given = load(rules), options.given(settings)
    for name in given.keys() - BACKENDS[form].options:
        raise OptionError(_("--{value} does not apply to --to {form}", value=name.replace("_", "-"), form=form))
    if Path(output or "").suffix.lower() in (".png", ".jpg", ".pdf", ".docx", ".xlsx"):
        raise OptionError(_("{output}: --to {form} writes text, so choose another name", output=output, form=form))
    if table := options.table_file(settings["data"], settings):
        given["data"] = table
    deliver(ruleset.export(form, **given), output, [rules, settings["data"]])


@click.command(help=_("Compare the emitted Python and SQL with the rules."))
@options.rules_file
@options.data
@click.option("--database", metavar="URL", help=_("Run the SQL on this database, which is left as it was."))
@click.option("--table", metavar="NAME", help=_("Only read this table there: check its columns, and use its rows."))
@_style
@options.reading
@options.as_json
def verify(
    rules: str,
    data: str | None,
    database: str | None,
    table: str | None,
    style: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    ruleset = load(rules)
    with progress(_("verifying")):
        sheet = options.table_file(data, reading)
        verification = ruleset.verify(sheet, database=database, table=table, style=style)
    if as_json:
        print_json(verification_json(verification))
    else:
        print_verification(verification)
    raise SystemExit(int(not verification.ok))
