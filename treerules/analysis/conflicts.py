"""Findings about how rules get in each other's way."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from treerules.analysis.findings import MOST_NAMED, decision_text, listing, named
from treerules.analysis.queries import RuleList
from treerules.analysis.solver import FEW, TRUE, RuleMask
from treerules.analysis.space import possible_cells
from treerules.compiler.bitsets import below_bit, bits_of, mask_of
from treerules.compiler.formulas import Formula
from treerules.ir.conditions import And, Not, Operator, comparisons, join, without_not
from treerules.ir.diagnostics import Diagnostic
from treerules.ir.policy import Rules
from treerules.language.printer import condition_text, name_text


def never_deciding(listed: RuleList, index: int) -> Diagnostic:
    """Why a rule decides no input."""
    space, rule, [name] = listed.space, listed.file.rules[index], named(listed.file, [index])
    point = space.find([listed.matches(index)])
    if point is None:
        parts = list(rule.condition.parts) if isinstance(rule.condition, And) else [rule.condition]
        parts = [parts[at] for at in space.solver.culprits([space.solver.claim(listed.encode(each)) for each in parts])]
        message = f"{name} can never match: no input has {condition_text(join(And, parts))}"
        return Diagnostic(
            "impossible", rule.range, message, "mend the condition; was an AND meant as an OR?", rules=[name]
        )
    covering = covering_rules(listed, index, listed.earlier(index))
    names = named(listed.file, covering)
    message = f"{name} never decides: every input that it matches goes to {listing(names)} first"
    is_guarded = max(covering, default=index) < listed.file.first_written
    hint = "its column's declaration expects no such value" if is_guarded else "move it up, or delete it"
    return Diagnostic("unreachable", rule.range, message, hint, example=space.row(point), rules=[name, *names])


def covering_rules(listed: RuleList, index: int, others: RuleMask) -> list[int]:
    """Few of the others that, together, match all that this rule does. Empty if they all do not."""
    solver, matches = listed.space.solver, listed.matches(index)
    for tried in (mask_of(list(islice(bits_of(others), FEW))), others):
        if not solver.possible([matches, *listed.matching.none(tried)]):
            rules = list(bits_of(tried))
            return [rules[at] for at in solver.culprits([-listed.matches(each) for each in rules], [matches])]
        if tried == others:
            break
    return []


def conflicts(listed: RuleList, index: int) -> Iterator[Diagnostic]:
    """Later rules that would decide some of this rule's inputs otherwise: the first few that are found."""
    space, rule = listed.space, listed.file.rules[index]
    rivals = 0 if rule.override else listed.rivals(index, listed.later(index) & below_bit(listed.last))
    found, example = list[int](), None
    while rivals and len(found) <= MOST_NAMED:
        point = space.find([*listed.reaches(index), listed.matching.any(rivals)])
        if point is None:
            break
        example = example or space.row(point)
        near = bits_of(listed.near(Formula(point), rivals))
        found += islice((each for each in near if possible_cells(listed.formulas[each], point)), MOST_NAMED + 1)
        rivals &= ~mask_of(found)
    if found:
        others = listing([decision_text(listed.verdicts[each]) for each in found])
        message = f"order matters: {decision_text(listed.verdicts[index])} overlaps {others}, and wins"
        hint = "part their conditions, or mark this rule OVERRIDE if it should win"
        yield Diagnostic(
            "conflict", rule.range, message, hint, example=example, rules=named(listed.file, [index, *found])
        )


def naming_blanks(rules: Rules) -> dict[str, RuleMask]:
    """For each column, the rules that ask whether it IS MISSING."""
    naming = defaultdict(list)
    for index, rule in enumerate(rules.rules):
        for each in comparisons(without_not(rule.condition)):
            if each.operator is Operator.MISSING:
                naming[each.column].append(index)
    return {name: mask_of(indices) for name, indices in naming.items()}


def slips(listed: RuleList, index: int, naming: Mapping[str, RuleMask]) -> Iterator[Diagnostic]:
    """A blank that leaves this rule unknown, so that a later one decides otherwise.

    A later rule that names the blank is meant to take it. So is ELSE, unless the blank is an expected one.
    """
    space, solver, rule = listed.space, listed.space.solver, listed.file.rules[index]
    later = listed.rivals(index, listed.later(index))
    if not later:
        return
    blanks = {each.column: space.examples[each.column].blank for each in comparisons(rule.condition)}
    takers = [listed.deciding.any(later & below_bit(listed.last))]
    if later >> listed.last and any(listed.file.inputs[name].optional for name in blanks):
        takers.append(solver.all([listed.deciding.any(1 << listed.last), space.is_expected]))
    if (taken := solver.any(takers)) == -TRUE:
        return
    meant = [
        solver.all([solver.within(name, blanks[name]), listed.deciding.any(later & naming.get(name, 0))])
        for name in blanks
    ]
    unknown = [-listed.matches(index), -solver.claim(listed.encode(Not(rule.condition)))]
    if (point := space.find([*unknown, taken, *(-each for each in meant)])) is not None:
        other = listed.first_match(point)
        tests = [each for each in comparisons(rule.condition) if point[each.column] & blanks[each.column]]
        columns = list(dict.fromkeys(name_text(each.column) for each in tests))
        message = (
            f"a blank {listing(columns)} lets a row slip past {decision_text(listed.verdicts[index])}"
            f" to {decision_text(listed.verdicts[other])}"
        )
        hint = f"say what a blank gets, with {columns[0]} IS MISSING in this rule or another"
        yield Diagnostic(
            "skipped", tests[0].range, message, hint, example=space.row(point), rules=named(listed.file, [index, other])
        )
