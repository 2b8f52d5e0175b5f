"""A table that stays in its engine: one in a database, Parquet files read by DuckDB, or a Spark DataFrame."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from treerules.backends.sql.dialects import DIALECTS, Dialect
from treerules.backends.sql.statement import quoted_table, table_parts
from treerules.data.table import Array, error_at, require_columns
from treerules.database.aggregation import ENGINES
from treerules.database.connections import BorrowedSpark, Database, connected
from treerules.database.urls import DatabaseUrl
from treerules.errors import DataError, OptionError
from treerules.ir.document import Column
from treerules.ir.values import COLUMN_TYPES, Kind
from treerules.messages import N_, _
from treerules.util.files import StrPath

_PARQUET = re.compile(r"\.(parquet|parq|pq)\Z|/[^`]*\*[^`]*\Z", re.IGNORECASE)


@dataclass(frozen=True)
class StoredTable:
    database: Database
    name: str  # As `to_sql` takes it. Files and frames have a temporary view.
    quoted: str
    title: str  # What its user calls it.
    types: Mapping[str, str]  # Each column's type, in the engine's words.

    @classmethod
    def of(cls, database: Database, name: str, title: str | None = None) -> Self:
        quoted = quoted_table(name, DIALECTS[database.dialect])
        return cls(database, name, quoted, title or name, database.columns(table_parts(name), quoted))

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.database.dialect]

    @property
    def names(self) -> list[str]:
        return list(self.types)

    @cached_property
    def kinds(self) -> dict[str, Kind | None]:
        """None for dates, lists and the like, and where only the values could tell."""
        return {name: _kind_of(each) for name, each in self.types.items()}

    def require(self, columns: Mapping[str, Column]) -> dict[str, str]:
        """The stored type of each of these columns. Raises `DataError` where one is absent or of the wrong type."""
        fold = self.dialect.naming.fold
        by_folded_name = {fold(name): name for name in columns}
        found = {by_folded_name.get(fold(name), name): each for name, each in self.types.items()}
        require_columns(columns, found, self.title)
        message = N_("column {column!r} should hold {noun}, but its type is {type}")
        wrong = [
            _(message, column=name, noun=column.kind.noun, type=found[name])
            for name, column in columns.items()
            if not self._fits(column, _kind_of(found[name]))
        ]
        if wrong:
            raise error_at(self.title, *wrong)
        return {name: found[name] for name in columns}

    def is_coded_boolean(self, column: Column) -> bool:
        """Whether the engine holds it as 0 and 1."""
        return column.kind is Kind.BOOLEAN and not self.dialect.has_booleans

    def _fits(self, column: Column, kind: Kind | None) -> bool:
        if kind is None or column.kind is Kind.ANY:
            return True
        return kind.family is column.kind.family or (kind.numeric and self.is_coded_boolean(column))


def is_spark_frame(data: object) -> bool:
    """Classic or Connect, without importing pyspark."""
    return any(
        each.__name__ == "DataFrame" and each.__module__.startswith("pyspark.sql") for each in type(data).__mro__
    )


@contextmanager
def open_stored(source: Any, table: StrPath | None) -> Iterator[StoredTable]:
    """`source` is a database's URL, or a Spark DataFrame with no `table`. Leaves nothing behind."""
    if is_spark_frame(source):
        if table is not None:
            raise OptionError(_("a Spark DataFrame is the table: leave out table"))
        spark = BorrowedSpark(source.sparkSession)
        with spark.temporary_view(source) as name:
            yield StoredTable.of(spark, name, _("the DataFrame"))
        return
    if not isinstance(table, str | os.PathLike):
        raise OptionError(_("name the database's table with --table"))
    table = os.fspath(table)
    with connected(source, read_only=True) as database:
        is_files = database.dialect == "duckdb" and _PARQUET.search(table)
        yield StoredTable.of(database, _parquet_view(database, table) if is_files else table, table)


def _parquet_view(database: Database, pattern: str) -> str:
    """Files may differ in a column's type, as between whole numbers and doubles, but none may lack a column."""
    name = "treerules_files"
    files = DIALECTS["duckdb"].result(glob.escape(pattern) if Path(pattern).is_file() else pattern)
    # Parquet's min and max statistics ignore NaN, so without can_have_nan DuckDB would skip rows that have it.
    read = f"read_parquet({files}, union_by_name = true, can_have_nan = true, hive_partitioning = false)"
    database.execute(
        f"CREATE TEMPORARY VIEW {name} AS SELECT COLUMNS(lambda c: c NOT LIKE '__index_level_%') FROM {read}"
    )
    columns = f"SELECT file_name, list_sort(list(name)) AS names FROM parquet_schema({files}) WHERE type IS NOT NULL"
    unlike = database.rows(f"SELECT min(file_name) FROM ({columns} GROUP BY file_name) GROUP BY names ORDER BY 1")
    alike = (
        f"SELECT min(name), max(name) FROM parquet_schema({files}) GROUP BY lower(name) HAVING min(name) <> max(name)"
    )
    for first, second in database.rows(alike):
        problem = N_("DuckDB takes the columns {first!r} and {second!r} for one; rename one of them")
        raise error_at(pattern, _(problem, first=first, second=second))
    if len(unlike) > 1:
        first, second = unlike[0][0], unlike[1][0]
        raise DataError(_("{first} and {second} do not have the same columns", first=first, second=second))
    return name


def _kind_of(type_name: str) -> Kind | None:
    bare = re.sub(r"^((Nullable|LowCardinality)\()+", "", type_name)
    if bare.endswith("]"):  # A list, in DuckDB.
        return None
    kinds = (kind for kind, each in COLUMN_TYPES.items() if each.sql and re.match(each.sql, bare, re.IGNORECASE))
    return next(kinds, None)


def database_source(data: object, database: str | None, table: StrPath | None) -> "DatabaseSource | None":
    """None for data that is not stored in an engine."""
    if data is not None and database is not None:
        raise OptionError(_("give either the data, or --database and --table"))
    if database is None and table is not None:
        raise OptionError(_("--table goes with --database"))
    if database is None and not is_spark_frame(data):
        return None
    return DatabaseSource(data if database is None else database, table)


class DatabaseSource:
    """A table whose rows are counted by SQL in its engine. It connects on first use."""

    def __init__(self, source: Any, table: StrPath | None) -> None:
        """`source` is a database's URL, or a Spark DataFrame."""
        dialect = "spark" if is_spark_frame(source) else DatabaseUrl(source).scheme.dialect
        if dialect not in ENGINES:
            message = N_("{dialect} cannot count its rows for treerules; that takes DuckDB, PostgreSQL or Spark")
            raise OptionError(_(message, dialect=dialect))
        self.engine = ENGINES[dialect]
        self._source, self.path = source, table  # DuckDB's table may be a file, or a glob.
        self._table: StoredTable | None = None
        self._held = ExitStack()

    @property
    def table(self) -> StoredTable:
        if self._table is None:
            self._table = self._held.enter_context(open_stored(self._source, self.path))
            for name, value in self.engine.settings.items():
                self._held.enter_context(self._table.database.setting(name, value))
        return self._table

    @property
    def name(self) -> str:
        return self.table.title

    @property
    def names(self) -> list[str]:
        return self.table.names

    def columns(self, query: str) -> list[Array]:
        """A query's result. No two of its columns may have one name."""
        return [column.to_numpy() for column in self.table.database.arrow(query).columns]

    def keep(self, rows: str) -> str:
        """Caches a subquery's rows until `close`, and gives what to put after FROM to read them."""
        return self._held.enter_context(self.table.database.cached(f"SELECT * FROM {rows} t"))

    def close(self) -> None:
        self._table = None
        self._held.close()
