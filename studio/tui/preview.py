"""A rule's result, shown while its form is still being filled in."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text

from studio.contract import Rule, Table
from studio.sources import Job
from studio.tui.actions.verifying import is_cheap
from studio.tui.text import outcome_label, prose
from studio.verify import Measurement, MeasurementKey, judge
from studio.verify.run import measure
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_JOB = "preview"


class Preview:
    def __init__(self, app: StudioApp, opened: OpenContract, table: Table) -> None:
        self._app, self._opened, self._table = app, opened, table

    def show(self, rule: Rule, asked: bool, write: Callable[[Text], object]) -> None:
        """A new threshold is judged on what was measured already. Unless `asked`, only a cheap query runs."""
        workspace, contract = self._app.workspace, self._opened.contract
        source, kept, options = (
            workspace.source_for(self._opened),
            workspace.kept_for(self._opened),
            workspace.run_options(),
        )
        key = MeasurementKey.of(rule)

        def take(job: Job) -> Measurement | None:
            assert source
            return measure(contract, [rule], source, options, job).get(key)

        def judged(seen: Measurement | None) -> None:
            if seen is None:
                write(prose("This run does not measure such a rule.", "muted"))
                return
            result = judge(contract, rule, seen)
            write(Text.assemble(outcome_label(result.outcome), "  ", prose(result.message)))

        def measured(seen: Measurement | None) -> None:
            kept.update({key: seen} if seen else {})
            judged(seen)

        self.stop()
        if key in kept.measurements and not asked:
            judged(kept.measurements[key])
        elif source is None:
            write(
                prose("With a database, the result shows here as you type. Connect with `c`, after this form.", "muted")
            )
        elif asked or is_cheap(self._app, source, self._table.physical_name):
            write(prose("⋯ Trying it…", "muted"))
            self._app.jobs.start(_JOB, None, take, measured, lambda error: write(prose(f"✗ {error}", "error")))
        else:
            why = "Queries here are billed" if source.billed else "This table is large"
            write(prose(f"{why}, so nothing runs unasked. Press `^r` to try the rule.", "muted"))

    def stop(self) -> None:
        self._app.jobs.cancel(_JOB)
