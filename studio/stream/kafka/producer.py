"""Writes to a topic in order, and waits for the brokers to acknowledge."""

import time
from collections.abc import Sequence

from studio.errors import StudioError
from studio.stream.io.message import Message
from studio.stream.kafka.client import POLL_SECONDS, Client, KafkaError, KafkaException, reason
from studio.stream.shutdown import StopRequest

_PATIENCE_SECONDS = 5


class TopicOutput:
    def __init__(self, client: Client, stop: StopRequest) -> None:
        self.name, self._client, self._stop = f"the topic {client.topic}", client, stop
        self._partitions = len(self._client.partitions(stop.cancel_if_asked))

    def send(self, messages: Sequence[Message]) -> None:
        produce, topic = self._client.kafka.produce, self._client.topic
        for each in messages:
            # Hashing the key again would spread one partition's messages, and lose their order.
            partition = (each.partition or 0) % self._partitions
            while True:
                try:
                    produce(topic, each.value, each.key, partition, timestamp=each.timestamp or 0, headers=each.headers)
                    break
                except BufferError:
                    self.wait()
                except KafkaException as error:
                    raise self._refused(error) from None

    def wait(self) -> None:
        patient_until = time.monotonic() + _PATIENCE_SECONDS
        while self._client.kafka.flush(POLL_SECONDS) and not self._client.undelivered:
            self._client.check()
            self._stop.give_up_if_overdue(self.name)
            if time.monotonic() > patient_until:
                self._client.report_waiting("no acknowledgement yet.")
        if self._client.undelivered:
            raise self._refused(self._client.undelivered)

    def _refused(self, error: KafkaException | KafkaError) -> StudioError:
        return StudioError(f"Cannot write to {self.name}: {reason(error)} The last batch was not committed.")
