"""Measuring rules in the background, into the workspace's caches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from studio.contract import Contract, Rule
from studio.errors import StudioError
from studio.sources import Job, Source
from studio.sources.shared_session import SharedSession
from studio.verification import Measurement, MeasurementKey, Outcome, Result
from studio.verification.history.record import History
from studio.verification.run import judge_all, measure_in
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.open_contract import OpenContract
from studio.workspace.workspace import Workspace

_MOST_HISTORIES = 10


class RunRequest(NamedTuple):
    opened: OpenContract
    rules: Sequence[Rule]
    source: Source


def start_runs(
    workspace: Workspace,
    group: str,
    title: str | None,
    runs: Sequence[RunRequest],
    done: Callable[[list[list[Result]]], object],
    failed: Callable[[StudioError], object] | None = None,
) -> None:
    """Measurements reach the caches as they arrive. `done` gets the results of each run."""
    options, jobs = workspace.run_options(), workspace.jobs
    # The user may go on editing, so the worker gets the state of this moment.
    states = [(run.opened.contract, run.opened.revision, workspace.cache_for(run.opened)) for run in runs]

    def work(job: Job) -> list[list[Result]]:
        found = []
        with SharedSession(job, options.timeout) as shared:
            for run, (contract, revision, cache) in zip(runs, states, strict=True):
                _ = revision.problems  # results are shown with whether the contract is valid
                measured: dict[MeasurementKey, Measurement] = {}
                for batch in measure_in(shared, contract, run.rules, run.source, options):
                    measured |= batch
                    jobs.send(job, partial(cache.update, batch))
                found.append(judge_all(contract, run.rules, measured))
        return found

    jobs.start(group, title, work, done, failed)


def measure_stale_rule(workspace: Workspace) -> None:
    """Measure the selected rule again if an edit made its result stale and the query is cheap."""
    row, opened = workspace.selection.row, workspace.selection.need_contract()
    source = workspace.source_for(opened)
    if row and row.stale and row.checked and source and not workspace.reason_to_ask(opened, row.rule.table):
        start_runs(workspace, "stale rule", "Verifying", [RunRequest(opened, [row.rule], source)], lambda _: None)


def read_history(workspace: Workspace, run: RunRequest, column: str | None) -> None:
    """Of the run's rules, whatever it takes. The table's other rules come too, where they share the scan."""
    contract, options, cache = run.opened.contract, workspace.run_options(), workspace.cache_for(run.opened)
    table = run.rules[0].table
    column = column or cache.time_column(table)
    rules = [*run.rules, *(rule for rule in contract.rules if rule.table == table)]

    def work(job: Job) -> None:
        found = _history(contract, rules, run.source, options, job, column)
        if waiting := [rule for rule in run.rules if rule.measured in found.to_replay]:
            found = found.joined(_history(contract, waiting, run.source, options, job, column, replay=True))
        workspace.jobs.send(job, partial(cache.add_history, found))

    workspace.jobs.start("history", "Reading the history", work, lambda _: None)


def _history(*arguments: Any, replay: bool = False) -> History:
    from studio.verification.history.rebuild import history  # loads sqlglot

    return history(*arguments, replay=replay)


def read_histories(workspace: Workspace, runs: Sequence[RunRequest], found: Sequence[list[Result]]) -> None:
    """Read daily histories for broken rules and percentage rules, on tables that are known to be small."""
    options = workspace.run_options()
    wanted: list[tuple[Contract, list[Rule], Source, MeasurementCache]] = []
    for (opened, _, source), results in zip(runs, found, strict=True):
        by_table: dict[str, list[Rule]] = defaultdict(list)
        for result in results:
            telling = result.outcome in (Outcome.FAIL, Outcome.WARN) or result.rule.unit == "percent"
            if telling and (result.measurement.bad_rows or result.measurement.in_scope is not None):
                by_table[result.rule.table].append(result.rule)
        for name, rules in by_table.items():
            if len(wanted) < _MOST_HISTORIES and not workspace.reason_to_ask(opened, name):
                wanted.append((opened.contract, rules, source, workspace.cache_for(opened)))

    def work(job: Job) -> None:
        for contract, rules, source, cache in wanted:
            found = _history(contract, rules, source, options, job, cache.time_column(rules[0].table))
            workspace.jobs.send(job, partial(cache.add_history, found))

    if wanted:
        # A history is optional, so its error must not replace the run's summary.
        workspace.jobs.start("history", None, work, lambda _: None, lambda _: None)
