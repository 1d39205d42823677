"""Importing from dbt and Soda."""

from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Static

from studio.drafts import Draft
from studio.errors import StudioError
from studio.formats.account import Fate, reported, summary
from studio.formats.imports.run import Imported, import_path
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.features.convert.entry_list import EntryList, summary_line
from studio.tui.widgets.dialog import Dialog, Prompt


class ImportReport(Dialog[Imported]):
    def __init__(self, imported: Imported) -> None:
        super().__init__(f"Import {', '.join(imported.files)}", ("enter", "open"), ("↑↓", "see why"), classes="large")
        self._imported, self.entries = imported, EntryList()
        self.entries.rows.empty = "The file has tables and columns, but no checks. Press enter to open them."

    def body(self) -> ComposeResult:
        yield Static(summary_line(list(self._imported.entries), "check"))
        yield self.entries

    def on_mount(self) -> None:
        entries = self._imported.entries
        self.entries.show([*reported(entries), *(entry for entry in entries if entry.fate is Fate.CARRIED)])

    def submit(self) -> None:
        self.answer(self._imported)


def import_file(app: StudioApp) -> None:
    workspace = app.workspace

    def existing(typed: str) -> Path:
        if not typed.strip():
            raise StudioError("Type a path, or `.` for this folder.")
        given = Path(typed.strip().strip("'\"")).expanduser()
        if (path := next((each for each in (workspace.folder / given, given) if each.exists()), None)) is None:
            raise StudioError(f"There is no file or folder {given}.")
        return path

    def start(path: Path) -> None:
        # Only a database that the user named: one from another contract's `servers` has nothing to do with these.
        source = workspace.source if workspace.source_overrides_servers else None

        def work(job: Job) -> Imported:
            return import_path(path, source, folder=workspace.folder, job=job)

        app.jobs.start("import", "Importing", work, lambda imported: app.ask(ImportReport(imported), open_all))

    def open_all(imported: Imported) -> None:
        opened = [workspace.add_draft(Draft(document, ())) for document in imported.documents]
        app.selection.select(opened[0])
        app.main.focus_pane("rules")
        app.say(f"Imported {summary(imported.entries, 'check')} Verify with `r`, and save with `s`.", "success")

    message = "The path of a dbt properties file, a dbt project, a Soda contract or a SodaCL file."
    app.ask(Prompt("Import", message, existing), start)
