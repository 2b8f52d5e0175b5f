"""The default for a class so rare that hardly any segment has it as its majority: decide by its rate."""

from dataclasses import replace

from treerules.ir.values import Value
from treerules.training.model import Model
from treerules.training.settings import Settings
from treerules.training.task import LabelledData

# Majority rules that catch less than this share of the rarer class are of no use.
LEAST_RECALL = 0.05
# The cutoffs to try, as multiples of the class's share of all rows, until one catches enough of the class.
LIFTS = (2, 1.5)
ENOUGH_RECALL = 0.25
# The default sizes. Small differences in rate show only in large segments, and people must be able to read the rules.
DEPTH = 4
LEAF_SHARE = 0.01


def by_rate(model: Model, labelled: LabelledData) -> Model | None:
    """A model with a cutoff, if this one misses the rarer of two classes and a cutoff holds up on held-out rows."""
    task, settings, unseen = model.task, model.settings, model.fit.held_out
    if len(task.classes) != 2 or unseen is None or _is_explicit(settings):
        return None
    label = int(unseen.totals.argmin())
    rare, common, share = task.classes[label], task.classes[1 - label], unseen.totals[label] / unseen.totals.sum()
    if not share or _recall(model, rare) >= LEAST_RECALL:
        return None
    sized = replace(
        settings,
        max_depth=DEPTH if settings.max_depth is None else settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf or LEAF_SHARE,
    )
    found = None
    for rate in (float(f"{lift * share:.2g}") for lift in LIFTS if lift * share < 0.5):
        cutoffs = replace(sized, positive=rare, cutoff={rate: rare, 0: common})
        candidate = Model(labelled.with_task(replace(task, settings=cutoffs, chose_cutoff=True)))
        if candidate.has_rules:
            found = candidate
            if _recall(candidate, rare) >= ENOUGH_RECALL:
                break
    return found


def _recall(model: Model, rare: Value) -> float:
    """On held-out rows."""
    unseen = model.fit.held_out
    return (unseen and unseen.recall(model.task.decided_classes)[rare]) or 0


def _is_explicit(settings: Settings) -> bool:
    """Whether the user has said what a leaf decides, or how to prune."""
    return settings.by_rate or settings.class_weight is not None or settings.prune is not None
