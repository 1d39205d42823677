"""What happens after the first paint: read the contracts, offer unsaved work, connect, and say what to try."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING

from studio.tui.actions.connecting import ask_for_database, connect
from studio.workspace import OpenContract
from studio.workspace.recovery import Orphan, find_orphans
from studio.workspace.workspace import read_contracts

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

DEMO_HINT = (
    "Try `r` to verify orders: the failures are planted. `n` opens the finance team's proposal."
    " `1`, then `enter` on a table, drafts its contract."
)
# The command line collects rarely, which is quickest overall but holds a key for a tenth of a second each time.
_COLLECT_OFTEN = (10_000, 4, 2000)


def start(app: StudioApp) -> None:
    def read(_: object) -> tuple[list[OpenContract], list[str], list[Orphan]]:
        contracts, failures = read_contracts(app.path)
        if (first := _first(app, contracts)) and not first.is_linted:
            _ = first.problems
        # Else the collector would first go through all the contracts' objects in the middle of a key.
        gc.freeze()
        return contracts, failures, find_orphans(app.path)

    def opened(found: tuple[list[OpenContract], list[str], list[Orphan]]) -> None:
        contracts, failures, orphans = found
        gc.set_threshold(*_COLLECT_OFTEN)
        app.workspace.contracts[:0] = contracts
        if contracts and app.opened is None:
            app.select(_first(app, contracts))
            app.main.focus_pane("rules" if len(contracts) == 1 or app.demo else "tables")
        if failures := failures + app.startup_failures:
            app.complain(" ".join(failures))
        elif app.demo:
            app.say(DEMO_HINT, "accent")

        def go_on() -> None:
            if app.first_source:
                connect(app, app.first_source)
            elif not app.workspace.contracts and not failures:
                ask_for_database(app)
            if app.after_opening and contracts:
                app.after_opening(app)

        if orphans:
            from studio.tui.recovering import offer_recovery

            offer_recovery(app, orphans, go_on)
        else:
            go_on()

    app.jobs.start("open", None, read, opened)


def _first(app: StudioApp, contracts: list[OpenContract]) -> OpenContract | None:
    demo = (each for each in contracts if app.demo and each.contract.name == "orders")
    return next(demo, contracts[0] if contracts else None)
