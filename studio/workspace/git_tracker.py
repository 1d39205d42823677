"""Each open contract's git state, kept up to date by a worker so that no key waits for git."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from studio.contract import Contract
from studio.workspace.changes import Announce, Change
from studio.workspace.jobs import Jobs
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.open_contract import OpenContract

if TYPE_CHECKING:
    from studio.diff.comparison import ContractDiff
    from studio.workspace.git_state import GitState

# The user may commit or change branch in another terminal.
_SECONDS_TRUSTED = 10


@dataclass
class _Known:
    first_text: str | None
    state: GitState | None = None
    asked_at: float = 0


class GitTracker:
    def __init__(self, jobs: Jobs, announce: Announce) -> None:
        self._jobs, self._announce = jobs, announce
        self._known: dict[OpenContract, _Known] = {}
        self._working = False
        self._judged: tuple[object, GitState, ContractDiff] | None = None

    def latest(self, opened: OpenContract) -> GitState | None:
        """It may be of a slightly older text. One worker at a time catches up."""
        known = self._of(opened)
        behind = known.state is None or known.state.comparison.new is not opened.contract
        if not self._working and (behind or time.monotonic() - known.asked_at > _SECONDS_TRUSTED):
            self.refresh(opened)
        return known.state

    def refresh(self, opened: OpenContract, then: Callable[[GitState], object] | None = None) -> None:
        """Ask git and compare now."""
        known, contract = self._of(opened), opened.contract

        def done(state: GitState) -> None:
            known.state, known.asked_at = state, time.monotonic()
            if then:
                then(state)
            else:
                self._working = False
            self._announce(Change.DETAILS)

        self._working = self._working or then is None
        self._jobs.start("git state now" if then else "git state", None, lambda _: self.find(opened, contract), done)

    def find(self, opened: OpenContract, contract: Contract) -> GitState:
        """For a worker: where the contract would stand with this text."""
        from studio.workspace.git_state import find_git_state  # the diff loads after the first paint

        known = self._of(opened)
        return find_git_state(contract, known.first_text, known.state)

    def measured_diff(self, state: GitState, cache: MeasurementCache | None) -> ContractDiff:
        """Cached, since the header asks on every redraw."""
        inputs = id(state), cache, cache and cache.changes
        if self._judged is None or self._judged[0] != inputs:
            self._judged = inputs, state, state.with_measurements(cache)
        return self._judged[2]

    def _of(self, opened: OpenContract) -> _Known:
        return self._known.setdefault(opened, _Known(opened.saved_text))
