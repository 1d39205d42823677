"""A draft that could not read everything is never passed off as whole."""

from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

import studio
from studio.drafts import survey
from studio.errors import StudioError
from tests.drafts.drafted import series
from tests.support.contracts import contract

BEFORE = contract("schema: [{name: a, properties: [{name: id}]}, {name: b, properties: [{name: id}]}]").text
OURS = "FROM pg_stat_activity WHERE application_name = 'contract-studio' AND datname = current_database()"


@pytest.fixture
def tables(postgres):
    for name in "ab":
        postgres.run(f"CREATE TABLE {name} AS SELECT i AS id, 'k' || i % 3 AS kind FROM {series(300)}")
    return postgres


@pytest.fixture(params=["profile_table", "measure_rules"])
def halfway(request, monkeypatch):
    """Takes something to do once, just before the first table is profiled or its rules are confirmed."""

    def arrange(trouble):
        real, pending = getattr(survey, request.param), [trouble]

        def step(*arguments):
            while pending:
                pending.pop()()
            return real(*arguments)

        monkeypatch.setattr(survey, request.param, step)

    return arrange


def disconnect(database):
    return lambda: database.run(f"SELECT pg_terminate_backend(pid, 10000) {OURS}")


@pytest.mark.parametrize("arguments", [("-o", "f.yaml", "--force"), ("--update", "f.yaml"), ()])
def test_a_lost_connection_writes_nothing(tables, cli, halfway, arguments):
    Path("f.yaml").write_text(BEFORE)
    halfway(disconnect(tables))
    result = cli("draft", "--db", tables.url, *arguments)
    assert (result.exit_code, result.stdout, Path("f.yaml").read_text()) == (2, "", BEFORE)
    assert "connection" in result.stderr


def test_the_python_function_raises(tables, halfway):
    halfway(disconnect(tables))
    with pytest.raises(StudioError, match="connection"):
        studio.draft(tables.url)


def test_a_locked_table_stops_the_draft(tables, cli):
    with closing(psycopg2.connect(tables.url)) as holder:
        holder.cursor().execute("LOCK b")
        result = cli("draft", "--db", tables.url, "-o", "f.yaml", "--timeout", "0.5")
    assert (result.exit_code, Path("f.yaml").exists()) == (2, False)
    assert "The draft stopped at b" in result.stderr


def test_a_timeout_stops_the_draft(tables, cli):
    tables.run("CREATE VIEW slow AS SELECT a.* FROM a, pg_sleep(600)")
    result = cli("draft", "a", "slow", "--db", tables.url, "--timeout", "0.5")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "The draft stopped at slow" in result.stderr


def test_a_table_without_a_grant_is_named_and_replaces_no_file(tables, cli):
    tables.run("CREATE ROLE half_reader LOGIN; GRANT SELECT ON a TO half_reader")
    url = tables.url.replace("postgres@", "half_reader@")
    first = cli("draft", "--db", url, "-o", "f.yaml")
    assert (first.exit_code, "b was drafted from the catalog alone" in first.stderr) == (0, True)
    Path("f.yaml").write_text(BEFORE)
    assert (cli("draft", "--db", url, "-o", "f.yaml", "--force").exit_code, Path("f.yaml").read_text()) == (2, BEFORE)
    with pytest.warns(UserWarning, match="b was drafted from the catalog alone"):
        studio.draft(url)
