"""How well a model does, on its training rows and on rows that it did not see."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from treerules.messages import N_, _
from treerules.training.metrics import Confusion
from treerules.training.model import Model
from treerules.training.objectives import Cutoffs, Majority, Score
from treerules.training.task import LabelledData, MemoryData
from treerules.training.trees.fitting import FEWEST_TO_HOLD_OUT, FOLDS

# A class is rarely decided when its recall is below this.
LOW_RECALL = 0.25
# Figures are keyed in English. For each key that has fields, the message and the values that it was made from.
_KEY_PARTS: dict[str, tuple[str, dict[str, object]]] = {}


@dataclass(frozen=True)
class Summary:
    """Each figure has an English key, its value on the training rows, and its value on unseen rows."""

    figures: dict[str, tuple[float | None, float | None]]
    unseen_rows: str  # Where those came from.
    importances: dict[str, float]
    advice: list[str]
    weighted: bool  # Whether the figures are shares of the sample weight, rather than of the rows.
    suspected_leak: str | None  # A column that gives the outcome away.
    labels: dict[str, str]  # Each figure's heading in the user's language, by its key.


def summarise(model: Model, labelled: LabelledData, test: LabelledData | None) -> Summary:
    training = model.confusion(labelled)
    if test is not None:
        unseen, source = model.confusion(test), _("{rows:,} test rows", rows=len(test))
    elif model.fit.held_out:
        unseen, source = model.fit.held_out, _("the pruning folds")
    elif not isinstance(labelled, MemoryData):  # Five more trees would cost a large table dearly.
        unseen, source = Confusion(training.classes), _("none; --test-size holds some out")
    else:
        folds = (fitted.confusion(held) for fitted, held in cross_validated(labelled, FOLDS))
        unseen, source = sum(folds, Confusion(training.classes)), _("{folds}-fold cross-validation", folds=FOLDS)
    both = [figures_of(each, model) if each.counts else {} for each in (training, unseen)]
    figures = {name: (value, both[1].get(name)) for name, value in both[0].items()}
    importances = dict(sorted(model.importances(model.simplified).items(), key=lambda item: -item[1]))
    advice = list(_advice(model, training, unseen))
    labels = {key: figure_label(key) for key in figures}
    return Summary(figures, source, importances, advice, model.is_weighted, model.suspected_leak, labels)


def cross_validated(labelled: LabelledData, folds: int) -> Iterator[tuple[Model, LabelledData]]:
    """A model for each fold, fitted from scratch without it, and the fold's rows."""
    return ((Model(training), held) for training, held in labelled.folds(folds, labelled.task.settings.random_state))


def figures_of(confusion: Confusion, model: Model) -> dict[str, float | None]:
    objective, task, total = model.objective, model.task, confusion.totals
    figures: dict[str, float | None] = {}
    if classes := task.decided_classes:
        figures[N_("accuracy")] = confusion.accuracy(classes)
        figures |= {
            _key(N_("recall of {name}"), name=name): recall for name, recall in confusion.recall(classes).items()
        }
    if isinstance(objective, Cutoffs):
        positive = task.classes[task.positive or 0]
        share = N_("{decision}: share of weight") if model.is_weighted else N_("{decision}: share of rows")
        for decision in reversed(objective.decisions):
            counts, key = confusion.of(decision), partial(_key, decision=decision, positive=positive)
            figures[key(share)] = _ratio(counts.sum(), total.sum())
            figures[key(N_("{decision}: rate of {positive}"))] = _ratio(counts[1], counts.sum())
            figures[key(N_("{decision}: share of all {positive}"))] = _ratio(counts[1], total[1])
    elif isinstance(objective, Score):
        figures["AUC"] = confusion.auc()
    return figures | {N_("no decision"): _ratio(confusion.of(None).sum(), total.sum())}


def figure_label(key: str) -> str:
    """The heading, in the user's language, for a key of `Summary.figures` or a column of `compare`."""
    message, parts = _KEY_PARTS.get(key, (key, {}))
    return _(message, **parts)


def _key(message: str, **parts: object) -> str:
    key = message.format(**parts)
    _KEY_PARTS[key] = message, parts
    return key


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _advice(model: Model, training: Confusion, unseen: Confusion) -> Iterator[str]:
    objective = model.objective
    if (leak := model.suspected_leak) is not None:
        yield _(
            "{name} alone gives {target} away. "
            "If it is not known when the decision is made, leave it out with --drop {argument}.",
            name=leak,
            target=model.task.target,
            argument=_argument(leak),
        )
    if not model.has_rules and len(model.task.classes) > 1:
        [outcome] = objective.outcomes(model.nodes.shares[:1])
        if model.fit.loss is not None:
            yield _("No rule is left: held-out rows bear none out, so every row gets {outcome}.", outcome=outcome)
        else:
            yield _("No rule is left: no split changes the decision, so every row gets {outcome}.", outcome=outcome)
    if isinstance(objective, Cutoffs):
        if model.task.chose_cutoff:
            yield " ".join(_on_chosen_cutoff(model, objective, training, unseen))
        yield from _on_cutoffs(objective, training, unseen)
    elif isinstance(objective, Majority) and len(objective.classes) > 1:
        yield from _on_overfitting(model, objective, unseen)
        yield from _on_rare_classes(objective, training, unseen)


def _on_chosen_cutoff(model: Model, objective: Cutoffs, training: Confusion, unseen: Confusion) -> Iterator[str]:
    (common, rare), rate = objective.decisions, objective.rates[1]
    by_weight = N_(
        "{rare} is rare ({share:.1%} of the weight), and a majority almost nowhere, "
        "so the rules give it wherever its rate is at least {cutoff:g}%."
    )
    by_rows = N_(
        "{rare} is rare ({share:.1%} of the rows), and a majority almost nowhere, "
        "so the rules give it wherever its rate is at least {cutoff:g}%."
    )
    share = training.totals[1] / training.totals.sum()
    yield _(by_weight if model.is_weighted else by_rows, rare=rare, share=share, cutoff=100 * rate)
    if (flagged := unseen.of(rare))[1]:
        lift = flagged[1] / flagged.sum() / (unseen.totals[1] / unseen.totals.sum())
        yield _("On unseen rows those rules have {lift:.1f} times the average rate.", lift=lift)
    high, low = _argument(str(rare)), _argument(str(common))
    flags = f"--positive {high} --cutoff {rate:g}={high} --cutoff 0={low}"
    yield _("To move the cutoff, change {flags}.", flags=flags)


def _on_cutoffs(objective: Cutoffs, training: Confusion, unseen: Confusion) -> Iterator[str]:
    for decision in objective.decisions:
        if decision not in training.counts:
            yield _(
                "No rule gives {decision}: no segment that was kept has its rate. Move the cutoff, or prune less.",
                decision=decision,
            )
    for decision, rate in objective.missed_cutoffs(unseen).items():
        yield _(
            "On unseen rows {decision} has a rate of {rate:.1%}, outside its cutoffs: its segments may be chance.",
            decision=decision,
            rate=rate,
        )


def _on_overfitting(model: Model, objective: Majority, unseen: Confusion) -> Iterator[str]:
    """For a tree that was pruned without holding rows out, or not at all."""
    settings, totals = model.settings, unseen.totals
    if settings.holds_rows_out or settings.class_weight or model.node_counts.rows[0] < FEWEST_TO_HOLD_OUT:
        return
    if model.has_rules and unseen.counts and unseen.accuracy(objective.classes) < totals.max() / totals.sum():
        yield _(
            "Unseen rows do not bear these rules out: giving every row {majority} is right more "
            "often ({share:.1%}). --prune cost-complexity keeps only rules that they bear out.",
            majority=objective.classes[int(totals.argmax())],
            share=totals.max() / totals.sum(),
        )


def _on_rare_classes(objective: Majority, training: Confusion, unseen: Confusion) -> Iterator[str]:
    recalls = [each.recall(objective.classes) for each in (training, unseen) if each.counts]
    rare = [
        name
        for name in objective.classes
        if any((recall := each[name]) is not None and recall < LOW_RECALL for each in recalls)
    ]
    if not rare:
        return
    rate, name = min(
        (training.totals[objective.classes.index(each)] / training.totals.sum(), _argument(str(each))) for each in rare
    )
    message = N_(
        "Rarely or never decided: {classes}. To raise a class's recall, "
        "give its probability (--score {name}), or weigh the classes (--class-weight balanced)."
    )
    if rate < 0.5:
        message = N_(
            "Rarely or never decided: {classes}. To raise a class's recall, "
            "decide by its rate (--positive {name} --cutoff {cutoff:.2g}=high --cutoff 0=low), "
            "give its probability (--score {name}), or weigh the classes (--class-weight balanced)."
        )
    yield _(message, classes=", ".join(map(str, rare)), name=name, cutoff=min(2 * rate, (rate + 0.5) / 2))


def _argument(text: str) -> str:
    """Quoted for a shell, if it needs to be."""
    return text if re.fullmatch(r"\w+", text) else shlex.quote(text)
