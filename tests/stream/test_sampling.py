import socket
import tempfile

import pytest

import studio
from studio.errors import ConnectionFailed
from studio.sources import Job
from studio.stream.kafka import sample as sampling
from studio.stream.kafka.settings import KafkaSettings
from tests.stream.events import event
from tests.support.app import SMALL, running


async def test_a_topic_is_drafted_from_and_verified_in_the_app(kafka, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    topic, more = kafka.topic(), {"at": "2026-03-09T14:02:11Z", "day": "2026-03-09", "tags": ["a"], "to": {"zip": "1"}}
    given = [event(number, **more) for number in range(60)]
    kafka.send(topic, [*given, b"{broken", None])
    (tmp_path / "p").write_text(f"bootstrap.servers={kafka.brokers}\ngroup.id=billing\nenable.auto.commit=true\n")
    async with running(tmp_path, size=SMALL) as app:
        await app.press("escape", "Q")
        await app.paste(topic)
        await app.press("enter")
        assert "Type the brokers" in app.words
        await app.press("tab", "tab")
        await app.paste(str(tmp_path / "p"))
        await app.press("enter")
        assert "Sampled 60 messages, and left out 1" in app.words
        await app.press("d", "r")
        assert "✓ pass" in app.words
        (server,) = app.app.selection.opened.contract.servers
        assert (server["type"], server["host"]) == ("kafka", kafka.brokers)

        assert studio.BatchChecker(app.app.selection.opened.document).check(given).valid == given

        kafka.send(topic, [event(100, user_id={"id": 1}, **more)])
        await app.press("Q")
        await app.press("enter", "r")
        assert [
            result.id for result in app.app.workspace.results(app.app.selection.opened) if result.outcome == "fail"
        ] == [f"{topic}.user_id.type"]
        app.app.selection.opened.contract.servers[0]["host"] = "127.0.0.1:1"
        await app.press("Q")
        assert "names the host 127.0.0.1:1" in app.words
        assert "a properties file" in app.words
        assert not list(tmp_path.glob("studio-sample-*"))
    assert kafka.committed("billing", topic) == 0


def test_a_sample_is_the_newest_messages_however_they_are_spread(kafka):
    topic, settings = kafka.topic(), KafkaSettings({"bootstrap.servers": kafka.brokers})
    with pytest.raises(ConnectionFailed, match="no messages"):
        sampling.sample_topic(topic, settings, 10, Job())
    kafka.send(topic, map(event, range(30)), partition=1)
    kafka.send(topic, map(event, range(30, 32)), partition=3)
    sample = sampling.sample_topic(topic, settings, 10, Job())
    assert sorted(sample.lines.splitlines()) == list(map(event, range(22, 32)))


def test_brokers_that_do_not_answer(monkeypatch):
    monkeypatch.setattr(sampling, "PATIENCE_SECONDS", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = KafkaSettings({"bootstrap.servers": f"127.0.0.1:{closed.getsockname()[1]}"})
        with pytest.raises(ConnectionFailed, match=r"Cannot reach Kafka at 127.0.0.1.*refused"):
            sampling.sample_topic("orders", settings, 10, Job())
