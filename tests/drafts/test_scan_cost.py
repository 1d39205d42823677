"""A table of unknown size is not small, and a small or empty one is."""

import sqlite3
from contextlib import closing

import psycopg2
import pytest

from studio.drafts import scan_cost
from studio.drafts.draft import draft_contract
from studio.sources import TableEntry, open_source

UNKNOWN, LARGE = "This table's size is unknown", "This table is large"


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(scan_cost, "LARGE", 1000)


def reasons(url):
    source = open_source(str(url))
    with source.session() as session:
        listing = session.tables()
    return {entry.name: scan_cost.reason_to_ask(source, listing, entry.name) for entry in listing}


def test_tables_and_views(db):
    db.run("""
        CREATE TABLE nothing (i int); CREATE TABLE few AS SELECT 1 AS i; CREATE VIEW shown AS SELECT * FROM few;
        CREATE TABLE many AS SELECT * FROM generate_series(1, 5000) AS g(i)""")
    assert reasons(db.url) == {"nothing": None, "few": None, "shown": UNKNOWN, "many": LARGE}
    with pytest.raises(scan_cost.CostlyScan, match="The size of shown is unknown"):
        draft_contract(open_source(db.url), ["few", "shown"], ask_first=True)
    draft_contract(open_source(db.url), ["few", "nothing"], ask_first=True)


def test_postgres_tables_without_statistics(postgres):
    postgres.run("""
        SET track_counts = off;
        CREATE TABLE many WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 5000) AS i;
        CREATE TABLE parent (i int); ALTER TABLE many INHERIT parent; CREATE TABLE busy (i int);
        CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
        CREATE FOREIGN TABLE remote (i int) SERVER far;
        CREATE TABLE no_parts (i int) PARTITION BY LIST (i); CREATE TABLE mixed (i int) PARTITION BY LIST (i);
        CREATE TABLE here PARTITION OF mixed FOR VALUES IN (1); INSERT INTO here VALUES (1); ANALYZE here;
        CREATE FOREIGN TABLE there PARTITION OF mixed FOR VALUES IN (2) SERVER far""")
    with closing(psycopg2.connect(postgres.url)) as holder:
        holder.cursor().execute("LOCK busy")
        found = reasons(postgres.url)
    unknown = dict.fromkeys(("remote", "mixed", "busy"), UNKNOWN)
    assert found == {"many": LARGE, "parent": LARGE, "no_parts": None, **unknown}


def test_files_are_as_large_as_their_bytes(tmp_path):
    (tmp_path / "few.csv").write_text("i\n1\n")
    (tmp_path / "many.csv").write_text("i\n" + "12345678\n" * 5000)
    assert reasons(tmp_path) == {"few": None, "many": LARGE}
    with closing(sqlite3.connect(tmp_path / "small.sqlite")) as connection:
        connection.executescript("CREATE TABLE few (i); CREATE VIEW shown AS SELECT * FROM few")
    assert reasons(tmp_path / "small.sqlite") == {"few": None, "shown": UNKNOWN}


def test_an_earlier_count_sizes_a_table_but_not_a_view(duck):
    source, listing = open_source(duck.url), [TableEntry("s", "t"), TableEntry("s", "v", "view")]
    asked = [("t", None), ("T", 5), ("s.t", 5000), ("v", 5)]
    assert [scan_cost.reason_to_ask(source, listing, *each) for each in asked] == [UNKNOWN, None, LARGE, UNKNOWN]
    assert scan_cost.reason_to_ask(source, [], "t") == UNKNOWN
