"""A signal ends the process, and leaves no copy of anyone's rows."""

import os
import select
import signal
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

from studio.sources import open_source
from tests.stream.cluster import said, studio_process
from tests.stream.events import event, lines, write_contract
from tests.support.contracts import contract

# Says when the copy is there, and then stays.
PAUSED = """
import runpy, sys, threading
import studio
from studio.sources.adapters.duckdb import DuckDbSession

def pause(*_):
    print("paused", file=sys.stderr, flush=True)
    while True:
        threading.Event().wait(0.1)

DuckDbSession.close = DuckDbSession.refusals = pause
how, document, file = sys.argv[1:]
if how == "command":
    sys.argv = ["studio", "verify", document, "--db", file]
    runpy.run_module("studio", run_name="__main__")
elif how == "function":
    studio.verify(document, file)
elif how == "thread":
    (worker := threading.Thread(target=studio.verify, args=(document, file))).start()
    worker.join()
else:
    import sqlalchemy
    from studio.sources import open_source
    with (engine := sqlalchemy.create_engine("sqlite://")).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 'secret' AS name")
    source = open_source(engine)
    pause()
"""
SHORT_GRACE = "import studio.cli, studio.stream.shutdown as s; s.GRACE_SECONDS = 0.1; studio.cli.main()"


def children_of(process):
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{process.pid}\n" in status.read_text():
                yield int(status.parent.name)


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="Waits for a process as only Linux can.")
@pytest.mark.parametrize(
    ("how", "number"),
    [
        ("command", signal.SIGTERM),
        ("command", signal.SIGHUP),
        ("command", signal.SIGKILL),
        ("function", signal.SIGTERM),
        ("thread", signal.SIGTERM),
        ("sqlite in memory", signal.SIGHUP),
    ],
)
def test_no_copy_stays(tmp_path, monkeypatch, how, number):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    (tmp_path / "t.csv").write_bytes(b"id,name\r\n1,secret\n2,b\r\n3\n")
    (tmp_path / "t.yaml").write_text(contract("schema: [{name: t, properties: [{name: id}, {name: name}]}]").text)
    with studio_process(how, tmp_path / "t.yaml", tmp_path / "t.csv", start=("-c", PAUSED)) as process:
        said(process, "paused")
        assert any(b"secret" in each.read_bytes() for each in temporary.rglob("*") if each.is_file())
        watchers = list(map(os.pidfd_open, children_of(process)))
        process.send_signal(number)
        assert process.wait(60) == -number
    # Where no handler can run, the copy goes a moment after the process does.
    for watcher in watchers:
        if how == "thread" or number == signal.SIGKILL:
            select.select([watcher], [], [], 60)
        os.close(watcher)
    assert list(temporary.iterdir()) == []


def test_a_programs_own_handlers_stay(tmp_path):
    (tmp_path / "t.csv").write_text("id\n1\n")
    before = signal.signal(signal.SIGTERM, print)
    try:
        with open_source(tmp_path / "t.csv").session():
            assert signal.getsignal(signal.SIGTERM) is print
        assert signal.getsignal(signal.SIGTERM) is print
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_duckdb_file_spills_to_a_private_folder_that_lasts_as_long_as_its_sessions(tmp_path):
    duckdb.connect(tmp_path / "a.duckdb").close()
    settings = "SELECT current_setting('temp_directory'), current_setting('enable_external_access')"
    with open_source(tmp_path / "a.duckdb").session() as first:
        with open_source(tmp_path / "a.duckdb").session() as second:
            assert first.rows(settings) == second.rows(settings)
        ((folder, may_open_files),) = first.rows(settings)
        assert os.path.isdir(folder) and not folder.startswith(str(tmp_path)) and not may_open_files
    assert not os.path.exists(folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("output", ["standard output", "named pipe"])
def test_a_stream_gives_up_on_a_pipe_that_nobody_reads(tmp_path, number, output):
    (tmp_path / "in").write_bytes(lines(event(each, pad="x" * 1000) for each in range(2000)))
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    arguments = ["stream", write_contract(tmp_path), "-i", tmp_path / "in", "--dead-letter", tmp_path / "bad"]
    arguments += ["-o", pipe] * (output == "named pipe")
    with pipe.open("wb") as writer, studio_process(*arguments, start=("-c", SHORT_GRACE), stdout=writer) as process:
        assert select.select([reader], [], [], 60)[0]
        process.send_signal(number)
        assert process.wait(30) == 2
        assert b"The last batch was not committed" in process.stderr.read()
    os.close(reader)
