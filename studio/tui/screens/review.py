"""The last look before saving: the diff, and the file's name."""

from difflib import unified_diff
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from studio.errors import StudioError
from studio.tui.screens.dialog import Dialog, field
from studio.tui.text import paint
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace import OpenContract

_ROLES = {"+": "success", "-": "error", "@": "primary"}


class Review(Dialog[Path]):
    BINDINGS = [Binding("ctrl+s,s", "save")]

    def __init__(self, opened: OpenContract) -> None:
        super().__init__(f"Save {opened.path.name}", ("enter", "save"), ("tab", "change the file"), classes="large")
        self._opened = opened
        self._path = Input(str(opened.path), compact=True)
        self.lines: RowList[str] = RowList([ListColumn()], _cells)
        self.lines.empty = "Nothing has changed since it was saved."

    def body(self) -> ComposeResult:
        yield self.lines
        yield field("File", self._path)

    def on_mount(self) -> None:
        old, new = (self._opened.saved_text or "").splitlines(), self._opened.document.text.splitlines()
        self.lines.show(list(unified_diff(old, new, lineterm=""))[2:])

    def on_row_list_chosen(self) -> None:
        self.action_save()

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        self.attempt(self._save)

    def _save(self) -> Path:
        path = Path(self._path.value.strip()).expanduser()
        if path != self._opened.path and path.exists():
            raise StudioError(f"{path} already exists. Choose another name.")
        self._opened.save(None if path == self._opened.path else path)
        return path


def _cells(line: str) -> list[Text]:
    return [paint(line, _ROLES.get(line[:1], "muted"))]
