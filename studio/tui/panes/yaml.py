"""Pane 3: the text itself, validated as it is typed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer
from textual.widget import Widget

from studio.tui.panes.pane import Pane
from studio.tui.text import prose
from studio.tui.widgets.completer import Completer
from studio.tui.widgets.safeguard import Safeguard
from studio.tui.widgets.yaml_editor import YamlEditor
from studio.tui.widgets.yaml_search import YamlSearch
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_PAUSE = 0.12


class YamlPane(Pane):
    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio, "yaml")
        self.border_title = "3 YAML"
        self.editor = YamlEditor()
        self.editor.placeholder = " The contract's text appears here."
        self.editor.read_only = True
        self.search, self.completer = YamlSearch(self.editor), Completer(self.editor)
        self.safeguard = Safeguard(studio)
        self.typing: Timer | None = None  # set from a keystroke until the other panes have read it
        self._opened: OpenContract | None = None
        self._line = 0
        self.changed_line = 1  # the first that the last edit from elsewhere changed

    def compose(self) -> ComposeResult:
        yield from (self.editor, self.search, self.completer, self.safeguard)

    @property
    def target(self) -> Widget:
        return self.editor

    @property
    def hints(self) -> list[tuple[str, str]]:
        editing = [("tab", "complete"), ("^f", "find"), ("^z", "undo"), ("^g", "line"), ("^e", "$EDITOR")]
        return [("esc", "rules"), ("^s", "save"), *editing]

    @property
    def line(self) -> int:
        return self.editor.cursor_location[0] + 1

    def show(self) -> None:
        self.on_text_area_changed()
        opened = self._opened = self.studio.opened
        self.stop_waiting()
        self.editor.read_only = opened is None
        if (line := self.editor.show(opened.document.text if opened else "")) is not None:
            self.completer.close()
            self.changed_line = line
        self.editor.mark(opened.known_problems if opened else [])
        if opened and not opened.is_linted:
            self._validate()

    def stop_waiting(self) -> None:
        if self.typing:
            self.typing.stop()
            self.typing = None

    def under_cursor(self) -> Text:
        problems = self._opened.problems if self._opened and not self.typing and self._opened.is_linted else []
        problem = next((each for each in problems if each.line == self.line), None)
        problem = problem or next((each for each in problems if each.code == "yaml"), None)
        if problem is None:
            return Text()
        sign = "✗" if problem.level == "error" else "▲"
        key = "f4" if self.editor.has_focus else "F"
        fix = prose(f"  `{key}` {problem.fix.title}", "muted") if problem.fix else Text()
        return Text.assemble(prose(f"{sign} Line {problem.line}: {problem.message}", problem.level), fix)

    def on_descendant_focus(self) -> None:
        # A search may have moved the cursor.
        if self.editor.has_focus and self.search.moved_cursor:
            self.search.moved_cursor = False
            self.studio.main.line_chosen(self.line)

    def on_descendant_blur(self) -> None:
        self.completer.close()

    def on_text_area_changed(self) -> None:
        before = self.editor.true_text
        if self._opened and (text := self.editor.take_typing()) != before:
            self._opened.apply(self._opened.document.with_text(text), "typing", continues=True)
            self.stop_waiting()
            self.typing = self.set_timer(_PAUSE, self._validate)

    def on_text_area_selection_changed(self) -> None:
        self.on_text_area_changed()
        self.completer.narrow()
        if self._opened and self.editor.has_focus and self.line != self._line:
            self._line = self.line
            if not self.typing:
                self._opened.end_run()
                self.studio.main.line_chosen(self.line)

    def _validate(self) -> None:
        if opened := self._opened:
            revision = opened.revision

            def validated(_: object) -> None:
                if opened.revision is not revision or opened is not self._opened:
                    return
                if self.typing:
                    self.studio.changed()
                else:
                    self.editor.mark(revision.problems)
                    for part in (self.studio.main.header, self.studio.main.details, self.studio.main.status):
                        part.show()

            self.studio.jobs.start("validate", None, lambda _: revision.problems, validated)
