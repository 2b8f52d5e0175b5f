"""Parsing database URLs, and keeping their passwords out of every message."""

import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl, unquote, unquote_plus

from treerules.errors import OptionError
from treerules.messages import N_, _, visible

if TYPE_CHECKING:
    from sqlalchemy import URL

LONGEST_SUMMARY = 400


class Scheme(NamedTuple):
    dialect: str
    packages: str = ""  # What to install.
    driver: str | None = None  # SQLAlchemy's name, for a URL that names no driver.


_POSTGRES = Scheme("postgres", "sqlalchemy 'psycopg[binary]'", "postgresql+psycopg")
_MYSQL = Scheme("mysql", "sqlalchemy 'pymysql[rsa]'", "mysql+pymysql")
SCHEMES = {
    "sqlite": Scheme("sqlite"),
    "duckdb": Scheme("duckdb"),
    "postgresql": _POSTGRES,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sc": Scheme("spark", "'pyspark[connect]'"),
    "clickhouse": Scheme("clickhouse", "clickhouse-connect"),
    "chdb": Scheme("clickhouse", "clickhouse-connect chdb"),  # untranslated
    "mssql": Scheme("sqlserver", "sqlalchemy pymssql", "mssql+pymssql"),  # untranslated
    "oracle": Scheme("oracle", "sqlalchemy oracledb", "oracle+oracledb"),  # untranslated
    "hive": Scheme("hive", "sqlalchemy 'pyhive[hive_pure_sasl]'"),
    "trino": Scheme("trino", "sqlalchemy trino"),  # untranslated
    "bigquery": Scheme("bigquery", "sqlalchemy-bigquery"),
    "snowflake": Scheme("snowflake", "snowflake-sqlalchemy"),
}
_FILES = ("sqlite", "duckdb", "chdb")
_SECRET_OPTION = r"(?i)[?&;][^=&;]*(?:pass|pwd|token|secret|key|credential|odbc_connect)[^=&;]*=([^&;]+)"


class DatabaseUrl:
    """A URL. It is never repeated to the user: in a malformed one, any part could be the password."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"(\w+)(?:\+(\w+))?://(.*)", text, re.DOTALL) if isinstance(text, str) else None
        if not match or match[1] not in SCHEMES:
            message = N_("a database URL looks like postgresql://user@host/name, and starts with one of {schemes}")
            raise OptionError(_(message, schemes=", ".join(SCHEMES)))
        self.text, self.scheme = text, SCHEMES[match[1]]
        self._driver, self._rest = match[2], match[3]
        self.options: dict[str, str] = {}  # DuckDB's settings, such as memory_limit.
        if match[1] == "duckdb" and (query := re.search(r"\?(\w+=[^?]*)\Z", self._rest)):
            self._rest, self.options = self._rest[: query.start()], dict(parse_qsl(query[1]))
        login, _at, place = self._rest.rpartition("@")
        if match[1] in _FILES:
            if self._rest and not self._rest.startswith("/") and match[1] != "chdb":
                message = _("a file's URL is {scheme}:///relative/path or {scheme}:////absolute/path", scheme=match[1])
                raise OptionError(message)
        elif re.search("[@/?#]", login) or not re.match(r"(\[.*?\]|[^:/?]*)(:\d+)?([/?]|\Z)", place):
            message = _(
                "the database URL is not like user:password@host:port/name; in a user, a password or an option, write "
                "@ as %40, / as %2F, ? as %3F and # as %23"
            )
            raise OptionError(message)
        written = [login.partition(":")[2], *re.findall(_SECRET_OPTION, text)]
        self._secrets = {form for each in written if each for form in (each, unquote(each), unquote_plus(each))}

    @property
    def path(self) -> str | None:
        """The file of an embedded engine, or None for a database in memory."""
        return None if self._rest in ("", "/", "/:memory:") else self._rest[1:]

    @property
    def url(self) -> "URL":
        from sqlalchemy import make_url

        url = make_url(self.text)
        return url if self._driver else url.set(drivername=self.scheme.driver)

    @property
    def missing_driver(self) -> str:
        if self._driver:
            return _(
                "the driver {driver} is not installed; install it, or leave +{driver} out of the URL",
                driver=self._driver,
            )
        return _(
            "the driver for {dialect} is not installed; run: pip install {packages}",
            dialect=self.scheme.dialect,
            packages=self.scheme.packages,
        )

    def summary(self, error: object) -> str:
        """The start of an error's message, on one line and without secrets."""
        message = str(error)
        for secret in sorted(self._secrets, key=len, reverse=True):
            message = message.replace(secret, "***").replace(repr(secret)[1:-1], "***")
        message = visible(" ".join(message.split("\n\n")[0].split())) or type(error).__name__
        return message if len(message) <= LONGEST_SUMMARY else f"{message[:LONGEST_SUMMARY]}…"
