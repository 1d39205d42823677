"""Service levels by the calendar: read, written, edited, compared, and verified at chosen clocks."""

from datetime import datetime

import pytest

import studio
from studio.contract import labels, read_contract
from studio.contract import measures as m
from studio.contract.write.add_drop import drop_rule
from studio.contract.write.change import change_rule
from studio.errors import EditRefused
from studio.verification.execute import measurer
from studio.workspace.rule_form import fields_of, rule_of
from tests.support.contracts import contract
from tests.support.rule_form import typed_rule, with_rules

TABLE = """
schema:
  - name: t
    properties:
      - {name: at, logicalType: timestamp}
      - {name: local, logicalType: timestamp, logicalTypeOptions: {defaultTimezone: Europe/Paris}}
      - {name: day, logicalType: date}
      - {name: n, logicalType: integer}
"""
BY_SEVEN = "timeOfAvailability", "at", "07:00 Europe/Paris", "business days", "12-25, 2026-04-06"


def having(*entries, table=TABLE, version="v3.1.0"):
    levels = f"slaProperties: [{', '.join(f'{{{each}}}' for each in entries)}]\n" if entries else ""
    return read_contract(contract(table + levels, version))


def typed(*fields):
    return with_rules(having(), {"it": typed_rule(having(), *fields)})


def edited(terms, *settings, **more):
    rule, table = terms.rules[-1], terms.tables[0]
    fields = fields_of(rule, terms, table)._replace(settings=settings, **more)
    return change_rule(terms, rule, rule_of(fields, rule, terms, table, is_new=False))


@pytest.fixture
def at_clock(db, monkeypatch):
    """The result of a contract's last rule, with rows of these times, when the database's clock says `now` in UTC."""
    db.run('CREATE TABLE t ("at" timestamptz, local timestamp, day date, n int)')

    def result(terms, now, *times):
        rows = ", ".join(f"('{each}:00+00', '{each}:00', '{each[:10]}', 1)" for each in times)
        db.run("DELETE FROM t;" + f"INSERT INTO t VALUES {rows}" * bool(times))
        monkeypatch.setattr(measurer, "database_time", lambda _: datetime.fromisoformat(f"{now}Z"))
        return next(each for each in studio.verify(terms.document, db.url).results if each.rule == terms.rules[-1])

    return result


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("property: frequency, value: 1, valueExt: 1, unit: d", "loaded every day"),
        ("property: fy, value: 6, unit: hours", "loaded every 6 hours"),
        ("property: frequency, value: P1W", "loaded every week"),
        ("property: Frequency, value: Monthly", "loaded every month"),
        ("property: timeOfAvailability, value: 09:00-08:00", "loaded by 09:00 -08:00"),
        ("property: td, value: '07:30:00Z'", "loaded by 07:30 UTC"),
        ("property: td, value: 07:00 America/New_York", "loaded by 07:00 America/New_York"),
        ("property: td, value: 12am CET", "loaded by 00:00 CET"),
        ("property: td, value: 6 pm, schedule: 0 20 * * MON-FRI", "loaded by 18:00 UTC on business days"),
        ("property: td, value: '07:00', scheduler: airflow, schedule: nightly", "loaded by 07:00 UTC"),
    ],
)
def test_spellings(entry, words):
    assert labels.describe(having(f"{entry}, element: t.at").rules[-1]) == words


def test_the_standards_examples(public_data):
    files = (public_data / "odcs-examples").rglob("*.yaml")
    examples = [studio.load(each) for each in files if "timeOfAvailability" in each.read_text()]
    # Their elements name a table that they do not have.
    table = {"name": "tab1", "properties": [{"name": "txn_ref_dt", "logicalType": "date"}]}
    assert examples
    for example in examples:
        own = [r.measure for r in read_contract(example).rules if r.measure.term in ("frequency", "timeOfAvailability")]
        assert list(map(type, own)) == [m.Unchecked] * 3
        rules = read_contract(example.set(("schema",), [table])).rules
        levels = [rule.measure.position for rule in rules if isinstance(rule.measure, m.Due)]
        assert levels == ["every day", "09:00 -08:00", "08:00 -08:00"]


def test_prose_and_elements_that_are_no_times_stay_skipped(duck, cli):
    duck.run('CREATE TABLE t AS SELECT now() AS "at", now()::timestamp AS local, current_date AS day, 1 AS n')
    prose = ["near real time", "06:00 daily", "9am PST", "business hours", "25:00", "'07:00', schedule: '@daily'"]
    prose += ["'07:00', valueExt: except public holidays", "'07:00', schedule: 0 7 L-9 x *", "[1]", "null", ".nan"]
    entries = [f"property: {name}, value: {each}, element: t.at" for name in ("frequency", "td") for each in prose]
    for element in ("", ", element: t", ", element: t.n", ", element: t.gone", ", element: other.at"):
        entries += [f"property: frequency, value: 1, unit: d{element}", f"property: td, value: '07:00'{element}"]
    results = [r for r in studio.verify(having(*entries).document, duck.url).results if r.kind != "type"]
    assert [each.outcome for each in results] == ["skipped"] * len(entries)
    valid = having(*(each for each in entries if "[1]" not in each and ".nan" not in each))
    assert cli("verify", valid.document.save("t.odcs.yaml").path, "--db", duck.url, "--strict").exit_code == 0


@pytest.mark.parametrize(
    "fields",
    [
        BY_SEVEN,
        ("timeOfAvailability", "at", "07:00 America/Sao_Paulo", "every day", ""),
        ("timeOfAvailability", "day", "23:30 +05:30", "* * 1-6", ""),
        *(("frequency", "at", each) for each in ("day", "15 minutes", "6 hours", "2 weeks", "month", "year")),
    ],
)
def test_the_form_writes_valid_odcs_that_reads_back_and_drops(fields, cli):
    terms = typed(*fields)
    assert cli("lint", terms.document.save("t.odcs.yaml").path).exit_code == 0
    again = fields_of(terms.rules[-1], terms, terms.tables[0])
    assert (again.kind, again.column.name, *again.settings) == fields
    assert drop_rule(terms, terms.rules[-1]).text == having().document.text


@pytest.mark.parametrize(
    "fields",
    [
        *(("timeOfAvailability", "at", each) for each in ("7", "24:00", "07:00 Europe/Pariss")),
        *(("timeOfAvailability", "at", "07:00", each) for each in ("sometimes", "* * * 1", "31 2 *", "* * 9")),
        ("timeOfAvailability", "at", "07:00", "", "02-30"),
        ("timeOfAvailability", "n", "07:00"),
        *(("frequency", "at", each) for each in ("0 days", "1.5 days", "often", "5 m")),
    ],
)
def test_the_form_refuses(fields):
    with pytest.raises(EditRefused):
        typed(*fields)


def test_an_edit_keeps_what_it_does_not_change():
    kept = {"property": "fy", "valueExt": 2, "element": "t.at", "scheduler": "cron", "schedule": "0 9 * * *"}
    terms = having("property: fy, value: 1, valueExt: 2, unit: d, element: t.at, scheduler: cron, schedule: 0 9 * * *")
    assert edited(terms, "6 hours").data["slaProperties"] == [{**kept, "value": 6, "unit": "h"}]
    terms = having("property: td, value: 7am, element: at, scheduler: airflow, schedule: nightly, driver: regulatory")
    (before,) = terms.document.data["slaProperties"]
    assert edited(terms, "08:00 UTC", "", "").data["slaProperties"] == [before | {"value": "08:00 UTC"}]
    described = edited(terms, "07:00 UTC", "every day", "", description="For the morning report.")
    assert described.data["slaProperties"] == [before | {"description": "For the morning report."}]


def test_days_and_holidays_come_and_go():
    plain = typed("timeOfAvailability", "at", "07:00 Europe/Paris")
    full = edited(plain, *BY_SEVEN[2:])
    assert full.data == typed(*BY_SEVEN).document.data
    assert edited(read_contract(full), "07:00 Europe/Paris", "", "").text == plain.document.text


def test_one_of_two_elements_is_edited_or_dropped_alone():
    terms = having("property: frequency, value: 1, unit: d, element: 't.at, t.day', driver: analytics")
    entry = {"property": "frequency", "value": 1, "unit": "d", "element": "t.at", "driver": "analytics"}
    assert edited(terms, "2 days").data["slaProperties"] == [entry, entry | {"value": 2, "element": "t.day"}]
    assert drop_rule(terms, terms.rules[-1]).data["slaProperties"] == [entry]


@pytest.mark.parametrize(
    ("settings", "direction", "named"),
    [
        (("06:00 Europe/Paris", *BY_SEVEN[3:]), "stricter", "06:00"),
        (("08:00 Europe/Paris", *BY_SEVEN[3:]), "looser", "08:00"),
        (("07:00 Asia/Tokyo", *BY_SEVEN[3:]), "neutral", "Tokyo"),
        ((BY_SEVEN[2], "every day", BY_SEVEN[4]), "stricter", "business days"),
        ((*BY_SEVEN[2:4], "01-01, 12-25, 2026-04-06"), "looser", "01-01"),
    ],
)
def test_diff_of_a_deadline(settings, direction, named):
    old = typed(*BY_SEVEN)
    (change,) = studio.compare(old.document, edited(old, *settings)).changes
    assert (change.bump, change.direction.value) == ("patch", direction)
    assert named in change.message


def test_diff_of_a_frequency():
    daily = typed("frequency", "at", "day").document
    (change,) = studio.compare(daily, typed("frequency", "at", "week").document).changes
    assert (change.bump, change.direction.value) == ("patch", "looser")
    assert not studio.compare(daily, having("id: it, property: fy, value: daily, element: t.at").document).changes
    assert [studio.compare(*pair).bump for pair in ((daily, having().document), (having().document, daily))] == [
        "major",
        "minor",
    ]


def test_by_seven_on_business_days(at_clock):
    terms, thursday, friday = typed(*BY_SEVEN), "2026-03-26 05:00", "2026-03-27 05:59"
    # Paris goes from UTC+1 to UTC+2 on Sunday 29 March.
    cases = {
        ("2026-03-27 05:59", thursday): "pass",
        ("2026-03-27 06:00", thursday): "fail",
        ("2026-03-27 06:00", thursday, "2026-03-27 06:00"): "pass",
        ("2026-03-27 09:00", thursday, "2026-03-27 06:30"): "warn",
        ("2026-03-27 09:00", thursday, "2026-03-28 05:00"): "fail",
        ("2026-03-29 12:00", thursday, friday): "pass",
        ("2026-03-29 12:00", thursday): "fail",
        ("2026-03-30 04:59", thursday, friday): "pass",
        ("2026-03-30 05:00", thursday, friday): "fail",
        ("2026-03-30 09:00", friday, "2026-03-30 05:30"): "warn",
        ("2026-04-06 12:00", "2026-04-03 04:00"): "pass",
        ("2026-04-07 12:00", "2026-04-03 04:00"): "fail",
        ("2026-12-27 12:00", "2026-12-24 04:00"): "pass",
        ("2026-03-27 09:00",): "fail",
    }
    assert {case: at_clock(terms, *case).outcome for case in cases} == cases
    late = at_clock(terms, "2026-03-27 09:00", thursday, "2026-03-27 06:30")
    assert late.message == "The rows that were due by Fri 27 Mar 07:00 CET came 30 min late."


def test_a_deadline_in_the_hour_that_is_skipped_or_repeated(at_clock):
    terms = typed("timeOfAvailability", "at", "02:30 Europe/Paris")
    cases = {
        ("2026-03-29 00:59", "2026-03-28 01:00"): "pass",
        ("2026-03-29 01:30", "2026-03-28 01:00"): "fail",
        ("2026-10-25 00:29", "2026-10-24 00:00"): "pass",
        ("2026-10-25 00:31", "2026-10-24 00:00"): "fail",
        ("2026-10-25 01:10", "2026-10-24 00:00"): "fail",
    }
    assert {case: at_clock(terms, *case).outcome for case in cases} == cases


def test_times_without_a_zone_are_in_the_columns(at_clock):
    terms = typed("timeOfAvailability", "local", "07:00")
    outcomes = [
        at_clock(terms, "2026-07-02 12:00", "2026-07-01 06:00", f"2026-07-02 {each}") for each in ("06:59", "07:01")
    ]
    assert [each.outcome for each in outcomes] == ["pass", "warn"]


def test_dates_may_be_those_of_the_due_day_before(at_clock):
    terms = typed("timeOfAvailability", "day", "07:00 America/Los_Angeles", "business days")
    cases = {"2026-03-26 00:00": "fail", "2026-03-27 00:00": "pass", "2026-03-30 00:00": "pass"}
    assert {day: at_clock(terms, "2026-03-30 18:00", "2026-03-02 00:00", day).outcome for day in cases} == cases


def test_a_timestamp_that_odcs_3_0_calls_a_date_is_held_to_its_time(at_clock):
    table = "schema: [{name: t, properties: [{name: at, logicalType: date}]}]\n"
    terms = having("property: td, value: '07:00', element: t.at", table=table, version="v3.0.2")
    assert at_clock(terms, "2026-03-27 09:00", "2026-03-26 06:00").outcome == "fail"


def test_frequency(at_clock):
    old = "2020-01-01 00:00"
    cases = {
        ("at", "day", "2026-03-27 23:00", old, "2026-03-26 00:00"): "pass",
        ("at", "day", "2026-03-27 00:00", old, "2026-03-25 23:59"): "fail",
        ("at", "day", "2026-03-27 12:00", old, "2026-03-27 00:00"): "warn",
        ("at", "day", "2026-03-27 12:00", old, "2026-04-01 00:00"): "fail",
        ("at", "day", "2026-03-27 12:00"): "fail",
        ("at", "6 hours", "2026-03-27 12:59", old, "2026-03-27 06:00"): "pass",
        ("at", "6 hours", "2026-03-27 13:00", old, "2026-03-27 06:59"): "fail",
        ("at", "week", "2026-03-29 23:00", old, "2026-03-16 00:00"): "pass",
        ("at", "week", "2026-03-30 00:00", old, "2026-03-22 23:59"): "fail",
        ("at", "month", "2026-01-31 12:00", old, "2025-12-01 00:00"): "pass",
        ("at", "month", "2026-01-01 00:00", old, "2025-11-30 23:59"): "fail",
        ("local", "day", "2026-03-29 22:00", old, "2026-03-29 00:00"): "pass",
        ("local", "day", "2026-03-29 22:00", old, "2026-03-28 23:30"): "fail",
        ("day", "day", "2026-03-27 12:00", old, "2026-03-26 00:00"): "pass",
        ("day", "day", "2026-03-27 12:00", old, "2026-03-25 00:00"): "fail",
        ("day", "hour", "2026-03-27 12:00", old, "2026-03-27 00:00"): "pass",
        ("day", "hour", "2026-03-27 12:00", old, "2026-03-26 00:00"): "fail",
    }
    assert {case: at_clock(typed("frequency", *case[:2]), *case[2:]).outcome for case in cases} == cases


def test_on_the_databases_own_clock(db):
    db.run("CREATE TABLE t AS SELECT now() - interval '1 day' AS \"at\", current_date - 9 AS day")
    terms = having(*(f"id: {name}, property: frequency, value: 2d, element: t.{name}" for name in ("at", "day")))
    results = studio.verify(terms.document, db.url).results
    assert [each.outcome for each in results if each.kind == "frequency"] == ["pass", "fail"]
