"""The decision logic drawn from left to right, with the decisions in one column."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from treerules.backends.diagram.drawing import (
    FAINT,
    PAPER,
    RULED,
    TEXT_SIZE,
    Box,
    Drawing,
    Line,
    Text,
    text_width,
    wrapped,
)
from treerules.backends.diagram.outline import Outline, OutlineNode, outline_of
from treerules.backends.prose import Wording
from treerules.compiler.plan import Program

DETAIL_SIZE = 9.5
LEADING = 13.5
PADDING, MARGIN, ACROSS, DOWN = 6, 4, 16, 5
WIDEST_TEXT, NARROWEST_TEXT = 240, 90
MOST_LINES = 5


@dataclass
class _Shape:
    node: OutlineNode
    lines: list[tuple[str, float]]  # Each with its size.
    column: int
    children: list["_Shape"] = field(default_factory=list)
    span: float = 0  # The height that its subtree takes.
    top: float = MARGIN
    middle: float = 0

    @property
    def width(self) -> float:
        return 2 * PADDING + max(text_width(*line) for line in self.lines)

    @property
    def height(self) -> float:
        return PADDING + LEADING * len(self.lines)


def draw_logic(outline: Outline, width: float | None = None) -> Drawing:
    """Given a width, text is wrapped more tightly until the picture fits it, as far as that goes."""
    for text_room in range(WIDEST_TEXT, NARROWEST_TEXT - 1, -15):
        drawing = _draw(outline, _placed(outline, text_room))
        if width is None or drawing.width <= width:
            break
    return drawing


def _placed(outline: Outline, text_room: float) -> list[_Shape]:
    """Each subtree gets a horizontal band, and each parent is centred on its children."""
    last_column = max(node.depth for node in outline.nodes)
    shapes: list[_Shape] = []
    for node in outline.nodes:
        lines = [(line, float(TEXT_SIZE)) for line in wrapped(node.label, TEXT_SIZE, text_room, MOST_LINES)]
        lines += [(line, DETAIL_SIZE) for line in wrapped(node.detail, DETAIL_SIZE, text_room, 2) if line]
        shapes.append(_Shape(node, lines, last_column if node.colour else node.depth))
        if node.parent is not None:
            shapes[node.parent].children.append(shapes[-1])
    for shape in reversed(shapes):
        shape.span = max(shape.height + DOWN, sum(child.span for child in shape.children))
    for shape in shapes:
        top = shape.top + (shape.span - sum(child.span for child in shape.children)) / 2
        for child in shape.children:
            child.top, top = top, top + child.span
    for shape in reversed(shapes):
        ends = [child.middle for child in shape.children] or [shape.top + shape.span / 2]
        half = (shape.height + DOWN) / 2
        shape.middle = min(max((ends[0] + ends[-1]) / 2, shape.top + half), shape.top + shape.span - half)
    return shapes


def _draw(outline: Outline, shapes: list[_Shape]) -> Drawing:
    widths = [0.0] * (1 + max(shape.column for shape in shapes))
    for shape in shapes:
        widths[shape.column] = max(widths[shape.column], shape.width)
    lefts = [MARGIN + sum(widths[:column]) + ACROSS * column for column in range(len(widths))]
    drawing = Drawing(outline.title, lefts[-1] + widths[-1] + MARGIN, shapes[0].span + 2 * MARGIN)
    for shape in shapes:
        left, width, colour = lefts[shape.column], widths[shape.column], shape.node.colour
        top = shape.middle - shape.height / 2
        fill, stroke = (colour.pale, colour.strong) if colour else (PAPER, RULED)
        drawing.boxes.append(Box(left, top, width, shape.height, fill, stroke, 3))
        for at, (line, size) in enumerate(shape.lines):
            text = Text(left + PADDING, top + PADDING / 2 + LEADING * (at + 0.5), line, size=size)
            drawing.texts.append(text if size == TEXT_SIZE else text._replace(fill=FAINT))
        for child in shape.children:
            bend = left + width + ACROSS / 2
            points = [(left + width, shape.middle), (bend, shape.middle), (bend, child.middle)]
            drawing.lines.append(Line([*points, (lefts[child.column], child.middle)], FAINT, dashed=child.node.is_cut))
    return drawing


def to_svg(
    program: Program, data: Sequence[int] | None = None, max_depth: int | None = None, lang: str | None = None
) -> str:
    """`data` has the rows that end at each leaf of the plan."""
    return draw_logic(outline_of(program, Wording(program.rules, lang), data, max_depth)).to_svg()
