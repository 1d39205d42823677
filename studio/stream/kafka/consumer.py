"""Reads a topic, as a member of a consumer group or between fixed offsets."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from studio.errors import ConnectionFailed
from studio.stream.io.message import BatchLimits, Message
from studio.stream.kafka.client import POLL_SECONDS, Client, KafkaError, KafkaException, TopicPartition, reason
from studio.stream.shutdown import StopRequest

_ASK_SECONDS = 10
_PERMANENT_ERRORS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError._AUTO_OFFSET_RESET,
    # librdkafka steps over what it cannot unpack, and the next commit would lose it.
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
)
# The group has moved on, or its coordinator has. The offsets go with the next commit, or the messages come again.
_COMMIT_CAN_WAIT = (KafkaError.REBALANCE_IN_PROGRESS, KafkaError.ILLEGAL_GENERATION, KafkaError.UNKNOWN_MEMBER_ID)


class _TopicInput:
    starts_over = False

    def __init__(self, client: Client, stop: StopRequest) -> None:
        self.topic: str | None = client.topic
        self.name, self._client, self._stop = f"the topic {client.topic}", client, stop
        self._gathered: list[Message] = []
        self._given: dict[int, int] = {}  # by partition, the offset after the last message that was given
        self._safe: dict[int, int] = {}  # the same, once the outputs have them, until the brokers know

    def batches(self, limits: BatchLimits) -> Iterator[list[Message]]:
        while not (self._stop.asked or self._has_ended()):
            self._gather(limits)
            batch, self._gathered = self._gathered, []
            self._given |= {each.partition or 0: (each.offset or 0) + 1 for each in batch}
            yield batch

    def commit(self) -> None:
        self._safe |= self._given
        self._given = {}
        self._send_offsets()

    def _has_ended(self) -> bool:
        raise NotImplementedError

    def _reached_end(self, partition: int) -> None:
        raise NotImplementedError

    def _wants(self, partition: int, offset: int) -> bool:
        return True

    def _gather(self, limits: BatchLimits) -> None:
        # One message a call: librdkafka's batch call is not safe across a rebalance.
        poll, gathered, now = self._client.kafka.poll, self._gathered, time.monotonic
        size, due = 0, now() + POLL_SECONDS
        while len(gathered) < limits.records and size < limits.bytes:
            left = due - now()
            polled = poll(min(max(left, 0), POLL_SECONDS))
            if polled is None or polled.error():
                self._client.check()
                if polled is not None:
                    self._on_event(polled)
                if self._has_ended():
                    return
            elif self._wants(partition := polled.partition(), offset := polled.offset()):
                if not gathered:
                    due, left = now() + limits.seconds, limits.seconds
                stamp = polled.timestamp()[1]
                gathered.append(
                    Message(polled.value(), offset, partition, polled.key(), polled.headers(), max(stamp, 0) or None)
                )
                size += len(polled)
            if left <= 0 or self._stop.asked:
                return

    def _on_event(self, event: Any) -> None:
        error = event.error()
        if error.code() == KafkaError._PARTITION_EOF:
            self._reached_end(event.partition())
        elif error.fatal() or error.code() in _PERMANENT_ERRORS:
            raise ConnectionFailed(f"Cannot read {self.name}: {reason(error)}")
        else:
            self._client.report_waiting(reason(error))

    def _send_offsets(self) -> None:
        if not self._safe:
            return
        offsets = [TopicPartition(self._client.topic, partition, offset) for partition, offset in self._safe.items()]
        try:
            answers = self._client.kafka.commit(offsets=offsets, asynchronous=False)
        except KafkaException as failure:
            error = failure.args[0]
            if error.fatal() or error.code() in _PERMANENT_ERRORS:
                raise ConnectionFailed(f"Cannot commit the offsets of {self.name}: {reason(error)}") from None
            if error.code() not in _COMMIT_CAN_WAIT:
                self._client.report_waiting(f"offsets are not committed yet. {reason(error)}")
        else:
            self._safe = {answer.partition: self._safe[answer.partition] for answer in answers if answer.error}


class GroupInput(_TopicInput):
    """The partitions that the group gives this process. With `until_end`, only until it has caught up on them."""

    def __init__(self, client: Client, stop: StopRequest, until_end: bool) -> None:
        super().__init__(client, stop)
        self._until_end = until_end
        self._behind: set[int] | None = None  # None while the group is deciding
        self._not_before = 0.0
        self._client.partitions(stop.cancel_if_asked)

    def batches(self, limits: BatchLimits) -> Iterator[list[Message]]:
        # Not before, since a process that then fails to open its outputs would have stopped the group for nothing.
        self._client.kafka.subscribe([self.topic], self._assigned, self._revoked, self._lost)
        return super().batches(limits)

    def _has_ended(self) -> bool:
        return self._until_end and self._behind == set() and time.monotonic() >= self._not_before

    def _reached_end(self, partition: int) -> None:
        if self._behind:
            self._behind.discard(partition)

    def _assigned(self, _consumer: object, partitions: list[TopicPartition]) -> None:
        self._behind = (self._behind or set()) | {each.partition for each in partitions}
        # In a cooperative rebalance, a new member gets nothing in the first round and its share in the second.
        self._not_before = 0 if partitions else time.monotonic() + _ASK_SECONDS
        if partitions:
            self._client.say(f"Reading partitions {', '.join(map(str, sorted(self._behind)))} of {self.topic}.")

    def _revoked(self, consumer: object, partitions: list[TopicPartition]) -> None:
        self._send_offsets()
        self._lost(consumer, partitions)

    def _lost(self, _consumer: object, partitions: list[TopicPartition]) -> None:
        """Nothing of the batch being gathered has been sent, so the next owner reads it without a repeat."""
        gone = {each.partition for each in partitions}
        self._gathered[:] = [each for each in self._gathered if each.partition not in gone]
        self._safe = {partition: offset for partition, offset in self._safe.items() if partition not in gone}
        self._behind = (self._behind or set()) - gone or None


class RangeInput(_TopicInput):
    """Up to the end that the topic had at the start. It joins no group, so it starts no rebalance.

    It starts at the group's committed offsets, or else at the `last` messages.
    """

    def __init__(
        self, client: Client, stop: StopRequest, keep_waiting: Callable[[], None], last: int | None = None
    ) -> None:
        super().__init__(client, stop)
        topic, found = client.topic, client.partitions(keep_waiting)
        try:
            spans = {
                partition: range(*client.kafka.get_watermark_offsets(TopicPartition(topic, partition), _ASK_SECONDS))
                for partition in found
            }
            starts = self._committed(spans) if last is None else _newest(spans, last)
        except (KafkaException, TypeError) as error:
            raise ConnectionFailed(f"Cannot read the offsets of {self.name}: {reason(error)}") from None
        self._ends = {partition: span.stop for partition, span in spans.items() if starts[partition] < span.stop}
        client.kafka.assign([TopicPartition(topic, partition, starts[partition]) for partition in self._ends])

    def commit(self) -> None:
        """Nothing would take the offsets along later, and a message that came again would be sent on again."""
        super().commit()
        if self._safe:
            raise ConnectionFailed(f"Cannot commit the offsets of {self.name}. Is another program using the group?")

    def _committed(self, spans: dict[int, range]) -> dict[int, int]:
        asked = [TopicPartition(self._client.topic, partition) for partition in spans]
        found = {each.partition: each.offset for each in self._client.kafka.committed(asked, _ASK_SECONDS)}
        # An offset outside the topic has expired, or is from before the topic was made anew.
        return {p: found[p] if span.start <= found[p] <= span.stop else span.start for p, span in spans.items()}

    def _has_ended(self) -> bool:
        return not self._ends

    def _reached_end(self, partition: int) -> None:
        if self._ends.pop(partition, None) is not None:
            self._client.kafka.pause([TopicPartition(self._client.topic, partition)])

    def _wants(self, partition: int, offset: int) -> bool:
        # Compaction and transactions leave gaps, so the last offset may never come.
        end = self._ends.get(partition, 0)
        if offset + 1 >= end:
            self._reached_end(partition)
        return offset < end


def _newest(spans: dict[int, range], count: int) -> dict[int, int]:
    """Where to start for about `count` messages. What a short partition lacks, the longer ones make up."""
    starts = {}
    for done, (partition, span) in enumerate(sorted(spans.items(), key=lambda item: len(item[1]))):
        share = min(len(span), count // (len(spans) - done))
        starts[partition], count = span.stop - share, count - share
    return starts
