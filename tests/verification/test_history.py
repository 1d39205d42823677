import random
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from studio.contract import measures as m
from studio.contract import read_contract
from studio.errors import StudioError
from studio.sources import Session, open_source
from studio.verification import Options
from studio.verification.history.rebuild import history
from tests.support.contracts import contract

EVENTS = """
    schema:
      - name: events
        properties:
          - name: updated_at
          - name: seen
            logicalType: timestamp
            logicalTypeOptions: {defaultTimezone: ZONE}
          - name: email
            quality:
              - {id: share, metric: nullValues, mustBeLessOrEqualTo: 20, unit: percent}
              - {id: count, metric: nullValues, mustBeLessOrEqualTo: 20}
          - name: code
            quality: [{id: repeats, metric: duplicateValues, mustBe: 0}]
            relationships: [{id: orphans, to: codes.code}]
        quality:
          - {id: low, type: sql, query: 'SELECT COUNT(*) FROM {object} WHERE code < 40', mustBe: 0}
          - {id: broken, type: sql, query: 'SELECT COUNT(*) FROM {object} WHERE nothing < 1', mustBe: 0}
          - {id: mean, type: sql, query: 'SELECT AVG(code) FROM {object}', mustBeGreaterThan: 0}
    slaProperties: [{id: fresh, property: latency, value: 12, unit: h, element: events.seen}]
"""


def read(db, text, column=None, **options):
    parsed = read_contract(contract(text))
    found = history(parsed, parsed.rules, open_source(db.url), Options(**options), column=column)
    return found, {rule.id: rule for rule in parsed.rules}


def midnight(day, zone):
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def fill(db, zone, type_name):
    """Rows on both sides of each midnight, days without any, and some far outside the window."""
    chance, today = random.Random(7), datetime.now(ZoneInfo(zone)).date()
    moments = [datetime(1999, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)]
    for back in [back for back in range(-1, 89) if back % 11 not in (3, 4)]:
        start = midnight(today - timedelta(days=back), zone)
        offsets = [*chance.sample([-0.001, 0, 1], 2), *(chance.randrange(4 * 3600, 86000) for _ in range(3))]
        moments += [start + timedelta(seconds=seconds) for seconds in offsets]

    def literal(moment):
        return f"'{moment if type_name == 'timestamptz' else moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)}'"

    rows = [
        f"(NULL, {literal(at)}, {chance.choice(['NULL', '1', '1', '1'])}, {chance.randrange(900)})" for at in moments
    ]
    db.run(f"""CREATE TABLE events (updated_at timestamp, seen {type_name}, email int, code int);
               INSERT INTO events VALUES {", ".join(rows)}, (NULL, NULL, NULL, 5);
               CREATE TABLE codes AS SELECT i AS code FROM generate_series(0, 800) AS n(i)""")
    return sorted(moments), literal


@pytest.mark.parametrize(
    ("zone", "type_name"),
    [("UTC", "timestamptz"), ("Pacific/Kiritimati", "timestamptz"), ("America/St_Johns", "timestamp")],
)
def test_each_day_equals_a_query_of_its_own(db, zone, type_name):
    moments, literal = fill(db, zone, type_name)
    found, rules = read(db, EVENTS.replace("ZONE", zone))
    assert (found.column, found.timezone, len(found.days)) == ("seen", zone, 90)
    spans = [(midnight(day, zone), midnight(day + timedelta(days=1), zone)) for day in found.days]
    assert spans[-1][1] <= datetime.now(UTC) < spans[-1][1] + timedelta(hours=25, minutes=1)
    separate = db.run(
        " UNION ALL ".join(
            f"""SELECT {index}, count(*), count(*) - count(email), count(*) FILTER (WHERE code < 40),
                       count(*) FILTER (WHERE code > 800), array_agg(code)
                FROM events WHERE seen >= {literal(start)} AND seen < {literal(end)}"""
            for index, (start, end) in enumerate(spans)
        )
        + " ORDER BY 1"
    )
    everywhere = [code for (code,) in db.run("SELECT code FROM events")]

    def expected(value):
        return tuple(value(*row[1:]) if row[1] else None for row in separate)

    def surplus(codes):
        return sum(codes.count(code) - (codes.count(code) == everywhere.count(code)) for code in set(codes))

    def highest_age(start, end):
        stops = [max(at for at in moments if at <= start), *(at for at in moments if start < at < end), end]
        return max((later - earlier).total_seconds() for earlier, later in pairwise(stops)) / 3600

    shares = expected(lambda rows, nulls, *_: 100 * nulls / rows)
    assert None in shares
    assert found.values(rules["share"]) == shares
    assert found.values(rules["low"]) == expected(lambda *row: row[2])
    assert found.series[m.Orphans((m.Field("code"),), "codes", ("code",))] == expected(lambda *row: row[3])
    assert found.values(rules["repeats"]) == expected(lambda *row: surplus(row[4]))
    assert found.values(rules["fresh"]) == pytest.approx([highest_age(*span) for span in spans], abs=1e-6, rel=0)
    judged = [share for share in shares if share is not None]
    assert found.failed_days(rules["share"]) == (sum(share > 20 for share in judged), len(judged))
    assert [found.failed_days(rules[name]) for name in ("count", "mean", "broken")] == [None] * 3
    assert "nothing" in found.summary(rules["broken"])


def test_a_hundred_rules_take_one_scan(duck, monkeypatch):
    columns = ", ".join(f"nullif(i % {n + 2}, 0) AS c{n}" for n in range(100))
    duck.run(f"CREATE TABLE t AS SELECT current_date - i::int AS day, {columns} FROM range(200) AS n(i)")
    sent, rows = [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda self, query, *more: sent.append(str(query)) or rows(self, query, *more))
    properties = ", ".join(f"{{name: c{n}, required: true}}" for n in range(100))
    found, _ = read(duck, f"schema: [{{name: t, properties: [{properties}]}}]")
    assert sum(found.series[m.Nulls(m.Field("c0"))]) == 45
    assert sum('"main"."t"' in query for query in sent) == 1


def test_a_table_without_days_says_so(duck):
    duck.run(
        "CREATE TABLE plain (a int);"
        "CREATE TABLE old AS SELECT 1 AS a, DATE '2001-01-01' AS made, current_date - 1 AS due"
    )
    text = "schema: [{name: NAME, properties: [{name: a, quality: [{id: a, metric: nullValues, mustBe: 0}]}]}]"
    for name, column, words in (
        ("plain", None, "no date or timestamp column"),
        ("old", None, "No row's `made` is in the last 90 days"),
        ("old", "due", "on none of 1 day with rows"),
    ):
        found, rules = read(duck, text.replace("NAME", name), column)
        assert words in found.summary(rules["a"])
    with pytest.raises(StudioError, match="It has: made, due"):
        read(duck, text.replace("NAME", "old"), "a")


def test_times_that_are_text_and_files_have_a_history_too(duck, tmp_path):
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    times = [(noon - timedelta(days=back)).isoformat() for back in (1, 1, 3)]
    duck.run(f"CREATE TABLE t AS FROM (VALUES ('{times[0]}', 1), ('{times[1]}', NULL), ('{times[2]}', 1)) AS v(at_, a)")
    (tmp_path / "t.csv").write_text(f"at_,a\n{times[0]},1\n{times[1]},\n{times[2]},1\n")
    text = """
        schema:
          - name: t
            properties:
              - {name: at_, logicalType: timestamp}
              - {name: a, quality: [{id: a, metric: nullValues, mustBe: 0, unit: percent}]}
        slaProperties: [{id: fresh, property: latency, value: 1, unit: h, element: t.at_}]
    """
    for source in (duck, replace(duck, url=str(tmp_path / "t.csv"))):
        found, rules = read(source, text)
        assert found.values(rules["a"])[-4:] == (None, 0, None, 50)
        assert found.values(rules["fresh"])[-4:] == (None, 12, 36, 48)
