"""Exporting, with a preview of what will be written."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.cells import cell_len, chop_cells
from textual.app import ComposeResult
from textual.widgets import Input, Static

from studio.contract import Contract
from studio.document.files import write_text
from studio.errors import ChangedOnDisk, StudioError
from studio.formats.account import AccountEntry, reported
from studio.formats.exports.run import destinations, drift, export_contract
from studio.formats.exports.targets import TARGETS, Exported, ExportSettings
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.features.convert.entry_list import EntryList, summary_line
from studio.tui.text import DIFF_ROLES, paint
from studio.tui.widgets.dialog import Choice, Dialog, Picker, Question, field
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace.jobs import Jobs

_WIDEST, _MARGINS = 120, 8
_WITH_SQL = ("dbt", "dbt-source", "soda", "grants")


@dataclass(frozen=True)
class _Plan:
    exported: Exported
    typed: tuple[str, str]  # the path and the dialect that it was made for
    texts: dict[Path, str]
    before: dict[Path, bytes]  # of the files that exist
    lines: list[tuple[str, str]]  # with the role of each
    reported: list[AccountEntry]


class ExportPreview(Dialog[list[Path]]):
    """Enter writes what is shown. After the file or the dialect changes, it shows the new result first."""

    DEFAULT_CSS = "ExportPreview EntryList { height: auto; } ExportPreview EntryList > RowList { height: 4; }"

    def __init__(self, jobs: Jobs, contract: Contract, to: str, settings: ExportSettings, folder: Path) -> None:
        title = f"Export {contract.name} to {TARGETS[to].title}"
        super().__init__(title, ("enter", "write"), ("tab", "next part"), classes="large")
        self._jobs, self._contract, self._to, self._settings, self._folder = jobs, contract, to, settings, folder
        self._plan: _Plan | None = None
        self._path = Input(compact=True, placeholder="a file or a folder; dbt's YAML is spliced")
        self._dialect = Input(compact=True, placeholder="that of the database, or postgres, snowflake, …")
        self._summary, self.entries = Static(), EntryList()
        self.lines: RowList[tuple[str, str]] = RowList([ListColumn()], lambda line: [paint(*line)])

    def body(self) -> ComposeResult:
        yield self.lines
        yield self._summary
        yield self.entries
        yield field("File", self._path, tight=True)
        if self._to in _WITH_SQL:
            yield field("Dialect", self._dialect, tight=True)

    def on_mount(self) -> None:
        self._refresh_plan()

    def on_unmount(self) -> None:
        self._jobs.cancel("export")

    def submit(self) -> None:
        plan = self._plan
        if plan is None or plan.typed != self._typed:
            self._refresh_plan()
        elif plan.before and not plan.exported.spliced:
            message = f"{next(iter(plan.before))} already exists. The preview shows what would change."
            question = Question("Replace the file?", message, ("r", "replace"))
            self.app.push_screen(question, partial(self._replace, plan))
        else:
            self.answer(_write(plan))

    def _replace(self, plan: _Plan, key: str | None) -> None:
        # Deferred, because this dialog cannot close until the question has.
        if key:
            self.call_later(self.attempt, lambda: self.answer(_write(plan)))

    @property
    def _typed(self) -> tuple[str, str]:
        return self._path.value.strip(), self._dialect.value.strip().lower()

    def _refresh_plan(self) -> None:
        self._plan, typed, width = None, self._typed, max(min(self.app.size.width, _WIDEST) - _MARGINS, 20)
        self._show([], "Working…", [])
        self._jobs.start(
            "export", "Exporting", lambda job: self._make_plan(typed, width, job), self._planned, self._failed
        )

    def _make_plan(self, typed: tuple[str, str], width: int, job: Job) -> _Plan:
        path, dialect = typed
        source = self._settings.source
        source = source if source and dialect in ("", source.dialect.name) else None
        output = self._folder / Path(path).expanduser()
        settings = replace(self._settings, source=source, dialect=dialect or None, output=output, job=job)
        exported = export_contract(self._contract, self._to, settings)
        texts = destinations(exported.files, output, self._contract.document.path)
        before = {file: file.read_bytes() for file in texts if file.is_file()}
        lines: list[tuple[str, str]] = []
        for file, text in texts.items():
            lines += [(file.name, "bold primary")] if len(texts) > 1 else []
            if file in before:
                lines += [(line, DIFF_ROLES.get(line[:1], "muted")) for line in drift(file, text)[2:]]
            else:
                lines += [(line, "") for line in text.splitlines()]
        shown = path or (next(iter(exported.files)) if len(texts) == 1 else ".")
        return _Plan(exported, (shown, dialect), texts, before, _wrapped(lines, width), reported(exported.entries))

    def _planned(self, plan: _Plan) -> None:
        self._plan = plan
        self._path.value = self._path.value or plan.typed[0]
        self._summary.update(summary_line(plan.exported.entries, TARGETS[self._to].counts))
        self._show(plan.lines, "The file is up to date. Press escape to go back.", plan.reported)
        self.set_focus(self.lines)

    def _failed(self, error: StudioError) -> None:
        self.show_error(error)
        self._show([], "There is nothing to show. Change a field below and press enter, or press escape.", [])

    def _show(self, lines: list[tuple[str, str]], empty: str, entries: list[AccountEntry]) -> None:
        self.lines.empty = empty
        self.lines.show(lines, 0)
        self._summary.display, self.entries.display = self._plan is not None, bool(entries)
        self.entries.show(entries)


def _wrapped(lines: list[tuple[str, str]], width: int) -> list[tuple[str, str]]:
    """Exported SQL runs long, and the preview must show all that will be written."""
    return [
        (f"↳ {part}" if index else part, role)
        for line, role in lines
        for index, part in enumerate(chop_cells(line, width - 2) if cell_len(line) > width else [line])
    ]


def _write(plan: _Plan) -> list[Path]:
    for file in plan.texts:
        if (file.read_bytes() if file.is_file() else None) != plan.before.get(file):
            raise ChangedOnDisk(f"{file} changed since this preview was made. Press escape and export again.")
    for file, text in plan.texts.items():
        write_text(file, text)
    return list(plan.texts)


def export(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    contract, source = opened.editable, app.workspace.source_for(opened)

    def preview(to: str) -> None:
        # A page with results queries every rule, which must not happen unasked where queries cost money.
        asked = None if source and source.billed and to in ("markdown", "html") else source
        options = app.workspace.options
        settings = ExportSettings(asked, server=opened.server, schema=options.schema, variables=options.variables)
        app.ask(ExportPreview(app.jobs, contract, to, settings, app.workspace.folder), written)

    def written(paths: list[Path]) -> None:
        more = "…" if len(paths) > 3 else ""
        app.say(f"✓ Wrote {', '.join(map(str, paths[:3]))}{more}", "success")

    choices = [Choice(name, target.title, target.about) for name, target in TARGETS.items()]
    app.ask(Picker(f"Export {contract.name} to", choices), preview)
