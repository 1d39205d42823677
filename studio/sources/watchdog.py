"""Deadlines on our side, so that a server that has stopped answering cannot hang a job."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from studio.errors import QueryFailed
from studio.job import PATIENCE, Job, in_background
from studio.sources.source import TimedOut

T = TypeVar("T")
_RETRY_STOP = 0.25


class Unresponsive(QueryFailed):
    """The driver is still waiting, so its connection must not be used again."""

    def __init__(self) -> None:
        super().__init__("The database stopped answering. Check the server, then run again.", own_fault=False)


class Watchdog:
    """Runs each call to a driver in a thread that can be left behind."""

    def __init__(self, job: Job, timeout: float) -> None:
        self._job, self._timeout = job, timeout
        self._alarms: set[threading.Event] = set()

    def call(self, work: Callable[[], T], seconds: float, stop: Callable[[], object] | None = None) -> T:
        """After `seconds`, or when interrupted, `stop` asks the server to end the work. Without one, it is left."""
        alarm, ended = threading.Event(), threading.Event()
        self._alarms.add(alarm)
        try:
            with self._job.stopped_by(alarm.set):
                answer = in_background(work, ended.set, alarm.set)
                try:
                    overdue = not alarm.wait(min(seconds, threading.TIMEOUT_MAX))
                finally:
                    stopped = ended.is_set() or (stop is not None and _stopped(stop, ended))
        finally:
            self._alarms.discard(alarm)
        if not stopped:
            raise Unresponsive
        if overdue:
            raise TimedOut(self._timeout)
        return answer.result()

    def interrupt(self) -> None:
        for alarm in list(self._alarms):
            alarm.set()


def briefly(work: Callable[[], object]) -> None:
    """For closing, which is worth neither a long wait nor an error."""
    with suppress(TimeoutError):
        in_background(work).exception(PATIENCE)


def _stopped(stop: Callable[[], object], ended: threading.Event) -> bool:
    given_up = threading.Event()

    def insist() -> None:
        # A stop that arrives before its statement does nothing, so it is repeated.
        while not ended.is_set() and not given_up.is_set():
            with suppress(Exception):
                stop()
            ended.wait(_RETRY_STOP)

    try:
        # Wait, so that a late stop cannot hit the next statement.
        in_background(insist).result(PATIENCE)
    except TimeoutError:
        return False
    finally:
        given_up.set()
    return True
