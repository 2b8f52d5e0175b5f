"""Why one row gets its decision."""

from collections.abc import Collection
from dataclasses import dataclass

from treerules.analysis.alternatives import Alternative, alternatives
from treerules.analysis.rulelist import RuleList
from treerules.compiler.plan import Program
from treerules.ir.conditions import Comparison, comparisons, without_not
from treerules.ir.values import Value
from treerules.logs import notices
from treerules.runtime.reference import Judge, first_matches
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


def explain(program: Program, table: Table, fixed: Collection[str] = ()) -> Reasons:
    """`table` has the one row."""
    rules, row, judge = program.rules, table.row(0), Judge(program.rules.columns, table)

    def facts(index: int) -> list[Fact]:
        tests = [(each, judge.truth(each)) for each in comparisons(without_not(rules.rules[index].condition))]
        name = rules.verdicts[index].rule or ""
        return [
            Fact(name, each, row[each.column], bool(true) if true or false else None) for each, (true, false) in tests
        ]

    for name, value in row.items():
        column = rules.columns[name]
        if column.known and value is not None and value not in (*column.known, *column.missing_codes):
            notices.warning(f"{name} has no declared value {value!r}; it is explained as given")
    [index] = first_matches(rules, table).tolist()
    if index < len(rules.rules):
        shown = [facts(index)]
    else:
        shown = sorted(map(facts, range(index)), key=lambda each: sum(not fact.holds for fact in each))[
            :MOST_MISSED_RULES
        ]
    found = alternatives(RuleList.of(program), row, fixed)
    decision, rule, reason = rules.verdicts[index]
    return Reasons(decision, rule, reason, [fact for each in shown for fact in each], found)
