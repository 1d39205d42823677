"""A relationship's keys match as the database matches them: by the parent's type and collation."""

import sqlite3
from contextlib import closing

import pytest

import studio
from tests.support.measuring import document

LINK = document({"name": "child", "properties": [{"name": "k", "relationships": [{"to": "parent.k"}]}]})


def orphans(source):
    (result,) = (each for each in studio.verify(LINK, source).results if each.kind == "relationship")
    return result.message if result.value is None else result.value


@pytest.mark.parametrize(
    ("parent", "child", "spelling"),
    [
        ("ext.citext", "ext.citext", "Ann@x.com"),
        ("email", "email", "ANN@x.com"),
        ("text COLLATE loose", "text COLLATE loose", "Ánn@x.com"),
        ("text COLLATE loose", 'varchar(20) COLLATE "POSIX"', "Ann@x.com"),
        ("char(12)", "text", "ann@x.com "),
        ("text", "char(12)", "ann@x.com "),
    ],
)
def test_an_enforced_key_has_no_orphans(postgres, parent, child, spelling):
    postgres.run(f"""
        CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE DOMAIN email AS ext.citext;
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
        CREATE TABLE parent (k {parent} PRIMARY KEY); INSERT INTO parent VALUES ('ann@x.com');
        CREATE TABLE child (k {child} CONSTRAINT link REFERENCES parent); INSERT INTO child VALUES ('{spelling}')""")
    assert orphans(postgres.url) == 0
    drafted = studio.draft(postgres.url)
    assert "to: parent.k" in drafted.text and studio.verify(drafted, postgres.url).ok
    postgres.run("ALTER TABLE child DROP CONSTRAINT link; INSERT INTO child VALUES ('bob@x.com')")
    assert orphans(postgres.url) == 1


def test_a_loose_child_does_not_loosen_its_parent(postgres):
    postgres.run(
        "CREATE EXTENSION citext; CREATE TABLE parent AS SELECT 'a' k; CREATE TABLE child AS SELECT 'A'::citext k"
    )
    assert orphans(postgres.url) == 1


@pytest.mark.parametrize(
    ("parent", "child"), [("NOCASE", "BINARY"), ("BINARY", "NOCASE"), ("RTRIM", "NOCASE"), ("NOCASE", "NOCASE")]
)
def test_sqlite_agrees_with_its_own_check(tmp_path, parent, child):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript(f"""
            CREATE TABLE parent (k TEXT COLLATE {parent} PRIMARY KEY); INSERT INTO parent VALUES ('ann');
            CREATE TABLE child (k TEXT COLLATE {child} REFERENCES parent);
            INSERT INTO child VALUES ('ann'), ('Ann'), ('ANN'), ('ann '), ('bob'), (NULL)""")
        assert orphans(tmp_path / "t.db") == len(connection.execute("PRAGMA foreign_key_check").fetchall())
