"""Reading files, and writing them whole or not at all."""

import os
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treerules.errors import OptionError, TreeRulesError

StrPath = str | os.PathLike[str]


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TreeRulesError(f"{path}: cannot read it: {error.strerror or error}") from error


def read_bytes(path: StrPath, most: int = -1) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(most)


def suffix_among(path: StrPath, suffixes: Collection[str]) -> str:
    """The ending of an output's name, which says its format."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise OptionError(f"{path}: the name must end in one of {', '.join(suffixes)}, to say what to write")
    return suffix


def is_same_file(path: StrPath, other: object) -> bool:
    """`other` may be anything that a user gives as an input."""
    other = other if isinstance(other, str | os.PathLike) else getattr(other, "path", None)
    if not isinstance(other, str | os.PathLike):
        return False
    return Path(path).is_file() and Path(other).exists() and Path(path).samefile(other)


def require_apart(output: StrPath, inputs: Iterable[object]) -> None:
    if any(is_same_file(output, each) for each in inputs):
        raise OptionError(f"{output} is an input too; write to another place")


def write_file(path: StrPath, content: str | bytes) -> None:
    with writing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing(path: StrPath) -> Iterator[BinaryIO]:
    """Write through a temporary file, so that a failure leaves any previous file whole. "-" is standard output."""
    target = Path(path)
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
        raise TreeRulesError(
            f"{'standard output' if path == '-' else path}: cannot write it: {error.strerror or error}"
        ) from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
