"""A contract that `studio verify` would not pass never looks as if it passed."""

from tests.support.app import running


async def test_a_contract_that_lint_rejects_shows_so_in_the_tree_and_the_review(demo):
    file = demo / "warehouses.odcs.yaml"
    async with running(file, str(demo / "dairy.duckdb")) as app:
        await app.press("r")
        assert "warehouses" in app.screen and "✓ pass" in app.screen.splitlines()[3][:34]

        opened = app.app.selection.opened
        opened.apply(opened.document.set(("statsu",), "active"), "a slip")
        await app.press("r")
        assert "✗ invalid" in app.screen.splitlines()[3][:34]
        assert "the contract is not valid" in app.words

        await app.press("s")
        assert "The contract is not valid (1 problem)" in app.words and "statsu" in app.words


async def test_the_review_shows_the_failing_rules_of_a_new_contract(demo):
    async with running(demo, str(demo / "dairy.duckdb")) as app:
        await app.press("1", "/")
        await app.type("retailers")
        await app.press("enter", "enter")
        opened = app.app.selection.opened
        rule = {"metric": "rowCount", "mustBe": 1}
        opened.apply(opened.document.set(("schema", 0, "quality"), [rule]), "a rule that fails")
        await app.press("s")
        assert "1 rule did not pass: retailers row" in app.words
