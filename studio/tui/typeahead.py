"""A key queue, so that a burst of keys acts as if they were typed one by one.

Textual hands each key to the widget that has the focus when it arrives, so in `/orders` the letters would reach the
list, and run as actions, before `/` had opened the search box.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.widgets import Input, TextArea

# A widget that closes while a key is on its way never runs the callback.
_TIMEOUT = 0.3


class Typeahead:
    def __init__(self, app: App[None], deliver: Callable[[events.Event], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self._waiting: deque[events.Event] = deque()
        self._settling: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return self._settling is None

    async def take(self, event: events.Event) -> None:
        self._waiting.append(event)
        if self.idle:
            await self._deliver_waiting()

    async def _deliver_waiting(self) -> None:
        self._settling = None
        while self._waiting:
            event, focused = self._waiting.popleft(), self._app.focused
            await self._deliver(event)
            plain_text = isinstance(event, events.Key) and event.is_printable and isinstance(focused, Input | TextArea)
            if not plain_text:
                self._settling = asyncio.create_task(self._settle(focused or self._app.screen))
                return

    async def _settle(self, start: DOMNode) -> None:
        """Follow the key up to the app, then whatever it posted, then any screen that it opened."""
        chain = start.ancestors_with_self
        for node in (*chain, *chain):
            await _caught_up(node)
        if self._app.screen_stack:
            await _caught_up(self._app.screen)
        self._app.call_later(self._deliver_waiting)


async def _caught_up(node: DOMNode) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), _TIMEOUT)
