"""How the rows of a table move between two sets of decisions."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from treerules.compiler.plan import Program
from treerules.ir.values import Value
from treerules.review.counting import Countable, class_totals, count_rows, positive_class
from treerules.review.origins import recorded_class, target_of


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
    target: str | None
    positive: Value | None

    @property
    def rows(self) -> int:
        return sum(cell.rows for cell in self.cells)


def swaps(old: Program, new: Program, source: Countable, target: str | None, positive: Value | None) -> Swaps:
    target = target_of(new.rules, source.names, target, positive)
    classes: defaultdict[tuple[Value | None, Value | None], Counter[Value | None]] = defaultdict(Counter)
    counts, changed = count_rows(source, [old, new], target), 0
    for (first, second, label, _), rows in counts.items():
        before, after = old.rules.verdicts[first], new.rules.verdicts[second]
        classes[before.decision, after.decision][label] += rows
        changed += rows * (before.effect != after.effect)
    positive = positive_class(class_totals(counts), positive, recorded_class(new.rules, target))
    cells = [
        Swap(*pair, each.total(), each[positive] / known if (known := each.total() - each[None]) else None)
        for pair, each in classes.items()
    ]
    cells.sort(key=lambda cell: [(each is None, each) for each in (cell.old, cell.new)])
    return Swaps(cells, changed, None if positive is None else target, positive)
