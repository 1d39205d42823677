"""The form for a term, and the dialog that asks before a proposal's SQL runs."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.contract import Contract, Rule, Table
from studio.tui import keys
from studio.tui.features.rules.form import RuleForm
from studio.tui.features.rules.preview import Preview
from studio.tui.text import paint
from studio.tui.widgets.dialog import Dialog


class TermForm(RuleForm):
    """With `daily_by`, a time column, a share is of each day's rows until the user types another span."""

    DESCRIPTION_LABEL = "Reason"

    def __init__(
        self,
        contract: Contract,
        table: Table,
        start: Rule,
        apply: Callable[[Rule], object],
        new: bool,
        preview: Preview,
        daily_by: str | None,
    ) -> None:
        super().__init__(contract, table, start, apply, new, preview)
        self._daily_by, self._offered = daily_by, ""

    def on_mount(self) -> None:
        self.on_input_changed()

    def _fill_in(self) -> None:
        if self._daily_by and self._scope.typed.over == self._offered:
            self._offered = "yesterday" if "%" in self._threshold.value else ""
            self._scope.set_window(self._offered, self._daily_by)
        else:
            self._daily_by = None


class SqlConsent(Dialog[bool]):
    BINDINGS = keys.SQL_CONSENT

    def __init__(self, sql: str) -> None:
        super().__init__("SQL from a proposal", ("y", "let it run"), ("↑↓", "scroll"), classes="large")
        # Blank lines could push the rest of a query out of sight.
        self._sql = "\n".join(line for line in sql.splitlines() if line.strip())

    def body(self) -> ComposeResult:
        yield Static(paint("Someone else wrote this query. It would run on your database, read-only.\n", "warning"))
        yield VerticalScroll(Static(paint(self._sql)))

    def action_agree(self) -> None:
        self.answer(True)
