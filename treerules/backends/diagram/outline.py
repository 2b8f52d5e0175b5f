"""What a picture of the decision logic shows: labelled nodes, cut to a size that can be read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

from treerules.backends.diagram.text_tree import Branch, tree_of
from treerules.backends.prose import Wording, plain
from treerules.backends.rendering import template
from treerules.compiler.decompiling import decompile
from treerules.compiler.plan import Program
from treerules.errors import OptionError
from treerules.ir.policy import Rules
from treerules.ir.values import Kind, Value
from treerules.messages import _, option

MOST_LEAVES = 80
MOST_DEPTH = 16
SHOWN_DECISIONS = 3


class Colour(NamedTuple):
    strong: str
    pale: str


GREY = Colour("#7b8794", "#eceff2")
BLUE = Colour("#2f6fb0", "#dcebf9")
ORANGE = Colour("#d1691c", "#fde6d2")
_NEUTRAL = [
    Colour("#8a5cb8", "#ece2f6"),
    Colour("#2a8f7d", "#d7f0eb"),
    Colour("#9a8514", "#f6f0c8"),
    Colour("#b8527c", "#f8e0ea"),
]
# Blue is for a decision that is clearly favourable, and orange for one clearly adverse. 是, yes or 1 could be either.
_ADVERSE = re.compile(r"(?i)(自动|直接)?(拒绝|违约|[不未]予?(通过|批准))$|(reject|refus|declin|den[yi])\w*$|bad$")
_FAVOURABLE = re.compile(r"(?i)(自动|直接|予以)?(批准|通过|正常)$|(approv|accept)\w*$|good$")
_SCALE = ["#eef5fc", "#d3e5f6", "#b3d1ee", "#8fbae3"]


@dataclass
class OutlineNode:
    """A test or, if it has a colour, a leaf: a decision, or a summary of the rules that were cut off."""

    label: str
    detail: str = ""
    colour: Colour | None = None
    is_cut: bool = False
    parent: int | None = None
    depth: int = 0


@dataclass
class Outline:
    """The nodes are in pre-order."""

    title: str
    nodes: list[OutlineNode] = field(default_factory=list)

    def to_dot(self) -> str:
        return template("logic.dot").render(title=self.title, nodes=self.nodes)

    def lines(self) -> list[str]:
        """As indented text, where there can be no picture."""
        lines: list[str] = []
        for node in self.nodes:
            text = f"{node.label} ({node.detail})" if node.detail else node.label
            lines += [f"{lines.pop()} → {text}" if node.colour else "    " * node.depth + text]
        return lines


def outline_of(
    program: Program,
    wording: Wording,
    rows_by_leaf: Sequence[int] | None = None,
    max_depth: int | None = None,
    most_leaves: int = MOST_LEAVES,
    most_depth: int = MOST_DEPTH,
) -> Outline:
    """With no `max_depth`, it goes as deep as it can within the other two limits."""
    if max_depth is not None and (not isinstance(max_depth, int) or max_depth < 1):
        message = _("{option} must be a whole number of at least 1, not {value!r}")
        raise OptionError(message.format(option=option("max_depth"), value=max_depth))
    root = tree_of(program, rows_by_leaf)
    labels = _Labels(program.rules, wording, counted=rows_by_leaf is not None)
    depth = max_depth or _fitting_depth(root, most_leaves, most_depth)
    outline = Outline(plain(program.policy.meta.get("title", wording.words.TITLE)), [labels.root(root)])
    stack: list[tuple[OutlineNode, Sequence[Branch]]] = []

    def open_branches(parent: Branch, at: int) -> None:
        all_fit = max_depth or len(parent.branches) <= most_leaves
        shown = parent.branches if all_fit else parent.branches[: most_leaves - 1]
        opened = [(labels.test(each, parent), [each]) for each in shown]
        if rest := parent.branches[len(shown) :]:
            opened.append((OutlineNode(wording.words.OTHERWISE, labels.rows(rest)), list(rest)))
        for node, branches in reversed(opened):
            node.parent, node.depth = at, outline.nodes[at].depth + 1
            stack.append((node, branches))

    open_branches(root, 0)
    while stack:
        node, branches = stack.pop()
        outline.nodes.append(node)
        if len(branches) == 1 and branches[0].branches and node.depth < depth:
            open_branches(branches[0], len(outline.nodes) - 1)
        else:
            leaf = labels.leaf(branches)
            leaf.parent, leaf.depth = len(outline.nodes) - 1, node.depth + 1
            outline.nodes.append(leaf)
    return outline


def _fitting_depth(root: Branch, most_leaves: int, most_depth: int) -> int:
    depth, ends = 1, root.branches
    while depth < most_depth:
        ends = [each for branch in ends for each in branch.branches or [branch]]
        if len(ends) > most_leaves:
            break
        depth += 1
    return depth


def _leaves_below(branches: Sequence[Branch]) -> Iterator[Branch]:
    stack = list(branches)
    while stack:
        branch = stack.pop()
        stack += branch.branches
        if not branch.branches:
            yield branch


class _Labels:
    def __init__(self, rules: Rules, wording: Wording, counted: bool) -> None:
        self.rules, self.words, self.wording, self.counted = rules, wording.words, wording, counted
        self.colours = colours_of(self.rules)

    def rows(self, branches: Sequence[Branch]) -> str:
        return str(self.words.rows(sum(each.rows for each in branches))) if self.counted else ""

    def root(self, root: Branch) -> OutlineNode:
        return OutlineNode(self.words.START, self.rows([root]))

    def test(self, branch: Branch, parent: Branch) -> OutlineNode:
        if branch.is_guard:
            return OutlineNode(self.words.UNEXPECTED, self.rows([branch]))
        if branch.test.always:
            return OutlineNode(
                self.words.OTHERWISE if len(parent.branches) > 1 else self.words.ALWAYS, self.rows([branch])
            )
        text = self.wording.in_one_line(decompile(branch.test, self.rules.columns), brief=True)
        follows = parent.in_order and branch is not parent.branches[0]
        return OutlineNode(self.words.failing_that(text) if follows else text, self.rows([branch]))

    def leaf(self, branches: Sequence[Branch]) -> OutlineNode:
        leaves = list(_leaves_below(branches))
        indices = sorted({leaf.first_verdict for leaf in leaves})
        verdicts = [self.rules.verdicts[index] for index in indices]
        if len(branches) == 1 and not branches[0].branches:
            decision, rule = verdicts[0][:2]
            return OutlineNode(
                self.wording.outcome(decision, self.rules.decision), plain(rule or ""), self.colours[decision]
            )
        counts = Counter(each.decision for each in verdicts)
        details = [f"{self.wording.outcome(each, self.rules.decision)}×{count}" for each, count in counts.most_common()]
        details = details if len(counts) <= SHOWN_DECISIONS else []
        if undecided := sum(each.rows for each in branches) - sum(leaf.rows for leaf in leaves):
            details.insert(0, f"{self.words.UNDECIDED_LABEL} {self.words.rows(undecided)}")
        is_run = 1 < len(indices) == indices[-1] - indices[0] + 1
        label = plain(f"{verdicts[0].rule} – {verdicts[-1].rule}") if is_run else self.words.more_rules(len(verdicts))
        return OutlineNode(label, ", ".join(details), GREY, is_cut=True)


def colours_of(rules: Rules) -> dict[Value | None, Colour]:
    """Scores run from light to dark."""
    decisions = sorted(rules.outcomes)
    colours: dict[Value | None, Colour] = {None: GREY}
    if rules.outcome_kind is Kind.NUMBER:
        shades = (_SCALE[at * len(_SCALE) // len(decisions)] for at in range(len(decisions)))
        return colours | {each: Colour(BLUE.strong, shade) for each, shade in zip(decisions, shades, strict=True)}
    for words, colour in (_FAVOURABLE, BLUE), (_ADVERSE, ORANGE):
        colours |= dict.fromkeys([each for each in decisions if words.match(str(each))][:1], colour)
    free = cycle([each for each in (*_NEUTRAL, BLUE, ORANGE) if each not in colours.values()])
    return colours | {each: next(free) for each in decisions if each not in colours}


def to_dot(
    program: Program, data: Sequence[int] | None = None, max_depth: int | None = None, lang: str | None = None
) -> str:
    """`data` has the rows that end at each leaf of the plan."""
    return outline_of(program, Wording(program.rules, lang), data, max_depth).to_dot()
