"""Every input over some columns, cut into cells, and the ways of showing inputs to a person."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from treerules.analysis.examples import Examples, declared_sets
from treerules.analysis.solver import Box, Claim, Solver
from treerules.compiler.formulas import Formula
from treerules.compiler.fractions import flagged
from treerules.compiler.grid import Grid
from treerules.compiler.plan import Program
from treerules.compiler.spelling import spell
from treerules.ir.conditions import Condition
from treerules.ir.rules import Column
from treerules.ir.values import Value

Row = dict[str, Value | None]

# A box with one cell of every column.
Point = dict[str, int]


_FALSE_CELL, _TRUE_CELL = 0b01, 0b10


class Space:
    def __init__(self, columns: Mapping[str, Column], programs: Sequence[Program]) -> None:
        self._rules = sum(len(program.formulas) for program in programs)
        compared = [formula for program in programs for formula in program.comparisons]
        declared = [Formula({name: each}) for name, column in columns.items() for each in declared_sets(column)]
        self.grid = Grid(columns, [*compared, *declared])
        self.examples = {name: Examples(axis) for name, axis in self.grid.axes.items()}
        self._flags = {flag: name for flag in self.grid.axes if (name := flagged(flag))}
        self.everything = {name: axis.everything for name, axis in self.grid.axes.items()}
        self._pick = cache(lambda name, cells: 1 << self.examples[name].pick(cells))
        self._value = cache(lambda name, cell: self.examples[name].value(cell.bit_length() - 1))

    @cached_property
    def solver(self) -> Solver:
        solver = Solver(self.grid, self._rules)
        for flag, name in self._flags.items():  # A flag must be true of the cell that its column is in.
            examples, is_fraction = self.examples[name], solver.within(flag, _TRUE_CELL)
            solver.require(is_fraction, solver.within(flag, _FALSE_CELL))
            solver.require(-is_fraction, solver.within(name, examples.fractional))
            solver.require(is_fraction, solver.within(name, examples.whole | ~examples.fractional))
        return solver

    @cached_property
    def expected(self) -> dict[str, int]:
        """The inputs that the declarations expect."""
        return {name: each.expected for name, each in self.examples.items()}

    @cached_property
    def is_expected(self) -> Claim:
        return self.solver.all(self.inside(self.expected))

    @cached_property
    def _natural(self) -> list[Claim]:
        present = [self.solver.within(name, each.axis.present & ~each.blank) for name, each in self.examples.items()]
        usual = [self.solver.within(name, each.usual) for name, each in self.examples.items()]
        return list(dict.fromkeys([*present, *usual]))

    def inside(self, box: Box) -> list[Claim]:
        return [self.solver.within(name, cells) for name, cells in box.items()]

    def find(self, claims: Sequence[Claim]) -> Point | None:
        """An input for which the claims hold, with few blank or unexpected values."""
        box = self.solver.find(claims, self._natural)
        return None if box is None else self.point(box)

    def point(self, box: Box) -> Point:
        return {name: self._pick(name, box.get(name, cells)) for name, cells in self.everything.items()}

    def row(self, box: Box) -> Row:
        point = self.point(box)
        row = {name: self._value(name, cell) for name, cell in point.items() if name not in self._flags}
        for flag, name in self._flags.items():
            if point[flag] == _TRUE_CELL:
                row[name] = self.examples[name].fraction(point[name].bit_length() - 1)
        return row

    def point_of(self, row: Mapping[str, Value | None]) -> Point:
        """The cells that a row's values are in. A column that it lacks is missing."""
        flags = {flag: float(row.get(name) or 0) % 1 > 0 for flag, name in self._flags.items()}
        values = {**row, **flags}
        return {name: 1 << axis.cell(values.get(name)) for name, axis in self.grid.axes.items()}

    def describe(self, formula: Formula[int], among: Box | None = None) -> Condition:
        """The formula as a condition, which need only be right for the inputs `among`."""
        among = among or self.everything
        sets = {name: cells for name, cells in formula.sets.items() if among[name] & ~cells}
        return spell(self.grid.decode(Formula(sets, formula.choices), among), self.grid.columns)


def possible_cells(formula: Formula[int], box: Box, column: str | None = None) -> int:
    """The column's cells where the formula may hold, with the other columns in the box. Exact at a point."""
    cells = -1
    for name, allowed in formula.sets.items():
        if name == column:
            cells &= allowed
        elif not allowed & box.get(name, -1):
            return 0
    for options in formula.choices:
        either = 0
        for option in options:
            either |= possible_cells(option, box, column)
        cells &= either
    return cells
