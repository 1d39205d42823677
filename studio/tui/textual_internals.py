"""All use of Textual's private parts. Run the tests whenever Textual is upgraded."""

import sys

from rich.cells import cell_len
from textual._cells import cell_width_to_column_index
from textual.app import App
from textual.document._document import Document, EditResult, Location
from textual.document._document_navigator import DocumentNavigator
from textual.document._wrapped_document import WrappedDocument
from textual.expand_tabs import expand_tabs_inline, get_tab_widths
from textual.geometry import Offset, Size
from textual.widgets import TextArea

_TAB = 4


class AppWithSafeTraceback(App[None]):
    """Textual's own crash report prints local variables, which may hold a password."""

    def _fatal_error(self) -> None:
        from rich.traceback import Traceback

        if error := self._exception or sys.exception():
            self._exit_renderables.append(Traceback.from_exception(type(error), error, error.__traceback__))
        self._close_messages_no_wait()


class LongTextArea(TextArea):
    """A text area whose keys cost the same at 50,000 lines as at 50.

    Textual's own measures every line on each key, joins them all for each line that it draws, and keeps a table of
    wrapped lines even when it wraps none. Change the text with `replace`: `load_text` would bring those parts back.
    """

    def __init__(self) -> None:
        super().__init__(soft_wrap=False, show_line_numbers=True, compact=True, max_checkpoints=1)
        self.document = _Lines()
        self.wrapped_document = _Unwrapped(self.document)
        self.navigator = DocumentNavigator(self.wrapped_document)
        self.cursor_blink = False

    def find_matching_bracket(self, bracket: str, search_from: Location) -> Location | None:
        # For an open bracket, Textual would search to the end of the text.
        return None


class _Lines(Document):
    def __init__(self) -> None:
        super().__init__("")
        self._joined: str | None = ""
        self._widest = 0

    @property
    def text(self) -> str:
        if self._joined is None:
            self._joined = "\n".join(self.lines)
        return self._joined

    def get_size(self, tab_width: int) -> Size:
        return Size(self._widest, self.line_count)

    def replace_range(self, start: Location, end: Location, text: str) -> EditResult:
        top, bottom = min(start, end)[0], max(start, end)[0]
        was_widest = _widest(self.lines[top : bottom + 1])
        result = super().replace_range(start, end, text)
        now = _widest(self.lines[top : result.end_location[0] + 1])
        self._widest = _widest(self.lines) if now < was_widest == self._widest else max(now, self._widest)
        self._joined = None
        return result


def _widest(lines: list[str]) -> int:
    odd = (cell_len(line.expandtabs(_TAB)) for line in lines if not line.isascii() or "\t" in line)
    return max(max(map(len, lines), default=0), max(odd, default=0))


class _FirstSections:
    def __getitem__(self, row: int) -> tuple[int, int]:
        return row, 0


class _Unwrapped(WrappedDocument):
    def wrap(self, width: int, tab_width: int | None = None) -> None:
        self._offset_to_line_info = _FirstSections()  # type: ignore[assignment]

    def wrap_range(self, start: Location, old_end: Location, new_end: Location) -> None:
        pass

    @property
    def height(self) -> int:
        return self.document.line_count

    def get_offsets(self, line_index: int) -> list[int]:
        return []

    def get_sections(self, line_index: int) -> list[str]:
        return [self.document.get_line(min(line_index, self.height - 1))]

    def get_tab_widths(self, line_index: int) -> list[int]:
        return [width for _, width in get_tab_widths(self.document.get_line(line_index), _TAB)]

    def offset_to_location(self, offset: Offset) -> Location:
        row = max(0, min(offset.y, self.height - 1))
        return row, cell_width_to_column_index(self.document.get_line(row), max(offset.x, 0), _TAB)

    def location_to_offset(self, location: Location) -> Offset:
        row, column = location
        return Offset(cell_len(expand_tabs_inline(self.get_sections(row)[0][:column], _TAB)), row)
