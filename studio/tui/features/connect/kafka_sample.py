"""Sampling a Kafka topic's newest messages, to use as the database."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from textual.app import ComposeResult
from textual.widgets import Input, Static

from studio.contract import Contract
from studio.contract.wording import count
from studio.errors import StudioError
from studio.sources import Job
from studio.stream.kafka.settings import kafka_hosts, kafka_settings
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import connect
from studio.tui.text import prose
from studio.tui.widgets.dialog import Dialog, field

if TYPE_CHECKING:
    from studio.stream.kafka.sample import TopicSample

MOST_MESSAGES = 1_000_000


class SampleRequest(NamedTuple):
    topic: str = ""
    brokers: str = ""
    properties: Path | None = None
    messages: int = 10_000
    named_by: str = ""  # the contract that the brokers were filled in from


def first_request(contract: Contract | None, table: str | None, last: SampleRequest | None) -> SampleRequest:
    """The last request's settings may hold a password, so they are never offered beside another host."""
    if contract is None or not (hosts := kafka_hosts(contract)):
        return last or SampleRequest()
    if last and last.brokers in hosts.values():
        return last._replace(topic=table or last.topic)
    return SampleRequest(table or "", next(iter(hosts.values())), named_by=contract.name)


class SampleDialog(Dialog[SampleRequest]):
    BINDINGS = keys.FORM

    def __init__(self, request: SampleRequest, failure: StudioError | None = None) -> None:
        super().__init__("Sample a Kafka topic", ("enter", "connect"), ("tab", "next field"))
        self._failure, self._named_by = failure, request.named_by
        self._topic = Input(request.topic, compact=True)
        self._brokers = Input(request.brokers, "host:9092", compact=True)
        self._properties = Input(str(request.properties or ""), "a properties file, for SASL or TLS", compact=True)
        self._messages = Input(f"{request.messages:,}", compact=True)

    def body(self) -> ComposeResult:
        yield Static(prose("Reads the newest messages. No consumer group's offsets move.", "muted"))
        if self._named_by:
            # In full, since the field may be too short to show all that enter would connect to.
            yield Static(prose(f"{self._named_by} names the host `{self._brokers.value}`. Check it first.", "warning"))
        yield field("Topic", self._topic)
        yield field("Brokers", self._brokers, tight=True)
        yield field("Settings", self._properties, tight=True)
        yield field("Messages", self._messages, tight=True)

    def on_mount(self) -> None:
        if self._failure:
            self.show_error(self._failure)
        self.set_focus(self._topic)

    def submit(self) -> None:
        topic, brokers, properties = (each.value.strip() for each in (self._topic, self._brokers, self._properties))
        messages = self._messages.value.strip().replace(",", "")
        if not topic:
            raise StudioError("Type the topic's name.")
        if not brokers and not properties:
            raise StudioError("Type the brokers, as host:port, or the path of a properties file that names them.")
        if not (messages.isdecimal() and len(messages) < 10 and 0 < int(messages) <= MOST_MESSAGES):
            raise StudioError(f"Type a number of messages from 1 to {MOST_MESSAGES:,}.")
        self.answer(SampleRequest(topic, brokers, Path(properties).expanduser() if properties else None, int(messages)))


_LAST: WeakKeyDictionary[StudioApp, SampleRequest] = WeakKeyDictionary()


def sample_topic(app: StudioApp) -> None:
    contract = app.selection.opened.contract if app.selection.opened else None
    _ask(app, first_request(contract, app.selection.table, _LAST.get(app)))


def _ask(app: StudioApp, request: SampleRequest, failure: StudioError | None = None) -> None:
    app.ask(SampleDialog(request, failure), lambda answer: _sample(app, answer))


def _sample(app: StudioApp, request: SampleRequest) -> None:
    def work(job: Job) -> TopicSample:
        from studio.stream.kafka.sample import sample_topic  # loads confluent_kafka

        return sample_topic(request.topic, kafka_settings(request.properties, request.brokers), request.messages, job)

    def sampled(sample: TopicSample) -> None:
        _LAST[app] = request._replace(brokers=sample.brokers)
        left_out = f", and left out {sample.unreadable:,} with no JSON object" if sample.unreadable else ""
        advice = "`r` verifies." if app.selection.opened else "`d` drafts."
        message = f"Sampled {count(sample.records, 'message')}{left_out}. {advice}"
        connect(app, sample, lambda _: app.say(message, "warning" if left_out else "success"))

    app.jobs.start("connect", f"Sampling {request.topic}", work, sampled, lambda error: _ask(app, request, error))
