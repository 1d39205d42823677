"""A running stream's statistics: its rates and most broken rules, and alerts on them."""

import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from studio.contract import wording
from studio.errors import StudioError
from studio.stream.check.checker import BatchChecker
from studio.stream.check.verdicts import Batch, Breach
from studio.stream.io.message import Say
from studio.verification import Outcome, Result
from studio.verification.webhook import check_address, post

WINDOW_SECONDS = 60
# On a quiet topic the window reaches further back, so that one record is not a rate.
WINDOW_RECORDS = 100
_RETRY_SECONDS = 30


@dataclass
class BrokenRules:
    """By rule id: how many records broke it, and how the first did."""

    records: Counter[str] = field(default_factory=Counter)
    first: dict[str, Breach] = field(default_factory=dict)

    def add(self, breaches: Iterable[Breach]) -> None:
        for breach in breaches:
            self.records[breach.id] += 1
            self.first.setdefault(breach.id, breach)


@dataclass
class Counts:
    start: float
    read: int = 0
    rejected: int = 0
    broken: Counter[str] = field(default_factory=Counter)

    @property
    def reject_rate(self) -> float:
        """In percent."""
        return 100 * self.rejected / self.read if self.read else 0

    def add(self, read: int, rejected: int, broken: Counter[str]) -> None:
        self.read += read
        self.rejected += rejected
        self.broken.update(broken)


class StreamStats:
    def __init__(self, clock: Callable[[], float] = time.monotonic, ignored: Collection[str] = ()) -> None:
        self.clock, self._ignored = clock, ignored
        self.broken = BrokenRules()
        self.total = Counts(clock())
        self.batches = 0
        # Rules that reject no record: in how many batches each did not hold, and its latest result there.
        self.missed: Counter[str] = Counter()
        self.latest: dict[str, Result] = {}
        self._seconds: deque[Counts] = deque()

    def add(self, batch: Batch) -> list[Result]:
        """Returns the results of the rules that fail for the first time."""
        now, read = self.clock(), len(batch.valid) + len(batch.rejected)
        breaches = [breach for rejected in batch.rejected for breach in rejected.breaches]
        broken = Counter(breach.id for breach in breaches)
        self.broken.add(breaches)
        if not self._seconds or now - self._seconds[-1].start >= 1:
            self._seconds.append(Counts(now))
            self._forget_old()
        for counts in (self.total, self._seconds[-1]):
            counts.add(read, len(batch.rejected), broken)
        self.batches += 1
        notable = (each for each in batch.report.results if each.outcome not in (Outcome.PASS, Outcome.SKIPPED))
        missed = {each.id: each for each in notable if each.id not in broken and each.id not in self._ignored}
        new = [each for each in missed.values() if each.id not in self.missed]
        self.missed.update(missed.keys())
        self.latest |= missed
        return new

    @property
    def recent(self) -> Counts:
        self._forget_old()
        window = Counts(self.clock())
        for second in self._seconds:
            window.add(second.read, second.rejected, second.broken)
        return window

    def status(self) -> str:
        now, total, recent = self.clock(), self.total, self.recent
        seconds = min(max(now - total.start, 0.001), 10)
        rate = sum(second.read for second in self._seconds if now - second.start < 10) / seconds
        parts = [f"{total.read:,} read", f"{wording.number(rate if rate < 100 else round(rate), 2)}/s"]
        parts.append(f"{total.rejected:,} rejected ({wording.amount(recent.reject_rate, 'percent', 2)} lately)")
        return "  ".join([*parts, most_broken(recent.broken)]).rstrip()

    def _forget_old(self) -> None:
        seconds, oldest = self._seconds, self.clock() - WINDOW_SECONDS
        held = sum(second.read for second in seconds)
        while seconds and seconds[0].start < oldest and held - seconds[0].read >= WINDOW_RECORDS:
            held -= seconds.popleft().read


def most_broken(broken: Counter[str]) -> str:
    return ", ".join(f"{rule} ×{count:,}" for rule, count in broken.most_common(3))


class Alerts:
    """One alert when the reject rate passes the limit, and one when it has been back within it for a minute.

    They are sent from another thread, so a slow webhook never holds up the stream.
    """

    def __init__(self, send: Say, limit: float, subject: str, owner: str | None, say: Say) -> None:
        self._send, self._limit, self._subject, self._owner, self._say = send, limit, subject, owner, say
        self._last_over: float | None = None
        self._unsent: deque[str] = deque(maxlen=2)
        self._sending: Future[None] | None = None
        self._next_try = -float("inf")
        self._thread = ThreadPoolExecutor(1)

    def consider(self, tally: StreamStats) -> None:
        recent, now = tally.recent, tally.clock()
        rate, limit = (wording.amount(each, "percent") for each in (recent.reject_rate, self._limit))
        if recent.reject_rate > self._limit:
            if self._last_over is None:
                counted = f"{recent.rejected:,} of the last {wording.count(recent.read, 'record')} rejected ({rate})"
                owner = f" Owner: {self._owner}." if self._owner else ""
                broken = f"Most broken: {most_broken(recent.broken)}."
                self._unsent.append(f"✗ {self._subject}: {counted}; the limit is {limit}. {broken}{owner}")
            self._last_over = now
        elif self._last_over is not None and now - self._last_over >= WINDOW_SECONDS:
            self._last_over = None
            self._unsent.append(f"✓ {self._subject}: the reject rate is back to {rate}; the limit is {limit}.")
        if self._unsent and now >= self._next_try and (self._sending is None or self._sending.done()):
            self._sending = self._thread.submit(self._deliver, now)

    def close(self) -> None:
        """What is still unsent gets one last try."""
        self._thread.submit(self._deliver, 0)
        self._thread.shutdown()

    def _deliver(self, now: float) -> None:
        while self._unsent:
            text = self._unsent.popleft()
            try:
                self._send(text)
            except StudioError as error:
                self._unsent.appendleft(text)
                self._next_try = now + _RETRY_SECONDS
                self._say(str(error))
                return


def alerts_to(webhook: str, limit: float, checker: BatchChecker, say: Say) -> Alerts:
    check_address(webhook)
    contract = checker.contract
    subject = f"{contract.name} {contract.version} ({checker.table.physical_name})"
    return Alerts(partial(post, webhook), limit, subject, contract.owner, say)
