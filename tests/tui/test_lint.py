from tests.linter.places import in_column
from tests.support.app import SMALL, running


async def test_fixing_one_problem_then_all_then_undoing(tmp_path):
    original = in_column("requird: true\nunique: 'true'\nminimum: 0\nphysicalName: kg", version="v3.0.0")
    (file := tmp_path / "a.odcs.yaml").write_text(original)
    async with running(file, size=SMALL) as app:
        await app.press("1", "F")
        assert "Did you mean required?" in app.words
        assert app.text == original

        assert "F will rename requird to required." in app.words
        await app.press("enter", "f4")
        assert app.text == original.replace("requird", "required")

        await app.press("escape", "p", "end", "F")
        assert "Upgrade to ODCS v3.0.2?" in app.words
        await app.press("y")
        before_all = app.text
        assert "v3.0.2" in before_all

        await app.press(":")
        await app.type("fix all")
        await app.press("enter")
        assert "2 changes, not yet saved" in app.words
        await app.press("escape")
        assert "✓ valid" in app.words and "apiVersion: v3.0.2" in app.text

        await app.press("u")
        assert app.text == before_all
    assert file.read_text() == original
