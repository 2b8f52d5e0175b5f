"""Why one row gets its decision."""

from collections.abc import Collection
from dataclasses import dataclass

from treerules.analysis.alternatives import Alternative, alternatives
from treerules.analysis.rulelist import RuleList
from treerules.compiler.plan import Program
from treerules.ir.conditions import Comparison, comparisons, without_not
from treerules.ir.values import Value
from treerules.runtime.reference import Judge, first_matches
from treerules.runtime.unexpected import UnexpectedCount
from treerules.tables.table import Table

MOST_MISSED_RULES = 3


@dataclass(frozen=True)
class Fact:
    """One comparison of a rule, beside the row's value. `holds` is None where a blank leaves it unknown."""

    rule: str
    comparison: Comparison
    value: Value | None
    holds: bool | None


@dataclass(frozen=True)
class Reasons:
    decision: Value | None
    rule: str | None
    reason: str | None
    conditions: list[Fact]  # Of the rule that decided or, where none matched, of those that came closest.
    alternatives: list[Alternative]
    is_unexpected: bool  # The conditions are then the declarations that the row breaks, and there is no alternative.


def explain(program: Program, table: Table, fixed: Collection[str] = ()) -> Reasons:
    """`table` has the one row."""
    rules, row, judge = program.rules, table.row(0), Judge(program.rules.columns, table)

    def facts(index: int) -> list[Fact]:
        tests = [(each, judge.truth(each)) for each in comparisons(without_not(rules.rules[index].condition))]
        name = rules.verdicts[index].rule or ""
        return [
            Fact(name, each, row[each.column], bool(true) if true or false else None) for each, (true, false) in tests
        ]

    [index] = first_matches(rules, table).tolist()
    decision, rule, reason = rules.verdicts[index]
    if index < rules.first_written:
        return Reasons(decision, rule, reason, [fact for fact in facts(index) if fact.holds], [], is_unexpected=True)
    UnexpectedCount(rules).add(table).report()
    if index < len(rules.rules):
        shown = [facts(index)]
    else:
        missed = map(facts, range(rules.first_written, index))
        shown = sorted(missed, key=lambda each: sum(not fact.holds for fact in each))[:MOST_MISSED_RULES]
    found = alternatives(RuleList.of(program), row, fixed)
    return Reasons(decision, rule, reason, [fact for each in shown for fact in each], found, is_unexpected=False)
