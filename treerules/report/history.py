"""The section of a report on what changed since an earlier rule file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from treerules.analysis.diff import Change
from treerules.backends.prose import Item, Wording, plain
from treerules.evaluate.swaps import Swaps
from treerules.ir.conditions import And
from treerules.ir.policy import Rules, Verdict
from treerules.report.blocks import Block, Cell, Heading, Paragraph, Provision
from treerules.report.writer import Writer, texts

SHOWN_CHANGES = 30
SHOWN_SWAPS = 40
SHOWN_EXCEPTIONS = 3


def changes(writer: Writer) -> Iterator[Block]:
    previous, words = writer.evidence.previous, writer.words
    if previous is None:
        return
    name = plain(previous.version.name) if previous.version.name else words.UNSAVED
    yield writer.facts(
        {words.PREVIOUS: name, words.RULES_HASH: Cell(previous.version.sha256, "code"), words.WHY_CHANGED: None}
    )
    yield from _edits(writer, previous.version.program.rules)
    yield Heading(words.EFFECT_HEADING, 2)
    if previous.changes is None:
        yield Paragraph(words.UNCOMPARED, "failure")
    else:
        yield Paragraph(words.regions(len(previous.changes), previous.complete, SHOWN_CHANGES))
        yield from _regions(writer, previous.version.program.rules, previous.changes[:SHOWN_CHANGES])
    if previous.swaps:
        yield from _swaps(writer, previous.version.program.rules, previous.swaps)
    elif writer.evaluation:
        yield Paragraph(words.NO_SWAPS)


def _edits(writer: Writer, old: Rules) -> Iterator[Block]:
    """The rules whose wording differs, as they were and as they are."""
    words, before, after = writer.words, Wording(old, writer.wording.lang), writer.wording
    was, now = (
        [(each.condition, repr(each.outcome), each.reason) for each in rules.written] for rules in (old, writer.rules)
    )
    edits = [each for each in SequenceMatcher(None, was, now).get_opcodes() if each[0] != "equal"]
    removed = [at for _, start, stop, _, _ in edits for at in range(start, stop)]
    added = [at for _, _, _, start, stop in edits for at in range(start, stop)]
    for heading, own, other, positions in (words.WAS, before, after, removed), (words.IS, after, before, added):
        items = [own.rule(at + 1, own.rules.written[at]) for at in positions[:SHOWN_CHANGES]]
        others = [own.otherwise(), *own.blanks()[1:]]
        items += [Item(each) for each in others if each not in (other.otherwise(), *other.blanks())]
        if (unexpected := own.unexpected()) and unexpected != other.unexpected():
            items.insert(0, unexpected)
        if items:
            yield Heading(heading, 2)
            yield from map(Provision, items)
        if len(positions) > SHOWN_CHANGES:
            yield Paragraph(words.more_rules(len(positions) - SHOWN_CHANGES))


def _regions(writer: Writer, old: Rules, changes: Sequence[Change]) -> Iterator[Block]:
    columns = {**old.columns, **writer.rules.columns}
    words, wording = writer.words, Wording(replace(writer.rules, columns=columns), writer.wording.lang)

    def verdict_text(verdict: Verdict, rules: Rules) -> str:
        decision, rule, reason = verdict
        result = None if decision is None else wording.value(decision, rules.decision)
        return str(words.verdict(result, plain(rule or ""), reason and wording.quoted(reason)))

    for number, change in enumerate(changes, 1):
        if reading := change.reading:
            field, cell = wording.field(columns[reading.column]), wording.quoted(reading.cell)
            yield Provision(Item(words.reading(number, field, cell, reading.old, reading.new)))
            continue
        region, exceptions = change.region(SHOWN_EXCEPTIONS)
        items = list(wording.items(region.parts if isinstance(region, And) else [region]))
        items += [Item(words.exceptions(exceptions))] if exceptions else []
        sentence = words.region(number, *map(verdict_text, change.verdicts, (old, writer.rules)), len(items))
        example = Paragraph(words.example(writer.row_text(change.example, columns)), "note")
        yield Provision(Item(sentence, items), example if change.example else None)


def _swaps(writer: Writer, old: Rules, swaps: Swaps) -> Iterator[Block]:
    words = writer.words
    yield Heading(words.SWAPS_HEADING, 2)
    largest = set(sorted(swaps.cells, key=lambda cell: -cell.rows)[:SHOWN_SWAPS])
    yield Paragraph(words.swaps(swaps.changed_rows, swaps.rows, len(swaps.cells) > SHOWN_SWAPS and SHOWN_SWAPS))
    figures = ["rows", "share", "rate"] if writer.outcome else ["rows", "share"]
    rows = [
        [
            writer.wording.outcome(cell.old, old.decision),
            writer.decision(cell.new),
            *texts({**vars(cell), "share": cell.rows / swaps.rows}, *figures),
        ]
        for cell in swaps.cells
        if cell in largest
    ]
    yield writer.figures([*words.SWAP_HEADINGS, *writer.headings_of(figures)], rows, labels=2, note=writer.basis())
