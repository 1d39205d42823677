"""The real client against librdkafka's test cluster. The slower checks are in `.ci/checks/kafka`."""

import json
import sys
from importlib import import_module

import pytest

from studio.errors import StudioError
from studio.stream.kafka.settings import kafka_settings
from studio.stream.quarantine import HEADER
from tests.stream.cluster import QUICK_GROUP
from tests.stream.events import event, lines, mixed, notes, write_contract


def note_of(message):
    name, value = message.headers()[-1]
    assert name == HEADER
    return json.loads(value)


def test_from_a_topic_to_two_and_back_from_quarantine(kafka, events, cli, tmp_path):
    topic, clean, dead = kafka.topic(), kafka.topic(), kafka.topic()
    headers = [("trace", b"\xff\x00"), ("trace", b"again"), ("empty", None)]
    odd = b' {"user_id" :\n"\\u00e9",  "id": 1000}\r\n'
    kafka.send(topic, mixed(range(1, 41)))
    fields = {"partition": 2, "key": b"\x00key", "headers": headers, "timestamp": 1_700_000_000_000}
    kafka.send(topic, [odd, None, event(1001, amount=101), b"\xff{", event(1002, user_id={"id": "u"})], **fields)
    (tmp_path / "client.properties").write_text(f"bootstrap.servers={kafka.brokers}\n{QUICK_GROUP}acks=0\n")
    places = ["--kafka-config", "client.properties", "--clean-topic", clean, "--dead-letter-topic", dead]

    ran = cli("stream", events, "--topic", topic, "--until-end", "--batch-size", 16, *places)

    assert (ran.exit_code, ran.stdout) == (1, "")
    assert "45 records read: 37 passed, 8 quarantined" in ran.stderr
    assert "so that no record is lost or reordered: acks." in ran.stderr

    def whole(message):
        return message.partition(), message.key(), message.value(), message.headers(), message.timestamp()[1]

    given, quarantined = kafka.read(topic), kafka.read(dead)
    bad = [(note_of(each)["source"]["partition"], note_of(each)["source"]["offset"]) for each in quarantined]
    assert list(map(whole, kafka.read(clean))) == [whole(m) for m in given if (m.partition(), m.offset()) not in bad]
    changed = next(each for each in quarantined if b"1002" in each.value())
    assert (changed.key(), changed.headers()[:-1]) == (b"\x00key", headers)
    assert note_of(changed) | {"time": None} == {
        "format": 1,
        "contract": {"id": "test", "version": "1.0.0", "table": "events"},
        "rules": [
            {
                "id": "events.user_id.type",
                "kind": "type",
                "column": "user_id",
                "message": "The value is an object, not a string.",
            }
        ],
        "time": None,
        "source": {"topic": topic, "partition": 2, "offset": 14, "timestamp": 1_700_000_000_000},
    }
    assert kafka.committed(f"contract-studio.{topic}.to.{clean}", topic) == 45

    kafka.send(dead, [b"someone else's"])
    write_contract(tmp_path, most=200, version="1.1.0")
    dry = cli("replay", events, "--dry-run", *places)
    assert "Dry run. 9 records in quarantine: 1 would be sent on." in dry.stderr
    assert (len(kafka.read(clean)), len(kafka.read(dead))) == (37, 9)

    assert "9 records in quarantine: 1 sent on" in cli("replay", events, *places).stderr
    released = [whole(each) for each in kafka.read(clean) if b"1001" in (each.value() or b"")]
    assert released == [(2, b"\x00key", event(1001, amount=101), headers, 1_700_000_000_000)]
    again = [each for each in kafka.read(dead) if b"1002" in each.value()][-1]
    assert again.headers()[:-1] == headers
    assert (note_of(again)["contract"]["version"], note_of(again)["source"]) == ("1.1.0", note_of(changed)["source"])

    second = cli("replay", events, *places)
    assert "8 records in quarantine: 0 sent on" in second.stderr
    assert "1 kept: not in a quarantine format" in second.stderr


def test_from_lines_to_a_topic_in_order(kafka, events, cli, tmp_path):
    clean, given = kafka.topic(), mixed(range(1, 30))
    cli(
        "stream", events, "--brokers", kafka.brokers, "--clean-topic", clean, "--dead-letter", "bad", input=lines(given)
    )
    assert kafka.values(clean) == [each for each in given if b"500" not in each]
    assert [note["source"]["line"] for note in notes(tmp_path / "bad")] == [7, 14, 21, 28]


def test_a_host_that_only_the_contract_names_is_not_used(kafka, events, cli):
    clean = kafka.topic()
    with events.open("a") as file:
        file.write(f"servers:\n  - {{server: prod, type: kafka, host: '{kafka.brokers}', format: json}}\n")
    arguments = ["stream", events, "--clean-topic", clean, "--dead-letter", "bad"]
    refused = cli(*arguments, input=event(1))
    assert (refused.exit_code, kafka.values(clean)) == (2, [])
    assert f"--server prod for {kafka.brokers}" in refused.stderr
    assert cli(*arguments, "--server", "prod", input=event(1)).exit_code == 0
    assert kafka.values(clean) == [event(1)]


def test_a_setting_that_kafka_does_not_know_is_named(kafka, events, cli, tmp_path):
    (tmp_path / "p").write_text(f"bootstrap.servers={kafka.brokers}\nsasl.pasword=hunter2\n")
    ran = cli("stream", events, "--kafka-config", "p", "--topic", "a", "--dead-letter", "bad")
    assert ran.exit_code == 2
    assert "sasl.pasword" in ran.stderr
    assert "hunter2" not in ran.stderr


def test_properties_as_java_clients_have_them(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a=b #c")
    text = """\ufeff# Cluster
        bootstrap.servers = 127.0.0.1:1
        ! TLS
        security.protocol: SASL_SSL
        ssl.ca.location=C:\\certs\\new.pem
        sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
            username='orders' password="${SECRET}";
        key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
        enable.auto.commit=true
        acks=all
        producer.bootstrap.servers=127.0.0.1:2
        producer.compression.type=zstd
    """
    (tmp_path / "p").write_bytes(text.replace("\n", "\r\n").encode())
    settings = kafka_settings(tmp_path / "p", None)
    consumer, producer = settings.of("consumer"), settings.of("producer")
    shared = {"security.protocol": "SASL_SSL", "sasl.username": "orders", "sasl.password": "a=b #c"}
    shared["ssl.ca.location"] = "C:\\certs\\new.pem"
    assert consumer.items() >= {**shared, "bootstrap.servers": "127.0.0.1:1", "enable.auto.commit": "false"}.items()
    assert producer.items() >= {**shared, "bootstrap.servers": "127.0.0.1:2", "compression.codec": "zstd"}.items()
    assert "key.deserializer" not in consumer
    assert settings.overruled == ["enable.auto.commit"]
    assert "a=b" not in repr(settings)


def test_a_line_that_is_no_setting_is_not_shown(tmp_path):
    (tmp_path / "p").write_text("sasl.password=\nhunter2\n")
    with pytest.raises(StudioError, match=r"^Line 2 of \S+ is not `name=value`\.$"):
        kafka_settings(tmp_path / "p", "127.0.0.1:1")


@pytest.mark.parametrize("module", ["consumer", "producer", "sample"])
def test_a_missing_driver_names_the_extra_to_install(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    for name in ("client", "consumer", "producer", "sample"):
        monkeypatch.delitem(sys.modules, f"studio.stream.kafka.{name}", raising=False)
    with pytest.raises(StudioError, match=r"\[stream\]"):
        import_module(f"studio.stream.kafka.{module}")
