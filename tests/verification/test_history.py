"""History is held to `verify` itself, run on the rows and the clock as they stood when each day ended."""

import os
import random
import re
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest

import studio
from studio.contract import read_contract
from studio.sources import Session
from studio.verification.history import cells, rebuild
from tests.support.contracts import contract
from tests.support.measuring import literal
from tests.support.rule_form import typed_rule, with_rules

SEEDS = int(os.environ.get("STUDIO_STRESS_SEEDS", 2))
TYPES = ("timestamptz", "timestamp", "date")
# Days on which the clocks changed. In São Paulo they did so at midnight.
CHANGES = [
    ("Europe/Paris", date(2024, 3, 31)),
    ("America/St_Johns", date(2023, 11, 5)),
    ("America/Sao_Paulo", date(2018, 11, 4)),
    ("Europe/Paris", date(2024, 10, 27)),
    ("America/Sao_Paulo", date(2018, 2, 17)),
    ("Australia/Lord_Howe", date(2023, 10, 1)),
    ("America/Havana", date(2023, 11, 5)),
]
EVENTS = """
    servers: [{server: s, type: ENGINE, host: 127.0.0.1, port: 1, database: d}]
    schema:
      - name: events
        properties:
          - {name: id, logicalType: integer}
          - {name: created, CREATED}
          - {name: closed, CLOSED}
          - {name: tenant, logicalType: integer}
          - {name: email, logicalType: string}
          - {name: status, logicalType: string}
          - {name: code, logicalType: integer, relationships: [{id: orphans, to: codes.code}]}
          - {name: price, logicalType: number}
          - {name: total, logicalType: number}
          - {name: live, logicalType: boolean}
"""
# As typed in the form: the kind, the column and the settings, then the limit.
SCOPABLE = [
    (("nulls", "email"), "<= 25%"),
    (("nulls", "code"), "<= 1"),
    (("missing", "status", "lost"), "<= 30%"),
    (("list", "status", "new, paid"), "<= 3"),
    (("pattern", "email", "^[a-c]"), "<= 50%"),
    (("<=", "price", "7"), "<= 2"),
    (("unique", "email"), "<= 1"),
    (("unique", "code"), "<= 20%"),
    (("key", None, "tenant, status"), "<= 2"),
    (("rowCount",), ">= 3"),
    (("rowCount",), "<= 5"),
    (("freshness", "created"), "<= 12h"),
    (("freshness", "closed"), "<= 12h"),
    (("retention", "created"), "<= 4d"),
    *((("statistic", "price", name), "<= 6") for name in ("average", "sum", "minimum", "maximum", "median")),
    (("statistic", "code", "average"), ">= 5"),
    (("statistic", "code", "sum"), ">= 5"),
    (("ifThen", "closed", "status", "paid", "filled"), "0"),
    (("comparison", "closed", ">= created"), "<= 1"),
    (("arithmetic", "total", "price * tenant"), "<= 10%"),
    (("noOverlap", "created", "closed", "tenant"), "<= 2"),
    (("oneCurrent", "live", "tenant", "true"), "<= 1"),
]
WHOLE = [
    (("matchingTotal", "total", "parts.amount"), "0"),
    (("matchingTotal", "total", "parts.amount", "id = event_id"), "<= 3"),
    (("badRows", None, "SELECT email FROM {object} GROUP BY email HAVING COUNT(*) > 2"), "<= 1"),
    *((("frequency", "created", period), None) for period in ("day", "6 hours", "2 days", "week")),
    (("frequency", "closed", "day"), None),
    (("timeOfAvailability", "created", "07:00 ZONE"), None),
    (("timeOfAvailability", "created", "23:30 Asia/Tokyo", "business days", "04-01, 11-06"), None),
    (("timeOfAvailability", "closed", "02:30 ZONE"), None),
]
WRITTEN = [
    "SELECT COUNT(*) FROM {object} WHERE code < 4",
    "SELECT 100.0 * COUNT(*) FILTER (WHERE live) / NULLIF(COUNT(*), 0) FROM {object}",
    "SELECT SUM(CASE WHEN live THEN 1 ELSE 0 END) FROM {object}",
    "SELECT SUM(CASE WHEN live THEN 1 ELSE 0 END) FROM {object} WHERE created >= CURRENT_DATE - 1",
    "SELECT COUNT(DISTINCT tenant) FROM {object}",
    "SELECT COUNT(*) FROM {object} WHERE closed > CURRENT_TIMESTAMP",
    "SELECT COUNT(*) FROM {object} WHERE NOT live AND created > now() - INTERVAL '2 days'",
    "SELECT COUNT(*) FROM {object} WHERE created > CURRENT_DATE - 2",
    "SELECT COUNT(*) FROM {object} WHERE CAST(created AS DATE) = CURRENT_DATE - 1",
    "SELECT COUNT(*) FROM {object} WHERE created >= CURRENT_DATE - 2 AND created < CURRENT_DATE - 1",
    "SELECT COUNT(*) FROM {object} a JOIN {object} b ON a.code = b.code AND a.id < b.id",
    "SELECT COUNT(*) FROM {object} WHERE price > (SELECT AVG(price) FROM {object})",
    "SELECT COUNT(*) FROM {object} WHERE code NOT IN (SELECT code FROM codes)",
    "WITH late AS (SELECT * FROM events WHERE closed < CURRENT_DATE) SELECT COUNT(*) > 4 FROM late",
    "SELECT EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - CAST(MAX(created) AS TIMESTAMPTZ)) / 3600 FROM {object}",
    "SELECT MAX(n) FROM (SELECT status, COUNT(*) AS n FROM {object} GROUP BY 1 HAVING COUNT(*) > 2) AS g",
]
SCOPES = [
    {**where, **each, **over}
    for where, each, over in product(
        ({}, {"where": "live"}, {"where": "status <> 'lost' OR code > 8"}, {"where": "closed < CURRENT_DATE"}),
        ({}, {}, {"each": "tenant"}, {"each": "tenant", "fewest_rows": "3"}, {"each": "status, live"}),
        (
            {},
            *({"over": span} for span in ("yesterday", "3 days", "6 hours", "30 hours", "1 day and today")),
            *({"over": span, "time_column": "closed"} for span in ("yesterday", "23 hours", "today")),
        ),
    )
]


def midnight(day, zone):
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def random_contract(chance, engine, zone, types, stated):
    def column(type_):
        options = f", logicalTypeOptions: {{defaultTimezone: {stated}}}" if stated and type_ == "timestamp" else ""
        return f"logicalType: {type_.removesuffix('tz')}, physicalType: {type_}{options}"

    text = EVENTS.replace("ENGINE", engine).replace("CREATED", column(types[0])).replace("CLOSED", column(types[1]))
    base, rules = read_contract(contract(text)), []
    scoped = [(kind, chance.choice(SCOPES)) for kind in SCOPABLE]
    plain = [(kind, {}) for kind in (*SCOPABLE, *WHOLE, *((("sql", None, sql), "<= 3") for sql in WRITTEN))]
    for (typed, limit), scope in scoped + chance.sample(plain, len(plain) // 2):
        typed = [each and each.replace("ZONE", zone) for each in typed]
        if typed[0] in ("key", "noOverlap", "oneCurrent"):
            scope = {key: value for key, value in scope.items() if key not in ("each", "fewest_rows")}
        rules.append(typed_rule(base, *typed, threshold=limit, **scope))
    return with_rules(base, {f"r{index}": rule for index, rule in enumerate(rules)}).document


def random_rows(chance, days, zone, types, stated):
    """Each row's SQL, with the moment at which it came. Some are on a midnight or the edge of a window."""
    empty, own_zone = chance.choice(days[1:]), ZoneInfo(stated or zone)
    around = [days[0] - timedelta(days=back) for back in (1, 2, 400)] * chance.choice([0, 1, 1])
    moments = [None] * chance.choice([0, 2])
    for day in (each for each in (*around, *days[1:], days[-1] + timedelta(days=1)) if each != empty):
        start, end = midnight(day, zone), midnight(day + timedelta(days=1), zone)
        edges = [start, end - timedelta(microseconds=1), *(end - timedelta(hours=hours) for hours in (0.5, 6, 23))]
        moments += chance.sample(edges, 3) + [
            start + chance.random() * (end - start) for _ in range(chance.randrange(6))
        ]

    def held(moment, type_):
        if moment is None or type_ == "timestamptz":
            return moment
        return (
            moment.astimezone(ZoneInfo(zone)).date()
            if type_ == "date"
            else moment.astimezone(own_zone).replace(tzinfo=None)
        )

    for id_, moment in enumerate(moments):
        closed = chance.choice([None, (moment or midnight(days[2], zone)) + timedelta(hours=chance.randrange(-9, 40))])
        tenant, price = chance.choice([None, 1, 1, 2, 3]), chance.choice([None, *(n / 4 for n in range(0, 40, 5))])
        row = (
            *(id_, held(moment, types[0]), held(closed, types[1]), tenant, chance.choice([None, None, *"abcdefg"])),
            *(chance.choice([None, "new", "paid", "paid", "lost"]), chance.choice([None, *range(12)]), price),
            *((price or 0) * (tenant or 1) + chance.choice([0, 0, 1]), chance.choice([None, True, True, False])),
        )
        yield moment, f"({', '.join(map(literal, row))})"


def verified_at(now, zone, document, db, monkeypatch):
    """`verify`, with the server's clock set back in each statement."""
    send = Session.rows

    def set_back(session, query, limit=None):
        sql = query if isinstance(query, str) else session.dialect.render(query)
        sql = re.sub(r"(?i)\bCURRENT_DATE\b", f"CAST('{now.astimezone(ZoneInfo(zone)).date()}' AS DATE)", sql)
        return send(
            session, re.sub(r"(?i)\bCURRENT_TIMESTAMP\b|\bnow\(\)", f"CAST('{now}' AS TIMESTAMPTZ)", sql), limit
        )

    with monkeypatch.context() as patch:
        patch.setattr(Session, "rows", set_back)
        return {each.id: each for each in studio.verify(document, db.url, timezone=zone).results}


# Seed 9 meets a midnight that was skipped, and 20 one that came twice.
@pytest.mark.parametrize("seed", sorted({*range(SEEDS), 9, 20}))
def test_each_day_is_what_verify_would_have_said(db, seed, monkeypatch):
    chance, (zone, change) = random.Random(f"{seed} {db.engine}"), CHANGES[seed % len(CHANGES)]
    types, stated = (TYPES[seed % 3], chance.choice(TYPES)), chance.choice([None, zone, "Asia/Kolkata"])
    days = [change + timedelta(days=offset) for offset in range(-3, 3)]
    document, rows = (
        random_contract(chance, chance.choice([db.engine, "postgres"]), zone, types, stated),
        list(random_rows(chance, days, zone, types, stated)),
    )
    db.run(f"""
        CREATE TABLE events (id int, created {types[0]}, closed {types[1]}, tenant int, email text, status text,
                             code int, price numeric(6, 2), total numeric(6, 2), live boolean);
        CREATE TABLE codes AS SELECT i AS code FROM generate_series(0, 9) AS n(i);
        CREATE TABLE parts AS SELECT i AS event_id, i % 3 * 2.5 AS amount FROM generate_series(0, 30) AS n(i)""")

    def load_until(end):
        came = [sql for moment, sql in rows if moment is None or moment < end]
        db.run("DELETE FROM events;" + f"INSERT INTO events VALUES {', '.join(came)}" * bool(came))

    load_until(datetime.now(UTC))
    # Large tables take other paths.
    monkeypatch.setattr(rebuild, "LARGE", chance.choice([0, rebuild.LARGE]))
    past = studio.history(
        document, db.url, first=days[0], last=days[-1], time_column="created", timezone=zone, replay=True
    )
    assert [(each.rule.id, each.summary) for each in past.rules if len(each.days) != len(days)] == []
    wrong, outcomes = [], set()
    for index, day in enumerate(days):
        load_until(end := midnight(day + timedelta(days=1), zone))
        then = verified_at(end, zone, document, db, monkeypatch)
        for each in past.rules:
            ours, result = each.days[index], then[each.rule.id]
            outcomes.add(result.outcome)
            assert result.outcome != "error" or "it returned null" in result.message, each.title
            if ours != (day, result.value and pytest.approx(result.value, abs=1e-5), result.outcome):
                wrong.append(f"{day} {each.title}: {ours.value} {ours.outcome}, not {result.value}. {result.message}")
    assert not wrong, f"{zone} {types} {stated}\n" + "\n".join(wrong[:8])
    assert outcomes >= {"pass", "warn", "fail"}


def test_a_hundred_rules_and_their_scopes_take_one_scan(db, monkeypatch):
    columns = ", ".join(f"nullif(i % {n + 2}, 0) AS c{n}" for n in range(100))
    db.run(f"CREATE TABLE t AS SELECT current_date - i::int AS day, {columns} FROM generate_series(0, 199) AS n(i)")
    properties = ", ".join(f"{{name: c{n}, required: true}}" for n in range(100))
    base = read_contract(contract(f"schema: [{{name: t, properties: [{properties}, {{name: day}}]}}]"))
    scopes = ({"where": "c1 = 1"}, *({"over": span, "time_column": "day"} for span in ("yesterday", "7 days", "30h")))
    rules = {f"r{n}": typed_rule(base, "nulls", "c0", **scope) for n, scope in enumerate(scopes)}
    document, sent, rows = with_rules(base, rules).document, [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda self, sql, *more: sent.append(str(sql)) or rows(self, sql, *more))
    # A table of unknown size is verified first.
    db.run("ANALYZE t")
    report = studio.history(document, db.url)
    assert [each.days[-1].value for each in report.rules if each.rule.column == "c0"] == [99, 33, 0, 3, 0]
    assert sum('."t"' in sql for sql in sent) == 1
    sent.clear()
    studio.verify(document, db.url)
    assert sum(sql.count('."t"') for sql in sent) == 2, "one scan of the table, and one for all its windows"


NULLS = """
    schema:
      - name: t
        properties:
          - {name: at_, logicalType: timestamp}
          - {name: a, quality: [{id: a, metric: nullValues, mustBe: 0, unit: percent}]}
"""


def test_a_table_without_days_says_so(duck):
    duck.run("CREATE TABLE t (a int); CREATE TABLE later AS SELECT 1 AS a, current_date AS made, current_date AS due")
    (rule,) = studio.history(contract(NULLS), duck.url).rules
    assert (rule.days, rule.summary) == ([], "t has no date or timestamp column, so it has no history.")
    (rule,) = studio.history(contract(NULLS), duck.url, tables={"t": "later"}).rules
    assert (rule.outcome, rule.summary) == ("skipped", "It had no rows to judge on any of these 90 days.")
    (rule,) = studio.history(contract(NULLS), duck.url, tables={"t": "later"}, time_column="a").rules
    assert rule.outcome == "error" and "It has: made, due" in rule.summary


def test_times_that_are_text_and_files_have_a_history_too(duck, tmp_path):
    times = ["2024-05-03T12:00:00Z", "2024-05-04T01:00:00+13:00", "2024-05-01 12:00:00"]
    duck.run(f"CREATE TABLE t AS FROM (VALUES ('{times[0]}', 1), ('{times[1]}', NULL), ('{times[2]}', 1)) AS v(at_, a)")
    (tmp_path / "t.csv").write_text(f"at_,a\n{times[0]},1\n{times[1]},\n{times[2]},1\n")
    text = NULLS + "    slaProperties: [{property: latency, value: 1, unit: h, element: t.at_}]"
    for source in (duck.url, tmp_path / "t.csv"):
        nulls, fresh = studio.history(contract(text), source, days=4, last=date(2024, 5, 3)).rules
        assert nulls.of_table.values(nulls.rule) == (None, 0, 0, 100 / 3)
        assert [day.value for day in fresh.days] == [None, 12, 36, 12]


def test_a_rule_with_too_many_groups_is_replayed_and_a_broken_one_stands_alone(duck, monkeypatch):
    duck.run("CREATE TABLE t AS SELECT DATE '2024-05-01' + i::int // 4 AS at_, i % 5 AS a FROM range(12) AS n(i)")
    base = read_contract(contract(NULLS))
    rules = {
        "each": typed_rule(base, "rowCount", each="a", threshold="<= 2"),
        "broken": typed_rule(base, "nulls", "a", where="gone = 1"),
    }
    monkeypatch.setattr(cells, "MOST_CELLS", 5)
    report = studio.history(with_rules(base, rules).document, duck.url, days=3, last=date(2024, 5, 3))
    found = {each.rule.id: each for each in report.rules}
    assert [[day.value for day in found[name].days] for name in ("each", "a", "broken")] == [[1, 2, 3], [0, 0, 0], []]
    assert found["broken"].outcome == "error" and "gone" in found["broken"].summary


def test_a_time_of_day_may_be_in_a_zone_that_starts_as_am_does():
    level = typed_rule(read_contract(contract(NULLS)), "timeOfAvailability", "at_", "17:00 America/Lima").measure
    assert (level.clock, level.zone) == ("17:00", "America/Lima")


@pytest.mark.parametrize(("setting", "zone"), [("'+09:00'", "Etc/GMT+9"), ("9", "Etc/GMT-9"), ("5.5", "Asia/Kolkata")])
def test_days_end_when_the_servers_do_if_its_zone_is_an_offset(postgres, setting, zone):
    postgres.run(f"ALTER DATABASE {postgres.url.rpartition('/')[2]} SET timezone = {setting}")
    postgres.run(
        "CREATE TABLE t AS SELECT current_date::timestamptz - n * interval '1 second' AS at_, nullif(n, 1) AS a "
        "FROM generate_series(0, 1) AS n"
    )
    (rule,) = studio.history(contract(NULLS), postgres.url, days=2).rules
    assert (rule.of_table.timezone, [day.value for day in rule.days]) == (zone, [0, 100])
