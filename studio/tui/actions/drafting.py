"""Drafting contracts from the tables in the tree."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.contract.wording import count
from studio.draft import Draft
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.actions import action

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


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

    def work(job: Job) -> Draft:
        from studio.draft.drafting import draft_contract

        names = [entry.name for entry in entries]
        return draft_contract(source, names, schema=entries[0].schema, folder=workspace.folder, job=job)

    def drafted(result: Draft) -> None:
        app.main.tables.marked.clear()
        app.main.tables.filter.action_close()
        app.select(workspace.add_draft(result))
        app.main.focus_pane("rules")
        kept = count(sum(suggestion.checked for suggestion in result.suggestions), "rule")
        advice = " ".join(result.notes) or "Drop any with `space`, verify with `r`, and save with `s`."
        app.say(f"Drafted {kept}. {advice}", "warning" if result.notes else "success")

    app.jobs.start("draft", "Drafting", work, drafted)


@action("mark", "m", "Draft", "Mark a table")
def mark(app: StudioApp) -> None:
    """To draft several as one contract."""
    pane = app.main.tables
    node = pane.nodes.current
    if node is None or node.entry is None:
        raise StudioError("Only a table without a contract can be marked for drafting.")
    pane.marked ^= {node.entry}
    pane.nodes.action_move(1)
