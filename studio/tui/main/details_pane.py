"""Pane 4: tabs about the selected rule and the contract. Only the tab in view does any work."""

from collections.abc import Callable
from pkgutil import resolve_name

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widgets import TextArea

from studio.linter import Problem
from studio.tui import keys
from studio.tui.main.pane import Pane, Tab
from studio.tui.text import paint
from studio.workspace.workspace import Workspace

# Each tab's title, and its class in `tui/features`, which is imported when the tab is first shown.
TABS = {
    "results": ("Results", "verify.results_tab.ResultsTab"),
    "problems": ("Problems", "lint.problems_tab.ProblemsTab"),
    "evidence": ("Evidence", "draft.evidence_tab.EvidenceTab"),
    "failing_rows": ("Failing rows", "verify.failing_rows.FailingRowsTab"),
    "history": ("History", "verify.history_tab.HistoryTab"),
    "sql": ("SQL", "verify.sql_tab.SqlTab"),
    "coverage": ("Coverage", "rules.coverage_tab.CoverageTab"),
    "scratch": ("Scratch", "verify.scratch.ScratchTab"),
}


class DetailsPane(Pane):
    BINDINGS = keys.DETAILS_PANE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "details")
        self.tab_name = next(iter(TABS))
        self.tabs = {self.tab_name: self._new_tab()}
        self.target = self.tab.target

    def compose(self) -> ComposeResult:
        yield self.tab

    @property
    def tab(self) -> Tab:
        return self.tabs[self.tab_name]

    @property
    def hints(self) -> list[tuple[str, str]]:
        turning = [] if isinstance(self.tab.target, TextArea) else [("[ ]", "tabs")]
        return [*self.tab.hints, *turning, ("esc", "back")]

    def under_cursor(self) -> Text:
        return self.tab.under_cursor()

    def problems_here(self, line: int) -> list[Problem]:
        return self.tab.problems_here(line)

    def show(self) -> None:
        titles = [
            paint(title, "bold primary underline" if name == self.tab_name else "not bold muted")
            for name, title in self._titles().items()
        ]
        self.border_title = Text.assemble("4 ", paint(self._divider, "not bold muted").join(titles))
        if self.tab.is_mounted:
            self.tab.show()
        self.border_subtitle = paint(self.tab.subtitle) if self.tab.subtitle else None

    def follow_rule(self) -> None:
        subtitle = self.tab.subtitle
        if self.tab.is_mounted:
            self.tab.follow_rule()
        if self.tab.subtitle != subtitle:
            self.show()

    def on_resize(self) -> None:
        self.show()

    @property
    def _divider(self) -> str:
        return " │ " if self.size.width > 96 else "  "

    def switch(self, name: str, *, focus: bool = False) -> None:
        focus = focus or self.has_focus_within
        if name == self.tab_name and not focus:
            return
        leaving, self.tab_name = self.tab, name

        def arrive() -> None:
            self.target = self.tab.target
            for tab in self.tabs.values():
                tab.display = tab is self.tab
            self.show()
            if focus:
                self.display = True  # a hidden pane cannot take the focus
                self.screen.set_focus(self.target)

        if name in self.tabs:
            arrive()
        else:
            self.tabs[name] = self._new_tab()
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
        problems = len(self.selection.opened.known_problems) if self.selection.opened else 0
        titles = {name: title for name, (title, _) in TABS.items()}
        titles |= {"failing_rows": "Rows"} if self.size.width < 82 else {}
        return {**titles, "problems": f"Problems {problems}"} if problems else titles

    def _new_tab(self) -> Tab:
        tab: Tab = resolve_name(f"studio.tui.features.{TABS[self.tab_name][1]}")(self.workspace)
        return tab
