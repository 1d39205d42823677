"""Running rules, with results shown as they arrive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from studio.contract import Contract, Rule
from studio.errors import StudioError
from studio.sources import Job, Source
from studio.sources.reuse import SharedSession
from studio.tui.actions import action
from studio.tui.actions.connecting import with_source
from studio.tui.text import OUTCOME_ROLES
from studio.verify import Measurement, MeasurementKey, Options, Outcome, Report, Result
from studio.verify.run import judge_all, measure_in
from studio.workspace import OpenContract
from studio.workspace.kept import Kept

if TYPE_CHECKING:
    from studio.tui.app import StudioApp
    from studio.verify.history import History

Selection = Sequence[tuple[OpenContract, Sequence[Rule]]]
Run = tuple[Contract, Sequence[Rule], Source, Kept]
_MOST_HISTORIES = 10
# Above this many rows, nothing is measured until the user asks.
LARGE_TABLE = 5_000_000


@action("verify_table", "r", "Verify", "Verify the table")
def verify_table(app: StudioApp) -> None:
    """Unsaved edits included."""
    opened = app.need_contract()
    verify(app, [(opened, [rule for rule in opened.editable.rules if rule.table in (app.table, "")])])


@action("verify_rule", "v", "Verify", "Verify the rule")
def verify_rule(app: StudioApp) -> None:
    """One that is left out too."""
    verify(app, [(app.need_contract(), [app.need_row().rule])])


@action("verify_column", "V", "Verify", "Verify the column")
def verify_column(app: StudioApp) -> None:
    """Every rule on it."""
    opened, chosen = app.need_contract(), app.need_row().rule
    if not chosen.subject:
        raise StudioError("This rule is on the whole table. Press r to verify that.")
    same = (rule for rule in opened.editable.rules if rule.table == chosen.table)
    verify(app, [(opened, [rule for rule in same if set(rule.subject) & set(chosen.subject)])])


@action("verify_all", "R", "Verify", "Verify everything")
def verify_all(app: StudioApp) -> None:
    """Every open contract."""
    app.need_contract()
    verify(app, [(opened, opened.editable.rules) for opened in app.workspace.contracts])


def verify(
    app: StudioApp, selection: Selection, then: Callable[[], object] | None = None, settled: Sequence[Source] = ()
) -> None:
    """Settle each contract's database in turn, asking where need be, and then run."""
    sources = [*settled]
    for opened, _ in selection[len(sources) :]:
        if (source := app.workspace.source_for(opened)) is None:
            with_source(app, opened, lambda chosen: verify(app, selection, then, [*sources, chosen]))
            return
        sources.append(source)
    _run(app, "verify", selection, sources, then)


def is_cheap(app: StudioApp, source: Source, table: str) -> bool:
    """Whether a query on the table may run unasked."""
    sizes = [entry.estimated_rows or 0 for entry in app.workspace.tables if entry.name == table]
    return not source.billed and max(sizes, default=0) <= LARGE_TABLE


def measure_again(app: StudioApp) -> None:
    """After an edit gave a verified rule a new measure, take that one."""
    row, opened = app.main.rules.current, app.need_contract()
    source = app.workspace.source_for(opened)
    if row and row.stale and row.checked and source and is_cheap(app, source, row.rule.table):
        _run(app, "measure again", [(opened, [row.rule])], (source,))


def _run(
    app: StudioApp,
    group: str,
    selection: Selection,
    sources: Sequence[Source],
    then: Callable[[], object] | None = None,
) -> None:
    workspace = app.workspace
    options = workspace.run_options()
    runs = [
        (opened.contract, rules, source, workspace.kept_for(opened))
        for (opened, rules), source in zip(selection, sources, strict=True)
    ]

    def arrived(kept: Kept, batch: Mapping[MeasurementKey, Measurement]) -> None:
        kept.update(batch)
        app.changed_soon()

    def work(job: Job) -> list[list[Result]]:
        found = []
        with SharedSession(job, options.timeout) as shared:
            for contract, rules, source, kept in runs:
                measured: dict[MeasurementKey, Measurement] = {}
                for batch in measure_in(shared, contract, rules, source, options):
                    measured |= batch
                    app.jobs.send(job, partial(arrived, kept, batch))
                found.append(judge_all(contract, rules, measured))
        return found

    def finished(found: list[list[Result]]) -> None:
        app.changed()
        report = Report(tuple(chain(*found)))
        if group == "verify":
            _read_histories(app, zip(runs, found, strict=True), options)
        if then:
            then()
        elif len(report.results) != 1:
            clean = report.ok and not report.warnings
            if not clean:
                app.main.details.switch("results")
            advice = "" if clean else " Press `4` for the results."
            if any(result.measurement.mismatches for result in report.results):
                advice += " The tables differ from the contract: `D` updates it."
            app.say(f"{report.headline}{advice}", OUTCOME_ROLES[report.outcome])

    app.jobs.start(group, "Verifying", work, finished)


def _read_histories(app: StudioApp, runs: Iterable[tuple[Run, list[Result]]], options: Options) -> None:
    """For rules that broke or have a percentage to move, on tables that are known to be small enough to scan again."""
    sized = {entry.name for entry in app.workspace.tables if entry.estimated_rows}
    wanted: list[Run] = []
    for (contract, _, source, kept), results in runs:
        by_table: dict[str, list[Rule]] = defaultdict(list)
        for result in results:
            telling = result.outcome in (Outcome.FAIL, Outcome.WARN) or result.rule.unit == "percent"
            if telling and result.measurement.bad_rows and result.rule.table in sized:
                by_table[result.rule.table].append(result.rule)
        if len(wanted) < _MOST_HISTORIES:
            wanted += [
                (contract, found, source, kept) for name, found in by_table.items() if is_cheap(app, source, name)
            ]

    def arrived(kept: Kept, found: History) -> None:
        earlier = kept.histories.get(found.table)
        kept.histories[found.table] = earlier.joined(found) if earlier else found
        app.main.details.show()

    def work(job: Job) -> None:
        from studio.verify.history import history

        for contract, rules, source, kept in wanted[:_MOST_HISTORIES]:
            app.jobs.send(job, partial(arrived, kept, history(contract, rules, source, options, job)))

    if wanted:
        # The results stand without a history, so its failure is not reported over them.
        app.jobs.start("history", None, work, lambda _: None, lambda _: None)
