"""The order of a report's sections, and those on its checks and its sign-off."""

from collections.abc import Iterator
from itertools import count

from treerules.backends.prose import plain
from treerules.report import figures, history, opening, rules
from treerules.report.blocks import Block, Cell, Heading, Paragraph, Report, TableBlock
from treerules.report.evidence import Evidence
from treerules.report.writer import Writer

SHOWN_HASH = 12
SHOWN_FINDINGS = 50
SHOWN_MISMATCHES = 10


def compose(evidence: Evidence, lang: str | None = None) -> Report:
    writer = Writer(evidence, lang)
    words, title = writer.words, plain(writer.policy.meta.get("title") or writer.wording.words.TITLE)
    footer = words.footer(evidence.version.sha256[:SHOWN_HASH], evidence.day.isoformat())
    return Report(title, words.SUBTITLE, footer, evidence.day, writer.wording.lang, list(_blocks(writer)))


def _blocks(writer: Writer) -> Iterator[Block]:
    sections = {
        "identity": opening.identity,
        "summary": opening.summary,
        "origin": opening.origin,
        "dictionary": opening.dictionary,
        "rules": rules.full_text,
        "pictures": figures.pictures,
        "reasons": rules.reasons,
        "protected": figures.protected,
        "checks": _checks,
        "changes": history.changes,
        "signatures": _signatures,
    }
    yield from _status(writer)
    numbers = count(1)
    for name, section in sections.items():
        if blocks := list(section(writer)):
            yield Heading(f"{next(numbers)}. {writer.words.SECTIONS[name]}", new_page=name == "origin")
            yield from blocks


def _status(writer: Writer) -> Iterator[Block]:
    """For the top of the first page."""
    evidence, words, verification = writer.evidence, writer.words, writer.evidence.verification
    warnings = len(evidence.findings) - len(evidence.errors)
    if evidence.ok:
        rows = verification.data_rows + verification.generated_rows
        yield Paragraph(words.passed(warnings, rows), "warning" if warnings else "pass")
        return
    kinds = dict.fromkeys(words.FINDINGS[finding.kind][0] for finding in evidence.errors)
    differing = [words.FORMS[form] for form, rows in verification.differing.items() if rows]
    broken = [words.FORMS[form] for form in verification.failures]
    uncompared = bool(evidence.previous and evidence.previous.changes is None)
    yield Paragraph(words.failed(len(evidence.errors), list(kinds), differing, broken, uncompared), "failure")


def _signatures(writer: Writer) -> Iterator[Block]:
    words = writer.words
    yield Paragraph(words.signing(writer.evidence.version.sha256))
    rows = [[Cell(role, "label"), *[Cell("", "blank")] * (len(words.SIGNATURE) - 1)] for role in words.ROLES]
    yield TableBlock(list(map(Cell, words.SIGNATURE)), rows, (1.2, 1.6, 2.6, 1.8, 1.2), roomy=True)


def _checks(writer: Writer) -> Iterator[Block]:
    words, findings, errors = writer.words, writer.evidence.findings, len(writer.evidence.errors)
    yield Heading(words.CHECK_HEADING, 2)
    yield Paragraph(words.checked(errors, len(findings) - errors))
    rows = [
        [
            Cell(words.SEVERITIES[each.severity], "label"),
            Cell(words.listed(list(map(plain, each.rules))) or "–"),
            Cell(words.finding(*words.FINDINGS[each.kind], plain(each.message))),
            Cell(writer.row_text(each.example) if each.example else "–"),
        ]
        for each in findings[:SHOWN_FINDINGS]
    ]
    if rows:
        yield TableBlock(list(map(Cell, words.FINDING_HEADINGS)), rows, (1, 1.2, 4, 3))
    if len(findings) > len(rows):
        yield Paragraph(words.more_findings(len(findings) - len(rows)))
    yield from _verification(writer)


def _verification(writer: Writer) -> Iterator[Block]:
    words, verification, engines = writer.words, writer.evidence.verification, writer.evidence.engines
    yield Heading(words.VERIFY_HEADING, 2)
    yield Paragraph(words.VERIFIED)
    counts = [f"{verification.data_rows:,}", f"{verification.generated_rows:,}"]
    rows = [
        [words.FORMS[form], engines.get(form, "treerules"), *counts, f"{differing:,}"]
        for form, differing in verification.differing.items()
    ]
    yield writer.figures(words.VERIFY_HEADINGS, rows, labels=2)
    for form, failure in verification.failures.items():
        yield Paragraph(words.did_not_run(words.FORMS[form], plain(failure)), "failure")
    for each in verification.mismatches[:SHOWN_MISMATCHES]:
        results = (
            plain(", ".join("–" if part is None else str(part) for part in result))
            for result in (each.expected, each.actual)
        )
        yield Paragraph(words.mismatch(words.FORMS[each.form], writer.row_text(each.row), *results), "failure")
