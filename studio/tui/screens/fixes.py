"""What a round of quick fixes did, and whatever it had to choose."""

from collections import Counter

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.contract.wording import count
from studio.tui.screens.dialog import Dialog
from studio.tui.text import prose


class FixesMade(Dialog[None]):
    BINDINGS = [Binding("enter", "back")]
    DEFAULT_CSS = "FixesMade VerticalScroll { height: auto; max-height: 14; }"

    def __init__(self, notes: tuple[str, ...]) -> None:
        super().__init__(f"{count(len(notes), 'change')}, not yet saved", ("↑↓", "scroll"))
        self._notes = Counter(notes)

    def body(self) -> ComposeResult:
        lines = (f"✓ {note[0].upper()}{note[1:]}{f' (×{n})' * (n > 1)}" for note, n in self._notes.items())
        yield VerticalScroll(Static(Text("\n").join(map(prose, lines))))
