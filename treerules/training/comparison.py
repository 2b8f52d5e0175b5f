"""The algorithms side by side, on the same folds."""

from collections import Counter
from itertools import combinations
from statistics import fmean

from treerules.compiler.lowering import lower
from treerules.ir.document import Rule
from treerules.ir.tree import Tree
from treerules.messages import N_
from treerules.training.settings import Settings
from treerules.training.summary import cross_validated, figures_of
from treerules.training.task import MemoryData

TOP_LEVELS = 2


def compared_figures(labelled: MemoryData, settings: Settings, folds: int) -> dict[str, object]:
    """One algorithm's row of the comparison. Accuracy and the like are on the held-out rows of all folds together."""
    labelled = labelled.with_settings(settings.with_categorical(labelled.task.settings.categorical))
    confusions, trees = [], []
    for model, held in cross_validated(labelled, folds):
        confusions.append(model.confusion(held))
        trees.append(model.tree)
    levels = list(map(_columns_by_level, trees))
    tops = [set().union(*each[:TOP_LEVELS]) for each in levels]
    [(root, count)] = Counter(tree.nodes[0].column for tree in trees).most_common(1)
    overlaps = (len(one & other) / len(one | other) if one | other else 1 for one, other in combinations(tops, 2))
    return {
        **figures_of(sum(confusions[1:], confusions[0]), model),
        N_("rules"): fmean(len(lower(tree).each(Rule)) for tree in trees),
        N_("depth"): fmean(map(len, levels)),
        N_("root"): root,  # The column that the first split is most often on.
        N_("same root"): count / len(trees),  # The share of folds that start with it.
        N_("top overlap"): fmean(overlaps),  # The Jaccard index of two folds' columns in the top levels.
    }


def _columns_by_level(tree: Tree) -> list[set[str]]:
    levels, nodes = [], [tree.nodes[0]]
    while columns := {node.column for node in nodes if node.column}:
        levels.append(columns)
        nodes = [tree.nodes[child] for node in nodes for _, child in node.branches]
    return levels
