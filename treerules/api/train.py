"""`train` and `compare`: from a table to rules."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from treerules.backends.diagram import picture_suffix
from treerules.backends.prose import Wording
from treerules.data.opening import Data, open_table
from treerules.database.stored_table import database_source, is_spark_frame
from treerules.errors import DataError, OptionError
from treerules.messages import N_, _, notices, option
from treerules.ruleset import RuleSet
from treerules.training.comparison import compared_figures
from treerules.training.curve import PruningCurve, pruning_curve
from treerules.training.in_database.preparing import prepare_stored
from treerules.training.model import Model, recorded_rules
from treerules.training.preparing import prepare
from treerules.training.rare_classes import by_rate
from treerules.training.settings import ALGORITHMS, Settings
from treerules.training.summary import Summary, summarise
from treerules.training.task import LabelledData
from treerules.training.trace import Step, print_step, trace
from treerules.training.trees.fitting import FOLDS, Fitter
from treerules.util.files import StrPath


class TrainedRules(RuleSet):
    """Rules that keep their model and its data, for the summary, the pruning curve and the trace."""

    def __init__(self, labelled: LabelledData, test: LabelledData | None = None) -> None:
        model = Model(labelled)
        if rated := by_rate(model, labelled):
            model, labelled, test = rated, labelled.with_task(rated.task), test and test.with_task(rated.task)
            notices.warning(
                _("deciding by the rate of {rare}, which is rare; the summary says how", rare=model.settings.positive)
            )
        for name in (each.column.name for each in model.used_features if each.others):
            notices.warning(
                _("the rare categories of {name} go together as any other value, which new values will join", name=name)
            )
        self._labelled, self._test, self._model = labelled, test, model
        super().__init__(recorded_rules(model), model.tree)

    @cached_property
    def summary(self) -> Summary:
        """Accuracy and recall, on the training rows and on unseen ones, and the columns' importances."""
        with closing(self._labelled):
            return summarise(self._model, self._labelled, self._test)

    @cached_property
    def pruning_curve(self) -> PruningCurve:
        """The training and held-out loss of each subtree along the pruning path, and which one was chosen."""
        return pruning_curve(Fitter(self._model.settings, self._model.objective), self._model.fit)

    def plot(self, path: StrPath, lang: str | None = None) -> None:
        """Draw the pruning curve and the columns' importances, as .svg or .png."""
        from treerules.backends.diagram.charts import draw_training

        curve, importances = self.pruning_curve, self._model.importances(self._model.simplified)
        draw_training(Wording(self.policy.main, lang), curve.points, curve.chosen, curve.loss, importances).save(path)

    def trace(self) -> list[Step]:
        """Each column's best split at each of the first nodes, in the table's order."""
        return self._trace("others")

    def print_trace(self) -> None:
        """`trace` as tables, on standard error."""
        for step in self._trace(_("others")):
            print_step(step)

    def _trace(self, others: str) -> list[Step]:
        """`others` names the classes that are not the positive one."""
        task = self._labelled.task
        classes = task.classes if task.positive is None else [others, task.classes[task.positive]]
        with closing(self._labelled) as labelled:
            dataset = labelled.dataset()
            return trace(
                dataset, Fitter(task.settings, task.objective()).growth_settings(dataset), classes, labelled.names
            )


def train(
    data: Data | Any = None,
    target: str | None = None,
    *,
    database: str | None = None,
    table: StrPath | None = None,
    sample_weight: object = None,
    trace: bool = False,
    plot: StrPath | None = None,
    **options: Any,
) -> TrainedRules:
    """Learn a tree, and lower it to rules. `Settings` lists the options.

    `data` is a pandas or Spark DataFrame, or a table's path. Or else give a `database`'s URL and a `table` there.
    """
    if target is None:
        raise OptionError(_("name the column to decide with {option}", option=option("target")))
    if plot is not None:
        picture_suffix(plot)
    settings, link = Settings.of(options), database_source(data, database, table)
    if link is None:
        source = open_table(data, [str(target)], settings.missing)
        rules = _trained(prepare(source, str(target), settings, sample_weight))
    else:
        with closing(link):
            rules = _trained(prepare_stored(link, str(target), settings, sample_weight))
    if trace:
        rules.print_trace()
    if plot is not None:
        rules.plot(plot)
    return rules


def _trained(labelled: LabelledData) -> TrainedRules:
    if (share := labelled.task.settings.test_size) is None:
        return TrainedRules(labelled)
    training, test = labelled.holdout(share, labelled.task.settings.random_state)
    if not len(training) or not len(test):
        raise DataError(_("{rows} rows are too few to hold out a share of {share}", rows=len(labelled), share=share))
    return TrainedRules(training, test)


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
        message = N_("{option} must be a whole number of at least {least}, not {value!r}")
        raise OptionError(_(message, option=option("folds"), least=2, value=folds))
    if {"algorithm", "test_size"} & options.keys():
        raise OptionError(_("compare takes algorithms and folds, in place of algorithm and test_size"))
    if is_spark_frame(data) or {"database", "table"} & options.keys():
        raise OptionError(_("compare needs its rows in memory; give it a sample of the stored table"))
    given = [algorithms] if isinstance(algorithms, str) else algorithms
    names = [Settings(algorithm=each).algorithm for each in given]
    shared = Settings.of(options | {"algorithm": "id3"})
    if (shared.bins or shared.n_bins) and "id3" not in names:
        raise OptionError(_("only id3 bins numbers"))
    labelled = prepare(open_table(data, [str(target)], shared.missing), str(target), shared, sample_weight)
    if len(labelled) < 2:
        raise DataError(_("cross-validation needs at least 2 rows"))
    rows = {}
    for name in names:
        settings = shared if name == "id3" else replace(shared, algorithm=name, bins=None, n_bins=None)
        rows[name] = compared_figures(labelled, settings, folds)
        if sample_weight is not None:
            rows[name]["weighted"] = True
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("algorithm")
