"""Pane 3: the text itself, validated as it is typed."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer

from studio.linter import Problem
from studio.tui.main.completer import Completer
from studio.tui.main.pane import Pane
from studio.tui.main.yaml_editor import YamlEditor
from studio.tui.main.yaml_search import YamlSearch
from studio.tui.text import PROBLEM_SIGNS, prose
from studio.workspace.indentation import cursor_at
from studio.workspace.names import Catalog
from studio.workspace.workspace import Workspace

_PAUSE = 0.12


class YamlPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "yaml")
        self.border_title = "3 YAML"
        self.editor = YamlEditor()
        self.target = self.editor
        self.editor.placeholder = " The contract's text appears here."
        self.editor.read_only = True
        self.search, self.completer = YamlSearch(self.editor), Completer(self.editor)
        self.editor.typed = self._typed
        self.typing: Timer | None = None  # set from a keystroke until the other panes have read it
        self._line = 0
        self.changed_line = 1  # the first that the last edit from elsewhere changed

    def compose(self) -> ComposeResult:
        yield from (self.editor, self.search, self.completer)

    @property
    def hints(self) -> list[tuple[str, str]]:
        editing = [("tab", "complete"), ("^f", "find"), ("^z", "undo"), ("^g", "line"), ("^e", "$EDITOR")]
        return [("esc", "rules"), ("^s", "save"), *editing]

    @property
    def line(self) -> int:
        return self.editor.cursor_location[0] + 1

    def show(self) -> None:
        opened = self.selection.opened
        self._stop_waiting()
        self.editor.mark(opened.known_problems if opened else [])
        if opened and not opened.is_linted:
            self.workspace.lint_in_background(opened)

    def show_text(self) -> None:
        opened = self.selection.opened
        self.editor.read_only = opened is None
        if (line := self.editor.show(opened.document.text if opened else "")) is not None:
            self.completer.close()
            self.changed_line = line

    def problems_here(self, line: int) -> list[Problem]:
        return [problem for problem in self.selection.need_contract().problems if problem.line == line]

    def complete(self, nothing_fits: Callable[[], object]) -> None:
        from studio.workspace.completion import completions  # loads after the first paint

        opened, (row, column) = self.selection.need_contract(), self.editor.cursor_location
        cursor = cursor_at(self.editor.document.lines, row, column)

        def offer(catalog: Catalog) -> None:
            moved_on = self.editor.cursor_location[0] != row or self.screen.focused is not self.editor
            if not moved_on and not self.completer.open(cursor.start, completions(opened.contract, cursor, catalog)):
                nothing_fits()

        self.workspace.with_catalog(opened, cursor.data, cursor.path, offer)

    def _typed(self, text: str) -> None:
        if opened := self.selection.opened:
            opened.type(text)
            self._stop_waiting()
            self.typing = self.set_timer(_PAUSE, lambda: self.workspace.lint_in_background(opened))

    def _stop_waiting(self) -> None:
        if self.typing:
            self.typing.stop()
            self.typing = None

    def under_cursor(self) -> Text:
        opened = self.selection.opened
        problems = opened.problems if opened and not self.typing and opened.is_linted else []
        problem = next((each for each in problems if each.line == self.line), None)
        problem = problem or next((each for each in problems if each.code == "yaml"), None)
        if problem is None:
            return Text()
        sign = PROBLEM_SIGNS[problem.level]
        key = "f4" if self.editor.has_focus else "F"
        fix = prose(f"  `{key}` {problem.fix.title}", "muted") if problem.fix else Text()
        return Text.assemble(prose(f"{sign} Line {problem.line}: {problem.message}", problem.level), fix)

    def on_descendant_focus(self) -> None:
        # A search may have moved the cursor.
        if self.editor.has_focus and self.search.moved_cursor:
            self.search.moved_cursor = False
            self.selection.go_to_line(self.line)

    def on_descendant_blur(self) -> None:
        self.completer.close()

    def on_text_area_selection_changed(self) -> None:
        self.completer.narrow()
        if self.selection.opened and self.editor.has_focus and self.line != self._line:
            self._line = self.line
            if not self.typing:
                self.selection.opened.end_undo_group()
                self.selection.go_to_line(self.line)
