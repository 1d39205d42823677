"""Seeded random keys, clicks, pastes and resizes. STUDIO_STRESS_SEEDS runs more of them."""

import os
import random

import pytest
from textual.events import Paste

from studio.errors import EditRefused
from tests.support.app import running

SEEDS = range(*map(int, os.environ.get("STUDIO_STRESS_SEEDS", "2").split(",")))
MOVES = [
    "up",
    "down",
    "down",
    "left",
    "right",
    "tab",
    "shift+tab",
    "home",
    "end",
    "pagedown",
    "pageup",
    "enter",
    "enter",
]
TYPING = ["backspace", "delete", "ctrl+k", "ctrl+w", "ctrl+r", "ctrl+t", "'", "#", "{", "0", "%", "é", "\\", "*", "&"]
PASTES = [
    "[/]",
    "\x1b[2J",
    "a: b\r\n  - c\n",
    "注文\u2028",
    "\t",
    "'; DROP TABLE orders; --",
    "${HOME}",
    "9" * 400,
    "\0",
]
SIZES = [(80, 24), (160, 48), (109, 30), (110, 24), (40, 12), (12, 4)]
# These leave the app, or hand the terminal to another program.
LEFT_OUT = {"q", "ctrl+q", "ctrl+e"}


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_crashes_and_undo_leads_back_to_the_first_bytes(demo, seed, monkeypatch):
    monkeypatch.chdir(demo)
    monkeypatch.setenv("VISUAL", "true")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(demo.parent))
    chance = random.Random(seed)
    async with running(demo, str(demo / "dairy.duckdb"), size=chance.choice(SIZES[:2]), demo=True) as app:
        first = {opened: opened.document.text for opened in app.app.workspace.contracts}
        keys = [key for action in app.app.main.ACTIONS for key in action.keys.split() if key not in LEFT_OUT]
        for _ in range(150):
            kind = chance.choices(
                ["action", "move", "escape", "type", "paste", "click", "resize", "wait"], [30, 25, 12, 10, 4, 8, 2, 6]
            )[0]
            if kind == "paste":
                app.app.post_message(Paste(chance.choice(PASTES)))
            elif kind == "click":
                spot = chance.randrange(app.app.size.width), chance.randrange(app.app.size.height)
                await app.pilot.click(offset=spot, times=chance.choice([1, 1, 2]))
            elif kind == "resize":
                await app.pilot.resize_terminal(*chance.choice(SIZES))
            elif kind == "wait":
                await app.settle()
            else:
                key = chance.choice({"action": keys, "move": MOVES, "escape": ["escape"], "type": TYPING}[kind])
                await app.send(" " if key == "space" else key)
        await app.settle()
        assert app.app.is_running
        for opened, text in first.items():
            with pytest.raises(EditRefused, match="nothing to undo"):
                while True:
                    opened.undo()
            assert opened.document.text == text
