"""Being asked to stop: finish the batch in hand, but do not wait for ever for an output that is down."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from studio.errors import Cancelled, StudioError

# Shorter than the 10 s after which Docker kills.
GRACE_SECONDS = 8.0


class Stop:
    def __init__(self) -> None:
        self.asked = False
        self._deadline = float("inf")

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
def stop_on_signals() -> Iterator[Stop]:
    stop = Stop()
    before = {number: signal.signal(number, stop.ask) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
