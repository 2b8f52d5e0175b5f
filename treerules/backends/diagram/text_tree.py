"""The plan as a tree for people to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from treerules.compiler.decompiling import decompile
from treerules.compiler.formulas import Formula, all_of, any_of
from treerules.compiler.plan import Plan, Program
from treerules.ir.sets import ValueSet
from treerules.language.printer import condition_text, outcome_text
from treerules.messages import _

MOST_COMPARED = 100  # More branches than this are not tested for overlap, and so stay in their order.


@dataclass(frozen=True, eq=False)
class Branch:
    test: Formula[ValueSet]
    first_verdict: int  # Its own if it is a leaf, and otherwise the earliest below it.
    rows: int = 0
    branches: Sequence["Branch"] = ()
    in_order: bool = False  # Whether its branches overlap, so that the first to fit is taken.
    is_guard: bool = False  # Whether it takes the unexpected rows, before any other branch.


def to_tree(program: Program) -> str:
    return "".join(f"{line}\n" for line in _lines(program))


def with_numbered_leaves(plan: Plan) -> Plan:
    """A plan that gives each row's leaf in place of its verdict, since one rule may have several."""
    numbers = iter(range(sum(map(len, plan.steps))))
    steps = [[arm._replace(target=next(numbers)) if arm.final else arm for arm in arms] for arms in plan.steps]
    return Plan(steps)


def tree_of(program: Program, rows_by_leaf: Sequence[int] | None = None) -> Branch:
    """Arms that give no decision are left out, and successive splits of one column become one with more branches."""
    plan, rules = program.plan(), program.rules
    violations = program.formulas[0].options if rules.guard else []
    unexpected_values = {name: values for each in violations for name, values in each.sets.items()}

    def is_only_unexpected(branch: Branch) -> bool:
        """The guard takes all its rows first, so drawing it would show a decision that nobody gets."""
        tests = ((values, unexpected_values.get(name)) for name, values in branch.test.sets.items())
        return any(barred is not None and not values - barred for values, barred in tests)

    forks: dict[int, Branch] = {}
    for index, numbered in reversed(list(enumerate(with_numbered_leaves(plan).steps))):
        every = [
            Branch(arm.test, arm.target, rows_by_leaf[leaf.target] if rows_by_leaf else 0)
            if arm.final
            else replace(forks.pop(arm.target), test=arm.test)
            for arm, leaf in zip(plan.steps[index], numbered, strict=True)
        ]
        guards = [each for each in every if each.first_verdict < rules.first_written]
        reached = [each for each in every[len(guards) :] if not is_only_unexpected(each)]
        branches = [each for each in reached if each.branches or rules.verdicts[each.first_verdict].rule]
        tests = [each.test for each in branches if not each.test.always]
        in_order = len(tests) > MOST_COMPARED or any(not all_of(pair).never for pair in combinations(tests, 2))
        if not in_order:
            branches = [each for branch in branches for each in _flattened(branch)]
            branches.sort(key=lambda each: (each.test.always, each.first_verdict))
        if guards and rules.verdicts[0].decision is not None:
            unexpected = any_of(each.test for each in guards)
            branches.insert(0, Branch(unexpected, 0, sum(each.rows for each in guards), is_guard=True))
        first = min(each.first_verdict for each in reached or every)
        forks[index] = Branch(Formula({}), first, sum(each.rows for each in every), branches, in_order)
    return forks[0]


def _flattened(branch: Branch) -> Sequence[Branch]:
    """The branch's children in its place, if they only split its own columns further."""
    inner, columns = branch.branches, branch.test.sets.keys()
    if not inner or branch.in_order or any(each.test.choices or each.test.sets.keys() != columns for each in inner):
        return [branch]
    return [replace(each, test=all_of([branch.test, each.test])) for each in inner]


def _lines(program: Program) -> Iterator[str]:
    rules, root = program.rules, tree_of(program)
    stack = [(root, each, "") for each in reversed(root.branches)]
    while stack:
        parent, branch, margin = stack.pop()
        if branch.test.always and not branch.is_guard:
            text = _("otherwise")
        else:
            text = (
                _("an unexpected value") if branch.is_guard else condition_text(decompile(branch.test, rules.columns))
            )
            if parent.in_order and branch is not parent.branches[0]:
                text = _("otherwise, {test}", test=text)
        verdict = rules.verdicts[branch.first_verdict]
        if not branch.branches and verdict.decision is not None:
            text += f" → {outcome_text(verdict.decision)}  [{verdict.rule}]"
        joint, indent = ("└─ ", "   ") if branch is parent.branches[-1] else ("├─ ", "│  ")
        yield margin + joint + text
        stack += [(branch, each, margin + indent) for each in reversed(branch.branches)]
