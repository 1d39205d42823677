"""A running stream on standard error: one line that is kept up to date, or in a log one every few seconds."""

import os
import sys
import time
from collections import Counter

from studio.cli.terminal import say
from studio.contract import wording
from studio.stream import Batch
from studio.stream.watching import Alerts, Tally

_MOST_LISTED = 10


class StreamStatus:
    def __init__(self, every: float | None, shares_terminal: bool) -> None:
        self.tally = Tally()
        self.alerts: Alerts | None = None
        self._in_place = sys.stderr.isatty() and not shares_terminal
        self._every = every or (0.5 if self._in_place else 10)
        self._shown_at, self._shown_read = time.monotonic(), 0

    def say(self, message: str) -> None:
        self.clear()
        say(message)

    def clear(self) -> None:
        if self._in_place:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()

    def watch(self, batch: Batch | None) -> None:
        for result in self.tally.add(batch) if batch else ():
            self.say(f"In a batch: {result}")
        if self.alerts:
            self.alerts.consider(self.tally)
        if time.monotonic() - self._shown_at >= self._every:
            if self._in_place:
                self.clear()
                line = " ".join(wording.printable(self.tally.status()).splitlines())
                sys.stderr.write(line[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 3])
                sys.stderr.flush()
            elif self.tally.total.read > self._shown_read:
                say(self.tally.status())
            self._shown_at, self._shown_read = time.monotonic(), self.tally.total.read

    def sum_up(self, dead_letters: str) -> None:
        tally, total = self.tally, self.tally.total
        share = wording.amount(total.reject_rate, "percent")
        bad = f"{total.rejected:,} quarantined ({share}) in {dead_letters}" if total.rejected else "none quarantined"
        self.say(f"{wording.count(total.read, 'record')} read: {total.read - total.rejected:,} passed, {bad}.")
        for line in broken_lines(total.broken):
            say(line)
        for rule, batches in tally.missed.most_common(_MOST_LISTED):
            of_all = f"{batches:,} of {tally.batches:,} batch{'es' * (tally.batches != 1)}"
            say(f"  {tally.latest[rule].outcome.label} {rule}: in {of_all}, rejecting no record")


def broken_lines(broken: Counter[str]) -> list[str]:
    lines = [f"  ✗ {rule}: {wording.count(records, 'record')}" for rule, records in broken.most_common(_MOST_LISTED)]
    return lines + ([f"  … and {len(broken) - len(lines):,} more"] if len(broken) > len(lines) else [])
