"""How the loss changes with the size of the tree: what a pruning plot shows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treerules.training.trees.fitting import Fit, Fitter, along_path, path_alphas
from treerules.training.trees.nodes import LEAF

MOST_POINTS = 200


class Subtree(NamedTuple):
    """Losses are means, so a loss of errors is an error rate."""

    leaves: int  # Those that training rows reach, before any are merged into one rule.
    training_loss: float
    held_out_loss: float | None


@dataclass(frozen=True)
class PruningCurve:
    points: tuple[Subtree, ...]  # From the bare root to the largest tree.
    chosen: int  # The position of the tree that the rules come from.
    loss: str  # "errors", "cutoffs" or "log loss".


def pruning_curve(fitter: Fitter, fit: Fit) -> PruningCurve:
    """The chosen tree need not lie on the path. It takes the place of a subtree of its size, if there is one."""
    grown, nodes = fit.grown, fit.nodes
    critical = fitter.critical_alphas(grown)
    alphas = path_alphas(critical)
    sizes = along_path(grown, critical, grown.reached * 1.0, alphas).round().astype(int)
    losses = np.maximum(along_path(grown, critical, fitter.losses(grown, grown.counts), alphas), 0) / grown.weight
    held_out = [None] * len(alphas) if fit.path_losses is None else fit.path_losses.tolist()
    by_size = {each[0]: Subtree(*each) for each in zip(sizes.tolist(), losses.tolist(), held_out, strict=True)}

    leaves = (nodes.columns == LEAF) & nodes.reached
    size, loss = int(leaves.sum()), float(fitter.losses(nodes, nodes.counts)[leaves].sum() / nodes.weight)
    is_on_path = size in by_size and np.isclose(by_size[size].training_loss, loss)
    if fit.loss is not None or not is_on_path:
        by_size[size] = Subtree(size, loss, fit.loss)
    shown = sorted({size, *_thinned(sorted(by_size), MOST_POINTS - 1)})
    return PruningCurve(tuple(by_size[each] for each in shown), shown.index(size), fitter.objective.loss)


def _thinned(sizes: list[int], most: int) -> list[int]:
    """Small trees differ most, so they are kept most densely."""
    if len(sizes) <= most:
        return sizes
    return [sizes[round(position) - 1] for position in np.geomspace(1, len(sizes), most)]
