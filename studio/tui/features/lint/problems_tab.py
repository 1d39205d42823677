"""The Problems tab: lint errors and warnings, with their quick fixes."""

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from studio.linter import Problem
from studio.tui.main.pane import Tab
from studio.tui.text import PROBLEM_SIGNS, paint, prose
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace.workspace import Workspace

_COLUMNS = [ListColumn(width=9), ListColumn(width=10), ListColumn(), ListColumn(width=5, right=True)]


class ProblemsTab(Tab):
    DEFAULT_CSS = "ProblemsTab #offer { height: auto; max-height: 4; padding: 0 1; }"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.rows: RowList[Problem] = RowList(_COLUMNS, _cells)
        self.target = self.rows
        self._offer = Static(id="offer")

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self._offer

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("enter", "edit the line"), ("F", "fix")] if self.rows.rows else []

    def show(self) -> None:
        opened = self.selection.opened
        self.rows.empty = "No problems. Press `r` to check the data itself." if opened else "No contract is open."
        first = not self.rows.rows
        self.rows.show(opened.known_problems if opened else [])
        if first:
            self.rewind()
        self._show_offer()

    def rewind(self) -> None:
        self.rows.show(self.rows.rows, self.rows.find(lambda problem: problem.fix is not None) or 0)
        self._show_offer()

    def under_cursor(self) -> Text:
        return prose(self.rows.current.message) if self.rows.current else Text()

    def problems_here(self, line: int) -> list[Problem]:
        return [self.rows.current] if self.rows.current else []

    def _show_offer(self) -> None:
        fix = self.rows.current.fix if self.rows.current else None
        self._offer.display = fix is not None
        if fix:
            self._offer.update(Text.assemble(paint("F ", "bold primary"), prose(f"will {fix.title}.")))

    def on_row_list_moved(self) -> None:
        self._show_offer()
        if problem := self.rows.current:
            self.post_message(Perform("go_to_line", problem.line, problem.column))

    def on_row_list_chosen(self) -> None:
        self.on_row_list_moved()
        self.post_message(Perform("focus_pane", "yaml"))


def _cells(problem: Problem) -> list[Text]:
    level = paint(f"{PROBLEM_SIGNS[problem.level]} {problem.level}", problem.level)
    fix = paint("F fix" if problem.fix else "", "primary")
    return [level, paint(f"line {problem.line}", "muted"), prose(problem.message), fix]
