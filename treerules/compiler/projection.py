"""Projecting a plan onto one output, such as the decision: tests that cannot change that output are dropped."""

from collections.abc import Hashable, Sequence

from treerules.compiler.formulas import all_of, any_of
from treerules.compiler.plan import Arm, Plan

# An arm is compared with at most this many later ones, so that a long chain takes no quadratic time.
LOOKAHEAD = 8


def merged(plan: Plan, values: Sequence[Hashable]) -> Plan:
    """`values` has one for each verdict. A row of the new plan gets some verdict that has its own verdict's value."""
    firsts: dict[Hashable, int] = {}
    alike = [firsts.setdefault(value, index) for index, value in enumerate(values)]
    steps: list[Sequence[Arm]] = list(plan.steps)
    shapes: dict[Hashable, int] = {}  # Hash-consing: steps of one shape share the first such step, their twin.
    twins: dict[int, int] = {}

    def redirected(arm: Arm) -> Arm:
        if arm.final:
            return arm._replace(target=alike[arm.target])
        inner = steps[arm.target]
        return inner[0]._replace(test=arm.test) if len(inner) == 1 else arm._replace(target=twins[arm.target])

    nested = [arm.target for arms in plan.steps for arm in arms[:-1] if not arm.final]
    for index in sorted([0, *nested], reverse=True):
        steps[index] = _shortened([redirected(arm) for arm in _chain(plan, index)], steps)
        shape = tuple((arm.test.key, arm.target, arm.final) for arm in steps[index][:-1]), steps[index][-1].target
        twins[index] = shapes.setdefault(shape, index)
    return Plan(steps)


def _chain(plan: Plan, step: int) -> list[Arm]:
    """A step's arms, carried on through each last arm until one is final."""
    arms = list(plan.steps[step])
    while not arms[-1].final:
        arms += plan.steps[arms.pop().target]
    return arms


def _shortened(arms: Sequence[Arm], steps: Sequence[Sequence[Arm]]) -> list[Arm]:
    default = arms[-1]
    later: list[Arm] = []  # From last to first.
    for arm in reversed(arms[:-1]):
        inner = [] if arm.final else steps[arm.target]
        asks_once = len(inner) == 2 and _lead_alike(inner[1], default)
        if (asks_once or _lead_alike(arm, default)) and _is_apart(arm, later):
            # The rows that would get the default here may as well fall through to it.
            if asks_once:
                later.append(inner[0]._replace(test=all_of([arm.test, inner[0].test])))
        elif later and _lead_alike(arm, later[-1]) and not (either := any_of([arm.test, later[-1].test])).choices:
            later[-1] = arm._replace(test=either)
        else:
            later.append(arm)
    return [*reversed(later), default]


def _lead_alike(first: Arm, second: Arm) -> bool:
    return (first.target, first.final) == (second.target, second.final)


def _is_apart(arm: Arm, others: Sequence[Arm]) -> bool:
    return len(others) <= LOOKAHEAD and all(all_of([arm.test, other.test]).never for other in others)
