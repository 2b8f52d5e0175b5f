"""Reading text as people save it, and writing files whole or not at all."""

import math
import os
import re
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from treerules.errors import OptionError, TreeRulesError
from treerules.logs import notices

StrPath = str | os.PathLike[str]

ENCODINGS = ["utf_8", "gb18030", "utf_16", "cp1252"]

_COMMON_CHINESE = re.compile(rb"(?:[\x01-\x7f]++|[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])*+")
_EVERYDAY_UTF8 = re.compile(rb"(?:[\x01-\x7f]++|[\xc2\xc3][\xa1-\xbf]|[\xce\xd0][\xb0-\xbf])*+")
_IN_A_WORD = re.compile(rb"[a-z][\x80-\xff]|[\x80-\xff][a-z]")


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TreeRulesError(f"{path}: cannot read it: {error.strerror or error}") from error


def read_bytes(path: StrPath, most: int = -1) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(most)


def decoded(data: bytes, path: StrPath) -> str:
    return data.decode(encoding_of(data, path)).removeprefix("\ufeff")


@contextmanager
def decoding(path: StrPath, encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        cause = (
            f"it has the bytes {error.object[error.start : error.end]!r}"
            if isinstance(error, UnicodeDecodeError)
            else error
        )
        raise TreeRulesError(
            f"{path}: cannot read it as {encoding}: {cause}; name its encoding with --encoding"
        ) from error


def encoding_of(data: bytes, path: StrPath, candidates: Sequence[str] = ENCODINGS) -> str:
    candidates = ["gb18030"] if "gb18030" in candidates and _is_plainly_gbk(data) else candidates
    readings = from_bytes(data, cp_isolation=list(candidates), threshold=math.inf, enable_fallback=False)
    # They come best first, but valid UTF-8 is UTF-8, however odd its text looks.
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None:
        raise TreeRulesError(f"{path}: this is not text in UTF-8, UTF-16, GBK or Windows-1252")
    if best.encoding not in ("utf_8", "utf_16"):
        notices.info(f"{path}: read as {best.encoding}")
    return best.encoding


def _is_plainly_gbk(data: bytes) -> bool:
    """A word or two of GBK can be valid in the others too: 失业 is UTF-8's ʧҵ, and 北京 is Windows-1252's ±±¾©.

    This is so where all is common Chinese, apart from Latin words, and is not everyday UTF-8 such as £ or да.
    """
    return bool(_COMMON_CHINESE.fullmatch(data)) and not (_EVERYDAY_UTF8.fullmatch(data) or _IN_A_WORD.search(data))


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
    """Text is written as UTF-8, with the mark only if it would not read back without."""
    if isinstance(content, str):
        content = content.encode("utf-8-sig" if _is_plainly_gbk(content.encode()) else "utf-8")
    with writing(path) as file:
        file.write(content)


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
