"""One row's decision, in sentences."""

from dataclasses import dataclass, field

from treerules.analysis.explain import Reasons
from treerules.backends.prose import Wording
from treerules.backends.rendering import template
from treerules.ir.policy import Rules
from treerules.ir.values import Value


@dataclass(frozen=True)
class Explanation(Reasons):
    rules: Rules = field(repr=False)
    row: dict[str, Value | None]

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, lang: str | None = None) -> str:
        wording, columns = Wording(self.rules, lang), self.rules.columns

        def actual(name: str) -> str:
            value = self.row[name]
            return wording.value(None if value in columns[name].missing_codes else value, columns[name])

        facts: dict[str, list[tuple[str, str, bool | None]]] = {}
        for fact in self.conditions:
            line = wording.clause(fact.comparison), actual(fact.comparison.column), fact.holds
            facts.setdefault(fact.rule, []).append(line)
        alternatives = [
            {
                "decision": wording.value(each.decision, self.rules.decision),
                "rule": each.rule,
                "changes": [
                    wording.words.change(
                        wording.field(columns[name]),
                        actual(name),
                        wording.value(value, columns[name]),
                        name in each.limits and wording.clause(each.limits[name]),
                    )
                    for name, value in each.changes.items()
                ],
            }
            for each in self.alternatives
        ]
        result = None if self.decision is None else wording.result(self.decision, self.reason)
        return template("explanation.txt").render(
            words=wording.words,
            is_unexpected=self.is_unexpected,
            result=result,
            rule=self.rule,
            facts=facts,
            alternatives=alternatives,
        )
