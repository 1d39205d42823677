"""Kills, rebalances and outages. Each waits for the cluster's timeouts, so `.ci/checks/kafka` runs them."""

import re
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest

from tests.stream.cluster import PARTITIONS, QUICK_GROUP, Cluster, said, studio_process
from tests.stream.dying import POINTS
from tests.stream.events import event, lines, mixed, write_contract


@pytest.fixture
def other():
    with closing(Cluster()) as cluster:
        yield cluster


def stream_arguments(kafka, events, topic, clean, dead, more=""):
    settings = events.with_name("client.properties")
    settings.write_text(f"bootstrap.servers={kafka.brokers}\ngroup.id={topic}\n{QUICK_GROUP}{more}")
    places = ["--topic", topic, "--clean-topic", clean, "--dead-letter-topic", dead]
    return ["stream", events, "--kafka-config", settings, "--status-seconds", 0.01, *places]


@pytest.mark.parametrize("point", POINTS)
def test_killed_at_each_point(kafka, events, tmp_path, point):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    given = mixed(range(1, 201))
    kafka.send(topic, given)
    (tmp_path / "quick").write_text(QUICK_GROUP)
    arguments = ["stream", events, "--brokers", kafka.brokers, "--kafka-config", tmp_path / "quick", "--group", topic]
    arguments += ["--topic", topic, "--clean-topic", clean, "--dead-letter-topic", dead, "--until-end"]
    arguments += ["--batch-size", 40, "--batch-seconds", 30]
    with studio_process(point, *arguments, start=("-m", "tests.stream.dying")) as first:
        assert first.wait(120) == -signal.SIGKILL, first.stderr.read()
    assert kafka.committed(topic, topic) == (80 if point == "committed" else 40)
    with studio_process(*arguments) as second:
        assert second.wait(120) == 1, second.stderr.read()
    good, bad = kafka.values(clean), kafka.values(dead)
    assert set(good) == {each for each in given if b"500" not in each}
    assert set(bad) == {each for each in given if b"500" in each}
    assert len(good) + len(bad) <= 240
    assert kafka.committed(topic, topic) == 200


@pytest.mark.parametrize("point", ["one-sent", "both-acknowledged"])
def test_a_killed_replay_loses_nothing(kafka, events, cli, tmp_path, point):
    clean, dead = kafka.topic(), kafka.topic()
    given = [event(number, amount=150 + 100 * (number % 2)) for number in range(2500)]
    places = ["--brokers", kafka.brokers, "--clean-topic", clean, "--dead-letter-topic", dead]
    cli("stream", events, *places, input=lines(given))
    write_contract(tmp_path, most=200)
    with studio_process(point, "replay", events, *places, start=("-m", "tests.stream.dying")) as first:
        assert first.wait(120) == -signal.SIGKILL
    cli("replay", events, *places)
    assert set(kafka.values(clean)) == set(given[::2])
    write_contract(tmp_path, most=300)
    cli("replay", events, *places)
    assert set(kafka.values(clean)) == set(given)


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_two_processes_share_the_load_and_one_takes_over(kafka, events, strategy):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    arguments = stream_arguments(kafka, events, topic, clean, dead, f"partition.assignment.strategy={strategy}")
    given = mixed(range(1, 301))
    with ExitStack() as running:
        first = running.enter_context(studio_process(*arguments))
        kafka.send(topic, given[:100])
        said(first, "100 read")
        second = running.enter_context(studio_process(*arguments))
        assert re.search(r"partitions \d, \d of", said(second, "Reading partitions"))
        kafka.send(topic, given[100:200])
        said(first, "150 read")
        said(second, "50 read")
        first.terminate()
        assert first.wait(60) == 0
        kafka.send(topic, given[200:])
        said(second, "150 read")
        second.terminate()
        assert second.wait(60) == 0
    assert sorted(kafka.values(clean) + kafka.values(dead)) == sorted(given)
    assert kafka.committed(topic, topic) == 300


def test_a_batch_that_a_rebalance_interrupts_is_read_once(kafka, events):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    arguments = stream_arguments(kafka, events, topic, clean, dead)
    given = mixed(range(1, 101))
    kafka.send(topic, given)
    with studio_process(*arguments, "--batch-seconds", 600, "--batch-size", 60) as first:
        said(first, "60 read")
        with studio_process(*arguments, "--until-end") as second:
            assert second.wait(60) in (0, 1)
        # The group refuses a commit while it rebalances, and a batch drained then would rightly come again.
        said(first, "Reading partitions 0, 1, 2, 3 of")
        first.terminate()
        assert first.wait(60) == 0
    with studio_process(*arguments, "--until-end") as rest:
        assert rest.wait(60) in (0, 1)
    assert sorted(kafka.values(clean) + kafka.values(dead)) == sorted(given)


def test_sigterm_drains_the_batch_in_hand(kafka, events):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    given = mixed(range(1, 101))
    kafka.send(topic, given, partition=PARTITIONS[0])
    arguments = stream_arguments(kafka, events, topic, clean, dead)
    with studio_process(*arguments, "--batch-seconds", 600, "--batch-size", 60) as process:
        said(process, "60 read")
        process.terminate()
        assert process.wait(60) == 0
        read = int(said(process, "records read").split()[0])
    assert sorted(kafka.values(clean) + kafka.values(dead)) == sorted(given[:read])
    assert kafka.committed(topic, topic) == read >= 60


@pytest.mark.parametrize("comes_back", [True, False])
def test_it_waits_while_an_output_is_down(kafka, other, events, comes_back):
    topic, clean, dead = kafka.topic(), other.topic(), other.topic()
    arguments = stream_arguments(kafka, events, topic, clean, dead, f"producer.bootstrap.servers={other.brokers}")
    given = mixed(range(1, 101))
    with studio_process(*arguments) as process:
        said(process, "Reading partitions")
        other.process.send_signal(signal.SIGSTOP)
        try:
            kafka.send(topic, given)
            assert other.brokers in said(process, "Waiting for the topic")
            if not comes_back:
                process.terminate()
                assert process.wait(60) == 2
                said(process, "The last batch was not committed")
            assert kafka.committed(topic, topic) == 0
        finally:
            other.process.send_signal(signal.SIGCONT)
        if comes_back:
            said(process, "100 read")
            assert sorted(other.values(clean) + other.values(dead)) == sorted(given)
            assert kafka.committed(topic, topic) == 100


def test_a_message_that_the_output_refuses_stops_the_stream_uncommitted(kafka, events):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    kafka.send(topic, [event(1, user_id="u" * 5000)])
    with studio_process(*stream_arguments(kafka, events, topic, clean, dead, "producer.message.max.bytes=2000")) as run:
        assert run.wait(60) == 2
        assert "too large" in said(run, f"Cannot write to the topic {clean}")
    assert kafka.committed(topic, topic) == 0


def test_from_a_topic_to_lines(kafka, events, tmp_path):
    topic = kafka.topic()
    kafka.send(topic, [b'{"id": 1,\n"user_id": "u"}', None, event(2)], partition=1)
    arguments = ["--brokers", kafka.brokers, "--topic", topic, "--until-end", "--dead-letter", tmp_path / "bad"]
    with studio_process("stream", events, *arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout.read() == lines([b'{"id": 1, "user_id": "u"}', event(2)])
        assert process.wait(60) == 0
