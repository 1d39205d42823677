"""Columns against quality dimensions: what is checked, how it fares, and the gaps."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget

from studio.contract import Rule, wording
from studio.contract.measures import Field
from studio.tui.tabs import Tab
from studio.tui.text import OUTCOME_ROLES, paint, prose
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verify.coverage import DIMENSIONS, coverage_grid, starting_rule
from studio.verify.results import SIGNS, worst

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

Row = tuple[str, Field | None, dict[str, list[Rule]]]
_ALL = "all rules"
_SHORT = ("complete", "unique", "conform", "accurate", "consist", "timely", "coverage")


class View(Tab):
    BINDINGS = [Binding("left", "step(-1)"), Binding("right", "step(1)")]

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.rows: RowList[Row] = RowList([], self._cells)
        self.rows.empty = "Choose a table with a contract in pane `1`."
        self.dimension = 0

    def compose(self) -> ComposeResult:
        yield self.rows

    @property
    def target(self) -> Widget:
        return self.rows

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("←→↑↓", "choose"), ("enter", "add a rule for a gap")]

    def show(self) -> None:
        opened = self.studio.opened
        table = opened.contract.table(self.studio.table or "") if opened else None
        grid = coverage_grid(opened.contract, table) if opened and table else {}
        rows: list[Row] = [(str(field or "(table)"), field, cells) for field, cells in grid.items()]
        totals = {name: list({id(r): r for _, _, c in rows for r in c[name]}.values()) for name in DIMENSIONS}
        self.rows.show([(_ALL, None, totals), *rows] if rows else [])
        self.on_resize()

    def on_resize(self) -> None:
        titles = DIMENSIONS if self.size.width >= 110 else _SHORT
        self._name_width = max(min(self.size.width - 3 - sum(len(title) + 1 for title in titles), 24), 8)
        self.rows.columns = [ListColumn("COLUMN", self._name_width), *(ListColumn(t, len(t)) for t in titles)]

    def under_cursor(self) -> Text:
        if (row := self.rows.current) is None:
            return Text()
        dimension = DIMENSIONS[self.dimension]
        if rules := row[2][dimension]:
            kinds = "; ".join(dict.fromkeys(map(wording.describe, rules[:50])))
            return paint(f"{wording.count(len(rules), 'rule')} on the {dimension} of {row[1] or 'the table'}: {kinds}")
        return prose(f"Nothing checks the {dimension} of {row[1] or 'the table'}. Press `enter` to start a rule.")

    def action_step(self, step: int) -> None:
        self.dimension = max(0, min(self.dimension + step, len(DIMENSIONS) - 1))
        self.rows.refresh()
        self.studio.main.cursor_moved()

    def on_row_list_moved(self) -> None:
        self.studio.main.cursor_moved()

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        edges = accumulate(column.width + 1 for column in self.rows.columns)
        self.action_step(sum(click.x > edge for edge in edges) - 1 - self.dimension)

    def on_row_list_chosen(self) -> None:
        self.studio.attempt(self._choose)

    def _choose(self) -> None:
        from studio.tui.actions.editing import open_rule_form

        opened, row, dimension = self.studio.need_contract(), self.rows.current, DIMENSIONS[self.dimension]
        table = opened.editable.table(self.studio.table or "")
        if row and row[2][dimension]:
            self.studio.main.go_to_rule(opened, row[2][dimension][0])
            self.studio.main.focus_pane("rules")
        elif row and table:
            open_rule_form(self.studio, starting_rule(table, row[1], dimension))

    def _cells(self, row: Row) -> list[Text]:
        cells = [self._cell(row[2][dimension]) for dimension in DIMENSIONS]
        if row is self.rows.current:
            cells[self.dimension].stylize("reverse")
        return [paint(row[0], "bold" if row[1] is None else ""), *cells]

    def _cell(self, rules: list[Rule]) -> Text:
        opened = self.studio.opened
        if not rules or opened is None:
            return paint(" · ", "muted")
        kept = self.studio.workspace.kept_for(opened)
        outcomes = [result.outcome for rule in rules if (result := kept.result(opened.contract, rule))]
        outcome = worst(outcomes)
        # A tick only once every rule of the cell has passed.
        if not outcomes or (outcome == "pass" and len(outcomes) < len(rules)):
            return paint(f" ○ {len(rules)} ", "primary")
        return paint(f" {SIGNS[outcome]} {outcomes.count(outcome)} ", OUTCOME_ROLES[outcome])
