"""The formats of a report, by suffix. HTML and Markdown are written here."""

import re
from collections.abc import Callable

from treerules.backends.diagram.drawing import FONT_STACK, font_face
from treerules.backends.rendering import template
from treerules.report.blocks import PAGE_HEIGHT, Block, Report

# What some flavour of Markdown reads as markup anywhere, as a link, or as the start of a list or a rule.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$^{}@]|:(?=//|\w+:)|(?<=www)\.|^[-+=]|^\d+[.)](?= |$)", re.IGNORECASE)


def to_html(document: Report) -> str:
    body = template("report.body.html").render(document=document, kind=_kind, tallest=PAGE_HEIGHT)
    return template("report.html").render(
        document=document, body=body, fonts=FONT_STACK, font_face=font_face(body + "•◦–")
    )


def to_markdown(document: Report) -> str:
    return template("report.md").render(document=document, kind=_kind, text=_markdown_text, fence=_fence)


def _kind(block: Block) -> str:
    return type(block).__name__


def _markdown_text(text: str) -> str:
    escaped = _MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", text)
    return re.sub("^ |(?<= ) | $", "&nbsp;", escaped)


def _fence(lines: list[str]) -> str:
    return "`" * max(3, 1 + max(map(len, re.findall("`*", "\n".join(lines)))))


def _to_word(document: Report) -> bytes:
    from treerules.report.word import to_word  # Its library is slow to load.

    return to_word(document)


FORMATS: dict[str, Callable[[Report], str | bytes]] = {".html": to_html, ".docx": _to_word, ".md": to_markdown}
