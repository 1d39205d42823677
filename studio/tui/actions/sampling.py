"""Taking a Kafka topic's newest messages as the database."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from studio.contract.wording import count
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.actions import action
from studio.tui.actions.connecting import connect

if TYPE_CHECKING:
    from studio.stream.sampling import Sampled
    from studio.tui.app import StudioApp
    from studio.tui.screens.sample import SampleRequest

_LAST: WeakKeyDictionary[StudioApp, SampleRequest] = WeakKeyDictionary()


@action("sample_topic", "Q", "Draft", "Sample a Kafka topic")
def sample_topic(app: StudioApp) -> None:
    """To draft from and verify. No consumer group's offsets move."""
    from studio.tui.screens.sample import first_request

    _ask(app, first_request(app.opened.contract if app.opened else None, app.table, _LAST.get(app)))


def _ask(app: StudioApp, request: SampleRequest, failure: StudioError | None = None) -> None:
    from studio.tui.screens.sample import SampleDialog

    app.ask(SampleDialog(request, failure), lambda answer: _sample(app, answer))


def _sample(app: StudioApp, request: SampleRequest) -> None:
    def work(job: Job) -> Sampled:
        from studio.stream.kafka_settings import kafka_settings
        from studio.stream.sampling import sample_topic

        return sample_topic(request.topic, kafka_settings(request.properties, request.brokers), request.messages, job)

    def sampled(sample: Sampled) -> None:
        _LAST[app] = request._replace(brokers=sample.source.brokers)
        left_out = f", and left out {sample.unreadable:,} with no JSON object" if sample.unreadable else ""
        advice = "`r` verifies." if app.opened else "`d` drafts."
        message = f"Sampled {count(sample.records, 'message')}{left_out}. {advice}"
        connect(app, sample.source, lambda _: app.say(message, "warning" if left_out else "success"))

    app.jobs.start("connect", f"Sampling {request.topic}", work, sampled, lambda error: _ask(app, request, error))
