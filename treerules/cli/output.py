"""Results go to standard output or a file; progress and notices go to standard error."""

from __future__ import annotations

import json
import logging
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from treerules.backups import save_rules
from treerules.errors import MismatchError, RuleFileError, TreeRulesError, UndecidedError
from treerules.files import write_file
from treerules.logs import steps
from treerules.text import visible

if TYPE_CHECKING:
    from treerules.ruleset import RuleSet

QUIET_SECONDS = 3


def without_passwords(message: str) -> str:
    """A database's URL may be typed where a file's name belongs, and then be quoted back."""
    return re.sub(r"(:/+[^\s:/@]*:)\S*@", r"\1***@", message)


def print_error(error: TreeRulesError) -> int:
    """Returns the exit status."""
    click.echo(without_passwords(str(error) if isinstance(error, RuleFileError) else f"error: {error}"), err=True)
    return 1 if isinstance(error, UndecidedError | MismatchError) else 2


def deliver(text: str, output: str | None, inputs: Iterable[object]) -> None:
    write_file(output or "-", text if text.endswith("\n") else text + "\n", inputs)


def deliver_rules(rules: RuleSet, output: str | None, inputs: Iterable[str | None]) -> None:
    save_rules(output or "-", rules.to_text(), inputs)


def print_json(report: object) -> None:
    click.echo(json.dumps(_finite(report), ensure_ascii=False, indent=2))


def _finite(report: Any) -> Any:
    """JSON has no NaN or infinity, so those are written as text."""
    if isinstance(report, dict):
        return {key: _finite(value) for key, value in report.items()}
    if isinstance(report, list | tuple):
        return [_finite(each) for each in report]
    return str(report) if isinstance(report, float) and not math.isfinite(report) else report


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A terminal shows a spinner with the rows read so far. A log gets them as a line every few seconds."""
    status = None
    if sys.stderr.isatty():
        from rich.console import Console

        status = Console(stderr=True).status(doing)
    handler = _Progress(doing, status)
    steps.addHandler(handler)
    try:
        with status or nullcontext():
            yield
    finally:
        steps.removeHandler(handler)


class _Progress(logging.Handler):
    def __init__(self, doing: str, status: Any) -> None:
        super().__init__()
        self.doing, self.status, self.last = doing, status, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        line = visible(f"{self.doing}: {record.getMessage()}")
        if self.status:
            self.status.update(line.replace("[", "\\["))
        elif time.monotonic() >= self.last + QUIET_SECONDS:
            self.last = time.monotonic()
            click.echo(line, err=True)
