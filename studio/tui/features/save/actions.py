"""Saving, after a review."""

from pathlib import Path

from studio.tui.app import StudioApp
from studio.tui.features.save.disk_changes import merge_from_disk
from studio.tui.features.save.review import Review
from studio.workspace import OpenContract
from studio.workspace.jobs import Callback


def save(app: StudioApp) -> None:
    review_and_save(app, app.selection.need_contract())


def review_and_save(
    app: StudioApp, opened: OpenContract, then: Callback | None = None, otherwise: Callback | None = None
) -> None:
    """`otherwise` runs if the user backs out at any step."""

    def answered(path: Path | None) -> None:
        if path is not None:
            app.say(f"✓ Saved {path}", "success")
        if step := otherwise if path is None else then:
            app.main.attempt(step)

    def review() -> None:
        app.push_screen(Review(app.workspace, opened), answered)

    merge_from_disk(app, opened, review, otherwise, copy=review)
