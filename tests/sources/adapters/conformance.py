"""One contract, and the value of each of its rules on the rows of `rows.py`. Every engine must give them all."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest

import studio
from studio.contract import read_contract
from studio.document import Document
from studio.errors import Cancelled, EditRefused, QueryFailed
from studio.sources import Job, open_source
from studio.verification import Options
from studio.verification.history.rebuild import history
from studio.verification.inspect.failing_rows import failing_rows
from tests.sources.adapters.rows import AWKWARD, NOON, NOW, TABLES
from tests.support.rule_form import typed_rule, with_rules

SINCE_LAST_EVENT = (NOW.replace(tzinfo=None) - NOON) / timedelta(days=1) + 1
_LOGICAL = {"text": "string", "decimal": "number", "double": "number", "timestamptz": "timestamp", "json": "object"}


class Case(NamedTuple):
    column: str | None
    settings: dict
    expected: float
    table: str = "parcels"


def options(**given):
    return {"logicalTypeOptions": given}


def metric(name, unit=None, **arguments):
    return {
        "quality": [
            {
                "metric": name,
                "mustBe": 0,
                **({"arguments": arguments} if arguments else {}),
                **({"unit": unit} if unit else {}),
            }
        ]
    }


def sql(query):
    return {"quality": [{"type": "sql", "query": query, "mustBe": 0}]}


def member(name, logical_type, **settings):
    return {"properties": [{"name": name, "logicalType": logical_type, **settings}]}


CASES = {
    "rows": Case(None, metric("rowCount"), 8),
    "no rows": Case(None, metric("rowCount"), 0, "nothing"),
    "required": Case("code", {"required": True}, 1),
    "required, with no rows": Case("id", {"required": True}, 0, "nothing"),
    "percent": Case("qty", metric("nullValues", "percent"), 12.5),
    "awkward name": Case(AWKWARD, options(minimum=1), 2),
    "missing text": Case("status", metric("missingValues", missingValues=["open"]), 4),
    "missing number": Case("qty", metric("missingValues", missingValues=[0, -5]), 3),
    "list minds case and spaces": Case("status", metric("invalidValues", validValues=["open", "shut"]), 2),
    "list minds accents": Case("town", metric("invalidValues", validValues=["Lyon", "Genève"]), 3),
    "list with quotes": Case("code", metric("invalidValues", validValues=["it's \\ 50%", "注文-😀"]), 5),
    "list of numbers": Case("price", metric("invalidValues", validValues=[0.3, 100, 0]), 4),
    "list of booleans": Case("ok", metric("invalidValues", validValues=[True]), 3),
    "list of dates": Case("day", metric("invalidValues", validValues=["2024-06-30"]), 5),
    "unique number": Case("id", {"unique": True}, 1),
    "unique text": Case("status", {"unique": True}, 3),
    "unique pair": Case(None, metric("duplicateValues", properties=["depot", "town"]), 1),
    "unique, with no rows": Case("id", {"unique": True}, 0, "nothing"),
    "pattern with a line end and foreign digits": Case("code", options(pattern=r"^[A-Z]{2}-\d$"), 6),
    "pattern is unanchored": Case("code", options(pattern="B-"), 4),
    "pattern minds case": Case("status", options(pattern="^open$"), 4),
    "pattern with a word boundary": Case("code", options(pattern=r"\b50\b"), 6),
    "pattern with a backslash": Case("code", options(pattern=r"'s\s\\"), 6),
    "pattern with groups": Case("town", options(pattern=r"^(?:L|Gen.)\w+?$"), 2),
    "pattern on a number": Case("qty", metric("invalidValues", pattern=r"^\d$"), 3),
    "email": Case("code", options(format="email"), 6),
    "longest, in characters": Case("code", options(maxLength=4), 3),
    "length counts spaces": Case("status", options(minLength=5), 6),
    "minimum": Case("qty", options(minimum=0), 1),
    "exclusive minimum": Case("price", options(exclusiveMinimum=0), 2),
    "maximum": Case("price", options(maximum=99.9), 1),
    "maximum of floats": Case("ratio", options(exclusiveMaximum=0.7), 3),
    "multiple": Case("qty", options(multipleOf=5), 2),
    "multiple of a tenth": Case("price", options(multipleOf=0.1), 2),
    "multiple of a tenth, in floats": Case("ratio", options(multipleOf=0.1), 1),
    "number format": Case("qty", options(format="u8"), 1),
    "earliest date": Case("day", options(minimum="2024-01-01"), 1),
    "latest timestamp": Case("seen", options(maximum="2024-07-01T10:00:00"), 1),
    "bound with an offset": Case("seen", options(maximum="2024-07-01T11:00:00+02:00"), 2),
    "bound on an instant": Case("sent", options(minimum=(NOW - timedelta(hours=55)).isoformat()), 4),
    "latest time": Case("clock", options(maximum="10:00:00"), 3),
    "relationship": Case("depot", {"relationships": [{"to": "depots.id"}]}, 2),
    "relationship on text": Case("town", {"relationships": [{"to": "depots.town"}]}, 3),
    "counting SQL": Case("qty", sql('SELECT COUNT(*) FROM {object} WHERE {property} > "depot" * 4'), 4),
    "SQL divides whole numbers": Case(None, sql('SELECT SUM("qty" / 4) FROM {object} WHERE "qty" > 0'), 7),
    "SQL divides decimals": Case(None, sql('SELECT COUNT(*) FROM {object} WHERE "price" / 8 = 12.5'), 1),
    "SQL with a join": Case(None, sql('SELECT COUNT(*) FROM {object} p JOIN "depots" d ON d."id" = p."depot"'), 5),
    "SQL with a boolean": Case(None, sql('SELECT MAX("qty") > 10 FROM {object}'), 1),
    "required member": Case("details", member("zip", "string", required=True), 2),
    "bound on a member": Case("details", member("floor", "number", **options(minimum=0)), 1),
    "pattern on a member": Case("details", member("zip", "string", **options(pattern="^[0-9]{5}$")), 1),
    "required keys": Case("details", options(required=["zip", "floor"]), 2),
    "most properties": Case("details", options(maxProperties=2), 4),
    "fewest items": Case("details", member("tags", "array", items={"logicalType": "string"}, **options(minItems=2)), 2),
    "unique items": Case(
        "details", member("tags", "array", items={"logicalType": "string"}, **options(uniqueItems=True)), 1
    ),
    "each item": Case("details", member("tags", "array", items={"logicalType": "string", **options(maxLength=1)}), 1),
}

# Rules on `events` as they are typed in the form, then their value now, and at the end of each of the last three days.
TYPED = {
    "where": (("nulls", "note"), {"where": "kind = 'in'"}, 14, (12, 13, 14)),
    "yesterday": (("nulls", "note"), {"over": "yesterday", "threshold": "5%"}, 10, (0, 20, 10)),
    "days": (("list", "kind", "in"), {"over": "3 days"}, 15, (15, 15, 15)),
    # Its value now depends on the time of day.
    "hours": (("nulls", "note"), {"over": "37 hours"}, None, (1, 2, 3)),
    "all_hours": (("nulls", "note"), {"over": "600 hours"}, 21, (18, 20, 21)),
    "each": (("nulls", "note"), {"each": "kind", "threshold": "5%"}, 14, (1200 / 90, 1300 / 95, 14)),
    "floor": (("rowCount",), {"each": "kind", "fewest_rows": "95", "threshold": ">= 1"}, 100, (0, 95, 100)),
    "all_three": (
        ("nulls", "note"),
        {"where": "id > 10", "each": "kind", "over": "2 days", "threshold": "5%"},
        *(100 / 9, (10, 10, 100 / 9)),
    ),
    "rows": (("rowCount",), {"over": "2 days", "where": "kind = 'out'", "threshold": ">= 1"}, 10, (10, 10, 10)),
    "repeats": (("unique", "kind"), {"over": "2 days"}, 18, (18, 18, 18)),
    "repeats_each": (("unique", "amount"), {"each": "kind", "threshold": "5%"}, 24, (1600 / 90, 2000 / 95, 24)),
    "key": (("key", None, "kind, amount"), {"where": "id > 0"}, 48, (32, 40, 48)),
    "pattern": (("pattern", "note", "^note [12] "), {"over": "3 days"}, 10, (27, 19, 10)),
    "average": (("statistic", "id", "average"), {"over": "yesterday"}, 14.5, (34.5, 24.5, 14.5)),
    "sum": (("statistic", "amount", "sum"), {"over": "yesterday", "each": "kind"}, 36.25, (38.75, 37.5, 36.25)),
    "median": (("statistic", "id", "median"), {"over": "yesterday", "where": "kind = 'in'"}, 14, (34, 24, 14)),
    "fresh": (("freshness", "created_at"), {"each": "kind", "threshold": "<= 1d"}, SINCE_LAST_EVENT, (0.5, 0.5, 0.5)),
    "if": (("ifThen", "note", "kind", "out", "filled"), {}, 7, (6, 7, 7)),
    "against": (("comparison", "id", "> amount"), {}, 0, (0, 0, 0)),
    "product": (("arithmetic", "id", "amount * 4 + 9"), {}, 196, (177, 187, 196)),
    "overlap": (("noOverlap", "amount", "id", "kind"), {"over": "yesterday"}, 8, (8, 8, 8)),
    "current": (("oneCurrent", "note", "created_at", "null"), {}, 13, (12, 13, 13)),
    "total": (("matchingTotal", "id", "depots.id"), {}, 1, (1, 1, 1)),
    "own_total": (("matchingTotal", "amount", "parcels.qty", "id = id", "20"), {}, 3, (3, 3, 3)),
    "bad_rows": (("badRows", None, "SELECT created_at FROM {object} GROUP BY created_at"), {}, 20, (18, 19, 20)),
    "frequency": (("frequency", "created_at", "day"), {}, 0, (0, 0, 0)),
    "loaded_by": (("timeOfAvailability", "created_at", "00:00 UTC"), {}, 1, (1, 1, 1)),
}


def contract_of(*cases, **more):
    """Written for PostgreSQL, so that every other engine has to translate its SQL."""
    schema = []
    for table in dict.fromkeys(["parcels", "depots", *(case.table for case in cases)]):
        columns = {name: {"name": name, "logicalType": _LOGICAL.get(t, t)} for name, t in TABLES[table][0].items()}
        own = {"name": table, "properties": list(columns.values())}
        for case in (case for case in cases if case.table == table):
            (columns[case.column] if case.column else own).update(case.settings)
        schema.append(own)
    server = {"server": "origin", "type": "postgres", "host": "127.0.0.1", "port": 1, "database": "unused"}
    header = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "parcels", "version": "1.0.0", "status": "active"}
    return Document.from_data({**header, "servers": [server], "schema": schema, **more})


def measured(report):
    (result,) = [each for each in report.results if each.kind not in ("type", "schema")]
    assert result.value is not None, f"{result.message}\n{result.measurement.sql}"
    return result


class Conformance:
    """An engine's tests extend this, with a `place` fixture that holds the rows."""

    # Keys match by the parent's collation.
    orphan_towns = ("Geneve", "Lyon ", "lyon")
    # A statement that runs for hours.
    endless = "SELECT MAX(a.id + b.id + c.id + d.id + e.id + f.id) FROM " + ", ".join(f"events {n}" for n in "abcdef")

    @pytest.fixture(scope="class")
    @classmethod
    def results(cls, place):
        """Each case's result. Cases on different columns share a run, as a real contract's rules do."""
        found, waiting = {}, dict(CASES)
        while waiting:
            together = {(case.table, case.column): name for name, case in reversed(waiting.items())}
            report = studio.verify(contract_of(*map(waiting.pop, together.values())), place)
            for result in report.results:
                if result.kind not in ("type", "schema") and not result.id.endswith(".hasRows"):
                    on_column = result.rule.path[2] == "properties"
                    column = list(TABLES[result.rule.table][0])[result.rule.path[3]] if on_column else None
                    found[together[result.rule.table, column]] = result
        return found

    @pytest.mark.parametrize("name", CASES)
    def test_value(self, results, name):
        expected = len(self.orphan_towns) if name == "relationship on text" else CASES[name].expected
        assert results[name].value == expected, f"{results[name].message}\n{results[name].measurement.sql}"

    def test_types_written_for_another_engine(self, place):
        stated = {"id": "integer", "code": "text", "price": "numeric(8,2)", "ratio": "float8", "ok": "bool"}
        stated |= {"day": "date", "seen": "timestamp", "sent": "timestamptz", "clock": "time", "details": "jsonb"}
        right = [Case(column, {"physicalType": type_}, 0) for column, type_ in stated.items()]
        wrong = Case("town", {"logicalType": "integer"}, 1)
        report = studio.verify(contract_of(*right, wrong), place)
        assert [(r.column, r.outcome) for r in report.results if r.outcome != "pass"] == [("town", "fail")]

    @pytest.mark.parametrize(
        ("column", "zone", "newest"),
        [
            ("sent", "Asia/Tokyo", NOW - timedelta(hours=3)),
            ("seen", "UTC", datetime(2024, 7, 1, 10, 0, 1, tzinfo=UTC)),
            ("seen", "Europe/Paris", datetime(2024, 7, 1, 8, 0, 1, tzinfo=UTC)),
            ("day", "UTC", datetime(2025, 1, 1, tzinfo=UTC)),
        ],
    )
    def test_freshness(self, place, column, zone, newest):
        promise = {"property": "latency", "value": 1, "unit": "h", "element": f"parcels.{column}"}
        zoned = [Case(column, options(defaultTimezone=zone), 0)] if zone != "UTC" else []
        result = measured(studio.verify(contract_of(*zoned, slaProperties=[promise]), place))
        assert result.value == pytest.approx((datetime.now(UTC) - newest) / timedelta(hours=1), abs=0.05)

    def test_a_filter_narrows_rows_but_not_what_they_are_compared_with(self, place):
        report = studio.verify(
            contract_of(CASES["unique number"]),
            place,
            only="parcels.id",
            where='"qty" IS NULL'.replace('"', self.quote),
        )
        assert (measured(report).value, measured(report).measurement.rows) == (1, 1)

    quote = '"'

    def test_a_broken_rule_takes_no_other_with_it(self, place):
        broken = Case(None, sql("SELECT COUNT(*) FROM {object} WHERE no_such_column > 1"), 0)
        report = studio.verify(contract_of(broken, CASES["minimum"], CASES["required"]), place)
        found = {r.kind: (r.outcome, r.value) for r in report.results if r.kind not in ("type", "schema")}
        assert found == {"sql": ("error", None), "bound": ("fail", 1), "nulls": ("fail", 1)}
        assert "no_such_column" in report.errors[0].message.lower()

    def test_a_draft_verifies_clean(self, place):
        draft = studio.draft(place, profile=True)
        assert sorted(table["name"] for table in draft.data["schema"]) == sorted(TABLES)
        assert [problem for problem in studio.lint(draft) if problem.level == "error"] == []
        report = studio.verify(draft, place)
        notable = [r for r in report.results if r.outcome not in ("pass", "skipped")]
        assert [(r.id, r.message) for r in notable if TABLES[r.table][1] or not r.id.endswith(".hasRows")] == []
        assert {"nulls", "invalid"} <= {r.kind for r in report.results if (r.table, r.column) == ("events", "kind")}

    def test_history(self, place):
        promise = {"property": "latency", "value": 1, "unit": "d", "element": "events.created_at"}
        cases = [
            Case("note", {"required": True}, 0, "events"),
            Case("kind", options(pattern="^in$"), 0, "events"),
            Case("amount", {"unique": True, "relationships": [{"to": "depots.id"}]}, 0, "events"),
            Case("created_at", options(defaultTimezone="Atlantic/Reykjavik"), 0, "events"),
        ]
        contract = read_contract(contract_of(*cases, slaProperties=[promise]))
        rules = [rule for rule in contract.rules if rule.table == "events" and rule.measure.kind != "type"]
        past = history(contract, rules, open_source(place), Options(timezone="UTC"))
        assert past.errors == {}
        days = [past.days.index(NOW.date() - timedelta(days=ago)) for ago in (1, 2, 3, 4)]
        measured = {measure.kind: [each.value for each in seen] for measure, seen in past.measured.items()}
        added = {kind: [values[day] - values[day - 1] for day in days] for kind, values in measured.items()}
        assert [added[kind] for kind in ("rowCount", "nulls", "invalid")] == [[10] * 4, [1, 2, 0, 1], [5] * 4]
        assert "duplicates" in added
        assert added["relationship"] == [9, 10, 10, 9]
        assert [measured["freshness"][day] for day in days] == pytest.approx([12 * 3600] * 4, abs=1)

    # Those of TYPED that the engine's own SQL cannot say. Written for another, they are errors.
    unwritten = ()

    @pytest.mark.parametrize("written_for", ["this engine", "postgres"])
    def test_scoped_and_business_rules_and_their_history(self, place, written_for):
        data = contract_of(Case(None, {}, 0, "events")).data
        engine = open_source(place).dialect.name if written_for == "this engine" else written_for
        data = {**data, "servers": [{**data["servers"][0], "type": engine}], "schema": data["schema"][::-1]}
        base, rules = read_contract(Document.from_data(data)), {}
        for name, (typed, scope, *_) in TYPED.items():
            with suppress(EditRefused):
                rules[name] = typed_rule(base, *typed, **scope)
        assert TYPED.keys() - rules.keys() == set(self.unwritten if written_for == "this engine" else ())
        document = with_rules(base, rules).document
        now = {each.id: each for each in studio.verify(document, place, timezone="UTC").results}
        report = studio.history(document, place, days=3, replay=True, timezone="UTC")
        past = {each.rule.id: each for each in report.rules}
        wrong = []
        assert {now[name].outcome for name in rules if name in self.unwritten} <= {"error"}
        for name in rules.keys() - self.unwritten:
            value, days = TYPED[name][2:]
            found = [day.value for day in past[name].days]
            if now[name].value is None or value not in (None, pytest.approx(now[name].value, abs=0.01)):
                wrong.append(f"{name} is {now[name].value}: {now[name].message}")
            if found != pytest.approx(days, abs=1e-4):
                wrong.append(f"{name} was {found}: {past[name].summary}")
        assert not wrong, "\n".join(wrong)

    def test_a_column_needs_no_stated_type(self, place):
        bare = Document.from_data({"schema": [{"name": "events", "properties": [{"name": "kind", "unique": True}]}]})
        assert [(r.kind, r.value) for r in studio.verify(bare, place).failures] == [("duplicates", 198)]

    def test_the_bad_rows_are_those_that_were_counted(self, place):
        contract = read_contract(contract_of(CASES["unique number"], CASES["minimum"], CASES["relationship on text"]))
        rules = [rule for rule in contract.rules if rule.measure.kind != "type"]
        ids, commonest = {}, {}
        for rule in rules:
            with failing_rows(contract, rule, open_source(place), Options()) as bad:
                page = bad.page(2, offset=int(rule.measure.kind == "relationship"))
                ids[rule.measure.kind] = sorted(row[page.columns.index("id")] for row in page.rows)
                commonest[rule.measure.kind] = sorted(value for value, _ in bad.commonest().rows)
        assert (ids["duplicates"], ids["bound"], len(ids["relationship"])) == ([6], [5], len(self.orphan_towns[1:]))
        assert commonest == {"duplicates": ["6"], "bound": ["-5"], "relationship": list(self.orphan_towns)}

    def test_cancel_stops_the_statement(self, place):
        job, started = Job(), threading.Event()
        with open_source(place).session(job) as session, ThreadPoolExecutor(1) as pool:
            session.describe(session.schema, ["events"])
            running = pool.submit(lambda: (started.set(), session.rows(self.endless)))
            started.wait()
            self.wait_until_running(running)
            job.cancel()
            with pytest.raises(Cancelled):
                running.result(60)

    def wait_until_running(self, running):
        with pytest.raises(TimeoutError):
            running.result(0.2)

    def test_a_timeout_leaves_the_session_working(self, place):
        with open_source(place).session(timeout=self.patience) as session:
            session.describe(session.schema, ["events"])
            with pytest.raises(QueryFailed, match="Allow more with --timeout"):
                session.rows(self.endless)
            assert session.rows("SELECT COUNT(*) FROM events") == [(200,)]

    patience = 0.5
