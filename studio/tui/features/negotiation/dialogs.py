"""The form for a term, and the dialog that asks before a proposal's SQL runs."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.tui import keys
from studio.tui.features.rules.form import RuleForm
from studio.tui.text import paint
from studio.tui.widgets.dialog import Dialog


class TermForm(RuleForm):
    DESCRIPTION_LABEL = "Reason"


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
