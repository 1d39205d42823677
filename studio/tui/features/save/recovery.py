"""Offering the text that an earlier run left unsaved."""

from collections.abc import Callable

from studio.document import Document
from studio.tui.app import StudioApp
from studio.tui.features.save.disk_changes import merge_from_disk
from studio.tui.widgets.dialog import Question
from studio.workspace import OpenContract
from studio.workspace.recovery import RecoveryFile
from studio.workspace.revision import Revision


def offer_recovery(app: StudioApp, recovery_files: list[RecoveryFile], then: Callable[[], object]) -> None:
    """One at a time. Escape leaves a text for the next start."""
    if not recovery_files:
        then()
        return
    recovered, name = recovery_files[0], recovery_files[0].unsaved.path.name
    opened = next(
        (each for each in app.workspace.contracts if each.path.resolve() == recovered.unsaved.path.resolve()), None
    )

    def go_on() -> None:
        offer_recovery(app, recovery_files[1:], then)

    def answered(key: str | None) -> None:
        if key == "r":
            app.main.attempt(lambda: _restore(app, recovered, opened, go_on))
            return
        if key == "d":
            recovered.discard()
        go_on()

    if opened and opened.saved_text == recovered.unsaved.text:
        answered("d")
    elif opened and opened.unsaved:
        go_on()  # a newer text of the same file has just been restored
    else:
        message = (
            f"Edits to `{name}` from {recovered.written_at:%d %b, %H:%M} were not saved when Contract Studio ended."
        )
        question = Question("Unsaved work was found", message, ("r", "restore them"), ("d", "discard them"))
        app.push_screen(question, answered)


def _restore(app: StudioApp, recovered: RecoveryFile, opened: OpenContract | None, then: Callable[[], object]) -> None:
    path, text, saved_text = recovered.unsaved
    if opened is None:
        opened = OpenContract(Revision(Document(text, path)), None)
        app.workspace.add(opened)
    else:
        # As it was when the run ended, so that what happened to the file since is merged.
        opened.rebase(saved_text or "", text, "recovery")
    app.selection.select(opened)
    app.main.focus_pane("rules")
    app.say(f"Restored your edits to {path.name}. Press `s` to review and save them.", "success")
    merge_from_disk(app, opened, then, then)
    app.workspace.recovery.keep(app.workspace.unsaved_texts())
    recovered.discard()
