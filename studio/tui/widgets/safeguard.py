"""What keeps work safe while the app runs: recovery files, and an eye on the files on disk."""

from __future__ import annotations

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from textual.widget import Widget

from studio.errors import StudioError
from studio.workspace import OpenContract
from studio.workspace.disk import Stamp, changed_text, stamp
from studio.workspace.recovery import Recovery, Unsaved

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_INTERVAL = 0.5
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGHUP", "SIGTERM") if hasattr(signal, name)]


class Safeguard(Widget):
    """A widget that shows nothing, so that it is told when the app ends, however that happens."""

    DEFAULT_CSS = "Safeguard { display: none; }"

    def __init__(self, studio: StudioApp) -> None:
        super().__init__()
        self.studio = studio
        self.recovery = Recovery()
        self._stamps: dict[OpenContract, Stamp] = {}
        self._warned = False

    def on_mount(self) -> None:
        self.set_interval(_INTERVAL, self.look)
        # Only the main thread of a POSIX process can take signals.
        with suppress(NotImplementedError, RuntimeError, ValueError):
            for number in _ENDING_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, self._hang_up, number)

    def on_unmount(self) -> None:
        self._keep_for_good()
        with suppress(NotImplementedError, RuntimeError, ValueError):
            for number in _ENDING_SIGNALS:
                asyncio.get_running_loop().remove_signal_handler(number)

    def discard(self) -> None:
        """The user chose to leave without saving."""
        self.recovery.keep([], last_time=True)

    def keep_now(self) -> None:
        self.recovery.keep(self._unsaved())

    async def look(self) -> None:
        unsaved = self._unsaved()
        contracts = [(opened, opened.path) for opened in self.studio.workspace.contracts]
        stamps = await asyncio.to_thread(lambda: [stamp(path) for _, path in contracts])
        for (opened, _), now in zip(contracts, stamps, strict=True):
            if self._is_free() and self._stamps.get(opened, ()) != now:
                self._stamps[opened] = now
                self.studio.attempt(lambda opened=opened: self._take_in(opened))  # type: ignore[misc]
        try:
            if not self.recovery.holds(unsaved):
                await asyncio.to_thread(self.recovery.keep, unsaved)
        except StudioError as error:
            if not self._warned:
                self.studio.say(f"▲ Unsaved text would not survive a crash. {error}", "warning")
            self._warned = True

    def _is_free(self) -> bool:
        """An open dialog holds places in the text as it is."""
        studio = self.studio
        return studio.is_running and studio.screen_stack[-1:] == [studio.main] and not studio.main.yaml.typing

    def _take_in(self, opened: OpenContract) -> None:
        if (text := changed_text(opened)) is None:
            return
        if opened.unsaved and text != opened.document.text:
            self.studio.say(f"▲ {opened.path.name} changed on disk. Saving merges that with your edits.", "warning")
            return
        opened.rebase(text, text, "reload")
        self.studio.changed()
        self.studio.say(f"{opened.path.name} changed on disk, and was read again.")

    def _unsaved(self) -> list[Unsaved]:
        unsaved = self.studio.workspace.unsaved
        return [Unsaved(_absolute(opened.path), opened.document.text, opened.saved_text) for opened in unsaved]

    def _keep_for_good(self) -> None:
        with suppress(StudioError):
            self.recovery.keep(self._unsaved(), last_time=True)

    def _hang_up(self, number: int) -> None:
        self._keep_for_good()
        self.studio.jobs.cancel_all(unseen_too=True)
        if number == signal.SIGTERM:
            self.studio.exit(return_code=128 + number)
        else:
            # With the terminal gone, Textual's orderly exit would wait for ever to write to it.
            signal.signal(number, signal.SIG_DFL)
            self.set_timer(_INTERVAL, lambda: signal.raise_signal(number))


def _absolute(path: Path) -> Path:
    """A link stays a link, since it is the link's folder that gets opened."""
    return path.parent.resolve() / path.name
