"""Fewer and shorter rules that give every input the same decision and reason."""

from dataclasses import replace
from itertools import count

from treerules.analysis.findings import rule_names
from treerules.analysis.queries import EncodedRules
from treerules.analysis.redundancy import ColumnUses, InputSet, may_gain, may_lose, shortened
from treerules.compiler.bitsets import lowest_bit
from treerules.compiler.formulas import Formula, never
from treerules.compiler.lowering import join_neighbours, joins_up
from treerules.compiler.plan import Program
from treerules.ir.conditions import And, Condition, comparisons, join
from treerules.ir.document import Document, Rule, Statement
from treerules.language.printer import condition_text, counts_comment
from treerules.language.provenance import is_learned
from treerules.messages import _


def simplify(document: Document, program: Program) -> tuple[Document, list[str]]:
    """The new file, and a line for each thing that was done. Rules that never decide are left for `check`."""
    return _Simplifier(program).run(document)


class _Simplifier:
    def __init__(self, program: Program) -> None:
        self.policy, self.rules = program.policy, program.rules
        self.encoded = EncodedRules.of(program)
        self.kept = dict(enumerate(self.rules.written, self.rules.first_written))
        self.steps: list[str] = []
        self.dead = {index for index in self.kept if not self.encoded.is_live(index)}
        self.uses = ColumnUses(self.policy, self.kept.values())
        self.widened: dict[int, str] = {}  # Rules whose condition is yet to be rewritten, and in which column.

    def run(self, document: Document) -> tuple[Document, list[str]]:
        done = -1
        while done < len(self.steps):
            done = len(self.steps)
            self._merge_neighbours()
            for index in reversed(list(self.kept)):
                self._absorb(index)
            for index in self.kept:
                self._shorten(index)
        positions = count(self.rules.first_written)
        kept = (self.kept.get(next(positions)) if isinstance(each, Rule) else each for each in document.statements)
        statements: tuple[Statement, ...] = tuple(filter(None, kept))
        return replace(document, statements=statements), self.steps

    def _merge_neighbours(self) -> None:
        """Two rules that differ in one column become one. Its condition is rewritten once, after all merges."""
        encoded = self.encoded
        join_neighbours(
            list(self.kept),
            lambda index: (encoded.effects[index], Formula({}, encoded.formulas[index].choices).key),
            lambda index: encoded.formulas[index].sets,
            self._merge,
        )
        for index, name in self.widened.items():
            before, after = _around(self.kept[index].condition, name) or ([], [])
            condition = encoded.space.describe(Formula({name: encoded.formulas[index].sets[name]}))
            self._rewrite(index, join(And, [*before, condition, *after]))
        self.widened.clear()
        self.uses = ColumnUses(self.policy, self.kept.values())

    def _merge(self, keeper: int, other: int, name: str) -> bool:
        encoded = self.encoded
        first, axis = encoded.formulas[keeper], encoded.space.grid.axes[name]
        mine, theirs = first.sets[name], encoded.formulas[other].sets[name]
        around = _around(self.kept[keeper].condition, name)
        if around is None or self.widened.get(keeper, name) != name or {keeper, other} <= self.dead:
            return False
        if mine | theirs == axis.everything and not any(around):  # No condition would be left.
            return False
        if axis.ordered and not joins_up(axis.values(mine), axis.values(theirs)):
            return False
        if self._rewriting_matters(name, mine | theirs, [keeper, other]):
            return False
        if self.uses.last_in(self.kept[other].condition) - {name}:
            return False
        gained = InputSet(encoded).where(Formula({**first.sets, name: theirs & ~mine}, first.choices))
        if not may_gain(encoded, keeper, gained):
            return False
        encoded.replace(keeper, Formula({**first.sets, name: mine | theirs}, first.choices))
        self.widened[keeper] = name
        self._remove(other, [keeper])
        return True

    def _rewriting_matters(self, name: str, cells: int, indices: list[int]) -> bool:
        """Whether a new condition for these cells could add or lose a use of the column that the file depends on."""
        if not self.uses.needed:
            return False
        before = self.uses.within(And(tuple(self.kept[index].condition for index in indices)))
        after = self.uses.within(self.encoded.space.describe(Formula({name: cells})))
        return {use for use in before if use[0] == name} != after.keys()

    def _absorb(self, index: int) -> None:
        """Removes a rule that others with the same effect already cover."""
        encoded, rule = self.encoded, self.kept[index]
        others = encoded.with_effect(encoded.effects[index]) & encoded.written & ~(1 << index)
        alike = encoded.near(encoded.formulas[index], others)
        if not alike or self.uses.last_in(rule.condition):
            return
        covering = encoded.covering(index, alike)
        keeps_intent = not rule.override or all(self.kept[each].override for each in covering)
        if covering and keeps_intent and may_lose(encoded, index, InputSet(encoded).where(encoded.formulas[index])):
            self._remove(index, covering)
        elif index not in self.dead and not encoded.is_live(index):  # A wider rule took its last inputs.
            self._remove(index, [lowest_bit(alike)])

    def _shorten(self, index: int) -> None:
        """A learned rule keeps its whole path, which its count of rows describes."""
        if not self.encoded.is_live(index):
            return
        self.dead.discard(index)
        rule, [name] = self.kept[index], rule_names(self.rules, [index])
        in_context = not is_learned(rule.id, self.policy.meta)
        condition, dropped = shortened(self.encoded, index, rule.condition, in_context, self.uses.release)
        if dropped:
            self._rewrite(index, condition)
            self.steps += [
                _("dropped {condition} from {rule}", condition=condition_text(part), rule=name) for part in dropped
            ]

    def _rewrite(self, index: int, condition: Condition) -> None:
        self.kept[index] = replace(self.kept[index], condition=condition)
        self.encoded.replace(index, self.encoded.encode(condition))

    def _remove(self, index: int, successors: list[int]) -> None:
        gone, successor = self.kept.pop(index), self.kept[successors[0]]
        self.uses.forget(gone.condition)
        old_counts = gone.counts and counts_comment(gone.counts._replace(is_stale=True))
        comments = filter(None, [*gone.above, gone.beside, old_counts])
        self.kept[successors[0]] = replace(successor, above=(*successor.above, *comments))
        self.encoded.replace(index, never())
        name, *others = rule_names(self.rules, [index, *successors])
        self.steps.append(_("merged {rule} into {others}", rule=name, others=", ".join(others)))


def _around(condition: Condition, name: str) -> tuple[list[Condition], list[Condition]] | None:
    """The parts of an AND on other columns, before and after its first on this one. None if a part mixes them."""
    parts = condition.parts if isinstance(condition, And) else (condition,)
    columns = [{each.column for each in comparisons(part)} for part in parts]
    if {name} not in columns or any(name in each and len(each) > 1 for each in columns):
        return None
    others, at = [part for part, each in zip(parts, columns, strict=True) if name not in each], columns.index({name})
    return others[:at], others[at:]
