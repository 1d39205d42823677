"""The base dialog, and the simple ones: a question, a text prompt and a picker."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from studio.tui import keys
from studio.tui.text import key_hints, paint, prose
from studio.tui.widgets.action_screen import ActionScreen
from studio.tui.widgets.row_list import ListColumn, RowList

T = TypeVar("T")


class Dialog(ActionScreen[T | None], ModalScreen[T | None], Generic[T]):
    """Escape dismisses it with None. Add the class `large` to fill most of the screen."""

    BINDINGS = keys.DIALOG

    def __init__(self, title: str, *hints: tuple[str, str], classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.heading = title
        self.hint_line = Static(key_hints(*hints, ("esc", "back")), classes="hints")
        self._message_line = Static(classes="message")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = paint(self.heading)
            yield from self.body()
            yield self._message_line
            yield self.hint_line

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def submit(self) -> None:
        """Runs on enter in a field or on a row. Raise StudioError to stay open and show it."""

    def try_submit(self) -> None:
        self.clear_message()
        self.attempt(self.submit)

    def show_message(self, text: Text | None) -> None:
        self._message_line.update(text or "")
        self._message_line.display = text is not None

    def answer(self, value: T | None) -> None:
        # A second key may arrive before the dialog has gone.
        if self.is_active:
            self.dismiss(value)

    def on_input_submitted(self) -> None:
        self.try_submit()

    def on_row_list_chosen(self) -> None:
        self.try_submit()

    def action_back(self) -> None:
        self.answer(None)

    def action_submit(self) -> None:
        """`^s` submits any dialog that has a text field."""
        if self.query("Input, TextArea"):
            self.try_submit()


def field(label: str, widget: Widget, *, tight: bool = False) -> Horizontal:
    widget.add_class("value")
    return Horizontal(Label(paint(label)), widget, classes="field tight" if tight else "field")


class Question(Dialog[str]):
    """Returns the key that was pressed."""

    def __init__(self, title: str, message: str, *choices: tuple[str, str]) -> None:
        super().__init__(title, *choices)
        self._message, self._keys = message, [key for key, _ in choices]

    def body(self) -> ComposeResult:
        yield Static(prose(self._message))

    def on_key(self, event: events.Key) -> None:
        if event.key in self._keys:
            event.stop()
            self.answer(event.key)


class Prompt(Dialog[T]):
    """One line of text, which `read` parses into the answer or rejects with StudioError."""

    def __init__(self, title: str, message: str, read: Callable[[str], T], value: str = "") -> None:
        super().__init__(title, ("enter", "done"))
        self._message, self._read, self._input = message, read, Input(value, compact=True)

    def body(self) -> ComposeResult:
        yield Static(prose(self._message))
        yield Horizontal(self._input, classes="field")

    def submit(self) -> None:
        self.answer(self._read(self._input.value))


class Choice(NamedTuple, Generic[T]):
    value: T
    title: str
    detail: str = ""
    key: str = ""


class Picker(Dialog[T]):
    """A list that narrows as the user types."""

    BINDINGS = keys.PICKER

    def __init__(self, title: str, choices: Sequence[Choice[T]], on_move: Callable[[T], object] | None = None) -> None:
        super().__init__(title, ("↑↓", "choose"), ("enter", "done"))
        self._choices, self._on_move = choices, on_move
        widest = max((len(choice.key) for choice in choices), default=0)
        self.rows: RowList[Choice[T]] = RowList(
            [ListColumn(), ListColumn(width=widest or 1, right=True)], _cells, "choices"
        )
        self.rows.can_focus, self.rows.empty = False, "Nothing matches."
        self.rows.styles.height = max(min(len(choices), 14), 2)

    def body(self) -> ComposeResult:
        yield Input(placeholder="Type to search", compact=True)
        yield self.rows

    def on_mount(self) -> None:
        self.rows.show(self._choices)

    def on_input_changed(self, changed: Input.Changed) -> None:
        words = changed.value.casefold().split()
        found = [c for c in self._choices if all(word in f"{c.title} {c.detail}".casefold() for word in words)]
        found.sort(key=lambda choice: -sum(word in choice.title.casefold() for word in words))
        self.rows.show(found, 0)
        self.on_row_list_moved()

    def action_submit(self) -> None:
        """`^s` does nothing here: there is no text to save."""

    def action_move(self, step: int) -> None:
        self.rows.action_move(step)

    def on_row_list_moved(self) -> None:
        if self._on_move and self.rows.current:
            self._on_move(self.rows.current.value)

    def submit(self) -> None:
        if self.rows.current:
            self.answer(self.rows.current.value)


def _cells(choice: Choice[T]) -> list[Text]:
    return [Text.assemble(paint(choice.title), "  ", paint(choice.detail, "muted")), paint(choice.key, "bold primary")]
