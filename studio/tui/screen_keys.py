"""The keys of the screens that cover the panes. Bindings, hints, the palette and help come from these tables.

A key that the panes have too means here what it means there.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType

from studio.tui.actions import shown_keys
from studio.tui.text import key_hints


class ScreenKey(NamedTuple):
    keys: str
    step: str  # what the screen's `action_do` is called with
    title: str
    hint: str = ""  # for the bottom line, which has no room for all

    @property
    def shown_keys(self) -> str:
        return shown_keys(self.keys.split())


_UNDOING = (ScreenKey("u ctrl+z", "undo", "Undo", "undo"), ScreenKey("U ctrl+y", "redo", "Redo"))
_NEGOTIATING = (
    ScreenKey("+ =", "raise_limit", "Raise the threshold", "raise"),
    ScreenKey("-", "lower_limit", "Lower the threshold", "lower"),
    *_UNDOING,
    ScreenKey("/", "open_filter", "Filter the terms", "filter"),
    ScreenKey("r", "measure", "Verify the terms again"),
    ScreenKey("H", "choose_time_column", "Choose the history's time column", "time column"),
)
ANSWERING = (
    ScreenKey("left", "take_producers", "Keep the producer's term", "keep"),
    ScreenKey("right", "take_consumers", "Grant the consumer's request", "grant"),
    ScreenKey("enter", "counter", "Counter, with a reason", "counter"),
    ScreenKey("t", "take_tightest", "Take the tightest limit that held", "tightest that held"),
    ScreenKey("s ctrl+s", "save", "Review and save", "save"),
    ScreenKey("l", "offer", "Leave it open, and send your counter as an offer", "leave open"),
    *_NEGOTIATING,
    ScreenKey("E", "write_summary", "Export a summary as Markdown", "summary"),
)
PROPOSING = (
    ScreenKey("enter", "counter", "Ask for another term, with a reason", "ask"),
    ScreenKey("a", "add", "Ask for a new rule", "add"),
    ScreenKey("left", "take_producers", "Withdraw, or accept the producer's offer", "producer's"),
    ScreenKey("t", "take_tightest", "Ask for the tightest limit that held", "tightest that held"),
    ScreenKey("s ctrl+s", "save", "Save the proposal", "save"),
    *_NEGOTIATING,
    ScreenKey("right", "take_consumers", "Go back to your first request", "as first asked"),
)
SETTINGS = (
    ScreenKey("enter", "open", "Change or open the setting", "change"),
    ScreenKey("left backspace", "up", "Go up a level", "up"),
    ScreenKey("a A", "add", "Add an item to the list", "add"),
    ScreenKey("X delete", "remove", "Remove the setting or item", "remove"),
    *_UNDOING,
    ScreenKey("/", "filter", "Filter the settings", "filter"),
    ScreenKey("s ctrl+s", "save", "Review and save", "save"),
    ScreenKey("<", "earlier", "Move the item up"),
    ScreenKey(">", "later", "Move the item down"),
)
REVIEW = (
    ScreenKey("enter s ctrl+s", "save", "Save"),
    ScreenKey("b", "bump", "Bump the version, or take that back"),
    ScreenKey("r", "measure", "Verify the changed rules"),
    ScreenKey("P", "ownership", "Name the owner and the purpose"),
    ScreenKey("tab", "next", "Go to the changes, the diff or the file's name"),
)
BY_SCREEN = {
    "Negotiating (n)": ANSWERING,
    "Proposing (N)": PROPOSING,
    "In a form (e, O)": SETTINGS,
    "In the review (s)": REVIEW,
}


def bindings(keys: Sequence[ScreenKey]) -> list[BindingType]:
    """The screen's `action_do` also gets the steps `help` and `palette`."""
    asking = (ScreenKey("? f1", "help", ""), ScreenKey(": ctrl+p", "palette", ""))
    return [Binding(key, f"do('{each.step}')") for each in (*keys, *asking) for key in each.keys.split()]


def hint_line(keys: Sequence[ScreenKey], width: int, escape: str = "back") -> Text:
    hints = [(each.shown_keys.split()[0], each.hint) for each in keys if each.hint]
    while (line := key_hints(*hints, ("esc", escape), ("?", "help"))).cell_len > width and hints:
        hints.pop()
    return line


def show_help(app: App[Any], keys: Sequence[ScreenKey]) -> None:
    from studio.tui.screens.help import Help

    app.push_screen(Help(keys))


def show_palette(app: App[Any], keys: Sequence[ScreenKey], do: Callable[[str], None]) -> None:
    from studio.tui.screens.dialog import Choice, Picker

    choices = [Choice(each.step, each.title, key=each.shown_keys) for each in keys]
    app.push_screen(Picker("Commands", choices), lambda step: do(step) if step else None)
