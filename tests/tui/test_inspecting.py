import csv

from studio.contract.variables import AllowedVariables
from studio.verification import Options
from tests.support.app import SMALL, running
from tests.support.contracts import contract


async def test_failing_rows_are_paged_masked_and_exported(demo):
    async with running(demo / "orders.odcs.yaml") as app:
        await app.go_to_rule("relationship retailer_id")
        await app.press("v", "f")
        assert "rows 1 to" in app.screen
        assert "•••" in app.screen
        assert "@example" not in app.screen
        await app.press("y", "enter")
        with (demo / "orders_retailer_id_failing.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == app.app.selection.row.seen.value
        assert {row["email"] for row in rows} <= {"•••", ""}
        assert all(int(row["retailer_id"]) >= 900 for row in rows)
        await app.press("h")
        assert "@example" in app.screen
        await app.press("W")
        assert "the commonest values" in app.screen
        await app.go_to_rule("email_nulls")
        await app.press("f", ">")
        assert "rows 51 to 100" in app.screen


async def test_a_gap_in_coverage_starts_a_rule_and_a_query_becomes_one(demo):
    async with running(demo / "warehouses.odcs.yaml", size=SMALL) as app:
        await app.press("o", "down", "down", "down", "right")
        assert "Nothing checks the uniqueness of country" in app.words
        await app.press("enter", "ctrl+s")
        assert app.app.selection.opened.document.get(("schema", 0, "properties", 2, "unique")) is True
        await app.press("x")
        await app.paste("country = 'FR'")
        await app.press("ctrl+r")
        assert "= 5" in app.screen
        await app.press("ctrl+t")
        kept = app.app.selection.opened.document.get(("schema", 0, "quality", 0))
        assert (kept["query"], kept["mustBeLessOrEqualTo"]) == ("SELECT COUNT(*) FROM {object} WHERE country = 'FR'", 5)
        assert app.app.selection.row.result.outcome == "pass"


async def test_the_gate_shows_the_tree_and_a_filter_stays_in_view(demo):
    async with running(demo, size=SMALL) as app:
        await app.press("g")
        assert "factory_inventory is blocked by products. Tell product-catalog." in app.words
        await app.press("down", "down", "enter", "w")
        assert app.app.selection.table == "products"
        await app.paste("product_id < 100")
        await app.press("enter")
        assert "Verifying where product_id < 100" in app.screen
        assert "✓ pass" in app.screen
        assert "✗" not in app.screen
        await app.press("w", "backspace", "enter")
        assert "1 failed" in app.screen


async def test_a_gate_on_filtered_rows_says_so(demo):
    async with running(demo) as app:
        await app.press("w")
        await app.paste("product_id < 100")
        await app.press("enter")
        await app.press("g")
        assert "Not a full check: --where product_id < 100." in app.words


async def test_the_ci_check_is_written_once_at_the_repositorys_root(demo):
    (demo.parent / ".git").mkdir()
    async with running(demo, size=SMALL) as app:
        for expected in ("Wrote .github/workflows/contracts.yml", "already exists"):
            await app.send(":", *"CI check", "enter", "enter")
            await app.settle()
            assert expected in app.words
    assert "studio verify" in (demo.parent / ".github/workflows/contracts.yml").read_text()


async def test_a_filter_that_matches_no_row_is_no_pass_and_results_open_on_the_worst(demo):
    async with running(demo / "orders.odcs.yaml") as app:
        await app.press("w")
        await app.paste("order_id < 0")
        await app.press("enter", "4")
        assert "Nothing was checked" in app.words and "The filter matches no row" in app.words
        assert "▌! error" in app.screen
        assert not any(row.result.outcome == "pass" for row in app.app.selection.rows if row.rule.measure.counts_rows)


async def test_an_empty_table_warns(duck, tmp_path):
    duck.run("CREATE TABLE t (a int)")
    contract("schema: [{name: t, properties: [{name: a, required: true}]}]").save(tmp_path / "t.odcs.yaml")
    async with running(tmp_path, duck.url) as app:
        await app.press("r", "4")
        assert "▲ 1 warn" in app.screen and "The table is empty" in app.words


async def test_the_time_zone_of_the_run_options_reaches_sql_rules(duck, tmp_path):
    duck.run("CREATE TABLE t AS SELECT TIMESTAMPTZ '2025-01-01 00:00:00+00' AS seen")
    rule = "{type: sql, query: 'SELECT MAX(EXTRACT(hour FROM seen)) FROM t', mustBe: 9}"
    contract(f"schema: [{{name: t, quality: [{rule}]}}]").save(tmp_path / "t.odcs.yaml")
    async with running(tmp_path, duck.url) as app:
        await app.press("r")
        assert app.app.selection.row.result.value == 0
        await app.press("w", "tab", "tab", "tab")
        await app.paste("Asia/Tokyo")
        await app.press("enter")
        assert "Verifying in the time zone Asia/Tokyo" in app.screen
        assert app.app.selection.row.result.value == 9


async def test_variables_reach_runs_and_exports(duck, tmp_path):
    duck.run("CREATE TABLE t AS SELECT NULL::int AS price_eur")
    column = "{name: price, physicalName: 'price_${UNIT}', logicalType: integer, required: true}"
    contract(f"schema: [{{name: t, properties: [{column}]}}]").save(tmp_path / "t.odcs.yaml")
    async with running(tmp_path, duck.url, options=Options(variables=AllowedVariables({"UNIT": "eur"}))) as app:
        await app.press("r")
        assert "1 of 1 row is null" in app.words
        await app.press("E")
        await app.type("JSON Schema")
        await app.press("enter")
        assert '"price_eur": {' in app.screen
