"""Users' text, as a message shows it."""

import unicodedata
from collections.abc import Iterable, Sequence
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


UNFOLDED = 10_000  # A width at which no figure is ever broken in two.


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, err: bool = False) -> None:
    """The first `labels` columns are words, and the rest are figures."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(Text(visible(heading)), justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(f"{cell:,}" if isinstance(cell, int) else str(cell))) for cell in row))
    Console(stderr=err, width=UNFOLDED).print(table)
