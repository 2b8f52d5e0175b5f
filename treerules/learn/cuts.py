"""The best cut of a number column at one node."""

import numpy as np

from treerules.kernels import inlined, kernel
from treerules.learn.criteria import SearchSettings, purity_of_sum, term
from treerules.learn.samples import Samples, amount, sample_of
from treerules.tables.table import Array

BLOCK = 64
FEW_CLASSES = 32  # With more, bounding a block costs as much as trying its cuts.
MOVED = 4  # The rows of `sides` are left, right, the terms of each, and then the lanes of a block.
SAFETY = 1e-6  # Of a node's weight: more than any rounding error, or any tie between columns.
LANES = 4  # Class weights are added up in this many sets, so that no addition waits for the one before.


@kernel
def best_cut(
    entries: Array, first: int, last: int, samples: Samples, sides: Array, method: SearchSettings, rival: float
) -> tuple[float, int, float]:
    """Move entries from the class weights in `sides[1]` to those in `sides[0]`, trying cuts from `first` to `last`.

    Returns the best purity, the number of entries left of that cut, and the weight on its left.
    Cuts that are worse than the `rival` purity may be passed over.
    """
    labels, weights, entropy, logs = samples.labels, samples.weights, method.entropy, method.logs
    left, right, left_term, right_term = sides[0], sides[1], sides[2], sides[3]
    best, best_position, best_weight = -np.inf, 0, 0.0
    block = BLOCK if last > 2 * BLOCK and len(left) <= FEW_CLASSES else max(last, 1)
    for start in range(0, last, block):
        stop = min(start + block, last)
        if block == BLOCK and _moved_in_bulk(entries, start, stop, samples, sides, method, max(best, rival)):
            continue
        left_terms = right_terms = left_weight = right_weight = 0.0
        for label in range(len(left)):
            left_term[label], right_term[label] = term(left[label], entropy, logs), term(right[label], entropy, logs)
            left_terms += left_term[label]
            right_terms += right_term[label]
            left_weight += left[label]
            right_weight += right[label]
        tie = method.tie * (left_weight + right_weight)
        for position in range(start, stop):
            entry = entries[np.uint64(position)]
            sample = sample_of(entry)
            label, weight = labels[sample], amount(weights, sample)
            left[label] += weight
            right[label] -= weight
            gained, kept = term(left[label], entropy, logs), term(right[label], entropy, logs)
            left_terms += gained - left_term[label]
            right_terms += kept - right_term[label]
            left_term[label], right_term[label] = gained, kept
            left_weight += weight
            right_weight -= weight
            score = purity_of_sum(left_terms, left_weight, entropy, logs) + purity_of_sum(
                right_terms, right_weight, entropy, logs
            )
            is_cut = score > best + tie and position + 1 >= first and (entries[np.uint64(position + 1)] ^ entry) >> 32
            if is_cut and min(left_weight, right_weight) + tie >= method.min_weight:
                best, best_position, best_weight = score, position + 1, left_weight
    return best, best_position, best_weight


@inlined
def _moved_in_bulk(
    entries: Array, start: int, stop: int, samples: Samples, sides: Array, method: SearchSettings, rival: float
) -> bool:
    """Move a block of entries at once, if no cut inside it can reach the rival.

    A side's impurity never falls as it gains samples, so no such cut beats leaving the whole block out.
    """
    labels, weights, entropy, logs, classes = (
        samples.labels,
        samples.weights,
        method.entropy,
        method.logs,
        sides.shape[1],
    )
    for lane in range(LANES):
        for label in range(classes):
            sides[MOVED + lane, label] = 0.0
    for position in range(np.uint64(start), np.uint64(stop)):
        sample = sample_of(entries[position])
        sides[np.uint64(MOVED) + position % np.uint64(LANES), labels[sample]] += amount(weights, sample)
    left_terms = right_terms = left_weight = right_weight = moved_weight = 0.0
    for label in range(classes):
        for lane in range(1, LANES):
            sides[MOVED, label] += sides[MOVED + lane, label]
        left_terms += term(sides[0, label], entropy, logs)
        right_terms += term(sides[1, label] - sides[MOVED, label], entropy, logs)
        left_weight += sides[0, label]
        right_weight += sides[1, label] - sides[MOVED, label]
        moved_weight += sides[MOVED, label]
    bound = purity_of_sum(left_terms, left_weight, entropy, logs) + purity_of_sum(
        right_terms, right_weight, entropy, logs
    )
    if bound + moved_weight * (not entropy) + SAFETY * (left_weight + right_weight) >= rival:
        return False
    for label in range(classes):
        sides[0, label] += sides[MOVED, label]
        sides[1, label] -= sides[MOVED, label]
    return True


@inlined
def cut_range(entries: Array, shares: Array, left_needs: float, right_needs: float) -> tuple[int, int]:
    """The fewest and the most entries that a cut may leave on its left."""
    first, last = 0, len(entries)
    while first < len(entries) and (left_needs > 0 or first == 0):
        left_needs -= amount(shares, sample_of(entries[first]))
        first += 1
    while last > 0 and (right_needs > 0 or last == len(entries)):
        last -= 1
        right_needs -= amount(shares, sample_of(entries[last]))
    return first, last


@inlined
def count_cuts(entries: Array, first: int, last: int) -> int:
    cuts = 0
    for position in range(first, last + 1):
        cuts += (entries[position] ^ entries[position - 1]) >> 32 != 0
    return cuts
