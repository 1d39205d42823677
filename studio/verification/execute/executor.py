"""Running statements, and splitting one that fails so that the error stays with its own rule."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from studio.contract import measures as m
from studio.errors import QueryFailed
from studio.sources import Session
from studio.sources.source import Locked, Row, TimedOut
from studio.verification.execute.planner import Statement
from studio.verification.execute.probes import LARGE, Probe
from studio.verification.execute.scoped_values import worst_groups

Answer = list[Row] | QueryFailed
Trip = tuple[Statement, ...]  # sent together
_MOST_IN_A_TRIP = 40


class PartialRows(list[Row]):
    """An answer that rests on only some of the rows."""

    def __init__(self, rows: list[Row], warning: str) -> None:
        super().__init__(rows)
        self.warning = warning


def run_statements(session: Session, statements: Sequence[Statement]) -> Iterator[list[tuple[Probe, Answer]]]:
    """Each probe's rows or failure, a round trip's worth at a time."""
    queue = deque(_trips(session, statements))

    def sql(trip: Trip) -> str:
        if len(trip) > 1:
            return session.dialect.bundle([statement.sql for statement in trip])
        return session.dialect.bounded(trip[0].sql) if trip[0].is_free_form else trip[0].sql

    for trip, answer in session.drain(queue, sql, lambda trip: trip[0].most_rows):
        first = trip[0]
        hidden = session.hidden_rows.get(sql(trip)) if session.hidden_rows else None
        if hidden and len(trip) > 1:
            # Each statement must say for itself whether rows were hidden from it.
            queue.extendleft((statement,) for statement in reversed(trip))
        elif first.riders and (hidden or isinstance(answer, QueryFailed) or not answer):
            # With no group, no row brings the riders' values.
            queue.extendleft((part,) for part in reversed(first.apart()))
        elif hidden and hidden.none_show:
            yield [(each, QueryFailed(str(hidden))) for each in first.probes]
        elif not isinstance(answer, QueryFailed):
            rows = [session.dialect.unbundle(value) for value in answer[0]] if len(trip) > 1 else answer
            if first.probes[0].grouping:
                answers = list(zip(first.probes, worst_groups(first.probes, answer), strict=True))
                if width := sum(len(each.aggregates) for each in first.riders):
                    answers = _values((first.only(first.riders),), [answer[0][-width:]]) + answers
            else:
                answers = [(first.probes[0], answer)] if first.is_free_form else _values(trip, rows)
            yield [(each, PartialRows(own, str(hidden)) if hidden else own) for each, own in answers]
        elif len(trip) > 1:
            queue.extendleft((statement,) for statement in reversed(trip))
        elif parts := _parts(first, answer):
            queue.extendleft((part,) for part in reversed(parts))
        else:
            doomed = _give_up_table(first, queue) if _blames_table(first, answer) else []
            yield [(each, answer) for statement in (first, *doomed) for each in statement.all_probes]


def _trips(session: Session, statements: Sequence[Statement]) -> list[Trip]:
    """Statements on small tables travel together, since the way there and back takes longer than they do."""
    bundled = [each for each in statements if _is_quick(each)] if session.dialect.BUNDLES else []
    size = max(min(_MOST_IN_A_TRIP, -(-len(bundled) // session.parallelism)), 4)
    quick = set(bundled)
    return [tuple(bundled[start : start + size]) for start in range(0, len(bundled), size)] + [
        (statement,) for statement in statements if statement not in quick
    ]


def _is_quick(statement: Statement) -> bool:
    entry, first = statement.scope.table.entry, statement.probes[0]
    # Any SQL beyond a count may give text or a date, which a bundle would not bring back as such.
    counts = all((each.is_count and not each.grouping) or not each.is_written for each in statement.probes)
    small = entry.size_in_rows is not None and entry.size_in_rows < LARGE
    return small and counts and (first.shares_scan or not first.is_written)


def _values(trip: Trip, rows: Sequence[Row]) -> list[tuple[Probe, list[Row]]]:
    values = iter([value for row in rows for value in row])
    probes = (each for statement in trip for each in statement.probes)
    return [(each, [tuple(next(values) for _ in each.aggregates)]) for each in probes]


def _parts(statement: Statement, failure: QueryFailed) -> list[Statement]:
    """Smaller statements, of which some may succeed."""
    probes = statement.probes
    if len(probes) == 1:
        has_other_form = failure.own_fault and probes[0].filtered and not statement.is_filtered
        return [replace(statement, is_filtered=True)] if has_other_form else []
    if failure.own_fault:
        # If even the rows cannot be counted, the halves need not be tried.
        if isinstance(probes[0].measure, m.RowCount):
            return [statement.only(probes[:1]), statement.only(probes[1:])]
        return statement.halves()
    written = [each for each in probes if each.is_written]
    if isinstance(failure, TimedOut) and written:
        groups = [[each for each in probes if not each.is_written], *([each] for each in written)]
        return [statement.only(group) for group in groups if group]
    return []


def _blames_table(statement: Statement, failure: QueryFailed) -> bool:
    """Whether all else that is waiting to read the table would fail in the same way."""
    first = statement.probes[0]
    if isinstance(failure, Locked):
        return first.shares_scan
    return failure.own_fault and len(statement.probes) == 1 and isinstance(first.measure, m.RowCount)


def _give_up_table(failed: Statement, queue: deque[Trip]) -> list[Statement]:
    doomed = [trip for trip in queue if len(trip) == 1 and trip[0].scope is failed.scope and not trip[0].is_free_form]
    for trip in doomed:
        queue.remove(trip)
    return [statement for (statement,) in doomed]
