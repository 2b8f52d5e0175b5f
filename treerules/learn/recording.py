"""A model's rules, with a record of how they were made."""

from collections.abc import Mapping
from dataclasses import fields

from treerules.compiler.lowering import Segment, lower
from treerules.ir.rules import RuleFile
from treerules.language.printer import outcome_text
from treerules.language.provenance import rows_comment, with_record
from treerules.learn.model import Model
from treerules.learn.settings import Settings


def recorded_rules(model: Model) -> RuleFile:
    task, settings, positive = model.task, model.settings, model.task.positive
    labels = {outcome: label for label, outcome in enumerate(task.classes)}

    def comment(segment: Segment) -> str:
        label = labels[segment.outcome] if positive is None else 1
        name = segment.outcome if positive is None else task.classes[positive]
        if not segment.rows:
            return rows_comment(0, "")
        share = f"{segment.counts[label] / sum(segment.counts):.1%} {outcome_text(name)}"
        return rows_comment(segment.rows, f"{share} by weight" if model.is_weighted else share)

    stated = {"algorithm": settings.algorithm, "criterion": settings.method.criterion, "prune": settings.method.prune}
    options = [
        f"{each.name.rstrip('_')}={_text(value)}"
        for each in fields(Settings)
        if each.name not in stated and (value := getattr(settings, each.name)) != each.default
    ]
    if model.is_weighted:
        options.append("sample weights")
    if task.chose_cutoff:
        options.append("the default for a rare class")
    record = stated | {
        "options": "; ".join(options),
        "target": task.target,
        "training_rows": str(model.census.rows[0]),
        "suspected_leak": model.suspected_leak or "",
    }
    return with_record(lower(model.tree, comment), record)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return "(" + ", ".join(f"{key}={_text(each)}" for key, each in value.items()) + ")"
    return f"({', '.join(map(str, value))})" if isinstance(value, tuple | list) else str(value)
