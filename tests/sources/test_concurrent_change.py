"""Each contract gets the verdict of one committed state, whatever another session does to its tables."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

import studio
from studio.contract import read_contract
from studio.sources import Job, open_source
from studio.verification import Options
from studio.verification.history.rebuild import history
from studio.verification.inspect.failing_rows import failing_rows
from tests.support.contracts import outcomes
from tests.support.measuring import before_statement, by_id, document, sql_rule
from tests.support.postgres import OURS, wait_for

ROWS = "SELECT NULLIF(i, 1) AS id, i % 2 AS part, now() AS created_at FROM generate_series(1, {}) i"
PLAIN = f"CREATE TABLE t AS {ROWS.format(4)}"
RELOAD = f"TRUNCATE t; INSERT INTO t {ROWS.format(6)}"
PARTITIONED = f"""CREATE TABLE t (id int, part int, created_at timestamptz) PARTITION BY LIST (part);
    CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
    INSERT INTO t {ROWS.format(4)}"""
BASE = f"CREATE TABLE base AS {ROWS.format(4)}"
RELOAD_BASE = f"TRUNCATE base; INSERT INTO base {ROWS.format(6)}"
FUNCTION = "CREATE FUNCTION f() RETURNS SETOF base STABLE LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE base; END'"
# What there is at first, with four rows, and a change that leaves six. One row always lacks its id.
CHANGES = {
    "reload": (PLAIN, RELOAD),
    "swap": (PLAIN, f"CREATE TABLE new AS {ROWS.format(6)}; DROP TABLE t; ALTER TABLE new RENAME TO t"),
    "swap with a table that was there": (
        f"{PLAIN}; CREATE TABLE new (LIKE t)",
        f"INSERT INTO new {ROWS.format(6)}; ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t",
    ),
    "new type": (PLAIN, "INSERT INTO t VALUES (5), (6); ALTER TABLE t ALTER id TYPE bigint"),
    "partition reload": (PARTITIONED, "TRUNCATE t1; INSERT INTO t VALUES (NULL, 1), (3, 1), (5, 1), (7, 1)"),
    "partition exchange": (
        f"{PARTITIONED}; CREATE TABLE new (LIKE t)",
        """INSERT INTO new VALUES (NULL, 1), (3, 1), (5, 1), (7, 1);
        ALTER TABLE t DETACH PARTITION t1; ALTER TABLE t ATTACH PARTITION new FOR VALUES IN (1)""",
    ),
    "detach": (PARTITIONED, "INSERT INTO t VALUES (5, 1), (7, 1), (9, 1), (11, 1); ALTER TABLE t DETACH PARTITION t0"),
    "view": (f"{BASE}; CREATE VIEW t AS TABLE base", RELOAD_BASE),
    "function": (f"{BASE}; {FUNCTION}; CREATE VIEW t AS SELECT * FROM f()", RELOAD_BASE),
    "materialized view": (
        f"{BASE}; CREATE MATERIALIZED VIEW t AS TABLE base",
        "INSERT INTO base VALUES (5), (6); REFRESH MATERIALIZED VIEW t",
    ),
}


def contract(*quality, name="t"):
    return document({"name": name, "properties": [{"name": "id", "required": True}], "quality": list(quality)})


def during(postgres, change, work):
    """The result of work that starts while the change is under way. The change commits once the work waits for it."""
    with closing(psycopg2.connect(postgres.url)) as loader, ThreadPoolExecutor(1) as pool:
        loader.cursor().execute(change)
        result = pool.submit(work)
        wait_for(lambda: result.done() or postgres.run(f"SELECT 1 {OURS} AND wait_event_type = 'Lock'"))
        loader.commit()
        return result.result()


def counts(report):
    seen = by_id(report)["t.id.required"].measurement
    return seen.error or (seen.bad_rows, seen.rows)


@pytest.mark.parametrize("grant", ["SELECT", "SELECT (id)"])
@pytest.mark.parametrize("kind", CHANGES)
def test_a_run_waits_for_a_load_and_judges_what_it_left(postgres, reader, kind, grant):
    (role, url), (setup, change) = reader, CHANGES[kind]
    postgres.run(f"{setup}; GRANT {grant} ON t TO {role}" + f"; GRANT SELECT ON base TO {role}" * (kind == "function"))
    report = during(postgres, f"{change}; GRANT {grant} ON t TO {role}", lambda: studio.verify(contract(), url))
    assert counts(report) == (1, 6) and report.exit_status == 1


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_between_the_catalog_and_the_scan(postgres, monkeypatch, kind):
    setup, change = CHANGES[kind]
    postgres.run(setup)
    before_statement(monkeypatch, "COUNT(*)", lambda: postgres.run(change))
    assert counts(studio.verify(contract(), postgres.url)) == (1, 6)


def test_a_swap_of_schemas(postgres, monkeypatch):
    postgres.run(f"{PLAIN}; CREATE SCHEMA next; CREATE TABLE next.t (LIKE t)")
    swap = f"INSERT INTO next.t {ROWS.format(6)}; ALTER SCHEMA public RENAME TO old; ALTER SCHEMA next RENAME TO public"
    before_statement(monkeypatch, "COUNT(*)", lambda: postgres.run(swap))
    assert counts(studio.verify(contract(), postgres.url)) == (1, 6)


def test_the_catalog_is_of_the_same_state(postgres):
    postgres.run(PLAIN)
    report = during(postgres, "ALTER TABLE t DROP id", lambda: studio.verify(contract(), postgres.url))
    assert report.exit_status == 1 and not report.errors and "no column" in report.failures[0].message


def test_parents_and_tables_in_rules_and_filters(postgres):
    postgres.run(f"{PLAIN}; {BASE}")
    parent = document({"name": "t", "properties": [{"name": "id", "relationships": [{"to": "base.id"}]}]})
    assert during(postgres, RELOAD_BASE, lambda: studio.verify(parent, postgres.url)).ok
    written = contract(sql_rule("n", "SELECT COUNT(*) FROM base"))
    assert by_id(during(postgres, RELOAD_BASE, lambda: studio.verify(written, postgres.url)))["n"].value == 6
    where = "part IN (SELECT part FROM base)"
    assert counts(during(postgres, RELOAD_BASE, lambda: studio.verify(contract(), postgres.url, where=where))) == (1, 4)


def test_gate_draft_history_and_failing_rows(postgres):
    postgres.run(PLAIN)
    source, read = open_source(postgres.url), read_contract(contract())
    rule = next(each for each in read.rules if each.measure.kind == "nulls")
    built = document({"name": "built", "properties": [{"name": "id", "relationships": [{"to": "t.id"}]}]})

    def page():
        with failing_rows(read, rule, source, Options()) as failing:
            return failing.page(5)

    gate = during(postgres, RELOAD, lambda: studio.gate("built", [contract(), built], postgres.url, strict=True))
    assert not gate.ok and counts(gate.report) == (1, 6)
    assert len(during(postgres, RELOAD, page).rows) == 1
    yesterday = f"{RELOAD}; UPDATE t SET created_at = now() - interval '1 day'"
    days = during(postgres, yesterday, lambda: history(read, [rule], source, Options()))
    assert days.values(rule)[-1] == 1
    assert during(postgres, RELOAD, lambda: studio.draft(postgres.url)).text == studio.draft(postgres.url).text


def test_samples_are_of_the_state_that_was_counted(postgres, monkeypatch):
    postgres.run(PLAIN)
    before_statement(monkeypatch, "COUNT(*)", lambda: postgres.run("DELETE FROM t"))
    assert len(studio.verify(contract(), postgres.url, samples=5).failures[0].samples.rows) == 1
    assert postgres.run("TABLE t") == []


def test_a_load_of_two_tables_is_not_ended_as_a_deadlock(postgres):
    postgres.run(f"{PLAIN}; {BASE}")
    joined = contract(sql_rule("n", "SELECT SUM(1) FROM t, base"))
    with closing(psycopg2.connect(postgres.url)) as loader, ThreadPoolExecutor(1) as pool:
        loader.cursor().execute(RELOAD_BASE)
        report = pool.submit(studio.verify, joined, postgres.url)
        wait_for(lambda: postgres.run(f"SELECT 1 {OURS} AND wait_event_type = 'Lock' AND now() > xact_start + '1.2 s'"))
        loader.cursor().execute(RELOAD)
        loader.commit()
        assert by_id(report.result())["n"].value == 36


def test_a_role_that_may_not_see_locks_or_export_a_snapshot(postgres, reader):
    role, url = reader
    postgres.run(f"""{PLAIN}; GRANT SELECT ON t TO {role}; REVOKE SELECT ON pg_locks FROM PUBLIC;
        REVOKE EXECUTE ON FUNCTION pg_export_snapshot FROM PUBLIC; ANALYZE t""")
    assert counts(during(postgres, RELOAD, lambda: studio.verify(contract(), url))) == (1, 6)


def test_a_load_that_outlasts_the_lock_limit_is_an_error(postgres):
    postgres.run(PLAIN)
    with closing(psycopg2.connect(postgres.url)) as loader:
        loader.cursor().execute(RELOAD)
        assert outcomes(studio.verify(contract(), postgres.url, timeout=1))["t.id.required"] == "error"


@pytest.mark.parametrize(("seed", "grant"), [(1, "SELECT"), (2, "SELECT (id)")])
def test_no_verdict_that_no_committed_state_had(postgres, reader, seed, grant):
    """In state n, each table has n rows that all hold n."""
    postgres.run("""CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE hidden AS TABLE a; CREATE TABLE spare (id int);
        CREATE VIEW b AS TABLE hidden; CREATE MATERIALIZED VIEW c AS TABLE hidden;
        CREATE TABLE d (id int) PARTITION BY RANGE (id); CREATE TABLE d1 PARTITION OF d DEFAULT;
        INSERT INTO d TABLE a""")
    ways = {
        "a": [
            "TRUNCATE a; INSERT INTO a {}",
            "DELETE FROM a; INSERT INTO a {}; ALTER TABLE a ALTER id TYPE bigint USING id + 0",
            "CREATE TABLE new AS {}; DROP TABLE a; ALTER TABLE new RENAME TO a",
            "DELETE FROM spare; INSERT INTO spare {}; ALTER TABLE a RENAME TO x; ALTER TABLE spare RENAME TO a;"
            "ALTER TABLE x RENAME TO spare",
        ],
        "b": [
            f"{empty} hidden; INSERT INTO hidden {{}}; REFRESH MATERIALIZED VIEW c"
            for empty in ("TRUNCATE", "DELETE FROM")
        ],
        "d": [
            "TRUNCATE d1; INSERT INTO d {}",
            "CREATE TABLE part AS {}; ALTER TABLE d DETACH PARTITION d1; DROP TABLE d1;"
            "ALTER TABLE part RENAME TO d1; ALTER TABLE d ATTACH PARTITION d1 DEFAULT",
        ],
    }
    role, url = reader
    postgres.run(
        f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}; GRANT {grant} ON a, b, c, d, spare TO {role}"
    )
    chance, done = random.Random(seed), threading.Event()

    def load():
        state = 1
        while not done.is_set():
            state += 1
            rows = f"SELECT {state} AS id FROM generate_series(1, {state})"
            postgres.run("; ".join(chance.choice(ways[name]).format(rows) for name in chance.sample(sorted(ways), 3)))
        return state

    def table(name):
        count = {"id": f"{name}_rows", "metric": "rowCount", "mustBeGreaterThan": 0}
        top = sql_rule(f"{name}_top", f"SELECT (SELECT MAX(id) FROM {name})", mustBeGreaterThan=0)
        return {"name": name, "properties": [{"name": "id"}], "quality": [count, top]}

    tables, states = document(*map(table, "abcd")), set()
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        try:
            while len(states) < 12 and not loading.done():
                report = studio.verify(tables, url)
                values = {
                    each.value
                    for each in report.results
                    if each.id.endswith(("_rows", "_top")) and each.outcome != "error"
                }
                assert len(values) <= 1 and not report.failures, str(report)
                # A grant on columns cannot be locked ahead, so a loader that never pauses may win every race.
                assert not report.errors or grant != "SELECT", str(report)
                states |= values
        finally:
            done.set()
        assert loading.result() >= max(states)


def test_a_parquet_file_that_is_replaced_during_a_run_is_an_error(duck, tmp_path):
    def write(value):
        duck.run(f"COPY (SELECT {value} AS id) TO '{tmp_path}/t.parquet'")

    write("NULL::int")
    job = Job(lambda doing, *_: doing == "Verifying" and write(1))
    contract = document({"name": "t", "properties": [{"name": "id", "required": True}]})
    assert "changed while it was read" in studio.verify(contract, tmp_path / "t.parquet", job=job).errors[0].message


def test_a_load_that_queues_between_our_two_connections_fails_no_rule(postgres):
    """The load waits for our slow statement, and our next statement waits behind the load for longer than its limit."""
    postgres.run(f"{PLAIN}; ALTER DATABASE {postgres.url.rpartition('/')[2]} SET lock_timeout = '1s'")
    postgres.run("""CREATE FUNCTION held(key int) RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN
        WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = key) LOOP
            PERFORM pg_sleep(0.01); END LOOP; RETURN 0; END$$""")
    queries = ["SELECT held(1) FROM t LIMIT 1", "SELECT held(2)", "SELECT (SELECT COUNT(*) - COUNT(part) FROM t)"]
    rules = contract(*(sql_rule(f"q{n}", query) for n, query in enumerate(queries)))
    with ThreadPoolExecutor(2) as pool, closing(psycopg2.connect(postgres.url)) as gates:
        gates.cursor().execute("SELECT pg_advisory_lock(1), pg_advisory_lock(2)")
        report = pool.submit(studio.verify, rules, postgres.url)
        wait_for(lambda: len(postgres.run(f"SELECT 1 {OURS} AND query ILIKE '%held(%' AND state = 'active'")) == 2)
        load = pool.submit(postgres.run, f"SET lock_timeout = 0; {RELOAD}")
        waited = "SELECT 1 FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND waitstart < now() - interval '{} s'"
        wait_for(lambda: postgres.run(waited.format(0)))
        gates.cursor().execute("SELECT pg_advisory_unlock(2)")
        wait_for(lambda: postgres.run(waited.format(2)))
        gates.cursor().execute("SELECT pg_advisory_unlock(1)")
        assert not report.result().errors and counts(report.result()) in [(1, 4), (1, 6)]
        load.result()
