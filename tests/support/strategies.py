"""Random rule files, trees and rows, with awkward names and values."""

import math
from dataclasses import dataclass

from hypothesis import strategies as st

from treerules.ir.conditions import ORDERINGS, And, Comparison, Not, Operator, Or, join
from treerules.ir.document import Column, Decision, Document, Otherwise, Rule, Unexpected
from treerules.ir.sets import Categories, Numbers
from treerules.ir.tree import Node, Tree
from treerules.ir.values import Kind, single

AWKWARD = [
    *(
        "是",
        "否",
        "非常好",
        "本科或硕士",
        "如果",
        "a",
        "A",
        "ａ",
        "a ",
        " a",
        "007",
        "1",
        "１",
        "1.5",
        "2万",
        "等级１",
    ),
    *(
        "O'Brien",
        'say "hi"',
        "`tick`",
        "a\\b",
        "\\",
        "100%",
        "${x}",
        "{0}",
        "{{ x }}",
        "a\nb",
        "a\rb",
        "a\tb",
        "\u200b",
        "\u202e",
    ),
    *(
        "and",
        "IF",
        "null",
        "TRUE",
        "text",
        "E",
        "select",
        "row",
        "isnan",
        "nan",
        "None",
        "decision",
        "t",
        "#",
        "--",
        "/*",
    ),
    *(
        "😀",
        "é",
        "e\u0301",
        "“q”",
        "”",
        "]",
        "】",
        "⟨U+0041⟩",
        "a, b",
        "x.y",
        "（元）",
        "is blank",
        "'; DROP TABLE t; --",
    ),
]
texts = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)
names = texts.filter(lambda name: "\0" not in name)
numbers = (
    st.integers(-3, 6).map(float)
    | st.sampled_from([0.1, 0.15, 0.8, 27500.0, 470.875394, 0.9687186777591705, 16777217.0, 2.0**53, -9999.0, 5e-324])
    | st.floats(allow_nan=False, allow_infinity=False).map(lambda number: number + 0.0)
)
OUTCOMES = {
    Kind.TEXT: texts,
    Kind.INTEGER: st.integers(-5, 5) | st.just(2**40),
    Kind.NUMBER: numbers,
    Kind.BOOLEAN: st.booleans(),
}
CONSTANTS = {
    Kind.TEXT: texts,
    Kind.NUMBER: numbers,
    Kind.INTEGER: numbers,
    Kind.FLOAT32: numbers.filter(lambda number: math.isfinite(single(number))),
    Kind.BOOLEAN: st.booleans(),
}
EQUALITIES = [Operator.EQ, Operator.NE, Operator.IN, Operator.NOT_IN, Operator.MISSING, Operator.PRESENT]


@dataclass
class Domain:
    """A column, and the constants that rules compare it with."""

    column: Column
    constants: list

    def cells(self):
        kind, cells = self.column.kind, [None, *self.constants, *self.column.missing_codes]
        if kind is Kind.BOOLEAN:
            return [None, True, False]
        if not kind.numeric:
            return [*cells, "", "never seen"]
        beside = [math.nextafter(each, end) for each in self.constants for end in (-math.inf, math.inf)]
        return [
            *cells,
            *beside,
            *(each * (1 + 4e-8) for each in self.constants),
            math.nan,
            math.inf,
            -math.inf,
        ]


@st.composite
def domains(draw, declared=True, kinds=tuple(CONSTANTS)):
    found = []
    for name in draw(st.lists(names, min_size=1, max_size=4, unique_by=str.lower)):
        kind = draw(st.sampled_from(kinds if declared else [Kind.TEXT, Kind.NUMBER, Kind.BOOLEAN]))
        constants = draw(st.lists(CONSTANTS[kind], min_size=1, max_size=4, unique=True))
        codes, label, known = (), None, {}
        if declared:
            if len(constants) > 1 and kind is not Kind.BOOLEAN and draw(st.booleans()):
                codes = (constants.pop(),)
            label = draw(st.none() | st.sampled_from(["年龄", "income"]))
            if kind is not Kind.BOOLEAN and draw(st.booleans()):
                known = {each: draw(st.none() | texts) for each in constants}
        found.append(Domain(Column(name, kind, label, known, declared and draw(st.booleans()), codes), constants))
    return found


@st.composite
def comparisons(draw, among):
    domain = draw(st.sampled_from(among))
    operator = draw(st.sampled_from([*EQUALITIES, *sorted(ORDERINGS)] if domain.column.kind.numeric else EQUALITIES))
    count = {Operator.MISSING: 0, Operator.PRESENT: 0, Operator.BETWEEN: 2}.get(operator, 1)
    if operator in (Operator.IN, Operator.NOT_IN):
        count = draw(st.integers(1, 3))
    return Comparison(
        domain.column.name, operator, tuple(draw(st.sampled_from(domain.constants)) for _ in range(count))
    )


@st.composite
def conditions(draw, among, depth=3):
    shape = draw(st.sampled_from([Comparison, Comparison, And, And, Or, Not])) if depth else Comparison
    if shape is Comparison:
        return draw(comparisons(among))
    if shape is Not:
        part = draw(conditions(among, depth - 1))
        return part.part if isinstance(part, Not) else Not(part)
    return join(shape, [draw(conditions(among, depth - 1)) for _ in range(draw(st.integers(2, 3)))])


@st.composite
def rule_files(draw):
    """A rule file, and its domains."""
    declared = draw(st.booleans())
    among = draw(domains(declared))
    kind = draw(st.sampled_from(list(OUTCOMES)))
    outcomes, reasons = (
        st.sampled_from(draw(st.lists(OUTCOMES[kind], min_size=1, max_size=3))),
        st.none() | texts,
    )
    statements = [each.column for each in among if declared]
    if declared:
        statements += draw(st.lists(st.just(Unexpected()) | st.builds(Unexpected, outcomes, reasons), max_size=1))
    for number in range(draw(st.integers(1, 7))):
        label = draw(st.sampled_from([None, f"R{number}", f"规则{number}", str(number)]))
        above = draw(st.sampled_from([(), ("# 注释 IF",), ("# one", "", "# two")]))
        rule = Rule(
            draw(conditions(among)),
            draw(outcomes),
            draw(reasons),
            label,
            draw(st.booleans()),
            above=above,
            beside=draw(st.sampled_from(["", "# note"])),
        )
        statements.append(rule)
    if draw(st.booleans()):
        statements.append(Otherwise(draw(outcomes), draw(reasons)))
    return Document(tuple(statements), {each.column.name: each.column for each in among}, kind), among


@st.composite
def trees(draw):
    """A tree, and its domains. Splits may repeat, contradict their ancestors, and leave values out."""
    among = draw(domains(kinds=(Kind.TEXT, Kind.NUMBER, Kind.BOOLEAN)))
    kind = draw(st.sampled_from(list(OUTCOMES)))
    outcomes = st.sampled_from(draw(st.lists(OUTCOMES[kind], min_size=2, max_size=3)))
    nodes, size, most = [], 1, draw(st.integers(1, 30))
    while len(nodes) < size:
        if size >= most or (nodes and draw(st.integers(0, 3)) == 3):
            nodes.append(Node(draw(outcomes)))
            continue
        domain = draw(st.sampled_from(among))
        if domain.column.kind is Kind.TEXT:
            sides = [draw(st.integers(0, 2)) for _ in domain.constants]
            groups = (
                frozenset(text for text, at in zip(domain.constants, sides, strict=True) if at == side)
                for side in range(3)
            )
            sets = [Categories(group) for group in groups if group]
        else:
            cut = 0.0 if domain.column.kind is Kind.BOOLEAN else draw(st.sampled_from(domain.constants))
            sets = [Numbers((cut,), lowest=True), Numbers((cut,))]
        blank = draw(st.integers(0, len(sets)))
        branches = tuple((values.with_missing(at == blank), size + at) for at, values in enumerate(sets))
        nodes.append(Node(draw(outcomes), (), domain.column.name, branches))
        size += len(sets)
    columns = {each.column.name: each.column for each in among}
    return Tree(tuple(nodes), columns, Decision("outcome", kind), draw(st.none() | outcomes)), among


def rows(among, random, count=60):
    """Half of them keep to the constants of each column that lists its values, so that they get past the guard."""
    odd = {each.column.name: each.cells() for each in among}
    usual = odd | {each.column.name: each.constants for each in among if each.column.known}
    return [{name: random.choice(each) for name, each in cells.items()} for cells in [odd, usual] * (count // 2)]
