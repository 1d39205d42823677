"""The edits that would bring a contract in line with its database, each to take or to leave."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from studio.draft.drift import Edit
from studio.tui.screens.dialog import Dialog
from studio.tui.text import paint
from studio.tui.widgets.row_list import ListColumn, RowList

_SIGNS = {
    "added": ("+", "success"),
    "dropped": ("−", "error"),
    "retyped": ("~", "warning"),
    "renamed": ("→", "primary"),
}


class DriftEdits(Dialog[list[Edit]]):
    BINDINGS = [Binding("space", "take")]

    def __init__(self, edits: Sequence[Edit]) -> None:
        super().__init__("The database has changed", ("space", "take/leave"), ("enter", "make the edits"))
        self._edits, self._left = edits, set[int]()
        self._detail = Static()
        self.rows: RowList[Edit] = RowList([ListColumn(width=3), ListColumn(width=9), ListColumn()], self._cells)

    def body(self) -> ComposeResult:
        yield self.rows
        yield self._detail

    def on_mount(self) -> None:
        self._show()
        self.rows.focus()

    def action_take(self) -> None:
        self._left ^= {id(self.rows.current)}
        self._show()

    def on_row_list_clicked(self) -> None:
        self.action_take()

    def on_row_list_moved(self) -> None:
        edit = self.rows.current
        hint = " Leave it to drop one column and add the other instead." if edit and edit.otherwise else ""
        self._detail.update(paint(f"\n{edit.subject}: {edit.message}.{hint}" if edit else "", "muted"))

    def on_row_list_chosen(self) -> None:
        self.answer([edit for edit in self.rows.rows if id(edit) not in self._left])

    def _show(self) -> None:
        rows = [row for edit in self._edits for row in (edit, *(edit.otherwise if id(edit) in self._left else ()))]
        self.rows.styles.height = min(max(len(rows), 2), 12)
        self.rows.show(rows)
        self.on_row_list_moved()

    def _cells(self, edit: Edit) -> list[Text]:
        box = paint("[ ]", "muted") if id(edit) in self._left else paint("[x]", "primary")
        sign, role = _SIGNS[edit.kind]
        return [
            box,
            paint(f"{sign} {edit.kind}", role),
            Text.assemble(paint(edit.subject), paint(f"  {edit.message}", "muted")),
        ]
