"""Running rules, with results shown as they arrive."""

from collections.abc import Callable, Sequence
from itertools import chain

from studio.contract import Rule
from studio.errors import StudioError
from studio.sources import Source
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import choose_server, with_source
from studio.tui.text import OUTCOME_ROLES
from studio.verification import Report, Result
from studio.workspace import OpenContract
from studio.workspace.runs import RunRequest, read_histories, start_runs


def verify_table(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    verify(app, [(opened, [rule for rule in opened.editable.rules if rule.table in (app.selection.table, "")])])


def verify_rule(app: StudioApp) -> None:
    verify(app, [(app.selection.need_contract(), [app.selection.need_row().rule])])


def verify_column(app: StudioApp) -> None:
    opened, chosen = app.selection.need_contract(), app.selection.need_row().rule
    if not chosen.subject:
        raise StudioError("This rule is on the whole table. Press r to verify that.")
    same = (rule for rule in opened.editable.rules if rule.table == chosen.table)
    verify(app, [(opened, [rule for rule in same if set(rule.subject) & set(chosen.subject)])])


def verify_all(app: StudioApp) -> None:
    app.selection.need_contract()
    verify(app, [(opened, opened.editable.rules) for opened in app.workspace.contracts])


def verify_on_other_server(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    if not opened.contract.servers:
        raise StudioError("This contract lists no servers. Press c to connect to a database.")
    choose_server(app, opened, lambda _: verify_table(app))


def verify(
    app: StudioApp,
    wanted: Sequence[tuple[OpenContract, Sequence[Rule]]],
    then: Callable[[], object] | None = None,
    settled: Sequence[RunRequest] = (),
) -> None:
    """Find each contract's database in turn, asking the user if needed, and then run."""
    runs = [*settled]

    def go_on(source: Source) -> None:
        verify(app, wanted, then, [*runs, RunRequest(*wanted[len(runs)], source)])

    for opened, rules in wanted[len(runs) :]:
        if (source := app.workspace.source_for(opened)) is None:
            with_source(app, opened, go_on)
            return
        runs.append(RunRequest(opened, rules, source))

    def finished(found: list[list[Result]]) -> None:
        read_histories(app.workspace, runs, found)
        if then:
            then()
        else:
            _summarize(app, app.workspace.report(chain(*found), (run.opened for run in runs)))

    start_runs(app.workspace, "verify", "Verifying", runs, finished)


def _summarize(app: StudioApp, report: Report) -> None:
    if len(report.results) == 1:
        return  # the status line shows that result
    advice = " Press `p` for its problems." if report.invalid else ""
    if not Report(report.results).ok or report.warnings:
        app.main.show_tab("results", focus=False)
        advice = " Press `4` for the results."
    if any(result.measurement.mismatches for result in report.results):
        advice += " The tables differ from the contract: `D` updates it."
    app.say(f"{report.headline}{advice}", OUTCOME_ROLES[report.outcome])
