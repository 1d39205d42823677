from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static, TextArea

from studio.tui import keys
from studio.tui.text import paint, prose
from studio.tui.widgets.dialog import Dialog
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace.forms import Setting, format_value
from studio.workspace.names import Completion, matching

_AS_TYPED = "as typed"
_ROWS = 8


class ValuePrompt(Dialog[bool]):
    """`write` stores the text, or raises StudioError, which leaves the dialog open."""

    BINDINGS = keys.VALUE_PROMPT

    def __init__(self, setting: Setting, write: Callable[[str], object]) -> None:
        title = setting.title if isinstance(setting.path[-1], str) else f"An item of {setting.path[-2]}"
        super().__init__(title, ("^s", "done") if setting.is_long else ("enter", "done"))
        self._setting, self._write, self._first = setting, write, format_value(setting.value)
        self._offers = [Completion(choice) for choice in setting.choices]
        self._line = Input("" if setting.choices else self._first.strip("\n"), compact=True)
        self._line.placeholder = "Type to search" if setting.choices else "" if setting.required else "empty for none"
        self._lines = TextArea(self._first, compact=True)
        self._at_first = self._text
        self.rows: RowList[Completion] = RowList([ListColumn()], _cells, "choices")
        self.rows.can_focus, self.rows.empty = False, "Nothing matches."

    @property
    def _text(self) -> str:
        return self._lines.text if self._setting.is_long else self._line.value

    def body(self) -> ComposeResult:
        help_text = prose(self._setting.help, "muted")
        help_text.truncate(330, overflow="ellipsis")
        yield Static(help_text)
        yield Horizontal(self._lines if self._setting.is_long else self._line, classes="field")
        yield self.rows

    def on_mount(self) -> None:
        self.offer(self._offers)

    def offer(self, offers: list[Completion]) -> None:
        self._offers = [] if self._setting.is_long else offers
        self.rows.display = bool(self._offers)
        self.rows.styles.height = min(len(self._offers) + (not self._setting.choices), _ROWS)
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed = self._line.value
        found = matching(self._offers, "" if typed == self._at_first else typed.strip())
        rows = found if self._setting.choices else [Completion(typed, _AS_TYPED), *found]
        exact = next((i for i, row in enumerate(rows) if row.text == (typed or self._first)), 0)
        self.rows.show(rows, exact)

    def action_move(self, step: int) -> None:
        self.rows.action_move(step)

    def submit(self) -> None:
        chosen = self.rows.current if self._offers else None
        text = chosen.text if chosen and chosen.detail != _AS_TYPED else self._text
        untouched = text == self._at_first and not self._setting.choices
        self._write(self._first if untouched else text)
        self.answer(True)


def _cells(offer: Completion) -> list[Text]:
    return [Text.assemble(paint(offer.text), "  " if offer.text else "", paint(offer.detail, "muted"))]
