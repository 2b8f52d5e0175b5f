"""Everything that can be found wrong with rules without data."""

from collections.abc import Iterator

from treerules.analysis.coverage import gaps, reaching_else
from treerules.analysis.findings import SEVERITIES, Finding, decision_text
from treerules.analysis.ordering import conflicts, naming_blanks, never_deciding, slips
from treerules.analysis.redundancy import idle_conditions, idle_rule
from treerules.analysis.rulelist import RuleList
from treerules.compiler.masks import below_bit, bits_of, mask_of
from treerules.compiler.plan import Program
from treerules.errors import UndecidedError
from treerules.ir.rules import Expectation
from treerules.language.printer import outcome_text
from treerules.language.provenance import is_learned


def check(program: Program, notes: bool = False) -> list[Finding]:
    findings: list[Finding] = []
    try:
        for finding in _findings(program, notes):
            findings.append(finding)
    except UndecidedError as error:
        hint = "the file is not proved sound; split rules that tie many columns together"
        findings.append(Finding("undecided", str(error), program.rules.rules[0].place, hint=hint))
    kinds = list(SEVERITIES)
    return sorted(findings, key=lambda finding: (kinds.index(finding.kind), finding.line or 0))


def _findings(program: Program, notes: bool) -> Iterator[Finding]:
    """Questions about single rules come first, while the solver holds few clauses."""
    rules, listed = program.rules, RuleList.of(program)
    yield from _failed_expectations(listed)
    live = [index for index in range(listed.last) if listed.is_live(index)]
    dead = below_bit(listed.last) & ~mask_of(live)
    for index in bits_of(dead):
        yield never_deciding(listed, index)
    for index in live:
        yield from conflicts(listed, index)
        # A learned rule spells out its whole path on purpose, and ELSE may repeat its decision.
        if is_learned(rules.rules[index]):
            yield from idle_conditions(listed, index, in_context=False)
        else:
            yield from list(idle_rule(listed, index, dead)) or idle_conditions(listed, index, in_context=True)
    naming = naming_blanks(rules)
    for index in live:
        yield from slips(listed, index, naming)
    if not rules.otherwise:
        yield from gaps(listed)
    elif not listed.space.solver.possible(listed.reaches(listed.last)):
        yield Finding(
            "redundant", "ELSE changes nothing: some rule matches every input", rules.otherwise.place, None, ["ELSE"]
        )
    elif notes:
        yield from reaching_else(listed)


def _failed_expectations(listed: RuleList) -> Iterator[Finding]:
    axes = listed.space.grid.axes
    for expectation in listed.file.each(Expectation):
        row = {name: expectation.row.get(name) for name in [*expectation.row, *axes]}
        verdict = listed.verdicts[listed.first_match({name: 1 << axis.cell(row[name]) for name, axis in axes.items()})]
        if verdict.decision != expectation.outcome:
            message = f"expected {outcome_text(expectation.outcome)}, but the rules give {decision_text(verdict)}"
            hint = "columns that EXPECT leaves out are missing" if None in row.values() else ""
            yield Finding("expectation", message, expectation.place, row, [verdict.rule] if verdict.rule else [], hint)
