"""The plan changes how many statements are sent, and never a count."""

import pytest

import studio
from studio.contract import measures as m
from studio.sources.adapters.postgres.session import PostgresSession
from studio.verification.execute.probes import LARGE
from tests.support.measuring import bad_ids, document, sql_rule


@pytest.fixture
def sent(monkeypatch):
    """Every statement that reaches PostgreSQL."""
    statements, execute = [], PostgresSession.execute
    monkeypatch.setattr(PostgresSession, "execute", lambda *call: statements.append(call[1]) or execute(*call))
    return statements


def test_a_large_table_gets_the_quicker_plan_and_the_same_counts(postgres, sent):
    postgres.run(f"""
        CREATE TABLE t AS SELECT i AS id, 'k' || i AS key, 'k' || least(i, {LARGE - 3}) AS repeated,
            CASE WHEN i % 1000 > 0 THEN 'C' || i % 2000 END AS code, (ARRAY['FR', 'de', NULL])[1 + i % 3] AS land,
            (ARRAY['new', 'old '])[1 + i % 2] AS state, current_date - i % 10 AS day, 1.0 * (i % 2) AS half
        FROM generate_series(1, {LARGE}) AS i; ANALYZE t""")
    field, ids = m.Field, range(1, LARGE + 1)
    expected = {
        m.Invalid(field("code"), pattern="^C[0-9]{1,3}$"): sum(i % 2000 > 1000 for i in ids),
        m.Size(field("code"), "characters", ">=", 3): sum(0 < i % 2000 < 10 for i in ids),
        m.Nulls(field("code")): LARGE // 1000,
        m.Invalid(field("land"), pattern="^[A-Z]{2}$"): sum(i % 3 == 1 for i in ids),
        m.Missing(field("land"), ("de",)): sum(i % 3 > 0 for i in ids),
        m.Invalid(field("state"), ("new", "old")): LARGE // 2,
        m.Invalid(field("key"), pattern="^k[1-9]"): 0,
        m.Duplicates((field("key"),)): 0,
        m.Duplicates((field("repeated"),)): 3,
        m.Duplicates((field("id"), field("land"))): 0,
        m.Duplicates((field("state"), field("day"))): LARGE - 10,
        m.Duplicates((field("id"), field("half"))): 0,
        m.Query("SELECT COUNT(*) FROM {object} WHERE day < CURRENT_DATE - 7"): LARGE // 5,
    }

    assert {measure: len(rows) for measure, rows in bad_ids(postgres, list(expected)).items()} == expected

    grouped = " ".join(sql for sql in sent if "GROUPING SETS" in sql)
    assert all(f'"{name}"' in grouped for name in ("code", "land", "state")) and '"key"' not in grouped
    assert sum("HASHTEXTEXTENDED" in sql for sql in sent) == 4


def test_rules_share_one_scan_and_equal_measures_run_once(postgres, sent):
    postgres.run("CREATE TABLE t AS SELECT i AS a FROM generate_series(1, 9) AS i; ANALYZE t")
    nulls = [{"metric": "nullValues", "mustBeLessThan": limit} for limit in (1, 2)]
    quality = [sql_rule(f"over{n}", f"SELECT COUNT(*) FROM t WHERE a > {n}", mustBe=9 - n) for n in range(9)]
    quality += [sql_rule("spread", "SELECT MAX(a) - MIN(a) FROM {object}", mustBe=8)]
    column = {"name": "a", "required": True, "unique": True, "quality": nulls}

    assert studio.verify(document({"name": "t", "properties": [column], "quality": quality}), postgres.url).ok

    (scan,) = [sql for sql in sent if '"public"."t"' in sql]
    assert scan.count("IS NULL") == 1


def test_many_small_tables_take_few_round_trips(postgres, sent):
    postgres.run("; ".join(f"CREATE TABLE t{n} AS SELECT generate_series(1, {n}) / 2 AS a" for n in range(60)))
    column = {"name": "a", "unique": True, "relationships": [{"to": "t3.a"}]}

    report = studio.verify(document(*({"name": f"t{n}", "properties": [column]} for n in range(60))), postgres.url)

    assert [r.value for r in report.results if r.kind == "relationship"] == [max(n - 3, 0) for n in range(60)]
    assert [r.value for r in report.results if r.kind == "duplicates"] == [max(n - 1, 0) // 2 for n in range(60)]
    assert len(sent) <= 6


def test_metadata_only_reads_no_rows(postgres, sent):
    postgres.run("CREATE TABLE t (a int)")
    table = {
        "name": "t",
        "properties": [{"name": "a", "required": True}],
        "quality": [sql_rule("q", "SELECT 1 FROM t")],
    }
    assert studio.verify(document(table), postgres.url, metadata_only=True).ok
    assert not [sql for sql in sent if '"t"' in sql]


def test_more_rules_than_a_row_can_hold(postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 AS id, 900 AS a")
    rules = [{"metric": "invalidValues", "arguments": {"validValues": [n]}, "mustBe": 0} for n in range(1700)]
    report = studio.verify(document({"name": "t", "properties": [{"name": "a", "quality": rules}]}), postgres.url)
    assert (len(report.failures), len(report.errors)) == (1699, 0)
