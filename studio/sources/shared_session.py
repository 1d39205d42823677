"""One session for a run of many contracts: one wait to connect. Each contract has its own snapshot."""

from collections.abc import Hashable
from contextlib import ExitStack

from studio.job import Job
from studio.sources.source import Session, Source


class SharedSession(ExitStack):
    """Keeps the last session open, for as long as contracts ask for the same database and schema."""

    def __init__(self, job: Job | None, timeout: float | None) -> None:
        super().__init__()
        self._job, self._timeout = job, timeout
        self._open: tuple[Hashable, Session] | None = None

    @property
    def latest(self) -> Session:
        assert self._open
        return self._open[1]

    def on(self, source: Source, schema: str | None, timezone: str | None = None) -> Session:
        place = source.address, schema or source.schema, timezone
        if self._open is None or self._open[0] != place or source.reads_by_contract or self._open[1].lost:
            self._open = None
            self.close()
            self._open = (
                place,
                self.enter_context(source.session(self._job, schema=schema, timeout=self._timeout, timezone=timezone)),
            )
        return self._open[1]
