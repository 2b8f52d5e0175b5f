"""Finding an input with given properties, or proving that there is none, with a SAT solver."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from pysat.solvers import Solver as Sat

from treerules.compiler.bitsets import below_bit, bits_of, lowest_bit, runs_of
from treerules.compiler.formulas import Formula
from treerules.compiler.grid import Grid
from treerules.errors import UndecidedError
from treerules.messages import _

# How many conflicts the solver may meet in one analysis, over all of its questions, and how many more for each rule.
WORK_LIMIT = 20_000
WORK_PER_RULE = 20
# The solver's unsat core need not be minimal. This many of its literals are tried for deletion.
MOST_CORE_DELETIONS = 16
# A set of rules is dense if it has more than FEW, and at least one in SPARSEST from its first to its last.
FEW = 16
SPARSEST = 8

# A statement about an input, as the number of a SAT variable. Its negative is its negation.
SatLiteral = int
TRUE: SatLiteral = 1

# A set of cells for each column, and so a box of inputs. A column that it leaves out may have any value.
Cube = Mapping[str, int]
# A set of rules, with a bit for each.
RuleMask = int


class Solver:
    """An incremental SAT solver. Variables are made on demand, and are of two kinds.

    In the order encoding of a column, one says "the cell is below this edge". In the Tseitin encoding of a formula,
    one is the AND of other literals.
    """

    def __init__(self, grid: Grid, rules: int) -> None:
        self.grid = grid
        self._limit = WORK_LIMIT + WORK_PER_RULE * rules
        self._sat = Sat("minisat22", bootstrap_with=[[TRUE]])
        self._variables = TRUE
        self._edges: dict[str, list[tuple[int, SatLiteral]]] = {name: [] for name in grid.axes}
        self._conjunction = cache(self._new_conjunction)
        self.within = cache(self._within)

    def literal(self, formula: Formula[int]) -> SatLiteral:
        choices = (self.any(map(self.literal, options)) for options in formula.choices)
        return self.all([*(self.within(name, cells) for name, cells in formula.sets.items()), *choices])

    def all(self, literals: Iterable[SatLiteral]) -> SatLiteral:
        parts = tuple(sorted(set(literals) - {TRUE}))
        if -TRUE in parts:
            return -TRUE
        if len(parts) > 1:
            return self._conjunction(parts)
        return parts[0] if parts else TRUE

    def any(self, literals: Iterable[SatLiteral]) -> SatLiteral:
        return -self.all(-literal for literal in literals)

    def require(self, *literals: SatLiteral) -> None:
        """Adds a permanent clause: one of these literals holds."""
        self._sat.add_clause(list(set(literals)))

    def satisfiable(self, assumptions: Sequence[SatLiteral]) -> bool:
        work_left = self._limit - self._sat.accum_stats()["conflicts"]
        self._sat.conf_budget(max(work_left, 1))
        # Each assumption opens a decision level, and solvers have room for only one level to a variable.
        distinct = [literal for literal in dict.fromkeys(assumptions) if literal != TRUE]
        answer: bool | None = self._sat.solve_limited(distinct) if work_left > 0 else None
        if answer is None:
            message = _("could not decide: the search met its limit of {limit:,} dead ends", limit=self._limit)
            raise UndecidedError(message)
        return answer

    def unsat_core(self, literals: Sequence[SatLiteral], given: Sequence[SatLiteral] = ()) -> list[int]:
        """The positions of a small subset of the literals that contradicts `given`, as all of them together must."""
        self.satisfiable([*given, *literals])
        failed = self._failed_assumptions()
        firsts = {literal: at for at, literal in reversed(list(enumerate(literals))) if literal in failed}
        core = sorted(firsts.values())
        for deleted in reversed(core[:MOST_CORE_DELETIONS]):
            rest = [at for at in core if at != deleted]
            if not self.satisfiable([*given, *(literals[at] for at in rest)]):
                core = rest
        return core

    def _failed_assumptions(self) -> set[SatLiteral]:
        """The assumptions in the solver's unsat core, after `satisfiable` has said no."""
        return set(self._sat.get_core() or ())

    def find(self, assumptions: Sequence[SatLiteral], preferences: Sequence[SatLiteral] = ()) -> Cube | None:
        """A model of the assumptions. Preferences are soft: those in an unsat core are dropped, last first."""
        preferences = list(preferences)
        while not self.satisfiable([*assumptions, *preferences]):
            failed = self._failed_assumptions().difference(assumptions)
            if not failed:
                return None
            preferences.remove(next(each for each in reversed(preferences) if each in failed))
        model = self._sat.get_model()
        cube = {}
        for name, edges in self._edges.items():
            at = bisect_left(edges, True, key=lambda edge: edge[1] <= len(model) and model[edge[1] - 1] > 0)
            start = edges[at - 1][0] if at else 0
            stop = edges[at][0] if at < len(edges) else self.grid.axes[name].size
            cube[name] = (1 << stop) - (1 << start)
        return cube

    def _new_variable(self) -> SatLiteral:
        self._variables += 1
        return self._variables

    def _new_conjunction(self, parts: tuple[SatLiteral, ...]) -> SatLiteral:
        whole = self._new_variable()
        self._sat.append_formula([[whole, *(-part for part in parts)], *([-whole, part] for part in parts)])
        return whole

    def _within(self, name: str, cells: int) -> SatLiteral:
        return self.any(
            self.all([-self._below(name, start), self._below(name, stop)])
            for start, stop in runs_of(cells & self.grid.axes[name].everything)
        )

    def _below(self, name: str, edge: int) -> SatLiteral:
        if edge in (0, self.grid.axes[name].size):
            return TRUE if edge else -TRUE
        edges = self._edges[name]
        at = bisect_left(edges, (edge,))
        if at == len(edges) or edges[at][0] != edge:
            literal = self._new_variable()
            lower, higher = edges[at - 1][1] if at else -TRUE, edges[at][1] if at < len(edges) else TRUE
            self._sat.append_formula([[-lower, literal], [-literal, higher]])
            edges.insert(at, (edge, literal))
        return edges[at][1]


def is_dense(rules: RuleMask) -> bool:
    count = rules.bit_count()
    return count > FEW and count * SPARSEST > rules.bit_length() - lowest_bit(rules)


class Disjunctions:
    """ORs of one literal for each rule. Large ones share aligned power-of-two blocks, as in a segment tree."""

    def __init__(self, solver: Solver, literal_of: Callable[[int], SatLiteral], size: int) -> None:
        self._solver = solver
        self._literal_of = literal_of
        self._levels = size.bit_length()
        self._blocks: dict[tuple[int, int], dict[RuleMask, SatLiteral]] = defaultdict(dict)

    def any(self, rules: RuleMask) -> SatLiteral:
        """That the literal of at least one of these rules holds."""
        return self._solver.any(self._parts(rules))

    def none(self, rules: RuleMask) -> list[SatLiteral]:
        return [-literal for literal in self._parts(rules)]

    def forget(self, index: int) -> None:
        """Call this after the rule's literal has changed."""
        for level in range(self._levels + 1):
            self._blocks.pop((level, index >> level), None)

    def _parts(self, rules: RuleMask) -> list[SatLiteral]:
        if not is_dense(rules):
            return list(map(self._literal_of, bits_of(rules)))
        parts, start, stop = [], lowest_bit(rules), rules.bit_length()
        while start < stop:
            level = min(lowest_bit(start | 1 << self._levels), (stop - start).bit_length() - 1)
            parts.append(self._block(level, start >> level, rules >> start & below_bit(1 << level)))
            start += 1 << level
        return parts

    def _block(self, level: int, position: int, bits: int) -> SatLiteral:
        known = self._blocks[level, position]
        if bits not in known:
            if bits.bit_count() <= FEW:
                literals = [self._literal_of((position << level) + bit) for bit in bits_of(bits)]
            else:
                width = 1 << level - 1
                halves = bits & below_bit(width), bits >> width
                literals = [self._block(level - 1, 2 * position + side, half) for side, half in enumerate(halves)]
            known[bits] = self._solver.any(literals)
        return known[bits]
