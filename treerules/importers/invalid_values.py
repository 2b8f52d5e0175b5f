"""A row that the model rejects gets no decision, even where its path never tests the column at fault."""

from collections.abc import Mapping
from dataclasses import replace

from treerules.compiler.decompiling import decompile_set
from treerules.compiler.formulas import Translator, blanks, exactly, values_of
from treerules.ir.conditions import And, Condition, Operator, join
from treerules.ir.document import Column, Document, Otherwise, Rule, Statement, Unexpected
from treerules.ir.policy import Policy
from treerules.ir.sets import ValueSet


def rejecting(document: Document, accepted: Mapping[str, ValueSet]) -> Document:
    """`accepted` has the values that the model takes in each column.

    Where declarations can say what it rejects, they become the file's contract. Every rule tests for the rest.
    """
    contract = _with_contract(document, accepted)
    step = Policy.of(contract).main
    document = contract if step.violations else document
    uncaught = {name: ~accepted[name] for name in step.inputs}
    for test in step.violations:
        if test.operator is not Operator.FRACTION:
            uncaught[test.column] -= values_of(test, contract.columns[test.column])
    return _with_limits(document, {name: accepted[name] for name, values in uncaught.items() if values})


def _with_contract(document: Document, accepted: Mapping[str, ValueSet]) -> Document:
    """Without UNEXPECTED CONTINUE, and with declarations that every accepted value meets."""
    columns = {}
    for name, column in document.columns.items():
        unlisted = accepted[name] - exactly(column.known, column.kind) - blanks(column)
        columns[name] = replace(column, known={} if unlisted else column.known, optional=accepted[name].missing)
    kept = (each for each in document.statements if not isinstance(each, Unexpected))
    statements = tuple(columns[each.name] if isinstance(each, Column) else each for each in kept)
    return replace(document, statements=statements, columns=columns)


def _with_limits(document: Document, limits: Mapping[str, ValueSet]) -> Document:
    if not limits:
        return document
    translator = Translator(document.columns)
    tests = {name: decompile_set(values, document.columns[name]) for name, values in limits.items()}

    def limited(condition: Condition) -> Condition:
        sets = translator.formula_of(condition).sets
        needed = (tests[name] for name, values in limits.items() if name not in sets or sets[name] - values)
        return join(And, [condition, *needed])

    statements: list[Statement] = []
    for each in document.statements:
        if isinstance(each, Otherwise):
            each = Rule(And(()), each.outcome, id=f"R{len(document.each(Rule)) + 1}")
        statements.append(replace(each, condition=limited(each.condition)) if isinstance(each, Rule) else each)
    return replace(document, statements=tuple(statements))
