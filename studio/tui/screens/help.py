"""The keys, listed from the actions themselves."""

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.tui.actions import by_group
from studio.tui.screens.dialog import Dialog
from studio.tui.text import paint, prose

_ABOUT = (
    "A data contract is a YAML file that says what a table promises. Draft one from a table, drop the rules that you "
    "do not want, verify the rest and save. The database is only ever read."
)


class Help(Dialog[None]):
    BINDINGS = [Binding("question_mark,q,f1", "back")]

    def __init__(self) -> None:
        super().__init__("Help", ("↑↓", "scroll"), classes="large")

    def body(self) -> ComposeResult:
        keys = Table.grid(padding=(0, 2))
        keys.add_column(justify="right", no_wrap=True)
        keys.add_column()
        for group, actions in by_group().items():
            keys.add_row()
            keys.add_row("", paint(group, "bold accent"))
            for action in actions:
                about = Text.assemble(paint(f"{action.title}.  "), prose(action.help, "muted"))
                keys.add_row(paint(action.shown_keys or ":", "bold primary" if action.keys else "muted"), about)
        yield VerticalScroll(Static(prose(_ABOUT)), Static(keys))
