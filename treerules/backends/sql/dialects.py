"""One record for each SQL engine: what its SQL must look like to decide as the rules do."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from treerules.backends.sql import literals
from treerules.backends.sql.literals import Escaped, Joined, Naming, by_code_point
from treerules.errors import OptionError, TreeRulesError
from treerules.ir.values import EXACT_INTEGERS, Kind, Value
from treerules.messages import _, nearest

_CAST_TO_DOUBLE = "CAST('{!r}' AS DOUBLE)".format
_MYSQL_PRINTED = "(CONCAT({0}) + 0e0)"  # DOUBLE(10, 2) stores 1.14 as 1.1400000000000001.
_ORACLE_BYTES = "UTL_I18N.STRING_TO_RAW({0}, 'AL32UTF8')"  # Bytes have no collation, and are not padded.


class TypeCheck(NamedTuple):
    """A test in the SQL for a value of the wrong type, which the engine would silently convert."""

    kind: Kind
    test: str
    complaint: str = "should hold {noun}"  # untranslated


def _float32_check(test: str) -> TypeCheck:
    """An engine widens a stored 0.3 to 0.30000001192092896, which fails `x<=0.3`."""
    return TypeCheck(Kind.FLOAT32, test, "is single precision: declare it FLOAT32 in the rules")  # untranslated


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """In each pattern, `{0}` is the column or the constant."""

    name: str
    naming: Naming

    # Constants.
    text: Callable[[str], str]
    comparand: Callable[[str], str] = str  # Prepares a text literal for comparing with `exact_text`.
    text_type: str = "VARCHAR"
    holds_nul: bool = True
    double: Callable[[float], str] = literals.with_exponent
    plain_integers: int = 2**24  # Up to here, a whole number compares exactly with a column of any type.
    least_number: float = 0
    wide_integer: str = "{0}"  # An outcome of more than 32 bits.
    truths: tuple[str, str] = ("FALSE", "TRUE")

    # Columns.
    exact_text: str
    number: str = "{0}"
    printed_number: str | None = None  # The decimal that it prints as, where the stored number may be another.
    boolean: str = "{0}"
    unless_among: str = "{0}"  # The column, or NULL for its blank `{words}`, where a number column can hold text.
    has_empty_text: bool = True
    any_missing: str | None = None  # Tests a column of unknown type for a blank.
    is_fraction: str = "{0} > FLOOR({0})"
    is_nan: str | None = None
    # NaN is above every number, or unordered as in IEEE 754, or either of those, or may pass any comparison.
    nan_order: Literal["greatest", "unordered", "either", "any"] = "greatest"
    type_checks: tuple[TypeCheck, ...] = ()
    refusal: str = "NULL"  # The result where a type check fails. Here and in a check's test, `{message}` says why.

    # Statements. A SELECT must fail if the table already has a column that it adds. `clash` is how: by an ambiguous
    # reference, or by a subquery with two columns of one name. None is for an engine that refuses it anyway.
    clash: Literal["ambiguity", "subquery"] | None = "ambiguity"
    lookup: str | None = None  # Maps the rule column of the same SELECT to a decision or a reason.
    indexes_lists: bool = False  # Whether nested CASEs are much faster giving an index into a list than giving text.

    # Limits.
    max_depth: int = 40  # Of CASEs within the outermost one.
    max_arms: float = math.inf
    long_case_opener: str | None = None  # A test that is never true, without which a long CASE does not compile.
    max_listed: int = sys.maxsize
    max_bytes: float = math.inf
    max_view_characters: float = math.inf

    @property
    def has_booleans(self) -> bool:
        return not self.truths[0].isdigit()

    def quoted(self, name: str) -> str:
        if cause := self.naming.objection(name):
            message = _("{dialect} cannot have the name {name!r}: {cause}; rename it")
            raise TreeRulesError(message.format(dialect=self.name, name=name, cause=cause))
        return self.naming.quoted(name)

    def constant(self, value: Value) -> str:
        """What a column is compared with."""
        if isinstance(value, str):
            return self.comparand(self.result(value))
        if isinstance(value, bool):
            return self.truths[value]
        is_plain = value == int(value) and abs(value) <= self.plain_integers
        return str(int(value)) if is_plain else self.result(float(value))

    def result(self, value: Value | None) -> str:
        """A constant that keeps its type."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return self.truths[value]
        if isinstance(value, int):
            return self.wide_integer.format(value) if abs(value) >= 2**31 else str(value)
        if isinstance(value, float):
            if 0 < abs(value) < self.least_number:
                message = _("{dialect} cannot hold the number {value!r}: it is too close to zero")
                raise TreeRulesError(message.format(dialect=self.name, value=value))
            return self.double(value)
        if "\0" in value and not self.holds_nul:
            message = _("{dialect} cannot hold the text {value!r}: it has a NUL character")
            raise TreeRulesError(message.format(dialect=self.name, value=value))
        return self.text(value)


_SQLITE = Dialect(
    name="sqlite",
    naming=Naming("``", literals.ascii_lower),  # A misspelt name in double quotes would be read as text.
    text=Joined(by_code_point("char")),
    text_type="TEXT",
    double=literals.sqlite_double,
    plain_integers=EXACT_INTEGERS,
    truths=("0", "1"),  # A column called TRUE would hide the keyword.
    exact_text="{0} COLLATE BINARY",
    number="NULLIF({0}, '')",
    boolean="NULLIF({0}, '')",
    unless_among="CASE WHEN {0} COLLATE BINARY NOT IN ({words}) THEN {0} END",
    any_missing="COALESCE({0}, '') = ''",
    is_fraction="{0} <> ROUND({0})",  # Not every build has FLOOR.
    type_checks=(
        TypeCheck(Kind.NUMBER, "typeof(NULLIF({0}, '')) IN ('text', 'blob')"),
        TypeCheck(Kind.BOOLEAN, "NULLIF({0}, '') NOT IN (0, 1)"),
        TypeCheck(Kind.TEXT, "typeof({0}) NOT IN ('text', 'null')"),
    ),
    max_depth=10,  # Older releases parse 18 levels, less those of brackets and of the query around.
)
_DUCKDB = Dialect(
    name="duckdb",
    naming=Naming('""', literals.ascii_lower),
    text=Joined(by_code_point("chr")),
    exact_text='CAST({0} AS VARCHAR) COLLATE "C"',
    any_missing=(
        "(COALESCE(CAST({0} AS VARCHAR), '') = ''"
        " OR (typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS VARCHAR) IN ('nan', '-nan')))"
    ),
    # The planner settles comparisons, and even `isnan`, by a Parquet file's least and greatest values.
    # Those leave NaN out, so it may pass any comparison. TRY hides them.
    is_nan="isnan(TRY({0}::DOUBLE))",
    is_fraction="{0}::DOUBLE > floor({0}::DOUBLE)",
    nan_order="any",
    type_checks=(
        TypeCheck(Kind.NUMBER, "typeof({0}) IN ('VARCHAR', 'BOOLEAN') AND {0} IS NOT NULL"),
        _float32_check("typeof({0}) = 'FLOAT' AND {0} IS NOT NULL"),
        TypeCheck(Kind.BOOLEAN, "typeof({0}) <> 'BOOLEAN' AND {0} IS NOT NULL"),
        TypeCheck(Kind.TEXT, "left(typeof({0}), 4) NOT IN ('VARC', 'ENUM') AND {0} IS NOT NULL"),
    ),
    refusal="error({message})",
    indexes_lists=True,
)
_POSTGRES = Dialect(
    name="postgres",
    naming=Naming('""', str, longest=63, in_bytes=True),  # It would cut a longer name short.
    text=Escaped(literals.unicode_escape, apostrophe="''", mark="E"),
    text_type="text",
    holds_nul=False,
    double="{!r}::float8".format,
    exact_text='{0}::text COLLATE "C"',
    any_missing=(
        "(COALESCE({0}::text, '') COLLATE \"C\" = ''"
        " OR (pg_typeof({0}) IN ('float4', 'float8', 'numeric') AND {0}::text = 'NaN'))"
    ),
    is_nan="{0} = 'NaN'::float8",
    type_checks=(
        TypeCheck(
            Kind.TEXT,
            "pg_typeof({0}) IN ('bool', 'int2', 'int4', 'int8', 'float4', 'float8', 'numeric') AND {0} IS NOT NULL",
        ),
        # PostgreSQL has no function that raises an error, but a cast that fails quotes its text.
        _float32_check(
            "CASE WHEN pg_typeof({0}) = 'float4'::regtype THEN ({message} || left({0}::text, 0))::boolean END"
        ),
    ),
)

_MYSQL = Dialect(
    name="mysql",
    naming=Naming("``", longest=64, forbidden="[ \t-\r]\\Z|[\U00010000-\U0010ffff]"),
    text=Joined(  # What a backslash means depends on the SQL mode, and an emoji on the connection.
        lambda character: f"CONVERT(x'{character.encode().hex()}' USING utf8mb4)",
        unsafe="[\\\\\U00010000-\U0010ffff]",
        separator=", ",
        whole="CONCAT({})",
    ),
    comparand=literals.mysql_comparand,
    text_type="CHAR",
    truths=("0", "1"),
    exact_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    any_missing="COALESCE(LENGTH({0}), 0) = 0",
    printed_number=_MYSQL_PRINTED,
    type_checks=(  # The character set of numbers is 'binary', as is that of bytes (less coercible), dates and times.
        TypeCheck(
            Kind.NUMBER, "(COERCIBILITY({0}) < 5 AND {0} IS NOT NULL) OR {0} LIKE '%:%' OR {0} LIKE '____-__-__'"
        ),
        # A FLOAT prints six digits, which may not be all that it holds.
        _float32_check(f"ABS({{0}} - {_MYSQL_PRINTED}) > ABS({{0}}) * 6e-8"),
        TypeCheck(
            Kind.BOOLEAN,
            "(CHARSET({0}) <> 'binary' AND {0} IS NOT NULL) OR HEX({0}) NOT IN ('0', '1') OR {0} NOT IN (0, 1)",
        ),
        TypeCheck(Kind.TEXT, "CHARSET({0}) = 'binary' AND {0} IS NOT NULL"),
    ),
    clash="subquery",
)
_SPARK = Dialect(
    name="spark",
    naming=Naming("``", forbidden=r"\$\{"),  # Variables are substituted even inside quotes.
    text=Escaped(lambda character: literals.utf16_units(character, "\\u{}"), unsafe=r"\$(?=\{)"),
    text_type="STRING",
    comparand="CAST({} AS BINARY)".format,
    exact_text="CAST({0} AS BINARY)",  # Spark 3 has no COLLATE.
    any_missing=(
        "(COALESCE(LENGTH(CAST({0} AS STRING)), 0) = 0"
        " OR (typeof({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN'))"
    ),
    is_nan="isnan({0})",
    is_fraction="{0} <> rint({0})",  # FLOOR gives a BIGINT, which cannot hold every double.
    type_checks=(
        TypeCheck(Kind.NUMBER, "typeof({0}) RLIKE '^(string|boolean)' AND {0} IS NOT NULL"),
        _float32_check("typeof({0}) = 'float' AND {0} IS NOT NULL"),
        TypeCheck(Kind.BOOLEAN, "typeof({0}) <> 'boolean' AND {0} IS NOT NULL"),
        TypeCheck(Kind.TEXT, "typeof({0}) NOT RLIKE 'string|char' AND {0} IS NOT NULL"),
    ),
    refusal="raise_error({message})",
    max_arms=1000,
    # Spark compiles a whole stage into one method, and from a few hundred arms runs out of memory doing so.
    # It has no generated code for `zip_with`, so that makes it compile the CASE in pieces.
    long_case_opener="zip_with(array(0), array(0), (a, b) -> a)[0] = 1",
)
_CLICKHOUSE = Dialect(
    name="clickhouse",
    naming=Naming("``", str, forbidden=r"\Anull\Z", escape=literals.byte_escapes),  # `t.null` is part of a column t.
    text=Escaped(literals.byte_escapes),
    text_type="Nullable(String)",
    wide_integer="toInt64({0})",
    exact_text="ifNull({0}, '')",  # A setting can let NULL pass NOT IN.
    number="toFloat64({0})",
    any_missing=(
        "(ifNull(toString({0}), '') = '' OR (toTypeName({0}) LIKE '%Float%' AND toString({0}) IN ('nan', '-nan')))"
    ),
    is_nan="isNaN(toFloat64({0}))",
    nan_order="unordered",
    type_checks=(
        TypeCheck(
            Kind.NUMBER, "throwIf(match(toTypeName({0}), 'String|Bool|Date|Enum') AND {0} IS NOT NULL, {message})"
        ),
        TypeCheck(
            Kind.NUMBER,
            "throwIf(toTypeName({0}) LIKE '%Decimal%' AND toFloat64({0}) <> toFloat64OrNull(toString({0})), {message})",
            "has too many decimal places to compare exactly; give it a smaller scale",  # untranslated
        ),
        _float32_check("throwIf(toTypeName({0}) LIKE '%Float32%' AND {0} IS NOT NULL, {message})"),
        TypeCheck(Kind.BOOLEAN, "throwIf(toTypeName({0}) NOT LIKE '%Bool%' AND {0} IS NOT NULL, {message})"),
        TypeCheck(Kind.TEXT, "throwIf(NOT match(toTypeName({0}), 'String|Enum') AND {0} IS NOT NULL, {message})"),
    ),
    clash=None,
    lookup="transform({rule}, [{rules}], [{values}], NULL)",
    max_bytes=260_000,  # Of 262,144, to leave room for the query around.
)
_SQLSERVER = Dialect(
    name="sqlserver",
    naming=Naming("[]", longest=128),
    text=Joined(
        lambda character: literals.utf16_units(character, "NCHAR(0x{})", " + "),
        unsafe=r"\$(?=\()",  # A variable, to sqlcmd.
        quoted="N'{}'",
        separator=" + ",
    ),
    comparand="{} + N'.'".format,  # `=` ignores spaces at the end, so both sides get a full stop.
    text_type="nvarchar(4000)",
    least_number=sys.float_info.min,
    wide_integer="CAST({0} AS bigint)",
    truths=("0", "1"),
    exact_text="CAST({0} AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.'",
    any_missing="COALESCE(DATALENGTH({0}), 0) = 0",
    type_checks=(_float32_check("SQL_VARIANT_PROPERTY({0}, 'BaseType') = 'real'"),),
    clash="subquery",
    max_depth=9,
)
_ORACLE = Dialect(
    name="oracle",
    naming=Naming('""', str, longest=128, in_bytes=True, forbidden='"'),
    text=Joined(  # `&` is a variable, to SQL*Plus.
        lambda character: "TO_CHAR(UNISTR('{}'))".format(literals.utf16_units(character, "\\{}")), unsafe="&"
    ),
    text_type="VARCHAR2(4000)",
    double=literals.oracle_double,
    truths=("0", "1"),
    comparand=_ORACLE_BYTES.format,
    exact_text=_ORACLE_BYTES,
    has_empty_text=False,
    is_nan="{0} = BINARY_DOUBLE_NAN",
    type_checks=(_float32_check("DUMP({0}) LIKE 'Typ=100 %'"),),
    clash="subquery",
    max_arms=127,
    max_listed=1000,
)
_HIVE = Dialect(
    name="hive",
    naming=Naming("``", forbidden=r"\$\{|[.:]"),
    text=Escaped(literals.hive_escape, unsafe=r"\$(?=\{)|;"),
    text_type="STRING",
    double=_CAST_TO_DOUBLE,
    exact_text="CAST({0} AS STRING)",
    printed_number="CAST(CAST({0} AS STRING) AS DOUBLE)",
    is_nan="CAST({0} AS STRING) = 'NaN'",
    is_fraction="ABS({0}) < 1e16 AND {0} > FLOOR({0})",  # FLOOR gives a BIGINT, which cannot hold every double.
    nan_order="either",
    clash="subquery",
)
_TRINO = Dialect(
    name="trino",
    naming=Naming('""'),
    text=Joined(by_code_point("chr")),
    exact_text="CAST({0} AS VARCHAR)",
    any_missing=(
        "(COALESCE(CAST({0} AS VARCHAR), '') = ''"
        " OR (typeof({0}) IN ('real', 'double') AND CAST({0} AS VARCHAR) = 'NaN'))"
    ),
    is_nan="is_nan({0})",
    type_checks=(_float32_check("typeof({0}) = 'real' AND {0} IS NOT NULL"),),
    nan_order="either",  # A connector may hand the comparison to another engine.
    max_bytes=990_000,
)
_BIGQUERY = Dialect(
    name="bigquery",
    naming=Naming("``", longest=300, escape=literals.unicode_escape),
    text=Escaped(literals.unicode_escape),
    text_type="STRING",
    exact_text="COLLATE({0}, '')",
    is_nan="IS_NAN({0})",
    nan_order="unordered",
    max_bytes=990_000,
    max_view_characters=256_000,
)
_SNOWFLAKE = Dialect(
    name="snowflake",
    naming=Naming('""', str, longest=255),
    text=Joined(by_code_point("CHR"), unsafe=r"\\"),
    double=_CAST_TO_DOUBLE,
    exact_text="COLLATE({0}, 'utf8')",
    is_nan="{0} = CAST('NaN' AS DOUBLE)",
    nan_order="either",
    max_listed=16_384,
    max_bytes=990_000,
)
# The tests run these on real engines.
_RUN = (_SQLITE, _DUCKDB, _POSTGRES, _MYSQL, _SPARK, _CLICKHOUSE)
# These follow their vendors' manuals. The tests parse their SQL, and compare it with golden files.
_DOCUMENTED = (_SQLSERVER, _ORACLE, _HIVE, _TRINO, _BIGQUERY, _SNOWFLAKE)
DIALECTS = {dialect.name: dialect for dialect in (*_RUN, *_DOCUMENTED)}


def dialect_named(name: str) -> Dialect:
    if name in DIALECTS:
        return DIALECTS[name]
    if match := nearest(name, DIALECTS):
        raise OptionError(_("there is no SQL dialect {name!r}; did you mean {match}?", name=name, match=match))
    raise OptionError(_("there is no SQL dialect {name!r}; use {known}", name=name, known=", ".join(DIALECTS)))
