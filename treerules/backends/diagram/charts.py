"""Bar charts, line charts, and the plot of a training run that is made of both."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treerules.backends.diagram.drawing import (
    FAINT,
    INK,
    PAPER,
    TEXT_SIZE,
    Box,
    Drawing,
    Line,
    Text,
    text_width,
    wrapped,
)
from treerules.backends.diagram.outline import BLUE, ORANGE
from treerules.backends.prose import Wording, plain

ROW, BAR = 17, 11
HEADING = 26
FIGURE_MARGINS = 24  # Beside the figure that follows a bar.
WIDEST_LABEL = 190
MOST_TICKS = 7
WIDTH, CURVE_HEIGHT, MARGIN = 620, 320, 16
MOST_COLUMNS = 20

# Leaves, training loss and held-out loss.
CurvePoint = tuple[int, float, float | None]


class BarSeries(NamedTuple):
    """One column of bars. `mark` is a reference line's value and label."""

    heading: str
    values: Sequence[float | None]
    texts: Sequence[str]
    longest: float
    mark: tuple[float, str] | None = None


class _Curve(NamedTuple):
    name: str
    colour: str
    points: Sequence[tuple[float, float]]


def draw_bars(
    title: str, labels: Sequence[str], colours: Sequence[str], series: Sequence[BarSeries], width: float
) -> Drawing:
    labels = [wrapped(label, TEXT_SIZE, WIDEST_LABEL)[0] for label in labels]
    indent = 12 + max((text_width(label, TEXT_SIZE) for label in labels), default=0)
    bottom, room = HEADING + ROW * len(labels), (width - indent) / len(series)
    drawing = Drawing(title, width, bottom + (ROW if any(each.mark for each in series) else 4))
    middles = [HEADING + ROW * (at + 0.5) for at in range(len(labels))]
    drawing.texts += [Text(0, middle, label) for middle, label in zip(middles, labels, strict=True)]
    drawing.lines += [Line([(0, middle), (width, middle)], PAPER, ROW) for middle in middles[1::2]]
    for position, (heading, values, texts, longest, mark) in enumerate(series):
        figure_room = FIGURE_MARGINS + max((text_width(text, 10) for text in texts), default=0)
        left, scale = indent + room * position, max(room - figure_room, 0) / (longest or 1)
        drawing.texts.append(Text(left, HEADING / 2, wrapped(heading, TEXT_SIZE, room - 8)[0]))
        drawing.lines.append(Line([(left, HEADING), (left, bottom)]))
        for middle, value, text, colour in zip(middles, values, texts, colours, strict=True):
            length = scale * (value or 0)
            drawing.boxes.append(Box(left, middle - BAR / 2, length, BAR, colour))
            drawing.texts.append(Text(left + room - 12, middle, text, INK, "end", 10))
        if mark:
            x = left + scale * mark[0]
            drawing.lines.append(Line([(x, HEADING), (x, bottom + 2)], INK, dashed=True))
            drawing.texts.append(Text(x, bottom + ROW / 2 + 1, mark[1], FAINT, "middle", 10))
    return drawing


def _draw_curves(
    title: str, axis: str, curves: Sequence[_Curve], mark: tuple[float, str], width: float, height: float
) -> Drawing:
    """The x axis is logarithmic and starts at 1. The y axis starts at 0."""
    left, top, right, bottom = 44, 2 * HEADING, width - 16, height - 40
    widest = max(2, mark[0], *(x for curve in curves for x, _ in curve.points))
    highest = max(y for curve in curves for _, y in curve.points) or 1
    ticks = math.ceil(highest / (step := _round_step(highest / MOST_TICKS)))

    def place(x: float, y: float) -> tuple[float, float]:
        return left + (right - left) * math.log(x, widest), bottom - (bottom - top) * y / (step * ticks)

    drawing = Drawing(title, width, height)
    drawing.texts += [Text(0, HEADING / 2, title), Text((left + right) / 2, height - 10, axis, FAINT, "middle")]
    for tick in range(ticks + 1):
        y = place(1, tick * step)[1]
        drawing.lines.append(Line([(left, y), (right, y)], FAINT if not tick else PAPER))
        drawing.texts.append(Text(left - 6, y, f"{tick * step:.3g}", FAINT, "end", 10))
    sizes = [each * 10**power for power in range(9) for each in ((1, 2, 5) if widest <= 1000 else (1,))]
    drawing.texts += [Text(place(x, 0)[0], bottom + 11, f"{x:,}", FAINT, "middle", 10) for x in sizes if x <= widest]
    x = place(mark[0], 0)[0]
    drawing.lines.append(Line([(x, top - 2), (x, bottom)], INK, dashed=True))
    drawing.texts.append(Text(x, top - 9, mark[1], INK, "start" if x < width / 2 else "end", 10))
    legend = float(left)
    for name, colour, points in curves:
        drawing.lines.append(Line([place(*point) for point in points], colour, 2))
        drawing.boxes += [Box(x - 2, y - 2, 4, 4, colour, radius=2) for x, y in (place(*each) for each in points)]
        drawing.boxes.append(Box(legend, HEADING + 2, 14, 3, colour))
        drawing.texts.append(Text(legend + 18, HEADING + 3, name, FAINT, size=10))
        legend += 34 + text_width(name, 10)
    return drawing


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in (1, 2, 2.5, 5, 10) if each * power >= least)


def draw_training(
    wording: Wording, subtrees: Sequence[CurvePoint], chosen: int, loss: str, importances: Mapping[str, float]
) -> Drawing:
    words, size = wording.words, subtrees[chosen][0]
    curves = [_Curve(words.TRAINING, BLUE.strong, [(leaves, each) for leaves, each, _ in subtrees])]
    if held_out := [(leaves, each) for leaves, _, each in subtrees if each is not None]:
        curves.append(_Curve(words.HELD_OUT, ORANGE.strong, held_out))
    parts = [_draw_curves(words.LOSSES[loss], words.LEAVES, curves, (size, words.chosen(size)), WIDTH, CURVE_HEIGHT)]
    if shown := [(name, share) for name, share in Counter(importances).most_common() if share][:MOST_COLUMNS]:
        shares = [share for _, share in shown]
        series = BarSeries(words.IMPORTANCE, shares, [f"{share:.1%}" for share in shares], shares[0])
        parts.append(draw_bars("", [plain(name) for name, _ in shown], [BLUE.strong] * len(shown), [series], WIDTH))
    whole = Drawing(parts[0].title, WIDTH + 2 * MARGIN, MARGIN)
    for part in parts:
        whole.place(part, MARGIN, whole.height)
        whole.height += part.height + MARGIN
    return whole
