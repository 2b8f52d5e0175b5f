"""Users' text, as a message shows it."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    """Some is never shown as none, nor nearly all as all."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
