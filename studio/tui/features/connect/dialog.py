from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.events import Key, Paste
from textual.widgets import Input, Static

from studio.errors import PasswordNeeded, StudioError
from studio.sources import Source, open_source
from studio.sources.saved_connections import forget_connection, saved_connections
from studio.tui import keys
from studio.tui.text import paint, prose
from studio.tui.widgets.dialog import Dialog, field
from studio.tui.widgets.row_list import ListColumn, RowList


class ConnectRequest(NamedTuple):
    source: Source
    save_as: str


class ConnectDialog(Dialog[ConnectRequest]):
    BINDINGS = keys.CONNECT_DIALOG

    def __init__(self, address: str = "", failure: StudioError | None = None) -> None:
        super().__init__("Connect to a database", ("enter", "connect"), ("tab", "next field"))
        self._failure, self._wants_password = failure, isinstance(failure, PasswordNeeded)
        self._address = Input(
            address, "postgresql://user@host/database, or a file", compact=True, select_on_focus=False
        )
        self._user = Input(placeholder="if the URL names none", compact=True)
        self._password = Input(placeholder="if needed; it is never saved", password=True, compact=True)
        self._save_as = Input(placeholder="a name, to use it again", compact=True)
        self._saved: RowList[tuple[str, str]] = RowList([ListColumn("SAVED", 16), ListColumn()], _cells, "choices")

    def body(self) -> ComposeResult:
        yield Static(prose("Contract Studio only reads. With no database at hand, run `studio demo`.", "muted"))
        yield field("Database", self._address)
        yield field("User", self._user)
        yield field("Password", self._password, tight=True)
        yield field("Save as", self._save_as, tight=True)
        yield self._saved

    def on_mount(self) -> None:
        if self._wants_password and "needs a password" in str(self._failure):
            # The error's own advice, about environment variables, is for the command line.
            self.show_error("This database needs a password. Type it above.")
        elif self._failure:
            self.show_error(self._failure)
        self._show_saved()
        first = self._saved if self._saved.rows and not self._address.value else self._address
        self.set_focus(self._password if self._wants_password else first)

    def on_key(self, event: Key) -> None:
        if self._saved.has_focus and event.key == "up" and self._saved.cursor == 0:
            event.stop()
            self.set_focus(self._address)
        elif self._saved.has_focus and event.is_printable:
            event.stop()
            self._start_typing(event.character or "")

    def on_paste(self, event: Paste) -> None:
        if self._saved.has_focus:
            self._start_typing(event.text.strip())

    def _start_typing(self, text: str) -> None:
        self.set_focus(self._address)
        self._address.insert_text_at_cursor(text)

    def action_forget(self) -> None:
        if self._saved.has_focus and self._saved.current:
            forget_connection(self._saved.current[0])
            self._show_saved()

    def _show_saved(self) -> None:
        try:
            self._saved.show(list(saved_connections().items()))
        except StudioError as error:
            self.show_error(error)
        self._saved.styles.height = min(len(self._saved.rows), 5) + 1
        self._saved.display = bool(self._saved.rows)

    def submit(self) -> None:
        if self._saved.has_focus and self._saved.current:
            self._address.value = self._saved.current[1]
        if not self._address.value.strip():
            raise StudioError("Type a database URL or the path of a file.")
        source = open_source(self._address.value)
        if self._user.value or self._password.value:
            source = source.with_login(self._user.value.strip() or None, self._password.value)
        self.answer(ConnectRequest(source, self._save_as.value.strip()))


def _cells(saved: tuple[str, str]) -> list[Text]:
    return [paint(saved[0]), paint(saved[1], "muted")]
