import csv

from tests.support.app import SMALL, running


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
