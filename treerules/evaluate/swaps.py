"""How the rows of a table move between two sets of decisions."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from treerules.compiler.plan import Program
from treerules.evaluate.counting import Countable, class_totals, count_rows, positive_class
from treerules.evaluate.training_record import recorded_class, target_of
from treerules.ir.values import Value
from treerules.runtime.unexpected import UnexpectedCells, UnexpectedCount


@dataclass(frozen=True)
class Swap:
    old: Value | None
    new: Value | None
    rows: int
    rate: float | None  # `positives` as a share of `known`.
    positives: int  # The rows of the positive class.
    known: int  # The rows that have a target.


@dataclass(frozen=True)
class Swaps:
    cells: list[Swap]
    changed_rows: int  # Those that get another decision or reason.
    target: str | None
    positive: Value | None
    unexpected: list[UnexpectedCells]  # By the new rules.

    @property
    def rows(self) -> int:
        return sum(cell.rows for cell in self.cells)


def swaps(old: Program, new: Program, source: Countable, target: str | None, positive: Value | None) -> Swaps:
    target = target_of(new.policy, source.names, target, positive)
    classes: defaultdict[tuple[Value | None, Value | None], Counter[Value | None]] = defaultdict(Counter)
    unexpected = UnexpectedCount(new.rules)
    counts, changed = count_rows(source, [old, new], target, unexpected=unexpected), 0
    for (first, second, label, _), rows in counts.items():
        before, after = old.rules.verdicts[first], new.rules.verdicts[second]
        classes[before.decision, after.decision][label] += rows
        changed += rows * (before.effect != after.effect)
    positive = positive_class(class_totals(counts), positive, recorded_class(new.policy, target))
    cells = []
    for pair, labels in classes.items():
        positives, known = 0 if positive is None else labels[positive], labels.total() - labels[None]
        cells.append(Swap(*pair, labels.total(), positives / known if known else None, positives, known))
    cells.sort(key=lambda cell: [(each is None, each) for each in (cell.old, cell.new)])
    return Swaps(cells, changed, None if positive is None else target, positive, unexpected.found)
