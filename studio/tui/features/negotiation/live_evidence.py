"""Measuring a negotiation's terms in the background, each only once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from studio.contract import Rule
from studio.errors import StudioError
from studio.negotiation.evidence import Evidence, gather, local_source
from studio.negotiation.session import Negotiation
from studio.negotiation.terms import State, Term
from studio.sources import Job, Source
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import connect
from studio.verification import MeasurementKey
from studio.workspace import OpenContract

_JOB = "evidence"


class LiveEvidence:
    def __init__(
        self, studio: StudioApp, opened: OpenContract, negotiation: Negotiation, on_change: Callable[[], object]
    ) -> None:
        self._studio, self._opened, self._negotiation, self._on_change = studio, opened, negotiation, on_change
        self.evidence = Evidence(negotiation.contract)
        self.running = False
        self.failure: str | None = None
        self.too_large: list[str] = []  # tables that the user must confirm
        self._tables: set[str] = set()
        self._allowed: set[str] = set()
        self._tried: set[MeasurementKey] = set()
        self._waiting: list[Term] = []
        for line in negotiation.lines:
            if line.state is State.OPEN:
                self._want(line.term.example.table)
        if self.source is None:
            self._connect()

    @property
    def source(self) -> Source | None:
        return self._studio.workspace.source_for(self._opened)

    def _connect(self) -> None:
        """Connect to the database that the app was started with, or else the contract's own file."""
        workspace = self._studio.workspace
        if given := workspace.first_source or local_source(self._negotiation.contract, workspace.options.variables):
            self.running, named = True, bool(workspace.first_source)
            connect(self._studio, given, lambda _: self._ended(None), named_by_user=named, failed=self._ended)

    def _ended(self, failure: StudioError | None) -> None:
        self.running, self.failure = False, str(failure) if failure else None
        self.measure_missing()
        self._on_change()

    def measure_missing(self, term: Term | None = None) -> None:
        """Measure the tables with open terms, and those the cursor has visited. `term` may have a new measure."""
        if term:
            self._want(term.example.table)
        if self.running or self.failure or (source := self.source) is None:
            self._waiting += [term] if term and term not in self._waiting else []
            return
        terms = [*self._waiting, *([term] if term else [])]
        tables = {each.example.table for each in terms} - self._allowed
        self.too_large = sorted(name for name in tables if self._studio.workspace.reason_to_ask(self._opened, name))
        self._waiting = [each for each in dict.fromkeys(terms) if each.example.table in self.too_large]
        ready = (each for each in terms if each.example.table not in self.too_large)
        rules = (rule for each in ready for rule in self._negotiation.rules_to_measure(each))
        if missing := [rule for rule in rules if MeasurementKey.of(rule) not in self._tried]:
            self._start(missing, source)

    def remeasure(self, table: str, time_column: str | None = None) -> None:
        """Measure a table again. The user asked, so even a large or billed one is read."""
        self.stop()
        self.failure = None
        self._allowed |= {table, *self.too_large}
        finished = self.evidence.histories.keys() - {table}
        self._tried = {key for key in self._tried if key.table in finished and key in self.evidence.measured}
        self._waiting = [line.term for line in self._negotiation.lines if line.term.example.table in self._tables]
        if time_column:
            self._negotiation.time_columns[table] = time_column
        self.measure_missing()

    def stop(self) -> None:
        self._studio.jobs.cancel(_JOB)
        self.running = False

    def _want(self, table: str) -> None:
        if table not in self._tables:
            self._tables.add(table)
            self._waiting += [line.term for line in self._negotiation.lines if line.term.example.table == table]

    def _start(self, rules: list[Rule], source: Source) -> None:
        jobs, contract, columns = self._studio.jobs, self._negotiation.contract, dict(self._negotiation.time_columns)
        # Terms are about the whole table, whatever filter the main screen has.
        options = replace(self._studio.workspace.run_options(), where=None, metadata_only=False)

        def work(job: Job) -> None:
            for more in gather(contract, rules, source, options, columns, job):
                jobs.send(job, partial(arrived, more))

        def arrived(more: Evidence) -> None:
            self.evidence = self.evidence.joined(more)
            self._on_change()

        self._tried.update(map(MeasurementKey.of, rules))
        self.running = True
        jobs.start(_JOB, "Measuring the terms", work, self._ended, self._ended)
