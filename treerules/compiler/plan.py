"""Rules to a plan of nested tests, which splits on a column wherever few rules lie on both sides."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain, filterfalse
from operator import or_
from typing import NamedTuple, TypeVar

from treerules.compiler.bitsets import below_bit, lowest_bit
from treerules.compiler.formulas import Formula, Translator, column_behind_flag
from treerules.compiler.grid import Axis, Grid
from treerules.ir.policy import Policy, Rules
from treerules.ir.sets import ValueSet
from treerules.util.bulk import gc_paused

K = TypeVar("K")
Pending = list[tuple[int, Formula[int]]]  # Rules by index, each with what is left to test.

# Rules that straddle a split are copied to both sides. The copies may add this many times the file's size.
COPY_BUDGET = 2
# A split is sought in this many columns, and in each among this many of the most used edges and sets.
CANDIDATE_COLUMNS = 4
CANDIDATES = 6


class _Split(NamedTuple):
    column: str
    sides: list[int]  # Cells that together make up the known ones.
    copied: int  # The size of the rules that lie on both sides.
    parted: int  # The size of the rules that only the lesser side has.

    @property
    def waste(self) -> float:
        return self.copied / self.parted if self.copied else 0


def _best_split(axis: Axis, known: int, rules: Sequence[tuple[int, int]]) -> _Split | None:
    """`rules` holds each rule's cells and size. None where every split copies more than it parts."""
    sizes: dict[int, int] = {}
    for cells, size in rules:
        sizes[cells] = sizes.get(cells, 0) + size
    name, total = axis.column.name, sum(sizes.values())
    wanted = reduce(or_, sizes.keys() - {known}, 0)
    unwanted = [known & ~wanted] if known & ~wanted else []
    if len(sizes) == 1:  # Every rule asks the same, so ask it once.
        return _Split(name, [wanted, *unwanted], 0, 0) if wanted else None
    splits, tried = [], {0, wanted}
    for side in _candidates(axis, sizes):
        if (first := wanted & side) in tried:
            continue
        second, only_first, only_second = wanted ^ first, 0, 0
        tried |= {first, second}
        for cells, size in sizes.items():
            if cells & first == cells:
                only_first += size
            elif cells & second == cells:
                only_second += size
        copied, parted = total - only_first - only_second, min(only_first, only_second)
        if copied <= 2 * parted:
            # Missing and unnamed values go last, where they need no test.
            sides = [*sorted([first, second]), *unwanted]
            splits.append(_Split(name, sides, copied + sizes.get(known, 0) * len(unwanted), parted))
    return min(splits, key=lambda split: (split.waste, -split.parted), default=None)


def _heaviest(weights: Mapping[K, int], count: int) -> list[K]:
    return sorted(weights, key=weights.__getitem__, reverse=True)[:count]


def _candidates(axis: Axis, sizes: Mapping[int, int]) -> list[int]:
    """Sides worth trying: the cells that most rules ask for, and those up to the middle rule or a much-used edge."""
    edges: dict[int, int] = defaultdict(int)
    for cells, size in sizes.items():
        if present := cells & axis.present:
            edges[lowest_bit(present)] += size
            edges[present.bit_length()] += size
    sides: list[int] = []
    for edge in (sorted(map(lowest_bit, sizes))[len(sizes) // 2], *_heaviest(edges, CANDIDATES)):
        sides += below_bit(edge), below_bit(edge) | axis.missing
    sides.append(axis.missing)
    for common in _heaviest(sizes, CANDIDATES):
        sides += common, reduce(or_, filter(common.__and__, sizes))
    return sides


class Arm(NamedTuple):
    test: Formula[ValueSet]
    target: int  # The verdict if `final`, else the next step.
    final: bool


@dataclass(frozen=True)
class Plan:
    """Each step tries its arms in order. Its last arm takes every row that is left, so needs no test.

    A row starts at step 0, and arms lead only to later steps.
    """

    steps: Sequence[Sequence[Arm]]


class Program:
    """A policy's formulas and plans, each compiled once and only when needed."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.rules = policy, policy.main
        self.translator = Translator(self.rules.columns)
        self._plans: dict[int, Plan] = {}

    @classmethod
    def of(cls, rules: Rules) -> "Program":
        """For rules that were derived in memory, and belong to no file."""
        return cls(Policy([rules]))

    @cached_property
    @gc_paused()
    def formulas(self) -> list[Formula[ValueSet]]:
        return [self.translator.formula_of(rule.condition) for rule in self.rules.rules]

    @property
    def comparisons(self) -> Iterable[Formula[ValueSet]]:
        """The formula of each comparison, including those that a rule's formula has no need of."""
        return self.translator.compared.values() if self.formulas else ()

    @gc_paused()
    def plan(self, max_depth: int = 40) -> Plan:
        """`max_depth` bounds the nesting, where the step behind a last arm carries on at the same depth."""
        if max_depth not in self._plans:
            first, *rest = _Compiler(self, max_depth).run()
            self._plans[max_depth] = Plan([[*self._guard_arms(), *first], *rest])
        return self._plans[max_depth]

    def flat_plan(self) -> Plan:
        """One arm for each rule."""
        formulas: list[Formula[ValueSet]] = [*self.formulas, Formula({})]
        arms = [Arm(formula, index, True) for index, formula in enumerate(formulas)]
        return Plan([[*self._guard_arms(), *arms[self.rules.first_written :]]])

    def _guard_arms(self) -> list[Arm]:
        """The guard comes before any split, with an arm for each column that it checks."""
        return [Arm(option, 0, True) for option in self.formulas[0].options] if self.rules.guard else []


@dataclass
class _Region:
    """The rows that reach one step, and the rules that may still decide them."""

    pending: Pending
    default: int
    known: Mapping[str, int] = field(default_factory=dict)
    budget: float = 0
    depth: int = 0

    @classmethod
    def of(cls, rules: Iterable[tuple[int, Formula[int]]], default: int) -> "_Region":
        """With the rules that can match, up to one that always does and so becomes the default."""
        pending: Pending = []
        for index, formula in rules:
            if formula.always:
                return cls(pending, index)
            if not formula.never:
                pending.append((index, formula))
        return cls(pending, default)

    def narrowed(self, column: str, cells: int) -> "_Region":
        possible = [each for each in self.pending if each[1].sets.get(column, -1) & cells]
        region = self.of([(index, formula.given(column, cells)) for index, formula in possible], self.default)
        region.known, region.depth = {**self.known, column: cells}, self.depth
        return region


class _Compiler:
    def __init__(self, program: Program, max_depth: int) -> None:
        self.max_depth = max_depth
        formulas = program.formulas
        self.grid = Grid(program.rules.inputs, formulas)
        self.sizes = [sum(1 + values.constants for _, values in formula.tests()) for formula in formulas]
        first = program.rules.first_written
        root = _Region.of(enumerate(self._unshadowed(formulas[first:]), first), len(formulas))
        root.budget = COPY_BUDGET * self._size(root)
        self.regions = [root]

    def _unshadowed(self, formulas: Sequence[Formula[ValueSet]]) -> Iterator[Formula[int]]:
        """One-column rules lose the cells that earlier ones take, so that a ladder of cutoffs can be bisected."""
        taken: dict[str, int] = {}
        for formula in map(self.grid.encode, formulas):
            if len(formula.sets) == 1 and not formula.choices:
                [(column, cells)] = formula.sets.items()
                earlier = taken.get(column, 0)
                taken[column] = earlier | cells
                formula = Formula({column: cells & ~earlier}).given(column, self.grid.axes[column].everything)
            yield formula

    def run(self) -> list[list[Arm]]:
        steps = []
        for index, region in enumerate(self.regions):  # Each step appends the regions that it leads to.
            steps.append(self._step(region))
            self.regions[index] = _Region([], 0)
        return steps

    def _step(self, region: _Region) -> list[Arm]:
        arms: list[Arm] = []
        while region.pending:
            split = self._split(region) if region.depth < self.max_depth else None
            leading = _straddlers_first(region.pending, split) if split else len(region.pending) // 8 + 1
            if split and not leading:
                return arms + self._branches(region, split)
            for index, formula in region.pending[:leading]:
                arms.append(Arm(self.grid.decode(formula, region.known), index, True))
            region.pending = region.pending[leading:]
        return [*arms, Arm(Formula({}), region.default, True)]

    def _split(self, region: _Region) -> _Split | None:
        mentions = Counter(chain.from_iterable([formula.sets for _, formula in region.pending]))
        splits = []
        for column in filterfalse(
            column_behind_flag, _heaviest(mentions, CANDIDATE_COLUMNS if len(region.pending) > 1 else 0)
        ):
            axis = self.grid.axes[column]
            known = region.known.get(column, axis.everything)
            rules = [(formula.sets.get(column, known) & known, self.sizes[index]) for index, formula in region.pending]
            split = _best_split(axis, known, rules)
            if split and split.copied <= region.budget:
                if not split.copied:
                    return split
                splits.append(split)
        return min(splits, key=lambda split: split.waste, default=None)

    def _branches(self, region: _Region, split: _Split) -> list[Arm]:
        sides = [(cells, region.narrowed(split.column, cells)) for cells in split.sides]
        if 2 * region.depth >= self.max_depth:  # Running out of depth: the largest side should not nest.
            sides.sort(key=lambda side: len(side[1].pending))
        sizes = [self._size(side) for _, side in sides]
        arms = []
        for position, ((cells, side), size) in enumerate(zip(sides, sizes, strict=True), 1):
            test = Formula(
                {split.column: self.grid.axes[split.column].values(cells, region.known.get(split.column, -1))}
            )
            if side.pending:
                side.budget = (region.budget - split.copied) * size / sum(sizes)
                side.depth += position < len(sides)
                arms.append(Arm(test, len(self.regions), False))
                self.regions.append(side)
            else:
                arms.append(Arm(test, side.default, True))
        return arms

    def _size(self, region: _Region) -> int:
        return sum([self.sizes[index] for index, _ in region.pending])


def _straddlers_first(pending: Pending, split: _Split) -> int:
    """How many leading rules ignore the split's column. Trying them before it saves copying them."""
    return next(position for position, (_, formula) in enumerate(pending) if split.column in formula.sets)
