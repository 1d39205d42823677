"""A running stream on standard error: one line that is kept up to date, or in a log one every few seconds."""

import os
import sys
import time
from collections.abc import Collection

from studio.cli.terminal import say
from studio.contract import labels, wording
from studio.stream.check.verdicts import Batch
from studio.stream.monitor import Alerts, BrokenRules, StreamStats

_MOST_LISTED = 10


class StreamStatus:
    def __init__(self, every: float | None, shares_terminal: bool, ignored: Collection[str]) -> None:
        self.tally = StreamStats(ignored=ignored)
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
        has_news = self._in_place or self.tally.total.read > self._shown_read
        if has_news and time.monotonic() - self._shown_at >= self._every:
            self._show(self.tally.status())
            self._shown_at, self._shown_read = time.monotonic(), self.tally.total.read

    def _show(self, status: str) -> None:
        if not self._in_place:
            say(status)
            return
        self.clear()
        line = " ".join(wording.printable(status).splitlines())
        sys.stderr.write(line[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 3])
        sys.stderr.flush()

    def sum_up(self, dead_letters: str) -> None:
        tally, total = self.tally, self.tally.total
        share = wording.amount(total.reject_rate, "percent")
        bad = f"{total.rejected:,} quarantined ({share}) in {dead_letters}" if total.rejected else "none quarantined"
        self.say(f"{wording.count(total.read, 'record')} read: {total.read - total.rejected:,} passed, {bad}.")
        for line in broken_lines(tally.broken):
            say(line)
        if tally.missed:
            say("These rules reject no record, and did not always hold:")
        for rule, batches in tally.missed.most_common(_MOST_LISTED):
            result = tally.latest[rule]
            named = f"{result.outcome.label}  {labels.subject(result.rule)}  {labels.describe(result.rule)}"
            say(f"  {named}: in {batches:,} of {tally.batches:,} batches" if tally.batches > 1 else f"  {named}")


def broken_lines(broken: BrokenRules) -> list[str]:
    lines = []
    for rule, records in broken.records.most_common(_MOST_LISTED):
        first = broken.first[rule]
        # Only these have a cause that differs from record to record.
        such_as = ", the first" if records > 1 and first.kind in ("type", "message") else ""
        column = f" on {first.column}" if first.column else ""
        lines.append(f"  ✗ {wording.count(records, 'record')}{column}{such_as}: {first.message}")
    return lines + ([f"  … and {more:,} more"] if (more := len(broken.records) - len(lines)) else [])
