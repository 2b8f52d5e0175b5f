"""Claims about many rules at once, built from blocks that the questions about a file share."""

from collections import defaultdict
from collections.abc import Callable

from treerules.analysis.solver import Claim, Solver
from treerules.compiler.masks import below_bit, bits_of, lowest_bit

# A set of rules, with a bit for each.
Rules = int

# Rules are crowded where there are more than FEW, and no more than SPARSEST places for each from first to last.
FEW = 16
SPARSEST = 8


def is_crowded(rules: Rules) -> bool:
    count = rules.bit_count()
    return count > FEW and count * SPARSEST > rules.bit_length() - lowest_bit(rules)


class Unions:
    """A block is a run of rules, of a length that is a power of two and that divides its start."""

    def __init__(self, solver: Solver, claim_of: Callable[[int], Claim], size: int) -> None:
        self._solver = solver
        self._claim_of = claim_of
        self._levels = size.bit_length()
        self._blocks: dict[tuple[int, int], dict[Rules, Claim]] = defaultdict(dict)

    def any(self, rules: Rules) -> Claim:
        """That the claim of some one of these rules holds."""
        return self._solver.any(self._parts(rules))

    def none(self, rules: Rules) -> list[Claim]:
        return [-claim for claim in self._parts(rules)]

    def forget(self, index: int) -> None:
        """After this rule's claim has changed."""
        for level in range(self._levels + 1):
            self._blocks.pop((level, index >> level), None)

    def _parts(self, rules: Rules) -> list[Claim]:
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
