"""Deciding a whole table by running the plan."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from treerules.compiler.formulas import Formula, column_behind_flag
from treerules.compiler.plan import Arm, Plan
from treerules.data.table import Array, Table
from treerules.ir.policy import Rules
from treerules.ir.sets import Categories, Numbers, ValueSet
from treerules.runtime.walker import TEST, Walker, code_reader, fraction_reader, number_reader

Case = tuple[ValueSet, int]


class Batch:
    """The plan as a walker's tests. Steps are assembled last to first, so each target already exists."""

    def __init__(self, rules: Rules, plan: Plan) -> None:
        self.rules = rules
        self._columns: dict[str, int] = {}
        self._codes: dict[str, dict[str, int]] = {}
        self._tests: list[tuple[float, int, int, int]] = []
        self._edges: list[int] = []
        self._entries = [0] * len(plan.steps)
        for index in reversed(range(len(plan.steps))):
            self._entries[index] = self._step(plan.steps[index])
        self._walker = Walker(np.array(self._tests, TEST), np.array(self._edges, np.int32), self._entries[0])

    def verdicts(self, table: Table) -> Array:
        """Each row's index into the rules' verdicts."""
        readers = []
        for name in self._columns:
            values = table.columns[column_behind_flag(name) or name]
            if column_behind_flag(name):
                readers.append(fraction_reader(values.data))
            elif values.kind.ordered:
                readers.append(number_reader(values.data))
            else:
                readers.append(code_reader(values.data, [self._codes[name].get(text, -1) for text in values.texts]))
        return self._walker.walk(readers, table.rows)

    def _target(self, arm: Arm) -> int:
        return ~arm.target if arm.final else self._entries[arm.target]

    def _step(self, arms: Sequence[Arm]) -> int:
        entry = self._target(arms[-1])
        for column, run in groupby(reversed(arms[:-1]), _sole_column):
            if column is None:
                for arm in run:
                    entry = self._formula(arm.test, self._target(arm), entry)
            else:
                entry = self._switch(column, [(arm.test.sets[column], self._target(arm)) for arm in run][::-1], entry)
        return entry

    def _formula(self, formula: Formula[ValueSet], true: int, false: int) -> int:
        for options in reversed(formula.choices):
            entry = false
            for option in reversed(options):
                entry = self._formula(option, true, entry)
            true = entry
        for column, values in reversed(list(formula.sets.items())):
            true = self._switch(column, [(values, true)], false)
        return true

    def _switch(self, name: str, cases: Sequence[Case], default: int) -> int:
        """Tests that lead to the target of the first case whose set holds the column's value."""

        def target(value: float | str | None) -> int:
            return next((target for values, target in cases if value in values), default)

        column, missing = self._columns.setdefault(name, len(self._columns)), target(None)
        if isinstance(cases[0][0], Numbers):
            cuts = sorted({cut for values, _ in cases if isinstance(values, Numbers) for cut in values.cuts}) or [0.0]
            return self._search(column, cuts, [*map(target, cuts), target(np.inf)], missing)
        codes, other = self._codes.setdefault(name, {}), target("")
        listed = sorted({text for values, _ in cases if isinstance(values, Categories) for text in values.listed})
        targets = {codes.setdefault(text, len(codes)): target(text) for text in listed}
        window = range(min(targets, default=0) - 1, max(targets, default=0) + 2)
        return self._add(
            window.start, column, len(window) - 1, [missing, *(targets.get(code, other) for code in window)]
        )

    def _search(self, column: int, cuts: Sequence[float], targets: Sequence[int], missing: int) -> int:
        if not cuts:
            return targets[0]
        middle = len(cuts) // 2
        low = self._search(column, cuts[:middle], targets[: middle + 1], missing)
        high = self._search(column, cuts[middle + 1 :], targets[middle + 1 :], missing)
        return self._add(cuts[middle], column, 0, [missing, low, high])

    def _add(self, cut: float, column: int, width: int, edges: Sequence[int]) -> int:
        self._tests.append((cut, column, width, len(self._edges)))
        self._edges += edges
        return len(self._tests) - 1


def _sole_column(arm: Arm) -> str | None:
    return next(iter(arm.test.sets)) if len(arm.test.sets) == 1 and not arm.test.choices else None
