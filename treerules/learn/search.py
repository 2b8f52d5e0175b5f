"""The best split of each column at each node of a level."""

import numpy as np

from treerules.kernels import Record, inlined, kernel
from treerules.learn.criteria import NOTHING, SearchSettings, purity, x_log_x
from treerules.learn.cuts import LANES, best_cut, count_cuts, cut_range
from treerules.learn.groups import many_groups, two_groups
from treerules.learn.samples import MISSING_RANK, Samples, amount, sample_of
from treerules.tables.table import Array

# `gain` and `spread` (the entropy of the branches' weights) are multiplied by the node's weight.
# `position` counts the entries left of a cut, or the levels parted in two.
# `missing` is the branch that learned to take blanks, or -1.
SPLIT = np.dtype([("gain", "f8"), ("spread", "f8"), ("position", "i8"), ("branches", "i4"), ("missing", "i4")])

# `levels` is 0 for a column that is cut. Any other has a row of `groups` to write each level's branch in.
LAYOUT = np.dtype([("levels", "i4"), ("groups", "i4"), ("ordered", "?"), ("optional", "?")], align=True)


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
    scratch, rivals = np.empty((6 + LANES, classes)), np.empty(len(counts))
    blank, totals, sides = scratch[0], scratch[1], scratch[2:]
    rivals[:] = -np.inf  # The best purity of a cut so far, at each node.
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
                riding = 0.0 if method.multiway else blank_size
                _cut(entries[column, start:known], samples, method, totals, blank, riding, rivals[node], sides, split)
                if method.only_best:
                    rivals[node] = max(rivals[node], split.gain)
            split.gain -= purity(totals, method)
            if method.multiway:
                split.spread = x_log_x(node_weight, method.logs) - x_log_x(blank_weight, method.logs) - split.spread


@kernel
def _cut(
    entries: Array,
    samples: Samples,
    method: SearchSettings,
    totals: Array,
    blank: Array,
    riding: float,
    rival: float,
    sides: Array,
    split: Record,
) -> None:
    """`riding` is the size of the blanks that must go with one side. They may also be a side by themselves."""
    split.gain, least, size = -np.inf, method.min_leaf, 0.0
    if method.release8:  # Each side needs a tenth of an average class, within limits.
        size = _size(entries, samples)
        least = max(least, min(0.1 * size / len(totals), 25.0) - NOTHING)
    for side in range(1, -1 if riding else 0, -1):
        weight = 0.0
        for label in range(len(totals)):
            sides[0, label] = blank[label] * (side == 0)
            sides[1, label] = totals[label] - sides[0, label]
            weight += totals[label]
        first, last = cut_range(entries, samples.shares, least - riding * (1 - side), least - riding * side)
        score, position, left = best_cut(entries, first, last, samples, sides, method, rival)
        if score > split.gain + method.tie * weight:
            split.gain, split.position, split.branches = score, position, 2
            split.missing = side if riding else -1
            if method.release8:  # The price of naming one cut among many.
                split.gain -= np.log2(count_cuts(entries, first, last)) * weight / size
            if method.multiway:
                split.spread = x_log_x(left, method.logs) + x_log_x(weight - left, method.logs)
    if riding >= method.min_leaf and _size(entries, samples) >= method.min_leaf:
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
    split: Record,
) -> None:
    """Blanks among the entries are one more level."""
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
        split.gain = two_groups(table[:levels], sizes[:levels], totals, method, groups)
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
        branches = many_groups(sizes[:levels], method.min_leaf, ordered, groups)
    if branches > 1:
        merged[:branches], split.branches = 0.0, branches
        for level in range(levels):
            for label in range(len(totals)):
                merged[groups[level], label] += table[level, label]
        for branch in range(branches):
            split.gain += purity(merged[branch], method)
            split.spread += x_log_x(merged[branch].sum(), method.logs)
