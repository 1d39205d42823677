"""Locks, timeouts, lost connections, permissions and cancelling, in the middle of a run."""

import threading
from contextlib import closing

import psycopg2
import pytest

import studio
from studio.errors import Cancelled
from studio.sources import Job, open_source
from studio.sources.adapters.postgres.session import PostgresSession
from tests.support.contracts import outcomes
from tests.support.measuring import before_statement, by_id, document, sql_rule
from tests.support.postgres import OURS

ENDLESS = "SELECT COUNT(*) FROM generate_series(1, 100000) a(i), generate_series(1, 100000) b(j), t WHERE i + j < t.id"


def table(name, *quality):
    columns = [{"name": "id", "required": True, "unique": True}, {"name": "secret", "required": True}]
    return {"name": name, "properties": columns, "quality": list(quality)}


def rules_of(name, outcome):
    return {f"{name}.{rule}": outcome for rule in ("id.required", "id.unique", "secret.required")}


def make(db, *names):
    db.run("; ".join(f"CREATE TABLE {name} AS SELECT 1 AS id, 2 AS secret" for name in names))


def test_a_timeout_hits_only_the_slow_rule(db):
    make(db, "t")
    report = studio.verify(document(table("t", sql_rule("slow", ENDLESS))), db.url, timeout=1)
    assert outcomes(report) == {**rules_of("t", "pass"), "slow": "error"}
    assert "--timeout" in by_id(report)["slow"].message and report.exit_status == 2


def test_a_slow_rule_that_shares_a_scan_is_taken_out_of_it(postgres):
    postgres.run("""CREATE FUNCTION late(int) RETURNS int STABLE LANGUAGE sql AS 'SELECT 0 FROM pg_sleep(60)';
        CREATE VIEW t AS SELECT 1 AS id, 2 AS secret, late(i) AS slow FROM generate_series(1, 1) AS i""")
    report = studio.verify(document(table("t", sql_rule("slow", "SELECT MAX(slow) FROM t"))), postgres.url, timeout=0.7)
    assert outcomes(report) == {**rules_of("t", "pass"), "slow": "error", "t.schema": "warn"}


def test_a_lock_hits_only_its_table(postgres):
    make(postgres, "t", "free")
    with closing(psycopg2.connect(postgres.url)) as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLE t")
        report = studio.verify(document(table("t"), table("free")), postgres.url, timeout=1)
    assert outcomes(report) == rules_of("t", "error") | rules_of("free", "pass")
    assert all("lock" in result.message for result in report.errors)


def test_a_lost_connection_ends_its_contract_and_the_next_one_reconnects(postgres, monkeypatch):
    make(postgres, "t")
    monkeypatch.setattr(PostgresSession, "parallelism", 1)
    before_statement(monkeypatch, "SELECT 7", lambda: postgres.run(f"SELECT pg_terminate_backend(pid, 5000) {OURS}"))
    contract = document(table("t", sql_rule("hit", "SELECT 7 - 7"), sql_rule("later", "SELECT 0")))

    report = studio.verify([contract, document(table("t", sql_rule("next", "SELECT 0")))], postgres.url)

    assert outcomes(report) == {**rules_of("t", "pass"), "hit": "error", "later": "error", "next": "pass"}
    assert "lost" in by_id(report)["hit"].message and report.exit_status == 2
    assert studio.verify(contract, postgres.url).ok


def test_a_connection_lost_while_reading_the_catalog_gives_errors(postgres, monkeypatch):
    make(postgres, "t")
    before_statement(
        monkeypatch, "pg_attribute", lambda: postgres.run(f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
    )
    report = studio.verify(document(table("t", {"id": "words", "type": "text", "description": "Tidy."})), postgres.url)
    assert {result.outcome for result in report.results if result.id != "words"} == {"error"}


def test_permissions_hit_only_what_they_hide_and_one_connection_is_enough(postgres, reader, monkeypatch):
    role, url = reader
    postgres.run(f"ALTER ROLE {role} CONNECTION LIMIT 1")
    make(postgres, "t", "revoked", "hidden")
    postgres.run(f"GRANT SELECT (id) ON t TO {role}; GRANT SELECT ON revoked TO {role}")
    before_statement(monkeypatch, "COUNT(*)", lambda: postgres.run(f"REVOKE SELECT ON revoked FROM {role}"))

    report = studio.verify(document(table("t"), table("revoked"), table("hidden")), url)

    denied = rules_of("revoked", "error") | rules_of("hidden", "error") | {"t.secret.required": "error"}
    assert outcomes(report) == rules_of("t", "pass") | denied
    assert all("Permission denied" in result.message for result in report.errors)


def test_all_connections_see_one_snapshot_and_none_outlives_the_job(postgres):
    make(postgres, "t")
    with open_source(postgres.url).session() as session:
        session.rows("SELECT 1")
        postgres.run("INSERT INTO t VALUES (2, 2)")
        with pytest.raises(studio.StudioError):
            session.rows("SELECT nothing")
        with session._connections.borrowed():
            assert session.rows("SELECT COUNT(*) FROM t") == [(1,)]
            assert postgres.run(f"SELECT COUNT(*) {OURS}") == [(2,)]
    # Waits for a transaction that is still open.
    postgres.run("SET lock_timeout = '5s'; DROP TABLE t")


def test_a_cancel_that_comes_just_before_its_statement_still_stops_it(db, monkeypatch):
    make(db, "t")
    job, source = Job(), open_source(db.url)
    with source.session(job, timeout=30) as session:
        execute, interrupt, missed = session.execute, session.interrupt, threading.Event()

        def late(sql, limit):
            job.cancel()
            missed.wait()
            job.cancelled = False  # past the last check before sending
            try:
                return execute(sql, limit)
            except studio.StudioError as error:
                job.cancelled = True
                said.append(str(error))
                raise

        said = []
        monkeypatch.setattr(session, "execute", late)
        monkeypatch.setattr(session, "interrupt", lambda: (interrupt(), missed.set()))
        monkeypatch.setattr("threading.Timer.run", lambda _: None)
        with pytest.raises(Cancelled):
            session.rows(ENDLESS)
    assert db.engine == "duckdb" or said == ["The statement was cancelled on the server."]


def test_leaving_a_run_early_stops_its_statements(postgres):
    make(postgres, "t")
    with open_source(postgres.url).session() as session:
        answers = session.side_by_side([ENDLESS, "SELECT 1", ENDLESS])
        assert next(answers) == (1, [(1,)])
        answers.close()
        assert postgres.run(f"SELECT COUNT(*) {OURS} AND state = 'active'") == [(0,)]
