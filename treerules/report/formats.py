"""The formats of a report, by the ending of its name."""

from collections.abc import Callable

from treerules.report.blocks import Document
from treerules.report.pages import to_html, to_markdown


def _to_word(document: Document) -> bytes:
    from treerules.report.word import to_word  # Its library is slow to load.

    return to_word(document)


FORMATS: dict[str, Callable[[Document], str | bytes]] = {".html": to_html, ".docx": _to_word, ".md": to_markdown}
