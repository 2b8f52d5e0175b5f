"""A column that gives the outcome away, such as the amount recovered after a default."""

import numpy as np

from treerules.learn.nodes import LEAF, Nodes
from treerules.learn.trees import Census

FEWEST_ROWS = 100
FEWEST_ROWS_PER_BRANCH = 10  # Smaller branches can be pure by chance.
MOST_ERRORS_LEFT = 0.03
# Or else one branch is this pure, and holds half of the rarer of two classes, in this many rows.
PURE = 0.995
FEWEST_PURE_ROWS = 50


def root_gives_outcome_away(nodes: Nodes, census: Census) -> bool:
    """Judged by the splits at the top of the tree that are on the root's column."""
    branches = nodes.leaves_of(nodes.columns != nodes.columns[0])
    branches = branches[census.rows[branches] > 0]
    if nodes.columns[0] == LEAF or census.rows[0] < max(FEWEST_ROWS, FEWEST_ROWS_PER_BRANCH * len(branches)):
        return False
    totals, counts = census.counts[0], census.counts[branches]
    if totals.sum() - counts.max(axis=1).sum() <= MOST_ERRORS_LEFT * (totals.sum() - totals.max()):
        return True
    rare = counts[:, totals.argmin()]
    is_telling = (rare >= PURE * counts.sum(axis=1)) & (rare >= totals.min() / 2)
    return len(totals) == 2 and bool(np.any(is_telling & (census.rows[branches] >= FEWEST_PURE_ROWS)))
