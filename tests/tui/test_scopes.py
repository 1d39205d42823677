"""Scopes, business rules and history, through the app."""

import re

from tests.support.app import SMALL, running


async def fill(app, *texts):
    """Each text goes into the next field."""
    for text in texts:
        await app.press("tab")
        await app.type(text)


async def choose_kind(app, title):
    await app.press("a", "enter")
    await app.type(title)
    await app.press("enter")


async def test_a_scope_is_typed_previewed_read_back_and_taken_away(demo):
    async with running(demo / "orders.odcs.yaml", str(demo / "dairy.duckdb"), SMALL) as app:
        before = app.text
        await app.go_to_rule("email nulls")
        await app.press("enter")
        await fill(app, "", "", "stat")
        await app.press("right")
        await app.type(" <> 'pending'")
        await fill(app, "retailer_id", "5", "yes")
        await app.press("right", "ctrl+r")
        assert "The worst of" in app.words and "enter/^s done" in app.words
        await app.press("enter")
        assert "GROUP BY retailer_id HAVING COUNT(*) >= 5" in app.text
        assert "nulls ≤ 5% daily per retailer_id" in app.words
        await app.press("-", "enter")
        assert "Threshold ≤ 4.5%" in app.words
        for words in ("where status <> 'pending'", "each retailer_id Fewest rows 5", "Over yesterday By ordered_at"):
            assert words in app.words
        await app.type("5%")
        await app.press("tab", "tab", *["tab", "backspace"] * 4, "enter")
        assert app.text == before


async def test_a_business_rule_and_a_deadline_are_added_without_sql(demo):
    async with running(demo / "orders.odcs.yaml", str(demo / "dairy.duckdb"), SMALL) as app:
        await app.go_to_rule("shipped_at timestamp")
        await choose_kind(app, "If this")
        await fill(app, "", "status", "shipped", "filled")
        assert "enter/^s done" in app.words
        await app.press("enter")
        assert "filled if status is shipped" in app.words
        await app.go_to_rule("ordered_at never null")
        await choose_kind(app, "Loaded by")
        await fill(app, "", "07:00 Europe/Paris", "business days", "12-25")
        await app.press("enter", "enter")
        assert all(words in app.words for words in ("By 07:00 Europe/Paris", "On business days", "Except 12-25"))
        await app.press("escape")
        assert "property: timeOfAvailability" in app.text and not app.app.selection.opened.problems


async def test_history_has_a_day_cursor_and_names_the_failed_days(demo):
    async with running(demo / "orders.odcs.yaml", str(demo / "dairy.duckdb")) as app:
        await app.go_to_rule("email nulls")
        await app.press("enter")
        await app.type("1%")
        await fill(app, "", "", "", "", "", "yesterday")
        await app.press("enter", "H")
        assert "Failed on 12 of 90 days:" in app.words

        def day():
            return re.search(r"(\w{3} [0-9]+ \w{3}) . (pass|fail) [0-9]+ of", app.words).groups()

        last = day()
        await app.press("up")
        earlier = day()
        await app.press("left", "right")
        assert last[1] == earlier[1] == "fail" and last != earlier == day()
        await app.press("enter", "down", "enter")
        assert "by shipped_at" in app.words


async def test_a_rule_added_from_a_tables_row_is_the_tables_and_typed_sql_is_not_lost(demo):
    async with running(demo / "orders.odcs.yaml", size=SMALL) as app:
        await app.go_to_rule("(table) rows")
        await choose_kind(app, "No row where")
        await fill(app, "", "amount > 900")
        await app.press("escape")
        assert "The SQL that you typed is not kept" in app.words
        await app.press("escape", "ctrl+s")
        assert "(table) no row where amount > 900" in app.words
        await app.press("enter", "x", "escape", "d", "/")
        await app.type("warns")
        assert [row.rule.id for row in app.app.selection.rows] == ["amount_typical"]


async def test_a_service_level_starts_from_a_choice(demo):
    async with running(demo / "orders.odcs.yaml", size=SMALL) as app:
        await app.press("A")
        await app.type("service")
        await app.press("enter")
        await app.type("by a time")
        await app.press("enter", "ctrl+s")
        assert "property: timeOfAvailability\n    value: 07:00 UTC\n    element: orders.ordered_at" in app.text
