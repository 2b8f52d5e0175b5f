"""How well a model does, on its training rows and on rows that it did not see."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from treerules.ir.values import Value
from treerules.learn.fitting import FOLDS
from treerules.learn.goals import Cutoffs, Majority
from treerules.learn.model import Model
from treerules.learn.problem import Problem, TableProblem
from treerules.learn.tallies import Tally

# A class is rarely decided when its recall is below this.
LOW_RECALL = 0.25


@dataclass(frozen=True)
class Summary:
    """Each figure has its name, its value on the training rows, and its value on unseen rows."""

    figures: dict[str, tuple[float | None, float | None]]
    unseen_rows: str  # Where those came from.
    importances: dict[str, float]
    advice: list[str]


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
    return Summary(figures, source, importances, _advice(model, training, unseen))


def cross_validated(problem: Problem, folds: int) -> Iterator[tuple[Model, Problem]]:
    """A model for each fold, fitted from scratch without it, and the fold's rows."""
    return ((Model(training), held) for training, held in problem.folds(folds))


def figures_of(tally: Tally, model: Model) -> dict[str, float | None]:
    goal, task, total = model.goal, model.task, tally.totals
    figures: dict[str, float | None]
    if isinstance(goal, Majority):
        figures = {"accuracy": tally.accuracy(goal.classes)}
        figures |= {f"recall of {name}": recall for name, recall in tally.recall(goal.classes).items()}
    elif isinstance(goal, Cutoffs):
        figures, positive = {}, task.classes[task.positive or 0]
        for decision in reversed(goal.decisions):
            counts = tally.of(decision)
            figures[f"{decision}: share of rows"] = _ratio(counts.sum(), total.sum())
            figures[f"{decision}: rate of {positive}"] = _ratio(counts[1], counts.sum())
            figures[f"{decision}: share of all {positive}"] = _ratio(counts[1], total[1])
    else:
        figures = {"AUC": tally.auc()}
    return figures | {"no decision": _ratio(tally.of(None).sum(), total.sum())}


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _advice(model: Model, training: Tally, unseen: Tally) -> list[str]:
    goal = model.goal
    if isinstance(goal, Cutoffs):
        return list(_cutoff_advice(goal, training, unseen))
    if not isinstance(goal, Majority):
        return []
    recalls = [each.recall(goal.classes) for each in (training, unseen) if each.counts]
    rare: list[Value] = [
        name
        for name in goal.classes
        if any(each[name] is not None and (each[name] or 0) < LOW_RECALL for each in recalls)
    ]
    if not rare or len(goal.classes) < 2:
        return []
    rate, name = min(
        (training.totals[goal.classes.index(each)] / training.totals.sum(), _argument(str(each))) for each in rare
    )
    remedies = f"give its probability (--score {name}), or weigh the classes (--class-weight balanced)"
    if rate < 0.5:
        cutoffs = f"--cutoff {min(2 * rate, (rate + 0.5) / 2):.2g}=high --cutoff 0=low"
        remedies = f"decide by its rate (--positive {name} {cutoffs}), {remedies}"
    return [f"Rarely or never decided: {', '.join(map(str, rare))}. To raise a class's recall, {remedies}."]


def _argument(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else shlex.quote(text)


def _cutoff_advice(goal: Cutoffs, training: Tally, unseen: Tally) -> Iterator[str]:
    for decision in goal.decisions:
        if decision not in training.counts:
            yield f"No rule gives {decision}: no segment that was kept has its rate. Move the cutoff, or prune less."
    for decision, rate in goal.doubts(unseen).items():
        yield f"On unseen rows {decision} has a rate of {rate:.1%}, outside its cutoffs: its segments may be chance."
