"""Name resolution and type checking: parsed statements to those of a `Document`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

from treerules.ir.conditions import ORDERINGS, And, Comparison, Condition, Not, Operator, Or, join
from treerules.ir.document import (
    Column,
    Decision,
    Declaration,
    Expectation,
    Meta,
    Otherwise,
    Rule,
    Statement,
    Unexpected,
    has_format_1_record,
)
from treerules.ir.policy import Policy
from treerules.ir.values import Kind, Value
from treerules.language.constants import (
    TokenError,
    as_outcome,
    infer_kind,
    infer_outcome_kind,
    read_blank_word,
    read_constant,
    read_kind,
    read_percent,
    require_known,
)
from treerules.language.hints import SPACES_HINT, did_you_mean, grouped_digits, suggestion
from treerules.language.limits import MOST_COLUMNS, MOST_MISSING_CODES, Errors, StopReadingError, rule_file_error
from treerules.language.printer import name_text
from treerules.language.provenance import is_learned
from treerules.language.syntax import RawComparison, Syntax, tests_in
from treerules.language.tokens import WORDS, Token, error_at, is_continue, quote, range_of, text_of
from treerules.messages import N_, _

P = ParamSpec("P")
T = TypeVar("T")

_SIGNS = {sign: Operator(sign) for sign in ("=", "!=", "<", "<=", ">", ">=")} | {"==": Operator.EQ, "<>": Operator.NE}
_MISTYPED_SIGNS = {"=<": "<=", "=>": ">=", ">>": ">", "<<": "<", "=!": "!=", "><": "!=", "===": "=", "!==": "!="}
_KEYWORD_REPEATED = N_("{name} is already on line {line}")


class Resolver:
    """Adds every mistake to `errors`. What it returns is only sound when there are none."""

    def __init__(
        self, parsed: Sequence[Syntax], salvaged: Sequence[RawComparison], unreadable: set[str], errors: Errors
    ) -> None:
        """`salvaged` are the comparisons of broken rules; `unreadable` are the names of broken declarations."""
        self._errors = errors
        self._first_lines: dict[tuple[str, str, int], int] = {}
        self._unreadable = unreadable
        self._meta = {text_of(each.children[0]): text_of(each.children[1]) for each in parsed if each.data == "meta"}
        self._is_format_1_output = has_format_1_record(self._meta)
        self.unlisted_texts: list[Token] = []  # What hand-written rules compare with text columns that have no list.
        self._declarations = {id(each): self._declare(each) for each in parsed if each.data in ("column", "decision")}
        declared = list(self._declarations.values())
        self.columns = {each.name: each for each in declared if isinstance(each, Column)}
        self._limit_columns([each.children[0] for each in parsed if each.data == "column"])
        self._inferred = not self.columns
        self._strict: set[str] = set()  # Text columns whose type was inferred from words.
        if self._inferred:
            conditions = [each.children[2] for each in parsed if each.data == "rule"]
            self._infer_columns([*(test for each in conditions for test in tests_in(each)), *salvaged])
        outcomes = [each.children[-2] for each in parsed if each.data in ("rule", "otherwise")]
        stated = (each.children[1] for each in parsed if each.data == "unexpected")
        self._outcome_texts = set(map(text_of, outcomes))
        outcomes += [token for token in stated if not is_continue(token)]
        inferred = Decision("", infer_outcome_kind(outcomes))
        self.decision = next((each for each in declared if isinstance(each, Decision)), inferred)
        self._strict_outcomes = self.decision is inferred and _has_words(outcomes)
        for test in salvaged:
            self._attempt(self._comparison, test)

    def statement(self, syntax: Syntax, first: Token) -> Statement:
        match syntax.data, syntax.children:
            case "meta", [key, text]:
                self._once(key, f"META {text_of(key)}")
                return Meta(text_of(key), text_of(text))
            case "rule", [label, override, condition, outcome, reason]:
                if label:
                    self._once(label, text_of(label), N_("the rule id {name} is already on line {line}"))
                if line := self._first_lines.get((_KEYWORD_REPEATED, "ELSE", 0)):
                    hint = _("move it above the ELSE on line {line}", line=line)
                    self._report("rule-after-else", first, _("a rule after ELSE would never be tried"), hint)
                decided = self._outcome(outcome), self._reason(reason)
                if not is_learned(rule_id := label and text_of(label), self._meta):
                    self.unlisted_texts += self._unlisted_texts(condition)
                return Rule(self._condition(condition), *decided, rule_id, bool(override))
            case "otherwise", [outcome, reason]:
                self._once(first, "ELSE")
                return Otherwise(self._outcome(outcome), self._reason(reason))
            case "unexpected", [_keyword, outcome, reason]:
                self._once(first, "UNEXPECTED")
                return self._unexpected(outcome, reason)
            case "expectation", [row, outcome]:
                cells = [self._attempt(self._cell, test, first) for test in (row.children if row else [])]
                return Expectation(dict(filter(None, cells)), self._outcome(outcome))
        return self._declarations[id(syntax)]

    def _unexpected(self, outcome: Token, reason: Token | None) -> Unexpected:
        if not is_continue(outcome):
            if self._inferred:
                message = _("no row can be unexpected, since no column is declared")
                hint = _("say what is expected in COLUMN lines, or delete this one")
                self._report("no-declarations", outcome, message, hint)
            return Unexpected(self._outcome(outcome), self._reason(reason))
        if reason is not None:
            message = _("CONTINUE decides nothing, so it has no reason")
            self._report("bad-reason", reason, message, _("drop BECAUSE, or name an outcome"))
        if outcome != "CONTINUE" and outcome in {*self._outcome_texts, *self.decision.known}:
            hint = _(
                "write CONTINUE to let the row go through the rules, or {text} for the outcome", text=quote(outcome)
            )
            self._report("ambiguous", outcome, _("{token} is both a keyword and an outcome", token=outcome), hint)
        return Unexpected()

    def _unlisted_texts(self, condition: Syntax | RawComparison) -> Iterator[Token]:
        for test in tests_in(condition):
            column = self.columns.get(text_of(test.name))
            if column and column.kind is Kind.TEXT and not column.known:
                yield from test.constants

    def _attempt(self, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return read(*args, **kwargs)
        except TokenError as error:
            self._errors.add(error.diagnostic)
            return None

    def _report(self, code: str, token: Token, message: str, hint: str, fix: str | None = None) -> None:
        self._errors.add(error_at(code, token, message, hint, fix))

    def _once(self, token: Token, name: str, message: str = _KEYWORD_REPEATED, scope: int = 0) -> None:
        """Reports a name that has come before, with the same message and in the same scope."""
        if line := self._first_lines.get(key := (message, name, scope)):
            self._report("duplicate", token, _(message, name=name, line=line), _("keep one of them, or rename one"))
        self._first_lines.setdefault(key, token.line)

    def _declare(self, syntax: Syntax) -> Declaration:
        name, label, kind, *traits = syntax.children
        heading = text_of(name), read_kind(kind), label and text_of(label)
        is_column = syntax.data == "column"
        owner = Column(*heading) if is_column else Decision(*heading)
        if is_column:
            self._once(name, name_text(owner.name), N_("the column {name} is already on line {line}"))
        else:
            self._once(name, "DECIDE")
        if not owner.name or (not is_column and owner.kind is Kind.FLOAT32):
            hint = _("use a name, and NUMBER for scores")
            self._report("bad-declaration", kind if owner.name else name, _("this cannot be declared"), hint)
        entries = [each.children for trait in _named(traits, "known") for each in trait.children]
        codes = [token for trait in _named(traits, "codes") for token in trait.children[0]]
        self._check_list([token for token, words in entries], owner)
        self._check_list(codes, owner)
        if len(codes) > MOST_MISSING_CODES:
            message = _("a column may have at most {limit} missing codes", limit=MOST_MISSING_CODES)
            self._report("limit", codes[MOST_MISSING_CODES], message, _("blank them in the table instead"))
            del codes[MOST_MISSING_CODES:]
        known = {
            self._attempt(self._declared_value, token, owner): words and text_of(words) for token, words in entries
        }
        owner = replace(owner, known={value: words for value, words in known.items() if value is not None})
        if not isinstance(owner, Column):
            return owner
        blanks = [each for token in codes if (each := self._attempt(self._code, token, owner)) is not None]
        scales = [self._attempt(read_percent, owner, *trait.children) for trait in _named(traits, "percent")]
        return replace(
            owner,
            percent_of=scales[-1] if scales else None,
            optional=any(isinstance(trait, Token) for trait in traits),
            missing_codes=tuple(each for each in blanks if not (owner.kind.ordered and isinstance(each, str))),
            blank_words=tuple(each for each in blanks if owner.kind.ordered and isinstance(each, str)),
        )

    def _declared_value(self, token: Token, owner: Declaration) -> Value:
        value = read_constant(token, replace(owner, known={text_of(token): None}), strict=False)
        return as_outcome(token, value, owner.kind) if isinstance(owner, Decision) else value

    def _code(self, token: Token, column: Column) -> Value:
        if column.kind.ordered and token.type in WORDS | {"STRING"}:
            return read_blank_word(token, column)
        value = self._declared_value(token, column)
        if value in column.known:
            message = _("{token} is listed both as a value and as MISSING", token=token)
            raise TokenError("duplicate", token, message, _("keep one of them"))
        return value

    def _check_list(self, constants: Sequence[Token], owner: Declaration) -> bool:
        found = list(grouped_digits(constants)) if owner.kind.numeric else []
        self._errors.extend(found)
        return not found

    def _limit_columns(self, names: Sequence[Token]) -> None:
        if len(names) > MOST_COLUMNS:
            message = _("a rule file may have at most {limit:,} columns", limit=MOST_COLUMNS)
            self._report("limit", names[MOST_COLUMNS], message, _("use fewer"))
            raise StopReadingError

    def _infer_columns(self, tests: Iterable[RawComparison]) -> None:
        constants: dict[str, list[Token]] = defaultdict(list)
        firsts: dict[str, Token] = {}
        ordered = set()
        for test in tests:
            name = text_of(test.name)
            firsts.setdefault(name, test.name)
            constants[name] += test.constants
            if _operator(test) in ORDERINGS:
                ordered.add(name)
        self._limit_columns(list(firsts.values()))
        for name, tokens in constants.items():
            in_doubt = not _has_words(tokens) and any(grouped_digits(tokens))
            self.columns[name] = Column(name, Kind.NUMBER if in_doubt else infer_kind(tokens, name in ordered))
            if _has_words(tokens):
                self._strict.add(name)

    def _column(self, token: Token) -> Column | None:
        """The column that a token names, or None where its declaration is already an error."""
        name = text_of(token)
        if not name:
            raise TokenError("empty-text", token, _("a column needs a name"), _("write it between the backticks"))
        glued = token.type == "WORD" and name[0] == "非" and name[1:] in self.columns
        if glued and (self._inferred or name not in self.columns):
            hint = _("{advice}, or write `{name}` if it is a column", advice=_(SPACES_HINT), name=name)
            raise TokenError("missing-space", token, _("{token} could mean 非 {name}", token=name, name=name[1:]), hint)
        if name in self.columns or name in self._unreadable:
            return self.columns.get(name)
        spellings = {each.label: each.name for each in self.columns.values() if each.label}
        spellings |= {each: each for each in self.columns}
        message = _("there is no column {name}", name=name_text(name))
        if match := suggestion(name, spellings):
            meant = name_text(spellings[match])
            raise TokenError("unknown-column", token, message, did_you_mean(meant), meant)
        hint = _("declare it, as in COLUMN {name} NUMBER, or TEXT", name=name_text(name))
        raise TokenError("unknown-column", token, message, hint)

    def _condition(self, syntax: Syntax | RawComparison) -> Condition:
        if isinstance(syntax, RawComparison):
            return self._attempt(self._comparison, syntax) or And(())
        parts = map(self._condition, syntax.children)
        if syntax.data == "negated":
            return Not(next(parts))
        return join(And if syntax.data == "conjunction" else Or, parts)

    def _comparison(self, test: RawComparison) -> Comparison | None:
        operator = _operator(test)
        if operator is None:
            assert isinstance(test.operator, Token)
            meant = _MISTYPED_SIGNS.get(text_of(test.operator))
            hint = did_you_mean(meant) if meant else _("the signs are =, !=, <, <=, > and >=")
            message = _("{token} is not a comparison", token=test.operator)
            self._report("bad-comparison", test.operator, message, hint, meant)
        column = self._column(test.name)
        if column is None or operator is None:
            return None
        if operator in ORDERINGS and not column.kind.numeric:
            message = _("{operator} needs a number column and a number", operator=operator)
            hint = _("text has no order, and a column cannot be compared with another column")
            raise TokenError("wrong-type", test.constants[0], message, hint)
        if len(test.constants) > 1 and not self._check_list(test.constants, column):
            return None
        values = [self._attempt(self._compared, token, column, operator) for token in test.constants]
        place = range_of(test.name, test.constants[-1] if test.constants else None)
        return Comparison(column.name, operator, tuple(each for each in values if each is not None), place)

    def _compared(self, token: Token, column: Column, operator: Operator) -> Value:
        if self._is_format_1_output and column.kind.numeric and token.lstrip("-").isdigit():
            token = token.with_text(f"{token}.0")  # Format 1 wrote cuts past 2**53 as whole numbers. They are not ids.
        value = read_constant(token, column, column.name in self._strict)
        other = self.columns.get(text_of(token), column) if token.type in WORDS else column
        if other is not column and other.kind is Kind.TEXT and value not in column.known:
            hint = _(
                "a column cannot be compared with another column; write {text} for the text", text=quote(other.name)
            )
            raise TokenError("column-as-value", token, _("{token} is a column", token=token), hint)
        if operator not in ORDERINGS:
            if value in column.missing_codes:
                message = _("{token} stands for a blank in this column", token=token)
                raise TokenError("blank-as-value", token, message, _("write {text}", text="IS MISSING"))
            require_known(token, value, column)
        return value

    def _cell(self, test: RawComparison, first: Token) -> tuple[str, Value] | None:
        if _operator(test) is not Operator.EQ:
            hint = _("give each column one value, with =")
            raise TokenError("bad-comparison", test.name, _("EXPECT describes one row"), hint)
        column = self._column(test.name)
        if column is None:
            return None
        self._once(test.name, name_text(column.name), N_("a value for {name} is already on line {line}"), first.line)
        value = read_constant(test.constants[0], column, column.name in self._strict)
        if value not in column.missing_codes:
            require_known(test.constants[0], value, column)
        return column.name, value

    def _outcome(self, token: Token) -> Value:
        try:
            value = read_constant(token, self.decision, self._strict_outcomes)
            value = as_outcome(token, value, self.decision.kind)
            require_known(token, value, self.decision)
        except TokenError as error:
            self._errors.add(error.diagnostic)
            return ""
        return value

    def _reason(self, token: Token | None) -> str | None:
        if token is not None and not text_of(token):
            self._report("bad-reason", token, _("the reason is empty"), _("write one, or drop BECAUSE"))
        return token and text_of(token)


def _operator(test: RawComparison) -> Operator | None:
    return _SIGNS.get(text_of(test.operator)) if isinstance(test.operator, Token) else test.operator


def _named(traits: Sequence[Any], name: str) -> list[Syntax]:
    return [trait for trait in traits if getattr(trait, "data", None) == name]


def _has_words(constants: Sequence[Token]) -> bool:
    return any(token.type != "NUMBER" for token in constants)


def require_no_column_as_text(policy: Policy, names: Iterable[str]) -> None:
    """In `city!=home_city`, the bare word is text. Beside a column of that name, it was likely meant as the column."""
    mistakes = [
        error_at(
            "column-as-value",
            policy.bare_texts[name],
            _("{name} is a column of the table, and a column cannot be compared with another column", name=name),
            _(
                "if you mean the text, write {text}, or declare the column on the left with its values",
                text=quote(name),
            ),
        )
        for name in names
        if name in policy.bare_texts and name not in policy.main.columns
    ]
    if mistakes:
        raise rule_file_error(policy.source, mistakes)
