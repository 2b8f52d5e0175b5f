"""Everything that can be found wrong with rules without data."""

from collections.abc import Iterator, Sequence

from treerules.analysis.conflicts import conflicts, naming_blanks, never_deciding, slips
from treerules.analysis.findings import decision_text
from treerules.analysis.gaps import gaps, reaching_else
from treerules.analysis.queries import RuleList
from treerules.analysis.redundancy import Mentions, idle_conditions, idle_rule
from treerules.compiler.bitsets import bits_of, mask_of
from treerules.compiler.plan import Program
from treerules.errors import UndecidedError
from treerules.ir.diagnostics import SEVERITIES, Diagnostic
from treerules.ir.document import Expectation
from treerules.language.printer import outcome_text
from treerules.language.provenance import is_learned


def check(program: Program, notes: bool = False) -> list[Diagnostic]:
    findings: list[Diagnostic] = []
    try:
        for finding in _findings(program, notes):
            findings.append(finding)
    except UndecidedError as error:
        hint = "the file is not proved sound; split rules that tie many columns together"
        findings.append(Diagnostic("undecided", program.rules.written[0].range, str(error), hint))
    kinds = list(SEVERITIES)
    return sorted(findings, key=lambda finding: (kinds.index(finding.kind), finding.line or 0))


def _findings(program: Program, notes: bool) -> Iterator[Diagnostic]:
    """Questions about single rules come first, while the solver holds few clauses."""
    rules, listed = program.rules, RuleList.of(program)
    yield from _failed_expectations(listed, program.policy.expectations)
    live = [index for index in bits_of(listed.written) if listed.is_live(index)]
    dead, mentions = listed.written & ~mask_of(live), Mentions(program.policy, rules.written)
    for index in bits_of(dead):
        yield never_deciding(listed, index)
    for index in live:
        yield from conflicts(listed, index)
        # A learned rule spells out its whole path on purpose, and ELSE may repeat its decision.
        rule = rules.rules[index]
        in_context = not is_learned(rule.id, program.policy.meta)
        idle = list(idle_rule(listed, index, dead)) if in_context and not mentions.last_in(rule.condition) else []
        yield from idle or idle_conditions(listed, index, in_context, mentions)
    naming = naming_blanks(rules)
    for index in live:
        yield from slips(listed, index, naming)
    if not rules.otherwise:
        yield from gaps(listed)
    elif not listed.space.solver.possible(listed.reaches(listed.last)):
        message = f"ELSE changes nothing: some rule matches every {'expected ' if rules.guard else ''}input"
        hint = "an unexpected row never reaches ELSE; UNEXPECTED says what it gets" if rules.guard else ""
        yield Diagnostic("redundant", rules.otherwise.range, message, hint, rules=["ELSE"])
    elif notes:
        yield from reaching_else(listed)


def _failed_expectations(listed: RuleList, expectations: Sequence[Expectation]) -> Iterator[Diagnostic]:
    for expectation in expectations:
        row = {name: expectation.row.get(name) for name in [*expectation.row, *listed.file.inputs]}
        verdict = listed.verdicts[listed.first_match(listed.space.point_of(row))]
        if verdict.decision != expectation.outcome:
            message = f"expected {outcome_text(expectation.outcome)}, but the rules give {decision_text(verdict)}"
            hint = "columns that EXPECT leaves out are missing" if None in row.values() else ""
            yield Diagnostic(
                "expectation",
                expectation.range,
                message,
                hint,
                example=row,
                rules=[verdict.rule] if verdict.rule else [],
            )
