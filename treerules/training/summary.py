"""How well a model does, on its training rows and on rows that it did not see."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from treerules.training.metrics import Tally
from treerules.training.model import Model
from treerules.training.objectives import Cutoffs, Majority, Score
from treerules.training.problem import Problem, TableProblem
from treerules.training.trees.fitting import FEWEST_TO_HOLD_OUT, FOLDS


@dataclass(frozen=True)
class Summary:
    """Each figure has its name, its value on the training rows, and its value on unseen rows."""

    figures: dict[str, tuple[float | None, float | None]]
    unseen_rows: str  # Where those came from.
    importances: dict[str, float]
    advice: list[str]
    weighted: bool  # Whether the figures are shares of the sample weight, rather than of the rows.
    suspected_leak: str | None  # A column that gives the outcome away.


def summarise(model: Model, problem: Problem, test: Problem | None) -> Summary:
    training = model.tally(problem)
    if test is not None:
        unseen, source = model.tally(test), f"{len(test):,} test rows"
    elif model.fit.held_out:
        unseen, source = model.fit.held_out, "the pruning folds"
    elif not isinstance(problem, TableProblem):  # Five more trees would cost a large table dearly.
        unseen, source = Tally(training.classes), "none; --test-size holds some out"
    else:
        folds = (fitted.tally(held) for fitted, held in cross_validated(problem, FOLDS))
        unseen, source = sum(folds, Tally(training.classes)), f"{FOLDS}-fold cross-validation"
    both = [figures_of(each, model) if each.counts else {} for each in (training, unseen)]
    figures = {name: (value, both[1].get(name)) for name, value in both[0].items()}
    importances = dict(sorted(model.importances(model.lean_nodes).items(), key=lambda item: -item[1]))
    advice = list(advice_on(model, training, unseen))
    return Summary(figures, source, importances, advice, model.is_weighted, model.suspected_leak)


def cross_validated(problem: Problem, folds: int) -> Iterator[tuple[Model, Problem]]:
    """A model for each fold, fitted from scratch without it, and the fold's rows."""
    return ((Model(training), held) for training, held in problem.folds(folds))


def figures_of(tally: Tally, model: Model) -> dict[str, float | None]:
    goal, task, total = model.goal, model.task, tally.totals
    figures: dict[str, float | None] = {}
    if classes := task.decided_classes:
        figures["accuracy"] = tally.accuracy(classes)
        figures |= {f"recall of {name}": recall for name, recall in tally.recall(classes).items()}
    if isinstance(goal, Cutoffs):
        positive, rows = task.classes[task.positive or 0], "weight" if model.is_weighted else "rows"
        for decision in reversed(goal.decisions):
            counts = tally.of(decision)
            figures[f"{decision}: share of {rows}"] = _ratio(counts.sum(), total.sum())
            figures[f"{decision}: rate of {positive}"] = _ratio(counts[1], counts.sum())
            figures[f"{decision}: share of all {positive}"] = _ratio(counts[1], total[1])
    elif isinstance(goal, Score):
        figures["AUC"] = tally.auc()
    return figures | {"no decision": _ratio(tally.of(None).sum(), total.sum())}


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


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
