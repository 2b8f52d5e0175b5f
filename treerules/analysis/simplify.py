"""Fewer and shorter rules that give every input the same decision and reason."""

from dataclasses import replace
from itertools import count

from treerules.analysis.conflicts import covering_rules
from treerules.analysis.findings import named
from treerules.analysis.queries import RuleList
from treerules.analysis.redundancy import Mentions, Subspace, may_gain, may_lose, shortened
from treerules.compiler.bitsets import lowest_bit
from treerules.compiler.formulas import Formula, never
from treerules.compiler.lowering import join_neighbours, joins_up
from treerules.compiler.plan import Program
from treerules.ir.conditions import And, Condition, comparisons, join
from treerules.ir.document import Document, Rule, Statement
from treerules.language.printer import condition_text, counts_comment
from treerules.language.provenance import is_learned


def simplify(document: Document, program: Program) -> tuple[Document, list[str]]:
    """The new file, and a line for each thing that was done. Rules that never decide are left for `check`."""
    return _Simplifier(program).run(document)


class _Simplifier:
    def __init__(self, program: Program) -> None:
        self.policy, self.file = program.policy, program.rules
        self.listed = RuleList.of(program)
        self.rules = dict(enumerate(self.file.written, self.file.first_written))
        self.steps: list[str] = []
        self.dead = {index for index in self.rules if not self.listed.is_live(index)}
        self.mentions = Mentions(self.policy, self.rules.values())
        self.widened: dict[int, str] = {}  # The rules whose text is behind their formula, and in which column.

    def run(self, document: Document) -> tuple[Document, list[str]]:
        done = -1
        while done < len(self.steps):
            done = len(self.steps)
            self._merge_neighbours()
            for index in reversed(list(self.rules)):
                self._absorb(index)
            for index in self.rules:
                self._shorten(index)
        positions = count(self.file.first_written)
        kept = (self.rules.get(next(positions)) if isinstance(each, Rule) else each for each in document.statements)
        statements: tuple[Statement, ...] = tuple(filter(None, kept))
        return replace(document, statements=statements), self.steps

    def _merge_neighbours(self) -> None:
        """Two rules that differ in one column become one. It is spelt once, however many it takes in."""
        listed = self.listed
        join_neighbours(
            list(self.rules),
            lambda index: (listed.effects[index], Formula({}, listed.formulas[index].choices).key),
            lambda index: listed.formulas[index].sets,
            self._merge,
        )
        for index, name in self.widened.items():
            before, after = _around(self.rules[index].condition, name) or ([], [])
            spelt = listed.space.describe(Formula({name: listed.formulas[index].sets[name]}))
            self._rewrite(index, join(And, [*before, spelt, *after]))
        self.widened.clear()
        self.mentions = Mentions(self.policy, self.rules.values())

    def _merge(self, keeper: int, other: int, name: str) -> bool:
        listed = self.listed
        first, axis = listed.formulas[keeper], listed.space.grid.axes[name]
        mine, theirs = first.sets[name], listed.formulas[other].sets[name]
        around = _around(self.rules[keeper].condition, name)
        if around is None or self.widened.get(keeper, name) != name or {keeper, other} <= self.dead:
            return False
        if mine | theirs == axis.everything and not any(around):  # No condition would be left.
            return False
        if axis.ordered and not joins_up(axis.values(mine), axis.values(theirs)):
            return False
        if self._respelling_matters(name, mine | theirs, [keeper, other]):
            return False
        if self.mentions.last_in(self.rules[other].condition) - {name}:
            return False
        gained = Subspace(listed).where(Formula({**first.sets, name: theirs & ~mine}, first.choices))
        if not may_gain(listed, keeper, gained):
            return False
        listed.replace(keeper, Formula({**first.sets, name: mine | theirs}, first.choices))
        self.widened[keeper] = name
        self._remove(other, [keeper])
        return True

    def _respelling_matters(self, name: str, cells: int, indices: list[int]) -> bool:
        """Whether saying these cells afresh could add or lose a mention of the column that the file depends on."""
        if not self.mentions.needed:
            return False
        before = self.mentions.within(And(tuple(self.rules[index].condition for index in indices)))
        after = self.mentions.within(self.listed.space.describe(Formula({name: cells})))
        return {mention for mention in before if mention[0] == name} != after.keys()

    def _absorb(self, index: int) -> None:
        """A rule goes where others that say the same already cover it."""
        listed, rule = self.listed, self.rules[index]
        others = listed.with_effect(listed.effects[index]) & listed.written & ~(1 << index)
        alike = listed.near(listed.formulas[index], others)
        if not alike or self.mentions.last_in(rule.condition):
            return
        covering = covering_rules(listed, index, alike)
        keeps_intent = not rule.override or all(self.rules[each].override for each in covering)
        if covering and keeps_intent and may_lose(listed, index, Subspace(listed).where(listed.formulas[index])):
            self._remove(index, covering)
        elif index not in self.dead and not listed.is_live(index):  # A wider rule took its last inputs.
            self._remove(index, [lowest_bit(alike)])

    def _shorten(self, index: int) -> None:
        """A learned rule keeps its whole path, which its count of rows describes."""
        if not self.listed.is_live(index):
            return
        self.dead.discard(index)
        rule, [name] = self.rules[index], named(self.file, [index])
        in_context = not is_learned(rule.id, self.policy.meta)
        condition, dropped = shortened(self.listed, index, rule.condition, in_context, self.mentions.release)
        if dropped:
            self._rewrite(index, condition)
            self.steps += [f"dropped {condition_text(part)} from {name}" for part in dropped]

    def _rewrite(self, index: int, condition: Condition) -> None:
        self.rules[index] = replace(self.rules[index], condition=condition)
        self.listed.replace(index, self.listed.encode(condition))

    def _remove(self, index: int, heirs: list[int]) -> None:
        gone, heir = self.rules.pop(index), self.rules[heirs[0]]
        self.mentions.forget(gone.condition)
        old_counts = gone.counts and counts_comment(gone.counts._replace(is_stale=True))
        comments = filter(None, [*gone.above, gone.beside, old_counts])
        self.rules[heirs[0]] = replace(heir, above=(*heir.above, *comments))
        self.listed.replace(index, never())
        self.steps.append(f"merged {named(self.file, [index])[0]} into {', '.join(named(self.file, heirs))}")


def _around(condition: Condition, name: str) -> tuple[list[Condition], list[Condition]] | None:
    """The parts of an AND on other columns, before and after its first on this one. None if a part mixes them."""
    parts = condition.parts if isinstance(condition, And) else (condition,)
    columns = [{each.column for each in comparisons(part)} for part in parts]
    if {name} not in columns or any(name in each and len(each) > 1 for each in columns):
        return None
    others, at = [part for part, each in zip(parts, columns, strict=True) if name not in each], columns.index({name})
    return others[:at], others[at:]
