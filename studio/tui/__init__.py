"""The terminal app. It shows the workspace and calls the layers below; it decides nothing itself."""

from pathlib import Path

from studio.sources import Source
from studio.tui.actions import Handler


def run_app(path: Path, db: Source | str | None = None, *, demo: bool = False, then: Handler | None = None) -> None:
    from studio.tui.app import StudioApp

    app = StudioApp(path, db, demo=demo, then=then)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
