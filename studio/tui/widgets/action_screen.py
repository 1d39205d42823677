"""The base of every screen: its actions, and how it shows messages and errors."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.text import Text
from textual.message import Message
from textual.screen import Screen

from studio.errors import NothingToDo, StudioError
from studio.tui.keys import Action
from studio.tui.text import key_hints, prose

T = TypeVar("T")
Answer = TypeVar("Answer")


class Perform(Message):
    """Asks the app to run an `Action`'s handler."""

    def __init__(self, handler: str, *arguments: object) -> None:
        super().__init__()
        self.handler, self.arguments = handler, arguments


class ActionScreen(Screen[T]):
    ACTIONS: Sequence[Action] = ()  # what its help and its palette list

    @property
    def has_unsaved_work(self) -> bool:
        """Whether quitting would lose something that only this screen has."""
        return False

    def allows(self, handler: str) -> bool:
        """False leaves the action's key to the widget that has the focus."""
        return True

    def show_message(self, text: Text | None) -> None:
        raise NotImplementedError

    def say(self, message: str, role: str = "foreground") -> None:
        self.show_message(prose(message, role))

    def show_error(self, error: StudioError | str) -> None:
        if isinstance(error, NothingToDo):
            self.say(str(error), "muted")
        else:
            self.say(f"✗ {error}", "error")

    def clear_message(self) -> None:
        self.show_message(None)

    def attempt(self, call: Callable[[], object]) -> None:
        try:
            call()
        except StudioError as error:
            self.show_error(error)

    def ask(self, dialog: Screen[Answer | None], then: Callable[[Answer], object]) -> None:
        """Open a dialog, and call `then` with its answer unless it is cancelled."""
        self.app.push_screen(dialog, lambda answer: None if answer is None else self.attempt(lambda: then(answer)))


def hint_line(actions: Sequence[Action], width: int, escape: str = "back") -> Text:
    """As many of the actions' hints as fit."""
    hints = [(each.shown_keys.split()[0], each.hint) for each in actions if each.hint]
    while (line := key_hints(*hints, ("esc", escape), ("?", "help"))).cell_len > width and hints:
        hints.pop()
    return line
