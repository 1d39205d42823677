"""The app: it holds the workspace and the main screen, and runs actions."""

import asyncio
import gc
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from textual import events
from textual.message import Message
from textual.screen import Screen

from studio.sources import Source
from studio.tui import keys
from studio.tui.main.screen import MainScreen
from studio.tui.text import PALETTE
from studio.tui.textual_internals import AppWithSafeTraceback
from studio.tui.themes import DEFAULT_THEME, colours, load_themes
from studio.tui.typeahead import Typeahead
from studio.tui.widgets.action_screen import ActionScreen, Perform
from studio.verification import Options
from studio.workspace.jobs import Callback
from studio.workspace.workspace import Workspace

T = TypeVar("T")
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGHUP", "SIGTERM") if hasattr(signal, name)]
_SECONDS_TO_CANCEL = 0.5


@dataclass
class FromWorker(Message):
    call: Callback


class StudioApp(AppWithSafeTraceback):
    """`then` names a feature's function and its arguments, to run once the contracts are open."""

    TITLE = "Contract Studio"
    CSS_PATH = "studio.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = keys.APP

    def __init__(
        self,
        path: Path,
        db: Source | str | None = None,
        *,
        options: Options | None = None,
        demo: bool = False,
        then: tuple[Any, ...] = (),
    ) -> None:
        super().__init__()
        self.demo, self.after_opening = demo, then
        self.workspace = Workspace(
            path, lambda work: self.run_worker(work, thread=True), lambda call: self.post_message(FromWorker(call))
        )
        self.workspace.first_source = db or os.environ.get("STUDIO_DB")
        self.workspace.options = options or Options()
        self.jobs, self.selection = self.workspace.jobs, self.workspace.selection
        self.typeahead = Typeahead(self, super().on_event)
        self.animation_level = "none"
        self.themes, self.theme_failures = load_themes()
        for theme in self.themes.values():
            self.register_theme(theme)
        self.use_theme(self.workspace.settings.get("theme"))
        self.main = MainScreen(self.workspace, self.size.width)

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": "#888888"}

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        await (self.typeahead.take(event) if typed else super().on_event(event))

    def on_ready(self) -> None:
        # Only the main thread of a POSIX process can take signals.
        with suppress(NotImplementedError, RuntimeError, ValueError):
            for number in _ENDING_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, self._hang_up, number)
        self.perform("startup.start")

    def on_unmount(self) -> None:
        self.workspace.close()
        with suppress(NotImplementedError, RuntimeError, ValueError):
            for number in _ENDING_SIGNALS:
                asyncio.get_running_loop().remove_signal_handler(number)
        gc.unfreeze()

    def on_from_worker(self, message: FromWorker) -> None:
        self.main.attempt(message.call)

    def on_perform(self, message: Perform) -> None:
        self.perform(message.handler, *message.arguments)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "do" or parameters[0] == keys.QUIT or self.front.allows(str(parameters[0]))

    @property
    def front(self) -> ActionScreen[Any]:
        return self.screen if isinstance(self.screen, ActionScreen) else self.main

    def action_do(self, handler: str, arguments: tuple[object, ...] = ()) -> None:
        self.perform(handler, *arguments)

    def perform(self, handler: str, *arguments: object) -> None:
        """Run an `Action`'s handler. The screen in front shows any StudioError."""
        screen = self.front
        if "." in handler:
            run = partial(resolve_name(f"studio.tui.features.{handler}"), self, *arguments)
        elif hasattr(screen, handler):
            run = partial(getattr(screen, handler), *arguments)
        else:
            return  # the key's screen has been covered or closed meanwhile
        screen.clear_message()
        screen.attempt(run)

    def ask(self, dialog: Screen[T | None], then: Callable[[T], object]) -> None:
        self.main.ask(dialog, then)

    def say(self, message: str, role: str = "foreground") -> None:
        self.main.say(message, role)

    def run_in_terminal(self) -> None:
        self.run()
        if self.return_code:
            raise SystemExit(self.return_code)

    def use_theme(self, name: str) -> None:
        theme = self.themes.get(name) or self.themes[DEFAULT_THEME]
        PALETTE.update(colours(theme))
        self.theme = theme.name

    def _hang_up(self, number: int) -> None:
        self.workspace.close()
        if number == signal.SIGTERM:
            self.exit(return_code=128 + number)
        else:
            # With the terminal gone, Textual's orderly exit would wait for ever to write to it.
            signal.signal(number, signal.SIG_DFL)
            self.set_timer(_SECONDS_TO_CANCEL, lambda: signal.raise_signal(number))
