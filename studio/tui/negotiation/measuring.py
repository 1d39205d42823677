"""Keeping the screen's evidence complete: what is missing is measured, and nothing twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from studio.compare.evidence import Evidence, gather, local_source
from studio.compare.negotiation import Negotiation
from studio.compare.terms import State, Term
from studio.contract import Rule
from studio.errors import StudioError
from studio.sources import Job, Source, open_source
from studio.tui.actions.connecting import connect
from studio.tui.actions.verifying import is_cheap
from studio.verify import MeasurementKey
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_JOB = "evidence"


class Measuring:
    def __init__(
        self, studio: StudioApp, opened: OpenContract, negotiation: Negotiation, on_change: Callable[[], object]
    ) -> None:
        self._studio, self._opened, self._negotiation, self._on_change = studio, opened, negotiation, on_change
        self.evidence = Evidence(negotiation.contract)
        self.running = False
        self.failure: str | None = None
        self.too_large: list[str] = []  # tables that wait for the user's word
        self._time_columns: dict[str, str] = {}
        self._tables: set[str] = set()
        self._allowed: set[str] = set()
        self._tried: set[MeasurementKey] = set()
        self._waiting: list[Term] = []
        for line in negotiation.lines:
            if line.state is State.OPEN:
                self._want(line.term.example.table)

    @property
    def source(self) -> Source | None:
        return self._studio.workspace.source_for(self._opened) or self._unconnected

    @cached_property
    def _unconnected(self) -> Source | None:
        """The database that the app was started with and is still connecting to, or else the contract's own file."""
        if not (named := self._studio.first_source):
            return local_source(self._negotiation.contract, self._studio.workspace.options.variables)
        try:
            return open_source(named)
        except StudioError:
            return None

    def catch_up(self, term: Term | None = None) -> None:
        """For the tables with open terms, and those that the cursor has been on. `term` may have a new measure."""
        if term:
            self._want(term.example.table)
        if self.running or self.failure or (source := self.source) is None:
            self._waiting += [term] if term and term not in self._waiting else []
            return
        terms = [*self._waiting, *([term] if term else [])]
        tables = {each.example.table for each in terms} - self._allowed
        self.too_large = sorted(name for name in tables if not is_cheap(self._studio, source, name))
        self._waiting = [each for each in dict.fromkeys(terms) if each.example.table in self.too_large]
        ready = (each for each in terms if each.example.table not in self.too_large)
        rules = (rule for each in ready for rule in self._negotiation.rules_to_measure(each))
        if missing := [rule for rule in rules if MeasurementKey.of(rule) not in self._tried]:
            self._start(missing, source)

    def afresh(self, table: str, time_column: str | None = None) -> None:
        """The user asked, so even a large or billed table is read."""
        self.stop()
        self.failure = None
        self._allowed |= {table, *self.too_large}
        finished = self.evidence.histories.keys() - {table}
        self._tried = {key for key in self._tried if key.table in finished and key in self.evidence.measured}
        self._waiting = [line.term for line in self._negotiation.lines if line.term.example.table in self._tables]
        if time_column:
            self._time_columns[table] = time_column
        self.catch_up()

    def stop(self) -> None:
        self._studio.jobs.cancel(_JOB)
        self.running = False

    def _want(self, table: str) -> None:
        if table not in self._tables:
            self._tables.add(table)
            self._waiting += [line.term for line in self._negotiation.lines if line.term.example.table == table]

    def _start(self, rules: list[Rule], source: Source) -> None:
        jobs, contract, columns = self._studio.jobs, self._negotiation.contract, dict(self._time_columns)
        # Terms are about the whole table, whatever filter the main screen has.
        options = replace(self._studio.workspace.run_options(), where=None, metadata_only=False)

        def work(job: Job) -> None:
            for more in gather(contract, rules, source, options, columns, job):
                jobs.send(job, partial(arrived, more))

        def arrived(more: Evidence) -> None:
            self.evidence = self.evidence.joined(more)
            self._on_change()

        def ended(failure: StudioError | None) -> None:
            self.running, self.failure = False, str(failure) if failure else None
            if not (failure or self._studio.first_source or self._studio.workspace.source_for(self._opened)):
                connect(self._studio, source, named_by_user=False)
            self.catch_up()
            self._on_change()

        self._tried.update(map(MeasurementKey.of, rules))
        self.running = True
        jobs.start(_JOB, "Measuring the terms", work, ended, ended)
