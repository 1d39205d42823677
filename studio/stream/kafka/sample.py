"""A topic's newest messages, as a source that can be drafted from and verified."""

import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from studio.errors import ConnectionFailed
from studio.sources import Job, Session, Source
from studio.sources.adapters.duckdb import DIALECT
from studio.sources.adapters.files import FilesSession
from studio.sources.files.file_search import locate
from studio.sources.source import Settings
from studio.stream.check.json_messages import MessageParser, ParsedBatch
from studio.stream.check.verdicts import Breach
from studio.stream.io.json_lines import as_lines, os_errors
from studio.stream.io.message import BatchLimits
from studio.stream.kafka.client import Client
from studio.stream.kafka.consumer import RangeInput
from studio.stream.kafka.settings import KafkaSettings
from studio.stream.shutdown import StopRequest
from studio.temporary_folders import Scratch

PATIENCE_SECONDS = 10.0
MOST_BYTES = 256 * 2**20
_NUMBERS = count(1)
# The client wants a group's name. This one is never joined, and nothing is committed to it.
_NO_GROUP = "contract-studio.sample"


class TopicSample(Source):
    """Kept in memory, and on disk only for the length of a job, since messages may hold personal data."""

    dialect = DIALECT

    def __init__(self, topic: str, brokers: str, lines: bytes, records: int, unreadable: int) -> None:
        self.records, self.unreadable = records, unreadable
        self.topic, self.brokers, self.lines = topic, brokers, lines
        self.label = f"{topic} sample"
        # What was measured on an earlier sample is not kept for this one.
        self.address = f"sample {next(_NUMBERS)} of the topic {topic}"

    def connect(self, job: Job, settings: Settings) -> Session:
        return _SampleSession(self, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        return {"server": "kafka", "type": "kafka", "host": self.brokers, "format": "json"}


class _SampleSession(FilesSession):
    def __init__(self, sample: TopicSample, job: Job, settings: Settings) -> None:
        with os_errors("keep the sample"):
            self._folder = Scratch()
            path = self._folder.path / "sample.jsonl"
            path.write_bytes(sample.lines)
        super().__init__([replace(table, name=sample.topic) for table in locate(path, None)], "utf-8", job, settings)

    def close(self) -> None:
        super().close()
        self._folder.remove()


def sample_topic(topic: str, settings: KafkaSettings, most: int, job: Job) -> TopicSample:
    stop, deadline = StopRequest(), time.monotonic() + PATIENCE_SECONDS
    client = Client(topic, settings, lambda _: None, _NO_GROUP)

    def keep_waiting() -> None:
        job.check()
        if time.monotonic() > deadline:
            raise ConnectionFailed(f"Cannot reach Kafka at {client.brokers}: {client.trouble}")

    lines, records, parser = bytearray(), 0, MessageParser()
    faults: list[Breach] = []
    with closing(client), job.stopped_by(stop.ask):
        for batch in RangeInput(client, stop, keep_waiting, last=most).batches(BatchLimits()):
            if batch:
                deadline = time.monotonic() + PATIENCE_SECONDS
            keep_waiting()
            parsed = ParsedBatch([message.value for message in batch])
            records += sum(part.rows for part in parser.parts(parsed))
            lines += as_lines([batch[index] for index in parsed.indexes])
            faults += parsed.unreadable.values()
            job.progress(f"Sampling {topic}", records, most)
            if len(lines) >= MOST_BYTES:
                break
    job.check()
    if not records:
        cause = f"no JSON objects. {faults[0].message}" if faults else "no messages to sample."
        raise ConnectionFailed(f"The topic {topic} has {cause}")
    return TopicSample(topic, client.brokers, bytes(lines), records, len(faults))
