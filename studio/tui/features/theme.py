from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Choice, Picker
from studio.workspace.changes import ChangeKind


def choose_theme(app: StudioApp) -> None:
    before = app.theme

    def preview(name: str) -> None:
        app.use_theme(name)
        app.workspace.announce(ChangeKind.CONTENT)

    def chosen(name: str | None) -> None:
        preview(name or before)
        if name:
            app.main.attempt(lambda: app.workspace.settings.remember("theme", name))

    names = sorted(app.themes, key=lambda name: name != before)
    app.push_screen(Picker("Themes", [Choice(name, name) for name in names], preview), chosen)
