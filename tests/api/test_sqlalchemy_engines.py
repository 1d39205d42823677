import gc
import os
import sqlite3

import psycopg2
import pytest
from sqlalchemy import StaticPool, create_engine, event, make_url

import studio
from studio.sources import open_source
from tests.support.contracts import contract

CONTRACT = contract("schema: [{name: t, properties: [{name: n}], quality: [{id: n, metric: rowCount, mustBe: 1}]}]")


def rows_seen(db):
    return next(result.value for result in studio.verify(CONTRACT, db).results if result.id == "n")


def test_the_schema_and_the_database_are_those_that_the_engine_reaches(postgres):
    postgres.run("""CREATE TABLE t AS SELECT 1 AS n; CREATE SCHEMA "two rows";
                    CREATE TABLE "two rows".t AS SELECT generate_series(1, 2) AS n""")
    url = make_url(postgres.url).set(drivername="postgresql+psycopg2")
    option = r'-c search_path="two\ rows"'
    by_event = create_engine(url)

    @event.listens_for(by_event, "connect", insert=True)
    def choose(connection, _record):
        connection.cursor().execute('SET search_path = "two rows"')
        connection.commit()

    assert rows_seen(url) == 1
    for engine, expected in [
        (create_engine(url, connect_args={"options": option}), 2),
        (create_engine(url.update_query_dict({"options": option})), 2),
        (by_event, 2),
        (create_engine(url, execution_options={"schema_translate_map": {None: "two rows"}}), 2),
        (create_engine(url.set(database="postgres"), connect_args={"dbname": url.database}), 1),
    ]:
        assert rows_seen(engine) == expected
        engine.dispose()


def test_a_connection_from_a_creator_is_left_open_and_writable(postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 AS n")
    own = psycopg2.connect(postgres.url)
    engine = create_engine("postgresql+psycopg2://", creator=lambda: own, poolclass=StaticPool)
    assert rows_seen(engine) == 1
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (2)")
    assert rows_seen(engine) == 2
    own.close()


def test_a_password_in_connect_args_is_used_and_never_shown(postgres):
    postgres.run("""DO $$ BEGIN CREATE ROLE guarded; EXCEPTION WHEN duplicate_object THEN END $$;
                    ALTER ROLE guarded LOGIN PASSWORD 'open sesame';
                    CREATE TABLE t AS SELECT 1 AS n; GRANT SELECT ON t TO guarded""")
    url = make_url(postgres.url).set(drivername="postgresql+psycopg2", username="guarded")
    engine = create_engine(url, connect_args={"password": "open sesame"})
    assert rows_seen(engine) == 1
    assert "sesame" not in open_source(engine).address + studio.draft(engine, "t").text
    engine.dispose()
    with pytest.raises(studio.StudioError, match="password authentication failed") as refusal:
        rows_seen(create_engine(url.set(password="shut barley")))
    assert "barley" not in str(refusal.value)


@pytest.mark.parametrize("in_memory", [True, False])
def test_sqlite_in_memory_or_from_a_creator(tmp_path, in_memory):
    settings = {} if in_memory else {"creator": lambda: sqlite3.connect(tmp_path / "a.db")}
    engine = create_engine("sqlite://", **settings)
    assert "has no table" in studio.verify(CONTRACT, engine).failures[0].message
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS n")
    assert rows_seen(engine) == 1
    studio.verify(studio.draft(engine), engine).assert_ok()
    file = open_source(engine).address
    gc.collect()
    assert os.path.exists(file) is not in_memory
    engine.dispose()
