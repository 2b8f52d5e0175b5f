"""The best grouping of a column's levels into branches, from the class weights of each level."""

import numpy as np

from treerules.kernels import kernel
from treerules.learn.criteria import SearchSettings, purity_of_sum, term
from treerules.tables.table import Array

# Up to this many levels, every way of parting them in two can be tried.
MOST_EXHAUSTIVE_LEVELS = 10


@kernel
def two_groups(table: Array, sizes: Array, totals: Array, method: SearchSettings, groups: Array) -> float:
    """Write each level's branch to `groups`, and return the purity.

    For two classes the best parting follows the levels' order by class share. For more classes and
    many levels, the best of each class's order is taken.
    """
    (levels, classes), min_leaf, entropy, logs = table.shape, method.min_leaf, method.entropy, method.logs
    left, size, best = np.zeros(classes), sizes.sum(), -np.inf
    exhaustive = levels <= 2 or (levels <= MOST_EXHAUSTIVE_LEVELS and (classes > 2 or min_leaf > 1))
    moves = np.empty(2 ** (levels - 1) - 1 if exhaustive else levels - 1, np.int64)
    shares, moved = np.empty(levels), np.empty(levels, np.bool_)
    for lead in range(1 if exhaustive or classes == 2 else classes):
        if exhaustive:  # A Gray code visits every subset by moving one level at a time.
            for step in range(len(moves)):
                moves[step] = 0
                while not (step + 1) >> moves[step] & 1:
                    moves[step] += 1
        elif totals[lead] > 0 or classes == 2:
            for level in range(levels):
                shares[level] = table[level, lead] / table[level].sum()
            moves = _order(shares)[:-1]
        else:
            continue
        left[:], moved[:], left_size, best_steps = 0.0, False, 0.0, 0
        for step, level in enumerate(moves):
            moved[level] = not moved[level]
            sign = 1.0 if moved[level] else -1.0
            left_size += sign * sizes[level]
            left_terms = right_terms = left_weight = right_weight = 0.0
            for label in range(classes):
                left[label] += sign * table[level, label]
                left_terms += term(left[label], entropy, logs)
                right_terms += term(totals[label] - left[label], entropy, logs)
                left_weight += left[label]
                right_weight += totals[label] - left[label]
            score = purity_of_sum(left_terms, left_weight, entropy, logs) + purity_of_sum(
                right_terms, right_weight, entropy, logs
            )
            tie = method.tie * (left_weight + right_weight)
            is_large = (
                min_leaf <= left_size <= size - min_leaf and min(left_weight, right_weight) + tie >= method.min_weight
            )
            if is_large and score > best + tie:
                best, best_steps = score, step + 1
        if best_steps:
            groups[:levels] = 0
            for level in moves[:best_steps]:
                groups[level] ^= 1
    for level in range(levels - 1, -1, -1):  # The first level is in the first branch.
        groups[level] ^= groups[0]
    return best


@kernel
def _order(keys: Array) -> Array:
    """A stable argsort. Shell's method compiles in a fraction of the time that NumPy's takes."""
    order, gap = np.arange(len(keys)), len(keys)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for end in range(gap, len(keys)):
            at, index = end, order[end]
            while at >= gap and (keys[order[at - gap]], order[at - gap]) > (keys[index], index):
                order[at] = order[at - gap]
                at -= gap
            order[at] = index
    return order


@kernel
def many_groups(sizes: Array, min_leaf: float, ordered: bool, groups: Array) -> int:
    """Give each level a branch, and return how many there are.

    Bins that are too small join their neighbours. Such categories share one branch or, if that is
    still too small, join the largest.
    """
    count, pooled, largest = 0, 0.0, 0
    for level, size in enumerate(sizes):
        largest = level if size > sizes[largest] else largest
        if (pooled + size if ordered else size) >= min_leaf:
            groups[level] = count
            count, pooled = count + 1, 0.0 if ordered else pooled
        else:
            groups[level] = count if ordered else -1
            pooled += size
    rest = count if pooled >= min_leaf else count - 1 if ordered else groups[largest]
    for level in range(len(sizes)):
        if groups[level] in (-1, count):
            groups[level] = rest
    return count + (pooled >= min_leaf)
