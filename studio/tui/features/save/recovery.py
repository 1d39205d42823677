"""Offering the text that an earlier run left unsaved."""

from collections.abc import Callable

from studio.document import Document
from studio.tui.app import StudioApp
from studio.tui.features.save.disk_changes import settle_with_disk
from studio.tui.widgets.dialog import Question
from studio.workspace import OpenContract
from studio.workspace.recovery import Orphan
from studio.workspace.revision import Revision


def offer_recovery(app: StudioApp, orphans: list[Orphan], then: Callable[[], object]) -> None:
    """One at a time. Escape leaves a text for the next start."""
    if not orphans:
        then()
        return
    orphan, name = orphans[0], orphans[0].unsaved.path.name
    opened = next(
        (each for each in app.workspace.contracts if each.path.resolve() == orphan.unsaved.path.resolve()), None
    )

    def go_on() -> None:
        offer_recovery(app, orphans[1:], then)

    def answered(key: str | None) -> None:
        if key == "r":
            app.main.attempt(lambda: _restore(app, orphan, opened, go_on))
            return
        if key == "d":
            orphan.discard()
        go_on()

    if opened and opened.saved_text == orphan.unsaved.text:
        answered("d")
    elif opened and opened.unsaved:
        go_on()  # a newer text of the same file has just been restored
    else:
        message = f"Edits to `{name}` from {orphan.written_at:%d %b, %H:%M} were not saved when Contract Studio ended."
        question = Question("Unsaved work was found", message, ("r", "restore them"), ("d", "discard them"))
        app.push_screen(question, answered)


def _restore(app: StudioApp, orphan: Orphan, opened: OpenContract | None, then: Callable[[], object]) -> None:
    path, text, saved_text = orphan.unsaved
    if opened is None:
        opened = OpenContract(Revision(Document(text, path)), None)
        app.workspace.add(opened)
    else:
        # As it was when the run ended, so that what happened to the file since is merged.
        opened.rebase(saved_text or "", text, "recovery")
    app.selection.select(opened)
    app.main.focus_pane("rules")
    app.say(f"Restored your edits to {path.name}. Press `s` to review and save them.", "success")
    settle_with_disk(app, opened, then, then)
    app.workspace.recovery.keep(app.workspace.unsaved_texts())
    orphan.discard()
