"""What a round of quick fixes did, and whatever it had to choose."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.contract.wording import count
from studio.lint.applying import Fixed
from studio.tui.screens.dialog import Dialog
from studio.tui.text import prose


class FixesMade(Dialog[None]):
    BINDINGS = [Binding("enter", "back")]
    DEFAULT_CSS = "FixesMade VerticalScroll { height: auto; max-height: 14; }"

    def __init__(self, fixed: Fixed) -> None:
        super().__init__(f"{count(len(fixed.notes), 'change')}, not yet saved", ("↑↓", "scroll"))
        self._notes = fixed.summary

    def body(self) -> ComposeResult:
        lines = (f"✓ {note[0].upper()}{note[1:]}" for note in self._notes)
        yield VerticalScroll(Static(Text("\n").join(map(prose, lines))))
