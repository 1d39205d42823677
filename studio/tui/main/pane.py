"""The base of the four panes and of pane 4's tabs."""

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from studio.linter import Problem
from studio.tui.text import prose
from studio.workspace import RuleRow, Workspace


class Pane(Vertical):
    """It reads the workspace when told to `show`, and sends `Perform` to act."""

    target: Widget  # takes the focus

    def __init__(self, workspace: Workspace, id: str | None = None, classes: str | None = "pane") -> None:
        super().__init__(id=id, classes=classes)
        self.workspace, self.selection = workspace, workspace.selection

    @property
    def hints(self) -> list[tuple[str, str]]:
        """The keys most worth showing, the most useful first."""
        return []

    def show(self) -> None:
        raise NotImplementedError

    def under_cursor(self) -> Text:
        """For the status line."""
        return Text()

    def problems_here(self, line: int) -> list[Problem]:
        """The problems under the cursor, given the YAML's current line."""
        return []


class Tab(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, classes=None)
        self.subtitle = ""

    def follow_rule(self) -> None:
        """Another rule was selected."""
        self.show()

    def rewind(self) -> None:
        """Put the cursor where it is when the tab is first shown."""


class PageTab(Tab):
    """One scrolling text about the selected rule."""

    DEFAULT_CSS = "PageTab > VerticalScroll { padding: 0 1; }"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.body = Static()
        self.target = VerticalScroll(self.body)

    def compose(self) -> ComposeResult:
        yield self.target

    def show(self) -> None:
        row = self.selection.row
        self.body.update(self.about(row) if row else prose("Choose a rule in pane `2`.", "muted"))

    def about(self, row: RuleRow) -> RenderableType:
        raise NotImplementedError
