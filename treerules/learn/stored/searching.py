"""A binary search in SQL: how many of a column's sorted `starts` are not above its value."""

from collections.abc import Mapping, Sequence

from treerules.ir.values import Value
from treerules.warehouse.engines import Engine

# One CASE settles this many bits of a position. More would swell the plan, and fewer would copy each row more often.
DIGIT_BITS = 5


def searched(
    engine: Engine, rows: str, starts: Mapping[str, Sequence[Value]], carried: Sequence[str]
) -> tuple[str, list[str]]:
    """The rows with their `carried` columns, and the SQL for each searched column's position there."""
    literals = {value: list(map(engine.literal, each)) for value, each in starts.items()}
    if bucket := engine.bucket:
        return rows, [bucket.format(value, engine.array_of(each)) if each else "0" for value, each in literals.items()]
    bits = max(map(len, starts.values())).bit_length()
    steps = -(-bits // DIGIT_BITS) or 1
    width = -(-bits // steps)
    positions: dict[str, str] = {}
    for step in reversed(range(steps)):
        if known := {value: f"{value}_{step}" for value in positions}:
            found = (f"{positions[value]} AS {name}" for value, name in known.items())
            rows = engine.select([*starts, *carried, *found], rows)
        for value, each in literals.items():
            stride = 1 << step * width
            if marks := each[stride - 1 :: stride]:
                positions[value] = _position(engine, value, marks, known.get(value), 1 << width)
    return rows, [positions.get(value, "0") for value in starts]


def _position(engine: Engine, value: str, marks: Sequence[str], higher: str | None, base: int) -> str:
    """Among the marks. `higher` is a column with all but the last digit, which picks each mark from an array."""

    def mark(digit: int) -> str:
        if higher is None:
            return marks[digit - 1]
        return f"{engine.array_of([*marks[digit - 1 :: base], 'NULL'])}[{higher} + {engine.first_index}]"

    def last_digit(low: int, high: int) -> str:
        if (middle := (low + high) // 2) == low:
            return str(low)
        return f"CASE WHEN {value} >= {mark(middle)} THEN {last_digit(middle, high)} ELSE {last_digit(low, middle)} END"

    return last_digit(0, len(marks) + 1) if higher is None else f"{higher} * {base} + {last_digit(0, base)}"
