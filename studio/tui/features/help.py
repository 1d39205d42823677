from collections.abc import Sequence

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.keys import Action
from studio.tui.text import paint, prose
from studio.tui.widgets.dialog import Choice, Dialog, Picker

_ABOUT = (
    "A data contract says what a table promises. Draft one, drop the rules that you do not want, verify the rest and "
    "save. The database is only ever read. `:` finds any action by name, and says more about it."
)
_COLUMN_WIDTH = 37
_WIDEST = 156  # as in studio.tcss

_Section = tuple[str, Sequence[Action]]


class Help(Dialog[None]):
    """With `actions`, only those of one screen."""

    BINDINGS = keys.HELP_DIALOG

    def __init__(self, actions: Sequence[Action] = ()) -> None:
        super().__init__("Keys", *([] if actions else [("↑↓", "scroll")]), classes=None if actions else "large")
        self._actions = actions

    def body(self) -> ComposeResult:
        if self._actions:
            yield Static(_listed([("", self._actions)]))
            return
        across = max((min(self.app.size.width, _WIDEST) - 5) // _COLUMN_WIDTH, 1)
        page = Table.grid(expand=True, padding=(0, 1))
        for _ in range(across):
            page.add_column(ratio=1)
        # Each section goes under the shortest column, so that the first ones are on the first page.
        columns: list[list[_Section]] = [[] for _ in range(across)]
        sections: list[_Section] = [*keys.MAIN.items(), *keys.BY_SCREEN.items()]
        for section in sections:
            min(columns, key=lambda column: sum(len(actions) + 2 for _, actions in column)).append(section)
        page.add_row(*map(_listed, columns))
        yield VerticalScroll(Static(prose(_ABOUT, "muted")), Static(page))


def _listed(sections: Sequence[_Section]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column()
    for title, actions in sections:
        if title:
            table.add_row("", Text("\n") + paint(title, "bold accent"))
        for each in actions:
            shown = each.shown_keys.split()[0] if title and each.keys else each.shown_keys
            table.add_row(paint(shown, "bold primary") if shown else paint(":", "muted"), paint(each.title))
    return table


def show_help(app: StudioApp) -> None:
    app.push_screen(Help(() if app.front is app.main else app.front.ACTIONS))


def show_palette(app: StudioApp) -> None:
    actions = [each for each in app.front.ACTIONS if each.handler != "help.show_palette"]
    choices = [Choice(each, each.title, each.help.replace("`", ""), each.shown_keys) for each in actions]
    app.ask(Picker("Commands", choices), lambda action: app.perform(action.handler, *action.arguments))
