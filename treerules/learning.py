"""`train` and `compare`: from a table to rules."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import pandas as pd

from treerules.errors import DataError, OptionError
from treerules.learn.comparison import contend
from treerules.learn.curve import PruningCurve, pruning_curve
from treerules.learn.fitting import FOLDS, Fitter
from treerules.learn.model import Model
from treerules.learn.preparing import prepare
from treerules.learn.problem import Problem
from treerules.learn.recording import recorded_rules
from treerules.learn.settings import ALGORITHMS, Settings
from treerules.learn.summary import Summary, dealer, summarise
from treerules.learn.trace import Step, trace
from treerules.ruleset import RuleSet
from treerules.tables.sources import Data, open_table


class TrainedRules(RuleSet):
    """Rules that still know their training."""

    def __init__(self, problem: Problem, test: Problem | None = None) -> None:
        self._problem, self._test, self._model = problem, test, Model(problem)
        super().__init__(recorded_rules(self._model), self._model.tree)

    @cached_property
    def summary(self) -> Summary:
        """Accuracy and recall, on the training rows and on unseen ones, and the columns' importances."""
        return summarise(self._model, self._problem, self._test)

    @cached_property
    def pruning_curve(self) -> PruningCurve:
        """The training and held-out loss of each subtree along the pruning path, and which one was chosen."""
        return pruning_curve(Fitter(self._model.settings, self._model.goal), self._model.fit)

    def trace(self) -> list[Step]:
        """What each column offered at each of the first nodes, in the table's order."""
        problem, dataset = self._problem, self._problem.dataset()
        classes = problem.classes if problem.positive is None else ["others", problem.classes[problem.positive]]
        settings = Fitter(problem.settings, problem.goal()).growth_settings(dataset)
        return trace(dataset, settings, classes, list(problem.table.columns))


def train(data: Data, target: str, *, sample_weight: object = None, **options: Any) -> TrainedRules:
    """Learn a tree from a DataFrame or a table's path, and lower it to rules. `Settings` lists the options."""
    settings = Settings.of(options)
    problem = prepare(open_table(data), str(target), settings, sample_weight)
    problem.decision()  # Bad labels are refused before the work.
    if settings.test_size is None:
        return TrainedRules(problem)
    training, test = dealer(problem).holdout(settings.test_size, settings.random_state)
    if not len(training) or not len(test):
        raise DataError(f"{problem.table.rows} rows are too few for a test_size of {settings.test_size}")
    return TrainedRules(problem.take(training), problem.take(test))


def compare(
    data: Data,
    target: str,
    *,
    algorithms: Iterable[str] = ALGORITHMS,
    folds: int = FOLDS,
    sample_weight: object = None,
    **options: Any,
) -> pd.DataFrame:
    """Cross-validate the algorithms on the same folds: one row for each. Takes the options of `train`."""
    if not isinstance(folds, int) or folds < 2:
        raise OptionError(f"folds must be a whole number of at least 2, not {folds!r}")
    if {"algorithm", "test_size"} & options.keys():
        raise OptionError("compare takes algorithms and folds, in place of algorithm and test_size")
    shared = Settings.of(options | {"algorithm": "id3"})
    problem = prepare(open_table(data), str(target), shared, sample_weight)
    if problem.table.rows < 2:
        raise DataError("cross-validation needs at least 2 rows")
    rows = {}
    for name in [algorithms] if isinstance(algorithms, str) else algorithms:
        settings = shared if name == "id3" else replace(shared, algorithm=name, bins=None, n_bins=None)
        result = asdict(contend(problem, settings, folds))
        rows[name] = result.pop("figures") | {key.replace("_", " "): value for key, value in result.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("algorithm")
