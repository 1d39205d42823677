"""Committing the open contract."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from studio.errors import NothingToDo, StudioError
from studio.sources import Job
from studio.tui.actions import action
from studio.tui.actions.saving import review_and_save
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.compare.committing import Committed
    from studio.compare.git import Repository
    from studio.tui.app import StudioApp
    from studio.workspace.versioning import Standing


@action("commit", "C", "Share", "Commit to git")
def commit(app: StudioApp) -> None:
    """The contract and its proposals, and nothing else."""
    opened = app.need_contract()
    app.main.catch_up()
    if opened.unsaved:
        review_and_save(app, opened, then=lambda: commit_saved(app, opened))
    else:
        commit_saved(app, opened)


def commit_saved(app: StudioApp, opened: OpenContract, settled_with: Sequence[str] = ()) -> None:
    contract, standings = opened.contract, app.main.header.standings

    def look(_: Job) -> tuple[Repository, list[str], str | None, Standing]:
        from studio.compare.committing import files_to_commit
        from studio.compare.finding_proposals import nearby_proposals
        from studio.compare.git import Repository

        repository, paths = Repository.around(opened.path), [opened.path]
        # A proposal that cannot be read is no reason to hold the contract back.
        with suppress(StudioError):
            files = (side.document.path for side in nearby_proposals(contract) if side.document)
            paths += [file for file in files if file and file.resolve().is_relative_to(repository.root)]
        if not (names := files_to_commit(repository, paths)):
            raise NothingToDo(f"{opened.path.name} has not changed since the last commit.")
        return repository, names, repository.branch, standings.find(opened, contract)

    def ask(found: tuple[Repository, list[str], str | None, Standing]) -> None:
        from studio.compare.committing import draft_message
        from studio.tui.screens.commit import CommitDialog
        from studio.tui.screens.dialog import Question

        repository, names, branch, standing = found
        comparison = standings.on_kept_data(opened, standing)
        message = draft_message(comparison, repository.name_of(opened.path) not in names, settled_with)
        caution = comparison.verdict if comparison.too_low else None

        def go_on(key: str) -> None:
            if key == "b":
                opened.apply(opened.editable.document.set(("version",), comparison.next_version), "version bump")
                app.changed()
                review_and_save(app, opened, then=lambda: commit_saved(app, opened, settled_with))
            else:
                app.ask(CommitDialog(app, repository, names, branch, message, caution), committed)

        if caution and comparison.next_version:
            choices = ("b", f"bump to {comparison.next_version}"), ("C", "commit as it is")
            app.ask(Question("The version is too low", caution, *choices), go_on)
        else:
            go_on("C")

    def committed(done: Committed) -> None:
        standings.refresh(opened)
        app.say(f"✓ Committed {done.commit} on {done.branch}. Nothing was pushed.", "success")

    def refused(error: StudioError) -> None:
        app.complain(error if isinstance(error, NothingToDo) else f"Not committed. {error}")

    app.jobs.start("commit", "Asking git", look, ask, refused)
