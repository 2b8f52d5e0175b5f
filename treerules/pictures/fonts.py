"""The one font of every picture, which has Chinese: its widths, and the part of it that a file embeds."""

import re
from base64 import b64encode
from functools import cache
from typing import Any

import uharfbuzz
from noto_cjk_sans_otc import FONT_PATH

FAMILY = "Noto Sans CJK SC"
PATH = str(FONT_PATH)
SIMPLIFIED_CHINESE = 2  # Its place in the collection.


@cache
def _font() -> Any:
    return uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(PATH), SIMPLIFIED_CHINESE))


@cache
def _advance(character: str) -> float:
    font = _font()
    return float(font.get_glyph_h_advance(font.get_nominal_glyph(ord(character)) or 0) / font.face.upem)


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
    """CSS that embeds just the glyphs of this text."""
    wanted = uharfbuzz.SubsetInput()
    wanted.unicode_set.update(map(ord, set(text)))
    wanted.layout_feature_tag_set.clear()
    wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING | uharfbuzz.SubsetFlags.DESUBROUTINIZE
    data = b64encode(uharfbuzz.subset(_font().face, wanted).blob.data).decode()
    return f'@font-face {{ font-family: "{FAMILY}"; src: url(data:font/otf;base64,{data}); }}'
