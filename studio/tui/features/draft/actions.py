"""Drafting a contract, with its suggestions shown as they are found."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from studio.contract.wording import count
from studio.document import Document
from studio.drafts import Draft, Suggestion
from studio.drafts.draft import draft_contract
from studio.drafts.late_suggestions import merged
from studio.drafts.scan_cost import CostlyScan
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Question
from studio.workspace import OpenContract
from studio.workspace.live_draft import LiveDraft

T = TypeVar("T")
_RETRY_PAUSE = 0.3


def draft(app: StudioApp) -> None:
    workspace, entries = app.workspace, app.selection.tables_to_draft
    if (source := workspace.source) is None:
        raise StudioError("Connect to a database first: press c.")
    if not entries:
        raise StudioError("In pane 1, choose a table that has no contract yet.")
    if len({entry.schema for entry in entries}) > 1:
        raise StudioError("A contract holds tables of one schema. Unmark the others.")
    live: LiveDraft | None = None

    def work(job: Job, profile: bool, ask_first: bool) -> Draft:
        def so_far(found: Draft) -> None:
            _ = found.document.data
            app.jobs.send(job, partial(arrived, found))

        names, schema, folder = [entry.name for entry in entries], entries[0].schema, workspace.folder
        return draft_contract(
            source, names, schema=schema, folder=folder, profile=profile, ask_first=ask_first, job=job, so_far=so_far
        )

    def arrived(found: Draft) -> None:
        nonlocal live
        if live:
            live.offer(found)
            _write(app, live)
            return
        app.selection.marked_tables.clear()
        live = LiveDraft(workspace.add_draft(found), found)
        app.selection.select(live.opened)
        app.main.show_new_draft()

    def drafted(result: Draft) -> None:
        arrived(result)
        kept = count(sum(suggestion.checked for suggestion in result.suggestions), "rule")
        kept += f" in {len(entries)} tables" if len(entries) > 1 else ""
        advice = findings_note(result.findings) or "Drop any with `space`, verify with `r`, and save with `s`."
        message = " ".join([f"Drafted {kept}.", advice, *result.notes[:2]])
        app.say(message, "warning" if result.notes or result.findings else "success")

    read_rows(app, f"draft {entries[0].schema}.{entries[0].name}", "Drafting", work, drafted)


def read_rows(
    app: StudioApp, group: str, title: str, work: Callable[[Job, bool, bool], T], done: Callable[[T], object]
) -> None:
    """Run work that profiles tables, after asking if the scan is very large or billed."""

    def failed(error: StudioError) -> None:
        if not isinstance(error, CostlyScan):
            raise error
        message = f"{error}\n\nEscape stops a scan at any time, and a draft keeps what was found."
        question = Question("Read the rows?", message, ("r", "read them"), ("c", "catalog alone"))
        app.ask(question, lambda key: app.jobs.start(group, title, lambda job: work(job, key == "r", False), done))

    app.jobs.start(group, title, lambda job: work(job, True, True), done, failed)


def _write(app: StudioApp, live: LiveDraft) -> None:
    """Put the latest suggestions into the text, but wait while a dialog is open or the user is in the YAML."""
    opened, earlier, later = live.opened, live.written, live.latest
    if earlier is later or opened not in app.workspace.contracts:
        return
    document, dropped = opened.document, [each.rule for each in opened.dropped]

    def work(_: Job) -> Document:
        return merged(document, earlier, later, dropped)

    def done(fuller: Document) -> None:
        if opened.document is document and not _is_in_use(app, opened):
            live.write(fuller, later)
        _write(app, live)

    if _is_in_use(app, opened):
        app.set_timer(_RETRY_PAUSE, lambda: _write(app, live))
        return
    if not live.replace_if_untouched():
        app.jobs.start(f"suggestions for {opened.path}", None, work, done)


def _is_in_use(app: StudioApp, opened: OpenContract) -> bool:
    in_editor = app.main.active.id == "yaml" or app.main.is_typing
    return bool(opened.document.error or (app.selection.opened is opened and (in_editor or app.screen is not app.main)))


def findings_note(findings: list[Suggestion]) -> str:
    if not findings:
        return ""
    left_out = sum(not each.checked for each in findings)
    undecided = f": {count(left_out, 'rule')} left out until you decide" if left_out else ""
    return f"▲ {count(len(findings), 'finding')} in the data{undecided}. Type `/finding` to list them."
