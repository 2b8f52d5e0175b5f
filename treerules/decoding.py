"""Bytes to text. chardet names the encoding, and a file that it cannot be sure of is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from treerules.errors import TreeRulesError
from treerules.files import StrPath
from treerules.logs import notices

UTF8 = "utf-8"
ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs", "cp1251", "cp1252")
# The best of these must score this much, and so many times as much as the next.
LEAST_CONFIDENCE, LEAD = 0.005, 1.5

NAME_IT = "name its encoding with --encoding"
SAVE_IT = "save it as UTF-8"

_SIGNS_TO_SPACES = bytes.maketrans(bytes(range(ord("@"))), b" " * ord("@"))


def decoded(data: bytes, path: StrPath) -> str:
    """A rule file's text."""
    encoding = UTF8 if is_surely_utf8(data) else encoding_of(data, path, SAVE_IT)
    with decoding(path, encoding, SAVE_IT):
        return data.decode(encoding).removeprefix("\ufeff")


def encoded(text: str) -> bytes:
    """A rule file's bytes: UTF-8, with the mark only where they could otherwise be taken for GBK."""
    data = text.encode()
    return data if is_surely_utf8(data) or not any(map(_could_be_gbk, _words(data))) else text.encode("utf-8-sig")


@contextmanager
def decoding(path: StrPath, encoding: str, fix: str = NAME_IT) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        cause = (
            f"it has the bytes {error.object[error.start : error.end]!r}"
            if isinstance(error, UnicodeDecodeError)
            else error
        )
        raise TreeRulesError(f"{path}: cannot read it as {encoding}: {cause}; {fix}") from error


def encoding_of(data: bytes, path: StrPath, fix: str = NAME_IT) -> str:
    words = _words(data)
    if b"\0" not in data[:4] and _reading(data, UTF8) is not None and not any(map(_could_be_gbk, words)):
        return UTF8
    import chardet

    sample = data if b"\0" in data else b" ".join(words)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=[UTF8],
        compat_names=False,
        no_match_encoding=None,
    )
    scores = {str(guess["encoding"]): guess["confidence"] for guess in guesses}
    best, second, *_ = sorted(ENCODINGS, key=lambda each: -scores.get(each, 0))
    is_ahead = scores.get(best, 0) > max(LEAST_CONFIDENCE, LEAD * scores.get(second, 0))
    if not is_ahead or _reading(sample, best) != _reading(sample, next(iter(scores))):
        raise TreeRulesError(
            f"{path}: this is not text in UTF-8, nor clearly in one other encoding; {fix}. "
            "If it was joined from several files, save each as UTF-8 first"
        )
    if not best.startswith("utf"):
        require_unmixed(data, path, best, fix)
        notices.info(f"{path}: read as {best}")
    return best


def require_unmixed(lines: bytes, path: StrPath, encoding: str, fix: str = NAME_IT) -> None:
    """Lines of UTF-8 that were joined to a file in an older encoding would be read, and wrongly."""
    least = "\x80" if encoding.startswith("cp12") else "\u0800"  # A Chinese character can pass for a lower one.
    for line in lines.decode(errors="replace").split("\n"):
        if "\ufffd" not in line and not line.isascii() and max(line) >= least:
            raise TreeRulesError(
                f"{path}: it mixes encodings, since the line {line.strip()[:40]!r} is UTF-8 and others are not; "
                + (SAVE_IT if fix == SAVE_IT else f"{SAVE_IT} or, if it is all in one, {fix}")
            )


def is_surely_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 with a character of three bytes or more, which other encodings hardly ever form."""
    return not data.isascii() and max(_reading(data, UTF8) or " ") >= "\u0800"


def _could_be_gbk(word: bytes) -> bool:
    """Some common Chinese words are valid UTF-8 too, but spell nothing in any alphabet: 失业 gives ʧҵ."""
    if min(word) < 0xA1 or max(word) > 0xD7:
        return False
    text = word.decode()
    return all(len(text.encode(alphabet, "ignore")) < len(text) for alphabet in ("cp1251", "cp1252", "cp1253"))


def _words(data: bytes) -> list[bytes]:
    """The distinct ones that are not ASCII. Among digits and English names, chardet would be sure of nothing."""
    words = () if data.isascii() else dict.fromkeys(data.translate(_SIGNS_TO_SPACES).split())
    return [word for word in words if not word.isascii()]


def _reading(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except (UnicodeError, LookupError):
        return None
