"""Conditions and rules that change nothing."""

from collections.abc import Callable, Iterator, Sequence

from treerules.analysis.findings import Finding, named
from treerules.analysis.mentions import Mentions
from treerules.analysis.rulelist import RuleList
from treerules.analysis.solver import Claim
from treerules.analysis.subspace import Subspace, may_gain, may_lose
from treerules.analysis.unions import Rules
from treerules.compiler.formulas import Formula, all_of, any_of, negation
from treerules.compiler.masks import above_bit, below_bit
from treerules.ir.conditions import And, Comparison, Condition, Not, Or, comparisons, join
from treerules.language.printer import condition_text


def idle_rule(listed: RuleList, index: int, dead: Rules) -> Iterator[Finding]:
    """A rule whose inputs would all get the same decision and reason from later ones."""
    later = listed.later(index) & ~dead
    alike = later & listed.with_effect(listed.effects[index])
    if alike and not listed.falls_otherwise(index, listed.reaches(index), later):
        witness = listed.witness(index) or {}
        heir = listed.first_match(witness, above_bit(index))
        names = named(listed.file, [index, heir])
        message = f"{names[0]} changes nothing: without it, later rules such as {names[1]} decide the same"
        yield Finding("redundant", message, listed.file.rules[index].place, listed.space.row(witness), names)


def idle_conditions(listed: RuleList, index: int, in_context: bool, mentions: Mentions) -> Iterator[Finding]:
    """Parts of a rule that could all be dropped together."""
    names = named(listed.file, [index])
    for part in shortened(listed, index, listed.file.rules[index].condition, in_context, mentions.release)[1]:
        message = f"{condition_text(part)} changes nothing in {names[0]}"
        yield Finding("redundant", message, next(comparisons(part)).place, None, names)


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
        self._near_gains: Rules = 0  # The earlier rules that are near what has changed.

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
