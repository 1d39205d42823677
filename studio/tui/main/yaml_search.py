import re
from bisect import bisect_left

from textual.widget import Widget
from textual.widgets import Input

from studio.tui import keys
from studio.tui.main.yaml_editor import YamlEditor


class YamlSearch(Input):
    """Case counts only if the words have a capital."""

    BINDINGS = keys.YAML_SEARCH

    def __init__(self, editor: YamlEditor) -> None:
        super().__init__(placeholder="Find: ↓ next, ↑ previous, esc closes", compact=True, classes="filter")
        self._editor = editor
        self._origin = 0
        self.moved_cursor = False

    def open(self) -> None:
        if self.has_focus:
            self.action_next(1)
            return
        self._origin = self._offset()
        self.add_class("active")
        self.screen.set_focus(self)
        self._seek(self._origin, 0)

    def on_input_changed(self) -> None:
        if self.has_class("active"):
            self._seek(self._origin, 0)

    def on_blur(self) -> None:
        self.remove_class("active")
        self._show(None, "")

    def action_next(self, step: int) -> None:
        self._seek(self._offset() + (step > 0), min(step, 0))

    def action_close(self) -> None:
        self.screen.set_focus(self._editor)

    def _offset(self) -> int:
        row, column = self._editor.cursor_location
        return sum(map(len, self._editor.document.lines[:row])) + row + column

    def _seek(self, start: int, step: int) -> None:
        text, words = self._editor.text, self.value
        search_pattern = re.compile(re.escape(words), re.IGNORECASE if words == words.lower() else 0) if words else None
        found = [match.start() for match in search_pattern.finditer(text)] if search_pattern else []
        if not found:
            self._show(search_pattern, "✗ not found" if search_pattern else "")
            return
        index = (bisect_left(found, start) + step) % len(found)
        offset, self.moved_cursor = found[index], True
        self._editor.go_to(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
        self._show(search_pattern, f"{index + 1:,} of {len(found):,}")

    def _show(self, search_pattern: re.Pattern[str] | None, tally: str) -> None:
        self._editor.search_pattern = search_pattern
        self._editor.redraw()
        if isinstance(self.parent, Widget):
            self.parent.border_subtitle = tally or None
