"""The templates, and what every code back end shares: nested tests as lines, and conditions as expressions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Plan
from treerules.ir.conditions import And, Comparison, Condition, Not
from treerules.ir.policy import Verdict
from treerules.ir.sets import ValueSet

# Parsers have a small stack, so beyond this nesting the deepest operand goes first, where it needs least of it.
SHALLOW_BRACKETS = 4
LONGEST_CHAIN = 100  # Longer chains of AND or OR are bracketed in groups, since parsers limit an expression's depth.


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("treerules.templates", ""),
        autoescape=name.endswith((".html", ".svg")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{name}.jinja")


def phrases(name: str) -> Any:
    """A template's variables and macros, as attributes."""
    return template(name).module


class PlanLine(NamedTuple):
    """One `if`. With no test it is the `else` of its block, and with no verdict it opens a nested block."""

    depth: int
    test: Formula[ValueSet] | None
    verdict: Verdict | None


def plan_lines(plan: Plan, verdicts: Sequence[Verdict]) -> Iterator[PlanLine]:
    """The plan, depth first. A step under an `else` stays at the same depth, as `elif` does."""
    stack = [(0, 0, 0)]
    while stack:
        step, position, depth = stack.pop()
        arm = plan.steps[step][position]
        last = position == len(plan.steps[step]) - 1
        if not last:
            stack.append((step, position + 1, depth))
        if arm.final:
            yield PlanLine(depth, None if last else arm.test, verdicts[arm.target])
        elif last:
            stack.append((arm.target, 0, depth))
        else:
            yield PlanLine(depth, arm.test, None)
            stack.append((arm.target, 0, depth + 1))


class Junction(NamedTuple):
    every: bool  # AND, rather than OR.
    parts: tuple["Expression", ...]
    depth: int


Expression = str | Junction


def junction(every: bool, *parts: Expression) -> Expression:
    flat: list[Expression] = []
    for part in parts:
        flat += part.parts if isinstance(part, Junction) and part.every == every else [part]
    return flat[0] if len(flat) == 1 else Junction(every, tuple(flat), 1 + max(map(_depth, flat), default=0))


def _depth(expression: Expression) -> int:
    return 0 if isinstance(expression, str) else expression.depth


def of_formula(formula: Formula[ValueSet], test: Callable[[str, ValueSet], Expression]) -> Expression:
    choices = (junction(False, *(of_formula(option, test) for option in options)) for options in formula.choices)
    return junction(True, *(test(name, values) for name, values in formula.sets.items()), *choices)


def of_condition(condition: Condition, compare: Callable[[Comparison], str]) -> Expression:
    assert not isinstance(condition, Not)
    if isinstance(condition, Comparison):
        return compare(condition)
    return junction(isinstance(condition, And), *(of_condition(part, compare) for part in condition.parts))


class Connectives(NamedTuple):
    """How a language writes AND, OR, true and false."""

    both: str
    either: str
    true: str
    false: str

    def text(self, expression: Expression) -> str:
        if isinstance(expression, str):
            return expression
        parts = list(expression.parts)
        if expression.depth > SHALLOW_BRACKETS:
            parts.sort(key=_depth, reverse=True)
        texts = [part if isinstance(part, str) else f"({self.text(part)})" for part in parts]
        word = f" {self.both if expression.every else self.either} "
        while len(texts) > LONGEST_CHAIN:
            texts = [f"({word.join(texts[at : at + LONGEST_CHAIN])})" for at in range(0, len(texts), LONGEST_CHAIN)]
        return word.join(texts) or (self.true if expression.every else self.false)
