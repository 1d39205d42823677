"""The terminal app. It shows the workspace and calls the layers below; it decides nothing itself."""

from pathlib import Path

from studio.sources import Source


def run_app(path: Path, db: Source | str | None = None, *, demo: bool = False) -> None:
    from studio.tui.app import StudioApp

    app = StudioApp(path, db, demo=demo)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
