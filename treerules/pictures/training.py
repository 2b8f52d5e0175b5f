"""What training found: the loss at each size of the tree, and the columns that mattered."""

from collections import Counter
from collections.abc import Mapping, Sequence

from treerules.emit.policy import Wording, plain
from treerules.pictures.charts import Curve, Series, draw_bars, draw_curves
from treerules.pictures.colours import BLUE, ORANGE
from treerules.pictures.drawing import Drawing

WIDTH, CURVE_HEIGHT, MARGIN = 620, 320, 16
MOST_COLUMNS = 20

# Leaves, training loss and held-out loss.
Subtree = tuple[int, float, float | None]


def draw_training(
    wording: Wording, subtrees: Sequence[Subtree], chosen: int, loss: str, importances: Mapping[str, float]
) -> Drawing:
    words, size = wording.words, subtrees[chosen][0]
    curves = [Curve(words.TRAINING, BLUE.strong, [(leaves, each) for leaves, each, _ in subtrees])]
    if held_out := [(leaves, each) for leaves, _, each in subtrees if each is not None]:
        curves.append(Curve(words.HELD_OUT, ORANGE.strong, held_out))
    parts = [draw_curves(words.LOSSES[loss], words.LEAVES, curves, (size, words.chosen(size)), WIDTH, CURVE_HEIGHT)]
    if shown := [(name, share) for name, share in Counter(importances).most_common() if share][:MOST_COLUMNS]:
        shares = [share for _, share in shown]
        series = Series(words.IMPORTANCE, shares, [f"{share:.1%}" for share in shares], shares[0])
        parts.append(draw_bars("", [plain(name) for name, _ in shown], [BLUE.strong] * len(shown), [series], WIDTH))
    whole = Drawing(parts[0].title, WIDTH + 2 * MARGIN, MARGIN)
    for part in parts:
        whole.place(part, MARGIN, whole.height)
        whole.height += part.height + MARGIN
    return whole
