"""Drafting contracts, choosing among suggestions, and following the database's drift."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from studio.contract.wording import count
from studio.draft import Draft, Suggestion
from studio.draft.scan_cost import CostlyScan
from studio.errors import StudioError
from studio.sources import Job, Source
from studio.tui.actions import action
from studio.tui.actions.connecting import with_source
from studio.workspace import OpenContract
from studio.workspace.arriving import Arriving

if TYPE_CHECKING:
    from studio.document import Document
    from studio.draft.drift import Drift, Edit
    from studio.tui.app import StudioApp
    from studio.tui.screens.rule_groups import Selection

T = TypeVar("T")
_RETRY_PAUSE = 0.3


@action("draft", "d", "Draft", "Draft a contract")
def draft(app: StudioApp) -> None:
    """From the marked tables, or the table or schema under the cursor."""
    workspace, entries = app.workspace, app.main.tables.to_draft()
    if (source := workspace.source) is None:
        raise StudioError("Connect to a database first: press c.")
    if not entries:
        raise StudioError("In pane 1, choose a table that has no contract yet.")
    if len({entry.schema for entry in entries}) > 1:
        raise StudioError("A contract holds tables of one schema. Unmark the others.")
    arriving: Arriving | None = None

    def work(job: Job, profile: bool, ask_first: bool) -> Draft:
        from studio.draft.drafting import draft_contract

        def so_far(found: Draft) -> None:
            _ = found.document.data
            app.jobs.send(job, partial(arrived, found))

        names, schema, folder = [entry.name for entry in entries], entries[0].schema, workspace.folder
        return draft_contract(
            source, names, schema=schema, folder=folder, profile=profile, ask_first=ask_first, job=job, so_far=so_far
        )

    def arrived(found: Draft) -> None:
        nonlocal arriving
        if arriving:
            arriving.offer(found)
            _write(app, arriving)
            return
        app.main.tables.marked.clear()
        app.main.tables.filter.action_close()
        arriving = Arriving.of(workspace.add_draft(found), found)
        app.select(arriving.opened)
        app.main.focus_pane("rules")
        app.main.details.switch("evidence")

    def drafted(result: Draft) -> None:
        arrived(result)
        kept = count(sum(suggestion.checked for suggestion in result.suggestions), "rule")
        kept += f" in {len(entries)} tables" if len(entries) > 1 else ""
        advice = _findings(result.findings) or "Drop any with `space`, verify with `r`, and save with `s`."
        message = " ".join([f"Drafted {kept}.", advice, *result.notes[:2]])
        app.say(message, "warning" if result.notes or result.findings else "success")

    _read_rows(app, f"draft {entries[0].schema}.{entries[0].name}", "Drafting", work, drafted)


@action("mark", "m", "Draft", "Mark a table or a rule")
def mark(app: StudioApp) -> None:
    """To draft several tables as one contract, or to change several rules at once."""
    if app.main.active is app.main.rules:
        app.main.rules.action_mark(1)
        return
    pane = app.main.tables
    node = pane.nodes.current
    if node is None or node.entry is None:
        raise StudioError("Only a table without a contract can be marked for drafting.")
    pane.marked ^= {node.entry}
    pane.nodes.action_move(1)


@action("keep_or_drop", "K", "Draft", "Keep or drop many rules")
def keep_or_drop(app: StudioApp) -> None:
    """By confidence, source, kind or column."""
    from studio.tui.screens.rule_groups import RuleGroups
    from studio.workspace.rule_edits import RuleEdits, dropping, keeping
    from studio.workspace.rule_rows import rule_rows

    opened = app.need_contract()
    app.main.catch_up()
    contract, dropped = opened.editable, opened.dropped

    def chosen(selection: Selection) -> None:
        def done(edits: RuleEdits) -> None:
            if opened.document.text != contract.document.text:
                raise StudioError("The contract changed meanwhile, so nothing was done. Press K again.")
            opened.commit(edits)
            app.changed()
            app.say(f"{'Kept' if selection.keep else 'Dropped'} {count(edits.done, 'rule')}. `u` undoes it.")

        edit = keeping if selection.keep else dropping
        app.jobs.start(
            "many rules", "Editing", lambda job: edit(contract, dropped, selection.rules, lambda _: job.check()), done
        )

    app.ask(RuleGroups(app.table or "", rule_rows(opened, app.table, app.workspace.kept_for(opened))), chosen)


@action("drift", "D", "Draft", "Update from the database")
def drift(app: StudioApp) -> None:
    """Added, dropped, retyped and renamed columns, and more suggestions."""
    opened = app.need_contract()
    app.main.catch_up()
    contract = opened.editable

    def compare(source: Source) -> None:
        def work(job: Job, profile: bool, ask_first: bool) -> Drift:
            from studio.draft.drift import find_drift

            schema = app.workspace.options.schema
            return find_drift(contract, source, schema=schema, profile=profile, ask_first=ask_first, job=job)

        _read_rows(app, "drift", "Comparing with the database", work, partial(_offer_drift, app, opened))

    with_source(app, opened, compare)


def _read_rows(
    app: StudioApp, group: str, title: str, work: Callable[[Job, bool, bool], T], done: Callable[[T], object]
) -> None:
    """Run work that profiles tables, after asking if the scan is very large or billed."""

    def failed(error: StudioError) -> None:
        from studio.tui.screens.dialog import Question

        if not isinstance(error, CostlyScan):
            raise error
        message = f"{error}\n\nEscape stops a scan at any time, and a draft keeps what was found."
        question = Question("Read the rows?", message, ("r", "read them"), ("c", "catalog alone"))
        app.ask(question, lambda key: app.jobs.start(group, title, lambda job: work(job, key == "r", False), done))

    app.jobs.start(group, title, lambda job: work(job, True, True), done, failed)


def _write(app: StudioApp, arriving: Arriving) -> None:
    """Put the latest suggestions into the text, but never under a dialog or the cursor of someone who is typing."""
    opened, earlier, later = arriving.opened, arriving.written, arriving.latest
    if earlier is later or opened not in app.workspace.contracts:
        return
    document, dropped = opened.document, [each.rule for each in opened.dropped]

    def work(_: Job) -> Document:
        from studio.draft.merging import merged

        return merged(document, earlier, later, dropped)

    def done(fuller: Document) -> None:
        if opened.document is document and not _is_in_use(app, opened):
            arriving.write(fuller, later)
            app.changed()
        _write(app, arriving)

    if _is_in_use(app, opened):
        app.set_timer(_RETRY_PAUSE, lambda: _write(app, arriving))
        return
    if not arriving.replace_if_untouched():
        app.jobs.start(f"suggestions for {opened.path}", None, work, done)
    app.changed()


def _is_in_use(app: StudioApp, opened: OpenContract) -> bool:
    in_editor = app.main.active is app.main.yaml or app.main.yaml.typing
    return bool(opened.document.error or (app.opened is opened and (in_editor or app.screen is not app.main)))


def _offer_drift(app: StudioApp, opened: OpenContract, found: Drift) -> None:
    from studio.draft.drift import updated
    from studio.tui.screens.drift import DriftEdits

    def tell(what: str) -> None:
        others = found.others(opened.document)
        more = f"{count(len(others), 'more rule')} could be kept, with `space`." if others else ""
        parts = [what, more, _findings([each for each in others if each.finding]), *found.draft.notes[:2]]
        app.changed()
        app.say(" ".join(filter(None, parts)), "warning" if any(parts[2:]) else "success")

    def chosen(edits: list[Edit]) -> None:
        document = opened.editable.document

        def done(new: Document) -> None:
            if opened.document.text != document.text:
                raise StudioError("The contract changed meanwhile, so nothing was done. Press D again.")
            opened.apply(new, "update from the database")
            tell(f"Made {count(len(edits), 'edit')}.")

        app.jobs.start("drift", "Updating", lambda _: updated(document, edits), done)

    opened.draft, opened.suggestions = found.draft, {each.rule: each for each in found.draft.suggestions}
    if found.edits:
        app.changed()
        app.ask(DriftEdits(found.edits), chosen)
    else:
        tell("The columns match the database.")


def _findings(findings: list[Suggestion]) -> str:
    left_out = sum(not each.checked for each in findings)
    undecided = f": {count(left_out, 'rule')} left out until you decide" if left_out else ""
    return (
        f"▲ {count(len(findings), 'finding')} in the data{undecided}. Type `/finding` to list them." if findings else ""
    )
