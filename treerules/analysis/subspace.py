"""Some inputs, and whether a rule can gain or lose them without harm."""

from dataclasses import dataclass, field
from functools import cached_property

from treerules.analysis.rulelist import RuleList, filled
from treerules.analysis.solver import Box, Claim
from treerules.analysis.space import possible_cells
from treerules.analysis.unions import Rules
from treerules.compiler.formulas import Formula
from treerules.compiler.masks import above_bit, below_bit, bits_of


@dataclass
class Subspace:
    """Every input, or those of the `outer` ones on which a formula holds. The solver hears of them only if it must."""

    listed: RuleList
    outer: "Subspace | None" = None
    formula: Formula[int] = field(default_factory=lambda: Formula({}))
    box: Box = field(default_factory=dict)  # They lie within it.
    is_box: bool = True  # Whether they plainly fill it.
    is_void: bool = False  # Whether there are plainly none.

    def where(self, formula: Formula[int]) -> "Subspace":
        everything = self.listed.space.everything
        sets = {name: cells & self.box.get(name, everything[name]) for name, cells in formula.sets.items()}
        is_void = self.is_void or formula.never or not all(sets.values())
        return Subspace(self.listed, self, formula, {**self.box, **sets}, self.is_box and not formula.choices, is_void)

    @cached_property
    def near(self) -> Rules:
        return self.listed.near(self.formula, self.outer.near if self.outer else -1)

    @cached_property
    def claims(self) -> list[Claim]:
        return [*self.outer.claims, self.listed.space.solver.claim(self.formula)] if self.outer else []

    def exist(self) -> bool:
        return not self.is_void and (self.is_box or self.listed.space.solver.possible(self.claims))

    def plainly_meet(self, rules: Rules) -> bool:
        """Whether they are a box that meets the box of one of these rules."""
        formulas = (self.listed.formulas[each] for each in bits_of(rules & self.near))
        meeting = (not formula.choices and possible_cells(formula, self.box) for formula in formulas)
        return self.is_box and not self.is_void and any(meeting)


def may_gain(listed: RuleList, index: int, inputs: Subspace) -> bool:
    """Whether the rule could match these inputs too, changing no decision or reason and making no new conflict."""
    unmarked = below_bit(index) & ~listed.overriding
    unmarked |= 0 if listed.file.rules[index].override else below_bit(listed.last) & ~below_bit(index)
    rivals = listed.rivals(index, filled(inputs.near) & unmarked)
    if inputs.plainly_meet(rivals) or not may_lose(listed, index, inputs):
        return False
    return not (rivals and listed.space.solver.possible([*inputs.claims, listed.matching.any(rivals)]))


def may_lose(listed: RuleList, index: int, inputs: Subspace) -> bool:
    """Whether other rules would give these inputs what this rule does, where they reach it."""
    earlier, later = inputs.near & below_bit(index), inputs.near & above_bit(index)
    if not earlier and inputs.plainly_meet(later & -later & ~listed.with_effect(listed.effects[index])):
        return False
    return not listed.falls_otherwise(index, [*inputs.claims, *listed.matching.none(filled(earlier))], filled(later))
