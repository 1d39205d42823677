"""Keeping the screen's evidence complete: what is missing is measured, and nothing twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from studio.compare.evidence import Evidence, gather, local_source
from studio.compare.negotiation import Negotiation
from studio.compare.terms import State
from studio.contract import Rule
from studio.errors import StudioError
from studio.sources import Job, Source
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
        self._tables = {line.term.example.table for line in negotiation.lines if line.state is State.OPEN}
        self._allowed: set[str] = set()
        self._tried: set[MeasurementKey] = set()

    @property
    def source(self) -> Source | None:
        workspace = self._studio.workspace
        named = workspace.source_for(self._opened)
        return named or (
            None if self._studio.first_source else local_source(self._negotiation.contract, workspace.options.variables)
        )

    def catch_up(self, table: str) -> None:
        """For the tables with open terms, and those that the cursor has been on."""
        self._tables.add(table)
        if self.running or self.failure:
            return
        terms = dict.fromkeys(line.term for line in self._negotiation.lines if line.term.example.table in self._tables)
        missing = [
            r
            for term in terms
            for r in self._negotiation.rules_to_measure(term)
            if MeasurementKey.of(r) not in self._tried
        ]
        if not missing or (source := self.source) is None:
            return
        tables = {rule.table for rule in missing} - self._allowed
        self.too_large = sorted(name for name in tables if not is_cheap(self._studio, source, name))
        if rules := [rule for rule in missing if rule.table not in self.too_large]:
            self._start(rules, source, table)

    def afresh(self, table: str, time_column: str | None = None) -> None:
        """The user asked, so even a large or billed table is read."""
        self.stop()
        self.failure = None
        self._allowed |= {table, *self.too_large}
        self._tried = {key for key in self._tried if key.table != table and key in self.evidence.measured}
        if time_column:
            self._time_columns[table] = time_column
        self.catch_up(table)

    def stop(self) -> None:
        self._studio.jobs.cancel(_JOB)
        self.running = False

    def _start(self, rules: list[Rule], source: Source, table: str) -> None:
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
            self.catch_up(table)
            self._on_change()

        self._tried.update(map(MeasurementKey.of, rules))
        self.running = True
        jobs.start(_JOB, "Measuring the terms", work, ended, ended)
