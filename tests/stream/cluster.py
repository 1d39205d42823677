"""librdkafka's test cluster, which speaks Kafka's protocol on 127.0.0.1, and `studio` processes to run against it."""

import os
import subprocess
import sys
import threading
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

ROOT = Path(__file__).parents[2]
PARTITIONS = range(4)
_QUIET = {"enable.metrics.push": False, "log_level": 0}
_SERVE = """
import sys
from confluent_kafka import Producer
owner = Producer({"test.mock.num.brokers": 1, "enable.metrics.push": False, "log_level": 0})
(broker,) = owner.list_topics(timeout=30).brokers.values()
print(f"{broker.host}:{broker.port}", flush=True)
sys.stdin.read()
"""
# So that a group gives up on a killed member soon.
QUICK_GROUP = "session.timeout.ms=3000\nheartbeat.interval.ms=200\nfetch.wait.max.ms=20\n"


class Cluster:
    """In a process of its own, so that a test can freeze it."""

    def __init__(self):
        self.process = subprocess.Popen([sys.executable, "-c", _SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.brokers = self.process.stdout.readline().decode().strip()
        assert self.brokers.startswith("127.0.0.1:")
        self._producer = Producer({"bootstrap.servers": self.brokers, "message.max.bytes": 10**8, **_QUIET})

    def close(self):
        self._producer.close()
        self.process.kill()
        self.process.communicate()

    def topic(self):
        name = f"shop.v1.t{uuid.uuid4().hex[:8]}"
        assert len(self._producer.list_topics(name, timeout=30).topics[name].partitions) == len(PARTITIONS)
        return name

    def send(self, topic, values, **fields):
        for index, value in enumerate(values):
            self._producer.produce(topic, value, **{"partition": index % len(PARTITIONS), **fields})
        assert self._producer.flush(30) == 0

    def read(self, topic):
        """All that the topic holds, partition by partition."""
        found, unfinished = [], set(PARTITIONS)
        with self._consumer("reader") as consumer:
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in PARTITIONS])
            while unfinished:
                message = consumer.poll(30)
                assert message is not None
                if message.error():
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    unfinished.discard(message.partition())
                else:
                    found.append(message)
        return sorted(found, key=lambda message: (message.partition(), message.offset()))

    def values(self, topic):
        return [message.value() for message in self.read(topic)]

    def committed(self, group, topic):
        """How many of the topic's messages the group has committed."""
        with self._consumer(group) as consumer:
            found = consumer.committed([TopicPartition(topic, partition) for partition in PARTITIONS], 30)
        return sum(max(each.offset, 0) for each in found)

    def _consumer(self, group):
        own = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return closing(Consumer({"bootstrap.servers": self.brokers, **own, **_QUIET}))


@contextmanager
def studio_process(*arguments, start=("-m", "studio"), **options):
    """Killed on the way out, if it is still running."""
    command = [sys.executable, *start, *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def said(process, words):
    """The next line of standard error that has the words. A process that does not say them in time is killed."""
    heard, patience = [], threading.Timer(120, process.kill)
    patience.start()
    try:
        for line in map(bytes.decode, process.stderr):
            if words in line:
                return line
            heard.append(line)
    finally:
        patience.cancel()
    raise AssertionError(f"It ended without saying {words!r}: {heard}")
