"""The sections of a report, in order."""

from collections.abc import Iterator
from itertools import count

from treerules.emit.policy import plain
from treerules.report import assurance, figures, history, opening, rules
from treerules.report.blocks import Block, Document, Heading
from treerules.report.evidence import Evidence
from treerules.report.writer import Writer

SHOWN_HASH = 12


def compose(evidence: Evidence, lang: str | None = None) -> Document:
    writer = Writer(evidence, lang)
    words, title = writer.words, plain(writer.file.meta.get("title", ""))
    footer = words.footer(evidence.version.sha256[:SHOWN_HASH], evidence.day.isoformat())
    return Document(
        title or writer.wording.words.TITLE,
        words.SUBTITLE,
        footer,
        evidence.day,
        writer.wording.lang,
        [*_blocks(writer)],
    )


def _blocks(writer: Writer) -> Iterator[Block]:
    sections = {
        "identity": opening.identity,
        "summary": opening.summary,
        "origin": opening.origin,
        "dictionary": opening.dictionary,
        "rules": rules.rules,
        "pictures": figures.pictures,
        "reasons": rules.reasons,
        "protected": figures.protected,
        "checks": assurance.checks,
        "changes": history.changes,
        "signatures": assurance.signatures,
    }
    yield from assurance.status(writer)
    numbers = count(1)
    for name, section in sections.items():
        if blocks := list(section(writer)):
            yield Heading(f"{next(numbers)}. {writer.words.SECTIONS[name]}", new_page=name == "origin")
            yield from blocks
