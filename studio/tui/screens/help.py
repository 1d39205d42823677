"""The keys, listed from the actions themselves."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.tui.actions import Action, by_group
from studio.tui.screen_keys import BY_SCREEN, ScreenKey
from studio.tui.screens.dialog import Dialog
from studio.tui.text import paint, prose

_ABOUT = (
    "A data contract says what a table promises. Draft one, drop the rules that you do not want, verify the rest and "
    "save. The database is only ever read. `:` finds any action by name, and says more about it."
)
_COLUMN_WIDTH = 37
_WIDEST = 156  # as in studio.tcss

_Section = tuple[str, Sequence[Action | ScreenKey]]


class Help(Dialog[None]):
    """With `keys`, only those of one screen."""

    BINDINGS = [Binding("question_mark,q,f1", "back")]

    def __init__(self, keys: Sequence[ScreenKey] = ()) -> None:
        super().__init__("Keys", *([] if keys else [("↑↓", "scroll")]), classes=None if keys else "large")
        self._keys = keys

    def body(self) -> ComposeResult:
        if self._keys:
            yield Static(_listed([("", self._keys)]))
            return
        across = max((min(self.app.size.width, _WIDEST) - 5) // _COLUMN_WIDTH, 1)
        page = Table.grid(expand=True, padding=(0, 1))
        for _ in range(across):
            page.add_column(ratio=1)
        # Each section goes under the shortest column, so that the first ones are on the first page.
        columns: list[list[_Section]] = [[] for _ in range(across)]
        sections: list[_Section] = [*by_group().items(), *BY_SCREEN.items()]
        for section in sections:
            min(columns, key=lambda column: sum(len(keys) + 2 for _, keys in column)).append(section)
        page.add_row(*map(_listed, columns))
        yield VerticalScroll(Static(prose(_ABOUT, "muted")), Static(page))


def _listed(sections: Sequence[_Section]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column()
    for title, keys in sections:
        if title:
            table.add_row("", Text("\n") + paint(title, "bold accent"))
        for each in keys:
            shown = each.shown_keys.split()[0] if title and each.keys else each.shown_keys
            table.add_row(paint(shown, "bold primary") if shown else paint(":", "muted"), paint(each.title))
    return table
