"""From URLs, `servers` entries and Soda files to sources. Nothing here connects to a server."""

import sys
from pathlib import Path

import pytest

import studio
from studio.document import Document
from studio.errors import ConnectionFailed
from studio.sources import open_source
from studio.sources.adapters import adapter
from tests.sources.adapters import rows
from tests.sources.adapters.conformance import CASES, contract_of, measured

URLS = {
    ""
    "mysql+pymysql://ann:hunter2@db.invalid:3307/shop?charset=utf8mb4": "mysql://ann@db.invalid:3307/shop?charset=utf8mb4",
    "mariadb://ann@db.invalid/shop?password=hunter2": "mysql://ann@db.invalid/shop",
    "trino://ann@db.invalid:8443/hive/sales?access_token=hunter2": "trino://ann@db.invalid:8443/hive/sales",
    ""
    "snowflake://a%40b.c:hunter2@acme/db/sales?warehouse=W&token=hunter2": "snowflake://a%40b.c@acme/db/sales?warehouse=W",
    "bigquery://acme-data/sales?location=EU": "bigquery://acme-data/sales?location=EU",
    "mssql+pyodbc://ann:hunter2@[::1]:1433/shop?schema=sales": "sqlserver://ann@[::1]:1433/shop/sales",
}


@pytest.mark.parametrize("url", URLS)
def test_an_address_has_no_secret_and_a_server_entry_leads_back(url):
    source = open_source(url)
    assert source.address == URLS[url] == open_source(source.address).address
    assert "hunter2" not in repr(source.place)
    entry = source.server_entry(source.schema, Path())
    assert [
        problem for problem in studio.lint(contract_of().set(("servers",), [entry])) if problem.level == "error"
    ] == []
    again = adapter(entry["type"]).from_server(entry, Path())
    assert (again.host, again.label, again.schema) == (source.host, source.label, source.schema)


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter2?x", "123/hunter2", "1?hunter2=x", "[hunter2"])
def test_a_mistyped_url_is_refused_without_being_shown(password):
    with pytest.raises(ConnectionFailed) as failure:
        open_source(f"mysql://ann:{password}@db.invalid/shop")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"type": "mysql", "database": "a"}, "no `host`"),
        ({"type": "trino", "host": "a", "port": "eighty"}, "must be a number"),
        ({"type": "sqlserver", "host": "a;Trusted_Connection=yes"}, "a name alone"),
        ({"type": "snowflake", "account": "evil.invalid/?"}, "a name alone"),
    ],
)
def test_a_bad_server_entry(entry, cause):
    with pytest.raises(ConnectionFailed, match=cause):
        adapter(entry["type"]).from_server(entry, Path())


@pytest.mark.parametrize(
    ("url", "module", "extra"),
    [
        ("mysql://127.0.0.1:1/a", "pymysql", "mysql"),
        ("trino://127.0.0.1:1/a", "trino", "trino"),
        ("snowflake://a/b", "snowflake.connector", "snowflake"),
        ("bigquery://a/b", "google.cloud.bigquery", "bigquery"),
        ("sqlserver://127.0.0.1:1/a", "mssql_python", "mssql"),
    ],
)
def test_a_missing_driver_gives_the_install_command(url, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConnectionFailed, match=rf"pip install .*\[{extra}\]"), open_source(url).session():
        pass


@pytest.mark.parametrize(
    ("text", "address", "schema"),
    [
        (
            "type: snowflake\nname: a\nconnection: {account: acme, database: db, user: ann,"
            " password: '${env.SECRET}', role: R}",
            "snowflake://ann@acme/db?role=R",
            None,
        ),
        (
            ""
            "data_source a:\n  type: sqlserver\n  host: db.invalid\n  port: '1433'\n"
            "  username: ann\n  password: ${ SECRET }\n"
            "  database: shop\n  schema: dbo\n  encrypt: false\n  driver: ODBC Driver 18 for SQL Server",
            "sqlserver://ann@db.invalid:1433/shop/dbo?encrypt=False",
            "dbo",
        ),
        (
            "data_source a:\n  type: trino\n  connection: {host: db.invalid, catalog: hive,"
            " password: '${SECRET}'}\n  schema: s",
            "trino://db.invalid/hive/s",
            "s",
        ),
    ],
)
def test_soda_files_of_both_versions(text, address, schema, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a/b#c@d &+é")
    (tmp_path / "source.yml").write_text(text)
    source = open_source(tmp_path / "source.yml")
    assert (str(source.place), source.schema, source.place.password) == (address, schema, "a/b#c@d &+é")
    assert source.address == str(tmp_path / "source.yml")


def test_a_password_of_digits_stays_as_typed(tmp_path):
    (tmp_path / "source.yml").write_text("type: mysql\nconnection: {host: db.invalid, port: 3307, password: 0123}")
    place = open_source(tmp_path / "source.yml").place
    assert (place.port, place.password) == (3307, "0123")


def test_a_soda_file_is_enough_to_verify(postgres, postgres_server, tmp_path):
    postgres.run(";".join(rows.statements("postgres")))
    rows.write_duckdb(tmp_path / "rows.duckdb")
    server = {"host": "127.0.0.1", "port": postgres_server.port, "database": postgres.url.rpartition("/")[2]}
    for kind, connection in {"postgres": {**server, "user": "postgres"}, "duckdb": {"database": "rows.duckdb"}}.items():
        path = Document.from_data({"type": kind, "connection": connection}).save(tmp_path / f"{kind}.yml").path
        assert measured(studio.verify(contract_of(CASES["rows"]), path)).value == 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("type: mysql\nconnection: {host: a, password: '${env.NOT_SET}'}", "NOT_SET, which is not set"),
        ("type: oracle\nconnection: {host: a}", "is for `oracle`"),
        ("type: snowflake\nconnection: {account: a, private_key: hunter2}", "`private_key`, which is not supported"),
        ("data_source a: {type: mysql}\ndata_source b: {type: mysql}", "2 data sources"),
        ("type: mysql\nconnection:\n  password: hunter2: x", "not valid YAML, at line 3"),
        ("- a list", "not a Soda data source file"),
    ],
)
def test_a_bad_soda_file(text, cause, tmp_path):
    (tmp_path / "source.yml").write_text(text)
    with pytest.raises(ConnectionFailed, match=cause) as failure:
        open_source(tmp_path / "source.yml")
    assert "hunter2" not in str(failure.value)
