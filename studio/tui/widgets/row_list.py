"""A list with columns that draws only its visible lines, so that 5,000 rows cost no more than 20."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from rich.console import Console
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from studio.tui import keys
from studio.tui.text import paint, prose, style

T = TypeVar("T")


class ListColumn(NamedTuple):
    """`width` is in cells; 0 takes the room that is left."""

    title: str = ""
    width: int = 0
    right: bool = False


class RowList(ScrollView, Generic[T], can_focus=True):
    DEFAULT_CSS = "RowList { height: 1fr; overflow-x: hidden; overflow-y: auto; background: transparent; }"
    BINDINGS = keys.LIST

    @dataclass
    class Moved(Message):
        """The user moved the cursor."""

        index: int

    class Chosen(Message):
        """Enter, or a double click."""

    @dataclass
    class Clicked(Message):
        x: int

    def __init__(
        self, columns: Sequence[ListColumn], cells: Callable[[T], Sequence[Text]], classes: str | None = None
    ) -> None:
        super().__init__(classes=classes)
        self.columns, self._cells = columns, cells
        self.rows: Sequence[T] = ()
        self.cursor = 0
        self.shows_cursor = True
        self.empty = ""  # what to do next, shown when there are no rows

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def _header(self) -> int:
        return int(any(column.title for column in self.columns))

    def show(self, rows: Sequence[T], cursor: int | None = None) -> None:
        self.rows = rows
        self.virtual_size = Size(0, len(rows) + self._header)
        self.move_to(self.cursor if cursor is None else cursor)

    def move_to(self, index: int) -> None:
        """Posts no message, so that panes can follow each other without a loop."""
        self.cursor = max(0, min(index, len(self.rows) - 1))
        visible = self.size.height - self._header
        if visible > 0:
            top = max(min(round(self.scroll_y), self.cursor), self.cursor - visible + 1)
            self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()

    def find(self, wanted: Callable[[T], bool]) -> int | None:
        return next((index for index, row in enumerate(self.rows) if wanted(row)), None)

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)
        # Textual stops a message at its sender, which may be the pane that moved the cursor.
        self.post_message(self.Moved(self.cursor).set_sender(self))

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 2, 1))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        index = event.y - self._header + round(self.scroll_y)
        if event.y >= self._header and index < len(self.rows):
            self.action_move(index - self.cursor)
            self.post_message(self.Chosen() if event.chain > 1 else self.Clicked(event.x))

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self.move_to(self.cursor))

    def render_line(self, y: int) -> Strip:
        width, index = self.scrollable_content_region.width, y - self._header + round(self.scroll_y)
        if not self.rows:
            lines = _wrapped(self.empty, max(width - 4, 1), self.app.console, style("muted"))
            if not 0 < y <= len(lines):
                return Strip.blank(width, self.rich_style)
            line = lines[y - 1]
        elif y < self._header:
            line = self._line([paint(column.title, "muted bold") for column in self.columns], width, " ")
        elif index >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        else:
            is_current = index == self.cursor and self.shows_cursor
            line = self._line(self._cells(self.rows[index]), width, "▌" if is_current else " ")
            if is_current:
                line.stylize(style("on panel" if self.has_focus or not self.can_focus else "on surface"))
        strip = Strip(line.render(self.app.console)).apply_style(self.rich_style)
        return strip.adjust_cell_length(width, self.rich_style)

    def room(self, width: int | None = None) -> int:
        """The width of a flexible column, in cells."""
        flexible = sum(not column.width for column in self.columns)
        spare = (width or self.scrollable_content_region.width) - 1 - sum(each.width + 1 for each in self.columns)
        return max(spare // max(flexible, 1), 1)

    def _line(self, cells: Sequence[Text], width: int, gutter: str) -> Text:
        line = Text.assemble(paint(gutter, "primary" if self.has_focus or not self.can_focus else "muted"))
        for column, cell in zip(self.columns, cells, strict=True):
            room = column.width or self.room(width)
            cell = cell[: room * 4]
            cell.plain = cell.plain.replace("\n", " ").replace("\t", " ")
            cell.truncate(room, overflow="ellipsis")
            cell.align("right" if column.right else "left", room)
            line.append_text(cell).append(" ")
        return line


@lru_cache(maxsize=8)
def _wrapped(message: str, width: int, console: Console, colour: str) -> list[Text]:
    return [Text("  ") + line for line in prose(message, colour).wrap(console, width)]
