"""What is true of each database engine, known without connecting. `base.Engine` says what a file states."""

from studio.engines.base import Engine
from studio.engines.bigquery import BigQuery
from studio.engines.duckdb import DuckDb
from studio.engines.mysql import MySql
from studio.engines.others import OTHERS
from studio.engines.postgres import Postgres
from studio.engines.snowflake import Snowflake
from studio.engines.sqlite import Sqlite
from studio.engines.sqlserver import SqlServer
from studio.engines.trino import Trino

ENGINES = (Postgres(), DuckDb(), Sqlite(), MySql(), Trino(), Snowflake(), BigQuery(), SqlServer())
_BY_NAME = {name: engine for engine in (*ENGINES, *OTHERS) for name in (engine.name, *engine.aliases)}
_UNKNOWN = Engine()
_UNKNOWN.has_adapter = False


def engine_named(name: str | None) -> Engine:
    """By server type or URL scheme. An unknown name gets the defaults."""
    return _BY_NAME.get(name or "", _UNKNOWN)


def engine_with_syntax(sqlglot_name: str) -> Engine:
    return next((engine for engine in _BY_NAME.values() if engine.sqlglot_name == sqlglot_name), _UNKNOWN)
