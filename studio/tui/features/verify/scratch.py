"""The Scratch tab: run a query, and keep it as a rule."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from textual.app import ComposeResult
from textual.widgets import Static, TextArea

from studio.contract import ZERO, Contract, Rule, Threshold, labels, wording
from studio.contract.measures import Query
from studio.contract.write.placement import plain_name
from studio.contract.write.threshold_edits import round_down, round_up
from studio.errors import StudioError
from studio.sources import Source
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import with_source
from studio.tui.main.pane import Tab
from studio.tui.text import paint, prose
from studio.tui.widgets.action_screen import Perform
from studio.verification.measurement import Measurement
from studio.workspace.runs import RunRequest, start_runs
from studio.workspace.workspace import Workspace

_START = "SELECT COUNT(*) FROM {object} WHERE "
_ROOM = 0.2


class ScratchTab(Tab):
    DEFAULT_CSS = """
    #scratch-query { height: 1fr; margin: 0 1; }
    #scratch-value { height: auto; max-height: 3; padding: 0 1; }
    """
    BINDINGS = keys.SCRATCH_TAB
    hints = [("^r", "run"), ("^t", "keep as a rule")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.editor = TextArea(_START, compact=True, id="scratch-query")
        self.target = self.editor
        self.editor.cursor_blink = False
        self.value = Static(id="scratch-value")
        self._tried: Rule | None = None

    def compose(self) -> ComposeResult:
        yield self.editor
        yield self.value

    def on_mount(self) -> None:
        self.editor.move_cursor(self.editor.document.end)

    def show(self) -> None:
        opened, rule = self.selection.opened, self._rule()
        seen = self.selection.cache.get(rule) if rule and rule == self._tried else None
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
        rule = self._rule()
        if keep and rule and rule == self._tried and self.selection.cache.get(rule):
            self.post_message(Perform("verify.scratch.keep_query", rule))
        else:
            self.post_message(Perform("verify.scratch.run_query", rule, keep, self._ran))

    def _ran(self, rule: Rule) -> None:
        self._tried = rule
        self.show()

    def _rule(self) -> Rule | None:
        opened, table = self.selection.opened, self.selection.table
        if not (opened and table):
            return None
        return Rule(table, Query(self.editor.text.strip(), None, opened.contract.dialect), unit="")


def run_query(app: StudioApp, rule: Rule | None, keep: bool, ran: Callable[[Rule], object]) -> None:
    opened = app.selection.need_contract()
    if rule is None or not opened.editable.tables:
        raise StudioError("This contract has no table to query.")

    def done(_: object) -> None:
        ran(rule)
        if keep:
            keep_query(app, rule)

    def run(source: Source) -> None:
        start_runs(app.workspace, "scratch", "Running the query", [RunRequest(opened, [rule], source)], done)

    with_source(app, opened, run)


def keep_query(app: StudioApp, rule: Rule) -> None:
    opened = app.selection.need_contract()
    seen = app.selection.cache.get(rule)
    if seen and seen.value is not None and math.isfinite(seen.value):
        opened.keep(kept := rule_that_passes(opened.editable, rule, seen))
        app.selection.go_to_rule(opened, kept)
        app.main.focus_pane("rules")
        app.say(f"Kept, with the limit {labels.limit(kept.threshold, '')}. Press `enter` to describe it.", "success")


def rule_that_passes(contract: Contract, tried: Rule, seen: Measurement) -> Rule:
    """The rule, with a threshold that its value meets: zero or a ceiling for bad rows, and else a round band."""
    value = seen.value or 0
    if isinstance(seen.value, bool):
        threshold = Threshold("mustBe", seen.value)
    elif value == 0:
        threshold = ZERO
    elif seen.bad_rows is not None:
        threshold = Threshold("mustBeLessOrEqualTo", round_up(value))
    else:
        threshold = Threshold(
            "mustBeBetween", round_down(value - abs(value) * _ROOM), round_up(value + abs(value) * _ROOM)
        )
    taken = {rule.id for rule in contract.rules}
    ids = (f"{plain_name(tried.table)}_query_{number}" for number in count(1))
    return replace(tried, threshold=threshold, id=next(each for each in ids if each not in taken))
