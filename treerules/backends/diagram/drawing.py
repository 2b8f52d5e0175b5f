"""Boxes, lines and text, as SVG or PNG, and the font that they are set in. Lengths are in CSS pixels."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple
from unicodedata import east_asian_width

from treerules.backends.diagram import has_fonts, picture_suffix
from treerules.backends.rendering import template
from treerules.util.files import StrPath, write_file

TEXT_SIZE = 11
INK, FAINT, RULED, PAPER = "#1f2933", "#5f6b7a", "#b8c1cc", "#f4f6f8"
PNG_ZOOM = 2.5

EMBEDDED_FONT = "Noto Sans CJK SC"
EMBEDDED_FONT_INDEX = 2  # That of Simplified Chinese, in the font collection.
# For CSS. After the embedded font come those that readers have on macOS and on Windows.
FONT_STACK = f"'{EMBEDDED_FONT}', 'PingFang SC', 'Microsoft YaHei', sans-serif"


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
        write_file(path, self.to_png() if picture_suffix(path) == ".png" else self.to_svg())

    def to_svg(self, embed_font: bool = True) -> str:
        css = font_face("".join(each.text for each in self.texts)) if embed_font else ""
        return template("drawing.svg").render(drawing=self, fonts=FONT_STACK, font_face=css)

    def to_png(self) -> bytes:
        from noto_cjk_sans_otc import FONT_PATH
        from resvg_py import svg_to_bytes

        svg = self.to_svg(embed_font=False)
        return bytes(svg_to_bytes(svg, zoom=PNG_ZOOM, font_files=[str(FONT_PATH)], skip_system_fonts=True))


def text_width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def wrapped(text: str, size: float, width: float, most_lines: int = 1) -> list[str]:
    """Lines break between words, or anywhere in Chinese and in a long word. What does not fit ends in an ellipsis."""
    lines = [""]
    for word in re.findall(r"[!-~×]+|.", text):
        for piece in word if text_width(word, size) > width else [word]:
            if text_width(lines[-1] + piece, size) <= width:
                lines[-1] += piece
            elif len(lines) < most_lines:
                lines.append(piece.lstrip())
            else:
                last = lines.pop() + piece
                while last and text_width(last + "…", size) > width:
                    last = last[:-1]
                return [*lines, last + "…"]
    return lines


def font_face(text: str) -> str:
    """CSS that embeds just the glyphs of this text, or nothing without the `fonts` extra."""
    if _font() is None:
        return ""
    import uharfbuzz

    wanted = uharfbuzz.SubsetInput()
    wanted.unicode_set.update(map(ord, set(text)))
    wanted.layout_feature_tag_set.clear()
    wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING | uharfbuzz.SubsetFlags.DESUBROUTINIZE
    data = b64encode(uharfbuzz.subset(_font().face, wanted).blob.data).decode()
    return f'@font-face {{ font-family: "{EMBEDDED_FONT}"; src: url(data:font/otf;base64,{data}); }}'


@cache
def _font() -> Any:
    if not has_fonts():
        return None
    from noto_cjk_sans_otc import FONT_PATH
    from uharfbuzz import Blob, Face, Font

    return Font(Face(Blob.from_file_path(str(FONT_PATH)), EMBEDDED_FONT_INDEX))


@cache
def _advance(character: str) -> float:
    """The character's width in ems. With no font to measure, it is an estimate that errs on the wide side."""
    if (font := _font()) is not None:
        return float(font.get_glyph_h_advance(font.get_nominal_glyph(ord(character)) or 0) / font.face.upem)
    if east_asian_width(character) in ("W", "F", "A") or character in "MWm%@":
        return 1
    return 0.75 if character.isupper() else 0.6
