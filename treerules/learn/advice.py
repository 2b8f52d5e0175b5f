"""What the summary says in words: what may be wrong with the rules, and which options would help."""

import re
import shlex
from collections.abc import Iterator

from treerules.learn.fitting import FEWEST_TO_HOLD_OUT
from treerules.learn.goals import Cutoffs, Majority
from treerules.learn.model import Model
from treerules.learn.tallies import Tally

# A class is rarely decided when its recall is below this.
LOW_RECALL = 0.25


def advice_on(model: Model, training: Tally, unseen: Tally) -> Iterator[str]:
    goal = model.goal
    if (leak := model.suspected_leak) is not None:
        yield (
            f"{leak} alone gives {model.task.target} away. "
            f"If it is not known when the decision is made, leave it out with --drop {_argument(leak)}."
        )
    if not model.has_rules and len(model.task.classes) > 1:
        cause = "held-out rows bear none out" if model.fit.loss is not None else "no split changes the decision"
        yield f"No rule is left: {cause}, so every row gets {goal.outcomes(model.nodes.shares[:1])[0]}."
    if isinstance(goal, Cutoffs):
        if model.task.chose_cutoff:
            yield _on_chosen_cutoff(model, goal, training, unseen)
        yield from _on_cutoffs(goal, training, unseen)
    elif isinstance(goal, Majority) and len(goal.classes) > 1:
        yield from _on_overfitting(model, goal, unseen)
        yield from _on_rare_classes(goal, training, unseen)


def _on_chosen_cutoff(model: Model, goal: Cutoffs, training: Tally, unseen: Tally) -> str:
    (common, rare), rate = goal.decisions, goal.rates[1]
    rows = "the weight" if model.is_weighted else "the rows"
    said = (
        f"{rare} is rare ({training.totals[1] / training.totals.sum():.1%} of {rows}), and a majority almost nowhere, "
        f"so the rules give it wherever its rate is at least {100 * rate:g}%."
    )
    if (flagged := unseen.of(rare))[1]:
        lift = flagged[1] / flagged.sum() / (unseen.totals[1] / unseen.totals.sum())
        said += f" On unseen rows those rules have {lift:.1f} times the average rate."
    high, low = _argument(str(rare)), _argument(str(common))
    return f"{said} To move the cutoff, change --positive {high} --cutoff {rate:g}={high} --cutoff 0={low}."


def _on_cutoffs(goal: Cutoffs, training: Tally, unseen: Tally) -> Iterator[str]:
    for decision in goal.decisions:
        if decision not in training.counts:
            yield f"No rule gives {decision}: no segment that was kept has its rate. Move the cutoff, or prune less."
    for decision, rate in goal.doubts(unseen).items():
        yield f"On unseen rows {decision} has a rate of {rate:.1%}, outside its cutoffs: its segments may be chance."


def _on_overfitting(model: Model, goal: Majority, unseen: Tally) -> Iterator[str]:
    """For a tree that was pruned without holding rows out, or not at all."""
    settings, totals = model.settings, unseen.totals
    if settings.holds_rows_out or settings.class_weight or model.census.rows[0] < FEWEST_TO_HOLD_OUT:
        return
    if model.has_rules and unseen.counts and unseen.accuracy(goal.classes) < totals.max() / totals.sum():
        majority = goal.classes[int(totals.argmax())]
        yield (
            f"Unseen rows do not bear these rules out: giving every row {majority} is right more "
            f"often ({totals.max() / totals.sum():.1%}). --prune cost-complexity keeps only rules that they bear out."
        )


def _on_rare_classes(goal: Majority, training: Tally, unseen: Tally) -> Iterator[str]:
    recalls = [each.recall(goal.classes) for each in (training, unseen) if each.counts]
    rare = [
        name
        for name in goal.classes
        if any((recall := each[name]) is not None and recall < LOW_RECALL for each in recalls)
    ]
    if not rare:
        return
    rate, name = min(
        (training.totals[goal.classes.index(each)] / training.totals.sum(), _argument(str(each))) for each in rare
    )
    remedies = f"give its probability (--score {name}), or weigh the classes (--class-weight balanced)"
    if rate < 0.5:
        cutoffs = f"--cutoff {min(2 * rate, (rate + 0.5) / 2):.2g}=high --cutoff 0=low"
        remedies = f"decide by its rate (--positive {name} {cutoffs}), {remedies}"
    yield f"Rarely or never decided: {', '.join(map(str, rare))}. To raise a class's recall, {remedies}."


def _argument(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else shlex.quote(text)
