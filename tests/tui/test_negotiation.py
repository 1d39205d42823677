import re
import shutil

import pytest

import studio
from studio.sources import Session
from tests.support.app import LARGE, SMALL, running
from tests.support.contracts import contract
from tests.support.databases import Database
from tests.support.git import Repo, new_repo

AGREED = """\
-version: 1.2.0
+version: 1.3.0
+  members:
+    - username: finance
+      role: consumer
+          - type: sql
+            query: |-
+              SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object}
+              WHERE ordered_at >= CURRENT_DATE - 1 AND ordered_at < CURRENT_DATE
+            mustBeLessOrEqualTo: LIMIT
+            unit: percent
+            dimension: completeness
+            customProperties:
+              - property: requestedBy
+                value: finance
+                description: Receipts go out by email.
+          maximum: 500
+        customProperties:
+          - property: requestedBy
+            value: finance
+            description: 'orders.amount maximum: Larger orders need an invoice, not a receipt.'"""


@pytest.fixture
def project(demo, monkeypatch):
    repo = new_repo(demo, monkeypatch)
    repo.write(".gitignore", "*.duckdb\n")
    repo.commit()
    monkeypatch.chdir(demo)
    return repo


@pytest.fixture
def queries(monkeypatch):
    sent, rows = [], Session.rows
    monkeypatch.setattr(
        Session, "rows", lambda self, query, *more, **named: sent.append(query) or rows(self, query, *more, **named)
    )
    return sent


async def go_to_term(app, name):
    screen = app.app.screen
    screen.rows.action_move(
        screen.rows.find(lambda line: name in screen.negotiation.name(line.term)) - screen.rows.cursor
    )
    await app.settle()


async def test_the_demos_proposal_is_negotiated_to_a_commit(project, queries):
    project.write("notes.txt", "someone else's work")
    project.git("add", "notes.txt")
    project.hook("echo The hook says no; exit 1")
    async with running(project.root, str(project.root / "dairy.duckdb"), SMALL, demo=True) as app:
        assert "n opens the finance team's proposal" in app.words
        await app.press("n")
        assert "4 open, 2 agreed" in app.words
        await go_to_term(app, "email nulls")
        assert re.search("≤ 1% daily . 12/90", app.words) and "on the whole table, 0/90" in app.words
        assert "finance: Receipts go out by email." in app.words
        assert "rebuilt from today's rows" in app.words
        assert "finance ≤ 1%" in app.words

        assert queries
        queries.clear()
        await app.press("right", "+", "+", "-", "u", "left", "enter", "t")
        limit = app.app.screen.line.term.outcome.threshold.limit
        assert f"held on every day: ≤ {limit}%" in app.words
        for name, keys in (("status values", "left enter"), ("freshness", "+ l"), ("amount maximum", "right")):
            await go_to_term(app, name)
            await app.press(*keys.split())
        assert "1 open, 3 agreed, 1 in part, 1 declined next version 1.3.0" in app.words
        assert "○ ≤ 8 h" in app.words
        await app.press("ctrl+s")
        assert f"rule added: nulls ≤ {limit}% of yesterday's" in app.words
        assert queries == []

        assert "+version: 1.3.0" in app.words
        await app.press("b")
        assert "+version" not in app.words
        await app.press("escape")
        assert not app.app.selection.opened.unsaved
        await app.press("s", "enter", "E", "ctrl+s", "C")
        await app.type("terms/finance")
        await app.press("enter")
        assert "The hook says no" in app.words
        assert "nothing was committed" in app.words
        project.hook("echo The hook says yes")
        await app.press("enter")
        assert "The hook says yes" in app.words
        await app.press("enter")
        assert "v1.3.0 terms/finance" in app.words

    diff = project.git("show", "--format=", "--unified=0", "HEAD", "--", "orders.odcs.yaml").splitlines()[4:]
    assert [line for line in diff if not line.startswith("@@")] == AGREED.replace("LIMIT", str(limit)).splitlines()
    assert project.git("show", "--format=%s", "--name-only").split("\n") == [
        "Settle orders 1.3.0 with finance",
        "",
        "orders.odcs.yaml",
        "proposals/orders.finance.counter.odcs.yaml",
    ]
    assert project.git("status", "--short").splitlines() == ["A  notes.txt", "?? orders.negotiation.md"]
    assert "agreed ≤ 500" in (project.root / "orders.negotiation.md").read_text()
    assert not studio.compare("orders.odcs.yaml", against="main").too_low


async def test_a_consumer_proposes_without_a_database_or_git(demo):
    (demo / "dairy.duckdb").unlink()
    path = demo / "orders.odcs.yaml"
    before = path.read_text()
    async with running(path, size=LARGE) as app:
        await app.press("N")
        await app.type("planning")
        await app.press("enter")
        rows = app.app.screen.rows
        rows.move_to(rows.find(lambda line: line.term.example.id == "email_nulls"))
        await app.press("enter")
        await app.type("0.5%")
        await app.press("tab", "tab")
        await app.type("Mailings [/] run daily")
        await app.press("enter", "escape")
        assert "not saved" in app.words
        await app.press("s", "enter")
        assert "orders.planning.odcs.yaml" in app.words

        await app.press("n")
        assert "planning ★≤ 0.5% daily" in app.words
        await go_to_term(app, "email nulls")
        await app.press("down")
        assert "planning: Mailings [/] run daily" in app.words
        await app.press("t")
        assert "has not been measured" in app.words
        await app.press("escape", "C")
        assert "not in a git repository" in app.words
    assert path.read_text() == before
    assert studio.lint(demo / "proposals" / "orders.planning.odcs.yaml") == []


async def test_sql_is_read_before_it_runs_and_a_new_list_is_measured(demo, queries):
    shutil.rmtree(demo / "proposals")
    (demo / "theirs.yaml").write_text("""
schema:
  - name: orders
    properties: [{name: status, enum: [{value: paid}]}]
    quality: [{type: sql, query: 'SELECT COUNT(*) FROM {object} WHERE quantity > 777', mustBe: 0}]
""")
    path = demo / "orders.odcs.yaml"
    async with running(path, size=SMALL) as app:
        await app.press("n")
        await app.paste(str(demo / "theirs.yaml"))
        await app.press("enter", "down")
        assert "This SQL has not run" in app.words
        await app.press("right")
        assert "WHERE quantity > 777" in app.words
        assert not any("777" in str(query) for query in queries)
        await app.press("y")
        assert "= 0 ✓ 0/90" in app.words

        await app.press("up", "enter")
        await app.type("paid, shipped")
        queries.clear()
        await app.press("enter")
        assert "◐ 2 values" in app.words
        assert "next version 2.0.0" in app.words
        assert any("'shipped'" in str(query) for query in queries)
        assert not any("777" in str(query) for query in queries)

        await app.press("H", "down", "enter")
        assert "by shipped_at" in app.words
        path.write_text(f"{path.read_text()}domain: sales\n")
        await app.press("ctrl+s", "escape", "ctrl+s", "enter", "escape")
    saved = path.read_text()
    assert ["domain: sales" in saved, "validValues: [paid, shipped]" in saved, "> 777" in saved] == [True] * 3


async def test_a_daily_term_goes_through_git_to_a_commit_and_a_bad_day_fails(project, tmp_path_factory):
    shutil.rmtree(project.root / "proposals")
    project.commit()
    path, database = project.root / "orders.odcs.yaml", Database("duckdb", str(project.root / "dairy.duckdb"))
    theirs = Repo(tmp_path_factory.mktemp("finance") / "clone")
    project.git("clone", ".", str(theirs.root))
    for setting in ("name", "email"):
        theirs.git("config", f"user.{setting}", "finance@example.org")
    async with running(theirs.root / "orders.odcs.yaml", database.url, SMALL) as app:
        await app.press("N")
        await app.type("finance")
        await app.press("enter")
        app.app.screen.go_to(
            next(term for term in app.app.screen.negotiation.terms if term.example.id == "email_nulls")
        )
        await app.press("enter")
        assert "Over yesterday" in app.words
        await app.type("2%")
        await app.press("enter", "%")
        assert "≤ 2% ✓ 0/90" in app.words
        await app.press("%")
        assert re.search("≤ 2% daily ✓ [1-9][0-9]?/90", app.words)
        await app.press("<")
        assert re.search(r"\w{3} [0-9]+ \w{3} ✗ fail [0-9]+ of [0-9]+ rows in scope are null", app.words)
        await app.press("s", "enter", "C")
        await app.type("terms")
        await app.press("enter", "enter")
    project.git("remote", "add", "finance", str(theirs.root))
    async with running(path, database.url, SMALL) as app:
        await app.press("B", "enter")
        assert "finance/terms from finance" in app.words
        await app.press("enter", "right", "s", "enter", "C", "enter", "enter")
    assert "CURRENT_DATE - 1" in project.git("show", "HEAD") and project.git("status", "--short") == ""

    def outcomes():
        results = studio.verify(path, database.url, only="email").results
        return {each.kind: each.outcome for each in results if each.rule.unit == "percent"}

    assert outcomes() == {"nulls": "pass", "sql": "pass"}
    database.run("UPDATE orders SET email = NULL WHERE ordered_at::date = current_date - 1 AND order_id % 3 = 0")
    assert outcomes() == {"nulls": "pass", "sql": "fail"}


async def test_failed_days_of_a_warning_fit_a_small_screen_and_a_consumer_asks_for_a_column(demo):
    proposal = demo / "proposals" / "orders.finance.odcs.yaml"
    proposal.write_text(proposal.read_text().replace("OrEqualTo: 1\n", "OrEqualTo: 4\n            severity: warning\n"))
    async with running(demo / "orders.odcs.yaml", size=SMALL) as app:
        await app.press("n")
        assert re.search("≤ 4% daily w\\S+ ✓ [0-9]+/90", app.words)
        await app.press("escape", "N")
        await app.type("finance")
        await app.press("enter", "A")
        await app.type("discount number: For margins")
        await app.press("enter", "s", "enter", "n")
        await go_to_term(app, "discount new column")
        assert "finance: For margins" in app.words
        await app.press("left")
        await app.type("Next year")
        await app.press("enter")
        assert "sales-platform: Next year" in app.words


async def test_the_header_and_the_review_call_for_a_version(project):
    async with running(project.root / "orders.odcs.yaml", str(project.root / "dairy.duckdb")) as app:
        assert "v1.2.0 main" in app.words
        await app.go_to_rule("email nulls")
        await app.press("-")
        assert "v1.2.0 → 1.2.1 main" in app.words
        await app.press("enter")
        await app.type("0.1%")
        await app.press("enter", "s")
        assert "✓ pass → ✗ fail" in app.words
        assert "A major change from 1.2.0 calls for 2.0.0" in app.words
        assert "+ mustBeLessOrEqualTo: 0.1" in app.words
        await app.press("enter")
        assert "v1.2.0 → 2.0.0 main" in app.words
        await app.press("s", "b", "enter")
        assert "v2.0.0 main" in app.words


async def test_several_tables_get_headings_and_an_old_contract_is_upgraded_for_a_term(tmp_path):
    tables = "".join(f"  - name: {name}\n    properties:\n      - name: code\n" for name in ("kits", "boxes"))
    path = contract(f"team: [{{username: stores}}]\nschema:\n{tables}", "v3.0.2").save(tmp_path / "c.odcs.yaml").path
    rule = "{metric: invalidValues, arguments: {pattern: '^[A-Z]+$'}, mustBeLessOrEqualTo: 0.05, unit: percent}"
    (tmp_path / "c.proposal.yaml").write_text(f"""
status: proposed
team: {{name: sales}}
schema:
  - {{name: kits, properties: [{{name: code, required: true}}]}}
  - {{name: boxes, properties: [{{name: code, quality: [{rule}]}}]}}
""")
    async with running(path, size=SMALL) as app:
        await app.press("n")
        assert "kits ▌code nulls" in app.words
        await app.press("down")
        assert "boxes ▌code pattern – ≤ 0.05%" in app.words
        await app.press("up", "up", "?")
        assert "Choose the history's time column" in app.words
        await app.press("escape", "/")
        await app.type("boxes")
        await app.press("enter", ":")
        await app.type("grant")
        await app.press("enter")
        assert "Upgrade to ODCS v3.1.0?" in app.words
        await app.press("y", "u")
        assert "2 open, 0 agreed" in app.words
        await app.press("U", "s", "enter")
    saved = path.read_text()
    assert "apiVersion: v3.1.0" in saved and "^[A-Z]+$" in saved and "version: 1.1.0" in saved
    assert studio.lint(path) == []
