"""Diagnostic an input with given properties, or proving that there is none, with a SAT solver."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from pysat.solvers import Solver as Sat

from treerules.compiler.bitsets import below_bit, bits_of, lowest_bit, runs_of
from treerules.compiler.formulas import Formula
from treerules.compiler.grid import Grid
from treerules.errors import UndecidedError

# How many dead ends the solver may meet in one analysis, over all of its questions, and how many more for each rule.
WORK_LIMIT = 20_000
WORK_PER_RULE = 20
# The solver may blame more claims than it needs to. This many are tested one by one.
MOST_SPARED = 16

# A claim about an input. Its negative is the opposite claim.
Claim = int
TRUE: Claim = 1

# Cells for each column. Any input inside it will do.
Box = Mapping[str, int]


class Solver:
    """Each variable says "this column's cell is below that edge", or is the AND of other claims."""

    def __init__(self, grid: Grid, rules: int) -> None:
        self.grid = grid
        self._limit = WORK_LIMIT + WORK_PER_RULE * rules
        self._sat = Sat("minisat22", bootstrap_with=[[TRUE]])
        self._variables = TRUE
        self._edges: dict[str, list[tuple[int, Claim]]] = {name: [] for name in grid.axes}
        self._conjunction = cache(self._new_conjunction)
        self.within = cache(self._within)

    def claim(self, formula: Formula[int]) -> Claim:
        choices = (self.any(map(self.claim, options)) for options in formula.choices)
        return self.all([*(self.within(name, cells) for name, cells in formula.sets.items()), *choices])

    def all(self, claims: Iterable[Claim]) -> Claim:
        parts = tuple(sorted(set(claims) - {TRUE}))
        if -TRUE in parts:
            return -TRUE
        return self._conjunction(parts) if len(parts) > 1 else parts[0] if parts else TRUE

    def any(self, claims: Iterable[Claim]) -> Claim:
        return -self.all(-claim for claim in claims)

    def require(self, *claims: Claim) -> None:
        """From now on, only inputs for which one of these claims holds exist."""
        self._sat.add_clause(list(set(claims)))

    def possible(self, claims: Sequence[Claim]) -> bool:
        work_left = self._limit - self._sat.accum_stats()["conflicts"]
        self._sat.conf_budget(max(work_left, 1))
        # Each claim opens a level of the search, and solvers size their arrays for one level to a variable.
        distinct = [claim for claim in dict.fromkeys(claims) if claim != TRUE]
        answer: bool | None = self._sat.solve_limited(distinct) if work_left > 0 else None
        if answer is None:
            raise UndecidedError(f"could not decide: the search met its limit of {self._limit:,} dead ends")
        return answer

    def culprits(self, claims: Sequence[Claim], given: Sequence[Claim] = ()) -> list[int]:
        """The positions of few of these claims, which cannot all hold beside the given ones, that cannot either."""
        self.possible([*given, *claims])
        blamed = self._blamed()
        firsts = {claim: at for at, claim in reversed(list(enumerate(claims))) if claim in blamed}
        culprits = sorted(firsts.values())
        for spare in reversed(culprits[:MOST_SPARED]):
            rest = [at for at in culprits if at != spare]
            if not self.possible([*given, *(claims[at] for at in rest)]):
                culprits = rest
        return culprits

    def _blamed(self) -> set[Claim]:
        """After `possible` said no: claims that are already impossible together."""
        return set(self._sat.get_core() or ())

    def find(self, claims: Sequence[Claim], wishes: Sequence[Claim] = ()) -> Box | None:
        """Inputs for which the claims hold. Wishes are given up, last first, where they stand in the way."""
        wishes = list(wishes)
        while not self.possible([*claims, *wishes]):
            blamed = self._blamed().difference(claims)
            if not blamed:
                return None
            wishes.remove(next(wish for wish in reversed(wishes) if wish in blamed))
        model = self._sat.get_model()
        box = {}
        for name, edges in self._edges.items():
            at = bisect_left(edges, True, key=lambda edge: edge[1] <= len(model) and model[edge[1] - 1] > 0)
            start, stop = (
                edges[at - 1][0] if at else 0,
                edges[at][0] if at < len(edges) else self.grid.axes[name].size,
            )
            box[name] = (1 << stop) - (1 << start)
        return box

    def _new_variable(self) -> Claim:
        self._variables += 1
        return self._variables

    def _new_conjunction(self, parts: tuple[Claim, ...]) -> Claim:
        whole = self._new_variable()
        self._sat.append_formula([[whole, *(-part for part in parts)], *([-whole, part] for part in parts)])
        return whole

    def _within(self, name: str, cells: int) -> Claim:
        return self.any(
            self.all([-self._below(name, start), self._below(name, stop)])
            for start, stop in runs_of(cells & self.grid.axes[name].everything)
        )

    def _below(self, name: str, edge: int) -> Claim:
        if edge in (0, self.grid.axes[name].size):
            return TRUE if edge else -TRUE
        edges = self._edges[name]
        at = bisect_left(edges, (edge,))
        if at == len(edges) or edges[at][0] != edge:
            claim = self._new_variable()
            lower, higher = edges[at - 1][1] if at else -TRUE, edges[at][1] if at < len(edges) else TRUE
            self._sat.append_formula([[-lower, claim], [-claim, higher]])
            edges.insert(at, (edge, claim))
        return edges[at][1]


# A set of rules, with a bit for each.
RuleMask = int

# Rules are crowded where there are more than FEW, and no more than SPARSEST places for each from first to last.
FEW = 16
SPARSEST = 8


def is_crowded(rules: RuleMask) -> bool:
    count = rules.bit_count()
    return count > FEW and count * SPARSEST > rules.bit_length() - lowest_bit(rules)


class Unions:
    """A block is a run of rules, of a length that is a power of two and that divides its start."""

    def __init__(self, solver: Solver, claim_of: Callable[[int], Claim], size: int) -> None:
        self._solver = solver
        self._claim_of = claim_of
        self._levels = size.bit_length()
        self._blocks: dict[tuple[int, int], dict[RuleMask, Claim]] = defaultdict(dict)

    def any(self, rules: RuleMask) -> Claim:
        """That the claim of some one of these rules holds."""
        return self._solver.any(self._parts(rules))

    def none(self, rules: RuleMask) -> list[Claim]:
        return [-claim for claim in self._parts(rules)]

    def forget(self, index: int) -> None:
        """After this rule's claim has changed."""
        for level in range(self._levels + 1):
            self._blocks.pop((level, index >> level), None)

    def _parts(self, rules: RuleMask) -> list[Claim]:
        if not is_crowded(rules):
            return list(map(self._claim_of, bits_of(rules)))
        parts, start, stop = [], lowest_bit(rules), rules.bit_length()
        while start < stop:
            level = min(lowest_bit(start | 1 << self._levels), (stop - start).bit_length() - 1)
            parts.append(self._block(level, start >> level, rules >> start & below_bit(1 << level)))
            start += 1 << level
        return parts

    def _block(self, level: int, position: int, bits: int) -> Claim:
        known = self._blocks[level, position]
        if bits not in known:
            if bits.bit_count() <= FEW:
                claims = [self._claim_of((position << level) + bit) for bit in bits_of(bits)]
            else:
                width = 1 << level - 1
                halves = bits & below_bit(width), bits >> width
                claims = [self._block(level - 1, 2 * position + side, half) for side, half in enumerate(halves)]
            known[bits] = self._solver.any(claims)
        return known[bits]
