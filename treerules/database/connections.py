"""Connections to databases: streamed queries, a table's column types, and scratch tables that vanish."""

import re
import sqlite3
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import pyarrow as pa

from treerules.database.urls import DatabaseUrl
from treerules.errors import DataError, OptionError
from treerules.messages import N_, _

BATCH_ROWS = 10_000

_READ_ONLY = {
    "postgres": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",  # Every query sees the same rows.
    "mysql": "START TRANSACTION READ ONLY",
}

ResultRow = tuple[Any, ...]
Quote = Callable[[str], str]


class EngineError(DataError):
    """What a database or its driver said, without any password."""


class Database(ABC):
    """One connection. Nothing is written through it but temporary tables."""

    # What a temporary table calls int64, double, string and bool.
    types: ClassVar[tuple[str, ...]] = ("BIGINT", "DOUBLE PRECISION", "TEXT", "BOOLEAN")
    rounds_floats: ClassVar[bool] = False  # Whether single-precision numbers arrive with digits missing.
    connection: Any

    def __init__(self, address: DatabaseUrl, read_only: bool) -> None:
        self.address = address
        self.dialect = address.scheme.dialect
        with self._wrapping_errors(N_("cannot connect to {dialect}: {cause}"), dialect=self.dialect):
            self.connection = self._connect(read_only)

    def close(self) -> None:
        with suppress(Exception):
            self._close()

    def execute(self, statement: str) -> None:
        with self._wrapping_errors():
            self._execute(statement)

    def batches(self, query: str) -> Iterator[list[ResultRow]]:
        with self._wrapping_errors():
            rows = self._rows(query)
            while batch := list(islice(rows, BATCH_ROWS)):
                yield batch

    def rows(self, query: str) -> list[ResultRow]:
        return [row for batch in self.batches(query) for row in batch]

    def arrow(self, query: str) -> pa.Table:
        """A whole result at once, which is faster than row by row."""
        with self._wrapping_errors():
            return self._arrow(query)

    def columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        """A table's columns, with the names of their types."""
        with self._wrapping_errors(N_("cannot read the table {table}: {cause}"), table=quoted):
            return self._columns(parts, quoted)

    def holding(self, rows: pa.Table, quote: Quote) -> AbstractContextManager[str]:
        """Loads the rows into a temporary table and gives its name. It vanishes even if the connection is cut."""
        message = N_("cannot make a temporary table (--table needs only the right to read): {cause}")
        return self._temporary(lambda name: self._load(name, rows, quote), message)

    def cached(self, query: str) -> AbstractContextManager[str]:
        """What to put after FROM to read a query's result many times. An engine may run the query each time."""
        return nullcontext(f"({query})")

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        """Changes one of this session's settings for a while: in PostgreSQL, until the transaction ends."""
        self.execute(f"SET LOCAL {name} = {value}")
        yield

    @contextmanager
    def _temporary(self, make: Callable[[str], object], message: str = "") -> Iterator[str]:
        name = f"treerules_{uuid4().hex}"
        try:
            with self._wrapping_errors(message):
                make(name)
            yield name
        finally:
            with suppress(Exception):
                self._drop(name)

    @contextmanager
    def _wrapping_errors(self, message: str = "", **fields: object) -> Iterator[None]:
        """Drivers share no base class for their errors, and some repeat the URL in them."""
        try:
            yield
        except ImportError:
            raise EngineError(self.address.missing_driver) from None
        except Exception as error:
            cause = self.address.summary(getattr(error, "orig", None) or error)
            raise EngineError(_(message, cause=cause, **fields) if message else cause) from None

    @abstractmethod
    def _connect(self, read_only: bool) -> Any: ...

    @abstractmethod
    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]: ...

    @abstractmethod
    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None: ...

    def _close(self) -> None:
        self.connection.close()

    def _execute(self, statement: str) -> None:
        self.connection.execute(statement)

    def _rows(self, query: str) -> Iterator[ResultRow]:
        cursor = self.connection.execute(query)
        while batch := cursor.fetchmany(BATCH_ROWS):
            yield from batch

    def _arrow(self, query: str) -> pa.Table:
        result = self.connection.execute(query)
        return _arrow_table([name for name, *_ in result.description], result.fetchall())

    def _create(self, name: str, rows: pa.Table, quote: Quote, options: str = "") -> None:
        types = dict(zip((pa.int64(), pa.float64(), pa.string(), pa.bool_()), self.types, strict=True))
        columns = ", ".join(f"{quote(field.name)} {types[field.type]}" for field in rows.schema)
        self._execute(f"CREATE TEMPORARY TABLE {name} ({columns}){options}")

    def _drop(self, name: str) -> None:
        self._execute(f"DROP TABLE IF EXISTS {name}")

    def _described(self, quoted: str) -> dict[str, str]:
        return {name: str(kind) for name, kind, *_ in self._rows(f"DESCRIBE SELECT * FROM {quoted}")}


def _tuples(rows: pa.Table) -> Iterator[ResultRow]:
    for batch in rows.to_batches(BATCH_ROWS):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _arrow_table(names: Sequence[str], rows: Sequence[ResultRow]) -> pa.Table:
    return pa.table({name: [row[position] for row in rows] for position, name in enumerate(names)})


def read_only_uri(file_uri: str) -> str:
    """SQLite takes no host in a URI, so a Windows share, file://server/share, goes in the path: file:////server/share."""
    return re.sub("^file://(?=[^/])", "file:////", file_uri) + "?mode=ro"


class _SQLite(Database):
    def _connect(self, read_only: bool) -> Any:
        path = self.address.path
        return sqlite3.connect(read_only_uri(Path(path).resolve().as_uri()) if path else ":memory:", uri=True)

    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        """Any column can hold any type, so only its values tell."""
        return {name: "" for name, *_ in self.connection.execute(f"SELECT * FROM {quoted} LIMIT 0").description}

    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None:
        self._create(name, rows, quote)
        self.connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * rows.num_columns)})", _tuples(rows))


class _DuckDB(Database):
    def cached(self, query: str) -> AbstractContextManager[str]:
        return self._temporary(lambda name: self._execute(f"CREATE TEMPORARY TABLE {name} AS {query}"))

    def _arrow(self, query: str) -> pa.Table:
        return pa.table(self.connection.sql(query))

    def _connect(self, read_only: bool) -> Any:
        import duckdb

        settings: dict[str, Any] = {"autoinstall_known_extensions": False, **self.address.options}
        connection = duckdb.connect(self.address.path or ":memory:", bool(self.address.path), settings)
        connection.execute("SET enable_progress_bar = false")
        return connection

    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        return self._described(quoted)

    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None:
        self._create(name, rows, quote)
        self.connection.from_arrow(_with_plain_names(rows)).insert_into(name)


def _with_plain_names(rows: pa.Table) -> pa.Table:
    """Renames the columns c0, c1 and so on, which no driver can misquote."""
    return rows.rename_columns([f"c{position}" for position in range(rows.num_columns)])


class _Spark(Database):
    def cached(self, query: str) -> AbstractContextManager[str]:
        """Dropping the view frees its cache."""

        def cache(name: str) -> None:
            frame = self.connection.sql(query)
            frame.createTempView(name)
            frame.persist()

        return self._temporary(cache)

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        settings = self.connection.conf
        with self._wrapping_errors():
            before = settings.get(name, None)
        with suppress(Exception):  # A managed cluster may forbid it, which only costs time.
            settings.set(name, value)
        try:
            yield
        finally:
            with suppress(Exception):
                if before is None:
                    settings.unset(name)
                else:
                    settings.set(name, before)

    def _arrow(self, query: str) -> pa.Table:
        return self.connection.sql(query).toArrow()

    def _connect(self, read_only: bool) -> Any:
        # It is only given Arrow, so its warning about pandas does not apply.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # untranslated
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(self.address.text)
        session.client.set_retry_policies([DefaultPolicy(max_retries=2)])  # Or it would try for ten minutes.
        session.sql("SELECT 1")  # The first request is what connects.
        return session

    def _close(self) -> None:
        self.connection.stop()

    def _execute(self, statement: str) -> None:
        self.connection.sql(statement)

    def _rows(self, query: str) -> Iterator[ResultRow]:
        return map(tuple, self.connection.sql(query).toLocalIterator())

    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        return self._described(quoted)

    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None:
        # Without `coalesce` the planner would work out the answer itself, and not as it does for a real table.
        self.connection.createDataFrame(_with_plain_names(rows)).coalesce(1).toDF(*rows.column_names).createTempView(
            name
        )

    def _drop(self, name: str) -> None:
        self.connection.catalog.dropTempView(name)


class BorrowedSpark(_Spark):
    """A user's own session, classic or Connect, which is never closed."""

    def __init__(self, session: Any) -> None:
        self.connection = session
        super().__init__(DatabaseUrl("sc://"), read_only=True)

    def temporary_view(self, frame: Any) -> AbstractContextManager[str]:
        """A temporary view. Without the filter, dropping it would drop the user's cache of the frame too."""
        return self._temporary(lambda name: frame.where(f"'{name}' <> ''").createTempView(name))

    def _connect(self, read_only: bool) -> Any:
        return self.connection

    def _close(self) -> None:
        pass


class _ClickHouse(Database):
    types = ("Int64", "Nullable(Float64)", "Nullable(String)", "Nullable(Bool)")

    def _connect(self, read_only: bool) -> Any:
        import clickhouse_connect

        return clickhouse_connect.get_client(dsn=self.address.text)

    def _execute(self, statement: str) -> None:
        self.connection.command(statement)

    def _arrow(self, query: str) -> pa.Table:
        result = self.connection.query(query)
        return _arrow_table(result.column_names, result.result_rows)

    def _rows(self, query: str) -> Iterator[ResultRow]:
        with self.connection.query_rows_stream(query) as rows:
            yield from rows

    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.connection.query(f"DESCRIBE {quoted}").result_rows}

    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None:
        self._create(name, rows, quote)
        block = pa.BufferOutputStream()
        with pa.ipc.new_file(block, rows.schema) as writer:  # The driver's own way misquotes some names.
            writer.write(rows)
        self.connection.raw_insert(name, insert_block=block.getvalue().to_pybytes(), fmt="Arrow")


class _Alchemy(Database):
    """Any engine that SQLAlchemy reaches. Only PostgreSQL and MySQL are given temporary tables."""

    rounds_floats = True

    def _connect(self, read_only: bool) -> Any:
        import sqlalchemy

        try:
            engine = sqlalchemy.create_engine(self.address.url, poolclass=sqlalchemy.NullPool)
        except sqlalchemy.exc.NoSuchModuleError as error:
            raise ImportError from error
        connection = engine.connect().execution_options(no_parameters=True)
        if read_only and self.dialect in _READ_ONLY:
            connection.exec_driver_sql(_READ_ONLY[self.dialect])
        return connection

    def _execute(self, statement: str) -> None:
        self.connection.exec_driver_sql(statement)

    def _rows(self, query: str) -> Iterator[ResultRow]:
        with self.connection.exec_driver_sql(query, execution_options={"yield_per": BATCH_ROWS}) as result:
            yield from map(tuple, result)

    def _arrow(self, query: str) -> pa.Table:
        result = self.connection.exec_driver_sql(query)
        return _arrow_table(list(result.keys()), result.fetchall())

    def _columns(self, parts: Sequence[str], quoted: str) -> dict[str, str]:
        import sqlalchemy

        self._execute(f"SELECT 1 FROM {quoted} WHERE 1 = 0")  # The engine says best why it cannot be read.
        # SQLAlchemy gives the upper-case names of Oracle and Snowflake in lower case.
        dialect = self.connection.dialect
        folds = dialect.requires_name_normalize
        *schema, table = map(dialect.normalize_name, parts) if folds else parts
        found = sqlalchemy.inspect(self.connection).get_columns(table, ".".join(schema) or None)
        stored = dialect.denormalize_name if folds else str
        return {stored(column["name"]): type(column["type"]).__name__ for column in found}

    def _load(self, name: str, rows: pa.Table, quote: Quote) -> None:
        self._create(name, rows, quote, " CHARACTER SET utf8mb4" if self.dialect == "mysql" else "")
        with closing(self.connection.connection.cursor()) as cursor:
            cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * rows.num_columns)})", [*_tuples(rows)])

    def _drop(self, name: str) -> None:
        self.connection.rollback()  # After an error, PostgreSQL takes nothing else.
        super()._drop(name)


_NATIVE: dict[str, type[Database]] = {"sqlite": _SQLite, "duckdb": _DuckDB, "spark": _Spark, "clickhouse": _ClickHouse}


@contextmanager
def connected(url: str, read_only: bool = False) -> Iterator[Database]:
    """With `read_only`, no temporary table is wanted either. Files are never opened for writing."""
    address = DatabaseUrl(url)
    if not read_only and address.scheme.dialect not in {*_NATIVE, *_READ_ONLY}:
        message = N_("rows cannot be loaded into {dialect}; name a table to read with --table")
        raise OptionError(_(message, dialect=address.scheme.dialect))
    with closing(_NATIVE.get(address.scheme.dialect, _Alchemy)(address, read_only)) as database:
        yield database
