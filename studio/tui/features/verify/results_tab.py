"""The Results tab: all results, worst first, beside the details of the selected one."""

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.contract import labels
from studio.tui.main.pane import Tab
from studio.tui.text import age, grid, outcome_label, paint, prose, rule_title
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.charts import sparkline
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification import Outcome, Result
from studio.verification.results import WORST_FIRST, Rows
from studio.verification.verdicts import shown_value
from studio.workspace import OpenContract, Workspace

Row = tuple[OpenContract, Result]
_CHART_WIDTH = 45
_RANK = {outcome: rank for rank, outcome in enumerate(WORST_FIRST)}


class ResultsTab(Tab):
    hints = [
        ("enter", "go to rule"),
        ("f", "failing rows"),
        ("W", "values"),
        ("H", "history"),
        ("S", "SQL"),
        ("r", "verify"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.id = "results"
        self.rows: RowList[Row] = RowList([], _cells)
        self.target = self.rows
        self.rows.empty = "Press `r` to verify this table, `v` for one rule, or `R` for everything."
        self._details = Static()
        self._details_scroll = VerticalScroll(self._details, id="story", can_focus=False)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self._details_scroll

    def show(self) -> None:
        workspace, was = self.workspace, self.rows.current
        rows = [(opened, result) for opened in workspace.contracts for result in workspace.results(opened)]
        rows.sort(key=lambda row: _RANK[row[1].outcome])
        longest = max((cell_len(labels.subject(result.rule)) for _, result in rows[:200]), default=1)
        self.rows.columns = [ListColumn(width=9), ListColumn(width=min(longest, 28)), ListColumn()]
        self.rows.show(rows)
        if was and self.rows.has_focus:
            self.rows.move_to(
                self.rows.find(lambda row: row[1].rule.path == was[1].rule.path and row[1].rule == was[1].rule) or 0
            )
        else:
            self.rows.move_to(0)
        report = workspace.report((result for _, result in rows), dict.fromkeys(opened for opened, _ in rows))
        self.subtitle = report.summary.rstrip(".") if rows else ""
        self.follow_rule()

    def follow_rule(self) -> None:
        row = None if self.rows.has_focus else self.selection.row
        # The list stays on the worst results, unless the selected rule is among them.
        if row and row.result and row.result.outcome not in (Outcome.PASS, Outcome.SKIPPED):
            self.rows.move_to(self.rows.find(lambda each: each[1].rule is row.rule) or 0)
        result = row.result if row else None
        self._show_details(result or (self.rows.current[1] if self.rows.current else None))

    def on_descendant_focus(self) -> None:
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        if row := self.rows.current:
            self.selection.go_to_rule(row[0], row[1].rule)
            self._show_details(row[1])

    def on_row_list_chosen(self) -> None:
        self.on_row_list_moved()
        self.post_message(Perform("focus_pane", "rules"))

    def _show_details(self, result: Result | None) -> None:
        self._details_scroll.display = result is not None
        # The list stays on the worst while the details follow a rule that passes, and must not point at another.
        self.rows.shows_cursor = bool(result and self.rows.current and self.rows.current[1].rule == result.rule)
        self.rows.refresh()
        if result is None:
            return
        rule, seen = result.rule, result.measurement
        title = paint(f"  {rule_title(rule)}", "bold")
        facts = [
            result.owner and f"Owner: {result.owner}",
            rule.dimension,
            rule.schedule and f"schedule {rule.schedule}",
        ]
        lines = [outcome_label(result.outcome) + title, prose(result.message)]
        lines.append(paint(" · ".join(filter(None, [*facts, f"measured {age(seen.taken_at)}"])), "muted"))
        lines += self._by_day(result)
        if groups := result.groups:
            cells = [[*map(Rows.text, each["key"].values()), shown_value(rule, each["value"])] for each in groups]
            lines.append(grid((*groups[0]["key"], "VALUE"), [list(map(paint, row)) for row in cells], widest=24))
        if seen.mismatches:
            differing = [[paint(cell or "–") for cell in mismatch[:3]] for mismatch in seen.mismatches]
            lines.append(grid(("COLUMN", "CONTRACT", "DATABASE"), differing, widest=24))
        self._details.update(Text("\n").join(lines))

    def _by_day(self, result: Result) -> list[Text]:
        opened, rule = self.selection.opened, result.rule
        history = self.workspace.cache_for(opened).histories.get(rule.table) if opened else None
        if history is None or (values := history.values(rule)) is None:
            return []
        chart = sparkline(history, rule, _CHART_WIDTH)
        unseen = "The bad rows are from today, or from before these days. " if result.value and not any(values) else ""
        said = f"{unseen or history.summary(rule) + ' '}Rebuilt from today's rows."
        return [paint(f"By {history.column}  ", "muted") + chart, paint(said, "muted")]


def _cells(row: Row) -> list[Text]:
    result = row[1]
    return [
        outcome_label(result.outcome),
        paint(labels.subject(result.rule)),
        paint(result.message if result.measurement.mismatches else labels.describe(result.rule), "muted"),
    ]
