"""Some inputs, and whether a rule can gain or lose them without harm."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from treerules.analysis.findings import named
from treerules.analysis.queries import RuleList, filled
from treerules.analysis.solver import Box, Claim, RuleMask
from treerules.analysis.space import possible_cells
from treerules.compiler.bitsets import above_bit, below_bit, bits_of
from treerules.compiler.formulas import Formula, all_of, any_of, negation
from treerules.ir.conditions import BLANK_TESTS, And, Comparison, Condition, Not, Or, comparisons, join
from treerules.ir.diagnostics import Diagnostic
from treerules.ir.document import Rule
from treerules.ir.policy import Policy
from treerules.ir.values import BLANK_WORDS, Kind
from treerules.language.printer import condition_text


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
    def near(self) -> RuleMask:
        return self.listed.near(self.formula, self.outer.near if self.outer else -1)

    @cached_property
    def claims(self) -> list[Claim]:
        return [*self.outer.claims, self.listed.space.solver.claim(self.formula)] if self.outer else []

    def exist(self) -> bool:
        return not self.is_void and (self.is_box or self.listed.space.solver.possible(self.claims))

    def plainly_meet(self, rules: RuleMask) -> bool:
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


# A column, and what a comparison does for it: "read", "blank", "type", or a word such as NA that it keeps as text.
Mention = tuple[str, str]


class Mentions:
    """Counts them, so that the last of each kind is kept.

    The guard checks a column only while a rule reads it, and lets a blank in only while a rule tests for one.
    An undeclared column that EXPECT names exists, and has its type, only through the rules that compare it.
    """

    def __init__(self, policy: Policy, rules: Iterable[Rule]) -> None:
        file = policy.main
        self._columns = file.columns
        self.needed: set[Mention] = set()
        if not file.is_declared:
            self.needed = {(name, "type") for expectation in policy.expectations for name in expectation.row}
        elif not file.continues:
            self.needed = {(each.column, "read") for each in file.violations}
            self.needed |= {(name, "blank") for name, column in file.columns.items() if not column.optional}
        for name, column in file.inputs.items():
            self.needed |= {
                (name, word) for word in BLANK_WORDS if word in column.compared_with.difference(column.known)
            }
        self._left = self.within(And(tuple(rule.condition for rule in rules)))

    def within(self, condition: Condition) -> Counter[Mention]:
        found: list[Mention] = []
        for each in comparisons(condition) if self.needed else ():
            found.append((each.column, "read"))
            found += [(each.column, word) for word in BLANK_WORDS if word in each.values]
            if each.operator in BLANK_TESTS:
                found.append((each.column, "blank"))
            if each.values or self._columns[each.column].kind is Kind.ANY:
                found.append((each.column, "type"))
        return Counter(filter(self.needed.__contains__, found))

    def last_in(self, condition: Condition) -> set[str]:
        """The columns that would lose a needed mention without this condition."""
        return {mention[0] for mention, count in self.within(condition).items() if count >= self._left[mention]}

    def release(self, condition: Condition) -> bool:
        """Count the condition as gone, unless it is needed."""
        if self.last_in(condition):
            return False
        self.forget(condition)
        return True

    def forget(self, condition: Condition) -> None:
        self._left.subtract(self.within(condition))


def idle_rule(listed: RuleList, index: int, dead: RuleMask) -> Iterator[Diagnostic]:
    """A rule whose inputs would all get the same decision and reason from later ones."""
    later = listed.later(index) & ~dead
    alike = later & listed.with_effect(listed.effects[index])
    if alike and not listed.falls_otherwise(index, listed.reaches(index), later):
        witness = listed.witness(index) or {}
        heir = listed.first_match(witness, above_bit(index))
        names = named(listed.file, [index, heir])
        message = f"{names[0]} changes nothing: without it, later rules such as {names[1]} decide the same"
        yield Diagnostic(
            "redundant", listed.file.rules[index].range, message, example=listed.space.row(witness), rules=names
        )


def idle_conditions(listed: RuleList, index: int, in_context: bool, mentions: Mentions) -> Iterator[Diagnostic]:
    """Parts of a rule that could all be dropped together."""
    names = named(listed.file, [index])
    for part in shortened(listed, index, listed.file.rules[index].condition, in_context, mentions.release)[1]:
        message = f"{condition_text(part)} changes nothing in {names[0]}"
        yield Diagnostic("redundant", next(comparisons(part)).range, message, rules=names)


def shortened(
    listed: RuleList,
    index: int,
    condition: Condition,
    in_context: bool,
    release: Callable[[Condition], bool],
) -> tuple[Condition, list[Condition]]:
    """The rule's condition without its needless parts, and those parts. `release` has the last word on each.

    Without `in_context`, a part is needless only if its loss leaves the rule matching the very same inputs.
    """
    if not in_context and listed.is_tersely_spelt(index, condition):
        return condition, []
    shortener, done = _Shortener(listed, index, in_context, release), -1
    while done < len(shortener.dropped):
        done = len(shortener.dropped)
        condition = shortener.condition(condition, Subspace(listed), negated=False)
    return condition, shortener.dropped


class _Shortener:
    """A part matters only where the rule hangs on it: where the others of its AND hold, or those of its OR do not.

    Parts are taken half against half, so that finding these inputs for all of them takes no quadratic time.
    """

    def __init__(self, listed: RuleList, index: int, in_context: bool, release: Callable[[Condition], bool]) -> None:
        self.listed, self.index, self.in_context, self.release = listed, index, in_context, release
        self.dropped: list[Condition] = []
        self._edited: Claim | None = None  # That the rule matches, once that has changed.
        self._near_gains: RuleMask = 0  # The earlier rules that are near what has changed.

    def condition(self, condition: Condition, hanging: Subspace, negated: bool) -> Condition:
        """`hanging` are the inputs on which the rule matches just when this condition, or its NOT, holds."""
        if isinstance(condition, Comparison):
            return condition
        if isinstance(condition, Not):
            part = self.condition(condition.part, hanging, not negated)
            return part.part if isinstance(part, Not) else Not(part)
        every = isinstance(condition, And) != negated
        junction = _Junction(self.listed, every, negated)

        def unless_needless(part: Condition, inputs: Subspace, alone: bool) -> Condition | None:
            if alone or not self._drop(part, inputs.where(junction.settled_by(part)), gains=every):
                return part
            return None

        parts = junction.revised(condition.parts, hanging, unless_needless)
        if not all(isinstance(part, Comparison) for part in parts):
            parts = junction.revised(parts, hanging, lambda part, inputs, _: self.condition(part, inputs, negated))
        return join(And if isinstance(condition, And) else Or, parts)

    def _drop(self, part: Condition, changed: Subspace, gains: bool) -> bool:
        """`changed` are the inputs that the rule would gain, or lose, without the part."""
        listed, index, solver = self.listed, self.index, self.listed.space.solver
        if changed.is_void or not self.in_context:
            return not changed.exist() and self._release(part)
        if not (may_gain if gains else may_lose)(listed, index, changed):
            return False
        matches, moves = self._edited or listed.matches(index), solver.all(changed.claims)
        edited = solver.any([matches, moves]) if gains else solver.all([matches, -moves])
        earlier = self._near_gains | listed.earlier(index)
        still_decides = gains or solver.possible([edited, *listed.matching.none(earlier)])
        if not (still_decides and self._release(part)):
            return False
        self._edited = edited
        self._near_gains |= changed.near & below_bit(index)
        return True

    def _release(self, part: Condition) -> bool:
        if released := self.release(part):
            self.dropped.append(part)
        return released


class _Junction:
    """The parts of an AND, if `every`, or else of an OR. With `negated`, each part stands for its NOT."""

    def __init__(self, listed: RuleList, every: bool, negated: bool) -> None:
        self.listed, self.every, self.negated = listed, every, negated

    def settled_by(self, part: Condition) -> Formula[int]:
        """Where this part settles the whole, whatever the others say."""
        return negation(self._holds(part)) if self.every else self._holds(part)

    def revised(
        self,
        parts: Sequence[Condition],
        hanging: Subspace,
        revise: Callable[[Condition, Subspace, bool], Condition | None],
        alone: bool = True,
    ) -> list[Condition]:
        """Each part, from the last, revised given the inputs that hang on it, and whether it is the only one left."""
        if len(parts) == 1:
            return list(filter(None, [revise(parts[0], hanging, alone)]))
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        second = self.revised(second, hanging.where(self._left_open_by(first)), revise, alone=False)
        return self.revised(first, hanging.where(self._left_open_by(second)), revise, alone and not second) + second

    def _holds(self, part: Condition) -> Formula[int]:
        return self.listed.encode(Not(part) if self.negated else part)

    def _left_open_by(self, parts: Sequence[Condition]) -> Formula[int]:
        formulas = map(self._holds, parts)
        return all_of(formulas) if self.every else negation(any_of(formulas))
