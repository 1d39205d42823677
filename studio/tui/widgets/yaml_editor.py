"""A text area that colours only its visible lines, and never changes bytes on lines that were not edited."""

import re

from rich.text import Text
from textual.binding import Binding
from textual.widgets import TextArea

from studio.document.lines import shared_ends
from studio.document.parse import BOM
from studio.lint import Problem
from studio.tui.text import style

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")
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


class YamlEditor(TextArea):
    # The workspace has the one undo stack.
    BINDINGS = [Binding("ctrl+z", "app.run('undo')"), Binding("ctrl+y", "app.run('redo')")]

    def __init__(self) -> None:
        super().__init__(soft_wrap=False, show_line_numbers=True, compact=True, max_checkpoints=1)
        self.cursor_blink = False
        self.true_text = ""
        self._true_lines = [""]
        self._shown_lines = [""]
        self._problems: dict[int, Problem] = {}

    def show(self, text: str) -> None:
        """Replace only the lines that differ, so that the cursor and the view stay."""
        if text == self.true_text:
            return
        self.true_text, self._true_lines = text, _split(text.removeprefix(BOM))
        old, new = self._shown_lines, [_UNSHOWABLE.sub("\ufffd", line.rstrip("\r\n")) for line in self._true_lines]
        head, tail = shared_ends(old, new, apart=1)
        self._shown_lines, cursor = new, self.cursor_location
        with self.prevent(TextArea.Changed, TextArea.SelectionChanged):
            if head + tail == 0 or len(old) == 1:
                self.load_text("\n".join(new))
            else:
                last = len(old) - tail - 1
                self.replace("\n".join(new[head : len(new) - tail]), (head, 0), (last, len(old[last])))
                self.move_cursor(self.clamp_visitable(cursor))

    def take_typing(self) -> str:
        """The true text, with the lines that the user has changed."""
        old, new = self._shown_lines, list(self.document.lines)
        if old != new:
            head, tail = shared_ends(old, new, apart=1)
            newline = "\r\n" if self._true_lines[0].endswith("\r\n") else "\n"
            last = self._true_lines[len(old) - tail - 1]
            typed = [line + newline for line in new[head : len(new) - tail]]
            typed[-1] = typed[-1].removesuffix(newline) + last[len(last.rstrip("\r\n")) :]
            self._true_lines[head : len(old) - tail] = typed
            self._shown_lines = new
            self.true_text = (BOM if self.true_text.startswith(BOM) else "") + "".join(self._true_lines)
        return self.true_text

    def mark(self, problems: list[Problem]) -> None:
        self._problems = {problem.line - 1: problem for problem in reversed(problems)}
        self.notify_style_update()
        self.refresh()

    def go_to(self, line: int, column: int | None = None) -> None:
        row = max(0, min(line - 1, self.document.line_count - 1))
        text = self.document.get_line(row)
        with self.prevent(TextArea.SelectionChanged):
            self.move_cursor((row, min(column - 1, len(text)) if column else len(text) - len(text.lstrip())))
        self.scroll_to(0, max(row - self.size.height // 3, 0), animate=False)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for pattern, roles in _COLOURS if len(line) < _LONGEST_COLOURED_LINE else ():
            for found in pattern.finditer(line.plain):
                line.stylize(style(roles), *found.span())
        if problem := self._problems.get(line_index):
            line.stylize(style(f"underline {problem.level}"), min(problem.column - 1, max(len(line) - 1, 0)))
        return line


def _split(text: str) -> list[str]:
    """Lines with their endings. As in the editor, the last has none and may be empty."""
    lines = _LINE.findall(text)
    return lines[:-1] if len(lines) > 1 and not lines[-2].endswith(("\r", "\n")) else lines
