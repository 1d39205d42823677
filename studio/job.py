"""A background job: progress reports and cancellation."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from studio.errors import Cancelled

Progress = Callable[[str, int, int], None]  # what is being done, steps finished, steps in all (0 when unknown)
T = TypeVar("T")
PATIENCE = 3.0  # seconds for a server to act on a request to stop


class Job:
    def __init__(self, on_progress: Progress | None = None) -> None:
        self._on_progress = on_progress
        self._stops: list[Callable[[], None]] = []
        self._lock = threading.Lock()
        self.cancelled = False

    def progress(self, doing: str, done: int = 0, total: int = 0) -> None:
        if self._on_progress:
            self._on_progress(doing, done, total)

    def cancel(self) -> None:
        """Stop the running statements on the server, and refuse new ones."""
        with self._lock:
            self.cancelled = True
            stops = list(self._stops)
        for stop in stops:
            stop()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    @contextmanager
    def stopped_by(self, stop: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.remove(stop)


def in_background(work: Callable[[], T], *then: Callable[[], None]) -> Future[T]:
    """In a thread that does not keep the process alive."""
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(work())
        except BaseException as error:
            answer.set_exception(error)
        for each in then:
            each()

    threading.Thread(target=run, daemon=True).start()
    return answer
