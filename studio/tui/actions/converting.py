"""Bringing contracts in from dbt and Soda, and sending them out."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from studio.errors import StudioError
from studio.tui.actions import action

if TYPE_CHECKING:
    from studio.formats.importing.run import Imported
    from studio.sources import Job
    from studio.tui.app import StudioApp


@action("import", "I", "Draft", "Import from dbt or Soda")
def import_file(app: StudioApp) -> None:
    """A YAML file or a dbt project. Shows what became of each check before it opens the contract."""
    from studio.tui.screens.converting import ImportReport
    from studio.tui.screens.dialog import Prompt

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
            from studio.formats.importing.run import import_path

            return import_path(path, source, folder=workspace.folder, job=job)

        app.jobs.start("import", "Importing", work, lambda imported: app.ask(ImportReport(imported), open_all))

    def open_all(imported: Imported) -> None:
        from studio.draft import Draft
        from studio.formats.account import summary

        opened = [workspace.add_draft(Draft(document, ())) for document in imported.documents]
        app.select(opened[0])
        app.main.focus_pane("rules")
        app.say(f"Imported {summary(imported.entries, 'check')} Verify with `r`, and save with `s`.", "success")

    message = "The path of a dbt properties file, a dbt project, a Soda contract or a SodaCL file."
    app.ask(Prompt("Import", message, existing), start)


@action("export", "E", "Share", "Export")
def export(app: StudioApp) -> None:
    """To dbt, Soda, grants, Pydantic, JSON Schema or a page, with a preview."""
    from studio.formats.exporting.targets import TARGETS, Settings
    from studio.tui.screens.dialog import Choice, Picker

    opened = app.need_contract()
    app.main.catch_up()
    contract, source = opened.editable, app.workspace.source_for(opened)

    def preview(to: str) -> None:
        from studio.tui.screens.converting import ExportPreview

        # A page with results queries every rule, which must not happen unasked where queries cost money.
        asked = None if source and source.billed and to in ("markdown", "html") else source
        settings = Settings(asked, server=opened.server, schema=app.workspace.options.schema)
        screen = ExportPreview(app.jobs, contract, to, settings, app.workspace.folder)
        app.ask(
            screen,
            lambda paths: app.say(f"✓ Wrote {', '.join(map(str, paths[:3]))}{'…' * (len(paths) > 3)}", "success"),
        )

    choices = [Choice(name, target.title, target.about) for name, target in TARGETS.items()]
    app.ask(Picker(f"Export {contract.name} to", choices), preview)
