"""Profiles a table. The database does the counting, and only a small sample of rows is fetched."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.types.type_names import SqlType
from studio.drafts import name_hints
from studio.drafts.personal_data import classify_name, classify_values
from studio.drafts.profile import (
    DAY,
    HISTORY_DAYS,
    MOST_LISTED,
    POSSIBLE_STAND_INS,
    STAND_INS,
    ColumnProfile,
    DayProfile,
    TableProfile,
)
from studio.drafts.suggested_rules import double, typical_input
from studio.drafts.text_patterns import find_shape
from studio.errors import QueryFailed
from studio.sources import Session, TableInfo
from studio.sources.sql.dialect import Dialect
from studio.verification.catalog.scope import Scope
from studio.verification.execute.probes import count_all
from studio.verification.sql.predicates import breaks, key_values

_LONGEST_SAMPLED_TEXT = 200
_LONGEST_SAMPLED_JSON = 2000
_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 300_000
_MOST_NUMBERED_ROWS = 2_000_000
_PRIME = 2_000_003
_MOST_EXPRESSIONS = 1000  # PostgreSQL allows 1,664 values in a row
_MOST_GROUPS = 5000
_ARRIVAL = name_hints.vocabulary(
    "created inserted loaded ingested received recorded occurred event logged placed ordered"
)
_NOT_ARRIVAL = name_hints.LOOKS_AHEAD | name_hints.vocabulary("birth born dob birthday birthdate")
_NOT_VALUES = frozenset(STAND_INS + POSSIBLE_STAND_INS)

Build = Callable[[list[exp.Expr]], exp.Expr]


def profile_table(session: Session, table: TableInfo, notes: list[str], gaps: list[str]) -> TableProfile:
    """Raises QueryFailed if the table cannot be read at all. A column that cannot is left out, and named in `gaps`."""
    scope = Scope(session.dialect, table)
    rows, today = session.rows(scope.select(count_all(), exp.cast(exp.CurrentDate(), "date")))[0]
    profile = TableProfile(table, rows, _sample(session, scope, rows) if rows else [])
    if rows and (unread := [c.name for c in table.columns if all(c is not p.column for p in profile.columns)]):
        gaps.append(f"{table.name}: {', '.join(unread)} could not be read, so only the catalog speaks for them.")
    profile.time = _arrival_column(profile.columns)
    profile.order = profile.time or next((c for c in profile.columns[:1] if _is_serial(c)), None)
    for column in profile.columns:
        _read_sample(column, profile)
    _count_totals(session, scope, profile)
    if rows >= 20 and (empty := [column.name for column in profile.columns if not column.filled]):
        notes.append(f"{table.name}: every value of {', '.join(empty)} is null, so no rule is suggested there.")
    _count_values(session, scope, profile)
    if profile.time and profile.time.high is not None and profile.time.high > -HISTORY_DAYS * DAY:
        _count_days(session, scope, profile, profile.time, _date(today))
    return profile


def _sample(session: Session, scope: Scope, rows: int) -> list[ColumnProfile]:
    dialect, columns = scope.dialect, [column for column in scope.table.columns if column.readable]
    width = sum(_LONGEST_SAMPLED_JSON // _LONGEST_SAMPLED_TEXT if column.type.is_json else 1 for column in columns)
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)), 300)
    profiles = [ColumnProfile(column, []) for column in columns]

    def build(values: list[exp.Expr]) -> exp.Expr:
        query = scope.select(*values)
        if rows <= size:
            return query
        if table := dialect.sampled(scope.table.entry, 100 * size / rows):
            return query.from_(table, copy=False).limit(2 * size, copy=False)
        place = exp.Window(this=exp.RowNumber()).as_("studio_place")
        read = dict.fromkeys(column.name for value in values for column in value.find_all(exp.Column))
        numbered = scope.select(*map(dialect.column, read), place).limit(_MOST_NUMBERED_ROWS, copy=False)
        # Squaring modulo a prime scatters the rows. Taking every k-th would never meet two lines of one invoice.
        row = exp.column("studio_place")
        chosen = (row * row * 7919 + row) % _PRIME < _PRIME * size // min(rows, _MOST_NUMBERED_ROWS)
        return query.from_(numbered.subquery("numbered"), copy=False).where(chosen, copy=False)

    samples = _select(session, build, [_sampled(profile, dialect) for profile in profiles])
    for profile, values in zip(profiles, samples, strict=True):
        if profile.is_number or profile.is_time:
            profile.sample = [_finite(value) for value in values or ()]
        else:
            profile.sample = list(values or ())
    return [profile for profile in profiles if profile.sample]


def _sampled(profile: ColumnProfile, dialect: Dialect) -> exp.Expr:
    type_, value = profile.type, dialect.column(profile.name)
    if profile.is_time:
        return _position(value, profile, dialect)
    if profile.is_number or type_.logical == "boolean":
        return value
    if type_.is_text or type_.is_json or type_.name in ("enum", "uuid", "inet"):
        length = exp.Literal.number(_LONGEST_SAMPLED_JSON if type_.is_json else _LONGEST_SAMPLED_TEXT)
        return exp.Substring(this=dialect.text(value, type_), start=exp.Literal.number(1), length=length)
    return exp.case().when(dialect.is_null(value, type_), exp.null()).else_(exp.Literal.number(1))


def _read_sample(column: ColumnProfile, profile: TableProfile) -> None:
    column.classification = classify_name(profile.table.name, column.name, column.type.logical)
    if not column.is_text:
        return
    texts = [text for text in column.values if isinstance(text, str) and text not in _NOT_VALUES]
    if texts:
        column.classification = column.classification or classify_values(list(dict.fromkeys(texts))[:300])
        serial = len(column.tally) > 0.9 * len(column.values) and not profile.order
        counts_up = serial or (
            len(column.tally) > MOST_LISTED and profile.rises(list(map(_last_number, column.sample)))
        )
        column.shape = find_shape(column.name, texts, personal=bool(column.classification), counts_up=counts_up)


def _arrival_column(columns: list[ColumnProfile]) -> ColumnProfile | None:
    def rank(column: ColumnProfile) -> tuple[bool, ...]:
        in_use, name = column.ordered[-1] > -HISTORY_DAYS * DAY, column.name
        return not in_use, name_hints.has_word(name, name_hints.REWRITTEN), not name_hints.has_word(name, _ARRIVAL)

    possible = [
        column
        for column in columns
        if column.is_time
        and len(column.values) >= 0.98 * len(column.sample)
        and column.quantile(0.99) < DAY
        and not name_hints.has_word(column.name, _NOT_ARRIVAL)
    ]
    return min(possible, key=rank, default=None)


def _is_serial(column: ColumnProfile) -> bool:
    whole = column.is_integer and name_hints.is_identifier(column.name)
    return whole and len(column.tally) == len(column.sample)


def _is_listable(column: ColumnProfile) -> bool:
    if column.classification or not 0 < len(column.tally) <= MOST_LISTED:
        return False
    if column.is_integer:
        words = name_hints.words(column.name)
        return words[-1] in name_hints.CODES | {"code"} or words[0] in ("is", "has")
    return column.is_text and all(isinstance(text, str) and len(text) <= 60 for text in column.tally)


def _count_totals(session: Session, scope: Scope, profile: TableProfile) -> None:
    dialect = scope.dialect
    wanted: list[tuple[ColumnProfile, str, exp.Expr]] = []
    for column in profile.columns:
        column.filled = profile.rows  # `is_quantity` reads it before the nulls are counted
        value = dialect.column(column.name)
        wanted.append((column, "nulls", dialect.count_where(breaks(m.Nulls(column.field), scope))))
        if column.is_quantity:
            wanted += [(column, "low", exp.Min(this=value)), (column, "high", exp.Max(this=value.copy()))]
        elif column is profile.time:
            newest = exp.Max(this=dialect.comparable(value, column.type))
            wanted.append((column, "high", _position(newest, column, dialect)))
        elif column.is_text and column.values and not column.shape and not _is_listable(column):
            wanted.append((column, "high", exp.Max(this=dialect.length(dialect.text(value, column.type)))))
    answers = _select(session, lambda values: scope.select(*values), [each[2] for each in wanted])
    for (column, name, _), answer in zip(wanted, answers, strict=True):
        setattr(column, name, _finite(answer[0]) if answer else None)
    for column in profile.columns:
        column.filled = profile.rows - (column.nulls or 0)


def _count_values(session: Session, scope: Scope, profile: TableProfile) -> None:
    """Columns with few values share a scan, grouped by all of them at once."""
    dialect, order = scope.dialect, profile.order

    def query(group: list[ColumnProfile]) -> exp.Expr:
        keys = [key_values((column.field,), scope)[0] for column in group]
        first = _position(exp.Min(this=dialect.column(order.name)), order, dialect) if order else count_all()
        grouped = scope.select(count_all(), first, *keys).group_by(*(key.copy() for key in keys), copy=False)
        return grouped.limit(2 * _MOST_GROUPS, copy=False)

    groups = list(_sharing_a_scan([column for column in profile.columns if _is_listable(column)]))
    while groups:
        running, groups = groups, []
        for index, rows in session.side_by_side([query(group) for group in running]):
            group = running[index]
            if isinstance(rows, QueryFailed) and not rows.own_fault:
                raise rows
            if isinstance(rows, QueryFailed) or len(rows) == 2 * _MOST_GROUPS:
                groups += [[column] for column in group] if len(group) > 1 else []
                continue
            for count, first, *values in rows:
                place = _finite(first) if order else None
                for column, value in zip(group, values, strict=True):
                    if value is not None:
                        column.counts[value] = column.counts.get(value, 0) + count
                        if place is not None:
                            column.first_seen[value] = min(column.first_seen.get(value, place), place)


def _sharing_a_scan(columns: list[ColumnProfile]) -> Iterator[list[ColumnProfile]]:
    group: list[ColumnProfile] = []
    for column in columns:
        if group and math.prod(len(each.tally) + 1 for each in (*group, column)) > _MOST_GROUPS:
            yield group
            group = []
        group.append(column)
    if group:
        yield group


def _count_days(session: Session, scope: Scope, profile: TableProfile, time: ColumnProfile, today: date) -> None:
    dialect, moment, type_ = scope.dialect, scope.dialect.column(time.name), time.type
    # The day in the session's own zone, which is the one that the drafted rules will use.
    day = dialect.day(moment.copy(), type_ if type_.name == "date" else SqlType("timestamp"), "UTC")
    sparse = [column for column in profile.columns if column.nulls and column.filled]
    quantities = [column for column in profile.columns if column.has_typical_value]
    wanted = [
        count_all(),
        *(_position(edge(this=dialect.comparable(moment.copy(), type_)), time, dialect) for edge in (exp.Min, exp.Max)),
    ]
    wanted += [exp.Count(this=dialect.column(column.name)) for column in sparse]
    for column in quantities:
        counted, averaged = typical_input(dialect.column(column.name), column)
        wanted += [exp.Count(this=counted), double(exp.Avg(this=averaged))]

    def build(values: list[exp.Expr]) -> exp.Expr:
        # Written out, the two ends are not worked out again for every row.
        clock = {"date": "", "timestamp": " 00:00:00", "timestamptz": " 00:00:00+00:00"}[type_.name]
        # A day to spare at each end, since the session's days need not start at midnight in UTC.
        start, end = (dialect.literal(f"{today - timedelta(ago)}{clock}", type_) for ago in (HISTORY_DAYS + 1, -2))
        at = dialect.comparable(moment, type_)
        return scope.select(day.copy(), *values).where(at >= start, at < end).group_by(day.copy(), copy=False)

    dates, counts, firsts, lasts, *rest = _select(session, build, [day.copy(), *wanted], keyed=True)
    if not (dates and counts and firsts and lasts):
        return
    days = [
        DayProfile(rows, float(first), float(last)) for rows, first, last in zip(counts, firsts, lasts, strict=True)
    ]
    ages = ((today - _date(when)).days for when in dates)
    profile.days = {ago: each for ago, each in zip(ages, days, strict=True) if 0 <= ago <= HISTORY_DAYS}
    answers: Iterator[Sequence[Any]] = (answer or () for answer in rest)
    for column in sparse:
        for each, filled in zip(days, next(answers), strict=False):
            each.nulls[column.name] = each.rows - filled
    for column in quantities:
        for each, count, average in zip(days, next(answers), next(answers), strict=False):
            if (finite := _finite(average)) is not None:
                each.averages[column.name] = count, finite


def _select(
    session: Session, build: Build, values: Sequence[exp.Expr], keyed: bool = False
) -> list[Sequence[Any] | None]:
    """The column of answers for each expression, or None for one that the database refuses.

    With `keyed`, `build` selects a key first. It keeps the answers of several statements in step.
    """
    if not values:
        return []
    if len(values) <= _MOST_EXPRESSIONS:
        try:
            rows = session.rows(build(list(values)))
            rows = [row[1:] for row in sorted(rows, key=lambda row: str(row[0]))] if keyed else rows
            return list(zip(*rows, strict=True)) if rows else [()] * len(values)
        except QueryFailed as failure:
            if not failure.own_fault:
                raise
            if len(values) == 1:
                return [None]
    middle = len(values) // 2
    return _select(session, build, values[:middle], keyed) + _select(session, build, values[middle:], keyed)


def _position(value: exp.Expr, column: ColumnProfile, dialect: Dialect) -> exp.Expr:
    if not column.is_time:
        return value
    return exp.Neg(this=exp.paren(dialect.seconds_since(dialect.instant(value, column.type, "UTC")), copy=False))


def _finite(value: Any) -> Any:
    """None for NaN, infinity, a number too large to do sums with, and text in a loosely typed column."""
    if type(value) is Decimal:
        value = float(value)
    return value if isinstance(value, (int, float)) and -1e100 < value < 1e100 else None


def _date(value: Any) -> date:
    return date.fromisoformat(str(value)[:10])


def _last_number(text: Any) -> int | None:
    found = re.search(r"[0-9]{1,18}$", text[-18:]) if isinstance(text, str) else None
    return int(found[0]) if found else None
