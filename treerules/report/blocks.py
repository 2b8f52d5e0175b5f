"""What a document is made of, whatever its format. All text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from treerules.backends.diagram.drawing import Drawing
from treerules.backends.prose import Item

PAGE_WIDTH = 660  # Of the text on A4, in CSS pixels.
PAGE_HEIGHT = 860  # What a picture may take, with room for its heading and caption.

Tone = Literal["plain", "note", "pass", "warning", "failure"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Provision:
    """A sentence with its list of conditions, and a line of figures."""

    item: Item
    note: Paragraph | None = None


@dataclass(frozen=True)
class Cell:
    """A `blank` is for a person to fill in, and its text says so."""

    text: str
    style: Literal["label", "figure", "code", "blank", "plain"] = "plain"


@dataclass(frozen=True)
class TableBlock:
    headings: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    widths: Sequence[float]  # In proportion.
    note: str = ""
    roomy: bool = False  # With space to write by hand.


@dataclass(frozen=True)
class Picture:
    drawing: Drawing
    caption: str
    lines: Sequence[str]  # The same as text, for formats and readers without pictures.


Block = Heading | Paragraph | Provision | TableBlock | Picture


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    footer: str
    day: date
    lang: str
    blocks: Sequence[Block]
