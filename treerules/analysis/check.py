"""Everything that can be found wrong with rules without data."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from treerules.analysis.findings import MOST_NAMED, decision_text, listing, rule_names
from treerules.analysis.gaps import gaps, reaching_else
from treerules.analysis.queries import EncodedRules
from treerules.analysis.redundancy import ColumnUses, redundant_conditions, redundant_rule
from treerules.analysis.solver import TRUE, RuleMask
from treerules.analysis.space import possible_cells
from treerules.compiler.bitsets import below_bit, bits_of, mask_of
from treerules.compiler.formulas import Formula
from treerules.compiler.plan import Program
from treerules.errors import UndecidedError
from treerules.ir.conditions import And, Not, Operator, comparisons, join, without_not
from treerules.ir.diagnostics import SEVERITIES, Diagnostic, Fix, Range, Source
from treerules.ir.document import Expectation, Rule
from treerules.ir.policy import Rules
from treerules.language.printer import condition_text, name_text, outcome_text
from treerules.language.provenance import is_learned
from treerules.messages import _


def check(program: Program, notes: bool = False) -> list[Diagnostic]:
    findings: list[Diagnostic] = []
    try:
        for finding in _findings(program, notes):
            findings.append(finding)
    except UndecidedError as error:
        hint = _("the file is not proved sound; split rules that tie many columns together")
        findings.append(Diagnostic("undecided", program.rules.written[0].range, str(error), hint))
    kinds = list(SEVERITIES)
    return sorted(findings, key=lambda finding: (kinds.index(finding.kind), finding.line or 0))


def _findings(program: Program, notes: bool) -> Iterator[Diagnostic]:
    """Questions about single rules come first, while the solver holds few clauses."""
    rules, encoded = program.rules, EncodedRules.of(program)
    yield from _failed_expectations(encoded, program.policy.expectations)
    live = [index for index in bits_of(encoded.written) if encoded.is_live(index)]
    dead, uses = encoded.written & ~mask_of(live), ColumnUses(program.policy, rules.written)
    for index in bits_of(dead):
        yield _never_deciding(encoded, index)
    for index in live:
        yield from _conflicts(encoded, index, program.policy.source)
        # A learned rule states its whole path on purpose, and ELSE may repeat its decision.
        rule = rules.rules[index]
        in_context = not is_learned(rule.id, program.policy.meta)
        redundant = (
            list(redundant_rule(encoded, index, dead)) if in_context and not uses.last_in(rule.condition) else []
        )
        yield from redundant or redundant_conditions(encoded, index, in_context, uses)
    testing_blanks = _rules_testing_blanks(rules)
    for index in live:
        yield from _skipped_by_blanks(encoded, index, testing_blanks)
    if not rules.otherwise:
        yield from gaps(encoded)
    elif not encoded.space.solver.satisfiable(encoded.reaches(encoded.last)):
        message, hint = _("ELSE changes nothing: some rule matches every input"), ""
        if rules.guard:
            message = _("ELSE changes nothing: some rule matches every expected input")
            hint = _("an unexpected row never reaches ELSE; UNEXPECTED says what it gets")
        yield Diagnostic("redundant", rules.otherwise.range, message, hint, rules=["ELSE"])
    elif notes:
        yield from reaching_else(encoded)


def _failed_expectations(encoded: EncodedRules, expectations: Sequence[Expectation]) -> Iterator[Diagnostic]:
    for expectation in expectations:
        row = {name: expectation.row.get(name) for name in [*expectation.row, *encoded.rules.inputs]}
        verdict = encoded.verdicts[encoded.first_match(encoded.space.assignment_of(row))]
        if verdict.decision != expectation.outcome:
            expected, actual = outcome_text(expectation.outcome), decision_text(verdict)
            message = _("expected {expected}, but the rules give {actual}", expected=expected, actual=actual)
            hint = _("columns that EXPECT leaves out are missing") if None in row.values() else ""
            names = [verdict.rule] if verdict.rule else []
            yield Diagnostic("expectation", expectation.range, message, hint, example=row, rules=names)


def _never_deciding(encoded: EncodedRules, index: int) -> Diagnostic:
    """Why a rule decides no input."""
    space, rule, [name] = encoded.space, encoded.rules.rules[index], rule_names(encoded.rules, [index])
    assignment = space.find([encoded.matches(index)])
    if assignment is None:
        parts = list(rule.condition.parts) if isinstance(rule.condition, And) else [rule.condition]
        core = space.solver.unsat_core([space.solver.literal(encoded.encode(each)) for each in parts])
        condition = condition_text(join(And, [parts[at] for at in core]))
        message = _("{rule} can never match: no input has {condition}", rule=name, condition=condition)
        hint = _("mend the condition; was an AND meant as an OR?")
        return Diagnostic("impossible", rule.range, message, hint, rules=[name])
    covering = encoded.covering(index, encoded.earlier(index))
    names = rule_names(encoded.rules, covering)
    message = _(
        "{rule} never decides: every input that it matches goes to {others} first", rule=name, others=listing(names)
    )
    is_guarded = max(covering, default=index) < encoded.rules.first_written
    hint = _("its column's declaration expects no such value") if is_guarded else _("move it up, or delete it")
    return Diagnostic("unreachable", rule.range, message, hint, example=space.row(assignment), rules=[name, *names])


def _conflicts(encoded: EncodedRules, index: int, source: Source) -> Iterator[Diagnostic]:
    """Later rules that would decide some of this rule's inputs otherwise: the first few that are found."""
    space, rule = encoded.space, encoded.rules.rules[index]
    disagreeing = 0 if rule.override else encoded.disagreeing(index, encoded.later(index) & below_bit(encoded.last))
    found, example = list[int](), None
    while disagreeing and len(found) <= MOST_NAMED:
        assignment = space.find([*encoded.reaches(index), encoded.matching.any(disagreeing)])
        if assignment is None:
            break
        example = example or space.row(assignment)
        near = bits_of(encoded.near(Formula(assignment), disagreeing))
        found += islice((each for each in near if possible_cells(encoded.formulas[each], assignment)), MOST_NAMED + 1)
        disagreeing &= ~mask_of(found)
    if found:
        others = listing([decision_text(encoded.verdicts[each]) for each in found])
        winner, names = decision_text(encoded.verdicts[index]), rule_names(encoded.rules, [index, *found])
        message = _("order matters: {rule} overlaps {others}, and wins", rule=winner, others=others)
        hint = _("part their conditions, or mark this rule OVERRIDE if it should win")
        yield Diagnostic("conflict", rule.range, message, hint, _override_fix(rule, source), example, names)


def _override_fix(rule: Rule, source: Source) -> Fix | None:
    """Inserts OVERRIDE at the start of the rule, or after its id."""
    if not (rule.range and source.lines):
        return None
    line, start = rule.range.line, rule.range.column
    label = re.match(r"[^:：#＃]*[:：]\s*" if rule.id else "", source.lines[line - 1][start - 1 :])
    return Fix(Range.on_line(line, start + label.end(), 0), "OVERRIDE ") if label else None


def _rules_testing_blanks(rules: Rules) -> dict[str, RuleMask]:
    """For each column, the rules that ask whether it IS MISSING."""
    testing_blanks = defaultdict(list)
    for index, rule in enumerate(rules.rules):
        for each in comparisons(without_not(rule.condition)):
            if each.operator is Operator.MISSING:
                testing_blanks[each.column].append(index)
    return {name: mask_of(indices) for name, indices in testing_blanks.items()}


def _skipped_by_blanks(
    encoded: EncodedRules, index: int, testing_blanks: Mapping[str, RuleMask]
) -> Iterator[Diagnostic]:
    """A blank that leaves this rule unknown, so that a later one decides otherwise.

    It is no finding where the later rule tests for that blank, or where an unexpected blank falls to ELSE.
    """
    space, solver, rule = encoded.space, encoded.space.solver, encoded.rules.rules[index]
    later = encoded.disagreeing(index, encoded.later(index))
    if not later:
        return
    blanks = {each.column: space.examples[each.column].blank for each in comparisons(rule.condition)}
    takers = [encoded.deciding.any(later & below_bit(encoded.last))]
    if later >> encoded.last and any(encoded.rules.inputs[name].optional for name in blanks):
        takers.append(solver.all([encoded.deciding.any(1 << encoded.last), space.is_expected]))
    if (taken := solver.any(takers)) == -TRUE:
        return
    meant = [
        solver.all([solver.within(name, blanks[name]), encoded.deciding.any(later & testing_blanks.get(name, 0))])
        for name in blanks
    ]
    unknown = [-encoded.matches(index), -solver.literal(encoded.encode(Not(rule.condition)))]
    if (assignment := space.find([*unknown, taken, *(-each for each in meant)])) is not None:
        other = encoded.first_match(assignment)
        tests = [each for each in comparisons(rule.condition) if assignment[each.column] & blanks[each.column]]
        columns = list(dict.fromkeys(name_text(each.column) for each in tests))
        fields = {"rule": decision_text(encoded.verdicts[index]), "other": decision_text(encoded.verdicts[other])}
        message = _("a blank {columns} lets a row slip past {rule} to {other}", columns=listing(columns), **fields)
        hint = _("say what a blank gets, with {column} IS MISSING in this rule or another", column=columns[0])
        names = rule_names(encoded.rules, [index, other])
        yield Diagnostic("skipped", tests[0].range, message, hint, example=space.row(assignment), rules=names)
