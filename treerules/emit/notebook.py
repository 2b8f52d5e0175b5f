"""Rules as the table that Jupyter shows."""

from treerules.emit.rendering import template
from treerules.ir.rules import RuleFile
from treerules.language.printer import condition_text, outcome_text
from treerules.text import visible

SHOWN_RULES = 200


def to_table(file: RuleFile) -> str:
    conditions = [
        "a value breaks its column's declaration" if rule is file.guard else condition_text(rule.condition)
        for rule in file.rules[:SHOWN_RULES]
    ]
    hidden = len(file.rules) - len(conditions)
    verdicts = [*file.verdicts[: len(conditions)], file.verdicts[-1]]
    rows = [
        [rule or "", condition, "no decision" if decision is None else outcome_text(decision), visible(reason or "")]
        for (decision, rule, reason), condition in zip(verdicts, [*conditions, "no rule matches"], strict=True)
    ]
    if hidden:
        rows.insert(-1, ["…", f"{hidden:,} more rules", "", ""])
    return template("rules.html").render(rows=rows)
