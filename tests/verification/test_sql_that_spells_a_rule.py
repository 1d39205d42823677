"""SQL in the shape of a built-in rule opens as that rule, and gives what the database gives for the text."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import studio
from studio.contract import Rule, Threshold, read_contract
from studio.contract import measures as m
from studio.contract.labels import describe
from studio.contract.write.placement import quality_entry
from studio.sources import open_source
from studio.stream.check.checker import BatchChecker
from studio.verification import Options
from studio.verification.inspect.failing_rows import failing_rows
from tests.support.measuring import by_id, document, fill, sql_rule

COUNT = "SELECT COUNT(*) FROM {object} WHERE "
AGE = "SELECT EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - MAX({property})) / 86400 FROM {object}"
SHAPES = [
    ("f", COUNT + "{property} < 0", None, "≥ 0"),
    ("f", COUNT + "{property} NOT BETWEEN 0 AND 255", None, "format u8"),
    (
        "f",
        "SELECT COALESCE(100.0 * COUNT(CASE WHEN {property} <= 0 THEN 1 END) / NULLIF(COUNT(*), 0), 0) FROM {object}",
        "percent",
        "> 0",
    ),
    ("id", COUNT + "MOD({property}, 2) <> 0", None, "multiple of 2"),
    ("s", COUNT + "LENGTH({property}) > 2", None, "length ≤ 2"),
    ("s", COUNT + "{property} < '2024-01-01'", None, "≥ 2024-01-01"),
    ("a", COUNT + "COALESCE(ARRAY_LENGTH({property}, 1), 0) > 1 AND {property} IS NOT NULL", None, "items ≤ 1"),
    ("seen", COUNT + "{property} < '2024-01-01 05:00:00+09:00'", None, "≥ 2024-01-01 05:00:00+09:00"),
    ("seen", AGE, "d", "freshness = 0 d"),
    ("seen", AGE.replace("MAX", "MIN"), "d", "retention = 0 d"),
]


def under(name, *rules, **settings):
    return document({"name": "t", "properties": [{"name": name, "quality": list(rules), **settings}]})


@pytest.fixture
def table(db):
    rows = [("NaN", "soon", "2024-01-01 00:00"), (-1, "2023", "9999-12-31"), (1, "é", None)]
    fill(db, "f float8, s text, seen timestamp", rows)
    db.run("ALTER TABLE t ADD a int[]; UPDATE t SET a = ARRAY[1, 2] WHERE id = 1")
    return db


@pytest.mark.parametrize(("column", "query", "unit", "words"), SHAPES)
def test_one_more_space_changes_nothing(table, column, query, unit, words):
    spaced = query.replace(" FROM {object}", "  FROM {object}")
    rules = [sql_rule(name, sql) | ({"unit": unit} if unit else {}) for name, sql in (("a", query), ("b", spaced))]
    contract = under(column, *rules, logicalTypeOptions={"defaultTimezone": "Asia/Tokyo"})
    seen = by_id(studio.verify(contract, table.url))
    ((expected,),) = table.run(query.format(object="t", property=column))
    assert [seen["a"].value, seen["b"].value] == [pytest.approx(float(expected), abs=0.001)] * 2
    assert describe(seen["a"].rule) == words


def test_the_option_still_counts_nan_beside_the_sql(table):
    contract = under("f", sql_rule("sql", SHAPES[0][1]), logicalType="number", logicalTypeOptions={"minimum": 0})
    assert [each.value for each in studio.verify(contract, table.url).results if each.kind == "bound"] == [2, 1]
    read = read_contract(contract)
    with failing_rows(read, read.rules[-1], open_source(table.url), Options()) as bad:
        assert len(bad.page(9).rows) == 1
    batch = BatchChecker(under("f", sql_rule("sql", SHAPES[0][1]), logicalType="number")).check([{"f": -1}, {"f": 1}])
    assert len(batch.rejected) == 1 and by_id(batch.report)["sql"].value == 1


def test_an_age_in_the_future_is_no_clean_pass(table):
    rule = sql_rule("age", AGE, mustBeLessOrEqualTo=1) | {"unit": "d"}
    assert by_id(studio.verify(under("seen", rule), table.url))["age"].outcome == "warn"


def test_what_the_engine_has_no_function_for_is_measured_as_the_rule(postgres, tmp_path):
    fill(postgres, "f float8", [[0.3], [0.35]])
    rule = sql_rule("q", COUNT + "MOD({property}, 0.1) <> 0")
    assert by_id(studio.verify(under("f", rule), postgres.url))["q"].value == 1
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript("CREATE TABLE t (seen DATETIME); INSERT INTO t VALUES (DATETIME('now', '-2 days'))")
    report = studio.verify(under("seen", sql_rule("q", AGE) | {"unit": "d"}), tmp_path / "t.db")
    assert by_id(report)["q"].value == pytest.approx(2, abs=0.001)


@pytest.mark.parametrize(
    ("rule", "zone", "value"),
    [
        (Rule("t", m.MultipleOf(m.Field("f"), 0.1)), "UTC", 1),
        (Rule("t", m.Freshness(m.Field("seen")), Threshold("mustBeLessThan", 1), "h"), "UTC", 3),
        (Rule("t", m.Freshness(m.Field("seen"), "Asia/Tokyo"), Threshold("mustBeLessThan", 1), "h"), "Asia/Tokyo", 12),
    ],
)
def test_the_sql_that_is_written_for_a_rule_says_what_the_rule_means(db, rule, zone, value):
    fill(db, "f float8, seen timestamp", [(0.3, "9999-12-31"), (0.35, None)])
    db.run("UPDATE t SET seen = now() AT TIME ZONE 'UTC' - INTERVAL '3 hours' WHERE id = 1")
    name, options = rule.measure.field.column, {"logicalTypeOptions": {"defaultTimezone": zone}}
    entry = quality_entry(read_contract(under(name, **options)), replace(rule, id="q", severity="warning"))
    spaced = entry | {"id": "spaced", "query": entry["query"].replace(" FROM {", "  FROM {")}
    seen = by_id(studio.verify(under(name, entry, spaced, **options), db.url))
    assert seen["q"].rule == rule
    assert [seen["q"].value, seen["spaced"].value] == [pytest.approx(value, abs=0.01)] * 2
