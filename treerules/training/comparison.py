"""The algorithms side by side, on the same folds."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from treerules.compiler.lowering import lower
from treerules.ir.document import Rule
from treerules.ir.tree import Tree
from treerules.training.problem import TableProblem
from treerules.training.settings import Settings
from treerules.training.summary import cross_validated, figures_of

TOP_LEVELS = 2


@dataclass(frozen=True)
class Contender:
    figures: dict[str, float | None]  # On the held-out rows of all folds together.
    rules: float
    depth: float
    root: str | None  # The column that the first split is most often on.
    same_root: float  # The share of folds that start with it.
    top_overlap: float  # How far two folds' columns in the top two levels agree, from 0 to 1, on average.


def contend(problem: TableProblem, settings: Settings, folds: int) -> Contender:
    problem = problem.with_settings(settings.with_categorical(problem.task.settings.categorical))
    tallies, trees = [], []
    for model, held in cross_validated(problem, folds):
        tallies.append(model.tally(held))
        trees.append(model.tree)
    levels = list(map(_columns_by_level, trees))
    tops = [set().union(*each[:TOP_LEVELS]) for each in levels]
    [(root, count)] = Counter(tree.nodes[0].column for tree in trees).most_common(1)
    return Contender(
        figures_of(sum(tallies[1:], tallies[0]), model),
        fmean(len(lower(tree).each(Rule)) for tree in trees),
        fmean(map(len, levels)),
        root,
        count / len(trees),
        fmean(
            len(first & second) / len(first | second) if first | second else 1
            for first, second in combinations(tops, 2)
        ),
    )


def _columns_by_level(tree: Tree) -> list[set[str]]:
    levels, nodes = [], [tree.nodes[0]]
    while columns := {node.column for node in nodes if node.column}:
        levels.append(columns)
        nodes = [tree.nodes[child] for node in nodes for _, child in node.branches]
    return levels
