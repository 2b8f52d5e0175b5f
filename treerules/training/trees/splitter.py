"""The best split of each column at each node of a level."""

import numpy as np

from treerules.data.table import Array
from treerules.training.trees.criteria import EPSILON, SearchSettings, purity, purity_of_sum, term, x_log_x
from treerules.training.trees.partitioner import MISSING_RANK, Samples, amount, sample_of
from treerules.util.kernels import StructuredItem, inlined, kernel

# `gain` and `split_info` (the entropy of the branches' weights) are multiplied by the node's weight.
# `position` counts the entries left of a cut, or the levels parted in two.
# `missing` is the branch that learned to take blanks, or -1.
SPLIT = np.dtype([("gain", "f8"), ("split_info", "f8"), ("position", "i8"), ("branches", "i4"), ("missing", "i4")])

# `levels` is 0 for a column that is cut. Any other has a row of `groups` to write each level's branch in.
LAYOUT = np.dtype([("levels", "i4"), ("groups", "i4"), ("ordered", "?"), ("optional", "?")], align=True)

BLOCK = 64  # Entries that are bounded, and perhaps skipped, together.
FEW_CLASSES = 32  # With more, bounding a block costs as much as trying its cuts.
MOVED = 4  # The rows of `sides` are left, right, the terms of each, and then the lanes of a block.
SAFETY = 1e-6  # Of a node's weight: more than any rounding error, or any tie between columns.
LANES = 4  # Independent accumulators, so that no addition waits for the one before.
# Up to this many levels, every way of parting them in two can be tried.
MOST_EXHAUSTIVE_LEVELS = 10


@kernel
def search(
    entries: Array,
    layout: Array,
    starts: Array,
    counts: Array,
    samples: Samples,
    method: SearchSettings,
    groups: Array,
    splits: Array,
) -> None:
    """Fill `splits[column, node]`, whose `branches` stays 0 where the column cannot split the node."""
    labels, weights, shares = samples.labels, samples.weights, samples.shares
    classes = counts.shape[1]
    scratch, best_so_far = np.empty((6 + LANES, classes)), np.empty(len(counts))
    blank, totals, sides = scratch[0], scratch[1], scratch[2:]
    best_so_far[:] = -np.inf  # The best purity of a cut so far, at each node.
    for column in range(len(entries)):
        levels = layout[column].levels
        table, sizes = np.empty((2, levels + 1, classes)), np.empty(levels + 1)
        for node in range(len(counts)):
            split, start, stop = splits[column, node], starts[node], starts[node + 1]
            blank[:], blank_size, blank_weight, node_weight, known = 0.0, 0.0, 0.0, 0.0, stop
            while known > start and entries[column, known - 1] >> 32 == MISSING_RANK:
                known -= 1
                sample = sample_of(entries[column, known])
                blank[labels[sample]] += amount(weights, sample)
                blank_weight += amount(weights, sample)
                blank_size += amount(shares, sample)
            # A multiway split is judged on the known values alone.
            end = known if method.multiway else stop
            if end == start or entries[column, start] >> 32 == entries[column, end - 1] >> 32:
                continue
            for label in range(classes):
                totals[label] = counts[node, label] - blank[label] * method.multiway
                node_weight += counts[node, label]
            split.missing = -1
            if levels:
                found = groups[layout[column].groups, start:stop]
                ordered = layout[column].ordered
                _group(entries[column, start:end], samples, method, ordered, totals, table, sizes, found, split)
            else:
                blanks, to_beat = 0.0 if method.multiway else blank_size, best_so_far[node]
                _cut(entries[column, start:known], samples, method, totals, blank, blanks, to_beat, sides, split)
                if method.only_best:
                    best_so_far[node] = max(best_so_far[node], split.gain)
            split.gain -= purity(totals, method)
            if method.multiway:
                whole = x_log_x(node_weight, method.logs) - x_log_x(blank_weight, method.logs)
                split.split_info = whole - split.split_info


@kernel
def _cut(
    entries: Array,
    samples: Samples,
    method: SearchSettings,
    totals: Array,
    blank: Array,
    blank_size: float,
    to_beat: float,
    sides: Array,
    split: StructuredItem,
) -> None:
    """The best cut of a number column. Its blanks are tried on each side, and then as a side by themselves."""
    split.gain, least, size = -np.inf, method.min_leaf, 0.0
    if method.release8:  # Each side needs a tenth of an average class, within limits.
        size = _size(entries, samples)
        least = max(least, min(0.1 * size / len(totals), 25.0) - EPSILON)
    for side in range(1, -1 if blank_size else 0, -1):
        weight = 0.0
        for label in range(len(totals)):
            sides[0, label] = blank[label] * (side == 0)
            sides[1, label] = totals[label] - sides[0, label]
            weight += totals[label]
        first, last = _cut_range(entries, samples.shares, least - blank_size * (1 - side), least - blank_size * side)
        score, position, left = _best_cut(entries, first, last, samples, sides, method, to_beat)
        if score > split.gain + method.tie * weight:
            split.gain, split.position, split.branches = score, position, 2
            split.missing = side if blank_size else -1
            if method.release8:  # The MDL penalty for choosing one cut among many.
                split.gain -= np.log2(_count_cuts(entries, first, last)) * weight / size
            if method.multiway:
                split.split_info = x_log_x(left, method.logs) + x_log_x(weight - left, method.logs)
    if blank_size >= method.min_leaf and _size(entries, samples) >= method.min_leaf:
        for label in range(len(totals)):
            sides[0, label] = totals[label] - blank[label]
        score = purity(sides[0], method) + purity(blank, method)
        if score > split.gain + method.tie * weight and min(sides[0].sum(), blank.sum()) >= method.min_weight:
            split.gain, split.position, split.branches, split.missing = score, len(entries), 2, 1


@inlined
def _size(entries: Array, samples: Samples) -> float:
    if not len(samples.shares):
        return float(len(entries))
    size = 0.0
    for entry in entries:
        size += samples.shares[sample_of(entry)]
    return size


@kernel
def _group(
    entries: Array,
    samples: Samples,
    method: SearchSettings,
    ordered: bool,
    totals: Array,
    tables: Array,
    sizes: Array,
    groups: Array,
    split: StructuredItem,
) -> None:
    """The best grouping of a column's levels, from their histogram. Blanks among the entries are one more level."""
    table, merged, levels, rank = tables[0], tables[1], 0, -1
    for entry in entries:
        if entry >> 32 != rank:
            table[levels], sizes[levels] = 0.0, 0.0
            groups[levels] = rank = entry >> 32
            levels += 1
        sample = sample_of(entry)
        table[levels - 1, samples.labels[sample]] += amount(samples.weights, sample)
        sizes[levels - 1] += amount(samples.shares, sample)
    if not method.multiway:
        split.gain = _two_groups(table[:levels], sizes[:levels], totals, method, groups)
        split.branches = 2 * (split.gain > -np.inf)
        split.position = levels
        split.missing = groups[levels - 1] if rank == MISSING_RANK else -1
        return
    for level in range(levels if method.min_weight else 0):  # A level that is too light counts as too small.
        sizes[level] = min(sizes[level], table[level].sum() / method.min_weight * method.min_leaf)
    if method.release8:  # Every category has its own branch, even an empty one, and two must be large enough.
        large = 0
        for size in sizes[:levels]:
            large += size >= method.min_leaf
        branches = (len(table) - 1) * (large > 1)
    else:
        branches = _many_groups(sizes[:levels], method.min_leaf, ordered, groups)
    if branches > 1:
        merged[:branches], split.branches = 0.0, branches
        for level in range(levels):
            for label in range(len(totals)):
                merged[groups[level], label] += table[level, label]
        for branch in range(branches):
            split.gain += purity(merged[branch], method)
            split.split_info += x_log_x(merged[branch].sum(), method.logs)


@kernel
def _best_cut(
    entries: Array, first: int, last: int, samples: Samples, sides: Array, method: SearchSettings, to_beat: float
) -> tuple[float, int, float]:
    """Move entries from the class weights in `sides[1]` to those in `sides[0]`, trying cuts from `first` to `last`.

    Returns the best purity, the number of entries left of that cut, and the weight on its left.
    Cuts that are worse than the purity `to_beat` may be skipped.
    """
    labels, weights, entropy, logs = samples.labels, samples.weights, method.entropy, method.logs
    left, right, left_term, right_term = sides[0], sides[1], sides[2], sides[3]
    best, best_position, best_weight = -np.inf, 0, 0.0
    block = BLOCK if last > 2 * BLOCK and len(left) <= FEW_CLASSES else max(last, 1)
    for start in range(0, last, block):
        stop = min(start + block, last)
        if block == BLOCK and _moved_in_bulk(entries, start, stop, samples, sides, method, max(best, to_beat)):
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
    entries: Array, start: int, stop: int, samples: Samples, sides: Array, method: SearchSettings, to_beat: float
) -> bool:
    """Branch and bound: move a block of entries at once, if no cut inside it can reach the purity `to_beat`.

    A side's impurity never falls as it gains samples, so no such cut beats leaving the whole block out.
    """
    labels, weights, entropy, logs = samples.labels, samples.weights, method.entropy, method.logs
    classes = sides.shape[1]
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
    if bound + moved_weight * (not entropy) + SAFETY * (left_weight + right_weight) >= to_beat:
        return False
    for label in range(classes):
        sides[0, label] += sides[MOVED, label]
        sides[1, label] -= sides[MOVED, label]
    return True


@inlined
def _cut_range(entries: Array, shares: Array, left_needs: float, right_needs: float) -> tuple[int, int]:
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
def _count_cuts(entries: Array, first: int, last: int) -> int:
    cuts = 0
    for position in range(first, last + 1):
        cuts += (entries[position] ^ entries[position - 1]) >> 32 != 0
    return cuts


@kernel
def _two_groups(table: Array, sizes: Array, totals: Array, method: SearchSettings, groups: Array) -> float:
    """Write each level's branch to `groups`, and return the purity.

    For two classes the best split is a cut in the levels sorted by class share (Breiman's theorem). For more
    classes and many levels, each class's order is tried, which is the one-vs-rest heuristic.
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
    """A stable argsort. Shellsort compiles in a fraction of the time that NumPy's takes."""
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
def _many_groups(sizes: Array, min_leaf: float, ordered: bool, groups: Array) -> int:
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
    neighbour = count - 1 if ordered else groups[largest]
    rest = count if pooled >= min_leaf else neighbour
    for level in range(len(sizes)):
        if groups[level] in (-1, count):
            groups[level] = rest
    return count + (pooled >= min_leaf)
