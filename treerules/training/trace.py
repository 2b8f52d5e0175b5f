"""Each node's table of entropy, gain, gain ratio and Gini, so that a split can be checked by hand."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treerules.compiler.decompiling import decompile_set
from treerules.data.table import Array
from treerules.ir.conditions import And, Condition, join
from treerules.ir.values import Value, neighbours, number_text
from treerules.language.printer import condition_text
from treerules.messages import _, visible
from treerules.training.dataset import Dataset
from treerules.training.settings import Settings
from treerules.training.thresholds import short_cuts
from treerules.training.trees.conversion import branches_of
from treerules.training.trees.grower import Level
from treerules.training.trees.partitioner import MISSING_RANK, SAMPLE_BITS
from treerules.training.trees.pruning import impurities
from treerules.util.terminal import print_table

MOST_NODES = 100
SHOWN_BRANCHES = 6


@dataclass(frozen=True)
class Candidate:
    """One column's best split. If blanks go down every branch, as in C4.5, the gain is scaled by the known share."""

    column: str
    cut: float | None
    branches: list[list[float]]  # Class weights.
    entropy: float  # Of the branches, averaged by weight; and so is `gini`.
    gain: float
    split_information: float
    gini: float

    @property
    def gain_ratio(self) -> float:
        return self.gain / self.split_information


@dataclass(frozen=True)
class Step:
    path: Condition
    counts: dict[Value, float]
    entropy: float
    gini: float
    candidates: list[Candidate]
    chosen: str | None


def trace(dataset: Dataset, settings: Settings, classes: Sequence[Value], order: Sequence[str]) -> list[Step]:
    """The first nodes that growing tried to split, level by level. Pruning comes later."""
    shown_first = sorted(range(len(dataset.features)), key=lambda at: order.index(dataset.features[at].column.name))
    seen: dict[int, list[Candidate]] = {}

    def observe(level: Level, splits: Array, groups: Array) -> None:
        for at, node in enumerate(level.nodes[: MOST_NODES - len(seen)].tolist()):
            columns = [column for column in shown_first if splits["branches"][column, at]]
            seen[node] = [_candidate(dataset, settings, level, at, each, splits[each, at], groups) for each in columns]

    nodes = dataset.grow(settings, observe)
    paths: dict[int, Condition] = {0: And(())}
    steps = []
    for node, candidates in seen.items():
        counts, column = nodes.counts[node], dataset.features[nodes.columns[node]].column
        chosen = column.name if nodes.columns[node] >= 0 else None
        for child, values in branches_of(nodes, node, dataset.features) if chosen else ():
            shown = values.with_missing(False) if settings.method.multiway else values
            paths[child] = join(And, [paths[node], decompile_set(shown, column)])
        entropy, gini = (_average(counts, criterion) for criterion in ("entropy", "gini"))
        steps.append(
            Step(paths[node], dict(zip(classes, counts.tolist(), strict=True)), entropy, gini, candidates, chosen)
        )
    return steps


def _candidate(
    dataset: Dataset, settings: Settings, level: Level, at: int, column: int, split: np.void, groups: Array
) -> Candidate:
    feature, start, samples = dataset.features[column], level.starts[at], level.samples
    entries = level.entries[column, start : level.starts[at + 1]]
    ranks, members, cut = entries >> 32, entries & SAMPLE_BITS, None
    if feature.levels:
        row = sum(bool(each.levels) for each in dataset.features[:column])
        sides = groups[row, start + np.unique(ranks, return_inverse=True)[1]]
    else:
        sides = (np.arange(len(entries)) >= split["position"]).astype(int)
        if ranks[split["position"]] != MISSING_RANK:
            low, high = feature.data[samples.rows[members[split["position"] - 1 : split["position"] + 1], None]]
            cut = float(feature.cuts_between(low, high, short_cuts(low, high), settings.method.release8)[0])
            cut, _ = neighbours(cut, feature.column.kind)
    sides = np.where(ranks == MISSING_RANK, split["missing"], sides)  # Shared blanks make a last row.
    table = np.zeros((split["branches"] + 1, dataset.classes))
    np.add.at(table, (sides, samples.labels[members]), samples.weights[members] if len(samples.weights) else 1)
    known, entropy = table[:-1], _average(table[:-1], "entropy")
    gain = (_average(known.sum(axis=0), "entropy") - entropy) * known.sum() / table.sum()
    if settings.method.release8:  # Less the penalty on a cut.
        gain = float(split["gain"] / table.sum())
    split_info = _average(table.sum(axis=1), "entropy")
    return Candidate(
        feature.column.name, cut, known[known.any(axis=1)].tolist(), entropy, gain, split_info, _average(known, "gini")
    )


def _average(counts: Array, criterion: str) -> float:
    return float(impurities(counts, criterion).sum() / counts.sum()) + 0.0


def print_step(step: Step) -> None:
    """To standard error."""
    counts = ", ".join(f"{name} {weight:g}" for name, weight in step.counts.items() if weight)
    figures = _(
        "rows: {counts}; entropy {entropy:.4f}; Gini {gini:.4f}", counts=counts, entropy=step.entropy, gini=step.gini
    )
    print(condition_text(step.path) or _("root"), visible(figures), sep="\n", file=sys.stderr)
    branches = _("branches ({classes})", classes="/".join(map(str, step.counts)))
    headings = [_("column"), _("cut"), branches, _("entropy"), _("gain"), _("split info"), _("gain ratio"), _("Gini")]
    print_table(headings, [_cells(each, step.chosen) for each in step.candidates], labels=3, err=True)
    print(file=sys.stderr)


def _cells(candidate: Candidate, chosen: str | None) -> list[str]:
    branches = ["/".join(f"{weight:.4g}" for weight in branch) for branch in candidate.branches[:SHOWN_BRANCHES]]
    if len(candidate.branches) > SHOWN_BRANCHES:
        branches.append("…")
    figures = candidate.entropy, candidate.gain, candidate.split_information, candidate.gain_ratio, candidate.gini
    return [
        ("* " if candidate.column == chosen else "  ") + candidate.column,
        "" if candidate.cut is None else number_text(candidate.cut),
        "  ".join(branches),
        *(f"{max(figure, 0):.4f}" for figure in figures),
    ]
