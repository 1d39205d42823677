"""Suggests rules that compare a column with the clock, or with another column of its row."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from sqlglot import exp

from studio.drafts import name_hints
from studio.drafts.profile import DAY, ColumnProfile, TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, are, confidence_from, own_column, propose
from studio.drafts.suggestion import SqlKind

_MOST_TIMES = 12
_MOST_STATUSES = 12
_FEWEST_ON_A_SIDE = 15


def nothing_in_the_future(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    for column in profile.columns:
        if not column.is_time or len(column.values) < 20 or name_hints.has_word(column.name, name_hints.LOOKS_AHEAD):
            continue
        if column.quantile(0.98) < DAY and not _runs_ahead(column, profile):
            # Where the rows are written, it may be tomorrow already.
            ahead = subject.dialect.since(own_column(), column.type, -2)
            query = subject.count_of(ahead, column.field)
            rule = subject.rule(query, SqlKind.NOT_FUTURE, "Is not in the future.", stated_dimension="accuracy")
            reason = f"None of {column.filled:,} values is in the future."
            yield propose(rule, "data", confidence_from(column.filled), reason, are("in the future"))


def _runs_ahead(column: ColumnProfile, profile: TableProfile) -> bool:
    """Whether the newest rows hold planned times, as a delivery date does. They are few in a long history."""
    arrivals = profile.time.sample if profile.time and profile.time is not column else ()
    pairs = sorted(pair for pair in zip(arrivals, column.sample, strict=False) if None not in pair)
    return sum(value > 3600 for _, value in pairs[-10:]) >= 2


def dates_in_order(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    times = [column for column in profile.columns if column.is_time and column.values][:_MOST_TIMES]
    ordered = [(early, late) for early, late in permutations(times, 2) if _precedes(early, late)]
    for early, late in ordered:
        if any((early, via) in ordered and (via, late) in ordered and not via.nulls for via in times):
            continue
        reversed_ = exp.LT(
            this=subject.dialect.comparable(own_column(), late.type),
            expression=subject.dialect.comparable(subject.dialect.column(early.name), early.type),
        )
        query, promise = subject.count_of(reversed_, late.field), f"Is not before {early.name}."
        rule = subject.rule(query, f"after_{early.name}", promise, stated_dimension="consistency")
        rows = min(early.filled, late.filled)
        reason = f"It is never before {early.name}."
        yield propose(rule, "relation", confidence_from(rows), reason, are(f"before {early.name}"))


def _precedes(early: ColumnProfile, late: ColumnProfile) -> bool:
    gaps = [b - a for a, b in zip(early.sample, late.sample, strict=False) if a is not None and b is not None]
    # Dates that are years apart, as a birth and an order are, need no rule.
    if len(gaps) < 30 or early.ordered[-1] < late.ordered[0] - 365 * DAY:
        return False
    return sum(gap < 0 for gap in gaps) <= 0.02 * len(gaps) < sum(gap > 0 for gap in gaps)


def filled_by_status(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    for column, status, values in status_links(profile):
        theirs = subject.dialect.column(status.name)
        if status.type.logical == "boolean":
            chosen: exp.Expr = theirs.eq(exp.Boolean(this=bool(values[0])))
            others: exp.Expr = theirs.eq(exp.Boolean(this=not values[0]))
            shown = str(bool(values[0])).lower()
        else:
            chosen = theirs.isin(*values) if len(values) > 1 else theirs.eq(values[0])
            others = exp.not_(exp.paren(chosen)) if len(values) > 1 else theirs.neq(values[0])
            shown = " or ".join(map(str, values))
        if status.nulls:
            others = exp.or_(others, theirs.is_(exp.null()))
        lacking = exp.and_(chosen, own_column().is_(exp.null()))
        stray = exp.and_(others, own_column().is_(exp.Not(this=exp.null())))
        query = subject.count_of(exp.or_(lacking, stray), column.field)
        filled = f"filled exactly when {status.name} is {shown}"
        rule = subject.rule(query, f"by_{status.name}", f"Is {filled}.", stated_dimension="consistency")
        fault = f"breaks the rule that it is {filled}", f"break the rule that it is {filled}"
        confidence = confidence_from(min(column.filled, column.nulls or 0) * 3)
        yield propose(rule, "relation", confidence, f"It is {filled}.", fault)


def status_links(profile: TableProfile) -> Iterator[tuple[ColumnProfile, ColumnProfile, list[Any]]]:
    """Each column that is filled for just some values of another, with that column and those values."""
    sparse = [c for c in profile.columns if _FEWEST_ON_A_SIDE <= len(c.values) <= len(c.sample) - _FEWEST_ON_A_SIDE]
    statuses = [(column, _rows_by_value(column.sample)) for column in profile.columns if sparse and _is_status(column)]
    for column in sparse:
        filled = _rows_by_value([value is not None for value in column.sample])[True]
        for status, rows in statuses:
            sides = {value: ((its & filled).bit_count(), (its & ~filled).bit_count()) for value, its in rows.items()}
            values = sorted(value for value, (with_, without) in sides.items() if with_ > without)
            misses, smaller = sum(map(min, sides.values())), min(map(sum, zip(*sides.values(), strict=True)))
            misses += (filled & ~sum(rows.values())).bit_count()  # filled, and with no status at all
            if (
                smaller >= _FEWEST_ON_A_SIDE
                and 0 < len(values) < len(rows)
                and misses <= min(0.02 * len(column.sample), 0.1 * smaller)
            ):
                yield column, status, values
                break


def _is_status(column: ColumnProfile) -> bool:
    kind = column.type
    listed = bool(column.counts) or kind.logical == "boolean" or kind.name == "enum"
    alike = len(set(map(type, column.tally))) == 1
    # With few rows to a value, any column can be split to match any other.
    most = min(_MOST_STATUSES, len(column.values) / _FEWEST_ON_A_SIDE)
    return listed and alike and not column.classification and 1 < len(column.tally) <= most


def _rows_by_value(sample: list[Any]) -> dict[Any, int]:
    """Sets of rows as bits, so that wide tables can try every pair of columns."""
    rows: dict[Any, int] = defaultdict(int)
    for place, value in enumerate(sample):
        if value is not None:
            rows[value] |= 1 << place
    return rows
