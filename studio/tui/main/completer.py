"""The list of completions that opens at the YAML cursor."""

from rich.cells import cell_len
from rich.text import Text

from studio.tui.main.yaml_editor import YamlEditor
from studio.tui.text import paint
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace.names import Completion, matching

_ROWS = 8
_WIDTH = 60
_BORDERS = 2


class Completer(RowList[Completion]):
    """The editor keeps the focus, and the list narrows as the word grows."""

    DEFAULT_CSS = """
    Completer { display: none; position: absolute; overlay: screen; background: $surface; border: round $muted; }
    """

    def __init__(self, editor: YamlEditor) -> None:
        super().__init__([ListColumn()], _cells)
        self.can_focus = False
        self._editor, self._start = editor, (0, 0)
        self._offers: list[Completion] = []
        editor.key_filter = self._take

    def open(self, start: int, offers: list[Completion]) -> bool:
        """Returns whether anything matches. A single match for a partly typed word is inserted at once."""
        self._start, self._offers = (self._editor.cursor_location[0], start), offers
        self.narrow()
        fits = bool(self._offers)
        if fits and len(self.rows) == 1 and self._editor.cursor_location > self._start:
            self._accept()
        return fits

    def close(self) -> None:
        self._offers, self.display = [], False

    def narrow(self) -> None:
        editor = self._editor
        if not self._offers:
            return
        (row, column), start = editor.cursor_location, self._start[1]
        within = row == self._start[0] and column >= start
        found = matching(self._offers, editor.document.get_line(row)[start:column].lstrip("'\"")) if within else []
        if not found:
            self.close()
            return
        pane, cursor = editor.region, editor.cursor_screen_offset
        height = min(len(found), _ROWS) + _BORDERS
        width = min(
            max(cell_len(f"{each.text}  {each.detail}") for each in found[:200]) + 3 + _BORDERS, _WIDTH, pane.width
        )
        left = max(min(cursor.x - pane.x - (column - start) - _BORDERS, pane.width - width), 0)
        top = cursor.y + 1 if cursor.y + 1 + height <= pane.bottom else max(cursor.y - height, 0)
        self.styles.width, self.styles.height, self.styles.offset = width, height, (left, top - pane.y)
        self.display = True
        self.show(found, 0)

    def on_row_list_clicked(self) -> None:
        self._accept()

    def _take(self, key: str) -> bool:
        if not self._offers:
            return False
        if key in ("up", "down"):
            self.move_to((self.cursor + (1 if key == "down" else -1)) % len(self.rows))
        elif key in ("enter", "tab"):
            # A key typed just now may not have been drawn yet.
            chosen = self.current
            self.narrow()
            self.move_to(self.rows.index(chosen) if chosen in self.rows else 0)
            return self._accept()
        elif key == "escape":
            self.close()
        return key in ("up", "down", "escape")

    def _accept(self) -> bool:
        offer = self.current if self._offers else None
        self.close()
        if offer:
            self._editor.replace(offer.text, self._start, self._editor.cursor_location, maintain_selection_offset=False)
        return offer is not None


def _cells(offer: Completion) -> list[Text]:
    return [Text.assemble(paint(offer.text.rstrip()), "  ", paint(offer.detail, "muted"))]
