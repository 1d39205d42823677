"""Getting around in the YAML, and help with typing it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from studio.errors import StudioError
from studio.tui.actions import action

if TYPE_CHECKING:
    from studio.tui.app import StudioApp
    from studio.workspace.names import Catalog


@action("search", "ctrl+f", "Move", "Search the YAML", anywhere=True)
def search(app: StudioApp) -> None:
    """Down and up go from match to match."""
    app.need_contract()
    if not app.main.yaml.search.has_focus:
        app.main.focus_pane("yaml")
    app.main.yaml.search.open()


@action("go_to_line", "ctrl+g", "Move", "Go to a line", anywhere=True)
def go_to_line(app: StudioApp) -> None:
    """Of the YAML."""
    from studio.tui.screens.dialog import Prompt

    app.need_contract()
    editor = app.main.yaml.editor

    def read(text: str) -> list[int]:
        numbers = text.replace(",", "").strip().split(":")
        if len(numbers) > 2 or not all(number.isdecimal() and len(number) < 10 and int(number) for number in numbers):
            raise StudioError("Type a line, such as `120`, or a line and a column, such as `120:8`.")
        return [int(number) for number in numbers]

    def go(place: list[int]) -> None:
        app.main.focus_pane("yaml")
        editor.go_to(*place)
        app.main.line_chosen(app.main.yaml.line)

    app.ask(Prompt("Go to a line", f"From 1 to {editor.document.line_count:,}.", read), go)


# Most terminals send ctrl+space as ctrl+@.
@action("complete", "ctrl+space ctrl+@", "Edit", "Complete the word")
def complete(app: StudioApp) -> None:
    """In the YAML: keys, values, and names from the database. Tab does too."""
    from studio.tui.catalogs import with_catalog
    from studio.workspace.completion import completions
    from studio.workspace.indentation import cursor_at

    opened, pane = app.need_contract(), app.main.yaml
    app.main.focus_pane("yaml")
    row = pane.editor.cursor_location[0]
    cursor = cursor_at(pane.editor.document.lines, *pane.editor.cursor_location)

    def offer(catalog: Catalog) -> None:
        moved_on = pane.editor.cursor_location[0] != row or app.main.focused is not pane.editor
        if not moved_on and not pane.completer.open(cursor.start, completions(opened.contract, cursor, catalog)):
            app.say("Nothing to complete here.", "muted")

    with_catalog(app, opened, cursor.data, cursor.path, offer)


@action("external_editor", "ctrl+e", "Edit", "Open in $EDITOR", anywhere=True)
def external_editor(app: StudioApp) -> None:
    """On a copy. What you save there comes back as one edit."""
    from textual.app import SuspendNotSupported

    from studio.workspace.external_editor import edit_outside

    app.main.catch_up()
    opened, failure = app.need_contract(), None
    try:
        with nullcontext() if app.is_headless else app.suspend():
            # Textual takes the terminal back only if nothing is raised in here.
            try:
                text = edit_outside(opened.document.text, opened.path.name, app.main.yaml.line)
            except StudioError as error:
                failure = error
    except SuspendNotSupported:
        raise StudioError("This terminal cannot be handed to another program.") from None
    if failure:
        raise failure
    changed = text != opened.document.text
    opened.apply(opened.document.with_text(text), "edit in your editor")
    app.changed()
    app.say("Took over your changes. Press `^s` to review and save them." if changed else "Nothing was changed.")
