"""Quitting without losing work."""

from studio.tui.app import StudioApp
from studio.tui.features.save.actions import review_and_save
from studio.tui.widgets.action_screen import ActionScreen
from studio.tui.widgets.dialog import Question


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
