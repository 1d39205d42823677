"""BigQuery, through its own client."""

import json
import math
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract.types.type_names import SqlType, parse_type
from studio.engines import engine_named
from studio.errors import QueryFailed
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, ForeignKey, TableEntry, TableInfo
from studio.sources.dbapi import NO_SCHEMA, ConnectionLost, PooledSession, ServerSource, refused, sentence
from studio.sources.redaction import without_values
from studio.sources.source import Row, Session, Settings, Source
from studio.sources.sql.dialect import Dialect
from studio.sources.sql.patterns import RE2
from studio.sources.sql.shared_sql import qualified_call

OPTIONS = ("location", "credentials_path", "account_info_json", "maximum_bytes_billed")
_KINDS = {"VIEW": "view", "MATERIALIZED_VIEW": "materialized view"}
# The API still uses the names of legacy SQL.
_SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_REQUESTS = 8


class BigQueryDialect(Dialect):
    engine = engine_named("bigquery")
    PATTERNS = RE2
    MATCHES = "REGEXP_CONTAINS(_a, _b)"
    TEXT = EXACT_TEXT = "COLLATE(CAST(_a AS STRING), '')"
    TEXTS = {
        "bytea": "TO_HEX(_a)",
        "geography": "ST_ASTEXT(_a)",
        **dict.fromkeys(("json", "array", "struct"), "TO_JSON_STRING(_a)"),
    }
    COUNT_WHERE = "COUNTIF(_a)"
    IS_NAN = "IS_NAN(_a)"
    IN_ZONE = "TIMESTAMP(CAST(_a AS DATETIME), _b)"
    SECONDS_SINCE = "TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), _a, SECOND)"
    SPELLING_FUNCTIONS = frozenset({"LENGTH"})
    LOCAL_DAY = "DATE(_a, _b)"
    # MOD takes no FLOAT64, which a literal with a point is.
    REMAINDER = "MOD(CAST(_a AS BIGNUMERIC), CAST(CAST(_b AS STRING) AS BIGNUMERIC))"

    ITEM_COUNT = "ARRAY_LENGTH(_a)"
    ANY_ITEM = "EXISTS (SELECT 1 FROM UNNEST(_a) AS _b WHERE _c)"
    REPEATS = "(SELECT COUNT(_c) - COUNT(DISTINCT IF(_c IS NULL, NULL, TO_JSON_STRING(_c))) FROM UNNEST(_a) AS _b) > 0"
    TEXT_AS_JSON = "SAFE.PARSE_JSON(_a, wide_number_mode => 'round')"
    JSON_MEMBER = "_a[_b]"
    JSON_KIND = "JSON_TYPE(_a)"
    JSON_TEXT = "IF(JSON_TYPE(_a) IN ('object', 'array'), TO_JSON_STRING(_a), JSON_VALUE(_a, '$'))"
    JSON_NUMBER = "LAX_FLOAT64(_a)"
    JSON_ITEMS = "JSON_QUERY_ARRAY(_a, '$')"
    JSON_KEY_COUNT = "ARRAY_LENGTH(JSON_KEYS(_a, 1))"

    FORBIDDEN_FUNCTIONS = r".*\..*|external_.*|(ai|a_i|ml|m_l)_.*|generate_(text|embedding|table|bool|int|double)"
    FORBIDDEN_TABLES = r"(.*\.)?information_schema\.(jobs|sessions|.*_options|reservation|.*_privileges).*"
    TABLE_FUNCTIONS = frozenset({"unnest", "explode"})

    def since(self, value: exp.Expr, type_: SqlType, days_ago: int) -> exp.Expr:
        # A TIMESTAMP does not compare with a DATE.
        today = super().since(value, type_, days_ago)
        if type_.name == "timestamptz":
            today.set("expression", exp.cast(today.expression, "timestamptz"))
        return today

    def refuses(self, node: exp.Expr) -> str | None:
        return qualified_call(node, built_in=("safe", "net", "hll_count"))


DIALECT = BigQueryDialect()


def from_url(url: str) -> Source:
    place = Address.of_url("bigquery", url, "bigquery://project/dataset", OPTIONS)
    return BigQuery(replace(place, database="", schema=place.schema or place.database))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    return BigQuery(Address.of_settings("bigquery", entry, ("project", "", "dataset")))


class BigQuery(ServerSource):
    """The project stands where a host would, and a dataset is a schema."""

    dialect = DIALECT
    billed = True

    def __init__(self, place: Address) -> None:
        super().__init__(place)
        self.address = str(replace(place, database=place.schema, schema=""))
        self.host = "bigquery.googleapis.com"

    def connect(self, job: Job, settings: Settings) -> Session:
        return BigQuerySession(self, job, settings)

    def with_login(self, user: str | None, password: str) -> Source:
        return Source.with_login(self, user, password)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        return {"server": self.label, "type": "bigquery", "project": self.place.host, "dataset": schema}

    def open_client(self) -> Any:
        make, options = _google("cloud.bigquery").Client, self.place.options
        if not self.place.host or not options.get("maximum_bytes_billed", "0").isdecimal():
            raise self.cannot_connect("it needs a project, and `maximum_bytes_billed` is a whole number")
        place = {"project": self.place.host, "location": options.get("location")}
        try:
            if "account_info_json" in options:
                return make.from_service_account_info(json.loads(options["account_info_json"]), **place)
            if "credentials_path" in options:
                return make.from_service_account_json(os.path.expanduser(options["credentials_path"]), **place)
            return make(**place)
        except (OSError, ValueError, _google("auth.exceptions").GoogleAuthError):
            # The reason may quote the key.
            raise self.cannot_connect(
                "no usable credentials. Run `gcloud auth application-default login`, or name a service account's key "
                "in GOOGLE_APPLICATION_CREDENTIALS or ?credentials_path="
            ) from None


@dataclass
class _Slot:
    job: Any = None


class BigQuerySession(PooledSession):
    """The catalog is read through the API, which is free, while a query on INFORMATION_SCHEMA is billed."""

    dialect = DIALECT
    parallelism = 4

    def __init__(self, source: BigQuery, job: Job, settings: Settings) -> None:
        self._client = source.open_client()
        self._project, self._most_bytes = source.place.host, source.place.options.get("maximum_bytes_billed")
        self.schema = settings.schema or NO_SCHEMA
        self.errors = (
            _google("api_core.exceptions").GoogleAPIError,
            _google("auth.exceptions").GoogleAuthError,
            OSError,
        )
        self.timezone = settings.timezone or "UTC"
        self._described: dict[tuple[str, str], Any] = {}
        super().__init__(job, settings)

    def open(self) -> _Slot:
        return _Slot()

    def release(self, connection: _Slot) -> None:
        """The client lasts until the session closes."""

    def close(self) -> None:
        super().close()
        self._client.close()

    def run(self, connection: _Slot, sql: str, limit: int | None) -> list[Row]:
        config = _google("cloud.bigquery").QueryJobConfig(
            labels={"application": Source.APPLICATION}, use_legacy_sql=False
        )
        config.job_timeout_ms = math.ceil(self.timeout + 5) * 1000
        if self.schema != NO_SCHEMA:
            config.default_dataset = f"{self._project}.{self.schema}"
        if zone := self.settings.timezone:
            config.connection_properties = [_google("cloud.bigquery").ConnectionProperty("time_zone", zone)]
        if self._most_bytes:
            config.maximum_bytes_billed = int(self._most_bytes)
        connection.job = None
        # A job that is tried again is billed again, and could not be cancelled from here.
        connection.job = self._client.query(sql, job_config=config, job_retry=None)
        return [tuple(row) for row in connection.job.result(max_results=limit, job_retry=None)]

    def stop(self, connection: _Slot) -> None:
        if connection.job:
            connection.job.cancel()

    def failure(self, error: Any, sql: str) -> QueryFailed:
        if isinstance(error, OSError):
            return ConnectionLost()
        details = getattr(error, "errors", None) or [{}]
        reason, message = details[0].get("reason"), details[0].get("message") or str(error)
        if reason in ("invalidQuery", "notFound", "accessDenied", "invalid", "resourcesExceeded"):
            # A fault in the SQL comes with its position. Any other is about data, which follows a colon or quotes.
            about_data = reason == "invalidQuery" and not re.search(r" at \[\d+:\d+\]$", message)
            return refused(without_values(message.partition(": ")[0], sql) if about_data else message)
        return QueryFailed(sentence(message), own_fault=False)

    def tables(self) -> list[TableEntry]:
        datasets = self.watched(lambda: [each.dataset_id for each in self._client.list_datasets(self._project)])
        with ThreadPoolExecutor(_REQUESTS) as pool:
            return [entry for listing in pool.map(self._listing, sorted(datasets)) for entry in listing]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        wanted = {name.lower() for name in names}
        entries = [entry for entry in self._listing(schema) if entry.name.lower() in wanted]
        return {
            entry.name: TableInfo(
                replace(entry, estimated_rows=table.num_rows or None, comment=table.description),
                tuple(map(_column, table.schema)),
            )
            for entry, table in zip(entries, self._get(schema, [entry.name for entry in entries]), strict=True)
        }

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        """As declared. BigQuery enforces no key."""
        found = {}
        for name, table in zip(names, self._get(schema, names), strict=True):
            declared = table.table_constraints
            primary = declared and declared.primary_key
            foreign = [
                ForeignKey(
                    tuple(pair.referencing_column for pair in key.column_references),
                    key.referenced_table.table_id,
                    tuple(pair.referenced_column for pair in key.column_references),
                    None if key.referenced_table.dataset_id == schema else key.referenced_table.dataset_id,
                )
                for key in (declared and declared.foreign_keys) or ()
            ]
            found[name] = Constraints(tuple(primary.columns) if primary else (), foreign_keys=tuple(foreign))
        return found

    def _listing(self, dataset: str) -> list[TableEntry]:
        def list_tables() -> list[Any]:
            try:
                return list(self._client.list_tables(f"{self._project}.{dataset}"))
            except _google("api_core.exceptions").NotFound:
                return []

        listed = [] if dataset == NO_SCHEMA else self.watched(list_tables)
        return [TableEntry(dataset, table.table_id, _KINDS.get(table.table_type, "table")) for table in listed]

    def _get(self, dataset: str, names: Sequence[str]) -> list[Any]:
        def get(name: str) -> Any:
            if (dataset, name) not in self._described:
                self._described[dataset, name] = self.watched(
                    lambda: self._client.get_table(f"{self._project}.{dataset}.{name}")
                )
            return self._described[dataset, name]

        with ThreadPoolExecutor(_REQUESTS) as pool:
            return list(pool.map(get, names))


def _column(field: Any) -> ColumnInfo:
    declared = _type_name(field)
    return ColumnInfo(
        field.name, declared, parse_type(declared, "bigquery"), field.mode != "REQUIRED", field.description
    )


def _type_name(field: Any) -> str:
    name: str = _SQL_NAMES.get(field.field_type, field.field_type)
    if name == "STRUCT":
        name += "<" + ", ".join(f"`{member.name}` {_type_name(member)}" for member in field.fields) + ">"
    elif numbers := [
        str(n) for n in (field.max_length, field.precision, field.precision and (field.scale or 0)) if n is not None
    ]:
        name += f"({', '.join(numbers)})"
    return f"ARRAY<{name}>" if field.mode == "REPEATED" else name


def _google(module: str) -> Any:
    return driver(f"google.{module}", "google-cloud-bigquery", "bigquery")
