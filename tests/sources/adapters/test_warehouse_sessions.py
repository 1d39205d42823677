"""Our side of the BigQuery and SQL Server sessions, against stand-ins for their drivers. No client starts."""

import sys
from types import SimpleNamespace as Stub

import pytest

from studio.errors import PasswordNeeded, QueryFailed
from studio.sources import ForeignKey, open_source


class DriverError(Exception):
    def __init__(self, **details):
        vars(self).update(details)


def bigquery_field(name, kind, mode="NULLABLE", **more):
    blank = dict.fromkeys(("max_length", "precision", "scale", "description"))
    return Stub(**{**blank, **more}, name=name, field_type=kind, mode=mode)


@pytest.fixture
def bigquery(monkeypatch):
    schema = [
        bigquery_field("id", "INTEGER", "REQUIRED"),
        bigquery_field("total", "NUMERIC", precision=8, scale=2),
        bigquery_field("lines", "RECORD", "REPEATED", fields=[bigquery_field("Sent", "TIMESTAMP")]),
    ]
    pair = Stub(referencing_column="id", referenced_column="order_id")
    key = Stub(column_references=[pair], referenced_table=Stub(dataset_id="archive", table_id="old"))
    keys = Stub(primary_key=Stub(columns=["id"]), foreign_keys=[key])
    configs = []

    def query(sql, job_config, job_retry):
        configs.append(job_config)
        if "CAST" in sql:
            raise DriverError(errors=[{"reason": "invalidQuery", "message": "Bad int64 value: ann@example.org"}])
        return Stub(result=lambda **_: [[7]])

    client = Stub(
        list_tables=lambda _: [Stub(table_id="Orders", table_type="TABLE")],
        get_table=lambda _: Stub(schema=schema, num_rows=9, description=None, table_constraints=keys),
        query=query,
        close=lambda: None,
    )
    errors = Stub(GoogleAPIError=DriverError, GoogleAuthError=DriverError, NotFound=LookupError)
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery", Stub(Client=lambda **_: client, QueryJobConfig=Stub))
    monkeypatch.setitem(sys.modules, "google.api_core.exceptions", errors)
    monkeypatch.setitem(sys.modules, "google.auth.exceptions", errors)
    return configs


def test_bigquery_describes_without_a_billed_query_and_limits_each_job(bigquery):
    with open_source("bigquery://acme/sales?maximum_bytes_billed=1000").session(timeout=10) as session:
        table = session.describe("sales", ["orders"])["Orders"]
        keys = session.constraints("sales", ["Orders"])["Orders"]
        assert bigquery == []
        assert session.rows("SELECT 7") == [(7,)]
        with pytest.raises(QueryFailed, match=r"^Bad int\S* value\.$"):
            session.rows("SELECT CAST(email AS INT64) FROM t")
    assert [column.type_name for column in table.columns] == [
        "INT64",
        "NUMERIC(8, 2)",
        "ARRAY<STRUCT<`Sent` TIMESTAMP>>",
    ]
    assert (keys.primary_key, keys.foreign_keys) == (("id",), (ForeignKey(("id",), "old", ("order_id",), "archive"),))
    config = bigquery[0]
    assert (config.default_dataset, config.maximum_bytes_billed, config.job_timeout_ms) == ("acme.sales", 1000, 15_000)


def test_sql_server_logs_in_by_keywords_and_never_commits(monkeypatch):
    sent = []
    answers = {
        "SCHEMA_NAME()": [("dbo", 1)],
        "sys.columns": [
            ("t", "a", "nvarchar", 80, 0, 0, True, None, None),
            ("t", "b", "varchar", -1, 0, 0, False, "Note", "Latin1_General_CI_AS"),
        ],
        "sys.partitions": [("dbo", "t", "table", 3, None)],
        "IIF": [("open \ufdd0",)],
    }
    cursor = Stub(
        execute=sent.append, fetchall=lambda: next(rows for part, rows in answers.items() if part in sent[-1])
    )

    def connect(**settings):
        if settings["pwd"] != "a;b}":
            raise DriverError(sqlstate="28000")
        sent.append(settings)
        return Stub(cursor=lambda: cursor, rollback=lambda: sent.append("rollback"), close=lambda: sent.append("close"))

    monkeypatch.setitem(sys.modules, "mssql_python", Stub(connect=connect, Error=DriverError))
    source = open_source("mssql://ann:wrong@db.invalid:1444/shop?encrypt=true")
    with pytest.raises(PasswordNeeded), source.session():
        pass
    with source.with_login(None, "a;b}").session() as session:
        columns = session.describe(session.schema, ["T"])["t"].columns
        assert session.rows(session.dialect.exact_text(session.dialect.column("a"))) == [("open ",)]
    assert [column.type_name for column in columns] == ["nvarchar(40)", "varchar(max)"]
    assert [sent[0][key] for key in ("server", "database", "uid", "encrypt")] == [
        "db.invalid,1444",
        "shop",
        "ann",
        "yes",
    ]
    assert "ISOLATION LEVEL SNAPSHOT" in sent[3]
    assert sent[-2:] == ["rollback", "close"]
