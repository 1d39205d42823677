"""Updating a contract from its database, with a dialog to choose the edits."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from studio.contract.wording import count
from studio.document import Document
from studio.drafts.drift import Drift, Edit, find_drift, updated
from studio.errors import StudioError
from studio.sources import Job, Source
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import with_source
from studio.tui.features.draft.actions import findings_note, read_rows
from studio.tui.text import paint
from studio.tui.widgets.dialog import Dialog
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace import OpenContract

_SIGNS = {
    "added": ("+", "success"),
    "dropped": ("−", "error"),
    "retyped": ("~", "warning"),
    "renamed": ("→", "primary"),
}


class DriftEdits(Dialog[list[Edit]]):
    BINDINGS = keys.DRIFT_DIALOG

    def __init__(self, edits: Sequence[Edit]) -> None:
        super().__init__("The database has changed", ("space", "take/leave"), ("enter", "make the edits"))
        self._edits, self._left = edits, {id(edit) for edit in edits if edit.optional}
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

    def submit(self) -> None:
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


def find_changes(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    contract = opened.editable

    def compare(source: Source) -> None:
        def work(job: Job, profile: bool, ask_first: bool) -> Drift:
            schema = app.workspace.schema_of(opened, source)
            return find_drift(contract, source, schema=schema, profile=profile, ask_first=ask_first, job=job)

        read_rows(app, "drift", "Comparing with the database", work, partial(_offer_drift, app, opened))

    with_source(app, opened, compare)


def _offer_drift(app: StudioApp, opened: OpenContract, found: Drift) -> None:
    def tell(what: str) -> None:
        others = found.others(opened.document)
        more = f"{count(len(others), 'more rule')} could be kept, with `space`." if others else ""
        parts = [what, more, findings_note([each for each in others if each.finding]), *found.draft.notes[:2]]
        app.say(" ".join(filter(None, [*parts, found.unenforced_note])), "warning" if any(parts[2:]) else "success")

    def chosen(edits: list[Edit]) -> None:
        document = opened.editable.document

        def done(new: Document) -> None:
            if opened.document.text != document.text:
                raise StudioError("The contract changed meanwhile, so nothing was done. Press D again.")
            opened.apply(new, "update from the database")
            tell(f"Made {count(len(edits), 'edit')}.")

        app.jobs.start("drift", "Updating", lambda _: updated(document, edits), done)

    opened.suggest(found.draft)
    if found.edits:
        app.ask(DriftEdits(found.edits), chosen)
    else:
        tell("The columns match the database.")
