"""Every result in the workspace, the worst first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from studio.contract import wording
from studio.tui.tabs import Tab
from studio.tui.text import age, outcome_label, paint, prose
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verify import Report, Result
from studio.verify.results import WORST_FIRST
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

Row = tuple[OpenContract, Result]


class View(Tab):
    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.rows: RowList[Row] = RowList([], _cells)
        self.rows.empty = "Press `r` to verify this table, `v` for one rule, or `R` for everything."

    def compose(self) -> ComposeResult:
        yield self.rows

    @property
    def target(self) -> Widget:
        return self.rows

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("enter", "go to rule"), ("r", "verify")]

    def show(self) -> None:
        workspace = self.studio.workspace
        rows = [(opened, result) for opened in workspace.contracts for result in workspace.results(opened)]
        rows.sort(key=lambda row: WORST_FIRST.index(row[1].outcome))
        longest = max((cell_len(wording.subject(result.rule)) for _, result in rows[:200]), default=1)
        self.rows.columns = [ListColumn(width=9), ListColumn(width=min(longest, 30)), ListColumn()]
        self.rows.show(rows)
        summary = Report(tuple(result for _, result in rows)).summary.rstrip(".")
        self.studio.main.details.border_subtitle = summary if rows else None

    def follow_rule(self) -> None:
        row = self.studio.main.rules.current
        # The view stays on the worst results unless the rule is among them.
        if row and row.result and row.result.outcome != "pass":
            self.rows.move_to(self.rows.find(lambda each: each[1].rule == row.rule) or 0)

    def under_cursor(self) -> Text:
        if self.rows.current is None:
            return Text()
        result = self.rows.current[1]
        owner = f" Owner: {result.owner}." if result.owner else ""
        return Text.assemble(
            prose(result.message), paint(f"{owner} Measured {age(result.measurement.taken_at)}.", "muted")
        )

    def on_descendant_focus(self) -> None:
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        if row := self.rows.current:
            self.studio.main.go_to_rule(row[0], row[1].rule)

    def on_row_list_chosen(self) -> None:
        self.on_row_list_moved()
        self.studio.main.focus_pane("rules")


def _cells(row: Row) -> list[Text]:
    result = row[1]
    said = Text.assemble(paint(f"{wording.describe(result.rule)}: ", "muted"), prose(result.message))
    return [outcome_label(result.outcome), paint(wording.subject(result.rule)), said]
