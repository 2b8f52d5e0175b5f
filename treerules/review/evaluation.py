"""What rules do to a table's rows: figures by rule, by decision and by class, overall and by segment."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from treerules.compiler.plan import Program
from treerules.emit.rendering import template
from treerules.errors import DataError, OptionError
from treerules.files import StrPath
from treerules.ir.rules import RuleFile
from treerules.ir.values import Kind, Value
from treerules.review.counting import MOST_LABELS, Countable, Counts, class_totals, count_rows, positive_class
from treerules.review.figures import texts_of
from treerules.review.origins import are_training_rows, recorded_class, target_of
from treerules.tables.table import Array, find_class

TABLES = ("rules", "decisions", "confusion", "overall")
NO_DECISION = "no decision"
NEVER_FIRES = "never fires"
# In the stability index, a rule with rows in just one of the two tables has this many in the other.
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

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {name: table for name in TABLES if (table := getattr(self, name)) is not None}
        segmented = self.by_segment.tables() if self.by_segment else {}
        return own | {f"{name}_by_segment": table for name, table in segmented.items()}

    def save(self, path: StrPath) -> None:
        """As .xlsx with a sheet for each table, or as .csv with the figures by segment and rule."""
        from treerules.review.spreadsheets import save_tables

        save_tables(path, self.tables(), "rules_by_segment" if self.by_segment else "rules")

    def _repr_html_(self) -> str:
        tables = {
            name: pd.DataFrame(texts_of(table), columns=table.columns).to_html(index=False, max_rows=100)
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
    target = target_of(program.rules, source.names, target, positive)
    return Figures(program, source, target, positive, by, baseline).evaluation()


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
        self.file, self.target, self.by = program.rules, target, by
        # A row that matches one rule only has the same first match from either end of the file.
        self.counts = _require_rows(
            count_rows(source, [program, Program(_reversed(self.file))], target, by, most_segments), source
        )
        totals = class_totals(self.counts)
        self.positive = positive_class(totals, positive, recorded_class(self.file, target))
        self.classes = sorted(totals) + ([] if self.positive is None or self.positive in totals else [self.positive])
        declared = self.file.decision.known if self.file.decision else ()
        given = dict.fromkeys(self.file.outcomes)
        self.decisions = [each for each in dict.fromkeys([*declared, *given]) if each in given]
        self.class_of = _classes_of(self.file, self.decisions, self.classes, target)
        self.expected: Array | None = None
        if baseline is not None:
            self.expected = np.zeros(len(self.file.verdicts), np.int64)
            for (verdict, *_), rows in _require_rows(count_rows(baseline, [program], None), baseline).items():
                self.expected[verdict] += rows

    def evaluation(self) -> Evaluation:
        whole = self.of(self.counts)
        labelled = self._matrix(self.counts)[0][:, :-1].sum(axis=1) if self.classes else whole.rules["rows"]
        return replace(
            whole,
            on_training_rows=are_training_rows(self.file, list(labelled)),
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

    def of(self, counts: Counts) -> Evaluation:
        matrix, only = self._matrix(counts)
        verdicts, decisions = self.file.verdicts, [*self.decisions, *[None] * (self.file.otherwise is None)]
        decided = [verdict.decision for verdict in verdicts]
        by_decision = np.zeros((len(decisions), matrix.shape[1]), np.int64)
        np.add.at(by_decision, list(map({each: at for at, each in enumerate(decisions)}.__getitem__, decided)), matrix)

        rules = _frame(
            rule=[each.rule for each in verdicts], decision=decided, reason=[each.reason for each in verdicts]
        )
        rules = rules.assign(**self._figures(matrix, decided))
        rules.insert(5, "only", pd.Series([*only[:-1], None], dtype="Int64"))
        if self.expected is not None:
            rules = rules.assign(
                baseline_share=self.expected / self.expected.sum(), psi=_psi(rules["rows"], self.expected)
            )
        rules["note"] = _objects([NEVER_FIRES if not rows else None for rows in rules["rows"][:-1]] + [None])
        undecided = 0 if self.file.otherwise else int(matrix[-1].sum())
        rules.loc[len(rules) - 1, "note"] = NO_DECISION if undecided else None

        overall: dict[str, Any] = {"rows": matrix.sum(), "no_decision": undecided}
        overall["idle_rules"] = (rules["note"] == NEVER_FIRES).sum()
        known = matrix[:, :-1].sum()
        if self.target is not None:
            overall["no_target"] = matrix[:, -1].sum()
        if self.class_of:
            overall["accuracy"] = _ratio(np.nansum(self._right(by_decision, decisions)), known)
        if self.positive is not None:
            overall["rate"] = _ratio(matrix[:, self.classes.index(self.positive)].sum(), known)
        if self.expected is not None:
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
        size, positions = len(self.file.verdicts), {label: at for at, label in enumerate([*self.classes, None])}
        matrix, only = np.zeros((size, len(positions)), np.int64), np.zeros(size, np.int64)
        for (first, from_end, label, _), rows in counts.items():
            matrix[first, positions[label]] += rows
            only[first] += rows * (first + from_end == size - 2)
        return matrix, only

    def _figures(self, matrix: Array, decisions: list[Value | None]) -> dict[str, Array]:
        rows, known = matrix.sum(axis=1), matrix[:, :-1].sum(axis=1)
        figures = {"rows": rows, "share": rows / rows.sum()}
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

    def _confusion(self, by_decision: Array, decisions: list[Value | None]) -> pd.DataFrame:
        counts = by_decision[:, :-1]
        right, given = np.zeros((2, len(self.classes)))
        for decision, row in zip(decisions, counts, strict=True):
            if decision in self.class_of:
                right[self.class_of[decision]] += row[self.class_of[decision]]
                given[self.class_of[decision]] += row.sum()
        columns = {
            NO_DECISION if each is None else f"decided {each}": row for each, row in zip(decisions, counts, strict=True)
        }
        figures = {"precision": _ratio(right, given), "recall": _ratio(right, counts.sum(axis=0))}
        return pd.DataFrame({"class": _objects(self.classes), **columns, **figures})

    def stacked(self, segments: dict[Value | None, Counts]) -> Evaluation:
        parts = [self.of(counts).tables() for counts in segments.values()]
        tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
        for name, table in tables.items():
            table.insert(0, "segment", _objects([each for each in segments for _ in range(len(parts[0][name]))]))
        return Evaluation(**{"confusion": None, **tables}, target=self.target, positive=self.positive)  # type: ignore[arg-type]


def _reversed(file: RuleFile) -> RuleFile:
    return replace(file, statements=file.rules[::-1])


def _require_rows(counts: Counts, source: Countable) -> Counts:
    if not counts:
        raise DataError(f"{source.name} has no rows")
    return counts


def _classes_of(
    file: RuleFile, decisions: list[Value], classes: list[Value], target: str | None
) -> dict[Value | None, int]:
    """The position of the class that each decision names. Scores and limits name none, even if one is 0 or 1."""
    found: dict[Value | None, int] = {}
    for decision in decisions:
        with suppress(OptionError):
            found[decision] = find_class(decision, classes)
    decides_target = file.outcome_kind is Kind.INTEGER and file.decision and file.decision.name == target
    return found if len(found) == len(decisions) or decides_target or not file.outcome_kind.numeric else {}


def _psi(actual: Any, expected: Array) -> Array:
    """Each rule's term of the population stability index."""
    now, before = (np.maximum(each, EMPTY_ROWS) / each.sum() for each in (np.asarray(actual), expected))
    return np.where(actual + expected > 0, (now - before) * np.log(now / before), 0)


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)[()]


def _objects(values: list[Any]) -> pd.Series[Any]:
    """pandas would turn None into NaN, and with it the decision 1 into 1.0."""
    return pd.Series(values, dtype=object)


def _frame(**columns: list[Any]) -> pd.DataFrame:
    return pd.DataFrame({name: _objects(values) for name, values in columns.items()})
