"""Why the selected rule was suggested."""

from rich.text import Text

from studio.contract import wording
from studio.tui.tabs.page import Page
from studio.tui.text import paint, prose
from studio.workspace import RuleRow


class View(Page):
    def about(self, row: RuleRow) -> Text:
        if row.suggestion is None:
            return prose("This rule was not suggested here. Press `v` to see how the data meets it.", "muted")
        basis = f"From the {row.suggestion.source}, with {row.suggestion.confidence} confidence."
        title = paint(f"{wording.subject(row.rule)}  {wording.describe(row.rule)}", "bold")
        return Text("\n").join([title, prose(row.suggestion.reason), paint(basis, "muted")])
