"""The commands that run rules: predict, export and verify."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from treerules.cli import options
from treerules.cli.output import deliver, print_json, print_table, progress
from treerules.emit.dialects import DIALECTS
from treerules.emit.sql import STYLES
from treerules.errors import OptionError
from treerules.ruleset import load

if TYPE_CHECKING:
    from treerules.review.verification import Verification

SHOWN_MISMATCHES = 20

_EXPORT_OPTIONS: dict[str, set[str]] = {
    "python": set(),
    "sql": {"dialect", "style", "table", "view", "dbt", "prefix"},
    "policy": {"lang"},
    "tree": set(),
    "dot": {"data", "max_depth", "lang"},
    "svg": {"data", "max_depth", "lang"},
}

_style = click.option("--style", type=click.Choice(STYLES), help="By default the SQL is flat for short files only.")


@click.command()
@options.rules_file
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Write here, as text, .xlsx or .parquet, not to standard output.")
@options.reading
def predict(rules: str, data: str, output: str | None, **reading: Any) -> None:
    """Decide each row: writes its columns, then decision, rule and reason."""
    ruleset = load(rules)
    with progress("deciding"):
        ruleset.save_decisions(options.table_file(data, reading), output or "-")


@click.command()
@options.rules_file
@click.option("--to", "form", type=click.Choice(list(_EXPORT_OPTIONS)), required=True)
@click.option("--dialect", type=click.Choice(list(DIALECTS)), help="The default is sqlite.")
@_style
@options.table
@click.option("--view", metavar="NAME", help="Write that SELECT as a CREATE VIEW.")
@click.option("--dbt", is_flag=True, default=None, help="Write that SELECT as a dbt model.")
@click.option("--prefix", metavar="TEXT", help="Put this before the names decision, rule and reason.")
@options.lang
@click.option("--data", metavar="FILE", help="Count this table's rows on each branch of a picture.")
@click.option("--max-depth", type=int, metavar="N", help="Cut a picture here. By default, where it grows too large.")
@options.reading
@options.output
def export(rules: str, form: str, output: str | None, **settings: Any) -> None:
    """Write the rules as Python, SQL, policy text, an indented tree or a picture."""
    ruleset, given = load(rules), options.given(settings)
    for name in given.keys() - _EXPORT_OPTIONS[form]:
        raise OptionError(f"--{name.replace('_', '-')} does not apply to --to {form}")
    if "data" in given:
        given["data"] = options.table_file(given["data"], settings)
    deliver(getattr(ruleset, f"to_{form}")(**given), output, [rules, settings["data"]])


@click.command()
@options.rules_file
@options.data
@click.option("--database", metavar="URL", help="Run the SQL on this database, which is left as it was.")
@click.option("--table", metavar="NAME", help="Only read this table there: check its columns, and use its rows.")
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
    """Run the emitted Python and SQL, and compare them with the rules."""
    ruleset = load(rules)
    with progress("verifying"):
        sheet = options.table_file(data, reading)
        verification = ruleset.verify(sheet, database=database, table=table, style=style)
    if as_json:
        print_json(verification_json(verification))
    else:
        print_verification(verification)
    raise SystemExit(int(not verification.ok))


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
    for column, unknown in verification.unknown.items():
        examples = ", ".join(map(repr, unknown.examples))
        click.echo(f"{column} has values that the rules do not know, in {unknown.rows:,} of the rows: {examples}")
    for form, failure in verification.failures.items():
        click.echo(f"{form} did not run: {failure}")
    click.echo("Every form decides as the rules do." if verification.ok else "Verification failed.")
