"""A cache of each open contract's git state, refreshed in the background."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from studio.contract import Contract
from studio.workspace.changes import Announce, ChangeKind
from studio.workspace.jobs import Jobs
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.open_contract import OpenContract

if TYPE_CHECKING:
    from studio.diff.comparison import ContractDiff
    from studio.workspace.git_state import GitState

# The user may commit or change branch in another terminal.
_REFRESH_SECONDS = 10


@dataclass
class _Tracked:
    first_text: str | None
    state: GitState | None = None
    asked_at: float = 0


class GitTracker:
    def __init__(self, jobs: Jobs, announce: Announce) -> None:
        self._jobs, self._announce = jobs, announce
        self._tracked: dict[OpenContract, _Tracked] = {}
        self._working = False
        self._last_diff: tuple[object, GitState, ContractDiff] | None = None

    def latest(self, opened: OpenContract) -> GitState | None:
        """Returns the cached state, and starts one background refresh if it is out of date."""
        tracked = self._entry_for(opened)
        behind = tracked.state is None or tracked.state.comparison.new is not opened.contract
        if not self._working and (behind or time.monotonic() - tracked.asked_at > _REFRESH_SECONDS):
            self.refresh(opened)
        return tracked.state

    def refresh(self, opened: OpenContract, then: Callable[[GitState], object] | None = None) -> None:
        """Run git and the diff in the background."""
        tracked, contract = self._entry_for(opened), opened.contract

        def done(state: GitState) -> None:
            tracked.state, tracked.asked_at = state, time.monotonic()
            if then:
                then(state)
            else:
                self._working = False
            self._announce(ChangeKind.DETAILS)

        self._working = self._working or then is None
        self._jobs.start("git state now" if then else "git state", None, lambda _: self.find(opened, contract), done)

    def find(self, opened: OpenContract, contract: Contract) -> GitState:
        """Returns the state that `opened` would have as `contract`. Call it in a worker."""
        from studio.workspace.git_state import find_git_state  # the diff loads after the first paint

        tracked = self._entry_for(opened)
        return find_git_state(contract, tracked.first_text, tracked.state)

    def measured_diff(self, state: GitState, cache: MeasurementCache | None) -> ContractDiff:
        """Cached, since the header asks on every redraw."""
        inputs = id(state), cache, cache and cache.changes
        if self._last_diff is None or self._last_diff[0] != inputs:
            self._last_diff = inputs, state, state.with_measurements(cache)
        return self._last_diff[2]

    def _entry_for(self, opened: OpenContract) -> _Tracked:
        return self._tracked.setdefault(opened, _Tracked(opened.saved_text))
