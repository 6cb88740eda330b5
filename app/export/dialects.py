"""Where databases differ. In a pattern, `{0}` stands for a value."""

from dataclasses import dataclass, replace
from typing import Literal

import sqlglot
from sqlglot.dialects import DIALECTS

from app.errors import Invalid, quoted, suggestion
from app.export.nodes import not_exportable

# Only a difference in days means the same in every translation.
_DAYS = "DATE_DIFF('day', CAST('1970-01-01' AS DATE), CAST({0} AS DATE))"
_CLOCK = "EXTRACT(HOUR FROM {0}) * 3600 + EXTRACT(MINUTE FROM {0}) * 60 + EXTRACT(SECOND FROM {0})"


@dataclass(frozen=True)
class Dialect:
    form: Literal["exclude", "lateral", "json"]
    """How the table's columns come out without the steps' columns."""
    number: str = "CAST({0} AS DOUBLE)"
    date: str = f"({_DAYS} * 86400e0 + {_CLOCK.format('CAST({0} AS TIMESTAMP)')})"
    """In seconds, as is `time`."""
    time: str = f"({_CLOCK.format('CAST({0} AS TIME)')})"
    constant: str = "{0}"
    greatest: str = "GREATEST"
    least: str = "LEAST"
    list_sum: str | None = None
    """For a forest, where that is planned much sooner than a long sum."""
    fence: str = ""
    """Keeps a step from being copied into each place that uses it."""
    row_ending: str = "FROM {0}"
    most_columns: int = 1000
    name_bytes: int | None = None


TESTED = {
    "postgres": Dialect(
        "lateral",
        number="NULLIF(CAST({0} AS float8), 'NaN')",
        date="CAST(EXTRACT(EPOCH FROM CAST({0} AS timestamp)) AS float8)",
        time="CAST(EXTRACT(EPOCH FROM CAST({0} AS time)) AS float8)",
        constant="{0}::float8",
        fence=" OFFSET 0",
        # The first of many rows looks cheap. A costly query is compiled, which takes minutes.
        row_ending=", generate_series(1, 1000000) AS spares_jit FROM {0} LIMIT 1",
        most_columns=1664,
        name_bytes=63,
    ),
    "sqlite": Dialect(
        "json",
        number="CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END",  # else NA is 0
        date="(strftime('%s', substr({0}, 1, 16)) + CAST(substr({0}, 18) AS REAL))",
        time="(strftime('%s', '1970-01-01 ' || substr({0}, 1, 5)) + CAST(substr({0}, 7) AS REAL))",
        greatest="MAX",
        least="MIN",
        fence=" LIMIT -1 OFFSET 0",
        most_columns=2000,
    ),
    "duckdb": Dialect(
        "exclude",
        number="NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))",
        date="EPOCH(CAST({0} AS TIMESTAMP))",
        time="EPOCH(CAST({0} AS TIME))",
        # No feature is null here. The planner doesn't search a CASE for repeated expressions.
        list_sum="CASE WHEN {feature} IS NOT NULL THEN list_sum([{trees}]) END",
    ),
}
_CAN_EXCLUDE = {"bigquery", "clickhouse", "databricks", "redshift", "snowflake", "spark"}
_NOT_SQL = {"dax", "prql", "solr", "tableau"}


def dialect_named(name: str) -> Dialect:
    """An untested one is written as DuckDB's, and then `translated`."""
    names = [*TESTED, *sorted({x.lower() for x in DIALECTS} - _NOT_SQL - set(TESTED))]
    if name not in names:
        detail = f"There is no dialect {quoted(name)}. {suggestion(name, names)}"
        raise Invalid("unknown_dialect", detail)
    plain = Dialect("lateral", constant="CAST({0} AS DOUBLE)")
    return TESTED.get(name) or (replace(plain, form="exclude") if name in _CAN_EXCLUDE else plain)


def translated(query: str, name: str) -> str:
    try:
        return sqlglot.transpile(query, "duckdb", name, unsupported_level=sqlglot.ErrorLevel.RAISE)[
            0
        ]
    except sqlglot.UnsupportedError as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise not_exportable(f"{name} lacks something that it needs: {reason}") from None
