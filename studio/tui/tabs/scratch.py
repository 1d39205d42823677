"""Try a query, see its value, and keep it as a rule."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static, TextArea

from studio.contract import Rule, wording
from studio.contract.measures import Query
from studio.errors import StudioError
from studio.sources import Job, Source
from studio.tui.actions.connecting import with_source
from studio.tui.tabs import Tab
from studio.tui.text import paint, prose
from studio.verify import Measurement, MeasurementKey
from studio.verify.run import measure
from studio.verify.scratch import rule_that_passes

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_START = "SELECT COUNT(*) FROM {object} WHERE "


class View(Tab):
    DEFAULT_CSS = """
    #scratch-query { height: 1fr; margin: 0 1; }
    #scratch-value { height: auto; max-height: 3; padding: 0 1; }
    """
    BINDINGS = [Binding("ctrl+r", "try(False)"), Binding("ctrl+t", "try(True)")]

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.editor = TextArea(_START, compact=True, id="scratch-query")
        self.editor.cursor_blink = False
        self.value = Static(id="scratch-value")
        self._tried: Rule | None = None

    def compose(self) -> ComposeResult:
        yield self.editor
        yield self.value

    def on_mount(self) -> None:
        self.editor.move_cursor(self.editor.document.end)

    @property
    def target(self) -> Widget:
        return self.editor

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("^r", "run"), ("^t", "keep as a rule")]

    def show(self) -> None:
        opened, rule = self.studio.opened, self._rule()
        seen = self._seen(rule) if rule and rule == self._tried else None
        if opened is None or rule is None:
            self.value.update(prose("Choose a table with a contract in pane `1`.", "muted"))
        elif seen is None:
            self.value.update(prose(f"`{{object}}` is {rule.table}. Press `^r` to run the query.", "muted"))
        elif seen.value is None:
            self.value.update(prose(f"! {seen.error or seen.skipped}", "error"))
        else:
            value = paint(f"= {wording.number(seen.value, 6)}", "bold success")
            self.value.update(value + prose("   Press `^t` to keep it as a rule.", "muted"))

    def on_text_area_changed(self) -> None:
        self.show()

    def action_try(self, keep: bool) -> None:
        self.studio.attempt(lambda: self._try(keep))

    def _rule(self) -> Rule | None:
        opened, table = self.studio.opened, self.studio.table
        return (
            Rule(table, Query(self.editor.text.strip(), None, opened.contract.dialect), unit="")
            if opened and table
            else None
        )

    def _seen(self, rule: Rule) -> Measurement | None:
        return self.studio.workspace.kept_for(self.studio.need_contract()).measurements.get(MeasurementKey.of(rule))

    def _try(self, keep: bool) -> None:
        app, opened, rule = self.studio, self.studio.need_contract(), self._rule()
        if rule is None:
            raise StudioError("This contract has no table to query.")
        contract, options = opened.editable, app.workspace.run_options()

        def measured() -> None:
            self._tried, seen = rule, self._seen(rule)
            if keep and seen and seen.value is not None and math.isfinite(seen.value):
                opened.keep(kept := rule_that_passes(contract, rule, seen))
                app.changed()
                app.main.go_to_rule(opened, kept)
                app.main.focus_pane("rules")
                app.say(
                    f"Kept, with the limit {wording.limit(kept.threshold, '')}. Press `enter` to describe it.",
                    "success",
                )
            self.show()

        def run(source: Source) -> None:
            kept = app.workspace.kept_for(opened)

            def work(job: Job) -> dict[MeasurementKey, Measurement]:
                return measure(contract, [rule], source, options, job)

            def arrived(found: dict[MeasurementKey, Measurement]) -> None:
                kept.update(found)
                measured()

            app.jobs.start("scratch", "Running the query", work, arrived)

        if keep and rule == self._tried and self._seen(rule):
            measured()
        else:
            with_source(app, opened, run)
