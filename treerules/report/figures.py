"""The sections of a report with pictures, and with figures by class and by group."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from treerules.backends.diagram.charts import BarSeries, draw_bars
from treerules.backends.diagram.logic import draw_logic
from treerules.backends.diagram.outline import colours_of, outline_of
from treerules.backends.prose import plain
from treerules.data.table import find_class
from treerules.errors import OptionError
from treerules.evaluate.evaluation import Evaluation
from treerules.evaluate.output import FigureRow, records
from treerules.ir.values import Kind, Value
from treerules.messages import width
from treerules.report.blocks import PAGE_WIDTH, Block, Heading, Paragraph, Picture
from treerules.report.opening import SUMMARY_DECISIONS, decisions, rules_by_column
from treerules.report.writer import Writer, texts

PICTURE_LEAVES, PICTURE_DEPTH = 22, 4
CHART_BARS = 21  # Two such charts fit on a page.
MOST_BARS = 200
TEXT_BAR = 20
MOST_CLASSES = 8
MOST_DECISIONS = 40


def pictures(writer: Writer) -> Iterator[Block]:
    words, sample = writer.words, writer.evidence.sample
    rows = sample.rows_by_leaf if sample else None
    outline = outline_of(writer.evidence.version.program, writer.wording, rows, None, PICTURE_LEAVES, PICTURE_DEPTH)
    is_cut, is_training = any(node.is_cut for node in outline.nodes), sample and sample.evaluation.on_training_rows
    yield Picture(
        draw_logic(outline, PAGE_WIDTH), words.logic(is_cut, is_training, writer.rules.otherwise), outline.lines()
    )
    if not sample:
        return
    yield from _charts(writer, sample.evaluation)
    if SUMMARY_DECISIONS < len(writer.rules.outcomes) <= MOST_DECISIONS:
        yield replace(decisions(writer), note=writer.basis())
    if (confusion := sample.evaluation.confusion) is not None and max(confusion.shape) <= MOST_CLASSES + 3:
        given = [words.decided(writer.decision(each), each is None) for each in sample.evaluation.decisions["decision"]]
        headings = [words.ACTUAL, *given, words.PRECISION, words.RECALL]
        cells = [
            [writer.wording.brief(row["class"]), *texts(row, *confusion.columns[1:])] for row in records(confusion)
        ]
        yield Heading(words.CONFUSION, 2)
        yield writer.figures(headings, cells, note=writer.basis())


def protected(writer: Writer) -> Iterator[Block]:
    words, users = writer.words, rules_by_column(writer.rules)
    for name, groups in writer.evidence.protected.items():
        column = writer.rules.columns.get(name)
        field = writer.wording.field(column) if column else writer.wording.words.field(plain(name))
        yield Heading(field, 2)
        yield Paragraph(words.users(field, list(map(plain, users.get(name, []))), column is None and groups is None))
        if groups is None:
            yield Paragraph(words.NO_GROUPS)
        else:
            yield from _groups(writer, name, groups)
    if writer.evidence.protected:
        yield Paragraph(words.PROXIES)


def _charts(writer: Writer, evaluation: Evaluation) -> Iterator[Block]:
    words, colours = writer.words, colours_of(writer.rules)
    every = [row for row in records(evaluation.rules) if row["rule"] or row["rows"]]
    largest = set(map(id, sorted(every, key=lambda row: -row["rows"])[:MOST_BARS]))
    rows = [row for row in every if id(row) in largest]
    [overall] = records(evaluation.overall)
    columns = ["share", "rate"] if writer.outcome else ["share"]
    longest = {column: max(row[column] or 0 for row in rows) for column in columns}
    marks = {"rate": (overall["rate"], words.average(*texts(overall, "rate")))} if writer.outcome else {}
    charts = math.ceil(len(rows) / CHART_BARS)
    for chart in range(charts):
        part = rows[len(rows) * chart // charts : len(rows) * (chart + 1) // charts]
        labels = [f"{writer.rule_name(row['rule'])} → {writer.decision(row['decision'])}" for row in part]
        series = [
            BarSeries(
                writer.headings[column],
                [row[column] for row in part],
                [texts(row, column)[0] for row in part],
                longest[column],
                marks.get(column),
            )
            for column in columns
        ]
        caption = words.bars(
            writer.outcome, evaluation.on_training_rows, chart > 0, len(rows) < len(every) and len(rows)
        )
        drawing = draw_bars(caption, labels, [colours[row["decision"]].strong for row in part], series, PAGE_WIDTH)
        yield Picture(drawing, caption, _text_bars(labels, series))


def _text_bars(labels: Sequence[str], series: Sequence[BarSeries]) -> list[str]:
    columns = [["", *labels]]
    for heading, values, figures, longest, _ in series:
        bars = ("█" * round(TEXT_BAR * (value or 0) / (longest or 1)) for value in values)
        columns.append([heading, *(f"{figure:>6} {bar}" for figure, bar in zip(figures, bars, strict=True))])
    padded = [[cell + " " * (max(map(width, cells)) - width(cell)) for cell in cells] for cells in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _groups(writer: Writer, name: str, groups: Evaluation) -> Iterator[Block]:
    """With few decisions, each is a column. With many, scores show their mean, and others get a table of their own."""
    words, headings = writer.words, writer.headings
    by_group = [list(rows) for _, rows in groupby(records(groups.decisions), lambda row: row["segment"])]
    given = {at: row["decision"] for at, row in enumerate(by_group[0]) if any(rows[at]["rows"] for rows in by_group)}
    is_few, are_scores = len(given) <= SUMMARY_DECISIONS + 1, writer.rules.outcome_kind is Kind.NUMBER
    rate = ["rate"] if writer.outcome else []
    if is_few:
        shown = [words.decided(writer.decision(each), each is None) for each in given.values()]
    else:
        shown = [words.MEAN_DECISION] if are_scores else []
    table, listed = [], []
    for overall, rows in zip(records(groups.overall), by_group, strict=True):
        group = _group_name(writer, name, overall["segment"])
        cells = [texts(rows[at], "share")[0] for at in given] if is_few else [_mean_score(rows) for _ in shown]
        table.append([group, *texts(overall, "rows"), *cells, *texts(overall, *rate)])
        listed += [
            [group, writer.decision(row["decision"]), *texts(row, "rows", "share")] for row in rows if row["rows"]
        ]
    yield writer.figures([words.GROUP, headings["rows"], *shown, *writer.headings_of(rate)], table, note=writer.basis())
    if not (is_few or are_scores):
        yield writer.figures([words.GROUP, words.DECISION, headings["rows"], headings["share"]], listed, labels=2)


def _mean_score(rows: Sequence[FigureRow]) -> str:
    scored = [(row["decision"], row["rows"]) for row in rows if row["decision"] is not None]
    total = sum(count for _, count in scored)
    return f"{sum(score * count for score, count in scored) / total:.4g}" if total else "–"


def _group_name(writer: Writer, name: str, group: Value | None) -> str:
    """A file's cells are text, so the cell 1 is looked up among the column's listed values to find its words."""
    if group is None:
        return str(writer.wording.words.BLANK)
    if column := writer.rules.columns.get(name):
        with suppress(OptionError):
            group = list(column.known)[find_class(group, list(column.known))]
    return writer.wording.brief(group, column)
