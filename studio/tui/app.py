"""The app: the workspace, what is selected in it, and the few calls that actions use to change the screen."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen
from textual.timer import Timer

from studio.errors import NothingToDo, StudioError
from studio.sources import Source
from studio.tui.actions import ACTIONS, Handler, load_actions
from studio.tui.jobs import FromWorker, Jobs
from studio.tui.screens.main import MainScreen
from studio.tui.startup import start
from studio.tui.text import PALETTE
from studio.tui.theming import DEFAULT_THEME, colours, load_themes
from studio.tui.typeahead import Typeahead
from studio.workspace import OpenContract, RuleRow, Workspace
from studio.workspace.settings import read_settings

T = TypeVar("T")
_REDRAW_PAUSE = 0.15


class StudioApp(App[None]):
    TITLE = "Contract Studio"
    CSS_PATH = "studio.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+q", "run('quit')", priority=True)]

    def __init__(
        self, path: Path, db: Source | str | None = None, *, demo: bool = False, then: Handler | None = None
    ) -> None:
        super().__init__()
        self.path, self.demo, self.after_opening = path, demo, then
        self.first_source = db or os.environ.get("STUDIO_DB")
        self.workspace = Workspace(path if path.is_dir() else path.parent)
        self.opened: OpenContract | None = None
        self.table: str | None = None
        self.jobs = Jobs(self)
        self.typeahead = Typeahead(self, super().on_event)
        self.pending_change: Timer | None = None
        self.animation_level = "none"
        self.themes, self.startup_failures = load_themes()
        try:
            self.settings: dict[str, Any] = read_settings()
        except StudioError as error:
            self.settings = {}
            self.startup_failures.append(str(error))
        for theme in self.themes.values():
            self.register_theme(theme)
        self.use_theme(str(self.settings.get("theme")))
        load_actions()
        self.main = MainScreen(self)

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": "#888888"}

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        await (self.typeahead.take(event) if typed else super().on_event(event))

    def on_ready(self) -> None:
        start(self)

    def on_unmount(self) -> None:
        self.jobs.cancel_all(unseen_too=True)
        gc.unfreeze()

    def on_from_worker(self, message: FromWorker) -> None:
        self.attempt(message.call)

    def action_run(self, name: str) -> None:
        self.main.status.clear_message()
        self.attempt(lambda: ACTIONS[name].run(self))

    def attempt(self, call: Callable[[], object]) -> None:
        """The one place where the app catches expected failures."""
        try:
            call()
        except StudioError as error:
            self.complain(error)

    def ask(self, screen: Screen[T | None], then: Callable[[T], object]) -> None:
        """Open a dialog, and go on unless the user backs out."""
        self.push_screen(screen, lambda answer: None if answer is None else self.attempt(lambda: then(answer)))

    def say(self, message: str, role: str = "foreground") -> None:
        self.main.status.show_message(message, role)

    def complain(self, error: StudioError | str) -> None:
        if isinstance(error, NothingToDo):
            self.say(str(error))
        else:
            self.say(f"✗ {error}", "error")

    def show_status(self) -> None:
        self.main.status.show()

    def changed(self) -> None:
        """Call after anything in the workspace changes; the panes read it again."""
        if self.pending_change:
            self.pending_change.stop()
            self.pending_change = None
        self.main.show()

    def changed_soon(self) -> None:
        """For a stream of changes, which would otherwise redraw faster than anyone can read."""
        self.pending_change = self.pending_change or self.set_timer(_REDRAW_PAUSE, self._redraw)

    def _redraw(self) -> None:
        self.pending_change = None
        self.changed()

    def select(self, opened: OpenContract | None, table: str | None = None) -> None:
        tables = opened.contract.tables if opened else ()
        self.opened, self.table = opened, table or next((each.physical_name for each in tables), None)
        self.changed()

    def need_contract(self) -> OpenContract:
        if self.opened is None:
            raise StudioError("No contract is open. Choose a table in pane 1 and press enter to draft one.")
        return self.opened

    def need_row(self) -> RuleRow:
        self.need_contract()
        self.main.catch_up()
        if (row := self.main.rules.current) is None:
            raise StudioError("There is no rule here. Press a to add one.")
        return row

    def use_theme(self, name: str) -> None:
        theme = self.themes.get(name) or self.themes[DEFAULT_THEME]
        PALETTE.update(colours(theme))
        self.theme = theme.name

    def _fatal_error(self) -> None:
        from rich.traceback import Traceback

        # Textual's own report prints local variables, which may hold a password.
        error = self._exception or sys.exception()
        if error:
            self._exit_renderables.append(Traceback.from_exception(type(error), error, error.__traceback__))
        self._close_messages_no_wait()
