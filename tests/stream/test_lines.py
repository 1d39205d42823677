"""`studio stream` and `studio replay` on files and pipes."""

import errno
import io
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import studio
from studio.cli.stream_options import or_descriptor, refuse_overlap
from studio.cli.stream_status import StreamStatus
from studio.errors import StudioError
from studio.stream.io.json_lines import FileOutput, LinesInput
from studio.stream.io.message import BatchLimits, Message
from studio.stream.loop import enforce
from studio.stream.monitor import Alerts, StreamStats
from studio.stream.quarantine import Quarantined
from studio.stream.replay import Replay
from studio.stream.shutdown import StopRequest
from tests.stream.cluster import studio_process
from tests.stream.events import event, lines, mixed, notes, write_contract


def test_good_lines_go_on_unchanged_and_bad_ones_are_kept_whole(events, cli, tmp_path):
    good = [b' {"user_id":"\\u00e9\xe2\x80\xa8" , "id":1.0}\r', event(2), event(3)]
    bad = [b"{broken", b'{"id": "\xff"}', event(4, user_id={"id": 4})]
    given = b"\xef\xbb\xbf" + lines([good[0], b"", bad[0], b"\xef\xbb\xbf" + good[1], b" \r", bad[1], bad[2]]) + good[2]
    ran = cli("stream", events, "--dead-letter", "bad.jsonl", "--batch-size", 2, input=given)
    assert (ran.exit_code, ran.stdout_bytes) == (1, lines(good))
    assert "6 records read: 3 passed, 3 quarantined (50%) in bad.jsonl" in ran.stderr
    assert "✗ 1 record on user_id: The value is an object, not a string." in ran.stderr
    broken, undecodable, changed = notes(tmp_path / "bad.jsonl")
    assert (broken["value"], broken["rules"][0]["id"]) == ("{broken", "message.json")
    assert undecodable["value"] == {"base64": "eyJpZCI6ICL/In0="}
    assert changed["source"] == {"file": "standard input", "line": 7}
    assert list(changed) == ["format", "contract", "rules", "time", "source", "key", "headers", "value"]


def test_lines_that_span_reads_and_a_line_left_by_a_crash(events, cli, tmp_path):
    given = [event(number, pad="x" * (number * 997 % 90_000)) for number in range(40)]
    (tmp_path / "in").write_bytes(lines(given))
    (tmp_path / "out").write_bytes(b'{"half')
    assert cli("stream", events, "-i", "in", "-o", "out", "--dead-letter", "bad").exit_code == 0
    assert (tmp_path / "out").read_bytes() == lines([b'{"half', *given])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "need a place to go"),
        ("--dead-letter -", "need a place to go"),
        ("--dead-letter absent/bad", "Cannot write to absent/bad"),
        ("--dead-letter bad -i absent", "Cannot read absent"),
        ("--dead-letter bad -o ./bad", "are the same"),
        ("--dead-letter events.odcs.yaml", "are the same"),
        ("--dead-letter-topic a --topic a", "are the same"),
        ("--dead-letter-topic a", "Say where Kafka is"),
        ("--dead-letter bad --dead-letter-topic a", "not both"),
        ("--dead-letter bad --brokers 127.0.0.1:1", "no topic is"),
        ("--dead-letter bad --table other", "no table `other`"),
        ("--dead-letter bad --notify slack", "webhook's address"),
    ],
)
def test_it_refuses_to_start(events, cli, arguments, complaint):
    ran = cli("stream", events, *arguments.split(), input=event(1))
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert complaint in ran.stderr


def test_an_invalid_contract_or_a_utf16_file_is_refused(events, cli):
    ran = cli("stream", events, "--dead-letter", "bad", input=event(1).decode().encode("utf-16"))
    assert (ran.exit_code, "is UTF-16" in ran.stderr) == (2, True)
    events.write_text(events.read_text().replace("required", "requird"))
    ran = cli("stream", events, "--dead-letter", "bad", input=event(1))
    assert (ran.exit_code, ran.stdout, "requird" in ran.stderr) == (2, "", True)


def test_a_slow_pipe_is_not_kept_waiting_and_sigterm_drains_it(events, tmp_path):
    arguments = ["stream", events, "--dead-letter", tmp_path / "bad", "--batch-seconds", 0.01]
    with studio_process(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(lines([event(1)]) + event(2)[:9])
        assert process.stdout.readline() == event(1) + b"\n"
        process.terminate()
        assert process.wait(60) == 0
    assert [note["value"] for note in notes(tmp_path / "bad")] == [event(2)[:9].decode()]


def test_a_named_pipe_stays_open_between_batches(events, cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((tmp_path / "pipe").read_bytes)
        cli("stream", events, "--dead-letter", "pipe", "--batch-size", 1, input=b"a\nb\n")
    assert [json.loads(line)["value"] for line in read.result().splitlines()] == ["a", "b"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs a device that is always full.")
def test_a_device_that_takes_nothing_is_an_error(events, cli):
    ran = cli("stream", events, "--dead-letter", "bad", "-o", "/dev/full", input=event(1))
    assert (ran.exit_code, "Cannot write to /dev/full" in ran.stderr) == (2, True)


def test_standard_output_is_neither_closed_nor_the_place_for_rejects():
    with pytest.raises(StudioError, match="closed"):
        or_descriptor(None, None)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe, pytest.raises(StudioError, match="are the same"):
        refuse_overlap({"the output": or_descriptor(None, pipe), "the rejects": Path(f"/dev/fd/{writing}")})


def test_rules_on_the_whole_table_are_named_once_and_other_aggregates_are_reported(events, cli):
    def sql(rule, query, **threshold):
        return {"id": rule, "type": "sql", "query": f"SELECT {query}", **threshold}

    yesterday = "CAST(to_timestamp(id) AS DATE) = CURRENT_DATE - 1"
    quality = [
        {"id": "floor", "metric": "rowCount", "mustBeGreaterThan": 15_000},
        sql("paid", "COUNT(*) FROM {object} WHERE amount > 0", mustBeGreaterThan=100),
        sql("takings", "SUM(amount) FROM {object}", mustBeGreaterThan=1000),
        sql("yesterday", f"COALESCE(AVG(amount), 0) FROM {{object}} WHERE {yesterday}", mustBeBetween=[1, 9]),
        sql("mean", "AVG(amount) FROM {object}", mustBeGreaterThan=9),
    ]
    events.write_text(events.read_text() + f"    quality: {json.dumps(quality)}\n")
    ran = cli("stream", events, "--dead-letter", "bad", "--batch-size", 2, input=lines(map(event, range(6))))
    said = ran.stderr.splitlines()
    assert (ran.exit_code, len(said)) == (0, 9), ran.stderr
    assert all(line.startswith("– skipped") and "about the whole table" in line for line in said[1:5])
    assert said[5].startswith("In a batch: ✗ fail  events  mean")
    assert said[8] == "  ✗ fail  events  mean (> 9): in 3 of 3 batches"


@pytest.mark.parametrize(("starts_over", "waits"), [(True, 1), (False, 5)])
def test_only_a_file_is_counted_without_a_wait_after_each_batch(events, monkeypatch, starts_over, waits):
    monkeypatch.setattr("studio.stream.loop._FILE_FLUSH_SECONDS", float("inf"))
    source, happened = LinesInput(io.BytesIO(lines(mixed(range(1, 11)))), "in", StopRequest()), []
    source.starts_over = starts_over
    clean, dead = Sink(lambda: happened.append("wait")), Sink(lambda: None)
    enforce(studio.BatchChecker(events), source, clean, dead, Quarantined.for_file, BatchLimits(2, 60), happened.append)
    assert (len(clean.values), len(dead.values)) == (9, 1)
    assert (happened[0], happened.count("wait")) == ("wait", waits)
    assert sum(len(each.valid) for each in happened if each not in ("wait", None)) == 9


def test_a_full_disk_is_waited_for(tmp_path, monkeypatch):
    heard, failures = [], [OSError(errno.ENOSPC, "No space left on device")]

    def fsync(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    output = FileOutput(tmp_path / "out", StopRequest(), heard.append)
    output.send([Message(b"1"), Message(b"2")])
    output.wait()
    assert (tmp_path / "out").read_bytes() == b"1\n2\n"
    assert heard == [f"Waiting for {tmp_path / 'out'}: No space left on device."]


def test_replay(events, cli, tmp_path):
    bad = tmp_path / "bad"
    given = [event(1), event(1), event(2, amount=150), event(3, amount=900), b"\xff", event(1, amount=900)]
    cli("stream", events, "--dead-letter", bad, input=lines(given))
    first = notes(bad)
    strangers = [
        json.dumps(first[1] | change).encode() for change in ({"format": 2}, {"contract": {"id": "x", "table": "t"}})
    ]
    bad.write_bytes(bad.read_bytes() + lines([*strangers, b'{"half']))
    bad.chmod(0o640)
    before = bad.read_bytes()
    write_contract(tmp_path, most=200, version="1.1.0")

    dry = cli("replay", events, "--dead-letter", bad, "--dry-run", "-o", "good")
    assert dry.stderr.splitlines() == [
        "Dry run. 8 records in quarantine: 1 would be sent on.",
        "2 kept: still rejected.",
        "  ✗ 1 record on amount: Breaks “≤ 200”.",
        "  ✗ 1 record: The message is not UTF-8 (byte 0).",
        "2 kept: rejected as duplicates; --duplicates sends them on.",
        "1 kept: of another contract or table.",
        "2 kept: not in a quarantine format that this release knows.",
    ]
    assert (bad.read_bytes(), (tmp_path / "good").exists()) == (before, False)

    ran = cli("replay", events, "--dead-letter", bad)
    assert (ran.exit_code, ran.stdout_bytes) == (1, lines([given[2]]))
    kept = bad.read_bytes().splitlines()
    assert kept[4:] == [*strangers, b'{"half']
    again = json.loads(kept[1])
    assert (again["contract"]["version"], again["rules"][0]["message"]) == ("1.1.0", "Breaks “≤ 200”.")
    assert (again["source"], again["time"]) == (first[2]["source"], first[2]["time"])
    assert json.loads(kept[2])["value"] == first[3]["value"]
    assert bad.stat().st_mode & 0o777 == 0o640

    assert cli("replay", events, "--dead-letter", bad, "--duplicates").stdout_bytes == lines([given[1]])
    write_contract(tmp_path, most=1000)
    assert cli("replay", events, "--dead-letter", bad).stdout_bytes == lines([given[3]])
    assert cli("replay", events, "--dead-letter", bad, "--duplicates").stdout_bytes == lines([given[5]])


def test_a_quarantined_line_may_be_longer_than_an_input_line(events, cli, monkeypatch, tmp_path):
    monkeypatch.setattr("studio.stream.io.json_lines.LONGEST_LINE", 100_000)
    cli("stream", events, "--dead-letter", "bad", input=b"\x01" * 90_000)
    assert "1 kept: still rejected" in cli("replay", events, "--dead-letter", "bad").stderr


class Sink:
    def __init__(self, on_wait):
        self.values, self.wait = [], on_wait

    def send(self, messages):
        self.values += [message.value for message in messages]


@pytest.mark.parametrize("meanwhile", ["a stream adds a record", "a stop is asked for", "the output fails"])
def test_a_replay_loses_nothing(events, cli, tmp_path, meanwhile):
    bad, stop = tmp_path / "bad", StopRequest()
    given = [event(number, amount=150) for number in range(1500)]
    cli("stream", events, "--dead-letter", bad, input=lines(given))
    before = bad.read_bytes()
    stream, late = FileOutput(bad, stop, print), before.splitlines()[0]

    def happen():
        if meanwhile == "the output fails":
            raise StudioError("Down.")
        if meanwhile == "a stop is asked for":
            stop.ask()
        else:
            stream.send([Message(late)])
            stream.wait()

    replay = Replay(studio.BatchChecker(write_contract(tmp_path, most=200)), Sink(happen))
    if meanwhile == "the output fails":
        with pytest.raises(StudioError, match="Down"):
            replay.of_file(bad, stop)
        assert bad.read_bytes() == before
    elif meanwhile == "a stop is asked for":
        replay.of_file(bad, stop)
        assert 0 < len(replay.clean.values) < len(given)
        assert replay.clean.values + [note["value"].encode() for note in notes(bad)] == given
    else:
        replay.of_file(bad, stop)
        happen()
        assert (replay.clean.values, bad.read_bytes()) == (given, lines([late] * 3))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad", "events.odcs.yaml"]


def test_a_log_shows_the_first_batch_after_a_quiet_time(events, monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("studio.cli.stream_status.time", SimpleNamespace(monotonic=lambda: now[0]))
    status, batch = StreamStatus(10, False, ()), studio.BatchChecker(events).check([event(1)])
    for now[0], seen in [(10, None), (11, batch), (12, batch), (21, None), (40, None)]:
        status.watch(seen)
    assert [line[:6] for line in capsys.readouterr().err.splitlines()] == ["1 read", "2 read"]


def test_notify(events, cli):
    posted = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        arguments = ["stream", events, "--dead-letter", "bad", "--notify", f"http://127.0.0.1:{server.server_port}/"]
        for limit in (20, 10):
            cli(*arguments, "--max-reject-rate", limit, input=lines(mixed(range(1, 71))))
        server.shutdown()
    assert posted == [
        "✗ test 1.0.0 (events): 10 of the last 70 records rejected (14.3%); the limit is 10%. "
        "Most broken: events.amount.maximum ×10."
    ]


def test_an_alert_comes_once_and_so_does_the_recovery(events):
    checker, now, sent, heard = studio.BatchChecker(events), [0], [], []
    good, bad = checker.check([event(n) for n in range(100)]), checker.check([b"x"] * 100)
    refusals = [StudioError("The webhook is down.")]

    def send(text):
        if refusals:
            raise refusals.pop()
        sent.append(text)

    tally, alerts = StreamStats(lambda: now[0]), Alerts(send, 5, "events", None, heard.append)
    for now[0] in range(1000):
        tally.add(bad if 600 <= now[0] < 630 else good)
        alerts.consider(tally)
        if now[0] == 629:
            assert tally.status() == "63,000 read  100/s  3,000 rejected (49.2% lately)  message.json ×3,000"
    alerts.close()
    assert [text[0] for text in sent] == ["✗", "✓"]
    assert heard == ["The webhook is down."]
