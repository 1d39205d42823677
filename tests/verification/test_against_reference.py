"""Each measure, on random small tables, against plain Python."""

import math
import random
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from operator import ge, gt, le, lt
from zoneinfo import ZoneInfo

import pytest

import studio
from studio.contract import measures as m
from tests.support.measuring import bad_ids, by_id, document, fill, sql_rule

HOLDS = {">=": ge, ">": gt, "<=": le, "<": lt}
PARIS = ZoneInfo("Europe/Paris")
NOON = datetime(2024, 3, 31, 12)
TEXTS = [
    "",
    " ",
    "a",
    "A",
    "a ",
    "ab",
    "it's",
    'q"',
    "\\",
    "%_",
    "é",
    "e\u0301",
    "注文",
    "😀",
    "a\nb",
    "a\n",
    "N/A",
    "1",
]
POOLS = {
    "s": ("text", TEXTS),
    "i": ("bigint", [-(2**63), -10, -5, -1, 0, 1, 5, 7, 255, 256, 2**53 + 1, 2**63 - 1]),
    "f": ("double precision", [math.nan, math.inf, -math.inf, -0.0, 0.0, 0.1, 0.3, 0.25, -2.5, 5.0, 1e15, 1e-9]),
    "r": ("real", [math.nan, 0.1, 0.3, 0.25, -2.5, 5.0]),
    "n": (
        "numeric(20,4)",
        [Decimal(text) for text in ("0", "0.1", "0.3", "0.25", "-2.5", "5", "1000000000000000.0001")],
    ),
    "b": ("boolean", [True, False]),
    "d": ("date", [date(2024, 3, day) for day in (29, 30, 31)] + [date(1, 1, 1)]),
    "ts": ("timestamp", [NOON + timedelta(hours=hours) for hours in (-24, -12, -2, 0, 2, 12)]),
    "tz": ("timestamptz", [NOON.replace(tzinfo=UTC) + timedelta(hours=hours) for hours in (-24, -14, -13, -2, 0, 2)]),
}
# ECMA-262, and the same in Python.
PATTERNS = {"^a$": r"^a\Z", "^.$": r"^[^\n]\Z", r"\w": "[A-Za-z0-9_]", r"\\|'": r"\\|'", r"^\s*$": r"^[ \n]*\Z"}


def exact(number):
    return Decimal(str(number))


def instant(value):
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    return value if value.tzinfo else value.replace(tzinfo=PARIS)


def breaks(measure, value):
    if value is None:
        return isinstance(measure, m.Nulls | m.Missing)
    listed = {str(each) for each in getattr(measure, "values", None) or ()}
    if isinstance(value, float | int | Decimal) and not isinstance(value, bool):
        is_listed = any(exact(each) == exact(value) or each == str(value) == "nan" for each in listed)
    else:
        is_listed = str(value) in listed
    match measure:
        case m.Missing():
            return is_listed
        case m.Invalid(_, values, pattern):
            return (values is not None and not is_listed) or bool(pattern and not re.search(PATTERNS[pattern], value))
        case m.Bound(_, comparison, str(limit)):
            return not HOLDS[comparison](instant(value).timestamp(), instant(limit).timestamp())
        case m.Bound(_, comparison, limit):
            return math.isnan(value) or not HOLDS[comparison](exact(value), exact(limit))
        case m.MultipleOf(_, step):
            return not math.isfinite(value) or exact(value) % exact(step) != 0
        case m.Size(_, _, comparison, limit):
            return not HOLDS[comparison](len(value), limit)
        case m.Format(_, name):
            bits = int(name[1:])
            return not (0 <= value < 2**bits if name[0] == "u" else -(2 ** (bits - 1)) <= value < 2 ** (bits - 1))
    return False


def random_measures(chance):
    for name, (_, pool) in POOLS.items():
        field = m.Field(name)
        plain = [each if isinstance(each, str | int | float) else str(each) for each in pool]
        yield m.Nulls(field)
        yield m.Missing(field, tuple(chance.sample(plain, 2)))
        yield m.Invalid(field, tuple(chance.sample(plain, max(len(plain) // 2, 1))))
        for comparison in chance.sample(list(HOLDS), 2):
            if name in ("i", "f", "r", "n"):
                yield m.Bound(field, comparison, chance.choice([0, 0.1, 0.3, -2.5, 5, 10**30]))
            elif name in ("d", "ts", "tz"):
                limits = ["2024-03-31", "2024-03-30T12:00:00", "2024-03-31T12:00:00Z", "2024-03-31 12:00:00+02:00"]
                yield m.Bound(field, comparison, chance.choice(limits), "Europe/Paris")
        if name in ("i", "f", "r", "n"):
            yield from (m.MultipleOf(field, step) for step in chance.sample([5, 0.1, 0.25, 2.5], 2))
    text = m.Field("s")
    yield from (m.Invalid(text, pattern=pattern) for pattern in PATTERNS)
    yield m.Invalid(text, ("a", "ab", "é"), "^.$")
    yield from (m.Size(text, "characters", sign, chance.randrange(4)) for sign in (">=", "<="))
    yield from (m.Format(m.Field("i"), name, "integer") for name in ("u8", "i32", "i64", "u64", "i128", "u128"))


def random_rows(chance, most=25):
    return [
        [None if chance.random() < 0.2 else chance.choice(pool) for _, pool in POOLS.values()]
        for _ in range(chance.randrange(most))
    ]


def key(row, measure):
    values = [row[list(POOLS).index(field.column)] for field in measure.fields]
    return None if None in values else tuple("nan" if value != value else value for value in values)


@pytest.mark.parametrize("seed", range(6))
def test_counts_and_failing_rows_match_plain_python(db, seed):
    chance = random.Random(seed)
    rows, parents = random_rows(chance) if seed else [], random_rows(chance, 8)
    columns = ", ".join(f"{name} {type_name}" for name, (type_name, _) in POOLS.items())
    fill(db, columns, rows)
    fill(db, columns, parents, "parent")
    in_scope = [i for i in range(len(rows)) if seed % 2 == 0 or i % 3]
    keys = [(name,) for name in POOLS] + [("s", "b"), ("b", "d")]
    duplicates = [m.Duplicates(tuple(map(m.Field, names))) for names in keys]
    orphans = [m.Orphans(tuple(map(m.Field, names)), "parent", names) for names in keys]
    singles = list(random_measures(chance))

    found = bad_ids(db, singles + duplicates + orphans, where="id % 3 <> 0" if seed % 2 else None)

    for measure in singles:
        column = list(POOLS).index(measure.field.column)
        assert found[measure] == [i for i in in_scope if breaks(measure, rows[i][column])], measure
    for measure in orphans:
        known = {None, *(key(row, measure) for row in parents)}
        assert found[measure] == [i for i in in_scope if key(rows[i], measure) not in known], measure
    for measure in duplicates:
        inside = Counter(key(rows[i], measure) for i in in_scope)
        outside = {key(row, measure) for i, row in enumerate(rows) if i not in in_scope}
        surplus = Counter({value: n - (value not in outside) for value, n in inside.items() if value is not None})
        assert Counter(key(rows[i], measure) for i in found[measure]) == surplus, measure
        assert set(found[measure]) <= set(in_scope)


@pytest.mark.parametrize("seed", range(2))
def test_row_counts_ages_and_queries_match_plain_python(db, seed):
    chance, now = random.Random(seed), datetime.now(UTC)
    hours = [chance.randrange(1, 500) for _ in range(12)]
    moments = [now - timedelta(hours=each) for each in hours]
    rows = [(at, at.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None), at.isoformat(), at.hour) for at in moments]
    fill(db, "zoned timestamptz, naive timestamp, written text, hour int", [*rows, (None,) * 4])
    ages = [
        {"id": f"{kind}-{name}", "property": kind, "value": 1, "unit": "h", "element": f"t.{name}"}
        for kind in ("latency", "retention")
        for name in ("zoned", "naive", "written")
    ]
    quality = [
        {"id": "rows", "metric": "rowCount", "mustBe": 13},
        sql_rule("late", "SELECT COUNT(*) FROM {object} WHERE hour > 11"),
        sql_rule("share", "SELECT 100.0 * COUNT(CASE WHEN hour > 11 THEN 1 END) / COUNT(*) FROM {object}"),
        sql_rule("mean", "SELECT AVG(hour) FROM {object} WHERE id < 6"),
    ]
    naive = {"name": "naive", "logicalType": "timestamp", "logicalTypeOptions": {"defaultTimezone": "Asia/Tokyo"}}

    seen = by_id(
        studio.verify(document({"name": "t", "properties": [naive], "quality": quality}, slaProperties=ages), db.url)
    )

    for age in ages:
        assert seen[age["id"]].value == pytest.approx((min if age["property"] == "latency" else max)(hours), abs=0.1)
    late = sum(at.hour > 11 for at in moments)
    expected = [13, late, 100 * late / 13, sum(at.hour for at in moments[:6]) / 6]
    assert [seen[rule["id"]].value for rule in quality] == pytest.approx(expected)
