import sys

import pytest

from studio.locations import config_folder
from studio.sources import open_source
from studio.sources.saved_connections import save_connection
from tests.support.app import SMALL, running
from tests.support.contracts import contract
from tests.support.postgres import free_port

SECRET = "s3cr3t-w0rd"


@pytest.fixture
def guarded(postgres):
    """A role that needs its password, and may read `open` and not `closed`."""
    postgres.run(f"""
        DO $$ BEGIN CREATE ROLE guarded LOGIN; EXCEPTION WHEN duplicate_object THEN END $$;
        ALTER ROLE guarded PASSWORD '{SECRET}';
        CREATE TABLE open AS SELECT 1 AS a; CREATE TABLE closed AS SELECT 1 AS a; GRANT SELECT ON open TO guarded""")
    return postgres.url.replace("postgres@", "guarded@")


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        (f"postgres:/me:{SECRET}@host/db", "is not a file, a saved connection or a URL"),
        (f"oracle://me:{SECRET}@127.0.0.1/db", "`oracle` is not a supported database"),
        (f"postgresql://me:{SECRET}@127.0.0.1:PORT/db", "No server answers at"),
        (f"postgresql://me:{SECRET}@[broken/db", "not a valid PostgreSQL URL"),
        (f"postgresql://me:x@{SECRET}@127.0.0.1:PORT/db", "Write them as %40 and %2F"),
        (f"postgresql://127.0.0.1:{SECRET}/x@127.0.0.1:PORT/db", "Write them as %40 and %2F"),
        ("absent.duckdb", "is not a file"),
    ],
)
def test_a_bad_address_gets_one_sentence_without_the_password(cli, tmp_path, address, advice):
    result = cli("draft", "--db", address.replace("PORT", str(free_port())))
    assert result.exit_code == 2
    assert advice in result.stderr
    assert SECRET not in result.output
    assert list(tmp_path.iterdir()) == []


def test_a_missing_driver_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    assert "pip install psycopg2-binary" in cli("draft", "--db", "postgresql://127.0.0.1/db").stderr


def test_an_empty_database_says_so(cli, db):
    result = cli("draft", "--db", db.url)
    assert (result.exit_code, "has no tables" in result.stderr) == (2, True)


async def test_a_wrong_password_is_asked_for_again_and_never_saved(guarded, tmp_path, cli):
    async with running(tmp_path, guarded.replace("guarded@", "guarded:wrong@"), size=SMALL) as app:
        assert "refused the password" in app.words
        await app.type(SECRET)
        assert SECRET not in app.screen
        await app.press("tab")
        await app.type("shop")
        await app.press("enter")
        assert "closed" in app.screen
        await app.press("enter")
        assert app.app.selection.opened.contract.tables[0].name == "closed"
        await app.go_to_rule("type")
        await app.press("a", "ctrl+s", "v")
        assert "Ask its owner for SELECT" in app.words
        assert SECRET not in app.text
        await app.press("s", "enter")
    assert SECRET not in (config_folder() / "connections.json").read_text()
    assert cli("draft", "open", "--db", "shop", "-o", "open.odcs.yaml", env={"PGPASSWORD": SECRET}).exit_code == 0
    async with running(tmp_path / "open.odcs.yaml") as app:
        await app.press("r")
        assert "guarded@" in app.screen
        await app.type(SECRET)
        await app.press("enter")
        assert "passed" in app.screen
    assert "needs a password" in cli("draft", "open", "--db", "shop").stderr


async def test_a_host_from_a_file_is_shown_first_and_edits_survive_a_failure(tmp_path):
    contract(f"""
        servers: [{{server: prod, type: postgres, host: 127.0.0.1, port: {free_port()}, database: d, schema: s}}]
        schema: [{{name: t, properties: [{{name: a, logicalType: string, required: true, unique: true}}]}}]
    """).save(tmp_path / "t.odcs.yaml")
    async with running(tmp_path, size=SMALL) as app:
        await app.press("space", "r")
        assert "names the host 127.0.0.1" in app.words
        await app.press("y")
        assert "No server answers" in app.words
        await app.press("escape")
        assert "unique" not in app.text
        assert "dropped" in app.screen


async def test_a_large_schema_is_listed_and_searched_without_describing_it(postgres, tmp_path, monkeypatch):
    from studio.sources.adapters.postgres.session import PostgresSession

    postgres.run("".join(f"CREATE VIEW v{n} AS SELECT 1 AS a;" for n in range(300)))
    postgres.run("CREATE SCHEMA staging; CREATE MATERIALIZED VIEW staging.totals AS SELECT 1 AS a")
    monkeypatch.delattr(PostgresSession, "describe")
    monkeypatch.delattr(PostgresSession, "constraints")
    async with running(tmp_path, postgres.url) as app:
        await app.press("/")
        await app.type("tot")
        await app.press("enter")
        assert "staging.totals: materialized view" in app.screen
        assert "v1" not in app.screen


async def test_typing_over_the_saved_list_names_another_database(duck, dairy_duck, tmp_path):
    save_connection("old", open_source(duck.url))
    async with running(tmp_path, size=SMALL) as app:
        await app.send(*dairy_duck.url, "enter")
        await app.settle()
        assert "retailers" in app.screen
        await app.press("c", "enter")
        assert "This database has no tables" in app.words
