"""Rules to text, in the one form that reads back unchanged."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from treerules.errors import width
from treerules.ir.conditions import And, Comparison, Condition, Not, Operator, Or
from treerules.ir.rules import Column, Declaration, Expectation, Meta, Otherwise, Rule, RuleFile, Statement
from treerules.ir.values import Kind, Value, number_text
from treerules.language.tokens import BLANK_WORDS, glued_keyword, is_plain, quote

LINE_WIDTH = 100
INDENT = "    "


class Doubtful(NamedTuple):
    """Plain words that need quotes in one file."""

    names: Container[str] = ()
    values: Container[Value] = ()


_NO_DOUBT = Doubtful()


def print_rules(rules: RuleFile) -> str:
    # Beside a column 学生, a bare 非学生 could be its negation, and a bare 学生 as a value could be that column.
    negations = set() if rules.each(Column) else {f"非{name}" for name in rules.columns} & rules.columns.keys()
    doubtful = Doubtful(negations, {name for name, column in rules.columns.items() if column.kind is Kind.TEXT})
    lines: list[str] = []
    for statement in rules.statements:
        lines += statement.above
        text = _fill(_pieces(statement, doubtful))
        lines.append(f"{text}  {statement.beside}" if statement.beside else text)
    return "\n".join([*lines, *rules.closing]) + "\n"


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    return name if is_plain(name) else quote(name, "`")


@lru_cache(maxsize=4096, typed=True)
def value_text(value: Value) -> str:
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case str():
            return value if is_plain(value) and not glued_keyword(value) and value not in BLANK_WORDS else quote(value)
    return number_text(float(value))


def outcome_text(outcome: Value) -> str:
    """As `value_text`, but 1.0 stays apart from the integer 1."""
    return repr(outcome) if isinstance(outcome, float) else value_text(outcome)


def row_text(row: Mapping[str, Value | None]) -> str:
    return ", ".join(
        f"{name_text(name)} IS MISSING" if value is None else f"{name_text(name)}={value_text(value)}"
        for name, value in row.items()
    )


def condition_text(condition: Condition, doubtful: Doubtful = _NO_DOUBT) -> str:
    return " ".join(_condition_pieces(condition, doubtful))


def _condition_pieces(condition: Condition, doubtful: Doubtful) -> list[str]:
    """The condition's text, cut where a line may break."""
    match condition:
        case Not(part):
            return [f"NOT ({condition_text(part, doubtful)})"]
        case And(parts) | Or(parts):
            word = "AND" if isinstance(condition, And) else "OR"
            pieces: list[str] = []
            for part in parts:
                inner = _condition_pieces(part, doubtful)
                if isinstance(part, Or | And):
                    bracketed = isinstance(part, Or) or all(isinstance(each, Comparison) for each in part.parts)
                    inner = [f"({' '.join(inner)})" if bracketed else " ".join(inner)]
                pieces += [f"{word} {inner[0]}" if pieces else inner[0], *inner[1:]]
            return pieces
    return _comparison_pieces(condition, doubtful)


def _comparison_pieces(comparison: Comparison, doubtful: Doubtful) -> list[str]:
    column, operator = comparison.column, comparison.operator
    name = quote(column, "`") if column in doubtful.names else name_text(column)
    values = [quote(str(each)) if each in doubtful.values else value_text(each) for each in comparison.values]
    match operator:
        case Operator.IN | Operator.NOT_IN:
            return _listed(f"{name} {operator} ", values)
        case Operator.BETWEEN:
            return [f"{name} BETWEEN {values[0]} AND {values[1]}"]
        case Operator.MISSING | Operator.PRESENT:
            return [f"{name} {operator}"]
    return [f"{name}{operator}{values[0]}"]


def _listed(prefix: str, values: Sequence[str]) -> list[str]:
    """A bracketed list: one piece if it is short, else a piece for each value."""
    pieces = [f"{value}," for value in values[:-1]] + [f"{values[-1]})"]
    pieces[0] = f"{prefix}({pieces[0]}"
    return [" ".join(pieces)] if sum(map(width, pieces)) + len(pieces) < LINE_WIDTH - 20 else pieces


def _pieces(statement: Statement, doubtful: Doubtful) -> list[str]:
    match statement:
        case Meta(key, text):
            return [f"META {key if is_plain(key) else quote(key)} {quote(text)}"]
        case Declaration():
            return _declaration_pieces(statement)
        case Rule(condition, outcome, reason, label, override):
            first, *rest = _condition_pieces(condition, doubtful)
            opening = (f"{label}: " if label else "") + ("OVERRIDE " if override else "")
            return [f"{opening}IF {first}", *rest, f"THEN {outcome_text(outcome)}", *_because(reason)]
        case Otherwise(outcome, reason):
            return [f"ELSE {outcome_text(outcome)}", *_because(reason)]
    assert isinstance(statement, Expectation)
    cells = [condition_text(Comparison(name, Operator.EQ, (each,)), doubtful) for name, each in statement.row.items()]
    pieces = [*(f"{cell}," for cell in cells[:-1]), *cells[-1:], f"THEN {outcome_text(statement.outcome)}"]
    return [f"EXPECT {pieces[0]}", *pieces[1:]]


def _declaration_pieces(declaration: Declaration) -> list[str]:
    is_column = isinstance(declaration, Column)
    heading = f"{'COLUMN' if is_column else 'DECIDE'} {name_text(declaration.name)}{_as(declaration.label)}"
    entries = [value_text(value) + _as(words) for value, words in declaration.known.items()]
    pieces = _listed(f"{heading} {declaration.kind} ", entries) if entries else [f"{heading} {declaration.kind}"]
    if isinstance(declaration, Column):
        pieces += ["OPTIONAL"] if declaration.optional else []
        if blanks := [*map(value_text, declaration.missing_codes), *map(quote, declaration.blank_words)]:
            pieces += _listed("MISSING ", blanks)
    return pieces


def _as(words: str | None) -> str:
    return "" if words is None else f" AS {quote(words)}"


def _because(reason: str | None) -> list[str]:
    return [f"BECAUSE {quote(reason)}"] if reason else []


def _fill(pieces: Iterable[str]) -> str:
    first, *rest = pieces
    lines, used = [first], width(first)
    for piece in rest:
        used += 1 + width(piece)
        if used <= LINE_WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(INDENT + piece)
            used = width(lines[-1])
    return "\n".join(lines)
