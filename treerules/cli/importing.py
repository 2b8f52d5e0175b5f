"""The command that imports a trained tree."""

from typing import Any

import click

from treerules.cli import options
from treerules.cli.output import deliver_rules, progress
from treerules.logs import notices
from treerules.text import counted


@click.command("import")
@click.argument("model")
@options.output
@click.option("--data", metavar="FILE", help="Compare the rules with the model on this table's rows.")
@click.option("--trust", is_flag=True, help="Open a pickle or joblib file, which runs any code in it.")
@click.option("--dummies", metavar="COL", multiple=True, help="Fold its get_dummies columns back. Repeatable.")
@options.rates
@options.reading
def import_model(model: str, output: str | None, data: str | None, trust: bool, **settings: Any) -> None:
    """Turn a scikit-learn or PMML tree into the same rules."""
    from treerules import importing

    with progress("importing"):
        table = options.table_file(data, settings)
        rules = importing.import_model(model, data=table, trust=trust, **options.given(settings))
    deliver_rules(rules, output, [model, data])
    notices.info(f"{counted(len(rules), 'rule')} on {counted(len(rules.file.inputs), 'column')}")
