"""The SQL that counting in a database needs beyond a CASE, for each engine."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from treerules.backends.sql.dialects import DIALECTS, Dialect
from treerules.data.table import codes_for
from treerules.ir.values import Kind, Value, single


@dataclass(frozen=True, kw_only=True)
class Engine:
    dialect: Dialect
    double: str = "DOUBLE"
    shift: str = "({} >> {})"
    array: str
    first_index: int = 1
    spread: str = "unnest({})"  # A row for each element of an array.
    unnest_with_index: str = "unnest({places}) AS col, unnest({array}) AS v"
    hash: str
    bucket: str | None = None  # How many of a sorted array's elements are not above a value.
    fence: str = ""  # Stops the planner from copying a subquery's expressions into the query around it.
    settings: Mapping[str, str] = field(default_factory=dict)  # Only while counting.

    def array_of(self, items: Iterable[str]) -> str:
        return self.array.format(", ".join(items))

    def literal(self, value: Value) -> str:
        """A double, or text as `cell` gives it."""
        if isinstance(value, str):
            return self.dialect.constant(value)
        return self.dialect.result(float(value)) if math.isfinite(value) else f"CAST('{value}' AS {self.double})"

    def cell(self, name: str, kind: Kind, missing: Sequence[str] = ()) -> str:
        """A column of the table `t` as doubles or as exact text, with NULL for every sort of blank."""
        column, blanks = f"t.{self.dialect.quoted(name)}", list(codes_for(kind, missing))
        if kind is Kind.TEXT:
            value, blanks = self.dialect.exact_text.format(column), ["", *blanks]
        else:
            number = f"CAST({column} AS INTEGER)" if kind is Kind.BOOLEAN else column
            value = f"CAST({number} AS {self.double})"
        blanks = [single(float(each)) for each in blanks] if kind is Kind.FLOAT32 else blanks
        tests = [f"{value} = {self.literal(blank)}" for blank in blanks]
        if kind in (Kind.NUMBER, Kind.FLOAT32) and self.dialect.is_nan:
            tests.append(self.dialect.is_nan.format(value))
        return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {value} END" if tests else value

    def select(self, columns: Iterable[str], source: str, where: str = "") -> str:
        """A subquery, whose columns are worked out once for each row."""
        return f"(SELECT {', '.join(columns)} FROM {source} t{f' WHERE {where}' if where else ''}{self.fence})"


_ENGINES = (
    Engine(dialect=DIALECTS["duckdb"], array="[{}]", hash="hash({})"),
    Engine(
        dialect=DIALECTS["postgres"],
        double="float8",
        array="(ARRAY[{}])",
        hash="hashtextextended(ROW({})::text, 0)",
        bucket="width_bucket({}, {})",
        fence=" OFFSET 0",
        # Doubles must arrive with all their digits, and compiling a long CASE takes longer than running it.
        settings={"extra_float_digits": "3", "jit": "off"},
    ),
    Engine(
        dialect=DIALECTS["spark"],
        shift="shiftright({}, {})",
        array="array({})",
        first_index=0,
        spread="explode({})",
        unnest_with_index="posexplode({array}) AS (col, v)",
        hash="xxhash64({})",
        settings={
            "spark.sql.codegen.hugeMethodLimit": "8000",  # The JVM would interpret a longer method, so split it.
            "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "20",  # Room for the groups of a wide level.
            "spark.sql.inMemoryColumnarStorage.compressed": "false",  # The codes are packed already.
        },
    ),
)
ENGINES = {engine.dialect.name: engine for engine in _ENGINES}
