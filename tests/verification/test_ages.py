"""Freshness and retention beside values that are in the future or are no time at all, and times in other zones."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import studio
from studio.contract import read_contract
from studio.contract.measures import RowCount
from studio.sources import open_source
from studio.stream.check.checker import BatchChecker
from studio.verification import Options
from studio.verification.history.rebuild import history
from tests.support.measuring import document, fill

HOUR = 3600


def contract(level="latency", logical="timestamp", **options):
    column = {"name": "seen", "logicalType": logical, "logicalTypeOptions": options}
    levels = [{"property": level, "value": 24, "unit": "h", "element": "t.seen"}]
    return document({"name": "t", "properties": [{"name": "id"}, column]}, slaProperties=levels)


def age(report):
    json.dumps(report.to_json(), allow_nan=False)
    (result,) = (each for each in report.results if each.kind in ("freshness", "retention"))
    return result


def ago(hours, zone="UTC"):
    return (datetime.now(UTC) - timedelta(hours=hours)).astimezone(ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M:%S")


def sqlite_with(tmp_path, values):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("CREATE TABLE t (id int, seen)")
        connection.executemany("INSERT INTO t VALUES (1, ?)", [(value,) for value in values])
    return tmp_path / "t.db"


@pytest.mark.parametrize("type_", ["timestamp", "timestamptz", "date", "text"])
def test_a_value_in_the_future_hides_no_dead_feed(db, type_):
    endless = [] if type_ == "text" else ["infinity", "-infinity"]
    fill(db, f"seen {type_}", [[each] for each in ["2020-01-01", "9999-12-31", ago(-50), None, *endless]])
    logical = "date" if type_ == "date" else "timestamp"
    result = age(studio.verify(contract(logical=logical, defaultTimezone="America/Los_Angeles"), db.url))
    assert result.outcome == "fail" and result.value > 40_000
    assert f"{2 + bool(endless)} values are in the future" in result.message


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize(
    ("hours", "outcome", "expected"), [((2, -3), "warn", 2), ((2, -0.03), "pass", 0), ((-3,), "fail", None)]
)
def test_future_values_warn_and_a_fast_clock_does_not(db, tmp_path, zone, hours, outcome, expected):
    values, terms = [ago(each, zone) for each in hours], contract(defaultTimezone=zone)
    fill(db, "seen timestamp", [[value] for value in values])
    reports = [studio.verify(terms, source) for source in (db.url, sqlite_with(tmp_path, values))]
    reports.append(BatchChecker(terms).check([{"id": 1, "seen": value} for value in values]).report)
    for result in map(age, reports):
        assert result.outcome == outcome and "null" not in result.message
        assert result.value == (expected and pytest.approx(expected, abs=0.02))


def test_minus_infinity_has_no_age(db):
    fill(db, "seen timestamp", [["-infinity"]])
    assert age(studio.verify(contract(), db.url)).outcome == "fail"
    terms = read_contract(contract())
    days = history(terms, terms.rules[-1:], open_source(db.url), Options())
    assert days.values(terms.rules[-1]) is None
    db.run(f"INSERT INTO t VALUES (1, '{ago(2)}'), (2, 'infinity')")
    kept = age(studio.verify(contract("retention"), db.url))
    assert kept.outcome == "warn" and kept.value == pytest.approx(2, abs=0.02) and "1 value is" in kept.message


def test_times_of_every_precision(duck):
    fill(duck, "seen timestamp_ns", [[ago(2)], ["2200-01-01"]])
    assert age(studio.verify(contract(), duck.url)).value == pytest.approx(2, abs=0.02)
    assert age(studio.verify(contract("retention"), duck.url)).outcome == "pass"


@pytest.mark.parametrize("zoned_first", [True, False])
def test_each_sqlite_time_has_its_own_zone(tmp_path, zoned_first):
    zoned, local = [ago(5) + "Z", int(datetime.now(UTC).timestamp()) - 5 * HOUR], [ago(7, "Asia/Tokyo")]
    path = sqlite_with(tmp_path, zoned * 60 + local if zoned_first else local * 120 + zoned)
    for level, hours in (("latency", 5), ("retention", 7)):
        result = age(studio.verify(contract(level, defaultTimezone="Asia/Tokyo"), path))
        assert (result.outcome, result.value) == ("pass", pytest.approx(hours, abs=0.02))


@pytest.mark.parametrize("moment", ["1975-07-01 12:00", "1999-07-01 12:00", "2010-01-01 12:00", "2016-03-27 03:10"])
def test_an_old_sqlite_time_has_the_offset_of_its_day(tmp_path, moment):
    result = age(studio.verify(contract(defaultTimezone="Europe/Paris"), sqlite_with(tmp_path, [moment])))
    then = datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo("Europe/Paris"))
    assert result.value == pytest.approx((datetime.now(UTC) - then).total_seconds() / HOUR, abs=0.02)


def test_the_days_of_sqlite_times_in_a_zone_with_summer_time(tmp_path):
    night = datetime.now(ZoneInfo("Europe/Paris")).replace(hour=0, minute=30) - timedelta(days=3)
    path = sqlite_with(tmp_path, [f"{night:%Y-%m-%d %H:%M}", f"{night.astimezone(UTC):%Y-%m-%dT%H:%MZ}"])
    terms = read_contract(contract(defaultTimezone="Europe/Paris"))
    past = history(terms, terms.rules[-1:], open_source(path), Options())
    assert past.errors == {} and {day.rows for day in past.measured[RowCount()]} == {0, 2}
