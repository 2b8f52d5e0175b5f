"""Bytes to text."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from charset_normalizer import from_bytes

from treerules.errors import TreeRulesError
from treerules.files import StrPath
from treerules.logs import notices

ENCODINGS = ["utf_8", "gb18030", "utf_16", "cp1252"]

_COMMON_CHINESE = re.compile(rb"(?:[\x01-\x7f]++|[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])*+")
_EVERYDAY_UTF8 = re.compile(rb"(?:[\x01-\x7f]++|[\xc2\xc3][\xa1-\xbf]|[\xce\xd0][\xb0-\xbf])*+")
_IN_A_WORD = re.compile(rb"[a-z][\x80-\xff]|[\x80-\xff][a-z]")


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
