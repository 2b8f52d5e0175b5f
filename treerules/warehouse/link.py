"""The way to a stored table. It opens when it is used, and can open again after it was closed."""

from contextlib import ExitStack
from typing import Any

from treerules.errors import OptionError
from treerules.files import StrPath
from treerules.tables.table import Array
from treerules.tables.urls import Address
from treerules.warehouse.engines import ENGINES
from treerules.warehouse.tables import StoredTable, is_spark_frame, open_stored


def link_to(data: object, database: str | None, table: StrPath | None) -> "Link | None":
    """None for data that is not stored in an engine."""
    if data is not None and database is not None:
        raise OptionError("give either the data, or --database and --table")
    if database is None and table is not None:
        raise OptionError("--table goes with --database")
    if database is None and not is_spark_frame(data):
        return None
    return Link(data if database is None else database, table)


class Link:
    def __init__(self, source: Any, table: StrPath | None) -> None:
        """`source` is a database's URL, or a Spark DataFrame."""
        dialect = "spark" if is_spark_frame(source) else Address(source).scheme.dialect
        if dialect not in ENGINES:
            raise OptionError(f"{dialect} cannot count its rows for treerules; that takes DuckDB, PostgreSQL or Spark")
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
        """What to put after FROM to read a subquery's rows many times, until the link is closed."""
        return self._held.enter_context(self.table.database.keeping(f"SELECT * FROM {rows} t"))

    def close(self) -> None:
        self._table = None
        self._held.close()
