from pathlib import Path

from studio.tui.app import StudioApp
from studio.tui.features.save.disk_changes import merge_from_disk
from studio.tui.features.save.review import Review
from studio.tui.widgets.action_screen import ActionScreen
from studio.tui.widgets.dialog import Question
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


def quit_app(app: StudioApp) -> None:
    if not any(isinstance(screen, ActionScreen) and screen.has_unsaved_work for screen in app.screen_stack):
        _quit_unless_unsaved(app)
    elif not isinstance(app.screen, Question):
        question = Question("Unsaved work", "The terms that you changed are not saved.", ("d", "discard and quit"))
        app.ask(question, lambda _: _quit_unless_unsaved(app))


def _quit_unless_unsaved(app: StudioApp) -> None:
    unsaved = app.workspace.unsaved

    def answered(key: str) -> None:
        if key == "d":
            app.workspace.close(discard=True)
            app.exit()
        else:
            review_and_save(app, unsaved[0], then=lambda: _quit_unless_unsaved(app))

    if not unsaved:
        app.exit()
    elif not isinstance(app.screen, Question):
        names = ", ".join(opened.path.name for opened in unsaved[:8]) + (" and more" if unsaved[8:] else "")
        choices = ("s", "review and save"), ("d", "discard and quit")
        app.ask(Question("Unsaved work", f"Not saved yet: {names}", *choices), answered)
