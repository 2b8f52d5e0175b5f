"""Bytes to text. chardet names the encoding, and a file that it cannot be sure of is refused."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from treerules.errors import TreeRulesError
from treerules.messages import N_, _, notices
from treerules.util.files import StrPath

UTF8 = "utf-8"
ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs", "cp1251", "cp1252")
# The winner's score must be over LEAD times that of a rival in ENCODINGS, and LEAD_OVER_OTHERS times any other's.
# The second is lenient because GBK text often scores well as Korean too.
LEAD, LEAD_OVER_OTHERS = 1.5, 0.5
MOST_EXPECTED = 100

NAME_IT = N_("name its encoding with --encoding")
SAVE_IT = N_("save it as UTF-8")

_SIGNS_TO_SPACES = bytes.maketrans(bytes(range(ord("@"))), b" " * ord("@"))
_ALL_BUT_TWO_BYTE_LEADS = bytes([*range(0xC4), *range(0xD8, 0x100)])


def decoded(data: bytes, path: StrPath) -> str:
    """A rule file's text."""
    encoding = UTF8 if is_surely_utf8(data) else encoding_of(data, path, SAVE_IT)
    with decoding(path, encoding, SAVE_IT):
        return data.decode(encoding).removeprefix("\ufeff")


def encoded(text: str) -> bytes:
    """A rule file's bytes: UTF-8, with a byte order mark only where they could otherwise be taken for GBK."""
    data = text.encode()
    return data if is_surely_utf8(data) or not any(map(_could_be_gbk, _words(data))) else text.encode("utf-8-sig")


@contextmanager
def decoding(path: StrPath, encoding: str, fix: str = NAME_IT) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):
            cause = _("it has the bytes {bytes!r}", bytes=error.object[error.start : error.end])
        message = N_("{path}: cannot read it as {encoding}: {cause}; {fix}")
        raise TreeRulesError(_(message, path=path, encoding=encoding, cause=cause, fix=_(fix))) from error


def encoding_of(data: bytes, path: StrPath, fix: str = NAME_IT, expected: Collection[str] = ()) -> str:
    """Detects the encoding. `expected` texts, such as the rules' values, decide between close candidates."""
    words = _words(data)
    is_valid = not data or bool(_reading(data, UTF8))
    if is_valid and b"\0" not in data[:4] and not any(map(_could_be_gbk, words)):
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
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}
    texts = {each: _reading(data, each) for each in scores}
    telling = [text for text in expected if not text.isascii()][:MOST_EXPECTED]
    fitting = [each for each in scores if any(text in texts[each] for text in telling)] or list(scores)
    best = max((each for each in fitting if each in ENCODINGS), key=scores.__getitem__, default=None)
    if best is None or any(
        texts[each] != texts[best] and scores[best] <= scores[each] * (LEAD if each in ENCODINGS else LEAD_OVER_OTHERS)
        for each in fitting
    ):
        message = N_(
            "{path}: this is not text in UTF-8, nor clearly in one other encoding; {fix}. If it was joined from "
            "several files, save each as UTF-8 first"
        )
        raise TreeRulesError(_(message, path=path, fix=_(fix)))
    if not best.startswith("utf"):
        require_unmixed(data, path, best, fix)
        notices.info(_("{path}: read as {encoding}", path=path, encoding=best))
    return best


def require_unmixed(lines: bytes, path: StrPath, encoding: str, fix: str = NAME_IT) -> None:
    """Refuses a file that joins lines in two encodings, which can decode without error and yet wrongly."""
    if encoding == UTF8:
        has_suspects = bool(lines.translate(None, _ALL_BUT_TWO_BYTE_LEADS))
        odd = (word.decode("gbk") for word in _words(lines) if _could_be_gbk(word)) if has_suspects else ()
    else:
        least = "\x80" if encoding.startswith("cp12") else "\u0800"  # A Chinese character can pass for a lower one.
        valid = (line for line in lines.decode(errors="replace").split("\n") if "\ufffd" not in line)
        odd = (line.strip() for line in valid if not line.isascii() and max(line) >= least)
    for text in odd:
        if fix == SAVE_IT:
            message = N_("{path}: it mixes encodings, since {text!r} is {other} and other lines are not; {fix}")
        else:
            message = N_(
                "{path}: it mixes encodings, since {text!r} is {other} and other lines are not; "
                "save it as UTF-8 or, if it is all in one, {fix}"
            )
        other = "GBK" if encoding == UTF8 else "UTF-8"
        raise TreeRulesError(_(message, path=path, text=text[:40], other=other, fix=_(fix)))


def is_surely_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 with a character of three bytes or more, which other encodings hardly ever form."""
    return not data.isascii() and max(_reading(data, UTF8), default="") >= "\u0800"


def _could_be_gbk(word: bytes) -> bool:
    """Some common Chinese words are valid UTF-8 too, but spell nothing in any alphabet: 失业 gives ʧҵ."""
    if min(word) < 0xA1 or max(word) > 0xD7:
        return False
    text = _reading(word, UTF8)
    return all(len(text.encode(alphabet, "ignore")) < len(text) for alphabet in ("cp1251", "cp1252", "cp1253"))


def _words(data: bytes) -> list[bytes]:
    """The distinct non-ASCII words. Digits and English names would only dilute chardet's confidence."""
    words = () if data.isascii() else dict.fromkeys(data.translate(_SIGNS_TO_SPACES).split())
    return [word for word in words if not word.isascii()]


def _reading(data: bytes, encoding: str) -> str:
    """Empty where the bytes are not valid."""
    try:
        return data.decode(encoding)
    except (UnicodeError, LookupError):
        return ""
