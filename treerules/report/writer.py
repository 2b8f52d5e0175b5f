"""What the sections of a report share: its language, and figures as cells."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from treerules.backends.prose import Wording, plain
from treerules.backends.rendering import phrases
from treerules.evaluate.output import FigureRow, figure_text
from treerules.ir.document import Declaration
from treerules.ir.values import Value
from treerules.language.provenance import is_edited
from treerules.report.blocks import Cell, TableBlock
from treerules.report.evidence import Evidence


class Writer:
    """`words` has the report's own phrases, and `wording` puts rules into words as the policy text does."""

    def __init__(self, evidence: Evidence, lang: str | None) -> None:
        self.evidence = evidence
        self.rules = evidence.version.program.rules
        self.policy = evidence.version.program.policy
        self.is_edited = is_edited(self.policy)
        self.wording = Wording(self.rules, lang)
        self.words = phrases(f"report.{self.wording.lang}")
        # A class is only called bad if the user chose it.
        self.term: str = self.words.TERMS[bool(evidence.sample and evidence.sample.is_chosen)]
        self.headings = {name: each.format(self.term).capitalize() for name, each in self.words.FIGURES.items()}
        self.evaluation = evidence.sample.evaluation if evidence.sample else None
        self.blank = Cell(self.words.TO_COMPLETE, "blank")
        self.outcome: str | None = None  # The class whose rate is given.
        if self.evaluation and self.evaluation.positive is not None:
            self.outcome = f"{plain(self.evaluation.target or '')} = {self.wording.brief(self.evaluation.positive)}"

    def decision(self, value: Value | None) -> str:
        return self.wording.outcome(value, self.rules.decision)

    def headings_of(self, figures: Iterable[str]) -> list[str]:
        return [self.headings[each] for each in figures]

    def rule_name(self, rule: str | None) -> str:
        return plain(rule) if rule else str(self.words.NO_RULE)

    def facts(self, facts: Mapping[str, str | Cell | None]) -> TableBlock:
        """A table of labels and values. A value of None is left for a person to fill in."""
        cells = {name: Cell(each) if isinstance(each, str) else each or self.blank for name, each in facts.items()}
        return TableBlock((), [[Cell(name, "label"), cell] for name, cell in cells.items()], (1, 3.2))

    def figures(
        self, headings: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1, note: str = ""
    ) -> TableBlock:
        """The first `labels` columns are words, and the rest are figures."""

        def cells(texts: Sequence[str]) -> list[Cell]:
            return [Cell(text, "plain" if at < labels else "figure") for at, text in enumerate(texts)]

        is_wide = [at < labels or each == self.headings["rate"] for at, each in enumerate(headings)]
        widths = [1.7 if wide else 1 for wide in is_wide]
        return TableBlock(cells(headings), list(map(cells, rows)), widths, note)

    def basis(self) -> str:
        """Which rows the figures beside it come from."""
        assert self.evaluation
        rows, is_training = int(self.evaluation.overall["rows"][0]), self.evaluation.on_training_rows
        return str(self.words.basis(rows, is_training, self.is_edited is not None, self.term, self.outcome))

    def row_text(self, row: Mapping[str, Any], columns: Mapping[str, Declaration] | None = None) -> str:
        """An input, as an example."""
        columns, wording = columns or self.rules.columns, self.wording
        cells = [
            (wording.title(columns[name]), wording.value(None if pd.isna(value) or value == "" else value, None))
            for name, value in row.items()
        ]
        return str(self.words.cells(cells))


def texts(row: FigureRow, *columns: str) -> list[str]:
    """A rate comes with its counts, as in 12.5% (3/24), since rows with no outcome are left out of it."""
    figures = {column: figure_text(column, row[column]) or "–" for column in columns}
    if row.get("rate") is not None and "rate" in figures:
        figures["rate"] += f" ({row['positives']:,}/{row['known']:,})"
    return [figures[column] for column in columns]
