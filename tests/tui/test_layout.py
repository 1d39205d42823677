"""The room that each pane gets."""

import pytest

from tests.support.app import running


def shown(app):
    return {name: pane.outer_size.width for name, pane in app.app.main.panes.items() if pane.region.area}


@pytest.mark.parametrize("size", [(80, 24), (110, 30), (120, 35), (150, 40), (200, 50)])
async def test_rules_and_their_thresholds_can_be_read(demo, size):
    async with running(demo / "orders.odcs.yaml", str(demo / "dairy.duckdb"), size) as app:
        await app.press("r", "2")
        await app.go_to_rule("freshness")
        for words in ("freshness ≤ 24 h", "average 10 to 25 daily · warns", "exists in products.product_id"):
            assert words in app.words
        for key in "123":
            await app.press(key)
            assert sum(width for name, width in shown(app).items() if name != "details") == size[0]


async def test_the_pane_in_use_gets_the_room_and_choices_are_remembered(demo):
    path = demo / "orders.odcs.yaml"
    async with running(path, size=(120, 35)) as app:
        assert list(shown(app)) == ["rules", "yaml", "details"]
        await app.press("1")
        assert list(shown(app)) == ["tables", "rules", "details"]
        low = app.app.main.details.outer_size.height
        await app.press("4")
        assert app.app.main.details.outer_size.height > low
        await app.press("Z")
        assert list(shown(app)) == ["tables", "rules"]
        await app.press("z")
        assert shown(app) == {"rules": 120}
    async with running(path, size=(200, 50)) as app:
        assert shown(app) == {"rules": 200}
        await app.press("z")
        assert list(shown(app)) == ["tables", "rules", "yaml"]
        await app.press("p", "Z", "2")
        assert len(shown(app)) == 4


async def test_results_point_at_no_other_rule_than_the_one_in_the_details(demo):
    async with running(demo / "orders.odcs.yaml", str(demo / "dairy.duckdb"), (120, 35)) as app:
        await app.go_to_rule("ships after")
        await app.press("r")
        assert "✗ fail orders.retailer_id" in app.words and "▌✗ fail" not in app.words
        await app.press("4")
        assert "▌✗ fail orders.retailer_id" in app.words and "have no match in retailers" in app.words
