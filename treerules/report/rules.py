"""The sections of a report that state each rule, and the reason that it gives an applicant."""

from collections.abc import Iterator

from treerules.backends.prose import Item, plain
from treerules.compiler.grid import Grid
from treerules.compiler.plan import Program
from treerules.evaluate.output import FigureRow, records
from treerules.ir.conditions import And, Condition, comparisons, join, without_not
from treerules.report.blocks import Block, Cell, Heading, Paragraph, Provision, TableBlock
from treerules.report.writer import Writer, texts

MOST_FIELDS = 4
NEIGHBOURS = 100  # The rules on each side that a draft reason is compared with. Similar rules are close together.


def full_text(writer: Writer) -> Iterator[Block]:
    rules, words, wording = writer.rules, writer.words, writer.wording
    notes, names = _notes(writer), [verdict.rule for verdict in rules.verdicts[rules.first_written : -1]]
    if rules.written:
        yield Paragraph(wording.order())
        overriding = [writer.rule_name(name) for name, each in zip(names, rules.written, strict=True) if each.override]
        if overriding:
            yield Paragraph(words.overriding(overriding))
        if writer.evaluation:
            yield Paragraph(writer.basis(), "note")
            yield Paragraph(
                words.definitions(writer.outcome and writer.term, "accuracy" in writer.evaluation.rules), "note"
            )
    if unexpected := wording.unexpected():
        yield Provision(unexpected, notes.pop(0) if len(notes) == len(rules.verdicts) else None)
    for number, (rule, note) in enumerate(zip(rules.written, notes, strict=False), 1):
        yield Provision(wording.rule(number, rule), note)
    yield Heading(wording.words.OTHERWISE_HEADING, 2)
    yield Provision(Item(wording.otherwise()), notes[-1])
    yield Heading(wording.words.BLANKS_HEADING, 2)
    yield from map(Paragraph, wording.blanks())
    yield Heading(words.UNKNOWN_HEADING, 2)
    yield Paragraph(words.UNKNOWN_GUARDED if rules.guard else words.UNKNOWN)


def reasons(writer: Writer) -> Iterator[Block]:
    rules, words, wording = writer.rules, writer.words, writer.wording
    main = _main_conditions(writer.evidence.version.program)
    drafts = [words.draft(wording.in_one_line(each), is_whole) for each, is_whole in main] + [words.ELSE_DRAFT]
    drafts[: rules.first_written] = [words.UNEXPECTED_DRAFT] * rules.first_written
    given: dict[tuple[str, str, bool], list[str]] = {}
    for (decision, rule, reason), draft in zip(rules.verdicts, drafts, strict=True):
        if rule and decision is not None:
            given.setdefault((writer.decision(decision), plain(reason or "") or draft, not reason), []).append(rule)
    yield Paragraph(words.reasons(sum(len(names) for (*_, is_draft), names in given.items() if is_draft)))
    rows = [
        [
            Cell(words.listed(list(map(plain, names)))),
            Cell(decision),
            Cell(text),
            Cell(words.DRAFT, "blank") if is_draft else Cell(words.AS_WRITTEN),
        ]
        for (decision, text, is_draft), names in given.items()
    ]
    yield TableBlock(list(map(Cell, words.REASONS)), rows, (0.9, 1.2, 6, 1.1))


def _notes(writer: Writer) -> list[Paragraph | None]:
    """The figures under each rule, and then those of the rows that match none. UNEXPECTED is first, if it took rows."""
    rules = writer.rules
    if writer.evaluation:
        return [_note(writer, row) for row in records(writer.evaluation.rules)]
    counts = [rule.counts.rows if rule.counts and writer.is_edited is False else None for rule in rules.written]
    return [None if rows is None else Paragraph(writer.words.learned(rows), "note") for rows in [*counts, None]]


def _note(writer: Writer, row: FigureRow) -> Paragraph:
    words = writer.words
    if not row["rows"]:
        return Paragraph(words.NEVER_FIRES, "warning") if row["note"] else Paragraph(words.NO_ROWS, "note")
    shown = [
        each for each in ("rows", "share", "only", "accuracy", "rate", "lift", "recall") if row.get(each) is not None
    ]
    figures = list(zip(writer.headings_of(shown), texts(row, *shown), strict=True))
    assert writer.evaluation
    return Paragraph(words.figures(figures, writer.evaluation.on_training_rows), "warning" if row["note"] else "note")


def _main_conditions(program: Program) -> Iterator[tuple[Condition, bool]]:
    """For each rule, its conditions on at most four fields, and whether those are all.

    This is a greedy set cover. Fields are picked to exclude the two nearest rules with another decision, and then as
    many of the other such rules as they can.
    """
    rules, grid = program.rules.rules, Grid(program.rules.inputs, program.formulas)
    cells = [grid.encode(formula).sets for formula in program.formulas]
    for index, rule in enumerate(rules):
        condition, own = without_not(rule.condition), cells[index]
        if not isinstance(condition, And) or len(own) <= MOST_FIELDS:
            yield condition, True
            continue
        near = range(max(index - NEIGHBOURS, program.rules.first_written), min(index + NEIGHBOURS + 1, len(rules)))
        rivals = {at for at in near if rules[at].outcome != rule.outcome}
        excluded = {
            name: {at for at in rivals if not own[name] & cells[at].get(name, -1)} for name in reversed(list(own))
        }
        if not any(excluded.values()):  # As in a list of knock-outs, where every condition counts alike.
            yield condition, True
            continue
        chosen: set[str] = set()
        nearest = set(sorted(rivals, key=lambda at: (abs(at - index), at))[:2])
        while len(chosen) < MOST_FIELDS and rivals:
            name = max(excluded, key=lambda name: (len(excluded[name] & nearest), len(excluded[name] & rivals)))
            chosen.add(name)
            rivals -= excluded.pop(name)
            nearest &= rivals
        parts = [part for part in condition.parts if any(each.column in chosen for each in comparisons(part))]
        yield join(And, parts), len(parts) == len(condition.parts)
