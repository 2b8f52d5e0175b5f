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
_NEUTRAL = [
    Colour("#8a5cb8", "#ece2f6"),
    Colour("#2a8f7d", "#d7f0eb"),
    Colour("#9a8514", "#f6f0c8"),
    Colour("#b8527c", "#f8e0ea"),
]
# Blue and orange are kept for decisions whose sense is plain. That of 是, yes or 1 depends on the question.
_ADVERSE = re.compile(r"(?i)(自动|直接)?(拒绝|违约|[不未]予?(通过|批准))$|(reject|refus|declin|den[yi])\w*$|bad$")
_FAVOURABLE = re.compile(r"(?i)(自动|直接|予以)?(批准|通过|正常)$|(approv|accept)\w*$|good$")
_SCALE = ["#eef5fc", "#d3e5f6", "#b3d1ee", "#8fbae3"]


def colours_of(file: RuleFile) -> dict[Value | None, Colour]:
    """Scores run from light to dark."""
    decisions = sorted(file.outcomes)
    colours: dict[Value | None, Colour] = {None: GREY}
    if file.outcome_kind is Kind.NUMBER:
        shades = (_SCALE[at * len(_SCALE) // len(decisions)] for at in range(len(decisions)))
        return colours | {each: Colour(BLUE.strong, shade) for each, shade in zip(decisions, shades, strict=True)}
    for words, colour in (_FAVOURABLE, BLUE), (_ADVERSE, ORANGE):
        colours |= dict.fromkeys([each for each in decisions if words.match(str(each))][:1], colour)
    free = cycle([each for each in (*_NEUTRAL, BLUE, ORANGE) if each not in colours.values()])
    return colours | {each: next(free) for each in decisions if each not in colours}
