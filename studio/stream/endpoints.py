"""Opens and closes the inputs and outputs of one run. Kafka's driver loads only for a topic."""

from __future__ import annotations

import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, cast

from studio.errors import StudioError
from studio.stream.io.json_lines import FileOutput, LinesInput, PipeOutput, os_errors
from studio.stream.io.message import Input, Output, Say
from studio.stream.kafka.settings import KafkaSettings
from studio.stream.shutdown import StopRequest

if TYPE_CHECKING:
    from studio.stream.kafka.client import Client

# A topic's name, a file, or None for standard input or output.
Endpoint = str | Path | None


@dataclass(frozen=True)
class Endpoints:
    opened: ExitStack
    settings: KafkaSettings | None
    stop: StopRequest
    say: Say

    @property
    def configured_group(self) -> str | None:
        return self.settings.of("consumer").get("group.id") if self.settings else None

    def input(self, place: Endpoint, group: str, until_end: bool) -> Input:
        if place is None:
            return LinesInput(cast(BufferedIOBase, sys.stdin.buffer), "standard input", self.stop)
        if isinstance(place, Path):
            with os_errors(f"read {place}"), self.stop.blocking_on(str(place)):
                return LinesInput(self.opened.enter_context(place.open("rb")), str(place), self.stop)
        from studio.stream.kafka.consumer import GroupInput

        return GroupInput(self._client(place, group), self.stop, until_end)

    def backlog(self, topic: str, group: str) -> Input:
        """What the topic holds now that the group has not read."""
        from studio.stream.kafka.consumer import RangeInput

        return RangeInput(self._client(topic, group), self.stop, self.stop.cancel_if_asked)

    def output(self, place: Endpoint) -> Output:
        if place is None:
            return PipeOutput(sys.stdout.buffer, "standard output", self.stop)
        if isinstance(place, Path):
            # Opening a named pipe waits for its reader.
            with os_errors(f"write to {place}"), self.stop.blocking_on(str(place)):
                if place.exists() and not place.is_file():
                    return PipeOutput(self.opened.enter_context(place.open("ab")), str(place), self.stop)
            return FileOutput(place, self.stop, self.say)
        from studio.stream.kafka.producer import TopicOutput

        return TopicOutput(self._client(place), self.stop)

    def _client(self, topic: str, group: str | None = None) -> Client:
        from studio.stream.kafka.client import Client

        if self.settings is None:
            raise StudioError("A topic needs Kafka's brokers.")
        return self.opened.enter_context(closing(Client(topic, self.settings, self.say, group)))
