"""Typing beside a plain TextArea, the slowest keys on long contracts, and splices beside ruamel.yaml."""

import argparse
import asyncio
import gc
import io
import os
import statistics
import tempfile
import time
from pathlib import Path

from ruamel.yaml import YAML
from textual.app import App
from textual.events import Key
from textual.keys import _character_to_key
from textual.widgets import TextArea

from benchmarks.harness import public_data, report, side_by_side
from studio.document import Document
from studio.tui.app import StudioApp

SIZE = (160, 48)
EXAMPLE = "odcs-examples/postgresql-adventureworks-contract.odcs.yaml"
TYPED = [*" and some more words", "enter", *"# a comment", "backspace", "backspace", "up", "down"]
RULE_KEYS = ["down", "space", "space", "+", "-", "u", "U", "m", "escape", "pagedown", "enter", "escape", "e", "escape"]


class Plain(App):
    def __init__(self, text):
        super().__init__()
        self.editor = TextArea(text, soft_wrap=False, show_line_numbers=True)
        self.editor.cursor_blink = False

    def compose(self):
        yield self.editor


def with_rules(count):
    """One table, five rules to a column."""
    columns = [
        {
            "name": f"column_{index}",
            "logicalType": "integer",
            "description": "A number.",
            "required": True,
            "unique": True,
            "logicalTypeOptions": {"minimum": 0, "maximum": 1000 + index},
            "quality": [{"metric": "missingValues", "arguments": {"missingValues": [-1]}, "mustBeLessThan": 5}],
        }
        for index in range(count // 5)
    ]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "wide", "version": "1.0.0", "status": "active"}
    return Document.from_data({**head, "schema": [{"name": "wide", "properties": columns}]}).text


async def pressed(pilot, key):
    """Seconds of work on the app's thread from the key until it is drawn. Waiting for a frame is not counted."""
    key = " " if key == "space" else key
    start = time.thread_time()
    pilot.app.post_message(Key(_character_to_key(key), key) if len(key) == 1 else Key(key, None))
    await asyncio.sleep(0.04)
    return time.thread_time() - start


async def settled(pilot):
    """The most processor time that passed while the app could not take a key, until all that one set off is done."""
    app, longest = pilot.app, 0
    for _ in range(3):
        while True:
            start = time.process_time()
            await asyncio.sleep(0.002)
            longest = max(longest, time.process_time() - start)
            if app.jobs.idle and not app.main.yaml.typing and not app.main.pending:
                break
    return longest


async def typing_in(pilot, editor):
    middle = editor.document.line_count // 2
    row = next(row for row in range(middle, 2 * middle) if "description: " in editor.document.get_line(row))
    editor.focus()
    editor.move_cursor((row, len(editor.document.get_line(row))))
    await pilot.pause(0.3)
    return statistics.median([await pressed(pilot, key) for key in TYPED])


async def in_the_app(title, text, folder):
    (file := folder / f"{len(text)}.odcs.yaml").write_text(text, encoding="utf-8", newline="")
    async with Plain(text).run_test(size=SIZE) as pilot:
        plain = await typing_in(pilot, pilot.app.editor)
    async with StudioApp(file).run_test(size=SIZE) as pilot:
        await pilot.pause()
        await settled(pilot)
        keys = {}
        for key in RULE_KEYS * 2:
            keys[key] = max(await pressed(pilot, key), await settled(pilot))
        pilot.app.main.focus_pane("yaml")
        ours = await typing_in(pilot, pilot.app.main.yaml.editor)
        keys["a pause in typing"] = await settled(pilot)
    report(f"A typed key, {title}", {"studio": ours, "plain TextArea": plain})
    report(f"The slowest keys, {title}", dict(sorted(keys.items(), key=lambda each: -each[1])[:4]))


def splices(title, text):
    def with_ruamel():
        yaml = YAML()
        data = yaml.load(text)
        data["schema"][0]["description"] = "Changed."
        yaml.dump(data, io.StringIO())

    def ours():
        return Document(text).set(("schema", 0, "description"), "Changed.").text

    report(f"Load, change one value and write, {title}", side_by_side({"studio": ours, "ruamel.yaml": with_ruamel}, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=5000, help="how many rules the made-up contract has")
    count = parser.parse_args().rules
    gc.set_threshold(100_000)  # as the `studio` command does
    example = (public_data() / EXAMPLE).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STUDIO_HOME"] = folder
        os.environ.pop("STUDIO_DB", None)
        for title, text in (("5,326-line example", example), (f"{count:,} rules", with_rules(count))):
            asyncio.run(in_the_app(title, text, Path(folder)))
            splices(title, text)


if __name__ == "__main__":
    main()
