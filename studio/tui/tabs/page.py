"""A tab that is one scrolling text about the selected rule."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from studio.tui.tabs import Tab
from studio.tui.text import prose
from studio.workspace import RuleRow

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


class Page(Tab):
    DEFAULT_CSS = "Page > VerticalScroll { padding: 0 1; }"

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.body = Static()
        self._scroll = VerticalScroll(self.body)

    def compose(self) -> ComposeResult:
        yield self._scroll

    @property
    def target(self) -> Widget:
        return self._scroll

    def show(self) -> None:
        row = self.studio.main.rules.current
        self.body.update(self.about(row) if row else prose("Choose a rule in pane `2`.", "muted"))

    def about(self, row: RuleRow) -> RenderableType:
        raise NotImplementedError
