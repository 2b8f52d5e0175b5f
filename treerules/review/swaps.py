"""How the rows of a table move between two sets of decisions."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from treerules.compiler.plan import Program
from treerules.ir.values import Value
from treerules.review.counting import Countable, count_rows, positive_class


@dataclass(frozen=True)
class Swap:
    old: Value | None
    new: Value | None
    rows: int
    rate: float | None  # The positive class's share of those of the rows whose target is known.


@dataclass(frozen=True)
class Swaps:
    cells: list[Swap]
    changed_rows: int  # Those that get another decision or reason.
    positive: Value | None

    @property
    def rows(self) -> int:
        return sum(cell.rows for cell in self.cells)


def swaps(old: Program, new: Program, source: Countable, target: str | None, positive: Value | None) -> Swaps:
    classes: defaultdict[tuple[Value | None, Value | None], Counter[Value | None]] = defaultdict(Counter)
    totals: Counter[Value] = Counter()
    changed = 0
    for (first, second, label, _), rows in count_rows(source, [old, new], target).items():
        before, after = old.rules.verdicts[first], new.rules.verdicts[second]
        classes[before.decision, after.decision][label] += rows
        changed += rows * (before.effect != after.effect)
        if label is not None:
            totals[label] += rows
    positive = None if target is None else positive_class(totals, positive)
    cells = [
        Swap(*pair, each.total(), each[positive] / known if (known := each.total() - each[None]) else None)
        for pair, each in classes.items()
    ]
    cells.sort(key=lambda cell: [(each is None, each) for each in (cell.old, cell.new)])
    return Swaps(cells, changed, positive)
