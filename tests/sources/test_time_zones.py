"""SQL rules and filters run in the role's zone, and built-in rules mean the same in any."""

import pytest

import studio
from studio.contract import read_contract
from studio.sources import open_source
from studio.verification import Options
from studio.verification.history.rebuild import history
from tests.support.measuring import by_id, document, sql_rule

TABLE = "CREATE TABLE t AS SELECT TIMESTAMPTZ '2024-01-02 03:00:00+00' AS sent"
ON_THE_FIRST = "CAST(sent AS date) = '2024-01-01'"
RULES = document(
    {
        "name": "t",
        "properties": [{"name": "sent", "logicalType": "timestamp", "required": True}],
        "quality": [sql_rule("first", f"SELECT COUNT(*) FROM t WHERE {ON_THE_FIRST}")],
    }
)


def test_the_roles_zone_gives_the_value_that_psql_gives(postgres, reader):
    role, url = reader
    postgres.run(f"{TABLE}; GRANT SELECT ON t TO {role}; ALTER ROLE {role} SET timezone = 'America/Los_Angeles'")
    report = studio.verify(RULES, url)
    assert by_id(report)["first"].value == 1 and "America/Los_Angeles" in str(report)
    assert by_id(studio.verify(RULES, url, where=ON_THE_FIRST))["t.sent.required"].measurement.rows == 1
    assert by_id(studio.verify(RULES, url, timezone="UTC"))["first"].value == 0


def test_duckdb_and_files_stay_in_utc_unless_asked(duck, tmp_path, cli):
    duck.run(TABLE)
    (tmp_path / "t.csv").write_text("sent\n2024-01-02 03:00:00+00:00\n2024-01-02 03:00:00\n")
    zoned = document(
        {
            "name": "t",
            "properties": [{"name": "sent", "physicalType": "timestamptz"}],
            "quality": [sql_rule("first", f"SELECT COUNT(*) FROM t WHERE {ON_THE_FIRST}")],
        }
    )
    for place, rows in ((duck.url, 1), (tmp_path / "t.csv", 2)):
        assert by_id(studio.verify(zoned, place))["first"].value == 0
        assert by_id(studio.verify(zoned, place, timezone="America/Los_Angeles"))["first"].value == rows
    (tmp_path / "c.odcs.yaml").write_text(zoned.text)
    assert cli("verify", "--db", duck.url, "--timezone", "America/Los_Angeles").exit_code == 1
    assert "not a time zone" in cli("verify", "--db", duck.url, "--timezone", "Mars").output


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_built_in_rules_mean_the_same_in_any_zone(db, zone):
    db.run("""CREATE TABLE t AS SELECT sent, sent AT TIME ZONE 'UTC' AS seen,
        CAST(sent AT TIME ZONE 'UTC' AS date) AS day, CAST(sent AT TIME ZONE 'UTC' AS text) AS written
        FROM (SELECT date_trunc('hour', now()) - i * INTERVAL '1 hour' AS sent FROM generate_series(48, 120) n(i)) s""")
    ((middle,),) = db.run("SELECT MAX(written) FROM (SELECT written FROM t ORDER BY 1 LIMIT 30) s")
    names = ("sent", "seen", "day", "written")
    listed = {"metric": "invalidValues", "mustBe": 0}
    columns = [
        {
            "name": name,
            "logicalType": "date" if name == "day" else "timestamp",
            "logicalTypeOptions": {"minimum": middle[:10] if name == "day" else middle},
            "quality": [
                {**listed, "arguments": each} for each in ({"validValues": [middle]}, {"pattern": middle[:10]})
            ],
        }
        for name in names
    ]
    fresh = [{"property": "latency", "value": 1, "unit": "h", "element": f"t.{name}"} for name in names]
    contract = document({"name": "t", "properties": columns}, slaProperties=fresh)

    def measured(timezone):
        read, options = read_contract(contract), Options(timezone=timezone)
        days = history(read, read.rules, open_source(db.url), options, column="sent")
        results = studio.verify(contract, db.url, timezone=timezone).results
        # A day is the session's, so only the totals are the same.
        counts = [seen[-1].value for measure, seen in days.measured.items() if measure.kind != "freshness"]
        return [each.value for each in results] + counts

    assert measured(zone) == pytest.approx(measured("UTC"), abs=0.5)
