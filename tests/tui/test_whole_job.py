import pytest

import studio
from studio.contract import read_contract
from tests.support.app import LARGE, SMALL, running


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
async def test_from_an_empty_folder_to_a_saved_file(dairy, size, tmp_path):
    async with running(tmp_path, size=size) as app:
        assert "Connect to a database" in app.screen
        await app.paste(dairy.url)
        await app.press("enter", "/")
        await app.type("orders")
        await app.press("enter", "enter")
        assert "Drafted" in app.screen

        await app.go_to_rule("quantity never null")
        await app.press("space")
        assert "dropped" in app.screen
        await app.go_to_rule("rowCount")
        await app.press("enter")
        await app.type("> 999999")
        await app.press("enter", "r")
        assert "1 warning" in app.words
        await app.press("4")
        assert "the limit is > 999,999" in app.words
        await app.press("enter", "-")
        assert "rows > 900,000" in app.screen

        await app.press("3")
        app.app.main.yaml.editor.go_to(2)
        await app.press("end", "enter")
        await app.type("domian: sales")
        assert "1 problem" in app.screen
        await app.press("ctrl+z")
        assert "domian" not in app.text

        await app.press("ctrl+s")
        assert "+apiVersion: v3.1.0" in app.screen
        await app.press("enter")
        rules = app.app.selection.opened.contract.rules

    saved = studio.load(tmp_path / "orders.odcs.yaml")
    assert read_contract(saved).rules == rules
    assert "mustBeGreaterThan: 900000" in saved.text
    quantity = next(column for column in saved.data["schema"][0]["properties"] if column["name"] == "quantity")
    assert "required" not in quantity
    async with running(tmp_path, size=size) as app:
        assert app.app.selection.opened.contract.rules == rules
        assert "valid ODCS v3.1.0" in app.screen
