"""Pane 4: tabs about the selected rule and the contract. Only the tab in view does any work."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import TextArea

from studio.tui.panes.pane import Pane
from studio.tui.tabs import TABS, Tab, new_tab
from studio.tui.text import paint

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


class DetailsPane(Pane):
    BINDINGS = [Binding("left", "app.run('previous_tab')"), Binding("right", "app.run('next_tab')")]

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio, "details")
        self.name_in_view = next(iter(TABS))
        self.tabs = {self.name_in_view: new_tab(self.name_in_view, studio)}

    def compose(self) -> ComposeResult:
        yield self.tab

    @property
    def tab(self) -> Tab:
        return self.tabs[self.name_in_view]

    @property
    def target(self) -> Widget:
        return self.tab.target

    @property
    def hints(self) -> list[tuple[str, str]]:
        turning = [] if isinstance(self.tab.target, TextArea) else [("[ ]", "tabs")]
        return [*self.tab.hints, *turning, ("esc", "back")]

    def under_cursor(self) -> Text:
        return self.tab.under_cursor()

    def show(self) -> None:
        titles = [
            paint(title, "bold primary underline" if name == self.name_in_view else "not bold muted")
            for name, title in self._titles().items()
        ]
        self.border_title = Text.assemble("4 ", paint(self._divider, "not bold muted").join(titles))
        if self.tab.is_mounted:
            self.tab.show()
        self.border_subtitle = paint(self.tab.subtitle) if self.tab.subtitle else None

    def follow_rule(self) -> None:
        subtitle = self.tab.subtitle
        self.tab.follow_rule()
        if self.tab.subtitle != subtitle:
            self.show()

    def on_resize(self) -> None:
        self.show()

    @property
    def _divider(self) -> str:
        return " │ " if self.size.width > 90 else "  "

    def switch(self, name: str, *, focus: bool = False) -> None:
        focus = focus or self.has_focus_within
        if name == self.name_in_view and not focus:
            return
        leaving, self.name_in_view = self.tab, name

        def arrive() -> None:
            for tab in self.tabs.values():
                tab.display = tab is self.tab
            self.show()
            if focus:
                self.studio.main.focus_pane("details")

        if name in self.tabs:
            arrive()
        else:
            self.tabs[name] = new_tab(name, self.studio)
            self.tab.display = False
            leaving.call_next(self._mount_then, self.tab, arrive)

    async def _mount_then(self, tab: Tab, arrive: Callable[[], None]) -> None:
        await self.mount(tab)
        arrive()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and event.y == 0:
            edge = len("╭─ 4 ")
            for name, title in self._titles().items():
                if edge <= event.x < (edge := edge + len(title) + len(self._divider)):
                    self.switch(name, focus=True)

    def _titles(self) -> dict[str, str]:
        problems = len(self.studio.opened.known_problems) if self.studio.opened else 0
        return {**TABS, "problems": f"Problems {problems}"} if problems else TABS
