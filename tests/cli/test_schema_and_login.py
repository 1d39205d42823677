"""Which schema is checked, and as whom, when the command does not say."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import studio
from studio.errors import StudioError
from studio.locations import config_folder
from studio.sources import open_source
from tests.support.measuring import document

TABLE = {"name": "t", "properties": [{"name": "id", "required": True}]}
KEPT = [{"property": "databaseSchema", "value": "s1"}]


@pytest.fixture
def url(db):
    db.run("CREATE SCHEMA s1; CREATE TABLE s1.t AS SELECT NULL::int AS id; CREATE TABLE t AS SELECT 1 AS id")
    return db.url


def server(url, schema, **more):
    return {**open_source(url).server_entry(schema, Path()), "server": schema, **more}


@pytest.mark.parametrize("more", [{}, {"database": "elsewhere"}])
def test_servers_that_disagree_ask_for_a_schema(url, more):
    contract = document(TABLE, servers=[server(url, "s1", **more), server(url, "s2", **more)])
    with pytest.raises(StudioError, match=r"several schemas: s1, s2\. .*--schema.*--server"):
        studio.verify(contract, url)
    assert studio.verify(contract, url, schema="s1").exit_status == 1


def test_the_server_that_is_this_database_settles_it(url):
    contract = document(TABLE, servers=[server(url, "s2", database="elsewhere"), server(url, "s1")])
    assert [each.id for each in studio.verify(contract, url).failures] == ["t.id.required"]


def test_the_schema_that_an_import_kept_is_used(url):
    assert [each.id for each in studio.verify(document(TABLE, customProperties=KEPT), url).failures] == [
        "t.id.required"
    ]


def test_a_kept_schema_means_nothing_to_a_source_without_schemas(tmp_path):
    (tmp_path / "t.csv").write_text("id\n1\n")
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS id")
    for name in ("t.csv", "t.db"):
        assert studio.verify(document(TABLE, customProperties=KEPT), tmp_path / name).ok


def test_verify_logs_in_as_the_draft_did(postgres, cli, monkeypatch):
    monkeypatch.delenv("PGUSER", raising=False)
    postgres.run("CREATE TABLE t AS SELECT 1 AS id")
    ((user,),) = postgres.run("SELECT current_user")
    assert cli("draft", "t", "--db", postgres.url.replace("@", ":hunter2@"), "-o", "t.odcs.yaml").exit_code == 0
    assert cli("verify", "t.odcs.yaml").exit_code == 0
    stored = (config_folder() / "logins.json").read_text()
    assert json.loads(stored)["format"] == 1 and list(json.loads(stored)["logins"].values()) == [{"user": user}]
    assert "hunter2" not in stored and "user" not in studio.load("t.odcs.yaml").data["servers"][0]
    monkeypatch.setenv("PGUSER", "nobody_here")
    assert "nobody_here" in cli("verify", "t.odcs.yaml").stderr
