"""Boxes, lines and text, as SVG or PNG. Lengths are in CSS pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from treerules.emit.rendering import template
from treerules.files import StrPath, suffix_among, write_file
from treerules.pictures import SUFFIXES, fonts

TEXT_SIZE = 11
INK, FAINT, RULED, PAPER = "#1f2933", "#5f6b7a", "#b8c1cc", "#f4f6f8"
PNG_ZOOM = 2.5


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    stroke: str = "none"
    radius: float = 0


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    stroke: str = RULED
    width: float = 1
    dashed: bool = False


class Text(NamedTuple):
    x: float
    y: float  # Of the middle of the line.
    text: str
    fill: str = INK
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = TEXT_SIZE


@dataclass
class Drawing:
    """Lines lie under boxes, and boxes under text."""

    title: str
    width: float = 0
    height: float = 0
    lines: list[Line] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def place(self, part: "Drawing", left: float, top: float) -> None:
        self.lines += [each._replace(points=[(left + x, top + y) for x, y in each.points]) for each in part.lines]
        self.boxes += [each._replace(x=left + each.x, y=top + each.y) for each in part.boxes]
        self.texts += [each._replace(x=left + each.x, y=top + each.y) for each in part.texts]

    def save(self, path: StrPath) -> None:
        write_file(path, self.to_png() if suffix_among(path, SUFFIXES) == ".png" else self.to_svg())

    def to_svg(self, embed_font: bool = True) -> str:
        font_face = fonts.font_face("".join(each.text for each in self.texts)) if embed_font else ""
        return template("drawing.svg").render(drawing=self, family=fonts.FAMILY, font_face=font_face)

    def to_png(self) -> bytes:
        from resvg_py import svg_to_bytes

        svg = self.to_svg(embed_font=False)
        return bytes(svg_to_bytes(svg, zoom=PNG_ZOOM, font_files=[fonts.PATH], skip_system_fonts=True))
