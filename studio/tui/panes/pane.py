from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


class Pane(Vertical):
    """One of the main screen's four parts, or a tab of the fourth. It reads the workspace when told to `show`."""

    def __init__(self, studio: StudioApp, id: str | None = None, classes: str | None = "pane") -> None:
        super().__init__(id=id, classes=classes)
        self.studio = studio

    @property
    def target(self) -> Widget:
        """What takes the keys."""
        raise NotImplementedError

    @property
    def hints(self) -> list[tuple[str, str]]:
        """The keys most worth showing, the most useful first."""
        return []

    def show(self) -> None:
        raise NotImplementedError

    def under_cursor(self) -> Text:
        """For the status line."""
        return Text()
