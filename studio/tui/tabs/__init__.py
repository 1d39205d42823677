"""The tabs of pane 4. Each is the class `View` of the file of its name, imported when it is first shown."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from studio.tui.panes.pane import Pane

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

TABS = {
    "results": "Results",
    "problems": "Problems",
    "evidence": "Evidence",
    "failing_rows": "Failing rows",
    "sql": "SQL",
    "coverage": "Coverage",
    "scratch": "Scratch",
}


class Tab(Pane):
    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio, classes=None)
        self.subtitle = ""

    def follow_rule(self) -> None:
        """The cursor of the rules pane moved."""
        self.show()


def new_tab(name: str, studio: StudioApp) -> Tab:
    tab: Tab = import_module(f"{__name__}.{name}").View(studio)
    return tab
