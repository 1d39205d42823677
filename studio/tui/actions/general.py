"""The palette, help and themes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.tui.actions import action, by_group
from studio.workspace.settings import remember

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("palette", ": ctrl+p", "App", "Commands", anywhere=True)
def palette(app: StudioApp) -> None:
    """Search all that the app can do."""
    from studio.tui.screens.dialog import Choice, Picker

    actions = [each for group in by_group().values() for each in group if each.name != "palette"]
    choices = [Choice(each.name, each.title, each.help.replace("`", ""), each.shown_keys) for each in actions]
    app.ask(Picker("Commands", choices), app.action_run)


@action("help", "? f1", "App", "Help", anywhere=True)
def show_help(app: StudioApp) -> None:
    """The keys."""
    from studio.tui.screens.help import Help

    app.push_screen(Help())


@action("theme", "T", "App", "Choose a theme")
def choose_theme(app: StudioApp) -> None:
    """It is remembered."""
    from studio.tui.screens.dialog import Choice, Picker

    before = app.theme

    def preview(name: str) -> None:
        app.use_theme(name)
        app.changed()

    def chosen(name: str | None) -> None:
        preview(name or before)
        if name:
            app.attempt(lambda: remember("theme", name))

    names = sorted(app.themes, key=lambda name: name != before)
    app.push_screen(Picker("Themes", [Choice(name, name) for name in names], preview), chosen)
