"""What every screen shares: a list of actions, and one place that shows their refusals."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.text import Text
from textual.message import Message
from textual.screen import Screen

from studio.errors import StudioError
from studio.tui.keys import Action
from studio.tui.text import key_hints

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
    def holds_work(self) -> bool:
        """Whether quitting would lose something that only this screen has."""
        return False

    def allows(self, handler: str) -> bool:
        """False leaves the action's key to the widget that has the focus."""
        return True

    def complain(self, error: StudioError) -> None:
        raise NotImplementedError

    def clear_message(self) -> None:
        raise NotImplementedError

    def attempt(self, call: Callable[[], object]) -> None:
        try:
            call()
        except StudioError as error:
            self.complain(error)

    def ask(self, dialog: Screen[Answer | None], then: Callable[[Answer], object]) -> None:
        """Open a dialog, and go on unless the user backs out."""
        self.app.push_screen(dialog, lambda answer: None if answer is None else self.attempt(lambda: then(answer)))


def hint_line(actions: Sequence[Action], width: int, escape: str = "back") -> Text:
    """As many of the actions' hints as fit."""
    hints = [(each.shown_keys.split()[0], each.hint) for each in actions if each.hint]
    while (line := key_hints(*hints, ("esc", escape), ("?", "help"))).cell_len > width and hints:
        hints.pop()
    return line
