import threading

import pytest

import studio
from studio.drafts import scan_cost, survey
from studio.drafts.suggestion import undecided
from tests.drafts.drafted import series
from tests.drafts.test_command import EDITED, parcels  # noqa: F401
from tests.support.app import SMALL, running


@pytest.fixture
def gate(duck, monkeypatch):
    """A table whose rows are not read until the event is set."""
    duck.run(f"""CREATE TABLE sales (id int PRIMARY KEY, size text NOT NULL, reach text, amount double);
                 INSERT INTO sales SELECT i, ['S', 'M'][1 + i % 2], i || '@example.org',
                                          CASE WHEN i = 5 THEN -1 ELSE i % 9 END FROM {series(300)}""")
    opened, profile_table = threading.Event(), survey.profile_table

    def held_back(*arguments):
        opened.wait(30)
        return profile_table(*arguments)

    monkeypatch.setattr(survey, "profile_table", held_back)
    yield opened
    opened.set()


async def until_open(app):
    while app.app.selection.opened is None:
        await app.pilot.pause()
    await app.pilot.pause()


async def test_suggestions_arrive_around_an_edit_and_undo_loses_nothing(duck, gate, tmp_path):
    async with running(tmp_path, duck.url) as app:
        await app.send("enter")
        await until_open(app)
        from_catalog = app.text
        assert "primaryKey: true" in from_catalog and "validValues" not in from_catalog
        rows = app.app.main.rules.rows
        app.app.selection.move_to(rows.find(lambda row: "size never null" in row.words))
        await app.send(" ")
        while app.text == from_catalog:
            await app.pilot.pause()
        edited = app.text
        gate.set()
        await app.settle()
        size, reach = app.app.selection.opened.document.data["schema"][0]["properties"][1:3]
        assert "required" not in size and size["quality"][0]["arguments"] == {"validValues": ["M", "S"]}
        assert reach["classification"] == "personal"
        assert "1 finding" in app.words
        await app.press("u")
        assert app.text == edited
        assert any("one of m, s" in row.words and not row.checked for row in rows.rows)
        await app.press("u")
        assert app.text == from_catalog


async def test_escape_keeps_what_was_found(duck, gate, tmp_path):
    async with running(tmp_path, duck.url) as app:
        await app.send("enter")
        await until_open(app)
        await app.press("escape")
        gate.set()
        await app.settle()
        assert "primaryKey: true" in app.text and "validValues" not in app.text


async def test_asking_first_then_evidence_a_near_miss_and_many_rules(duck, gate, tmp_path, monkeypatch):
    gate.set()
    monkeypatch.setattr(scan_cost, "VERY_LARGE", 100)
    async with running(tmp_path, duck.url) as app:
        await app.press("enter")
        assert "reads every row of sales (about 300 rows)" in app.words
        await app.press("r")
        assert app.app.selection.opened.document.data["schema"] == studio.draft(duck.url).data["schema"]
        await app.go_to_rule("size one of")
        assert "top values M 50% ▇▇▇▇" in app.words
        await app.go_to_rule("reach format")
        assert "its values are hidden" in app.words and "example.org" not in app.screen
        await app.go_to_rule("amount finding")
        assert "1 of 300 values is negative." in app.words
        opened, listed = app.app.selection.opened, [row.rule for row in app.app.main.rules.rows.rows]
        assert len(undecided(opened.contract, opened.suggestions.values())) == 1
        await app.press("down", "space")
        assert "With some exceptions, is not negative." in app.text
        assert [row.rule for row in app.app.main.rules.rows.rows] == listed
        assert undecided(opened.contract, opened.suggestions.values()) == []

        whole = app.text
        await app.press("K")
        await app.type("drop from the data")
        await app.press("enter")
        assert "validValues" not in app.text and "primaryKey" in app.text
        await app.press("u")
        assert app.text == whole


async def test_drift_offers_each_edit_and_a_rename_can_be_refused(parcels, tmp_path):  # noqa: F811
    (tmp_path / "c.odcs.yaml").write_text(EDITED)
    async with running(tmp_path, parcels.url, size=SMALL) as app:
        await app.press("D")
        assert "[x] → renamed parcels.mass probably weight now" in app.words
        await app.press("space", "end", "space", "enter")
        names = [each["name"] for each in app.app.selection.opened.document.data["schema"][0]["properties"]]
        assert names == ["id", "weight", "code", "seen_at", "route"]
        assert "kilograms" not in app.text
        assert any("id unique" in row.words and not row.checked for row in app.app.main.rules.rows.rows)
        await app.press("u")
        assert app.text == EDITED


async def test_a_view_is_asked_about_before_it_is_profiled(duck, tmp_path):
    duck.run("CREATE VIEW v AS SELECT range AS id FROM range(500)")
    async with running(tmp_path, duck.url) as app:
        await app.press("enter")
        assert "The size of v is unknown" in app.words
        assert app.app.selection.opened is None
        await app.press("r")
        assert any("id never null" in row.words for row in app.app.selection.rows)
