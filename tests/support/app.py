"""Driving the real app, and reading what is on its screen."""

from contextlib import asynccontextmanager
from pathlib import Path

from textual.events import Key, Paste
from textual.keys import _character_to_key

from studio.tui.app import StudioApp

SMALL, LARGE = (80, 24), (160, 48)


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def busy(self):
        app = self.app
        return app.is_running and (
            not app.typeahead.idle or not app.jobs.idle or app.main.yaml.typing or app.main.pending
        )

    async def settle(self):
        """Wait until no job runs and all that was typed has been read and drawn."""
        await self.pilot.pause(0)
        await self.pilot.pause()
        while self.busy:
            while self.busy:
                await self.pilot.pause()
            await self.pilot.pause()

    async def send(self, *keys):
        """Press keys without waiting for the jobs that they start."""
        for key in keys:
            single = len(key) == 1
            self.app.post_message(Key(_character_to_key(key) if single else key, key if single else None))
        await self.pilot.pause(0)
        while self.app.is_running and not self.app.typeahead.idle:
            await self.pilot.pause(0)

    async def press(self, *keys):
        for key in keys:
            await self.send(" " if key == "space" else key)
            await self.settle()

    async def type(self, text):
        await self.send(*text)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def go_to_rule(self, words):
        """Put the cursor on the first rule that has all the words, as a filter would match them."""
        rows = self.app.main.rules.rows
        index = rows.find(lambda row: all(word in row.words for word in words.casefold().split()))
        assert index is not None, [row.words for row in rows.rows]
        self.app.main.focus_pane("rules")
        rows.action_move(index - rows.cursor)
        await self.settle()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def words(self):
        """The screen as one line without borders, for messages that wrap."""
        return " ".join(self.screen.replace("│", " ").split())

    @property
    def text(self):
        return self.app.selection.opened.document.text


@asynccontextmanager
async def running(path, db=None, size=LARGE, **options):
    async with StudioApp(Path(path), db, **options).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
