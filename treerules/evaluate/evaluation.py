"""What rules do to a table's rows: figures by rule, by decision and by class, overall and by segment."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from treerules.backends.rendering import template
from treerules.compiler.plan import Program
from treerules.data.table import Array, find_class
from treerules.errors import OptionError
from treerules.evaluate.counting import (
    MOST_LABELS,
    Countable,
    Counts,
    class_totals,
    count_rows,
    positive_class,
    require_rows,
)
from treerules.evaluate.output import DECIDED, heading, headings, texts_of
from treerules.evaluate.training_record import are_training_rows, recorded_class, target_of
from treerules.ir.policy import UNEXPECTED, Rules, Verdict
from treerules.ir.values import Kind, Value, number_in
from treerules.language.printer import value_text
from treerules.messages import N_
from treerules.runtime.unexpected import UnexpectedCount
from treerules.util.classification import accuracy, recall
from treerules.util.files import StrPath

TABLES = ("rules", "decisions", "confusion", "overall", "unexpected")
NO_DECISION = N_("no decision")
NEVER_FIRES = N_("never fires")
# In the stability index, a rule with rows in just one of the two tables counts as having this many in the other.
EMPTY_ROWS = 0.5


@dataclass(frozen=True, eq=False)
class Evaluation:
    """docs/review.md defines each figure. One that cannot be had is left out, or is NaN."""

    rules: pd.DataFrame
    decisions: pd.DataFrame
    confusion: pd.DataFrame | None  # Where the decisions are the target's classes.
    overall: pd.DataFrame  # One row.
    target: str | None = None
    positive: Value | None = None
    on_training_rows: bool = False
    by: str | None = None
    by_segment: Evaluation | None = field(default=None, repr=False)  # The same, each with a first column `segment`.
    unexpected: pd.DataFrame | None = None  # The rows by column and cause, if there are any.
    paths: tuple[StrPath | None, ...] = field(default=(), repr=False)  # Of the tables, which `save` leaves alone.

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {name: table for name in TABLES if (table := getattr(self, name)) is not None}
        segmented = self.by_segment.tables() if self.by_segment else {}
        return own | {f"{name}_by_segment": table for name, table in segmented.items()}

    def save(self, path: StrPath) -> None:
        """As .xlsx with a sheet for each table, or as .csv with the figures by segment and rule."""
        from treerules.evaluate.output import save_tables

        save_tables(path, self.tables(), "rules_by_segment" if self.by_segment else "rules", self.paths)

    def _repr_html_(self) -> str:
        tables = {
            heading(name): pd.DataFrame(texts_of(table), columns=headings(table)).to_html(index=False, max_rows=100)
            for name, table in self.tables().items()
        }
        return template("tables.html").render(tables=tables)


def evaluate(
    program: Program,
    source: Countable,
    target: str | None = None,
    positive: Value | None = None,
    by: str | None = None,
    baseline: Countable | None = None,
) -> Evaluation:
    target = target_of(program.policy, source.names, target, positive)
    evaluation = Figures(program, source, target, positive, by, baseline).evaluation()
    return replace(evaluation, paths=(source.path, baseline.path if baseline else None))


class Figures:
    """A table's counts, and what its segments share: the classes, the positive one, and the baseline."""

    def __init__(
        self,
        program: Program,
        source: Countable,
        target: str | None,
        positive: Value | None = None,
        by: str | None = None,
        baseline: Countable | None = None,
        most_segments: int = MOST_LABELS,
    ) -> None:
        self.rules, self.target, self.by = program.rules, target, by
        self.policy = program.policy
        # A row that matches one rule only has the same first match from either end of the file.
        programs, self.unexpected = [program, Program.of(_reversed(self.rules))], UnexpectedCount(self.rules)
        self.counts = require_rows(count_rows(source, programs, target, by, most_segments, self.unexpected), source)
        totals = class_totals(self.counts)
        self.positive = positive_class(totals, positive, recorded_class(program.policy, target))
        self.classes = sorted(totals) + ([] if self.positive is None or self.positive in totals else [self.positive])
        declared = self.rules.decision.known if self.rules.decision else ()
        given = dict.fromkeys(self.rules.outcomes)
        self.decisions = [each for each in dict.fromkeys([*declared, *given]) if each in given]
        self.class_of = _classes_of(self.rules, self.decisions, self.classes, target)
        self.baseline = None if baseline is None else Baseline(program, baseline, by)
        # The guard has a row among the rules only if it took a row of either table.
        is_guard_idle = not any(verdict == 0 for verdict, *_ in self.counts) and not (
            self.baseline and self.baseline.whole[0]
        )
        self.first_shown = self.rules.first_written if is_guard_idle else 0

    def evaluation(self) -> Evaluation:
        matrix = self._matrix(self.counts)[0]
        labelled = (matrix[:, :-1] if self.classes else matrix).sum(axis=1)
        found = [
            {**vars(each), "examples": ", ".join(map(value_text, each.examples))} for each in self.unexpected.found
        ]
        return replace(
            self.of(self.counts, self.baseline.whole if self.baseline else None),
            unexpected=pd.DataFrame(found) if found else None,
            on_training_rows=are_training_rows(self.policy, list(labelled)),
            by=self.by,
            by_segment=None if self.by is None else self.stacked(self.segments()),
        )

    def segments(self) -> dict[Value | None, Counts]:
        """In their natural order, with the blank last."""
        segments: defaultdict[Value | None, Counts] = defaultdict(Counter)
        for key, rows in self.counts.items():
            segments[key[-1]][key] = rows
        numbers = pd.to_numeric(pd.Series(list(segments), dtype=object), errors="coerce").fillna(np.inf)
        places = {each: (each is None, number, str(each)) for each, number in zip(segments, numbers, strict=True)}
        return {each: segments[each] for each in sorted(segments, key=places.__getitem__)}

    def of(self, counts: Counts, expected: Array | None) -> Evaluation:
        """`expected` has the baseline's rows by verdict."""
        matrix, only = (each[self.first_shown :] for each in self._matrix(counts))
        verdicts = self.rules.verdicts[self.first_shown :]
        decided = [verdict.decision for verdict in verdicts]
        decisions = [*self.decisions, None] if None in decided else [*self.decisions]
        by_decision = np.zeros((len(decisions), matrix.shape[1]), np.int64)
        np.add.at(by_decision, list(map({each: at for at, each in enumerate(decisions)}.__getitem__, decided)), matrix)

        rules = _frame(
            rule=[each.rule for each in verdicts], decision=decided, reason=[each.reason for each in verdicts]
        )
        rules = rules.assign(**self._figures(matrix, decided))
        rules.insert(list(rules).index("share") + 1, "only", pd.Series([*only[:-1], None], dtype="Int64"))
        if expected is not None:
            expected = expected[self.first_shown :]
            rules = rules.assign(baseline_share=expected / expected.sum(), psi=psi(matrix.sum(axis=1), expected))
        rules["note"] = _objects(list(map(_note, verdicts, rules["rows"])))
        overall: dict[str, Any] = {
            "rows": matrix.sum(),
            "no_decision": rules["rows"][rules["note"] == NO_DECISION].sum(),
        }
        overall["idle_rules"] = (rules["note"] == NEVER_FIRES).sum()
        known = matrix[:, :-1].sum()
        if self.target is not None:
            overall |= {"no_target": matrix[:, -1].sum(), "known": known}
        if self.class_of:
            overall["accuracy"] = accuracy(self._by_class(by_decision, decisions)) if known else np.nan
        if self.positive is not None:
            overall["positives"] = matrix[:, self.classes.index(self.positive)].sum()
            overall["rate"] = _ratio(overall["positives"], known)
        if expected is not None:
            overall["psi"] = rules["psi"].sum()
        return Evaluation(
            rules,
            _frame(decision=decisions).assign(**self._figures(by_decision, decisions)),
            self._confusion(by_decision, decisions) if self.class_of else None,
            pd.DataFrame({name: [value] for name, value in overall.items()}).infer_objects(),
            self.target,
            self.positive,
        )

    def _matrix(self, counts: Counts) -> tuple[Array, Array]:
        """Rows by verdict and class, where the last class is the blank; and the rows that only each rule matches."""
        size, positions = len(self.rules.verdicts), {label: at for at, label in enumerate([*self.classes, None])}
        matrix, only = np.zeros((size, len(positions)), np.int64), np.zeros(size, np.int64)
        for (first, from_end, label, _), rows in counts.items():
            matrix[first, positions[label]] += rows
            only[first] += rows * (first + from_end == size - 2)
        return matrix, only

    def _figures(self, matrix: Array, decisions: list[Value | None]) -> dict[str, Array]:
        rows, known = matrix.sum(axis=1), matrix[:, :-1].sum(axis=1)
        figures = {"rows": rows, "share": rows / rows.sum()}
        if self.target is not None:
            figures["known"] = known
        if self.class_of:
            figures["accuracy"] = _ratio(self._right(matrix, decisions), known)
        if self.positive is not None:
            hits = matrix[:, self.classes.index(self.positive)]
            rate = _ratio(hits, known)
            lift = _ratio(rate, _ratio(hits.sum(), known.sum()))
            figures |= {"positives": hits, "rate": rate, "lift": lift, "recall": _ratio(hits, hits.sum())}
        return figures

    def _right(self, matrix: Array, decisions: list[Value | None]) -> Array:
        """The rows whose class is the decision, or NaN for a decision that is no class."""
        pairs = zip(matrix, decisions, strict=True)
        return np.array([row[self.class_of[each]] if each in self.class_of else np.nan for row, each in pairs])

    def _by_class(self, by_decision: Array, decisions: list[Value | None]) -> Array:
        """The confusion matrix: a row for each class as decided, and a last one for decisions that are no class."""
        matrix = np.zeros((len(self.classes) + 1, len(self.classes)))
        np.add.at(matrix, [self.class_of.get(each, -1) for each in decisions], by_decision[:, :-1])
        return matrix

    def _confusion(self, by_decision: Array, decisions: list[Value | None]) -> pd.DataFrame:
        counts = by_decision[:, :-1]
        square = self._by_class(by_decision, decisions)
        columns = {
            NO_DECISION if each is None else f"{DECIDED}{each}": row
            for each, row in zip(decisions, counts, strict=True)
        }
        figures = {"precision": _ratio(square.diagonal(), square[:-1].sum(axis=1)), "recall": recall(square)}
        return pd.DataFrame({"class": _objects(self.classes), **columns, **figures})

    def stacked(self, segments: dict[Value | None, Counts]) -> Evaluation:
        parts = [
            self.of(counts, self.baseline.of(segment) if self.baseline else None).tables()
            for segment, counts in segments.items()
        ]
        tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
        for name, table in tables.items():
            table.insert(0, "segment", _objects([each for each in segments for _ in range(len(parts[0][name]))]))
        return Evaluation(**{"confusion": None, **tables}, target=self.target, positive=self.positive)  # type: ignore[arg-type]


def _reversed(rules: Rules) -> Rules:
    return replace(rules, written=rules.rules[::-1], otherwise=None, continues=True)


def _note(verdict: Verdict, rows: int) -> str | None:
    if rows:
        return NO_DECISION if verdict.decision is None else None
    return None if verdict.rule in (None, "ELSE", UNEXPECTED) else NEVER_FIRES


def _classes_of(
    rules: Rules, decisions: list[Value], classes: list[Value], target: str | None
) -> dict[Value | None, int]:
    """The position of the class that each decision names. Scores and limits name none, even if one is 0 or 1."""
    found: dict[Value | None, int] = {}
    for decision in decisions:
        with suppress(OptionError):
            found[decision] = find_class(decision, classes)
    decides_target = rules.outcome_kind is Kind.INTEGER and rules.decision and rules.decision.name == target
    return found if len(found) == len(decisions) or decides_target or not rules.outcome_kind.numeric else {}


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)[()]


def _objects(values: list[Any]) -> pd.Series[Any]:
    """pandas would turn None into NaN, and with it the decision 1 into 1.0."""
    return pd.Series(values, dtype=object)


def _frame(**columns: list[Any]) -> pd.DataFrame:
    return pd.DataFrame({name: _objects(values) for name, values in columns.items()})


class Baseline:
    """The earlier table's rows by verdict: all of them, and each segment's."""

    def __init__(self, program: Program, source: Countable, by: str | None) -> None:
        counts = require_rows(count_rows(source, [program], None, by if by in source.names else None), source)
        self.whole = np.zeros(len(program.rules.verdicts), np.int64)
        self._segments: dict[Value | None, Array] = {}
        for (verdict, _, segment), rows in counts.items():
            self.whole[verdict] += rows
            self._segments.setdefault(_normalised(segment), np.zeros_like(self.whole))[verdict] += rows

    def of(self, segment: Value | None) -> Array:
        """The same segment's or, if the earlier table lacks it, as it does a later month, the whole table's."""
        return self._segments.get(_normalised(segment), self.whole)


def psi(actual: Array, expected: Array) -> Array:
    """Each rule's term of the population stability index."""
    now, before = (np.maximum(each, EMPTY_ROWS) / each.sum() for each in (actual, expected))
    return np.where(actual + expected > 0, (now - before) * np.log(now / before), 0)


def _normalised(segment: Value | None) -> Value | None:
    """A CSV's labels are text, where Parquet has the number 36 or the boolean TRUE. A code such as 01 stays text."""
    if not isinstance(segment, str):
        return segment
    if segment.upper() in ("TRUE", "FALSE"):
        return segment.upper() == "TRUE"
    number, is_code = number_in(segment), segment.isdigit() and (segment[0] == "0" != segment or len(segment) > 15)
    return number if math.isfinite(number) and not is_code else segment
