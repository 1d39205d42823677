"""A text area that colours only its visible lines, and never changes bytes on lines that were not edited."""

import re
from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult, Selection

from studio.document.lines import shared_ends
from studio.document.parse import BOM
from studio.linter import Problem
from studio.tui import keys
from studio.tui.text import PROBLEM_SIGNS, style
from studio.tui.textual_internals import LongTextArea
from studio.workspace.indentation import indent_after

# Textual would break lines at some of these, and a terminal would obey others.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]")
_COLOURS = (
    (re.compile(r"(?<=[:\-\[,] )(?:true|false|null|-?[0-9][0-9.]*)(?=$|[,\]} ])"), "warning"),
    (re.compile(r"""(?<![\w'"])(?:'[^']*'|"[^"]*")"""), "success"),
    (re.compile(r"^[ \-]*[\w$.]+(?=:(?: |$))"), "primary"),
    (re.compile(r"^ *(?:- )+"), "muted"),
    (re.compile(r"""(?:^| )#[^'"]*$|^ *#.*"""), "muted italic"),
)
_LONGEST_COLOURED_LINE = 2000
_INDENT = 2


class YamlEditor(LongTextArea):
    BINDINGS = keys.YAML_EDITOR

    def __init__(self) -> None:
        super().__init__()
        self.file_text = ""
        self.search_pattern: re.Pattern[str] | None = None
        # Sees each key first, and returns whether it handled it.
        self.key_filter: Callable[[str], bool] = lambda _key: False
        # Called at once, not by a message, so that no later key can act on an older text.
        self.typed: Callable[[str], object] = lambda _text: None
        self._showing = False
        self._file_lines = [""]
        self._shown_lines = [""]
        self._problems: dict[int, Problem] = {}

    def show(self, text: str) -> int | None:
        """Replace only the lines that differ, so that the cursor and the view stay. Returns the first such line."""
        if text == self.file_text:
            return None
        old, new = self._file_lines, _split(text.removeprefix(BOM))
        head, tail = shared_ends(old, new, apart=1)
        last, (row, column) = len(old) - tail - 1, self.cursor_location
        changed = _UNSHOWABLE.sub("\ufffd", "\n".join(line.rstrip("\r\n") for line in new[head : len(new) - tail]))
        with self.prevent(TextArea.Changed, TextArea.SelectionChanged):
            self._showing = True
            self.replace(changed, (head, 0), (last, len(self._shown_lines[last])))
            self._showing = False
            self.move_cursor(self.clamp_visitable((row + len(new) - len(old) if row > last else row, column)))
        self.file_text, self._file_lines, self._shown_lines = text, new, list(self.document.lines)
        return head + 1

    def edit(self, edit: Edit) -> EditResult:
        result, before = super().edit(edit), self.file_text
        if not self._showing and self.take_typing() != before:
            self.typed(self.file_text)
        return result

    def take_typing(self) -> str:
        """Returns the file's text, updated with the lines that the user has changed."""
        old, new = self._shown_lines, self.document.lines
        if old != new:
            head, tail = shared_ends(old, new, apart=1)
            newline = "\r\n" if self._file_lines[0].endswith("\r\n") else "\n"
            last = self._file_lines[len(old) - tail - 1]
            typed = [line + newline for line in new[head : len(new) - tail]]
            typed[-1] = typed[-1].removesuffix(newline) + last[len(last.rstrip("\r\n")) :]
            self._file_lines[head : len(old) - tail] = _unmasked(typed, self._file_lines[head : len(old) - tail])
            self._shown_lines = list(new)
            self.file_text = (BOM if self.file_text.startswith(BOM) else "") + "".join(self._file_lines)
        return self.file_text

    def mark(self, problems: list[Problem]) -> None:
        by_line = {problem.line - 1: problem for problem in reversed(problems)}
        if by_line != self._problems:
            self._problems = by_line
            self.redraw()

    def redraw(self) -> None:
        self.notify_style_update()
        self.refresh()

    def go_to(self, line: int, column: int | None = None) -> None:
        row = max(0, min(line - 1, self.document.line_count - 1))
        text = self.document.get_line(row)
        with self.prevent(TextArea.SelectionChanged):
            self.move_cursor((row, min(column - 1, len(text)) if column else len(text) - len(text.lstrip())))
        hidden = self.cursor_location[1] + self.gutter_width + 12 - self.size.width
        self.scroll_to(max(hidden, 0) if column else 0, max(row - self.size.height // 3, 0), animate=False)

    def on_show(self) -> None:
        # While it was hidden it had no size to scroll by.
        self.go_to(*(index + 1 for index in self.cursor_location))

    async def on_key(self, event: events.Key) -> None:
        if self.read_only:
            return
        (row, column), start, end = self.cursor_location, *sorted(self.selection)
        before = self.document.get_line(start[0])[: start[1]]
        if self.key_filter(event.key):
            pass
        elif event.key == "enter":
            rest = self.document.get_line(end[0])[end[1] :]
            indent = indent_after(before) if before.strip() or not rest.strip() else len(before)
            start = start[0], len(before.rstrip(" ")) if not before.strip() or before.endswith(": ") else start[1]
            self.replace("\n" + " " * indent, start, end, maintain_selection_offset=False)
        elif event.key == "backspace" and start == end and before and not before.strip(" "):
            self.delete((row, (column - 1) // _INDENT * _INDENT), (row, column), maintain_selection_offset=False)
        elif action := _ACTIONS.get(event.key):
            # Left to its binding, the key would take effect after letters that were typed just behind it.
            await self.run_action(action)
        else:
            return
        event.stop()
        event.prevent_default()

    async def action_tab(self) -> None:
        """Completes a word, and elsewhere indents."""
        row, column = self.cursor_location
        if self.selection.is_empty and self.document.get_line(row)[:column].strip():
            await self.app.run_action("do('complete_word')")
        else:
            self.action_indent(1)

    def action_indent(self, direction: int) -> None:
        if self.read_only:
            return
        selection, (start, end) = self.selection, sorted(self.selection)
        rows = range(start[0], end[0] + (end[1] > 0 or start == end))
        old = [self.document.get_line(row) for row in rows]
        if direction > 0:
            new = [" " * _INDENT + line if line or len(old) == 1 else line for line in old]
        else:
            new = [line[:_INDENT].lstrip(" ") + line[_INDENT:] for line in old]
        self.replace("\n".join(new), (rows[0], 0), (rows[-1], len(old[-1])))

        def moved(row: int, column: int) -> tuple[int, int]:
            shift = len(new[row - rows[0]]) - len(old[row - rows[0]]) if row in rows and (column or start == end) else 0
            return row, max(column + shift, 0)

        self.selection = Selection(moved(*selection.start), moved(*selection.end))

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        problem = self._problems.get(y + self.scroll_offset.y)
        if problem is None or strip.cell_length <= self.gutter_width:
            return strip
        number, gap, rest = strip.divide([self.gutter_width - 2, self.gutter_width - 1, strip.cell_length])
        sign = Segment(PROBLEM_SIGNS[problem.level], Style.parse(style(problem.level)))
        return Strip.join([number, Strip([sign]).apply_style(next(iter(gap)).style or Style()), rest])

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for pattern, roles in _COLOURS if len(line) < _LONGEST_COLOURED_LINE else ():
            for found in pattern.finditer(line.plain):
                line.stylize(style(roles), *found.span())
        if problem := self._problems.get(line_index):
            line.stylize(style(f"underline {problem.level}"), min(problem.column - 1, max(len(line) - 1, 0)))
        for found in self.search_pattern.finditer(line.plain) if self.search_pattern else ():
            current = self.cursor_location == (line_index, found.start())
            line.stylize(style(f"reverse {'warning' if current else 'muted'}"), *found.span())
        return line


_ACTIONS = {
    key: binding.action
    for binding in Binding.make_bindings([*TextArea.BINDINGS, *YamlEditor.BINDINGS])
    for key in binding.key.split(",")
    if binding.action != "copy"
}


def _unmasked(typed: list[str], old: list[str]) -> list[str]:
    """Restore the characters that were shown as U+FFFD, unless some of those were deleted."""
    hidden = re.findall(f"{_UNSHOWABLE.pattern}|\ufffd", "".join(old))
    if not hidden or len(hidden) != "".join(typed).count("\ufffd"):
        return typed
    return [re.sub("\ufffd", lambda _: hidden.pop(0), line) for line in typed]


def _split(text: str) -> list[str]:
    """Lines with their endings. As in the editor, the last has none and may be empty."""
    # `bytes.splitlines` knows just YAML's three line endings, where `str.splitlines` knows eleven.
    lines = [line.decode(errors="surrogatepass") for line in text.encode(errors="surrogatepass").splitlines(True)]
    return lines if lines and not lines[-1].endswith(("\r", "\n")) else [*lines, ""]
