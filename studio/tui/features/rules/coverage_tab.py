"""The Coverage tab: a grid of columns against quality dimensions."""

from itertools import accumulate

from rich.text import Text
from textual.app import ComposeResult

from studio.contract import Rule, labels, wording
from studio.contract.measures import Field
from studio.tui import keys
from studio.tui.main.pane import Tab
from studio.tui.text import OUTCOME_ROLES, paint, prose
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification.inspect.coverage import DIMENSIONS, coverage_grid
from studio.verification.results import SIGNS, worst
from studio.workspace.workspace import Workspace

Row = tuple[str, Field | None, dict[str, list[Rule]]]
_ALL = "all rules"
_SHORT = ("complete", "unique", "conform", "accurate", "consist", "timely", "coverage")


class CoverageTab(Tab):
    BINDINGS = keys.COVERAGE_TAB
    hints = [("←→↑↓", "choose"), ("enter", "add a rule for a gap")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.rows: RowList[Row] = RowList([], self._cells)
        self.target = self.rows
        self.rows.empty = "Choose a table with a contract in pane `1`."
        self.dimension = 0

    def compose(self) -> ComposeResult:
        yield self.rows

    def show(self) -> None:
        opened, table = self.selection.opened, self.selection.contract_table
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
            kinds = "; ".join(dict.fromkeys(map(labels.describe, rules[:50])))
            return paint(f"{wording.count(len(rules), 'rule')} on the {dimension} of {row[1] or 'the table'}: {kinds}")
        return prose(f"Nothing checks the {dimension} of {row[1] or 'the table'}. Press `enter` to start a rule.")

    def action_step(self, step: int) -> None:
        self.dimension = max(0, min(self.dimension + step, len(DIMENSIONS) - 1))
        self.rows.action_move(0)

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        edges = accumulate(column.width + 1 for column in self.rows.columns)
        self.action_step(sum(click.x > edge for edge in edges) - 1 - self.dimension)

    def on_row_list_chosen(self) -> None:
        row, dimension = self.rows.current, DIMENSIONS[self.dimension]
        if row and row[2][dimension]:
            self.selection.go_to_rule(self.selection.need_contract(), row[2][dimension][0])
            self.post_message(Perform("focus_pane", "rules"))
        elif row:
            self.post_message(Perform("rules.actions.add_for_gap", row[1], dimension))

    def _cells(self, row: Row) -> list[Text]:
        cells = [self._cell(row[2][dimension]) for dimension in DIMENSIONS]
        if row is self.rows.current:
            cells[self.dimension].stylize("reverse")
        return [paint(row[0], "bold" if row[1] is None else ""), *cells]

    def _cell(self, rules: list[Rule]) -> Text:
        opened = self.selection.opened
        if not rules or opened is None:
            return paint(" · ", "muted")
        cache = self.workspace.cache_for(opened)
        outcomes = [result.outcome for rule in rules if (result := cache.result(opened.contract, rule))]
        outcome = worst(outcomes)
        # A tick only once every rule of the cell has passed.
        if not outcomes or (outcome == "pass" and len(outcomes) < len(rules)):
            return paint(f" ○ {len(rules)} ", "primary")
        return paint(f" {SIGNS[outcome]} {outcomes.count(outcome)} ", OUTCOME_ROLES[outcome])
