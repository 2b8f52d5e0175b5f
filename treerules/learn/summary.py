"""How well a model does, on its training rows and on rows that it did not see."""

from collections.abc import Iterator
from dataclasses import dataclass

from treerules.learn.advice import advice_on
from treerules.learn.fitting import FOLDS
from treerules.learn.goals import Cutoffs, Score
from treerules.learn.model import Model
from treerules.learn.problem import Problem, TableProblem
from treerules.learn.tallies import Tally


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
