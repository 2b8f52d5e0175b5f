"""Rules to text, in the one form that reads back unchanged."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache

from treerules.ir.conditions import And, Comparison, Condition, Not, Operator, Or
from treerules.ir.document import (
    Column,
    Declaration,
    Document,
    Expectation,
    Meta,
    Otherwise,
    Rule,
    Statement,
    TrainingCounts,
    Unexpected,
)
from treerules.ir.values import Kind, Value, number_text
from treerules.language.limits import MOST_BRACKETS
from treerules.language.tokens import MEANT_AS_BLANK, glued_keyword, is_continue, is_plain, quote
from treerules.messages import width
from treerules.util.bulk import gc_paused

LINE_WIDTH = 100
INDENT = "    "

_COUNTS = re.compile(r"# (before edits: )?(\d[\d,]{0,20}) rows?\b(.*)")  # untranslated
_LISTS = (Operator.IN, Operator.NOT_IN)
_width = lru_cache(maxsize=4096)(width)


@gc_paused()
def print_rules(document: Document, comments: bool = True) -> str:
    # Beside a column 学生, a bare 非学生 could be its negation, and a bare 学生 as a value could be that column.
    negations = set() if document.each(Column) else {f"非{name}" for name in document.columns} & document.columns.keys()
    text_columns = {name for name, column in document.columns.items() if column.kind is Kind.TEXT}
    printer = _Printer(negations, text_columns | document.quoted_texts)
    lines: list[str] = []
    for statement in document.statements:
        lines += statement.above if comments else ()
        text = _fill(printer.statement(statement))
        beside = comment_beside(statement) if comments else ""
        lines.append(f"{text}  {beside}" if beside else text)
    return "\n".join([*lines, *document.closing] if comments else lines) + "\n"


def comment_beside(statement: Statement) -> str:
    return counts_comment(statement.counts) if isinstance(statement, Rule) and statement.counts else statement.beside


def counts_comment(counts: TrainingCounts) -> str:
    rows = f"{counts.rows:,} {'row' if counts.rows == 1 else 'rows'}"
    return f"# {'before edits: ' if counts.is_stale else ''}{rows}{counts.detail}"  # untranslated


def counts_in(comment: str) -> TrainingCounts | None:
    """The inverse of `counts_comment`, or None for any other comment."""
    if match := _COUNTS.fullmatch(comment):
        counts = TrainingCounts(int(match[2].replace(",", "")), match[3], is_stale=bool(match[1]))
        return counts if counts_comment(counts) == comment else None
    return None


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    return name if is_plain(name) else quote(name, "`")


@lru_cache(maxsize=4096, typed=True)
def value_text(value: Value) -> str:
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case str():
            is_bare = is_plain(value) and not glued_keyword(value) and value not in MEANT_AS_BLANK
            return value if is_bare else quote(value)
    return number_text(float(value))


def outcome_text(outcome: Value) -> str:
    """As `value_text`, but 1.0 stays apart from the integer 1."""
    return repr(outcome) if isinstance(outcome, float) else value_text(outcome)


def row_text(row: Mapping[str, Value | None]) -> str:
    return ", ".join(
        f"{name_text(name)} IS MISSING" if value is None else f"{name_text(name)}={value_text(value)}"
        for name, value in row.items()
    )


def condition_text(condition: Condition) -> str:
    return " ".join(_Printer().condition(condition))


class _Printer:
    """Gives text in pieces, between which a line may break."""

    def __init__(self, ambiguous_names: Container[str] = (), ambiguous_values: Container[Value] = ()) -> None:
        """The ambiguous names and values are plain words that need quotes in this file."""
        self._ambiguous_names, self._ambiguous_values = ambiguous_names, ambiguous_values
        # Rules from a tree share their parts. Each entry keeps its part alive, so that no other gets its id.
        self._printed: dict[tuple[int, str, int], tuple[Condition, list[str]]] = {}

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Rule(condition, outcome, reason, label, override) if outcome is not None:
                first, *rest = self.condition(condition)
                opening = (f"{label}: " if label else "") + ("OVERRIDE " if override else "")
                return [f"{opening}IF {first}", *rest, f"THEN {outcome_text(outcome)}", *_because(reason)]
            case Meta(key, text):
                return [f"META {key if is_plain(key) else quote(key)} {quote(text)}"]
            case Declaration():
                return _declaration_pieces(statement)
            case Otherwise(outcome, reason):
                return [f"ELSE {outcome_text(outcome)}", *_because(reason)]
            case Unexpected(None):
                return ["UNEXPECTED CONTINUE"]
            case Unexpected(outcome, reason) if outcome is not None:
                text = outcome_text(outcome)
                return [f"UNEXPECTED {quote(text) if is_continue(text) else text}", *_because(reason)]
        assert isinstance(statement, Expectation)
        cells = [self._comparison(Comparison(name, Operator.EQ, (each,)))[0] for name, each in statement.row.items()]
        pieces = [*(f"{cell}," for cell in cells[:-1]), *cells[-1:], f"THEN {outcome_text(statement.outcome)}"]
        return [f"EXPECT {pieces[0]}", *pieces[1:]]

    def condition(self, condition: Condition, depth: int = 0) -> list[str]:
        """`depth` counts the brackets around it."""
        if isinstance(condition, Comparison):
            return self._comparison(condition)
        if isinstance(condition, Not):
            inner = condition.part
            bracketed = not isinstance(inner, Comparison) or _has_room(depth, [inner])
            return [f"NOT {self._whole(inner, depth, bracketed)}"]
        word = "AND " if isinstance(condition, And) else "OR "
        pieces: list[str] = []
        for part in condition.parts:
            if (key := (id(part), word, depth)) not in self._printed:
                first, *rest = self._part(part, depth)
                self._printed[key] = part, [word + first, *rest]
            pieces += self._printed[key][1]
        pieces[:1] = [each.removeprefix(word) for each in pieces[:1]]
        return pieces

    def _part(self, part: Condition, depth: int) -> list[str]:
        if isinstance(part, Comparison | Not):
            return self.condition(part, depth)
        tests = [each for each in part.parts if isinstance(each, Comparison)]
        bracketed = isinstance(part, Or) or (len(tests) == len(part.parts) and _has_room(depth, tests))
        return [self._whole(part, depth, bracketed)]

    def _whole(self, condition: Condition, depth: int, bracketed: bool) -> str:
        text = " ".join(self.condition(condition, depth + bracketed))
        return f"({text})" if bracketed else text

    def _comparison(self, comparison: Comparison) -> list[str]:
        column, operator = comparison.column, comparison.operator
        name = quote(column, "`") if column in self._ambiguous_names else name_text(column)
        values = [
            quote(str(each)) if each in self._ambiguous_values else value_text(each) for each in comparison.values
        ]
        if not values:
            return [f"{name} {operator}"]
        if operator in _LISTS:
            return _list_pieces(f"{name} {operator} ", values)
        return [f"{name} BETWEEN {values[0]} AND {values[1]}" if values[1:] else f"{name}{operator}{values[0]}"]


def _has_room(depth: int, tests: Iterable[Comparison]) -> bool:
    """Whether optional brackets, added for readability, would stay within the limit on nesting."""
    return depth + any(each.operator in _LISTS for each in tests) < MOST_BRACKETS


def _list_pieces(prefix: str, values: Sequence[str]) -> list[str]:
    """A bracketed list: one piece if it is short, else a piece for each value."""
    pieces = [f"{value}," for value in values[:-1]] + [f"{values[-1]})"]
    pieces[0] = f"{prefix}({pieces[0]}"
    return [" ".join(pieces)] if sum(map(width, pieces)) + len(pieces) < LINE_WIDTH - 20 else pieces


def _declaration_pieces(declaration: Declaration) -> list[str]:
    is_column = isinstance(declaration, Column)
    heading = f"{'COLUMN' if is_column else 'DECIDE'} {name_text(declaration.name)}{_as(declaration.label)}"
    entries = [value_text(value) + _as(words) for value, words in declaration.known.items()]
    pieces = _list_pieces(f"{heading} {declaration.kind} ", entries) if entries else [f"{heading} {declaration.kind}"]
    if isinstance(declaration, Column):
        pieces += [f"PERCENT OF {declaration.percent_of}"] if declaration.percent_of else []
        pieces += ["OPTIONAL"] if declaration.optional else []
        if blanks := [*map(value_text, declaration.missing_codes), *map(quote, declaration.blank_words)]:
            pieces += _list_pieces("MISSING ", blanks)
    return pieces


def _as(words: str | None) -> str:
    return "" if words is None else f" AS {quote(words)}"


def _because(reason: str | None) -> list[str]:
    return [f"BECAUSE {quote(reason)}"] if reason else []


def _fill(pieces: Sequence[str]) -> str:
    lines, used = [pieces[0]], width(pieces[0])
    for piece in pieces[1:]:
        used += 1 + _width(piece)
        if used <= LINE_WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(INDENT + piece)
            used = len(INDENT) + _width(piece)
    return "\n".join(lines)
