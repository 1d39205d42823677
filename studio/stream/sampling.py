"""A topic's newest messages, as a source that can be drafted from and verified."""

import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studio.errors import ConnectionFailed
from studio.sources import Job
from studio.sources.engines.files import Files
from studio.stream.kafka_client import Client
from studio.stream.kafka_input import RangeInput
from studio.stream.kafka_settings import KafkaSettings
from studio.stream.lines import as_lines, explained
from studio.stream.message import Bounds
from studio.stream.parsing import Parser
from studio.stream.stopping import Stop
from studio.stream.verdicts import Breach

PATIENCE_SECONDS = 10.0
# The client wants a group's name. This one is never joined, and nothing is committed to it.
_NO_GROUP = "contract-studio.sample"


class TopicSample(Files):
    """A JSON Lines file that only this user can read, and that goes when the program ends."""

    def __init__(self, topic: str, brokers: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="studio-sample-")
        super().__init__(Path(self._folder.name) / f"{topic}.jsonl")
        self.label, self._brokers = f"{topic} sample", brokers

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        return {"server": "kafka", "type": "kafka", "host": self._brokers, "format": "json"}


@dataclass(frozen=True)
class Sampled:
    source: TopicSample
    records: int
    unreadable: int


def sample_topic(topic: str, settings: KafkaSettings, most: int, job: Job) -> Sampled:
    stop, deadline = Stop(), time.monotonic() + PATIENCE_SECONDS
    client = Client(topic, settings, lambda _: None, _NO_GROUP)

    def keep_waiting() -> None:
        job.check()
        if time.monotonic() > deadline:
            raise ConnectionFailed(f"Cannot reach Kafka at {client.brokers}: {client.trouble}")

    records, parser = 0, Parser()
    faults: list[Breach] = []
    with job.stopped_by(stop.ask), closing(client):
        newest = RangeInput(client, stop, keep_waiting, last=most)
        source = TopicSample(topic, client.brokers)
        with explained("keep the sample"), source.path.open("wb") as file:
            for batch in newest.batches(Bounds()):
                if batch:
                    deadline = time.monotonic() + PATIENCE_SECONDS
                keep_waiting()
                parsed = parser.parse([message.value for message in batch])
                file.write(as_lines([batch[index] for index in parsed.indexes]))
                records += len(parsed.indexes)
                faults += parsed.unreadable.values()
                job.progress(f"Sampling {topic}", records, most)
    job.check()
    if not records:
        cause = f"no JSON objects. {faults[0].message}" if faults else "no messages to sample."
        raise ConnectionFailed(f"The topic {topic} has {cause}")
    return Sampled(source, records, len(faults))
