"""Reading files, and writing them atomically, never over an input, a database or a rule file."""

import glob
import os
import re
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treerules.errors import OptionError, TreeRulesError
from treerules.messages import N_, _, cause_of

StrPath = str | os.PathLike[str]

SNIFFED_BYTES = 2**16
_DATABASE = re.compile(rb"SQLite format 3\0|.{8}DUCK", re.DOTALL)
# A line that starts a declaration or a rule. Parsing would miss a rule file that has a mistake in it.
_RULE_TEXT = re.compile(
    r"^\ufeff?(META \w+ \"|COLUMN \S+ (AS|TEXT|NUMBER|INTEGER)\b"
    r"|(?i:(\w+[:：] *)?(override +)?(if|如果) .{1,500}\s+(then|则)\s))",
    re.MULTILINE,
)


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TreeRulesError(_("{path}: cannot read it: {cause}", path=path, cause=cause_of(error))) from error


def read_bytes(path: StrPath, most: int = -1) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(most)


def suffix_among(path: StrPath, suffixes: Collection[str]) -> str:
    """The ending of an output's name, which says its format."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        message = N_("{path}: the name must end in one of {suffixes}, to say what to write")
        raise OptionError(_(message, path=path, suffixes=", ".join(suffixes)))
    return suffix


def is_among(path: StrPath, inputs: Iterable[object]) -> bool:
    """Whether the file is one of the inputs, is in one of their folders, or matches one of their globs."""
    if not Path(path).is_file():
        return False
    given = (each if isinstance(each, str | os.PathLike) else getattr(each, "path", None) for each in inputs)
    names = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    names += [match for name in names if set("*?[") & set(name) for match in glob.iglob(name, recursive=True)]  # noqa: PTH207
    places = [Path(path), *Path(path).resolve().parents]
    return any(place.samefile(name) for name in names if os.path.exists(name) for place in places)  # noqa: PTH110


def require_replaceable(path: StrPath, inputs: Iterable[object] = (), by_rules: bool = False) -> None:
    """The one guard on every output. `writing` calls it, and a long job may call it first too.

    Only rules may replace a rule file, and `save_rules` keeps a copy when they do.
    """
    if path == "-" or not os.path.isfile(path):  # noqa: PTH113
        return
    if is_among(path, inputs):
        raise OptionError(_("{path} is an input too; write to another place", path=path))
    if not os.access(path, os.W_OK) or not Path(path).stat().st_mode & 0o222:
        raise TreeRulesError(_("{path}: cannot write it: it is read-only", path=path))
    start = read_bytes(path, SNIFFED_BYTES)
    if _DATABASE.match(start):
        raise OptionError(_("{path} is a database, which would be lost; write to another place", path=path))
    is_rules = Path(path).suffix.lower() == ".rules" or _RULE_TEXT.search(start.decode(errors="replace"))
    if start and is_rules and not by_rules:
        raise OptionError(_("{path} is a rule file, which would be lost; write to another place", path=path))


def write_file(path: StrPath, content: str | bytes, inputs: Iterable[object] = (), is_rules: bool = False) -> None:
    with writing(path, inputs, is_rules) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing(path: StrPath, inputs: Iterable[object] = (), is_rules: bool = False) -> Iterator[BinaryIO]:
    """Write through a temporary file, so that a failure leaves any previous file whole. "-" is standard output."""
    target = Path(path)
    require_replaceable(path, inputs, is_rules)
    try:
        if path == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        is_device = target.exists() and not target.is_file()  # A device or a pipe cannot be replaced.
        with target.open("wb") if is_device else _replacing(target.resolve()) as file:
            yield file
    except BrokenPipeError:  # Its reader has had enough, as `head` does.
        raise
    except OSError as error:
        path = _("standard output") if path == "-" else path
        raise TreeRulesError(_("{path}: cannot write it: {cause}", path=path, cause=cause_of(error))) from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            can_replace = not target.exists() or _copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if can_replace:
            draft.replace(target)
        else:
            shutil.copyfile(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> bool:
    """Give the new file the old one's mode, owner and group. False where only root could do that."""
    shutil.copymode(old, new)
    wanted, present = ((each.stat().st_uid, each.stat().st_gid) for each in (old, new))
    try:
        if wanted != present:
            os.chown(new, *wanted)
    except OSError:
        return False
    return True
