"""A rule's result, shown while its form is still being filled in."""

from collections.abc import Callable

from rich.text import Text

from studio.contract import Rule, Table
from studio.errors import StudioError
from studio.tui.text import outcome_label, prose
from studio.workspace import OpenContract, Workspace
from studio.workspace.runs import RunRequest, start_runs

_JOB = "preview"


class Preview:
    def __init__(self, workspace: Workspace, opened: OpenContract, table: Table) -> None:
        self._workspace, self._opened, self._table = workspace, opened, table

    def show(self, rule: Rule, asked: bool, write: Callable[[Text], object]) -> None:
        """A new threshold is judged on what was measured already. Unless `asked`, only a cheap query runs."""
        workspace, opened = self._workspace, self._opened
        source, cache = workspace.source_for(opened), workspace.cache_for(opened)

        def show_result(_: object = None) -> None:
            if result := cache.result(opened.contract, rule):
                write(Text.assemble(outcome_label(result.outcome), "  ", prose(result.message)))
            else:
                write(prose("This run does not measure such a rule.", "muted"))

        def failed(error: StudioError) -> None:
            write(prose(f"✗ {error}", "error"))

        self.stop()
        if cache.get(rule) and not asked:
            show_result()
        elif source is None:
            advice = "With a database, the result shows here as you type. Connect with `c`, after this form."
            write(prose(advice, "muted"))
        elif asked or not (why := workspace.reason_to_ask(opened, self._table.physical_name)):
            write(prose("⋯ Trying it…", "muted"))
            start_runs(workspace, _JOB, None, [RunRequest(opened, [rule], source)], show_result, failed)
        else:
            write(prose(f"{why}, so nothing runs unasked. Press `^r` to try the rule.", "muted"))

    def stop(self) -> None:
        self._workspace.jobs.cancel(_JOB)
