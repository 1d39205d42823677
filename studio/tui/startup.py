"""What happens after the first paint: read the contracts, connect, and say what to try."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.tui.actions.connecting import ask_for_database, connect
from studio.workspace import OpenContract
from studio.workspace.workspace import read_contracts

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

DEMO_HINT = (
    "Try `r` to verify orders: the failures are planted. Then `1`, and `enter` on a table to draft its contract."
)


def start(app: StudioApp) -> None:
    def opened(found: tuple[list[OpenContract], list[str]]) -> None:
        contracts, failures = found
        app.workspace.contracts[:0] = contracts
        first = [each for each in contracts if app.demo and each.contract.name == "orders"] or contracts
        if first and app.opened is None:
            app.select(first[0])
            app.main.focus_pane("rules" if len(contracts) == 1 or app.demo else "tables")
        if failures := failures + app.startup_failures:
            app.complain(" ".join(failures))
        elif app.demo:
            app.say(DEMO_HINT, "accent")
        if app.first_source:
            connect(app, app.first_source)
        elif not contracts and not failures:
            ask_for_database(app)

    app.jobs.start("open", None, lambda _: read_contracts(app.path), opened)
