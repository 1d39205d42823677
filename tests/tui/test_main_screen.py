from studio.locations import config_folder
from studio.tui.text import PALETTE
from tests.support.app import SMALL, running
from tests.support.contracts import contract


async def test_the_panes_follow_each_other(demo):
    async with running(demo, demo=True) as app:
        main = app.app.main
        await app.go_to_rule("email_nulls")
        assert "id: email_nulls" in app.text.splitlines()[main.yaml.line - 1]
        await app.send(*"/has_rows")
        await app.settle()
        assert "id: has_rows" in app.text.splitlines()[main.yaml.line - 1]
        await app.press("escape", "3")
        main.yaml.editor.move_cursor((app.text.splitlines().index("    unit: h"), 0))
        await app.settle()
        assert app.app.selection.row.rule.measure.kind == "freshness"
        await app.press("escape", "R", "4", "down")
        assert (app.app.selection.table, app.app.selection.row.rule.id) == ("products", "expires_after_made")
        assert "expires_after_made" in app.text.splitlines()[main.yaml.line - 1]
        assert "Owner: product-catalog" in app.words


async def test_keys_that_arrive_in_one_burst_go_where_they_were_meant(demo):
    async with running(demo / "orders.odcs.yaml", size=SMALL) as app:
        await app.send(*"/email nulls", "enter", "enter", *"2%", "tab", "tab", *"Rare", "enter", "3", "end", *" #x")
        await app.settle()
        rule = app.app.selection.opened.document.get(("schema", 0, "properties", 4, "quality", 0))
        assert (rule["mustBeLessOrEqualTo"], rule["description"]) == (2, "Rare")
        assert "id: email_nulls #x" in app.text


async def test_a_moved_threshold_is_judged_without_the_database(demo):
    async with running(demo / "orders.odcs.yaml") as app:
        await app.go_to_rule("email_nulls")
        await app.press("v")
        assert "3 run" in app.screen  # with its type, and the row count that came with it
        (demo / "dairy.duckdb").unlink()
        await app.press("enter")
        await app.type("0.1%")
        await app.press("enter")
        assert app.app.selection.row.result.outcome == "fail"
        await app.press("+", "+", "+")
        assert "nulls ≤ 1%" in app.screen
        assert app.app.selection.row.result.outcome == "pass"
        assert "Held on all 90 days" in app.words


async def test_a_result_goes_stale_when_its_rule_is_retyped(demo):
    async with running(demo / "orders.odcs.yaml") as app:
        await app.go_to_rule("quantity ≥ 1")
        await app.press("v", "3", "end", "0", "escape")
        assert "≥ 10" in app.screen
        assert "~ stale" in app.screen
        await app.press("v")
        assert app.app.selection.row.result.outcome == "fail"


async def test_unsaved_work_is_asked_about_before_quitting(demo):
    path = demo / "warehouses.odcs.yaml"
    before = path.read_text()
    async with running(path, size=SMALL) as app:
        await app.go_to_rule("country never null")
        await app.press("space", "q")
        assert "Not saved yet" in app.screen
        await app.press("escape", "q", "s")
        assert "-        required: true" in app.screen
        await app.send("enter")
    assert path.read_text().count("required") == before.count("required") - 1


async def test_escape_stops_the_query_on_the_server(postgres, tmp_path):
    postgres.run("CREATE TABLE t AS SELECT generate_series(1, 3000) AS a")
    query = "SELECT COUNT(*) FROM t x, t y, t z WHERE x.a + y.a + z.a < 0"
    contract(f"schema: [{{name: t, quality: [{{type: sql, query: '{query}', mustBe: 0}}]}}]").save(tmp_path / "t.yaml")
    active = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'contract-studio'"
    )
    async with running(tmp_path, postgres.url) as app:
        await app.send("r")
        while not postgres.run(f"{active} AND state = 'active' AND query LIKE '%x.a + y.a%'"):
            await app.pilot.pause()
        await app.pilot.pause()
        assert "esc cancels" in app.screen
        await app.press("escape")
        assert "Cancelled" in app.screen
        await app.app.workers.wait_for_complete()
        assert postgres.run(f"{active} AND state = 'active'") == []


async def test_names_and_patterns_are_shown_as_text(duck, tmp_path):
    duck.run('CREATE TABLE "[/]" ("qty [kg]" int NOT NULL, "[red]a\x1b[2J" text NOT NULL)')
    async with running(tmp_path, duck.url) as app:
        await app.press("enter", "r")
        assert "Rules: [/]" in app.screen
        assert "qty [kg]" in app.screen
        assert "[red]a\ufffd[2J" in app.screen


async def test_a_theme_of_ones_own_is_chosen_from_the_palette_and_remembered(demo):
    (config_folder() / "themes").mkdir(parents=True)
    (config_folder() / "themes" / "mint.yaml").write_text("dark: false\nprimary: '#008060'\n")
    (config_folder() / "themes" / "typo.yaml").write_text("primary: #008060\n")
    async with running(demo) as app:
        assert "`primary` is not a colour".replace("`", "") in app.words
        await app.press(":")
        await app.type("theme")
        await app.press("enter")
        await app.type("mint")
        await app.press("enter")
    async with running(demo) as app:
        assert (app.app.theme, PALETTE["primary"], app.app.current_theme.dark) == ("mint", "#008060", False)


async def test_no_color_leaves_signs_and_the_cursor(demo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with running(demo / "products.odcs.yaml", size=SMALL) as app:
        await app.press("r", "end")
        styles = [segment.style for strip in app.app.screen._compositor.render_strips() for segment in strip]
        colours = {style.color.triplet for style in styles if style and style.color and style.color.triplet}
        assert all(red == green == blue for red, green, blue in colours)
        assert "▌[x]" in app.screen
        assert "✗ fail" in app.screen


async def test_the_status_line_follows_a_search_and_a_fold_in_the_tables(demo):
    async with running(demo, str(demo / "dairy.duckdb")) as app:
        await app.press("1", "/")
        await app.type("retailers")
        assert "main.retailers: table, about 240 rows" in app.words
        await app.press("enter", "left")
        assert "main.retailers: table" not in app.words
        assert "d draft schema" in app.words
