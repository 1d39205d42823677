"""What lint finds in the open contract."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from studio.lint import Problem
from studio.tui.tabs import Tab
from studio.tui.text import paint, prose
from studio.tui.widgets.row_list import ListColumn, RowList

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


class View(Tab):
    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.rows: RowList[Problem] = RowList([ListColumn(width=9), ListColumn(width=9), ListColumn()], _cells)

    def compose(self) -> ComposeResult:
        yield self.rows

    @property
    def target(self) -> Widget:
        return self.rows

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("enter", "edit the line")]

    def show(self) -> None:
        opened = self.studio.opened
        self.rows.empty = "No problems. Press `r` to check the data itself." if opened else "No contract is open."
        self.rows.show(opened.problems if opened else [])

    def under_cursor(self) -> Text:
        return prose(self.rows.current.message) if self.rows.current else Text()

    def on_row_list_moved(self) -> None:
        if problem := self.rows.current:
            self.studio.main.yaml.editor.go_to(problem.line, problem.column)
            self.studio.main.line_chosen(problem.line)

    def on_row_list_chosen(self) -> None:
        self.on_row_list_moved()
        self.studio.main.focus_pane("yaml")


def _cells(problem: Problem) -> list[Text]:
    level = paint(f"{'✗' if problem.level == 'error' else '▲'} {problem.level}", problem.level)
    return [level, paint(f"line {problem.line}", "muted"), prose(problem.message)]
