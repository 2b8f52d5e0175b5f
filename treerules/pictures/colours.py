"""A colour for each decision. Every coloured shape also names its decision."""

import re
from itertools import cycle
from typing import NamedTuple

from treerules.ir.rules import RuleFile
from treerules.ir.values import Kind, Value


class Colour(NamedTuple):
    strong: str
    pale: str


GREY = Colour("#7b8794", "#eceff2")
BLUE = Colour("#2f6fb0", "#dcebf9")
ORANGE = Colour("#d1691c", "#fde6d2")
# Those that readers with a weak sense of colour tell apart best come first.
_PALETTE = [
    BLUE,
    ORANGE,
    Colour("#8a5cb8", "#ece2f6"),
    Colour("#2a8f7d", "#d7f0eb"),
    Colour("#b8527c", "#f8e0ea"),
    Colour("#9a8514", "#f6f0c8"),
]
# A refusal should not be drawn in the calm colour, and an approval in the alarming one.
_ADVERSE = re.compile(r"(?i)拒绝|违约|不通过|否$|坏|reject|refus|declin|den[yi]|bad$|default|no$")
_FAVOURABLE = re.compile(r"(?i)批准|通过|正常|是$|好|approv|accept|good$|yes$")
_SCALE = ["#eef5fc", "#d3e5f6", "#b3d1ee", "#8fbae3"]


def colours_of(file: RuleFile) -> dict[Value | None, Colour]:
    """Scores run from light to dark."""
    decisions = sorted({verdict.decision for verdict in file.verdicts if verdict.decision is not None})
    colours: dict[Value | None, Colour] = {None: GREY}
    if file.outcome_kind is Kind.NUMBER:
        shades = (_SCALE[at * len(_SCALE) // len(decisions)] for at in range(len(decisions)))
        return colours | {each: Colour(BLUE.strong, shade) for each, shade in zip(decisions, shades, strict=True)}
    for words, colour in (_FAVOURABLE, BLUE), (_ADVERSE, ORANGE):
        colours |= dict.fromkeys([each for each in decisions if words.match(str(each))][:1], colour)
    free = cycle([each for each in _PALETTE if each not in colours.values()])
    return colours | {each: next(free) for each in decisions if each not in colours}
