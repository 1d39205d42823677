"""Running a SQL rule once for each past day, on the rows and the clock as they stood when it ended."""

from collections import deque
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from studio.contract import measures as m
from studio.contract.scopes.shapes import Shape
from studio.contract.scopes.windows import reads_clock, window_sql
from studio.contract.sql_names import sql_name
from studio.contract.sql_words import Word, joined, keys, sql_words
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import zone_named
from studio.document.numbers import measured_number
from studio.errors import QueryFailed, StudioError
from studio.sources.source import Row
from studio.verification.execute.measurer import not_one_number, without_variables
from studio.verification.history.days import TableDays
from studio.verification.measurement import Measurement
from studio.verification.sql.scoped import shape_sql
from studio.verification.sql.user_sql import keep_rows, own_tables, whole_table_query
from studio.verification.sql.values import any_of, is_null

_TODAY = ("current_date", "curdate", "today")
_NOW = (
    "now",
    "getdate",
    "sysdate",
    *(f"{each}_timestamp" for each in ("current", "clock", "statement", "transaction")),
)
_LOCAL = ("localtimestamp", "current_datetime", "sysdatetime")
_IN_UTC = ("getutcdate", "sysutcdatetime", "utc_timestamp")
_ALSO_NAMES = ("now", "today")


def replayed(query: m.Query, table: TableDays) -> tuple[Measurement, ...]:
    """Other tables that it reads are as they are today."""
    session, scope = table.session, table.scope
    parts = shape_sql(query, scope, only_scoped=True)
    tree = whole_table_query(_with_size(query, parts.shape, table) if parts else query, scope)
    arrival = table.arrived.clock

    def sql_on(end: datetime) -> str:
        arrived = replace(scope, where=any_of(table.is_before(arrival, end), is_null(table.moment(arrival)[0])))
        for use in own_tables(then := tree.copy()):
            keep_rows(then, use, arrived)
        return _with_clock(scope.dialect.render(then, copy=False), end, table)

    queries = list(map(sql_on, table.ends))
    if refusal := session.refusals(queries[:1]).get(queries[0]):
        raise StudioError(refusal)
    days, found = deque(range(len(queries))), dict[int, Measurement]()
    for day, answer in session.drain(
        days, lambda day: queries[day] if parts else scope.dialect.bounded(queries[day]), lambda _: 2
    ):
        session.job.progress("Replaying", len(found), len(queries))
        if isinstance(answer, QueryFailed) and not answer.own_fault:
            raise answer
        if isinstance(answer, QueryFailed):
            found[day] = Measurement(error=without_variables(str(answer), query, scope.variables))
        else:
            found[day] = _measurement(answer, bool(parts))
    return tuple(found[day] for day in range(len(queries)))


def _measurement(answer: list[Row], is_scoped: bool) -> Measurement:
    in_scope = int(answer[0][1]) if is_scoped else None
    if in_scope != 0 and (fault := not_one_number([answer[0][:1]] if is_scoped else answer)):
        return Measurement(error=fault)
    return Measurement(measured_number(answer[0][0]), in_scope=in_scope)


def _with_size(query: m.Query, shape: Shape, table: TableDays) -> m.Query:
    """Its value, beside how many rows it judged."""
    scope, dialect = shape.scope, query.dialect or table.scope.dialect.name
    conditions = filter(None, [scope.where, scope.window and window_sql(scope.window, dialect), "1 = 1"])
    rows = f"SELECT COUNT(*) AS size FROM {{object}} WHERE {' AND '.join(f'({each})' for each in conditions)}"
    if scope.each:
        keys = ", ".join(sql_name(table.scope.column(m.Field(name)).name, dialect) for name in scope.each)
        groups = f"{rows} GROUP BY {keys} HAVING COUNT(*) >= {scope.fewest_rows}"
        rows = f"SELECT COALESCE(SUM(size), 0) FROM ({groups}) AS sizes"
    return replace(query, sql=f"SELECT ({joined(sql_words(query.sql, dialect) or ())}), ({rows})")


def _with_clock(sql: str, now: datetime, table: TableDays) -> str:
    dialect, local = table.scope.dialect, now.astimezone(zone_named(table.zone))

    def naive(moment: datetime) -> str:
        return dialect.render(dialect.literal(f"{moment:%Y-%m-%d %H:%M:%S}", SqlType("timestamp")))

    times = dict.fromkeys(_TODAY, dialect.render(dialect.literal(local.date().isoformat(), SqlType("date"))))
    times |= dict.fromkeys(_NOW, dialect.render(dialect.clock_literal(local)))
    times |= dict.fromkeys(_LOCAL, naive(local)) | dict.fromkeys(_IN_UTC, naive(now.astimezone(UTC)))
    times["'now'"] = f"'{local:%Y-%m-%d %H:%M:%S}'"
    words, fixed = deque(sql_words(sql, dialect.name) or ()), []
    while words:
        word = words.popleft()
        is_call = keys(tuple(islice(words, 2))) == ("(", ")")
        if word.key in times and (is_call or word.key not in _ALSO_NAMES):
            for _ in range(2 * is_call):
                words.popleft()
            word = Word("", times[word.key], spaced=word.spaced)
        fixed.append(word)
    if reads_clock(tuple(fixed)):
        raise StudioError(
            "Its SQL reads the clock in a way that cannot be set back. Use CURRENT_DATE or CURRENT_TIMESTAMP."
        )
    return joined(fixed)
