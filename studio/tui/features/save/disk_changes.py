"""Watching open files, and reloading or merging what other programs write to them."""

import asyncio
from functools import partial

from studio.document.files import read_text
from studio.document.merge import Winner
from studio.errors import NothingToDo, StudioError
from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Question
from studio.workspace import OpenContract
from studio.workspace.disk import Stamp, changed_text, clean_merge, forced_merge, stamp
from studio.workspace.jobs import Callback

_WINNERS: dict[str | None, Winner] = {"y": "mine", "d": "theirs", "b": "both"}


def merge_from_disk(
    app: StudioApp,
    opened: OpenContract,
    then: Callback,
    otherwise: Callback | None = None,
    copy: Callback | None = None,
) -> None:
    """Merge in the file's changes on disk. Ask only if they conflict with the user's edits."""
    try:
        on_disk = changed_text(opened)
    except StudioError:
        on_disk = None  # saving says why it cannot be read, and takes another path
    if on_disk is None:
        then()
        return

    def take(text: str, message: str) -> None:
        opened.rebase(on_disk, text, "merge")
        app.say(message)

    def answered(key: str | None) -> None:
        if key in _WINNERS:
            marked = " Look for `<<<<<<<` and keep what should stay." if key == "b" else ""
            take(forced_merge(opened, on_disk, _WINNERS[key]), f"Merged with {opened.path.name} on disk.{marked}")
        if key == "b":
            app.selection.select(opened)
            app.main.focus_pane("yaml")
            app.main.go_to_line(opened.problems[0].line if opened.problems else 1)
        elif step := {"y": then, "d": then, "c": copy, None: otherwise}[key]:
            app.main.attempt(step)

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


def reload(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    if opened.saved_text is None:
        raise NothingToDo("This draft has no file yet. Press `s` to save it.")
    text = read_text(opened.path, limited=True)
    opened.rebase(text, text, "reload")
    app.say(f"Read {opened.path.name} again.")


class FileWatch:
    """Polls the open files, and keeps the recovery files up to date."""

    def __init__(self, app: StudioApp) -> None:
        self._app, self._workspace = app, app.workspace
        self._stamps: dict[OpenContract, Stamp] = {}
        self._warned = False

    async def look(self) -> None:
        unsaved, recovery = self._workspace.unsaved_texts(), self._workspace.recovery
        contracts = [(opened, opened.path) for opened in self._workspace.contracts]
        stamps = await asyncio.to_thread(lambda: [stamp(path) for _, path in contracts])
        for (opened, _), now in zip(contracts, stamps, strict=True):
            if self._is_free() and self._stamps.get(opened, ()) != now:
                self._stamps[opened] = now
                self._app.main.attempt(partial(self._handle_change, opened))
        try:
            if not recovery.holds(unsaved):
                await asyncio.to_thread(recovery.keep, unsaved)
        except StudioError as error:
            if not self._warned:
                self._app.say(f"▲ Unsaved text would not survive a crash. {error}", "warning")
            self._warned = True

    def _is_free(self) -> bool:
        """Whether a reload is safe now. An open dialog holds paths into the current text."""
        app = self._app
        return app.is_running and app.screen_stack[-1:] == [app.main] and not app.main.is_typing

    def _handle_change(self, opened: OpenContract) -> None:
        if (text := changed_text(opened)) is None:
            return
        if opened.unsaved and text != opened.document.text:
            self._app.say(f"▲ {opened.path.name} changed on disk. Saving merges that with your edits.", "warning")
            return
        opened.rebase(text, text, "reload")
        self._app.say(f"{opened.path.name} changed on disk, and was read again.")
