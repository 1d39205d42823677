"""Background jobs. A worker never touches a widget: it posts a callback to the app's thread."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from studio.errors import Cancelled, StudioError
from studio.sources import Job
from studio.workspace.changes import Announce, ChangeKind

T = TypeVar("T")
Callback = Callable[[], object]


class Jobs:
    """`spawn` runs a function in a new thread, and `post` queues one for the app's thread."""

    def __init__(
        self, spawn: Callable[[Callback], object], post: Callable[[Callback], object], announce: Announce
    ) -> None:
        self._spawn, self._post, self._announce = spawn, post, announce
        self._running: dict[str, Job] = {}
        self._progress: dict[Job, str] = {}

    @property
    def progress(self) -> str | None:
        """The progress message of the newest visible job."""
        return next(reversed(self._progress.values()), None)

    @property
    def idle(self) -> bool:
        return not self._running

    def start(
        self,
        group: str,
        title: str | None,
        work: Callable[[Job], T],
        done: Callable[[T], object],
        failed: Callable[[StudioError], object] | None = None,
    ) -> None:
        """Run `work`, then `done` with its result. A newer job of the group cancels this one and drops its result.

        A job with no title shows no progress, and Escape does not cancel it.
        """
        self.cancel(group)
        job = Job(lambda *progress: self.send(job, partial(self._progressed, job, *progress)))
        self._running[group] = job
        if title:
            self._progress[job] = f"{title}…"
            self._announce(ChangeKind.PROGRESS)

        def finish(call: Callback) -> None:
            self._forget(group)
            call()

        def run() -> None:
            try:
                self.send(job, partial(finish, partial(done, work(job))))
            except Cancelled:
                pass
            except StudioError as error:
                self.send(job, partial(finish, partial(failed or _raise, error)))

        self._spawn(run)

    def send(self, job: Job, call: Callback) -> None:
        """From a worker: run `call` in the app's thread, unless the job has been cancelled by then."""
        self._post(lambda: call() if job in self._running.values() else None)

    def cancel(self, group: str) -> None:
        if job := self._running.get(group):
            self._forget(group)
            # Cancelling talks to the server, which may be far away.
            threading.Thread(target=job.cancel).start()

    def cancel_all(self, *, unseen_too: bool = False) -> bool:
        groups = [group for group, job in self._running.items() if unseen_too or job in self._progress]
        for group in groups:
            self.cancel(group)
        return bool(groups)

    def _forget(self, group: str) -> None:
        if self._progress.pop(self._running.pop(group), None):
            self._announce(ChangeKind.PROGRESS)

    def _progressed(self, job: Job, doing: str, done: int, total: int) -> None:
        if job in self._progress:
            self._progress[job] = f"{doing}…" + (f" {done:,} of {total:,}" if total else "")
            self._announce(ChangeKind.PROGRESS)


def _raise(error: StudioError) -> None:
    raise error
