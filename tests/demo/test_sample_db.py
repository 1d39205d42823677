from datetime import UTC, datetime, timedelta

import studio
from studio.demo import prepare_demo
from studio.locations import shipped
from tests.drafts.drafted import drafted


def test_the_sample_contracts_are_valid_and_find_the_planted_faults(dairy):
    report = studio.verify(sorted((shipped("sample_db") / "contracts").glob("*.yaml")), dairy.url)
    assert not report.problems
    assert {(r.table, r.kind, r.outcome) for r in report.results if r.outcome != "pass"} == {
        ("orders", "relationship", "fail"),
        ("orders", "sql", "warn"),
        ("products", "sql", "fail"),
    }


def test_both_engines_hold_the_same_rows(dairy_duck, dairy_postgres):
    query = """SELECT count(*), count(email), sum(amount), sum(retailer_id), count(shipped_at) FROM orders
               WHERE order_id BETWEEN 20000 AND 100000"""
    assert dairy_duck.run(query) == dairy_postgres.run(query)


def test_a_draft_of_the_whole_schema_passes_and_finds_each_planted_fault(dairy):
    found = drafted(dairy.url)
    faults = {(each.rule.table, each.rule.column): each.reason for each in found.draft.findings}
    expected = {
        ("products", "expires_on"): "4 of 1,200 values are before made_on.",
        ("warehouse_inventory", "quantity"): "7 of 30,000 values are negative.",
        ("retailer_inventory", "counted_at"): "The newest value is ",
        ("orders", "retailer_id"): "have no match in retailers.",
        ("orders", "email"): "the share of nulls reached",
        ("orders", "amount"): "Yesterday the average was 0.",
        ("daily_sales", "retailer_id"): "have no match in retailers.",
        ("daily_sales", "revenue"): "Yesterday the average was 0.",
    }
    assert faults.keys() == expected.keys()
    assert [faults[place] for place, words in expected.items() if words not in faults[place]] == []


def test_chinook_drafts_lints_and_verifies(postgres, public_data, cli):
    postgres.run((public_data / "databases" / "chinook.sql").read_text(encoding="utf-8-sig"))
    assert cli("draft", "--db", postgres.url, "-o", "chinook.odcs.yaml").exit_code == 0
    assert len(studio.load("chinook.odcs.yaml").data["schema"]) == 11
    assert studio.lint("chinook.odcs.yaml") == []
    verified = cli("verify", "chinook.odcs.yaml", "--db", postgres.url)
    assert verified.exit_code == 0, verified.output


def test_the_demo_keeps_edits_and_rebuilds_on_a_new_day(tmp_path):
    prepare_demo(tmp_path, now=datetime.now(UTC) - timedelta(days=3))
    orders, database = tmp_path / "orders.odcs.yaml", tmp_path / "dairy.duckdb"
    studio.load(orders).set(("version",), "9.0.0").save()
    assert not studio.verify(orders, only="freshness").ok
    prepare_demo(tmp_path)
    assert studio.verify(orders, only="freshness").ok
    assert studio.load(orders).data["version"] == "9.0.0"
    built = database.stat().st_ino
    prepare_demo(tmp_path)
    assert database.stat().st_ino == built


def test_without_a_terminal_the_demo_prints_a_tour_and_writes_one_new_schema(postgres, cli):
    first = cli("demo", "--db", postgres.url, "--dir", "here")
    assert first.exit_code == 0
    assert "kind: DataContract" in first.stdout
    assert "have no match in retailers" in first.stdout
    assert "planted" in first.stdout
    second = cli("demo", "--db", postgres.url, "--dir", "here")
    assert second.exit_code == 2
    assert "already has a schema `dairy`" in second.stderr
