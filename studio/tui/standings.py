"""Each open contract's branch and called-for version, kept up to date by a worker so that no key waits for git."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from studio.sources import Job
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.compare.comparison import Comparison
    from studio.contract import Contract
    from studio.tui.app import StudioApp
    from studio.workspace.versioning import Standing

# The user may commit or change branch in another terminal.
_SECONDS_TRUSTED = 10


@dataclass
class _Known:
    first_text: str | None
    standing: Standing | None = None
    asked_at: float = 0


class Standings:
    def __init__(self, studio: StudioApp, on_change: Callable[[], object]) -> None:
        self._studio, self._on_change = studio, on_change
        self._known: dict[OpenContract, _Known] = {}
        self._working = False
        self._judged: tuple[object, Standing, Comparison] | None = None

    def latest(self, opened: OpenContract) -> Standing | None:
        """It may be of a slightly older text. One worker at a time catches up."""
        known = self._of(opened)
        behind = known.standing is None or known.standing.comparison.new is not opened.contract
        if not self._working and (behind or time.monotonic() - known.asked_at > _SECONDS_TRUSTED):
            self.refresh(opened)
        return known.standing

    def refresh(self, opened: OpenContract, then: Callable[[Standing], object] | None = None) -> None:
        """Ask git and compare now."""
        known, contract = self._of(opened), opened.contract

        def work(_: Job) -> Standing:
            return self.find(opened, contract)

        def done(standing: Standing) -> None:
            known.standing, known.asked_at = standing, time.monotonic()
            if then:
                then(standing)
            else:
                self._working = False
            self._on_change()

        self._working = self._working or then is None
        self._studio.jobs.start("standing now" if then else "standing", None, work, done)

    def find(self, opened: OpenContract, contract: Contract) -> Standing:
        """For a worker: where the contract would stand with this text."""
        from studio.workspace.versioning import find_standing

        known = self._of(opened)
        return find_standing(contract, known.first_text, known.standing)

    def on_kept_data(self, opened: OpenContract, standing: Standing) -> Comparison:
        """A stricter rule that was seen to fail is a major change. A filtered run says nothing of the table."""
        from studio.compare.on_data import held_against

        options, kept = self._studio.workspace.options, self._studio.workspace.kept_for(opened)
        state = id(standing), kept, kept.changes
        if self._judged is None or self._judged[0] != state:
            measured = {} if options.where or options.tables else kept.measurements
            self._judged = state, standing, held_against(standing.comparison, measured)
        return self._judged[2]

    def _of(self, opened: OpenContract) -> _Known:
        return self._known.setdefault(opened, _Known(opened.saved_text))
