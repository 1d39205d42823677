"""Forms, many rules at once, and the YAML pane, through the real app."""

import sys

import pytest

from studio.linter.run import lint
from tests.support.app import LARGE, SMALL, running
from tests.support.contracts import contract

ORDERS = """
schema:
  - name: orders  # one row an order
    properties:
      - name: id
        logicalType: integer
        required: true
      - name: email
        logicalType: string
        # Receipts go here.
        required: true
        logicalTypeOptions:
          pattern: '@'
"""


@pytest.fixture
def orders(tmp_path):
    return contract(ORDERS).save(tmp_path / "orders.odcs.yaml")


@pytest.fixture
def shop(duck):
    duck.run("CREATE TABLE orders (id int, email text, shipped_on date)")
    duck.run("INSERT INTO orders VALUES (1, 'a@b', NULL), (2, NULL, NULL), (3, 'c@d', NULL), (40, 'e@f', NULL)")
    return duck


def errors(app):
    return [problem.message for problem in lint(app.app.selection.opened.document) if problem.level == "error"]


async def answer(app, *texts):
    for text in texts:
        await app.type(text)
        await app.press("enter")


async def open_setting(app, name):
    rows = app.app.screen.rows
    rows.action_move(rows.find(lambda setting: setting.title == name) - rows.cursor)
    await app.press("enter")


async def previewed(app):
    while app.app.screen.waiting:
        await app.pilot.pause()
    await app.settle()
    return app.words


async def test_forms_add_change_and_remove_parts_with_the_schemas_help(orders, shop):
    async with running(orders.path, shop.url, SMALL) as app:
        await app.press("A")
        await answer(app, "column")
        assert "shipped_on DATE" in app.words
        await app.press("down", "enter")
        await open_setting(app, "logicalType")
        await answer(app, "dat")
        await open_setting(app, "primaryKeyPosition")
        await answer(app, "first")
        assert "first is not a whole number" in app.words
        await app.press("escape", "escape")
        assert app.text == orders.text + "      - name: shipped_on\n        logicalType: date\n"

        await app.press("A")
        await answer(app, "server", "prod", "postgres", "db.example", "5432", "shop", "public")
        await app.press("escape", "A")
        await answer(app, "team", "007")
        await app.press("escape")
        data = app.app.selection.opened.document.data
        assert data["servers"] == [
            {
                "server": "prod",
                "type": "postgres",
                "host": "db.example",
                "port": 5432,
                "database": "shop",
                "schema": "public",
            }
        ]
        assert (data["team"], errors(app)) == ({"members": [{"username": "007"}]}, [])

        await app.press("O")
        for name in ("team", "members"):
            await open_setting(app, name)
        await app.press("X")
        assert "team" not in app.text
        await app.press("u", "escape")
        assert "007" in app.text

        await app.go_to_rule("email never null")
        await app.press("X", "y")
        assert "email" not in app.text and "Receipts" not in app.text and "# one row an order" in app.text


async def test_the_rule_form_previews_and_waits_on_a_large_table(orders, shop, monkeypatch):
    async with running(orders.path, shop.url, SMALL) as app:
        await app.go_to_rule("email never null")
        await app.press("enter")
        assert "✗ fail" in await previewed(app)
        await app.type("<= 25%")
        assert "✓ pass" in await previewed(app)
        await app.press("enter")
        assert "# Receipts go here.\n          - metric: nullValues\n            mustBeLessOrEqualTo: 25\n" in app.text

        monkeypatch.setattr("studio.workspace.Workspace.reason_to_ask", lambda *_: "This table is large")
        await app.press("a", "enter")
        await answer(app, "No row where")
        await app.press("tab", "tab")
        await app.type("id > 9")
        assert "nothing runs unasked" in await previewed(app)
        await app.press("ctrl+r")
        assert "✗ fail" in app.words
        await app.press("ctrl+s")
        assert "query: SELECT COUNT(*) FROM {object} WHERE id > 9" in app.text
        assert errors(app) == []


async def test_many_rules_change_at_once_and_an_old_version_is_upgraded(tmp_path):
    start = contract(ORDERS, "v3.0.2").save(tmp_path / "orders.odcs.yaml")
    async with running(start.path) as app:
        await app.press("/")
        await answer(app, "null")
        await app.press("M")
        await answer(app, "set the threshold", "< 2%")
        assert app.text.count("mustBeLessThan: 2\n") == 2 and "pattern: '@'" in app.text
        await app.press("u", "escape")
        assert app.text == start.text

        await app.press("home", "m", "m", "space")
        assert "required" not in app.text and "Dropped 2 rules" in app.words
        await app.press("space", "escape")
        assert (app.text, app.app.selection.marked_rules) == (start.text, set())

        await app.go_to_rule("matches")
        await app.press("+")
        assert "v3.1.0" in app.words
        await app.press("y")
        assert "apiVersion: v3.1.0" in app.text and "metric: invalidValues" in app.text
        assert errors(app) == []


async def test_the_yaml_pane_finds_completes_indents_and_hands_over(orders, shop, tmp_path, monkeypatch):
    orders.path.write_bytes(("\ufeff" + orders.text).replace("\n", "\r\n").encode())
    async with running(orders.path, shop.url, LARGE) as app:
        before, editor = app.text, app.app.main.yaml.editor
        await app.press("ctrl+f")
        await app.type("REQUIRED".lower())
        await app.press("down")
        assert ("2 of 2" in app.words, editor.cursor_location) == (True, (14, 8))
        await app.press("escape", "ctrl+g")
        await answer(app, "17")
        await app.press("end", "enter")
        await app.type("for")
        await app.press("tab", "tab")
        assert "uuid" in app.words
        await app.type("em")
        await app.press("enter", "enter", "backspace", "backspace")
        await app.type("- name: sh")
        await app.press("tab", "enter")
        await app.type("logicalType: [")
        assert "last good state" in app.words and "matches @" in app.words
        await app.press("backspace")
        await app.type("dat")
        await app.press("ctrl+@")
        added = "          format: email\r\n      - name: shipped_on\r\n        logicalType: date\r\n"
        assert app.text == before + added

        script = tmp_path / "my editor.py"
        script.write_text("import sys\nopen(sys.argv[1], 'ab').write(b'domain: sales\\r\\n')")
        monkeypatch.delenv("VISUAL", raising=False)
        monkeypatch.setenv("EDITOR", f"{sys.executable} '{script}'")
        await app.press("ctrl+e")
        assert app.text == before + added + "domain: sales\r\n"
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await app.press("ctrl+e")
        assert "Cannot find the editor" in app.words
        await app.press("ctrl+z")
        assert app.text == before + added


async def test_a_broken_file_says_why_and_is_mended_without_touching_other_bytes(tmp_path):
    text = "kind: DataContract\r\nname: 'a\u2028b\nschema: []"
    (file := tmp_path / "broken.odcs.yaml").write_bytes(text.encode())
    async with running(file, size=SMALL) as app:
        assert "Line 2: This is not valid YAML: this quote is never closed" in app.words
        await app.press("3")
        await app.send("down", "end", "'")
        await app.settle()
        assert (app.text, app.app.selection.opened.document.error) == (text.replace("b\n", "b'\n"), None)


@pytest.mark.parametrize("version", ["v3.0.2", "v3.1.0"])
async def test_a_missing_owner_is_pointed_out_and_named_from_the_review(tmp_path, version):
    start = contract(ORDERS, version).save(tmp_path / "orders.odcs.yaml")
    async with running(start.path, size=SMALL) as app:
        assert "▲ no owner" in app.words
        await app.press("s")
        assert "No owner is named" in app.words
        await app.press("P")
        await app.type("sales")
        await app.press("tab")
        await app.type("Billing " * 12 + "and receipts.")
        assert "and receipts." in app.words
        await app.press("ctrl+s")
        assert "No owner" not in app.words
        await app.press("enter")
        saved = app.app.selection.opened
        assert (saved.unsaved, saved.contract.owner, errors(app)) == (False, "sales", [])
        assert list(saved.document.data)[-3:] == ["description", "team", "schema"]
        assert "no owner" not in app.words

        await app.press("P", "backspace", "tab", "backspace", "enter")
        assert app.text == start.text


async def test_a_rules_row_keeps_its_threshold_and_severity_in_view(tmp_path):
    rules = """
        quality:
          - {type: sql, query: SELECT 1, mustBeLessThan: 7, severity: warning, description: Yesterday's mean is near that of the last weeks}
          - {metric: invalidValues, arguments: {validValues: [cancelled, delivered, paid]}, mustBeLessThan: 2, unit: percent}
"""  # noqa: E501
    start = contract(ORDERS + rules).save(tmp_path / "orders.odcs.yaml")
    async with running(start.path, size=SMALL) as app:
        await app.press("2")
        assert "one of 3 values, misses < 2%" in app.words
        assert "yesterday's mean" in app.words and "… (< 7) · warns" in app.words
