"""Graceful shutdown on a signal: finish the current batch, but give up on an output that is down."""

import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from studio.errors import Cancelled, StudioError
from studio.temporary_folders import ENDING_SIGNALS

# Shorter than the 10 s after which Docker kills.
GRACE_SECONDS = 8.0
_WAKE_SECONDS = 0.2


class StopRequest:
    def __init__(self) -> None:
        self.asked = False
        self._deadline = float("inf")
        self._blocked_on: str | None = None

    def ask(self, *_: object) -> None:
        """A second request ends the grace."""
        self._deadline = time.monotonic() + (0 if self.asked else GRACE_SECONDS)
        self.asked = True

    def cancel_if_asked(self) -> None:
        if self.asked:
            raise Cancelled

    def give_up_if_overdue(self, output: str) -> None:
        if time.monotonic() >= self._deadline:
            raise StudioError(f"Stopped while waiting for {output}. The last batch was not committed.")

    @contextmanager
    def blocking_on(self, name: str) -> Iterator[None]:
        """Around a system call that may never return, such as a write to a pipe that nobody reads."""
        self._blocked_on = name
        try:
            yield
        finally:
            self._blocked_on = None

    def interrupt_if_overdue(self, *_: object) -> None:
        """As a signal's handler. Python resumes an interrupted system call, unless the handler raises."""
        if time.monotonic() < self._deadline:
            return
        if not select.select([], [2], [], 0)[1]:
            os._exit(2)  # nobody reads standard error either, so even saying why would block
        if self._blocked_on:
            name, self._blocked_on = self._blocked_on, None
            self.give_up_if_overdue(name)


@contextmanager
def stop_on_signals() -> Iterator[StopRequest]:
    stop = StopRequest()

    def ask(*_: object) -> None:
        if not stop.asked and hasattr(signal, "setitimer"):
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, stop.interrupt_if_overdue))
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _WAKE_SECONDS, _WAKE_SECONDS)
        stop.ask()

    with ExitStack() as undo:
        for number in (signal.SIGINT, *ENDING_SIGNALS):
            # Under `nohup`, the stream outlives its terminal.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, ask))
        yield stop
