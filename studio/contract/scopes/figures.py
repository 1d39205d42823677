"""The aggregates that a scoped rule is made of: a count of bad rows, a share, an average, an age and so on."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.sql_words import Words, fill, first_match, joined, match, unbracketed
from studio.engines import Engine, engine_named

_BAD_ROWS = (
    "COUNT(CASE WHEN @{bad} THEN 1 END)",
    "COUNT(*) FILTER (WHERE @{bad})",
    "COUNT_IF(@{bad})",
    "COUNTIF(@{bad})",
    "SUM(CASE WHEN @{bad} THEN 1 ELSE 0 END)",
)
_NULLS = "COUNT(*) - COUNT(@{column:name})"
_REPEATS = "COUNT(@{value}) - COUNT(DISTINCT @{value})"
_SHARE = "AVG(CASE WHEN @{bad} THEN @{hundred:number} ELSE @{zero:number} END)"
_AS_SHARE = ("@{hundred:number} * @{count} / NULLIF(COUNT(*), 0)", "@{hundred:number} * @{count} / COUNT(*)")
_HUNDREDS = ("100.0", "100e0")
OR_ZERO = "COALESCE(@{figure}, 0)"


class Kind(Enum):
    BAD_ROWS = auto()
    REPEATS = auto()
    ROWS = auto()
    STATISTIC = auto()
    AGE = auto()
    QUERY = auto()  # a whole query, which is no single aggregate


class Figure(NamedTuple):
    kind: Kind
    sql: str  # as written; for the share of a count, the count
    unit: str = ""  # `rows` or `percent` of a count, or a unit of time
    argument: str = ""  # the condition of bad rows, or what is counted, summed or aged
    function: str = ""  # of a statistic or an age: AVG, SUM, MIN, MAX, or a quantile such as 0.95
    on_no_rows: int | None = 0
    timezone: str | None = None  # that an age gives its column
    leaves_out_future: bool = False


def bad_rows_sql(condition: str, unit: str, engine: Engine) -> str:
    share = fill(OR_ZERO, figure=fill(_SHARE, bad=condition, hundred=engine.hundred, zero=0))
    return share if unit == "percent" else fill(_BAD_ROWS[0], bad=condition)


def repeats_sql(value: str, unit: str, engine: Engine) -> str:
    repeats = fill(_REPEATS, value=value)
    share = fill(OR_ZERO, figure=fill(_AS_SHARE[0], hundred=engine.hundred, count=f"({repeats})"))
    return share if unit == "percent" else repeats


def age_sql(age: m.Age, unit: str, has_zone: bool, engine: Engine) -> str:
    zoned = age.timezone != "UTC" and not has_zone and "EPOCH" in engine.seconds_old
    template = next(each for each, edge, _ in _ages(engine, zoned) if edge == age.edge)
    return fill(template, column="{property}", zone=engine.text_literal(age.timezone), seconds=SECONDS[unit])


def read_figure(words: Words, dialect: str | None) -> Figure | None:
    engine, words = engine_named(dialect), unbracketed(words)
    if found := match(OR_ZERO, words, dialect):
        inner = read_figure(found["figure"], dialect)
        if inner is None or inner.kind is Kind.AGE:
            return None
        return inner._replace(on_no_rows=0, sql=joined(words) if inner.kind is Kind.STATISTIC else inner.sql)
    if (found := match(_SHARE, words, dialect)) and _is_hundred(found) and found["zero"][0].key in ("0", "0.0"):
        return Figure(Kind.BAD_ROWS, joined(words), "percent", joined(found["bad"]), on_no_rows=None)
    if (found := first_match(_AS_SHARE, words, dialect)) and _is_hundred(found):
        # Without brackets, only the first term of a difference would be multiplied.
        count = _count(bare := unbracketed(found["count"]), dialect)
        if count and (bare != found["count"] or first_match(_BAD_ROWS, bare, dialect)):
            return count._replace(unit="percent", on_no_rows=None)
    if first_match(("COUNT(*)", "COUNT(1)"), words, dialect) is not None:
        return Figure(Kind.ROWS, joined(words), "rows")
    return _count(words, dialect) or _statistic(words, engine) or _age(words, engine)


def _is_hundred(found: dict[str, Words]) -> bool:
    """A plain 100 would make it a division of whole numbers on some engines."""
    return found["hundred"][0].key in _HUNDREDS


def _count(words: Words, dialect: str | None) -> Figure | None:
    if found := first_match(_BAD_ROWS, words, dialect):
        on_no_rows = 0 if words[0].key == "count" else None
        return Figure(Kind.BAD_ROWS, joined(words), "rows", joined(found["bad"]), on_no_rows=on_no_rows)
    if found := match(_NULLS, words, dialect):
        return Figure(Kind.BAD_ROWS, joined(words), "rows", f"{joined(found['column'])} IS NULL")
    if found := match(_REPEATS, words, dialect):
        return Figure(Kind.REPEATS, joined(words), "rows", joined(found["value"]))
    return None


def _statistic(words: Words, engine: Engine) -> Figure | None:
    for function in ("AVG", "SUM", "MIN", "MAX"):
        # The least of an expression could be text of any length.
        found = match(f"{function}(@{{value{':name' * function.startswith('M')}}})", words, engine.name)
        if found and found["value"][0].key not in ("distinct", "all"):
            return Figure(Kind.STATISTIC, joined(words), "", joined(found["value"]), function, None)
    template = engine.quantile and engine.quantile.format("@{value}", "@{share:number}")
    if template and (found := match(template, words, engine.name)):
        return Figure(Kind.STATISTIC, joined(words), "", joined(found["value"]), found["share"][0].key, None)
    return None


def _age(words: Words, engine: Engine) -> Figure | None:
    for template, edge, guarded in (*_ages(engine, False), *_ages(engine, True)):
        if found := match(template, words, engine.name):
            unit = next((unit for unit, seconds in SECONDS.items() if str(seconds) == found["seconds"][0].key), None)
            zone = found["zone"][0].value if "zone" in found else None
            function, column = "MAX" if edge == "newest" else "MIN", joined(found["column"])
            if unit and re.fullmatch(r"[\w/+-]*", zone or ""):
                return Figure(Kind.AGE, joined(words), unit, column, function, None, zone, guarded)
    return None


def _ages(engine: Engine, zoned: bool) -> Iterator[tuple[str, str, bool]]:
    """Templates, each with the edge that it ages and whether it leaves out the future. Those to write come first."""
    value = "CAST(@{column:name} AS TIMESTAMP) AT TIME ZONE @{zone:text}" if zoned else "@{column:name}"
    value = engine.as_moment.format(value)
    past = f"MAX(CASE WHEN {value} <= {engine.seconds_ahead.format(m.CLOCK_SKEW)} THEN {value} END)"
    for moment, edge in ((past, "newest"), (f"MIN({value})", "oldest"), (f"MAX({value})", "newest")):
        yield f"{engine.seconds_old.format(moment)} / @{{seconds:number}}", edge, moment is past
