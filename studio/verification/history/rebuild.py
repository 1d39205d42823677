"""Reading a table's history: known shapes share about one scan, and other SQL is replayed on request."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.read.resolved_rules import resolved_contract, resolved_rule
from studio.contract.time_columns import DATED, time_columns
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import zone_named
from studio.errors import Cancelled, StudioError
from studio.sources import Job, Session, Source, TableInfo
from studio.verification.catalog.tables import find_scopes
from studio.verification.execute.measurer import measure_rules, without_variables
from studio.verification.execute.probes import LARGE, count_all
from studio.verification.history.cells import ByGroup, Tally, TooManyGroups, tally
from studio.verification.history.days import TableDays
from studio.verification.history.record import History, Period
from studio.verification.history.replay import replayed
from studio.verification.history.tracks import Track, track
from studio.verification.measurement import Measurement, MeasurementKey, gathered
from studio.verification.options import Options
from studio.verification.sql.times import database_time

Known = Mapping[MeasurementKey, Measurement]
_USUAL = Period()
_PART_HOURS = {
    3.5: "Asia/Tehran",
    4.5: "Asia/Kabul",
    5.5: "Asia/Kolkata",
    5.75: "Asia/Kathmandu",
    6.5: "Asia/Yangon",
    9.5: "Australia/Darwin",
}


def history(
    contract: Contract,
    rules: Sequence[Rule],
    source: Source,
    options: Options,
    job: Job | None = None,
    column: str | None = None,
    *,
    period: Period = _USUAL,
    replay: bool | None = False,
) -> History:
    with options.session(contract, source, job) as session:
        return session.consistently(
            lambda: read_history(session, contract, rules, options, column, period=period, replay=replay)
        )


def read_history(
    session: Session,
    contract: Contract,
    rules: Sequence[Rule],
    options: Options,
    column: str | None = None,
    known: Known | None = None,
    *,
    period: Period = _USUAL,
    replay: bool | None = False,
) -> History:
    """For rules of one table, all of it. `column` is guessed when it is None, and `replay` is on if the table is small.

    `known` holds measurements of the same state: where the whole table has no bad row, no day needs counting.
    """
    name, options = rules[0].table, replace(options, where=None, metadata_only=False)
    resolved = resolved_contract(contract, options.variables)
    pairs = [(rule, resolved_rule(rule, options.variables)) for rule in rules]
    if (scope := find_scopes(session, resolved, [rule for _, rule in pairs], options).get(name)) is None:
        raise StudioError(f"The database has no table `{name}`.")
    choices = _time_columns(resolved, name, scope.table)
    if column is not None and column not in choices:
        raise StudioError(
            f"`{column}` is not a date or timestamp column of {name}. It has: {', '.join(choices) or 'none'}."
        )
    if not choices:
        return History(contract, name)
    session.job.progress(f"Rebuilding the history of {name}")
    column, zone = column or choices[0], day_zone(session)
    stated = table.column(column) if (table := resolved.table(name)) else None
    days = period.dates(database_time(session).astimezone(zone_named(zone)).date())
    cut = TableDays(
        session, scope, m.Field(column), text_of(stated.options, "defaultTimezone") if stated else None, zone, days
    )

    is_small = scope.table.entry.size_in_rows is not None and scope.table.entry.size_in_rows < LARGE
    if known is None and not is_small:
        # A run has quicker ways than a count by day to show that most rules are never broken.
        known = gathered(measure_rules(session, contract, [r for r in rules if r.measure.counts_rows], options))
    clean = {
        now.measured for was, now in pairs if (seen := (known or {}).get(MeasurementKey.of(was))) and seen.bad_rows == 0
    }
    wanted = [rule.measured for _, rule in pairs if rule.measure.has_threshold or isinstance(rule.measure, m.Due)]
    measured, errors, waiting = _measure_days(cut, wanted, clean, is_small if replay is None else replay)
    errors |= {rule.measured: rule.measure.reason for _, rule in pairs if isinstance(rule.measure, m.Broken)}
    for was, now in (pair for pair in pairs if pair[0] is not pair[1]):
        judged_by = now if isinstance(was.measure, m.UnresolvedAge) else None
        if now.measured in measured:
            measured[was.measured] = tuple(replace(seen, resolved=judged_by) for seen in measured[now.measured])
        elif now.measured in errors:
            errors[was.measured] = errors[now.measured]
        else:
            waiting |= {was.measured} if now.measured in waiting else set()
    return History(contract, name, column, choices, zone, days, measured, errors, frozenset(waiting))


def day_zone(session: Session) -> str:
    """The zone in which SQL's CURRENT_DATE turns, by a name that Python knows."""
    with suppress(StudioError):
        return str(zone_named(session.timezone)).replace("Etc/UTC", "UTC")
    # Engines disagree on the sign of a written offset, so the server's clock is asked.
    dialect = session.dialect
    behind = dialect.seconds_since(dialect.instant(exp.CurrentTimestamp(), SqlType("timestamp"), "UTC"))
    hours = -round(float(session.rows(exp.select(behind))[0][0]) / 900) / 4
    if hours % 1 and hours not in _PART_HOURS:
        raise StudioError(f"The database's zone, {session.timezone}, has no name. Give one with --timezone.")
    return _PART_HOURS.get(hours, f"Etc/GMT{-hours:+.0f}") if hours else "UTC"


def _measure_days(
    table: TableDays, measures: Sequence[m.Measure], clean: set[m.Measure], replay: bool
) -> tuple[dict[m.Measure, tuple[Measurement, ...]], dict[m.Measure, str], set[m.Measure]]:
    """Each measure's days, or its error, or else it waits to be replayed."""
    tracks: dict[m.Measure, Track] = {}
    failures: dict[m.Measure, StudioError] = {}
    waiting: list[m.Measure] = []
    for measure in dict.fromkeys([m.RowCount(), *measures]):
        try:
            if followed := track(measure, table, measure in clean):
                tracks[measure] = followed
            else:
                waiting.append(measure)
        except StudioError as error:
            failures[measure] = error
    all_rows, vet = Tally(count_all()), any(isinstance(measure, m.Query) for measure in tracks)
    found = tally(table, [all_rows, *(each for followed in tracks.values() for each in followed.tallies)], vet)
    if isinstance(counted := found[all_rows], StudioError):
        return {}, dict.fromkeys((m.RowCount(), *measures), str(counted)), set()
    rows = [int(count or 0) for count in counted.get((), [0] * len(table.days))]
    by_day: dict[m.Measure, Sequence[Measurement]] = {}
    for measure, followed in tracks.items():
        figures = [found[each] for each in followed.tallies]
        tallied: list[ByGroup] = [each for each in figures if not isinstance(each, StudioError)]
        if len(tallied) == len(figures):
            by_day[measure] = [followed.measured(day, count, tallied) for day, count in enumerate(rows)]
        elif any(isinstance(each, TooManyGroups) for each in figures):
            waiting.append(measure)
        else:
            failures[measure] = next(each for each in figures if isinstance(each, StudioError))
    for measure in waiting if replay else ():
        try:
            assert isinstance(measure, m.Query)
            by_day[measure] = replayed(measure, table)
        except Cancelled:
            raise
        except StudioError as error:
            failures[measure] = error
    measured = {
        measure: tuple(replace(seen, rows=count) for seen, count in zip(days, rows, strict=True))
        for measure, days in by_day.items()
    }
    errors = {
        measure: without_variables(str(error), measure, table.scope.variables) for measure, error in failures.items()
    }
    return measured, errors, set() if replay else set(waiting)


def _time_columns(contract: Contract, name: str, actual: TableInfo) -> tuple[str, ...]:
    stated = {each.casefold() for each in time_columns(contract, name)}
    dated = (c for c in actual.columns if c.type.logical in DATED or (c.type.is_text and c.name.casefold() in stated))
    return time_columns(contract, name, {column.name: column.nullable for column in dated if column.readable})
