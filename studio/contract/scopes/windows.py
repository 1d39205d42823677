"""A window of time as a SQL condition, in each engine's spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from studio.contract.scopes.scope import Window
from studio.contract.sql_names import sql_name
from studio.contract.sql_words import Words, all_of, first_match, keys, split, sql_words, unbracketed
from studio.engines import Engine, engine_named

_NOW = ("CURRENT_TIMESTAMP", "NOW()", "CURRENT_TIMESTAMP()")
_TODAY = ("CURRENT_DATE", "CURRENT_DATE()", "CURDATE()")
_INTERVALS = (
    "INTERVAL '{{}}' {0}",
    "INTERVAL {{}} {0}",
    "INTERVAL {{}} {0}S",
    "INTERVAL '{{}} {0}'",
    "INTERVAL '{{}} {0}s'",
)
_DAY_OF = ("CAST(@{column:name} AS DATE)", "DATE(@{column:name})", "@{column:name}::date")
_CLOCK = re.compile(
    r"current_?(date|time|timestamp|datetime)|localtime(stamp)?|now|today|sysdate|curdate|curtime|get(utc)?date|age"
    r"|sys(utc)?datetime(offset)?|utc_(date|timestamp)|(clock|statement|transaction|unix)_timestamp|unixepoch"
    r"|'(now|today|yesterday|tomorrow)'"
)
_ALSO_NAMES = ("now", "today", "age")


class _Edge(NamedTuple):
    """One side of a window."""

    column: str
    sign: str
    ago: int
    unit: str | None  # None for this moment


def window_sql(window: Window, dialect: str | None) -> str:
    if window.sql:
        return window.sql
    engine, name = engine_named(dialect), sql_name(window.column, dialect)
    if window.unit == "day":
        column, start, end = engine.as_day.format(name), engine.days_ago, engine.today
    else:
        column, start, end = engine.as_moment.format(name), engine.hours_ago, engine.now
    since = f"{column} >= {start.format(window.length) if window.length else end}"
    return f"{since} AND {column} < {end}" if window.has_end else since


def reads_clock(words: Words) -> bool:
    following = [*(word.key for word in words[1:]), ""]
    return any(
        _CLOCK.fullmatch(word.key.lower()) and (after == "(" or word.key not in _ALSO_NAMES)
        for word, after in zip(words, following, strict=False)
    )


def take_window(conditions: list[Words], dialect: str | None) -> tuple[Window | None, list[Words]]:
    """The window that some of the conditions make, and the others."""
    edges = {index: edge for index, each in enumerate(conditions) if (edge := _edge(each, dialect))}
    for index, (column, sign, ago, unit) in edges.items():
        if unit is None or sign not in (">=", ">", "=") or (sign == "=" and (ago, unit) != (1, "day")):
            continue
        wanted = _Edge(column, "<", 0, "day" if unit == "day" else None)
        ends = [at for at, edge in edges.items() if edge == wanted and ago and sign != "="][:1]
        own = [index, *ends]
        sql = all_of(conditions[at] for at in own)
        window = Window(column, ago, "hour" if unit == "hour" else "day", bool(ends) or sign == "=", sign != ">", sql)
        # Days that are counted back from this moment end neither at midnight nor with yesterday.
        if unit != "rolling day" or not ends:
            return window, [each for at, each in enumerate(conditions) if at not in own]
    return None, conditions


def _edge(condition: Words, dialect: str | None) -> _Edge | None:
    if not reads_clock(condition):
        return None
    engine = engine_named(dialect)
    for sign in (">=", ">", "<", "="):
        if len(sides := split(condition, sign)) != 2 or (clock := _clock(unbracketed(sides[1]), engine)) is None:
            continue
        as_day = first_match([*_DAY_OF, *_wrapped(engine.as_day)], sides[0], dialect)
        as_is = first_match(["@{column:name}", *_wrapped(engine.as_moment)], sides[0], dialect)
        # A timestamp equals a day only at its midnight, and a day is after another only from its end.
        found = (as_day if clock[1] == "day" and sign != ">" else None) or (as_is if sign != "=" else None)
        return _Edge(found["column"][0].value, sign, *clock) if found else None
    return None


def _wrapped(template: str) -> list[str]:
    return [] if template == "{}" else [template.format("@{column:name}")]


def _clock(words: Words, engine: Engine) -> tuple[int, str | None] | None:
    """How far back a time is, and in what unit."""
    written = [key.lower() for key in keys(words)]
    ago = int(number[0]) if (number := re.search("[0-9]{1,6}", " ".join(written))) else 0
    for template, unit in _spellings(engine):
        spelled = sql_words(template.format(ago), engine.name)
        if spelled and written == [key.lower() for key in keys(spelled)]:
            return ago, unit
    return None


def _spellings(engine: Engine) -> Iterator[tuple[str, str | None]]:
    yield from ((engine.days_ago, "day"), (engine.today, "day"), (engine.hours_ago, "hour"), (engine.now, None))
    if not engine.name:
        # Elsewhere, such as on MySQL, this takes 1 from the number 20260301.
        yield "CURRENT_DATE - {}", "day"
    yield from ((each, "day") for each in _TODAY)
    yield from ((each, None) for each in _NOW)
    for starts, word, unit in ((_TODAY, "day", "day"), (_NOW, "hour", "hour"), (_NOW, "day", "rolling day")):
        yield from ((f"{start} - {interval.format(word)}", unit) for start in starts for interval in _INTERVALS)
