"""Going to a line of the YAML, and editing it in another editor."""

import re
from contextlib import nullcontext

from textual.app import SuspendNotSupported

from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Prompt
from studio.workspace.external_editor import run_editor


def go_to_line(app: StudioApp) -> None:
    lines = len(re.findall(r"\r\n|\r|\n", app.selection.need_contract().document.text)) + 1

    def read(text: str) -> list[int]:
        numbers = text.replace(",", "").strip().split(":")
        if len(numbers) > 2 or not all(number.isdecimal() and len(number) < 10 and int(number) for number in numbers):
            raise StudioError("Type a line, such as `120`, or a line and a column, such as `120:8`.")
        return [int(number) for number in numbers]

    def go(place: list[int]) -> None:
        app.main.focus_pane("yaml")
        app.main.go_to_line(*place)

    app.ask(Prompt("Go to a line", f"From 1 to {lines:,}.", read), go)


def external_editor(app: StudioApp) -> None:
    opened, failure = app.selection.need_contract(), None
    try:
        with nullcontext() if app.is_headless else app.suspend():
            # Textual takes the terminal back only if nothing is raised in here.
            try:
                text = run_editor(opened.document.text, opened.path.name, app.main.yaml.line)
            except StudioError as error:
                failure = error
    except SuspendNotSupported:
        raise StudioError("This terminal cannot be handed to another program.") from None
    if failure:
        raise failure
    changed = text != opened.document.text
    opened.apply(opened.document.with_text(text), "edit in your editor")
    app.say("Took over your changes. Press `^s` to review and save them." if changed else "Nothing was changed.")
