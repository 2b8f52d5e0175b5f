"""Fewer and shorter rules that give every input the same decision and reason."""

from collections import Counter
from dataclasses import replace

from treerules.analysis.findings import named
from treerules.analysis.ordering import covering_rules
from treerules.analysis.redundancy import shortened
from treerules.analysis.rulelist import RuleList
from treerules.analysis.subspace import Subspace, may_gain, may_lose
from treerules.compiler.formulas import Formula, never
from treerules.compiler.masks import below_bit, lowest_bit
from treerules.compiler.neighbours import join_neighbours, joins_up
from treerules.compiler.plan import Program
from treerules.ir.conditions import And, Condition, comparisons, join
from treerules.ir.rules import Column, Expectation, Rule, RuleFile, Statement
from treerules.ir.values import Kind
from treerules.language.printer import condition_text
from treerules.language.provenance import is_learned


def simplify(program: Program) -> tuple[RuleFile, list[str]]:
    """The new file, and a line for each thing that was done. Rules that never decide are left for `check`."""
    return _Simplifier(program).run()


class _Simplifier:
    def __init__(self, program: Program) -> None:
        self.file = program.rules
        self.listed = RuleList.of(program)
        self.rules = dict(enumerate(self.file.rules))
        self.steps: list[str] = []
        self.dead = {index for index in self.rules if not self.listed.is_live(index)}
        # An undeclared column exists, and has its type, only through the rules that compare it.
        expected = [] if self.file.each(Column) else self.file.each(Expectation)
        self.needed = {name for expectation in expected for name in expectation.row}
        self.uses: Counter[str] = Counter()  # The comparisons that each needed column has left.
        self.widened: dict[int, str] = {}  # The rules whose text is behind their formula, and in which column.

    def run(self) -> tuple[RuleFile, list[str]]:
        done = -1
        while done < len(self.steps):
            done = len(self.steps)
            self._merge_neighbours()
            for index in reversed(list(self.rules)):
                self._absorb(index)
            for index in self.rules:
                self._shorten(index)
        positions = iter(range(len(self.file.rules)))
        kept = (self.rules.get(next(positions)) if isinstance(each, Rule) else each for each in self.file.statements)
        statements: tuple[Statement, ...] = tuple(filter(None, kept))
        return replace(self.file, statements=statements), self.steps

    def _merge_neighbours(self) -> None:
        """Two rules that differ in one column become one. It is spelt once, however many it takes in."""
        listed = self.listed
        self._count_uses()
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
        self._count_uses()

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
        loses_type = name in self.needed and not axis.values(mine | theirs).constants
        if loses_type or self._last_uses(self.rules[other].condition) - {name}:
            return False
        gained = Subspace(listed).where(Formula({**first.sets, name: theirs & ~mine}, first.choices))
        if not may_gain(listed, keeper, gained):
            return False
        listed.replace(keeper, Formula({**first.sets, name: mine | theirs}, first.choices))
        self.widened[keeper] = name
        self._remove(other, [keeper])
        return True

    def _absorb(self, index: int) -> None:
        """A rule goes where others that say the same already cover it."""
        listed, rule = self.listed, self.rules[index]
        others = listed.with_effect(listed.effects[index]) & below_bit(listed.last) & ~(1 << index)
        alike = listed.near(listed.formulas[index], others)
        if not alike or self._last_uses(rule.condition):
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
        condition, dropped = shortened(self.listed, index, rule.condition, not is_learned(rule), self._release)
        if dropped:
            self._rewrite(index, condition)
            self.steps += [f"dropped {condition_text(part)} from {name}" for part in dropped]

    def _release(self, part: Condition) -> bool:
        if self._last_uses(part):
            return False
        self.uses.subtract(self._uses_in(part))
        return True

    def _count_uses(self) -> None:
        self.uses = self._uses_in(And(tuple(rule.condition for rule in self.rules.values())))

    def _uses_in(self, condition: Condition) -> Counter[str]:
        """Its comparisons that give a needed column its type."""
        tests = (each for each in comparisons(condition) if each.column in self.needed) if self.needed else ()
        return Counter(each.column for each in tests if each.values or self.file.columns[each.column].kind is Kind.ANY)

    def _last_uses(self, condition: Condition) -> set[str]:
        """The columns that EXPECT could no longer name without this condition."""
        return {name for name, count in self._uses_in(condition).items() if count >= self.uses[name]}

    def _rewrite(self, index: int, condition: Condition) -> None:
        self.rules[index] = replace(self.rules[index], condition=condition)
        self.listed.replace(index, self.listed.encode(condition))

    def _remove(self, index: int, heirs: list[int]) -> None:
        gone, heir = self.rules.pop(index), self.rules[heirs[0]]
        self.uses.subtract(self._uses_in(gone.condition))
        comments = filter(None, [*gone.above, gone.beside])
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
