"""The first sections of a report: which rules these are, in short, where they came from, and what they read."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from treerules.backends.prose import plain
from treerules.evaluate.output import records
from treerules.evaluate.training_record import training_rows
from treerules.ir.conditions import comparisons
from treerules.ir.document import FORMAT, Column
from treerules.ir.policy import Rules
from treerules.ir.values import Value
from treerules.language.provenance import HASH_KEYS
from treerules.report.blocks import Block, Cell, Heading, Paragraph, TableBlock
from treerules.report.writer import Writer, texts

IDENTITY_KEYS = ("title", "purpose", "owner", "version")
SUMMARY_DECISIONS = 6
SHOWN_VALUES = 30
SHOWN_UNEXPECTED = 6
_ORIGINS = {"imported_from": "imported", "algorithm": "learned"}  # By the META key that shows it.


def identity(writer: Writer) -> Iterator[Block]:
    evidence, words, meta = writer.evidence, writer.words, writer.policy.meta
    facts: dict[str, str | Cell | None] = {
        words.META[key]: plain(meta.get(key, "")).strip() or None for key in IDENTITY_KEYS
    }
    facts[words.RULE_FILE] = plain(evidence.version.name) if evidence.version.name else words.UNSAVED
    facts[words.RULES_HASH] = Cell(evidence.version.sha256, "code")
    facts[words.DATA] = words.NO_DATA
    if sample := evidence.sample:
        facts[words.DATA] = plain(sample.name) if sample.name else words.FRAME
        facts[words.DATA_HASH] = Cell(sample.sha256, "code")
    facts[words.MADE] = words.made(evidence.day.isoformat(), version("treerules"))
    yield writer.facts(facts)


def summary(writer: Writer) -> Iterator[Block]:
    rules, words, evaluation = writer.rules, writer.words, writer.evaluation
    yield Paragraph(
        words.sentences(
            words.size(len(rules.written), len(rules.inputs), writer.wording.subject()),
            writer.wording.otherwise(),
            words.EDITED[writer.is_edited],
        )
    )
    if (leak := writer.policy.meta.get("suspected_leak")) in rules.inputs:
        yield Paragraph(words.leak(writer.wording.field(rules.inputs[leak])), "warning")
    if (previous := writer.evidence.previous) and previous.changes is not None:
        yield Paragraph(words.change_summary(bool(previous.changes), previous.swaps and previous.swaps.changed_rows))
    if len(given := rules.outcomes) <= SUMMARY_DECISIONS:
        yield decisions(writer)
    else:
        ends = [writer.decision(each(given)) for each in (min, max)] if rules.outcome_kind.numeric else None
        yield Paragraph(words.many_decisions(len(given), ends))
    if evaluation:
        [overall] = records(evaluation.overall)
        accuracy, rate = (texts(overall, each)[0] if each in overall else None for each in ("accuracy", "rate"))
        yield Paragraph(words.overall(accuracy, writer.outcome and writer.term, rate, overall.get("no_target")))
        if overall["no_decision"] or overall["idle_rules"]:
            yield Paragraph(words.attention(overall["no_decision"], overall["idle_rules"]), "warning")
        if found := writer.evidence.verification.unexpected:
            causes = [(writer.wording.field(rules.inputs[each.column]), each.cause, each.rows) for each in found]
            yield Paragraph(words.unexpected(causes[:SHOWN_UNEXPECTED], causes[SHOWN_UNEXPECTED:]), "warning")
        yield Paragraph(writer.basis(), "note")
    yield Paragraph(words.SCOPE, "note")


def decisions(writer: Writer) -> TableBlock:
    rules, words = writer.rules, writer.words
    counts = Counter[Value | None](rule.outcome for rule in rules.written)
    given = {decision: f"{count:,}" for decision, count in counts.items()}
    for decision, name, _ in [*rules.verdicts[: rules.first_written], rules.verdicts[-1]]:
        if name and decision is not None:
            given[decision] = f"{given[decision]} + {name}" if decision in given else name
    if not writer.evaluation:
        rows = [[writer.decision(each), count] for each, count in given.items()]
        return writer.figures([words.DECISION, words.RULE_COUNT], rows)
    shown = [each for each in ("rows", "share", "rate", "recall") if each in writer.evaluation.decisions]
    rows = [
        [writer.decision(row["decision"]), given.get(row["decision"], "–"), *texts(row, *shown)]
        for row in records(writer.evaluation.decisions)
    ]
    return writer.figures([words.DECISION, words.RULE_COUNT, *writer.headings_of(shown)], rows)


def origin(writer: Writer) -> Iterator[Block]:
    words, meta = writer.words, writer.policy.meta
    way = next((way for key, way in _ORIGINS.items() if key in meta), "written")
    yield Paragraph(words.sentences(words.ORIGINS[way], words.EDITED[writer.is_edited] if way != "written" else ""))
    shown = [key for key in meta if key not in (*IDENTITY_KEYS, *HASH_KEYS, "suspected_leak")]
    shown = [key for key in shown if (key, meta[key]) != ("format", FORMAT)]
    facts: dict[str, str | Cell | None] = {
        words.META.get(key, plain(key)): words.recorded(key, plain(meta[key])) for key in shown
    }
    if way == "written":
        facts[words.BASIS] = None
    if evaluation := writer.evaluation:
        facts[words.DATA_SOURCE] = None
        if writer.evidence.sample and (missing := writer.evidence.sample.missing):
            facts[words.READ_AS_BLANK] = words.listed(list(map(writer.wording.quoted, missing)))
        if way != "written":
            facts[words.OVERLAP] = words.TRAINING_ROWS if evaluation.on_training_rows else None
    if (rows := training_rows(writer.policy)) is not None:
        facts[words.META["training_rows"]] = f"{rows:,}"
    yield writer.facts(facts)


def dictionary(writer: Writer) -> Iterator[Block]:
    rules, words, wording = writer.rules, writer.words, writer.wording
    if not rules.inputs:
        return
    users = rules_by_column(rules)
    rows = [
        [
            Cell(plain(name), "label"),
            Cell(wording.title(column)) if column.label else writer.blank,
            Cell(words.KINDS[column.kind]),
            Cell(_values(writer, column)),
            Cell(words.BLANKS_EXPECTED[column.optional]),
            Cell(f"{len(users[name]):,}", "figure"),
        ]
        for name, column in rules.inputs.items()
    ]
    *headings, last = words.DICTIONARY
    yield TableBlock([*map(Cell, headings), Cell(last, "figure")], rows, (2.2, 2.6, 1.4, 3, 1.6, 1))
    if unread := [wording.field(column) for name, column in rules.columns.items() if name not in rules.inputs]:
        yield Paragraph(words.unread(unread))
    if notes := list(wording.field_notes()):
        yield Heading(wording.words.FIELDS_HEADING, 2)
        yield from map(Paragraph, notes)


def rules_by_column(rules: Rules) -> dict[str, list[str]]:
    users: dict[str, list[str]] = {name: [] for name in rules.inputs}
    for rule, verdict in zip(rules.written, rules.verdicts[rules.first_written :], strict=False):
        for name in {each.column for each in comparisons(rule.condition)}:
            users[name].append(verdict.rule or "")
    return users


def _values(writer: Writer, column: Column) -> str:
    values = [writer.wording.value(each, column) for each in list(column.known)[:SHOWN_VALUES]]
    return str(writer.words.values(values, len(column.known) - len(values)))
