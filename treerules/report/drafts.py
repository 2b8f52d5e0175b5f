"""The few conditions of a rule that do most to set it apart, from which a reason is drafted."""

from collections.abc import Iterator

from treerules.compiler.grid import Grid
from treerules.compiler.plan import Program
from treerules.ir.conditions import And, Condition, comparisons, join, without_not

MOST_FIELDS = 4
NEIGHBOURS = 100  # On each side. Rules from one part of a tree stand together.


def chief_conditions(program: Program) -> Iterator[tuple[Condition, bool]]:
    """For each rule, its conditions on at most four fields, and whether those are all.

    The first fields rule out the two nearest rules with another decision, and the rest most of those that remain.
    """
    rules, grid = program.rules.rules, Grid(program.rules.inputs, program.formulas)
    cells = [grid.encode(formula).sets for formula in program.formulas]
    for index, rule in enumerate(rules):
        condition, own = without_not(rule.condition), cells[index]
        if not isinstance(condition, And) or len(own) <= MOST_FIELDS:
            yield condition, True
            continue
        near = range(max(index - NEIGHBOURS, program.rules.first_written), min(index + NEIGHBOURS + 1, len(rules)))
        rivals = {at for at in near if rules[at].outcome != rule.outcome}
        excluded = {
            name: {at for at in rivals if not own[name] & cells[at].get(name, -1)} for name in reversed(list(own))
        }
        if not any(excluded.values()):  # As in a list of knock-outs, where every condition counts alike.
            yield condition, True
            continue
        chosen: set[str] = set()
        aim = set(sorted(rivals, key=lambda at: (abs(at - index), at))[:2])
        while len(chosen) < MOST_FIELDS and rivals:
            name = max(excluded, key=lambda name: (len(excluded[name] & aim), len(excluded[name] & rivals)))
            chosen.add(name)
            rivals -= excluded.pop(name)
            aim &= rivals
        parts = [part for part in condition.parts if any(each.column in chosen for each in comparisons(part))]
        yield join(And, parts), len(parts) == len(condition.parts)
