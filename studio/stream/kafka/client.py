"""The Kafka client that consumers and producers share: setup, error handling and waiting for brokers."""

import logging
import re
import time
from collections.abc import Callable
from typing import Any

from studio.errors import ConnectionFailed
from studio.sources.adapters import missing_driver
from studio.stream.io.message import Say
from studio.stream.kafka.settings import KafkaSettings

# The other modules take these names from here, so that a missing driver is always explained.
try:
    from confluent_kafka import Consumer, Producer
    from confluent_kafka import KafkaError as KafkaError
    from confluent_kafka import KafkaException as KafkaException
    from confluent_kafka import TopicPartition as TopicPartition
except ImportError:
    raise missing_driver("confluent-kafka", "stream") from None

POLL_SECONDS = 0.1
_SAY_AGAIN_SECONDS = 30
_NO_SUCH_TOPIC = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC)
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


class Client:
    """A client for one topic. `kafka` is a consumer in `group`, or a producer if there is no group."""

    def __init__(self, topic: str, settings: KafkaSettings, say: Say, group: str | None = None) -> None:
        # A consumer would take a name that starts with ^ for a pattern.
        if not _TOPIC_NAME.fullmatch(topic):
            raise ConnectionFailed(f"`{topic}` cannot name a topic: use letters, digits, dots, dashes and underscores.")
        self.topic, self.say = topic, say
        self.trouble = "no answer"
        self.undelivered: KafkaError | None = None
        self._refusal: KafkaError | None = None
        self._started = False
        self._said_at = -float("inf")
        config: dict[str, Any] = {**settings.of("consumer" if group else "producer"), "error_cb": self._on_error}
        self.brokers: str = config["bootstrap.servers"]
        # Errors come through `error_cb`. librdkafka's own log would repeat them, several times a second.
        if "debug" not in config:
            config["logger"] = logging.Logger("librdkafka", logging.CRITICAL + 1)
        try:
            self.kafka: Any = (
                Consumer(config | {"group.id": group})
                if group
                else Producer(config | {"on_delivery": self._on_delivery, "delivery.report.only.error": True})
            )
        except (KafkaException, TypeError, ValueError) as error:
            raise ConnectionFailed(f"Kafka's settings are refused: {reason(error)}") from None

    def partitions(self, keep_waiting: Callable[[], None]) -> list[int]:
        """The topic's partitions, once a broker answers. `keep_waiting` raises to give up."""
        unknown, seconds = 0, 0.5
        while True:
            try:
                found = self.kafka.list_topics(self.topic, timeout=seconds).topics[self.topic]
            except KafkaException:
                seconds = min(2 * seconds, 2)
            else:
                if found.partitions and not found.error:
                    self._started = True
                    return sorted(found.partitions)
                # A topic that a broker creates on first use takes a moment to appear.
                unknown += 1
                if unknown > 10:
                    absent = not found.error or found.error.code() in _NO_SUCH_TOPIC
                    cause = "there is no such topic" if absent else found.error.str()
                    raise ConnectionFailed(f"Cannot use the topic {self.topic} at {self.brokers}: {cause}.")
                time.sleep(POLL_SECONDS)
            self.kafka.poll(0)
            self.check()
            keep_waiting()

    def check(self) -> None:
        """Raises after an error that waiting will not fix."""
        if self._refusal:
            raise ConnectionFailed(f"Cannot use Kafka at {self.brokers}: {reason(self._refusal)}")

    def report_waiting(self, cause: str) -> None:
        if time.monotonic() - self._said_at > _SAY_AGAIN_SECONDS:
            self._said_at = time.monotonic()
            self.say(f"Waiting for the topic {self.topic} at {self.brokers}: {cause}")

    def close(self) -> None:
        if isinstance(self.kafka, Consumer):
            self.kafka.close()
        else:
            # Whatever is still unacknowledged was not committed, and will be read again.
            self.kafka.purge(blocking=False)
            self.kafka.flush(0)

    def _on_delivery(self, error: KafkaError | None, _message: object) -> None:
        self.undelivered = self.undelivered or error

    def _on_error(self, error: KafkaError) -> None:
        # Later on, a refused login is more likely a broker that is restarting than a wrong password.
        wrong_settings = not self._started and error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL)
        if error.fatal() or wrong_settings:
            self._refusal = error
        elif error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.trouble = reason(error)
            self.report_waiting(self.trouble)


def reason(error: BaseException | KafkaError) -> str:
    cause = error.args[0] if isinstance(error, KafkaException) else error
    text = cause.str() if isinstance(cause, KafkaError) else str(cause)
    return re.sub(r"^\S+/(bootstrap|\d+): | \(after \d+ms in state .*", "", text).rstrip(".?") + "."
