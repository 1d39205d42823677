from tests.support.app import SMALL, running

SCHEMA = """\
models:
  - name: parcels  # ours
    columns:
      - name: code
        data_type: text
        tests: [not_null, in_house]
"""


async def test_import_then_export_with_a_preview(tmp_path):
    (tmp_path / "schema.yml").write_text(SCHEMA)
    (tmp_path / "parcels.md").write_text("mine\n")
    async with running(tmp_path, size=SMALL) as app:
        if len(app.app.screen_stack) > 1:
            await app.press("escape")
        await app.press("I")
        await app.paste("nothing.yml")
        await app.press("enter")
        assert "There is no file or folder nothing.yml" in app.words
        await app.press("ctrl+u")
        await app.paste("schema.yml")
        await app.press("enter")
        assert "2 checks: 1 carried over, 1 kept as custom." in app.words
        assert "in_house is not a test that Contract Studio knows" in app.words
        await app.press("enter")
        assert "required: true" in app.text
        assert app.app.selection.opened.unsaved

        await app.press("E", "enter")
        assert "enforced: true" in app.screen
        await app.press("tab", "ctrl+u")
        await app.paste("schema.yml")
        await app.press("enter")
        assert "+      materialized: table" in app.screen
        assert (tmp_path / "schema.yml").read_text() == SCHEMA
        await app.press("enter")
        spliced = (tmp_path / "schema.yml").read_text()
        assert ("# ours" in spliced, "enforced: true" in spliced, spliced.count("in_house")) == (True, True, 1)

        await app.press("E")
        await app.type("markdown")
        await app.press("enter", "enter")
        assert "already exists" in app.words
        await app.press("escape")
        assert (tmp_path / "parcels.md").read_text() == "mine\n"
        await app.press("enter", "r")
        assert "Always filled in." in (tmp_path / "parcels.md").read_text()
        assert "Wrote" in app.words
