"""Start-up after the first paint: read the contracts, offer recovery files, and connect."""

import gc

from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import ask_for_database, connect
from studio.tui.features.save.disk_changes import FileWatch
from studio.tui.features.save.recovery import offer_recovery
from studio.workspace import OpenContract
from studio.workspace.recovery import RecoveryFile, find_recovery_files
from studio.workspace.workspace import read_contracts

DEMO_HINT = (
    "Try `r` to verify orders: the failures are planted. `H` shows a rule's days."
    " `n` opens the finance team's proposal for a daily limit. `1`, then `enter`, drafts a table."
)
_WATCH_INTERVAL = 0.5
# The command line collects rarely, which is quickest overall but pauses typing for a tenth of a second each time.
_COLLECT_OFTEN = (10_000, 4, 2000)


def start(app: StudioApp) -> None:
    def read(_: object) -> tuple[list[OpenContract], list[str], list[str], list[RecoveryFile]]:
        contracts, failures, left_out = read_contracts(app.workspace.path)
        if (first := _first(app, contracts)) and not first.is_linted:
            _ = first.problems
        # Otherwise the garbage collector would scan all the contracts' objects during a keystroke.
        gc.freeze()
        return contracts, failures, left_out, find_recovery_files(app.workspace.path)

    def opened(found: tuple[list[OpenContract], list[str], list[str], list[RecoveryFile]]) -> None:
        contracts, failures, left_out, recovery_files = found
        gc.set_threshold(*_COLLECT_OFTEN)
        app.workspace.add(*contracts)
        if contracts and app.selection.opened is None:
            app.selection.select(_first(app, contracts))
            app.main.focus_pane("rules" if len(contracts) == 1 or app.demo else "tables")
        if failures := failures + app.theme_failures + list(filter(None, [app.workspace.settings.failure])):
            app.main.show_error(" ".join(failures))
        elif app.demo:
            app.say(DEMO_HINT, "accent")
        elif left_out:
            app.say(f"Not opened: {' '.join(left_out[:3])}" + (" …" if left_out[3:] else ""), "muted")

        def go_on() -> None:
            if app.workspace.first_source:
                connect(app, app.workspace.first_source)
            elif not app.workspace.contracts and not failures:
                ask_for_database(app)
            if app.after_opening and contracts:
                app.perform(*app.after_opening)

        offer_recovery(app, recovery_files, go_on)

    app.set_interval(_WATCH_INTERVAL, FileWatch(app).look)
    app.jobs.start("open", None, read, opened)


def _first(app: StudioApp, contracts: list[OpenContract]) -> OpenContract | None:
    demo = (each for each in contracts if app.demo and each.contract.name == "orders")
    return next(demo, contracts[0] if contracts else None)
