"""The `treerules` command."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from typing import Any

import click

from treerules.cli.click_messages import translate_click
from treerules.cli.deciding import export, predict, verify
from treerules.cli.editing import check, diff, explain, fmt
from treerules.cli.output import print_error, without_passwords
from treerules.cli.reviewing import evaluate, report
from treerules.cli.training import build, compare, import_model, train
from treerules.errors import TreeRulesError
from treerules.messages import _, cause_of, flags, notices


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **settings: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        handler, level = logging.StreamHandler(), notices.level
        notices.addHandler(handler)
        notices.setLevel(logging.INFO)
        flags.update((str(each.name), each.opts[-1]) for command in self.commands.values() for each in command.params)
        try:
            return super().invoke(ctx)
        except TreeRulesError as error:
            ctx.exit(print_error(error))
        except BrokenPipeError:  # Its reader has had enough, as `head` does, and click leaves quietly.
            raise
        except OSError as error:  # Such as a full disk, under standard output or a library's temporary file.
            place = error.filename or _("cannot write")
            ctx.exit(print_error(TreeRulesError(f"{place}: {cause_of(error)}")))
        except MemoryError:
            ctx.exit(print_error(TreeRulesError(_("there is not enough memory; use fewer rows or columns"))))
        except click.UsageError as error:
            raise click.UsageError(without_passwords(error.format_message()), error.ctx) from None
        finally:
            flags.clear()
            notices.removeHandler(handler)
            notices.setLevel(level)


translate_click()


@click.group(
    cls=_Commands,
    commands=[
        build,
        train,
        compare,
        import_model,
        predict,
        explain,
        export,
        verify,
        check,
        fmt,
        diff,
        evaluate,
        report,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
    help=_("Learn decision trees, edit them as rules, and export them as Python, SQL or policy text."),
    epilog=_("The exit status is 1 for a finding, such as a mismatch, and 2 for bad input."),
)
@click.version_option(package_name="treerules")
def main() -> None:
    pass


def run() -> None:
    """As a process of its own."""
    if sys.getfilesystemencoding() == "ascii" and not "".join(sys.argv).isascii():
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])  # The arguments came garbled.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            # An orderly exit removes temporary files.
            signal.signal(signal.Signals[name], lambda number, frame: sys.exit(128 + number))
    gc.set_threshold(100_000)  # Loading libraries makes many objects, and collecting garbage among them is slow.
    atexit.register(gc.freeze)
    try:
        main(windows_expand_args=False)  # Or else * and $ in a value would be expanded there.
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """After that has been reported, Python would try again as it ends, and change the exit status to 120."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
