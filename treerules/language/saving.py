"""Saving rules, and keeping whatever work is in the file that they replace."""

import filecmp
import hashlib
import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.language.limits import MOST_BYTES
from treerules.language.parser import parse
from treerules.language.provenance import is_untouched
from treerules.messages import _, cause_of, notices
from treerules.util.encoding import encoded
from treerules.util.files import StrPath, read_bytes, require_replaceable, write_file


def save_rules(path: StrPath, text: str, inputs: Iterable[object] = (), spare_sha256: str = "") -> None:
    """Backs up an existing file first, unless it has this text, is unedited since training, or has `spare_sha256`."""
    require_replaceable(path, inputs, by_rules=True)
    new = encoded(text)
    if path != "-" and Path(path).is_file():
        old = read_bytes(path, MOST_BYTES)
        if old not in (b"", new) and hashlib.sha256(old).hexdigest() != spare_sha256 and _holds_work(old):
            _back_up(Path(path))
    write_file(path, new, is_rules=True)


def _holds_work(content: bytes) -> bool:
    with suppress(TreeRulesError, UnicodeError):
        return not (content.startswith(b"META") and is_untouched(parse(content.decode())))
    return True


def _back_up(path: Path) -> None:
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    try:
        copy = next(each for each in copies if not each.exists() or filecmp.cmp(path, each, shallow=False))
        if not copy.exists():
            shutil.copy2(path, copy)
    except OSError as error:
        raise TreeRulesError(_("{path}: cannot back it up: {cause}", path=path, cause=cause_of(error))) from error
    message = _("{path} may hold edits, so it was copied to {copy} before being replaced", path=path, copy=copy.name)
    notices.warning(message)
