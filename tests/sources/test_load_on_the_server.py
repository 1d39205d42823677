"""A run fits a small pool, holds few locks, keeps to the role's limits, and ends when the server goes silent."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psycopg2
import pytest

import studio
from studio.sources import Job, open_source
from tests.support.databases import Database
from tests.support.measuring import by_id, document, sql_rule
from tests.support.postgres import OURS, find_pgbouncer, pgbouncer, stopped, wait_for

TABLE = "CREATE TABLE {0} (id int PRIMARY KEY, n int CHECK (n > 0)); INSERT INTO {0} VALUES (1, 1)"
SLEEPING = f"SELECT pid {OURS} AND wait_event = 'PgSleep'"
SLOW = "SELECT 0 FROM pg_sleep(600)"


def contract(*queries, name="t"):
    quality = [sql_rule(f"q{index}", query) for index, query in enumerate(queries)]
    return document({"name": name, "properties": [{"name": "id", "required": True}], "quality": quality})


@pytest.fixture
def pool(postgres, postgres_server):
    if not find_pgbouncer():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install PgBouncer: `apt install pgbouncer`.")
    return partial(pgbouncer, postgres_server, postgres.url.rpartition("/")[2])


@pytest.mark.parametrize("size", [1, 4])
def test_as_many_runs_as_the_pool_has_connections(postgres, pool, size):
    postgres.run(TABLE.format("t"))
    rules = contract(*(f"SELECT {n} - {n} FROM pg_sleep(0.05)" for n in range(4)))
    with pool(size) as url, ThreadPoolExecutor(size) as runs:
        assert all(runs.map(lambda _: studio.verify([rules, rules], url, timeout=20).ok, range(size)))


def test_a_draft_on_a_pool_of_one_leaves_nothing_for_the_next_client(postgres, pool):
    postgres.run(f"CREATE SCHEMA s; {TABLE.format('s.t')}")
    state = """SELECT pg_backend_pid(), current_setting('studio.snapshot', true),
        (SELECT count(*) FROM pg_prepared_statements), (SELECT json_object_agg(name, setting) FROM pg_settings)"""
    with pool(1) as url:
        other = Database("postgres", f"{url}?application_name=other")
        before = other.run(state)
        drafted = studio.draft(url, ["s.t"])
        assert "primaryKey: true" in drafted.text
        assert studio.verify(drafted, url, schema="s", timezone="Asia/Tokyo", samples=1).ok
        assert other.run(state) == before


def test_a_finished_contract_holds_no_lock(postgres):
    postgres.run("; ".join(TABLE.format(f"t{n}") for n in range(5)))
    held = f"""SELECT DISTINCT left(relation::regclass::text, 2) FROM pg_locks
        WHERE relation >= 16384 AND pid IN (SELECT pid {OURS})"""
    seen = []
    job = Job(lambda *_: seen.append(postgres.run(held)))
    assert studio.verify([contract(name=f"t{n}") for n in range(5)], postgres.url, job=job).ok
    assert max(map(len, seen)) == 1


def test_an_administrators_limits_stand_unless_the_user_asks(postgres, reader):
    role, url = reader
    names = ("statement_timeout", "lock_timeout", "work_mem", "idle_in_transaction_session_timeout")

    def limits(**asked):
        with open_source(url).session(**asked) as session:
            return session.rows("SELECT " + ", ".join(f"current_setting('{name}')" for name in names))[0]

    assert limits()[::2] == ("10min", "64MB")
    for name, value in zip(names, ("1s", "100ms", "1MB", "30s"), strict=True):
        postgres.run(f"ALTER ROLE {role} SET {name} = '{value}'")
    assert limits() == ("1s", "100ms", "1MB", "30s")
    assert limits(timeout=5) == ("5s", "100ms", "1MB", "30s")
    postgres.run(f"{TABLE.format('t')}; GRANT SELECT ON t TO {role}")
    assert "Stopped after 1 s" in by_id(studio.verify(contract(SLOW), url))["q0"].message


def postmaster(server):
    return int((server.folder / "data" / "postmaster.pid").read_text().split()[0])


@pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")
@pytest.mark.parametrize("whole_server", [False, True])
def test_the_timeout_holds_when_the_server_is_silent(postgres, postgres_server, whole_server):
    postgres.run(TABLE.format("t"))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(studio.verify, contract(SLOW), postgres.url, timeout=2)
        ((pid,),) = wait_for(lambda: postgres.run(SLEEPING))
        with stopped(pid, *[postmaster(postgres_server)] * whole_server):
            report = run.result(60)
    assert "stopped answering" in by_id(report)["q0"].message and report.exit_status == 2


@pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")
def test_ctrl_c_ends_the_command_when_the_server_is_silent(postgres, postgres_server, tmp_path):
    postgres.run(TABLE.format("t"))
    (path := tmp_path / "c.odcs.yaml").write_text(contract(SLOW).text)
    command = [sys.executable, "-c", "from studio.cli import main; main()", "verify", path, "--db", postgres.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        ((pid,),) = wait_for(lambda: postgres.run(SLEEPING))
        with closing(psycopg2.connect(postgres.url)) as other, stopped(pid, postmaster(postgres_server)):
            for _ in range(3):
                process.send_signal(signal.SIGINT)
                other.cursor().execute("SELECT 1")
            said = process.communicate(timeout=60)[1]
    assert (process.returncode, said) == (2, "Cancelled.\n")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")
def test_a_cancelled_job_leaves_no_thread_for_the_process_to_wait_for(postgres, postgres_server):
    """As when the app quits."""
    postgres.run(TABLE.format("t"))
    job = Job()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(studio.verify, contract(SLOW), postgres.url, job=job)
        ((pid,),) = wait_for(lambda: postgres.run(SLEEPING))
        with stopped(pid, postmaster(postgres_server)):
            job.cancel()
            assert str(run.exception(60)) == "Cancelled."
