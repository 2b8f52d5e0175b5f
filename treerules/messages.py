"""What users are told: the loggers, the translation of messages, and users' own text as a message shows it."""

import errno
import gettext
import locale
import logging
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from functools import cache
from pathlib import Path

LANGUAGES = ("zh", "en")
DOMAIN, LOCALE_FOLDER = "treerules", Path(__file__).with_name("locale")

# What users should know although nothing is wrong. Warnings reach standard error unless they set up logging.
notices = logging.getLogger("treerules")
# How far a long job has come. It is silent unless it is given a handler.
steps = logging.getLogger("treerules.steps")
steps.propagate = False

_chosen_language: ContextVar[str | None] = ContextVar("language", default=None)
# The command line fills this in while it runs: each option's Python name, and its flag.
flags: dict[str, str] = {}


def language() -> str:
    """That of `speaking`, or else of TREERULES_LANG, or else of the locale. Windows sets none of the variables."""
    variables = map(os.environ.get, ("TREERULES_LANG", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = _chosen_language.get() or next(filter(None, variables), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@contextmanager
def speaking(lang: str) -> Iterator[None]:
    """Messages are in this language meanwhile, as those that go into a document must be."""
    token = _chosen_language.set(lang)
    try:
        yield
    finally:
        _chosen_language.reset(token)


@cache
def _catalog(lang: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALE_FOLDER, [lang], fallback=True)


def _(message: str, /, **arguments: object) -> str:
    """The message in the user's language, with its `{fields}` filled in. A message with no arguments has no fields."""
    text = _catalog(language()).gettext(message)
    return text.format(**arguments) if arguments else text


def ngettext(singular: str, plural: str, count: int, /, **arguments: object) -> str:
    """As `_`, for a message that has the field `{count}`."""
    return _catalog(language()).ngettext(singular, plural, count).format(count=count, **arguments)


def N_(message: str) -> str:
    """Marks a message in a table for the catalog. `_` translates it when it is shown."""
    return message


_SYSTEM_ERRORS = {
    errno.ENOENT: N_("No such file or directory"),
    errno.EACCES: N_("Permission denied"),
    errno.EISDIR: N_("Is a directory"),
    errno.ENOTDIR: N_("Not a directory"),
    errno.EEXIST: N_("File exists"),
    errno.ENOSPC: N_("No space left on device"),
    errno.EROFS: N_("Read-only file system"),
}


def cause_of(error: OSError) -> str:
    """What the system said, in the user's language if it is one of the usual things."""
    return _(_SYSTEM_ERRORS.get(error.errno or 0) or error.strerror or str(error))


def option(name: str) -> str:
    """An option as this user spells it: `max_depth` in Python, and `--max-depth` on the command line."""
    return flags.get(name, name)


def is_invisible(character: str) -> bool:
    """True for controls, line breaks, direction marks, zero-width characters and blank fillers."""
    category = unicodedata.category(character)
    return category in {"Cc", "Cf", "Cs", "Zl", "Zp"} or character in "\u034f\u115f\u1160\u3164\uffa0"


def visible(text: str) -> str:
    """The text with each invisible character spelt out."""
    return "".join(f"<U+{ord(each):04X}>" if is_invisible(each) else each for each in text.replace("\t", " "))


def width(text: str) -> int:
    """The number of terminal cells that the text fills."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    folded = {each.casefold(): each for each in known}
    matches = get_close_matches(word.casefold(), folded, n=1, cutoff=0.5)
    return folded[matches[0]] if matches else None


def percent(share: float) -> str:
    """Some is never shown as none, nor nearly all as all."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
