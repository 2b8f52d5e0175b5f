"""Rules and conditions that can be removed without changing any decision or reason."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from treerules.analysis.findings import rule_names
from treerules.analysis.queries import EncodedRules, without_holes
from treerules.analysis.solver import Cube, RuleMask, SatLiteral
from treerules.analysis.space import possible_cells
from treerules.compiler.bitsets import above_bit, below_bit, bits_of
from treerules.compiler.formulas import Formula, all_of, any_of, negation
from treerules.ir.conditions import BLANK_TESTS, And, Comparison, Condition, Not, Or, comparisons, join
from treerules.ir.diagnostics import Diagnostic
from treerules.ir.document import Rule
from treerules.ir.policy import Policy
from treerules.ir.values import BLANK_WORDS, Kind
from treerules.language.printer import condition_text
from treerules.messages import _

# A column, and how a comparison uses it: "read", "blank", "type", or a word such as NA that it keeps as text.
ColumnUse = tuple[str, str]


@dataclass
class InputSet:
    """Every input, or those of `outer` on which a formula holds. It is encoded for the solver only when needed."""

    encoded: EncodedRules
    outer: "InputSet | None" = None
    formula: Formula[int] = field(default_factory=lambda: Formula({}))
    cube: Cube = field(default_factory=dict)  # A bounding box.
    is_cube: bool = True  # Whether the set is known to fill the box.
    is_empty: bool = False  # Whether the set is known to be empty.

    def where(self, formula: Formula[int]) -> "InputSet":
        everything = self.encoded.space.everything
        sets = {name: cells & self.cube.get(name, everything[name]) for name, cells in formula.sets.items()}
        is_empty = self.is_empty or formula.never or not all(sets.values())
        return InputSet(
            self.encoded, self, formula, {**self.cube, **sets}, self.is_cube and not formula.choices, is_empty
        )

    @cached_property
    def near(self) -> RuleMask:
        return self.encoded.near(self.formula, self.outer.near if self.outer else -1)

    @cached_property
    def assumptions(self) -> list[SatLiteral]:
        return [*self.outer.assumptions, self.encoded.space.solver.literal(self.formula)] if self.outer else []

    def exist(self) -> bool:
        return not self.is_empty and (self.is_cube or self.encoded.space.solver.satisfiable(self.assumptions))

    def plainly_meet(self, rules: RuleMask) -> bool:
        """A quick test with no solver: whether the set is a cube that overlaps the cube of one of these rules."""
        formulas = (self.encoded.formulas[each] for each in bits_of(rules & self.near))
        meeting = (not formula.choices and possible_cells(formula, self.cube) for formula in formulas)
        return self.is_cube and not self.is_empty and any(meeting)


def may_gain(encoded: EncodedRules, index: int, inputs: InputSet) -> bool:
    """Whether the rule could match these inputs too, changing no decision or reason and making no new conflict."""
    unmarked = below_bit(index) & ~encoded.overriding
    if not encoded.rules.rules[index].override:
        unmarked |= below_bit(encoded.last) & ~below_bit(index)
    disagreeing = encoded.disagreeing(index, without_holes(inputs.near) & unmarked)
    if inputs.plainly_meet(disagreeing) or not may_lose(encoded, index, inputs):
        return False
    return not (
        disagreeing and encoded.space.solver.satisfiable([*inputs.assumptions, encoded.matching.any(disagreeing)])
    )


def may_lose(encoded: EncodedRules, index: int, inputs: InputSet) -> bool:
    """Whether other rules would give these inputs what this rule does, where they reach it."""
    earlier, later = inputs.near & below_bit(index), inputs.near & above_bit(index)
    if not earlier and inputs.plainly_meet(later & -later & ~encoded.with_effect(encoded.effects[index])):
        return False
    return not encoded.falls_otherwise(
        index, [*inputs.assumptions, *encoded.matching.none(without_holes(earlier))], without_holes(later)
    )


class ColumnUses:
    """Counts the uses of columns that change a file's meaning just by being there, so that the last is kept.

    The guard checks a column only while a rule reads it, and lets a blank in only while a rule tests for one.
    An undeclared column that EXPECT names exists, and has its type, only through the rules that compare it.
    """

    def __init__(self, policy: Policy, written: Iterable[Rule]) -> None:
        rules = policy.main
        self._columns = rules.columns
        self.needed: set[ColumnUse] = set()
        if not rules.is_declared:
            self.needed = {(name, "type") for expectation in policy.expectations for name in expectation.row}
        elif not rules.continues:
            self.needed = {(each.column, "read") for each in rules.violations}
            self.needed |= {(name, "blank") for name, column in rules.columns.items() if not column.optional}
        for name, column in rules.inputs.items():
            self.needed |= {
                (name, word) for word in BLANK_WORDS if word in column.compared_with.difference(column.known)
            }
        self._left = self.within(And(tuple(rule.condition for rule in written)))

    def within(self, condition: Condition) -> Counter[ColumnUse]:
        found: list[ColumnUse] = []
        for each in comparisons(condition) if self.needed else ():
            found.append((each.column, "read"))
            found += [(each.column, word) for word in BLANK_WORDS if word in each.values]
            if each.operator in BLANK_TESTS:
                found.append((each.column, "blank"))
            if each.values or self._columns[each.column].kind is Kind.ANY:
                found.append((each.column, "type"))
        return Counter(filter(self.needed.__contains__, found))

    def last_in(self, condition: Condition) -> set[str]:
        """The columns that would lose a needed use without this condition."""
        return {use[0] for use, count in self.within(condition).items() if count >= self._left[use]}

    def release(self, condition: Condition) -> bool:
        """Count the condition as gone, unless it is needed."""
        if self.last_in(condition):
            return False
        self.forget(condition)
        return True

    def forget(self, condition: Condition) -> None:
        self._left.subtract(self.within(condition))


def redundant_rule(encoded: EncodedRules, index: int, dead: RuleMask) -> Iterator[Diagnostic]:
    """A rule whose inputs would all get the same decision and reason from later ones."""
    later = encoded.later(index) & ~dead
    alike = later & encoded.with_effect(encoded.effects[index])
    if alike and not encoded.falls_otherwise(index, encoded.reaches(index), later):
        witness = encoded.witness(index) or {}
        successor = encoded.first_match(witness, above_bit(index))
        names = rule_names(encoded.rules, [index, successor])
        message = _(
            "{rule} changes nothing: without it, later rules such as {other} decide the same",
            rule=names[0],
            other=names[1],
        )
        place = encoded.rules.rules[index].range
        yield Diagnostic("redundant", place, message, example=encoded.space.row(witness), rules=names)


def redundant_conditions(encoded: EncodedRules, index: int, in_context: bool, uses: ColumnUses) -> Iterator[Diagnostic]:
    """Parts of a rule that could all be dropped together."""
    names = rule_names(encoded.rules, [index])
    for part in shortened(encoded, index, encoded.rules.rules[index].condition, in_context, uses.release)[1]:
        message = _("{condition} changes nothing in {rule}", condition=condition_text(part), rule=names[0])
        yield Diagnostic("redundant", next(comparisons(part)).range, message, rules=names)


def shortened(
    encoded: EncodedRules, index: int, condition: Condition, in_context: bool, release: Callable[[Condition], bool]
) -> tuple[Condition, list[Condition]]:
    """The rule's condition without its needless parts, and those parts. `release` may veto each removal.

    Without `in_context`, a part is needless only if its loss leaves the rule matching the very same inputs.
    """
    if not in_context and encoded.is_tersely_written(index, condition):
        return condition, []
    shortener, done = _Shortener(encoded, index, in_context, release), -1
    while done < len(shortener.dropped):
        done = len(shortener.dropped)
        condition = shortener.condition(condition, InputSet(encoded), negated=False)
    return condition, shortener.dropped


class _Shortener:
    """Drops a part if that is harmless on its care set: where the rest of its AND holds, or the rest of its OR fails.

    The care sets of all the parts are found by divide and conquer, which avoids quadratic time.
    """

    def __init__(
        self, encoded: EncodedRules, index: int, in_context: bool, release: Callable[[Condition], bool]
    ) -> None:
        self.encoded, self.index, self.in_context, self.release = encoded, index, in_context, release
        self.dropped: list[Condition] = []
        self._edited: SatLiteral | None = None  # That the rule matches, once that has changed.
        self._near_gains: RuleMask = 0  # The earlier rules that are near what has changed.

    def condition(self, condition: Condition, care_set: InputSet, negated: bool) -> Condition:
        """On `care_set`, the rule matches exactly when this condition, or its NOT, holds."""
        if isinstance(condition, Comparison):
            return condition
        if isinstance(condition, Not):
            part = self.condition(condition.part, care_set, not negated)
            return part.part if isinstance(part, Not) else Not(part)
        every = isinstance(condition, And) != negated
        junction = _Junction(self.encoded, every, negated)

        def unless_needless(part: Condition, inputs: InputSet, alone: bool) -> Condition | None:
            if alone or not self._drop(part, inputs.where(junction.settled_by(part)), gains=every):
                return part
            return None

        parts = junction.revised(condition.parts, care_set, unless_needless)
        if not all(isinstance(part, Comparison) for part in parts):
            parts = junction.revised(parts, care_set, lambda part, inputs, _: self.condition(part, inputs, negated))
        return join(And if isinstance(condition, And) else Or, parts)

    def _drop(self, part: Condition, changed: InputSet, gains: bool) -> bool:
        """`changed` are the inputs that the rule would gain, or lose, without the part."""
        encoded, index, solver = self.encoded, self.index, self.encoded.space.solver
        if changed.is_empty or not self.in_context:
            return not changed.exist() and self._release(part)
        if not (may_gain if gains else may_lose)(encoded, index, changed):
            return False
        matches, moves = self._edited or encoded.matches(index), solver.all(changed.assumptions)
        edited = solver.any([matches, moves]) if gains else solver.all([matches, -moves])
        earlier = self._near_gains | encoded.earlier(index)
        still_decides = gains or solver.satisfiable([edited, *encoded.matching.none(earlier)])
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

    def __init__(self, encoded: EncodedRules, every: bool, negated: bool) -> None:
        self.encoded, self.every, self.negated = encoded, every, negated

    def settled_by(self, part: Condition) -> Formula[int]:
        """Where this part settles the whole, whatever the others say."""
        return negation(self._holds(part)) if self.every else self._holds(part)

    def revised(
        self,
        parts: Sequence[Condition],
        care_set: InputSet,
        revise: Callable[[Condition, InputSet, bool], Condition | None],
        alone: bool = True,
    ) -> list[Condition]:
        """Each part, from the last, revised given its care set and whether it is the only one left."""
        if len(parts) == 1:
            return list(filter(None, [revise(parts[0], care_set, alone)]))
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        second = self.revised(second, care_set.where(self._left_open_by(first)), revise, alone=False)
        return self.revised(first, care_set.where(self._left_open_by(second)), revise, alone and not second) + second

    def _holds(self, part: Condition) -> Formula[int]:
        return self.encoded.encode(Not(part) if self.negated else part)

    def _left_open_by(self, parts: Sequence[Condition]) -> Formula[int]:
        formulas = map(self._holds, parts)
        return all_of(formulas) if self.every else negation(any_of(formulas))
