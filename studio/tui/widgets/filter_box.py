from textual.widget import Widget
from textual.widgets import Input

from studio.tui import keys


class FilterBox(Input):
    """A line above a list, hidden until it is asked for."""

    BINDINGS = keys.FILTER_BOX

    def __init__(self, placeholder: str, filtered: Widget) -> None:
        super().__init__(placeholder=placeholder, compact=True, classes="filter")
        self._filtered = filtered

    def matches(self, text: str) -> bool:
        return all(word in text.casefold() for word in self.value.casefold().split())

    def open(self) -> None:
        self.add_class("active")
        self.screen.set_focus(self)

    def action_leave(self) -> None:
        self.screen.set_focus(self._filtered)
        self.set_class(bool(self.value), "active")

    def action_close(self) -> None:
        self.value = ""
        self.action_leave()
