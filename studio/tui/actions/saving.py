"""Saving, and leaving without losing work."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from studio.tui.actions import action
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("save", "s ctrl+s", "Share", "Review and save", anywhere=True)
def save(app: StudioApp) -> None:
    """Shows the diff first."""
    review_and_save(app, app.need_contract())


@action("quit", "q ctrl+q", "App", "Quit")
def quit_app(app: StudioApp) -> None:
    """Asks first if there is unsaved work."""
    from studio.tui.screens.dialog import Question

    unsaved = app.workspace.unsaved

    def answered(key: str) -> None:
        if key == "d":
            app.exit()
        else:
            review_and_save(app, unsaved[0], then=lambda: quit_app(app))

    if not unsaved:
        app.exit()
    elif not isinstance(app.screen, Question):
        names = ", ".join(opened.path.name for opened in unsaved)
        choices = ("s", "review and save"), ("d", "discard and quit")
        app.ask(Question("Unsaved work", f"Not saved yet: {names}", *choices), answered)


def review_and_save(app: StudioApp, opened: OpenContract, then: Callable[[], object] | None = None) -> None:
    from studio.tui.screens.review import Review

    def saved(path: Path) -> None:
        app.changed()
        app.say(f"✓ Saved {path}", "success")
        if then:
            then()

    app.main.catch_up()
    app.ask(Review(opened), saved)
