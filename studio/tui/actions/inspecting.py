"""Looking behind a result: its rows, what nothing checks, and a query of one's own."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from studio.contract.spelling import plain_name
from studio.contract.wording import count
from studio.document.files import write_text
from studio.errors import NothingToDo, StudioError
from studio.sources import Job, Source
from studio.tui.actions import action
from studio.tui.actions.connecting import with_source
from studio.tui.actions.moving import show_tab
from studio.verify.results import Rows

if TYPE_CHECKING:
    from studio.tui.app import StudioApp
    from studio.tui.tabs.failing_rows import Request, View

_TAB = "failing_rows"


@action("failing_rows", "f", "Verify", "Show the failing rows")
def show_rows(app: StudioApp) -> None:
    """Personal columns are masked."""
    _fetch(app, replace(_request(app), values=False, page=0))


@action("failing_values", "W", "Verify", "Show the offending values")
def show_values(app: StudioApp) -> None:
    """The commonest first."""
    _fetch(app, replace(_request(app), values=True, page=0))


@action("next_page", ">", "Verify", "Next page")
def next_page(app: StudioApp) -> None:
    """Of the failing rows."""
    request = _request(app)
    _fetch(app, replace(request, values=False, page=request.page + 1))


@action("previous_page", "<", "Verify", "Previous page")
def previous_page(app: StudioApp) -> None:
    """Of the failing rows."""
    request = _request(app)
    _fetch(app, replace(request, values=False, page=max(request.page - 1, 0)))


@action("reveal", "h", "Verify", "Reveal or mask personal columns")
def reveal(app: StudioApp) -> None:
    """In this rule's failing rows."""
    request = _request(app)
    _fetch(app, replace(request, reveal=not request.reveal))


@action("export_rows", "y", "Verify", "Export the failing rows")
def export_rows(app: StudioApp) -> None:
    """As CSV, masked as they are shown."""
    from studio.tui.screens.dialog import Prompt
    from studio.verify.failing_rows import MOST_EXPORTED, as_csv, failing_rows

    opened, request = app.need_contract(), _request(app)
    contract, options, rule = opened.contract, app.workspace.run_options(), request.rule

    def new_file(typed: str) -> Path:
        if (path := Path(typed.strip()).expanduser()).exists():
            raise StudioError(f"{path} already exists. Choose another name.")
        return path

    def export(source: Source, path: Path) -> None:
        def work(job: Job) -> int:
            with failing_rows(contract, rule, source, options, job) as failing:
                rows = failing.page(MOST_EXPORTED, reveal=request.reveal)
            write_text(path, as_csv(rows))
            return len(rows.rows)

        def exported(rows: int) -> None:
            cut = " That is the most that an export holds." if rows == MOST_EXPORTED else ""
            app.say(f"✓ Wrote {count(rows, 'row')} to {path}.{cut}", "success")

        app.jobs.start("export rows", "Exporting", work, exported)

    name = (
        app.workspace.folder
        / f"{plain_name(f'{rule.table} {rule.column or rule.id or rule.measure.kind}')}_failing.csv"
    )
    message = "Personal columns are written " + ("in full." if request.reveal else "masked; `h` reveals them first.")
    prompt = Prompt("Export the failing rows", message, new_file, str(name))
    app.ask(prompt, lambda path: with_source(app, opened, lambda source: export(source, path)))


@action("coverage", "o", "Verify", "Show coverage")
def coverage(app: StudioApp) -> None:
    """What nothing checks, by column and dimension."""
    app.main.details.switch("coverage", focus=True)


@action("scratch", "x", "Verify", "Try a query")
def scratch(app: StudioApp) -> None:
    """See its value, and keep it as a rule."""
    app.main.details.switch("scratch", focus=True)


def _request(app: StudioApp) -> Request:
    from studio.tui.tabs.failing_rows import Request

    rule, view = app.need_row().rule, cast("View | None", app.main.details.tabs.get(_TAB))
    return (view.request_for(rule) if view else None) or Request(rule)


def _fetch(app: StudioApp, request: Request) -> None:
    from studio.tui.tabs.failing_rows import PAGE_SIZE

    opened, options = app.need_contract(), app.workspace.run_options()
    contract = opened.contract

    def read(source: Source, job: Job) -> Rows:
        from studio.verify.failing_rows import failing_rows

        with failing_rows(contract, request.rule, source, options, job) as failing:
            if request.values:
                return failing.commonest(reveal=request.reveal)
            return failing.page(PAGE_SIZE, request.page * PAGE_SIZE, reveal=request.reveal)

    def arrived(rows: Rows) -> None:
        if request.page and not rows.rows:
            raise NothingToDo("That was the last page.")
        show_tab(app, _TAB)
        cast("View", app.main.details.tabs[_TAB]).fetched = request, rows
        app.main.details.show()

    with_source(
        app, opened, lambda source: app.jobs.start(_TAB, "Reading rows", lambda job: read(source, job), arrived)
    )
