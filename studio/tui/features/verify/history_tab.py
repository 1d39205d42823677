"""The History tab: what `verify` would have said of the selected rule after each past day."""

from rich.text import Text

from studio.contract import labels
from studio.errors import StudioError
from studio.sources import Source
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import with_source
from studio.tui.main.pane import PageTab
from studio.tui.text import paint, prose, rule_title
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.charts import LimitLine, day_chart, day_line, next_failed_day
from studio.tui.widgets.dialog import Choice, Picker
from studio.verification.history.record import DAYS, History
from studio.workspace import RuleRow, Workspace
from studio.workspace.runs import RunRequest, read_history

_TALLEST = 12
_OTHER_LINES = 4


class HistoryTab(PageTab):
    BINDINGS = keys.HISTORY_TAB
    hints = [("←→", "day"), ("↑↓", "failed day"), ("H", "read again"), ("enter", "time column")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._day: int | None = None

    @property
    def _history(self) -> History | None:
        row, opened = self.selection.row, self.selection.opened
        return self.workspace.cache_for(opened).histories.get(row.rule.table) if row and opened else None

    def follow_rule(self) -> None:
        self._day = None
        self.show()

    def on_resize(self) -> None:
        self.show()

    def action_step(self, step: int) -> None:
        if self._day is not None and (history := self._history):
            self._day = min(max(self._day + step, 0), len(history.days) - 1)
            self.show()

    def action_failed_day(self, step: int) -> None:
        if self._day is not None and (history := self._history) and (row := self.selection.row):
            self._day = next_failed_day(history, row.rule, self._day, step)
            self.show()

    def action_choose_column(self) -> None:
        self.post_message(Perform("verify.history_tab.choose_time_column"))

    def about(self, row: RuleRow) -> Text:
        rule, history = row.rule, self._history
        title = paint(rule_title(rule), "bold")
        if history is None or not history.knows(rule):
            return Text("\n").join([title, prose(f"Press `H` to read its last {DAYS} days.", "muted")])
        if not history.results(rule):
            return Text("\n").join([title, prose(history.summary(rule), "muted")])
        if self._day is None or self._day >= len(history.days):
            self._day = next_failed_day(history, rule, len(history.days), -1, len(history.days) - 1)
        ends = rule.threshold.ends if rule.measure.has_threshold and not rule.tolerates_nothing else ()
        limits = [LimitLine(end, labels.limit(rule.threshold, rule.unit), "warning") for end in ends]
        width, height = max(self.size.width - 4, 40), max(min(self.size.height - _OTHER_LINES, _TALLEST), 3)
        chart = day_chart(history, rule, limits, width, height, self._day)
        return Text("\n").join(
            [title, chart, day_line(history, rule, self._day), prose(history.summary(rule), "muted")]
        )


def show_history(app: StudioApp, column: str | None = None) -> None:
    """The user asked, so even a large table is read, and the selected rule's SQL is replayed."""
    opened, rule = app.selection.need_contract(), app.selection.need_row().rule
    if not rule.table:
        raise StudioError("This rule is on no table, so it has no history.")

    def start(source: Source) -> None:
        app.main.show_tab("history", focus=True)
        read_history(app.workspace, RunRequest(opened, [rule], source), column)

    with_source(app, opened, start)


def choose_time_column(app: StudioApp) -> None:
    table = app.selection.need_row().rule.table
    history = app.workspace.cache_for(app.selection.need_contract()).histories.get(table)
    app.ask(time_column_picker(table, history, "H"), lambda name: show_history(app, name))


def time_column_picker(table: str, history: History | None, key: str) -> Picker[str]:
    if history is None or not history.choices:
        raise StudioError(f"{table} has no time column." if history else f"There is no history yet. Press {key}.")
    choices = [Choice(name, name, "in use" if name == history.column else "") for name in history.choices]
    return Picker(f"Which column gives a row of {table} its day?", choices)
