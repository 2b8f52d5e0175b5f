"""Every input over some columns, cut into cells, and the ways of showing inputs to a person."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cache, cached_property
from itertools import pairwise

from treerules.analysis.solver import Cube, SatLiteral, Solver
from treerules.compiler.bitsets import lowest_bit, mask_of
from treerules.compiler.decompiling import decompile
from treerules.compiler.formulas import Formula, blanks, column_behind_flag, exactly
from treerules.compiler.grid import Axis, Grid
from treerules.compiler.plan import Program
from treerules.ir.conditions import Condition
from treerules.ir.document import Column
from treerules.ir.sets import ValueSet
from treerules.ir.values import Kind, Value, above

RowValues = dict[str, Value | None]

# One cell of every column. The rules cannot tell its inputs apart.
Assignment = dict[str, int]

_FALSE_CELL, _TRUE_CELL = 0b01, 0b10
_LARGEST_FRACTION = 2**52 - 0.5


class InputSpace:
    """The grid that some programs' comparisons and declarations make, and a solver over it."""

    def __init__(self, columns: Mapping[str, Column], programs: Sequence[Program]) -> None:
        self._rules = sum(len(program.formulas) for program in programs)
        compared = [formula for program in programs for formula in program.comparisons]
        declared = [Formula({name: each}) for name, column in columns.items() for each in _declared_sets(column)]
        self.grid = Grid(columns, [*compared, *declared])
        self.examples = {name: ColumnExamples(axis) for name, axis in self.grid.axes.items()}
        self._flags = {flag: name for flag in self.grid.axes if (name := column_behind_flag(flag))}
        self.everything = {name: axis.everything for name, axis in self.grid.axes.items()}
        self._pick = cache(lambda name, cells: 1 << self.examples[name].pick(cells))
        self._value = cache(lambda name, cell: self.examples[name].value(cell.bit_length() - 1))

    @cached_property
    def solver(self) -> Solver:
        solver = Solver(self.grid, self._rules)
        for flag, name in self._flags.items():  # Tie each hidden fraction flag to its column's cell.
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
    def is_expected(self) -> SatLiteral:
        return self.solver.all(self.inside(self.expected))

    @cached_property
    def _preferences(self) -> list[SatLiteral]:
        present = [self.solver.within(name, each.axis.present & ~each.blank) for name, each in self.examples.items()]
        usual = [self.solver.within(name, each.usual) for name, each in self.examples.items()]
        return list(dict.fromkeys([*present, *usual]))

    def inside(self, cube: Cube) -> list[SatLiteral]:
        return [self.solver.within(name, cells) for name, cells in cube.items()]

    def find(self, assumptions: Sequence[SatLiteral]) -> Assignment | None:
        """A witness of the assumptions, with few blank or unexpected values."""
        cube = self.solver.find(assumptions, self._preferences)
        return None if cube is None else self.assignment(cube)

    def assignment(self, cube: Cube) -> Assignment:
        return {name: self._pick(name, cube.get(name, cells)) for name, cells in self.everything.items()}

    def row(self, cube: Cube) -> RowValues:
        assignment = self.assignment(cube)
        row = {name: self._value(name, cell) for name, cell in assignment.items() if name not in self._flags}
        for flag, name in self._flags.items():
            if assignment[flag] == _TRUE_CELL:
                row[name] = self.examples[name].fraction(assignment[name].bit_length() - 1)
        return row

    def assignment_of(self, row: Mapping[str, Value | None]) -> Assignment:
        """The cells that a row's values are in. A column that it lacks is missing."""
        flags = {flag: float(row.get(name) or 0) % 1 > 0 for flag, name in self._flags.items()}
        values = {**row, **flags}
        return {name: 1 << axis.cell(values.get(name)) for name, axis in self.grid.axes.items()}

    def describe(self, formula: Formula[int], among: Cube | None = None) -> Condition:
        """The formula as a condition, which need only be right for the inputs `among`."""
        among = among or self.everything
        sets = {name: cells for name, cells in formula.sets.items() if among[name] & ~cells}
        return decompile(self.grid.decode(Formula(sets, formula.choices), among), self.grid.columns)


def possible_cells(formula: Formula[int], cube: Cube, column: str | None = None) -> int:
    """The column's cells where the formula may hold, with the others in the cube. Exact for an assignment."""
    cells = -1
    for name, allowed in formula.sets.items():
        if name == column:
            cells &= allowed
        elif not allowed & cube.get(name, -1):
            return 0
    for options in formula.choices:
        either = 0
        for option in options:
            either |= possible_cells(option, cube, column)
        cells &= either
    return cells


def _declared_sets(column: Column) -> Iterator[ValueSet]:
    """What an axis must tell apart, beyond the rules' own sets, to know which inputs are expected."""
    yield blanks(column)
    yield exactly(column.known, column.kind)


class ColumnExamples:
    """Classifies one column's cells, and picks a value to show for each."""

    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.column = axis.column
        self.blank = axis.mask(blanks(self.column))

    @cached_property
    def usual(self) -> int:
        """The cells that hold a value which the column's declaration expects."""
        if self.column.known:
            return self.axis.mask(exactly(self.column.known, self.column.kind))
        return (self.whole if self.column.kind is Kind.INTEGER else self.axis.present) & ~self.blank

    @cached_property
    def whole(self) -> int:
        """The cells that hold a whole number."""
        ends = [-math.inf, *self.axis.cuts]
        inner = [cell for cell, (low, high) in enumerate(pairwise(ends)) if low < high and math.floor(high) > low]
        return mask_of([*inner, len(self.axis.cuts)])

    @cached_property
    def fractional(self) -> int:
        """The cells that hold a fraction."""
        return mask_of([cell for cell in range(self.axis.size - 1) if self.fraction(cell) is not None])

    def fraction(self, cell: int) -> float | None:
        """A fraction in this cell, if it has any."""
        low, high = self._ends(cell)
        low, high, usual = max(low, -_LARGEST_FRACTION), min(high, _LARGEST_FRACTION), self._number(cell)
        tried = (usual, usual + 0.5, usual - 0.5, (low + high) / 2, low, above(low))
        return next((each for each in tried if low <= each <= high and each % 1), None)

    @property
    def expected(self) -> int:
        return self.usual | self.blank if self.column.optional else self.usual

    def pick(self, cells: int) -> int:
        """The one cell, of these, that makes the most natural example."""
        choices = (
            cells & self.usual & (self.whole if self.axis.ordered else -1),
            cells & self.usual,
            cells & ~self.blank,
            cells & self.axis.missing,
            cells,
        )
        return lowest_bit(next(filter(None, choices)))

    def value(self, cell: int) -> Value | None:
        axis = self.axis
        if cell == axis.size - 1:
            return None
        if not axis.ordered:
            return axis.texts[cell] if cell < len(axis.texts) else self.unseen_text
        if self.column.kind is Kind.BOOLEAN:
            return cell > 0 or (not axis.cuts and False not in self.column.known and True in self.column.known)
        return self._known.get(cell, self._number(cell))

    @cached_property
    def unseen_text(self) -> str:
        text = "other"
        while text in self.axis.text_cells:
            text += "_"
        return text

    @cached_property
    def _known(self) -> dict[int, Value]:
        return {self.axis.cell(value): value for value in self.column.known}

    def _number(self, cell: int) -> float:
        return nearest_number(*self._ends(cell), from_low=bool(cell))

    def _ends(self, cell: int) -> tuple[float, float]:
        """The least and the greatest number in a cell."""
        cuts = self.axis.cuts
        return above(cuts[cell - 1]) if cell else -math.inf, cuts[cell] if cell < len(cuts) else math.inf


def nearest_number(low: float, high: float, from_low: bool, decimals: int = 0) -> float:
    """The number from `low` to `high` that is nearest one end, with these decimals or as few more as it takes."""
    end, rounding = (low, ROUND_CEILING) if from_low else (high, ROUND_FLOOR)
    if math.isinf(end):
        return end if low == high else 0.0
    exact = Decimal(repr(end))
    for places in range(decimals, -int(exact.as_tuple().exponent)):
        number = float(exact.scaleb(places).to_integral_value(rounding).scaleb(-places)) + 0.0
        if low <= number <= high:
            return number
    return end
