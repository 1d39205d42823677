"""Made-up tables without constraints, drawn at any age, and the incidents that can befall them.

A column is DuckDB SQL over `i` (the row's number), `t` (days since the table began), `ts` (when the row arrived),
`weekend`, and the columns before it. `@u1` is a uniform draw and `@z1` a normal one; the digit names the draw.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Table:
    name: str
    nature: str
    days: int
    rows_a_day: str  # SQL over `t`, `weekend` and `day`
    columns: dict[str, str]
    time: str | None = None
    hour: str = "24 * @u0"  # of the day, at which a row arrives
    # What each column is, which decides the incidents that it gets.
    keys: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    formats: tuple[str, ...] = ()
    parents: dict[str, tuple[str, int]] = field(default_factory=dict)  # a column's parent table, and its rows
    swaps: tuple[tuple[str, str], ...] = ()
    mostly_null: tuple[str, ...] = ()  # more nulls in these are no incident


def pick(draw, **weights):
    total, edge, cases = sum(weights.values()), 0, []
    for value, weight in weights.items():
        edge += weight / total
        cases.append(f"WHEN {draw} < {edge + 1e-9} THEN '{value}'")
    return f"CASE {' '.join(cases)} END"


def draw(connection, table, seed, days_later=0):
    """Write `healthy`: the table as it stands that many days after its first draw, with that day as today."""

    def uniform(row, name):
        return f"((hash({row} * 1000003 + {seed} * 1009 + {name}) % 1000000007 + 0.5) / 1000000007)"

    def normal(row, name):
        return f"(sqrt(-2 * ln({uniform(row, name + 100)})) * cos(2 * pi() * {uniform(row, name + 200)}))"

    def drawn(sql, row="i"):
        return re.sub(r"@([uz])([0-9]+)", lambda m: (uniform if m[1] == "u" else normal)(row, int(m[2])), sql)

    last, rate = table.days + days_later, table.rows_a_day
    rows = drawn(f"greatest(round(({rate}) + sqrt({rate}) * @z90), 0)", row="(-1 - t)")
    columns = ", ".join(f'{drawn(sql)} AS "{name}"' for name, sql in table.columns.items())
    connection.execute(f"""
        SET TimeZone = 'UTC';
        CREATE OR REPLACE TABLE healthy AS
        WITH days AS (
            SELECT t, current_date - ({last} - t)::int AS day, isodow(day) > 5 AS weekend FROM range({last + 1}) d(t)),
        slots AS (SELECT *, unnest(range(({rows})::int)) AS slot FROM days),
        numbered AS (SELECT *, row_number() OVER (ORDER BY t, slot) AS i FROM slots),
        timed AS (SELECT *, day + to_seconds(floor(3600 * ({drawn(table.hour)}))) AS ts FROM numbered)
        SELECT {columns}, {last} - t AS days_ago, i AS row_no FROM timed WHERE ts <= now()::timestamp ORDER BY i""")
    for parent, size in table.parents.values():
        connection.execute(f"CREATE OR REPLACE TABLE {parent} AS SELECT id FROM range(1, {size + 1}) p(id)")


HEALTHY = "SELECT * FROM healthy"


def incidents(table):
    """Each kind of incident, with what it hits and the query for the table after it.

    It hits yesterday's rows or, in a table with no time column, the newest twentieth.
    """
    hit = "days_ago = 1" if table.time else "row_no > (SELECT 0.95 * max(row_no) FROM healthy)"

    def changed(share=1.0, **values):
        chosen = f"{hit} AND row_no * 7 % 10 < {share * 10}"
        cases = (f'CASE WHEN {chosen} THEN {value} ELSE "{name}" END AS "{name}"' for name, value in values.items())
        return f"SELECT * REPLACE ({', '.join(cases)}) FROM healthy"

    for name in table.columns:
        if name != table.time and name not in table.mostly_null:
            yield "null burst", name, changed(0.5, **{name: "NULL"})
    for name in table.amounts:
        yield "unit change", f"{name} × 10", changed(**{name: f'"{name}" * 10'})
        yield "unit change", f"{name} ÷ 10", changed(**{name: f'"{name}" / 10'})
    for name in table.categories:
        yield "new category", name, changed(0.2, **{name: "'other_new'"})
    if table.keys:
        yield "duplicates", "a tenth of the load", f"{HEALTHY} UNION ALL {HEALTHY} WHERE {hit} AND row_no % 10 = 0"
    for name in table.parents:
        yield "orphans", name, changed(0.1, **{name: f'"{name}" + 1000000'})
    for name in table.formats:
        stripped = f"""regexp_replace(lower("{name}"), '[-@:_.]', ' ', 'g')"""
        yield "format change", name, changed(**{name: stripped})
    for one, other in table.swaps:
        yield "swapped columns", f"{one}, {other}", changed(**{one: f'"{other}"', other: f'"{one}"'})
    lost = f"NOT ({hit}) OR row_no % 5 = 0" if table.time else "row_no % 5 = 0"
    yield "lost volume", "four fifths", f"{HEALTHY} WHERE {lost}"
    if table.time:
        yield "stale load", "since four days", f"{HEALTHY} WHERE days_ago > 4"
