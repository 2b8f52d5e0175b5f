"""Keeping a rule file's hand edits when a command replaces it."""

import itertools
import shutil
from contextlib import suppress
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.files import read_bytes
from treerules.language.provenance import is_untouched
from treerules.logs import notices
from treerules.ruleset import load


def protect_edits(path: Path, new_text: str, built_python: Path | None = None) -> None:
    """Back up a rule file that is about to be replaced, unless nobody has worked on it.

    That is so if it is as trained, or is still the copy from which `built_python` was made.
    """
    if not path.is_file():
        return
    with suppress(TreeRulesError):
        old = load(path)
        if old.to_text() == new_text or is_untouched(old.file):
            return
        if built_python and built_python.is_file() and read_bytes(built_python) == old.to_python().encode():
            return
    _back_up(path)


def _back_up(path: Path) -> None:
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(each for each in copies if not each.exists())
    try:
        shutil.copy2(path, copy)
    except OSError as error:
        raise TreeRulesError(f"{copy}: cannot write it: {error.strerror}") from error
    notices.warning(f"{path} may hold edits, so it was copied to {copy.name} before being replaced")
