"""What strains an engine: awkward text, and large rule files with rows for them."""

import math
from functools import cache
from random import Random

from strategies import AWKWARD

import treerules
from treerules.compiler.lowering import lower
from treerules.ir.document import Column, Decision
from treerules.ir.sets import Numbers
from treerules.ir.tree import Node, Tree
from treerules.ir.values import Kind

TEXTS = [*AWKWARD, "\\'", "$(x)", "a;b", "&x", ":x", "?", "%s", "%(x)s", "\x1a", "\U000e0041", "😁", "{% endraw %}"]
NAMES = ["年龄", "月收入", "负债率", "逾期次数", "inquiries", "utilisation"]


def lowered(nodes, names):
    columns = {name: Column(name, Kind.NUMBER) for name in names}
    return treerules.RuleSet(lower(Tree(tuple(nodes), columns, Decision("结果", Kind.TEXT))))


def split(column, cut, low, high):
    return Node("批准", (), column, ((Numbers((cut,), lowest=True), low), (Numbers((cut,)), high)))


@cache
def bushy_tree(leaves=2000):
    """One rule for each leaf, and a row inside each."""
    random = Random(0)
    boxes, nodes, rows = [dict.fromkeys(NAMES, (0, 1000))], [], []
    for box in boxes:
        if len(nodes) < leaves - 1:
            name = random.choice([name for name in NAMES if box[name][1] - box[name][0] > 20])
            low, high = box[name]
            cut = round(low + (high - low) * random.uniform(0.3, 0.7), 1)
            nodes.append(split(name, cut, len(boxes), len(boxes) + 1))
            boxes += [box | {name: (low, cut)}, box | {name: (cut, high)}]
        else:
            nodes.append(Node(["批准", "拒绝"][len(nodes) % 2]))
            rows.append({name: float(high) for name, (_, high) in box.items()})
    return lowered(nodes, NAMES), with_blanks(rows)


@cache
def deep_tree(depth=200):
    """Each split has a leaf on one side, now the low one and now the high one."""
    nodes, rows, row = [], [], dict.fromkeys(NAMES, 0.0)
    for level in range(depth):
        name, leaf, rest = NAMES[level % len(NAMES)], 2 * level + 1, 2 * level + 2
        cut = (depth - level + 0.5) * (-1) ** (level // len(NAMES))
        nodes += [split(name, cut, *((rest, leaf) if cut > 0 else (leaf, rest))), Node(["批准", "拒绝"][level % 2])]
        rows += [row | {name: cut + step} for step in (-0.25, 0, 0.25)]
    return lowered([*nodes, Node("人工审核")], NAMES), with_blanks(rows)


@cache
def knock_outs(size=2000):
    """Unrelated rules, which have no tree shape."""
    random, names = Random(0), [f"c{number}" for number in range(80)]
    limits = [dict.fromkeys(random.sample(names, 2), 5000 - number) for number in range(size)]
    lines = [
        f"IF {' AND '.join(f'{name}>{limit}' for name, limit in each.items())} THEN no{number % 3}"
        for number, each in enumerate(limits)
    ]
    rows = [dict.fromkeys(names, 0.0) | {name: limit + 0.5 for name, limit in each.items()} for each in limits[::5]]
    return treerules.parse("\n".join([*lines, "ELSE yes"])), with_blanks(rows)


def with_blanks(rows):
    random = Random(0)
    return rows + [row | {random.choice(list(row)): random.choice([None, math.nan])} for row in rows[::5]]
