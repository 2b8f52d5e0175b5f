"""Rules in words: the policy text, the `Wording` that all documents and pictures share, and the Jupyter table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from treerules.backends.rendering import phrases, template
from treerules.compiler.plan import Program
from treerules.errors import OptionError
from treerules.ir.conditions import BLANK_TESTS, ORDERINGS, And, Comparison, Condition, Operator, Or, without_not
from treerules.ir.document import Declaration, Rule
from treerules.ir.policy import Rules, Verdict
from treerules.ir.values import Kind, Value, number_text
from treerules.language.printer import condition_text, outcome_text
from treerules.language.provenance import RECORD_KEYS
from treerules.messages import LANGUAGES, _, is_invisible, ngettext, visible

MOST_INLINE_CONDITIONS = 3
MOST_BRIEF_VALUES = 12
MOST_TABLE_RULES = 200


@dataclass(frozen=True)
class Item:
    """A sentence, and the list that belongs under it."""

    text: str
    items: Sequence["Item"] = ()


def to_policy(program: Program, lang: str | None = None) -> str:
    rules, meta = program.rules, program.policy.meta
    wording = Wording(rules, lang)
    return template("policy.txt").render(
        words=wording.words,
        wording=wording,
        title=plain(meta.get("title", "")),
        details={plain(key): plain(text) for key, text in meta.items() if key not in {"title", *RECORD_KEYS}},
        rules=[wording.rule(number, rule) for number, rule in enumerate(rules.written, 1)],
        unexpected=wording.unexpected(),
    )


def to_table(rules: Rules) -> str:
    """The rules as HTML, for Jupyter."""

    def row(verdict: Verdict, condition: str) -> list[str]:
        decision = _("no decision") if verdict.decision is None else outcome_text(verdict.decision)
        return [verdict.rule or "", condition, decision, visible(verdict.reason or "")]

    unexpected = _("a value breaks its column's declaration")
    rows = [
        row(verdict, unexpected if rule is rules.guard else condition_text(rule.condition))
        for rule, verdict in zip(rules.rules[:MOST_TABLE_RULES], rules.verdicts, strict=False)
    ]
    if hidden := len(rules.rules) - len(rows):
        rows.append(["…", ngettext("{count:,} more rule", "{count:,} more rules", hidden), "", ""])
    rows.append(row(rules.verdicts[-1], _("no rule matches")))
    return template("rules.html").render(headings=[_("rule"), _("if"), _("then"), _("because")], rows=rows)


def document_language(rules: Rules, lang: str | None) -> str:
    """The one asked for. By default it is Chinese if a column that the rules read has a Chinese name."""
    if lang:
        if lang not in LANGUAGES:
            raise OptionError(_("there is no language {lang!r}; use zh or en", lang=lang))
        return lang
    named: list[Declaration] = list(rules.inputs.values()) or list(filter(None, [rules.decision]))
    return "zh" if any(re.search("[\u3400-\u9fff]", each.label or each.name) for each in named) else "en"


def plain(text: str) -> str:
    """The text on one line, with invisible characters as ⟨U+200B⟩. A real ⟨ is escaped too, to avoid ambiguity."""
    return "".join(f"⟨U+{ord(each):04X}⟩" if is_invisible(each) or each in "⟨\ufffe\uffff" else each for each in text)


class Wording:
    """Builds sentences from the phrases of one language's template."""

    def __init__(self, rules: Rules, lang: str | None = None) -> None:
        self.lang = document_language(rules, lang)
        self.rules = rules
        self.words = phrases(f"words.{self.lang}")
        self._titles = Counter(column.label or name for name, column in rules.inputs.items())

    def subject(self) -> str | None:
        """What is decided, unless it only has the default name."""
        decision = self.rules.decision
        return self.field(decision) if decision and (decision.label or decision.name != "decision") else None

    def order(self) -> str:
        return str(self.words.order(self.subject()))

    def rule(self, number: int, rule: Rule) -> Item:
        assert rule.outcome is not None
        every, parts = _parts_of(rule.condition)
        heading = {"number": number, "id": rule.id, **self.result(rule.outcome, rule.reason)}
        simple = all(isinstance(part, Comparison) and len(part.values) < 2 for part in parts)
        if len(parts) == 1 or (simple and len(parts) <= MOST_INLINE_CONDITIONS):
            clauses = [item.text for item in self.items(parts)]
            return Item(self.words.short_rule(clauses=clauses, every=every, **heading))
        return Item(self.words.long_rule(every=every, **heading), list(self.items(parts)))

    def unexpected(self) -> Item | None:
        """The check that comes before the rules."""
        if (guard := self.rules.guard) is None:
            return None
        result = {} if guard.outcome is None else self.result(guard.outcome, guard.reason)
        assert isinstance(guard.condition, Or)
        return Item(self.words.unexpected(**result), list(self.items(guard.condition.parts)))

    def otherwise(self) -> str:
        last = self.rules.otherwise
        return str(self.words.otherwise(**self.result(last.outcome, last.reason)) if last else self.words.NO_DECISION)

    def blanks(self) -> list[str]:
        codes = (
            self.words.codes(self.field(column), [self.value(code, column) for code in codes])
            for column in self.rules.inputs.values()
            if (codes := (*column.missing_codes, *column.blank_words))
        )
        return [self.words.BLANKS, *codes]

    def field_notes(self) -> Iterator[str]:
        """What a reader must know of the fields, to compare them as the rules do."""
        words, inputs = self.words, self.rules.inputs.values()
        if any(each.kind is Kind.TEXT for each in inputs):
            yield words.EXACT_TEXT
        for column in (each for each in inputs if any(each.known.values())):
            yield words.labels(self.field(column), [self.value(value, column) for value in column.known])
        yield from (words.rounded(self.field(each)) for each in inputs if each.kind is Kind.FLOAT32)
        yield from (words.percent(self.field(each), each.percent_of) for each in inputs if each.percent_of)
        yield from (words.renamed(self.field(each), self.quoted(each.name)) for each in inputs if each.label)

    def items(self, parts: Sequence[Condition]) -> Iterator[Item]:
        """Conditions as a nested list."""
        for part in parts:
            if clause := self._single_clause(part):
                yield Item(clause)
            else:
                every, inner = _parts_of(part)
                yield Item(self.words.group(every), list(self.items(inner)))

    def in_one_line(self, condition: Condition, brief: bool = False, inner: bool = False) -> str:
        """`brief` is for pictures: it has signs such as ≤, and no quotes. An `inner` condition gets brackets."""
        if brief and (clause := self._single_clause(condition, brief)):
            return clause
        every, parts = _parts_of(condition)
        texts = [self._single_clause(part, brief) or self.in_one_line(part, brief, inner=True) for part in parts]
        return str((self.words.brief_joined if brief else self.words.joined)(texts, every, inner))

    def clause(self, comparison: Comparison, brief: bool = False, or_blank: bool = False) -> str:
        column, operator, values = self.rules.columns[comparison.column], comparison.operator, comparison.values
        # A bound is shown without its label: "at least good" reads as a rank, which may run against the numbers.
        owner = None if operator in ORDERINGS else column
        if not brief:
            texts = [self.value(value, owner) for value in values]
            return str(self.words.clause(self.field(column), operator.name, texts, or_blank))
        texts = [self.brief(value, owner) for value in values[:MOST_BRIEF_VALUES]]
        if len(values) > MOST_BRIEF_VALUES:
            texts.append("…")
        return str(self.words.brief_clause(self.title(column), operator.name, texts))

    def _single_clause(self, condition: Condition, brief: bool = False) -> str | None:
        """A comparison, or a pair that reads as one: "1 < x ≤ 5" if brief, and else "x is 1, or is blank"."""
        match condition:
            case Comparison():
                return self.clause(condition, brief)
            case And((Comparison(column, Operator.GT, (low,)), Comparison(other, Operator.LE) as upper)) if brief:
                if column == other:
                    return f"{self.brief(low)} < {self.clause(upper, brief)}"
            case Or((Comparison(column, operator) as first, Comparison(other, Operator.MISSING))) if not brief:
                if column == other and operator not in BLANK_TESTS:
                    return self.clause(first, or_blank=True)
        return None

    def result(self, outcome: Value, reason: str | None) -> dict[str, str | None]:
        return {"decision": self.value(outcome, self.rules.decision), "reason": reason and self.quoted(reason)}

    def field(self, declaration: Declaration) -> str:
        return str(self.words.field(self.title(declaration)))

    def title(self, declaration: Declaration) -> str:
        title = declaration.label or declaration.name
        return plain(f"{title} ({declaration.name})" if declaration.label and self._titles[title] > 1 else title)

    def value(self, value: Value | None, owner: Declaration | None) -> str:
        """For a sentence, with the label that its column or decision gives it. None is a blank."""
        if value is None:
            return str(self.words.BLANK)
        text = self.quoted(value) if isinstance(value, str) else self.brief(value)
        label = owner and owner.known.get(value)
        return str(self.words.labelled(self.quoted(label), text) if label else text)

    def brief(self, value: Value | None, owner: Declaration | None = None) -> str:
        """For a table or a picture, where a value needs no quotes. None is no decision."""
        if value is None:
            return str(self.words.UNDECIDED_LABEL)
        value = (owner and owner.known.get(value)) or value
        if isinstance(value, str):
            return plain(value)
        if isinstance(value, bool):
            return str(self.words.truth(value))
        text = number_text(float(value))
        return f"{Decimal(text):f}" if 1e-20 < abs(value) < 1e20 else text

    def outcome(self, value: Value | None, owner: Declaration | None) -> str:
        """As `brief`, but a long score is rounded, as in ≈0.1235."""
        if isinstance(value, float) and (short := float(f"{value:.4g}")) != value and abs(value) < 1:
            return f"≈{self.brief(short)}"
        return self.brief(value, owner)

    def quoted(self, text: str) -> str:
        return "“" + plain(text).replace("”", "””") + "”"


def _parts_of(condition: Condition) -> tuple[bool, Sequence[Condition]]:
    """Whether every part must hold, and the parts."""
    condition = without_not(condition)
    return not isinstance(condition, Or), condition.parts if isinstance(condition, And | Or) else (condition,)
