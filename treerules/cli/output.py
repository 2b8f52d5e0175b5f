"""Results go to standard output or a file; progress and notices go to standard error."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treerules.backups import protect_edits
from treerules.errors import MismatchError, RuleFileError, TreeRulesError, UndecidedError, visible
from treerules.files import require_apart, write_file
from treerules.ir.rules import Verdict

if TYPE_CHECKING:
    from treerules.ruleset import RuleSet
    from treerules.tables.delimited import Sheet
    from treerules.tables.table import Array

UNFOLDED = 10_000  # A width at which no figure is ever broken in two.


def open_sheet(path: str, options: Mapping[str, Any]) -> Sheet:
    from treerules.tables.delimited import Sheet

    return Sheet(path, options["encoding"], options["decimal"])


def verdict_columns(rules: RuleSet, verdicts: Array, prefix: str = "") -> dict[str, Array]:
    """Each row's decision, rule and reason, as cells."""
    from treerules.runtime.results import spread
    from treerules.tables.cells import cell_text

    fields = zip(Verdict._fields, zip(*rules.file.verdicts, strict=True), strict=True)
    return {prefix + field: spread(list(map(cell_text, each)), verdicts) for field, each in fields}


def without_passwords(message: str) -> str:
    """A database's URL may be typed where a file's name belongs, and then be quoted back."""
    return re.sub(r"(:/+[^\s:/@]*:)\S*@", r"\1***@", message)


def print_error(error: TreeRulesError) -> int:
    """Returns the exit status."""
    click.echo(without_passwords(str(error) if isinstance(error, RuleFileError) else f"error: {error}"), err=True)
    return 1 if isinstance(error, UndecidedError | MismatchError) else 2


def deliver(text: str, output: str | None, inputs: Iterable[str] = ()) -> None:
    text = text if text.endswith("\n") else text + "\n"
    if output in (None, "-"):
        click.echo(text.encode(), nl=False)
        return
    require_apart(output, inputs)
    write_file(output, text)


def deliver_rules(rules: RuleSet, output: str | None, inputs: Iterable[str | None]) -> None:
    """As `deliver`, but a file that may hold hand edits is backed up first."""
    text = rules.to_text()
    if output:
        require_apart(output, inputs)
        protect_edits(Path(output), text)
    deliver(text, output)


def print_json(report: object) -> None:
    click.echo(json.dumps(_finite(report), ensure_ascii=False, indent=2))


def _finite(report: Any) -> Any:
    """JSON has no NaN or infinity, so those are written as text."""
    if isinstance(report, dict):
        return {key: _finite(value) for key, value in report.items()}
    if isinstance(report, list | tuple):
        return [_finite(each) for each in report]
    return str(report) if isinstance(report, float) and not math.isfinite(report) else report


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, err: bool = False) -> None:
    """The first `labels` columns are words, and the rest are figures."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(Text(visible(heading)), justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(f"{cell:,}" if isinstance(cell, int) else str(cell))) for cell in row))
    Console(stderr=err, width=UNFOLDED).print(table)


def progress(doing: str) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(doing)
