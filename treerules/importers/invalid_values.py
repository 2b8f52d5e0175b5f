"""A row that the model rejects gets no decision, even where its path never tests the column at fault."""

from collections.abc import Mapping
from dataclasses import replace

from treerules.compiler.decompiling import spell_set
from treerules.compiler.formulas import Translator, blanks, exactly, values_of
from treerules.ir.conditions import And, Condition, Operator, join
from treerules.ir.rules import Column, Otherwise, Rule, RuleFile, Statement, Unexpected
from treerules.ir.sets import ValueSet


def rejecting(rules: RuleFile, accepted: Mapping[str, ValueSet]) -> RuleFile:
    """`accepted` has the values that the model takes in each column.

    Where declarations can say what it rejects, they become the file's contract. Every rule tests for the rest.
    """
    contract = _with_contract(rules, accepted)
    rules = contract if contract.violations else rules
    uncaught = {name: ~accepted[name] for name in rules.inputs}
    for test in contract.violations:
        if test.operator is not Operator.FRACTION:
            uncaught[test.column] -= values_of(test, contract.columns[test.column])
    return _with_limits(rules, {name: accepted[name] for name, values in uncaught.items() if values})


def _with_contract(rules: RuleFile, accepted: Mapping[str, ValueSet]) -> RuleFile:
    """Without UNEXPECTED CONTINUE, and with declarations that every accepted value meets."""
    columns = {}
    for name, column in rules.columns.items():
        unlisted = accepted[name] - exactly(column.known, column.kind) - blanks(column)
        columns[name] = replace(column, known={} if unlisted else column.known, optional=accepted[name].missing)
    kept = (each for each in rules.statements if not isinstance(each, Unexpected))
    statements = tuple(columns[each.name] if isinstance(each, Column) else each for each in kept)
    return replace(rules, statements=statements, columns=columns)


def _with_limits(rules: RuleFile, limits: Mapping[str, ValueSet]) -> RuleFile:
    if not limits:
        return rules
    translator = Translator(rules.columns)
    tests = {name: spell_set(values, rules.columns[name]) for name, values in limits.items()}

    def limited(condition: Condition) -> Condition:
        sets = translator.formula_of(condition).sets
        needed = (tests[name] for name, values in limits.items() if name not in sets or sets[name] - values)
        return join(And, [condition, *needed])

    statements: list[Statement] = []
    for each in rules.statements:
        if isinstance(each, Otherwise):
            each = Rule(And(()), each.outcome, id=f"R{len(rules.written) + 1}")
        statements.append(replace(each, condition=limited(each.condition)) if isinstance(each, Rule) else each)
    return replace(rules, statements=tuple(statements))
