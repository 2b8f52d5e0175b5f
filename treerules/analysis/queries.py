"""Questions about a list of rules. An overlap index settles the easy ones, and the SAT solver the rest."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, islice, starmap
from math import ceil, isqrt
from operator import xor

from treerules.analysis.solver import FEW, Cube, Disjunctions, RuleMask, SatLiteral, is_dense
from treerules.analysis.space import Assignment, InputSpace, possible_cells
from treerules.compiler.bitsets import above_bit, below_bit, bits_of, lowest_bit, mask_of, runs_of
from treerules.compiler.formulas import Formula
from treerules.compiler.grid import Grid
from treerules.compiler.plan import Program
from treerules.ir.conditions import Condition, comparisons

# A bit for each formula in each cell would take quadratic memory, so in a large grid neighbouring cells share a bucket.
# Buckets start at this many evenly spaced cells, and at as many of the edges that most formulas have.
MOST_BUCKETS = 4096
# Shared buckets give false positives. Up to this many candidates are checked one by one to remove them.
MOST_SIFTED = 256
REMEMBERED_SETS = 4096
REMEMBERED_EFFECTS = 1024


class _OverlapIndex:
    """An index of which formulas may share an input. A set of formulas is a bitset."""

    def __init__(self, grid: Grid, formulas: Sequence[Formula[int]]) -> None:
        self.satisfiable = mask_of([index for index, formula in enumerate(formulas) if not formula.never])
        self._formulas = formulas
        by_cells: dict[str, dict[int, list[int]]] = {name: defaultdict(list) for name in grid.axes}
        for index, formula in enumerate(formulas):
            for name, cells in formula.sets.items():
                by_cells[name][cells].append(index)
        self._stride = ceil(sum(axis.size for axis in grid.axes.values()) / MOST_BUCKETS)
        starts = {name: {*range(0, axis.size, self._stride), axis.size} for name, axis in grid.axes.items()}
        for name, edge in _busiest_edges(by_cells) if self._stride > 1 else ():
            starts[name].add(edge)
        self._columns = {name: _ColumnIndex(sorted(starts[name]), by_cells[name], self.satisfiable) for name in starts}
        self._meeting = lru_cache(REMEMBERED_SETS)(lambda name, cells: self._columns[name].meeting(cells))

    def near(self, formula: Formula[int], among: int) -> int:
        """A superset of the formulas that share an input with this one."""
        found = 0 if formula.never else self.satisfiable & among
        for name, cells in formula.sets.items():
            found &= self._meeting(name, cells)
        if self._stride > 1 and found.bit_count() <= MOST_SIFTED:
            return mask_of([index for index in bits_of(found) if possible_cells(self._formulas[index], formula.sets)])
        return found


def _busiest_edges(by_cells: Mapping[str, Mapping[int, list[int]]]) -> list[tuple[str, int]]:
    uses: Counter[tuple[str, int]] = Counter()
    for name, groups in by_cells.items():
        for cells, indices in groups.items():
            for edge in bits_of(cells ^ cells << 1):
                uses[name, edge] += len(indices)
    return [edge for edge, _ in uses.most_common(MOST_BUCKETS)]


class _ColumnIndex:
    """A segment tree whose leaves are the formulas that allow some cell of each bucket."""

    def __init__(self, starts: Sequence[int], by_cells: Mapping[int, list[int]], everyone: int) -> None:
        """`starts` has the first cell of each bucket, and then the number of cells."""
        self._starts = starts
        self._leaves = leaves = len(starts) - 1
        flips = [everyone] + [0] * leaves
        for cells, indices in by_cells.items():
            formulas = mask_of(indices)
            flips[0] ^= formulas
            for start, stop in self._buckets(cells):
                flips[start] ^= formulas
                flips[stop] ^= formulas
        self._tree = tree = [0] * leaves + list(accumulate(flips[:-1], xor))
        for index in reversed(range(1, leaves)):
            tree[index] = tree[2 * index] | tree[2 * index + 1]

    def meeting(self, cells: int) -> int:
        tree, found = self._tree, 0
        for start, stop in self._buckets(cells):
            low, high = start + self._leaves, stop + self._leaves
            while low < high:
                found |= (tree[low] if low % 2 else 0) | (tree[high - 1] if high % 2 else 0)
                low, high = (low + 1) // 2, high // 2
        return found

    def _buckets(self, cells: int) -> Iterator[tuple[int, int]]:
        """The runs of buckets that hold these cells. No bucket is in two."""
        stop = 0
        for first, end in runs_of(cells & below_bit(self._starts[-1])):
            start, stop = max(bisect_right(self._starts, first) - 1, stop), bisect_left(self._starts, end)
            yield start, stop


class EncodedRules:
    """Rules as formulas over the cells of an input space, and as SAT literals. A rule is known by its index.

    The index after the last rule, `last`, stands for ELSE or for no decision, and matches every input.
    """

    def __init__(self, space: InputSpace, program: Program) -> None:
        self.space = space
        self.rules = program.rules
        self.verdicts = self.rules.verdicts
        self.effects = [verdict.effect for verdict in self.verdicts]
        self.last = len(program.formulas)
        self.written = below_bit(self.last) & ~below_bit(self.rules.first_written)
        self.formulas = [space.grid.encode(formula) for formula in [*program.formulas, Formula({})]]
        self.with_effect = _grouped(self.effects)
        self.with_decision = _grouped([decision for decision, _ in self.effects])
        self.overriding = mask_of([index for index, rule in enumerate(self.rules.rules) if rule.override])
        self._translator = program.translator
        self._length = lru_cache(None)(self._written_length)
        self._unindexed: RuleMask = 0
        self._index()
        self._matches: dict[int, SatLiteral] = {}

    @classmethod
    def of(cls, program: Program) -> "EncodedRules":
        return cls(InputSpace(program.rules.inputs, [program]), program)

    @cached_property
    def matching(self) -> Disjunctions:
        return Disjunctions(self.space.solver, self.matches, self.last + 1)

    @cached_property
    def deciding(self) -> Disjunctions:
        """Over the literals that each rule is the first to match. It is out of date after `replace`."""
        return Disjunctions(self.space.solver, lru_cache(None)(self.decides), self.last + 1)

    def encode(self, condition: Condition) -> Formula[int]:
        """Any condition made of the file's own comparisons."""
        return self.space.grid.encode(self._translator.formula_of(condition))

    def is_tersely_written(self, index: int, condition: Condition) -> bool:
        """Whether the rule is a cube, written in no more comparisons than training would use."""
        formula = self.formulas[index]
        return not formula.choices and len(list(comparisons(condition))) <= sum(starmap(self._length, formula.tests()))

    def _written_length(self, name: str, cells: int) -> int:
        return len(list(comparisons(self.space.describe(Formula({name: cells})))))

    def replace(self, index: int, formula: Formula[int]) -> None:
        """Edited rules are compared one by one, until there are enough to index them all again."""
        self.formulas[index] = formula
        self._matches.pop(index, None)
        self.matching.forget(index)
        self._overlaps.satisfiable &= ~(1 << index)
        self._unindexed = self._unindexed & ~(1 << index) | (not formula.never) << index
        if self._unindexed.bit_count() > isqrt(self.last):
            self._index()

    def _index(self) -> None:
        self._overlaps, self._unindexed = _OverlapIndex(self.space.grid, self.formulas), 0

    def near(self, formula: Formula[int], among: RuleMask = -1) -> RuleMask:
        """Those that may share an input with the formula."""
        found = self._overlaps.near(formula, among)
        for index in bits_of(self._unindexed & among):
            found |= bool(possible_cells(self.formulas[index], formula.sets)) << index
        return found

    def earlier(self, index: int) -> RuleMask:
        """A superset of the earlier rules that overlap this one."""
        return without_holes(self.near(self.formulas[index], below_bit(index)))

    def later(self, index: int) -> RuleMask:
        """A superset of the later rules that overlap this one, with `last`."""
        return without_holes(self.near(self.formulas[index], above_bit(index)))

    def disagreeing(self, index: int, among: RuleMask) -> RuleMask:
        """Those that decide otherwise than this rule. Giving no decision is not deciding."""
        deciding = below_bit(self.last + bool(self.rules.otherwise))
        return among & deciding & ~self.with_decision(self.effects[index][0])

    def first_match(self, assignment: Cube, among: RuleMask = -1) -> int:
        near = bits_of(self.near(Formula(assignment), among))
        return next(each for each in near if possible_cells(self.formulas[each], assignment))

    def matches(self, index: int) -> SatLiteral:
        if index not in self._matches:
            self._matches[index] = self.space.solver.literal(self.formulas[index])
        return self._matches[index]

    def reaches(self, index: int) -> list[SatLiteral]:
        """Assumptions that this rule is the first to match."""
        return [self.matches(index), *self.matching.none(self.earlier(index))]

    def decides(self, index: int) -> SatLiteral:
        """`reaches`, as one literal."""
        return self.space.solver.all(self.reaches(index))

    def is_live(self, index: int) -> bool:
        """Whether this rule decides any input."""
        return self.is_isolated(index) or self.space.solver.satisfiable(self.reaches(index))

    def witness(self, index: int) -> Assignment | None:
        """An input that this rule decides."""
        if self.is_isolated(index):
            return self.space.assignment(self.formulas[index].sets)
        return self.space.find(self.reaches(index))

    def is_isolated(self, index: int) -> bool:
        """Whether it is a cube that no earlier rule overlaps, so that no solver is needed."""
        return not self.formulas[index].choices and not self.earlier(index)

    def covering(self, index: int, others: RuleMask) -> list[int]:
        """A few of the others that together match all that this rule does: an unsat core. Empty if there is none."""
        solver, matches = self.space.solver, self.matches(index)
        for tried in dict.fromkeys((mask_of(list(islice(bits_of(others), FEW))), others)):
            if not solver.satisfiable([matches, *self.matching.none(tried)]):
                rules = list(bits_of(tried))
                return [rules[at] for at in solver.unsat_core([-self.matches(each) for each in rules], [matches])]
        return []

    def falls_otherwise(self, index: int, assumptions: Sequence[SatLiteral], later: RuleMask) -> bool:
        """Whether, on some input that meets the assumptions, the first of `later` to match has another effect."""
        solver, alike = self.space.solver, self.with_effect(self.effects[index])
        passed = 0
        while others := later & ~alike:
            passed |= later & below_bit(lowest_bit(others))
            later &= ~passed
            run = later & below_bit(lowest_bit(later & alike)) if later & alike else later
            reaching = [*assumptions, *self.matching.none(passed)]
            if solver.satisfiable([*reaching, self.matching.any(run)]):
                return True
            if not solver.satisfiable(reaching):
                break
            later &= ~run
        return False


def without_holes(rules: RuleMask) -> RuleMask:
    """A dense set of rules with its holes filled in, since an unbroken run takes fewer literals."""
    return below_bit(rules.bit_length()) & ~below_bit(lowest_bit(rules)) if is_dense(rules) else rules


def _grouped(keys: Sequence[Hashable]) -> Callable[[Hashable], RuleMask]:
    """A function from a key to the rules that have it."""
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return lru_cache(REMEMBERED_EFFECTS)(lambda key: mask_of(groups[key]))
