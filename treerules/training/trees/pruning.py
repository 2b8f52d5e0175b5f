"""Which splits are worth their cost. Each method gives every node a cost as a leaf."""

from statistics import NormalDist

import numpy as np

from treerules.data.table import Array
from treerules.training.trees.nodes import Nodes
from treerules.util.kernels import inlined, kernel

DEFAULT_CONFIDENCE = 0.25
# C4.5 keeps a subtree only if it is estimated to save more errors than this.
PESSIMISTIC_MARGIN = 0.1
NONE = -1


def impurities(counts: Array, criterion: str) -> Array:
    """Each node's weight times its impurity."""
    weights = counts.sum(axis=-1, keepdims=True)
    shares = counts / np.where(weights, weights, 1)
    each = 1 - shares if criterion == "gini" else -np.log2(np.where(shares > 0, shares, 1))
    return (counts * each).sum(axis=-1)  # type: ignore[no-any-return]


def estimated_errors(counts: Array, confidence: float) -> Array:
    """The upper confidence limit of each node's errors, as C4.5 approximates it."""
    rows = np.maximum(counts.sum(axis=-1), 1e-12)
    errors, z = np.maximum(rows - counts.max(axis=-1), 0), NormalDist().inv_cdf(1 - confidence)
    at_least_one = np.maximum(errors, 1)
    rate = np.minimum((at_least_one + 0.5) / rows, 1)
    upper = (rate + z**2 / (2 * rows) + z * np.sqrt(rate * (1 - rate) / rows + (z / (2 * rows)) ** 2)) / (
        1 + z**2 / rows
    )
    extra = np.where(rate < 1, upper * rows - at_least_one, np.maximum(rows - at_least_one, 0))
    with_none = rows * (1 - confidence ** (1 / rows))
    return errors + with_none + np.minimum(errors, 1) * (extra - with_none)  # type: ignore[no-any-return]


def prunable(nodes: Nodes, costs: Array, margin: float = 1e-9) -> Array:
    """The nodes that should be leaves. From the bottom up, a subtree stays only if it costs less, by the margin."""
    return _prunable(nodes.parents, costs, margin)


def critical_alphas(nodes: Nodes, costs: Array) -> Array:
    """For each split, the alpha (a leaf's cost, as a share of the root's weight) from which it is pruned away."""
    critical: Array = _weakest_links(nodes.parents, costs, nodes.reached) / nodes.counts[0].sum()
    return critical


@kernel
def _prunable(parents: Array, costs: Array, margin: float) -> Array:
    below, is_leaf = np.zeros(len(costs)), np.ones(len(costs), np.bool_)
    for node in range(len(costs) - 1, -1, -1):
        is_leaf[node] |= costs[node] <= below[node] + margin
        if node:
            below[parents[node]] += costs[node] if is_leaf[node] else below[node]
            is_leaf[parents[node]] = False
    return is_leaf


@kernel
def _weakest_links(parents: Array, costs: Array, counted: Array) -> Array:
    """Weakest-link pruning, for the whole path in one bottom-up pass.

    A split with a higher alpha than one above it is pruned along with that one, which absorbs its gain and its leaves.
    Each node keeps the splits below it that are not yet absorbed in a mergeable max-heap, keyed by alpha.
    """
    size = len(costs)
    gains, extra_leaves, critical = costs.copy(), np.full(size, -1), np.zeros(size)
    heaps, links = np.full(size, NONE), np.full((size, 2), NONE)
    for node in range(size - 1, -1, -1):
        heap = heaps[node]
        if extra_leaves[node] > 0 or heap != NONE:
            while heap != NONE and critical[heap] * extra_leaves[node] >= gains[node] * (extra_leaves[node] > 0):
                gains[node] += gains[heap]
                extra_leaves[node] += extra_leaves[heap]
                heap = _merged(links[heap, 0], links[heap, 1], critical, links)
            critical[node] = max(gains[node], 0.0) / extra_leaves[node]
            heap = _merged(heap, node, critical, links)
        if node:
            parent = parents[node]
            gains[parent] -= costs[node]
            extra_leaves[parent] += counted[node]
            heaps[parent] = _merged(heaps[parent], heap, critical, links)
    for node in range(1, size):
        critical[node] = min(critical[node], critical[parents[node]])
    return critical


@inlined
def _merged(first: int, second: int, keys: Array, links: Array) -> int:
    """Two skew heaps as one."""
    top = tail = NONE
    while first != NONE or second != NONE:
        if first == NONE or (second != NONE and keys[second] > keys[first]):
            first, second = second, first
        if tail == NONE:
            top = first
        else:
            links[tail, 0] = first
        if second == NONE:
            break
        tail, first = first, links[first, 1]
        links[tail, 1], links[tail, 0] = links[tail, 0], NONE
    return top
