"""Saving, and leaving without losing work."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from studio.errors import NothingToDo, StudioError
from studio.tui.actions import action
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.document.merging import Winner
    from studio.tui.app import StudioApp

Step = Callable[[], object]


@action("save", "s ctrl+s", "Share", "Review and save", anywhere=True)
def save(app: StudioApp) -> None:
    """Shows the diff first."""
    review_and_save(app, app.need_contract())


@action("reload", "", "Edit", "Read the file again")
def reload(app: StudioApp) -> None:
    """In place of your unsaved edits, which undo brings back."""
    from studio.document.files import read_text

    opened = app.need_contract()
    app.main.catch_up()
    if opened.saved_text is None:
        raise NothingToDo("This draft has no file yet. Press `s` to save it.")
    text = read_text(opened.path, limited=True)
    opened.rebase(text, text, "reload")
    app.changed()
    app.say(f"Read {opened.path.name} again.")


@action("quit", "q ctrl+q", "App", "Quit")
def quit_app(app: StudioApp) -> None:
    """Asks first if there is unsaved work."""
    from studio.tui.screens.dialog import Question

    if not any(getattr(screen, "holds_work", False) for screen in app.screen_stack):
        _quit_unless_unsaved(app)
    elif not isinstance(app.screen, Question):
        question = Question("Unsaved work", "The terms that you changed are not saved.", ("d", "discard and quit"))
        app.ask(question, lambda _: _quit_unless_unsaved(app))


def _quit_unless_unsaved(app: StudioApp) -> None:
    from studio.tui.screens.dialog import Question

    unsaved = app.workspace.unsaved

    def answered(key: str) -> None:
        if key == "d":
            app.main.yaml.safeguard.discard()
            app.exit()
        else:
            review_and_save(app, unsaved[0], then=lambda: _quit_unless_unsaved(app))

    if not unsaved:
        app.exit()
    elif not isinstance(app.screen, Question):
        names = ", ".join(opened.path.name for opened in unsaved[:8]) + (" and more" if unsaved[8:] else "")
        choices = ("s", "review and save"), ("d", "discard and quit")
        app.ask(Question("Unsaved work", f"Not saved yet: {names}", *choices), answered)


def review_and_save(
    app: StudioApp, opened: OpenContract, then: Step | None = None, otherwise: Step | None = None
) -> None:
    """`otherwise` runs if the user backs out at any step."""
    from studio.tui.screens.review import Review

    def answered(path: Path | None) -> None:
        if path is not None:
            app.changed()
            app.say(f"✓ Saved {path}", "success")
        if step := otherwise if path is None else then:
            app.attempt(step)

    def review() -> None:
        app.push_screen(Review(opened), answered)

    app.main.catch_up()
    settle_with_disk(app, opened, review, otherwise, copy=review)


def settle_with_disk(
    app: StudioApp, opened: OpenContract, then: Step, otherwise: Step | None = None, copy: Step | None = None
) -> None:
    """Take in what others wrote to the file. Ask only if that clashes with the user's edits."""
    from studio.tui.screens.dialog import Question
    from studio.workspace.disk import changed_text, clean_merge, forced_merge

    try:
        on_disk = changed_text(opened)
    except StudioError:
        on_disk = None  # saving says why it cannot be read, and takes another path
    if on_disk is None:
        then()
        return

    def take(text: str, message: str) -> None:
        opened.rebase(on_disk, text, "merge")
        app.changed()
        app.say(message)

    def answered(key: str | None) -> None:
        winners: dict[str | None, Winner] = {"y": "mine", "d": "theirs", "b": "both"}
        if key in winners:
            marked = " Look for `<<<<<<<` and keep what should stay." if key == "b" else ""
            take(forced_merge(opened, on_disk, winners[key]), f"Merged with {opened.path.name} on disk.{marked}")
        if key == "b":
            app.select(opened)
            app.main.focus_pane("yaml")
            app.main.yaml.editor.go_to(opened.problems[0].line if opened.problems else 1)
        if step := {"y": then, "d": then, "c": copy, "b": None}.get(key or "", otherwise):
            app.attempt(step)

    if (merged := clean_merge(opened, on_disk)) is not None:
        take(merged, f"{opened.path.name} had changed on disk. Those changes and yours are merged.")
        then()
        return
    message = (
        f"{opened.path.name} changed on disk, in places that you changed too. All other changes of both are kept,"
        " and nothing is written until you have seen the diff. Which should stand where they clash?"
    )
    choices = [("y", "yours"), ("d", "the disk's"), ("b", "both, marked"), *([("c", "save a copy")] if copy else [])]
    app.push_screen(Question("Changed on disk", message, *choices), answered)
