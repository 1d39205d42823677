"""The SQL tab: the query that measured the selected rule."""

from rich.text import Text

from studio.tui import keys
from studio.tui.main.pane import PageTab
from studio.tui.text import paint, prose, rule_title, style
from studio.tui.widgets.action_screen import Perform
from studio.workspace import RuleRow

_CLAUSES = r"\b(SELECT|FROM|WHERE|FILTER|GROUP BY|HAVING|AND|OR|NOT|IS|IN|NULL|AS|CASE|WHEN|THEN|ELSE|END|EXISTS)\b"


class SqlTab(PageTab):
    BINDINGS = keys.SQL_TAB
    hints = [("enter", "copy")]

    def action_copy(self) -> None:
        row = self.selection.row
        if row and row.seen and row.seen.sql:
            self.app.copy_to_clipboard(row.seen.sql)
            self.post_message(Perform("say", "Sent the query to the terminal's clipboard."))

    def about(self, row: RuleRow) -> Text:
        if row.seen is None:
            return prose("Press `v` to verify this rule and see its query.", "muted")
        if row.seen.sql is None:
            return prose("This rule needs no query.", "muted")
        text = paint(row.seen.sql)
        text.highlight_regex(_CLAUSES, style("primary"))
        text.highlight_regex("'[^']*'", style("success"))
        return Text.assemble(paint(f"{rule_title(row.rule)}\n", "bold"), text)
