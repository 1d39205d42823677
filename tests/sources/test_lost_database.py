"""The server stops while each kind of work waits on it."""

from contextlib import closing

import psycopg2
import pytest

from tests.support.app import running
from tests.support.contracts import contract
from tests.support.databases import Database
from tests.support.postgres import PostgresServer

SECRET = "s3cr3t-w0rd"
CONTRACT = """
    schema:
      - name: events
        properties:
          - {name: id, logicalType: integer, required: true, unique: true}
          - {name: seen_at, logicalType: timestamp, required: true}
      - name: report
        properties: [{name: id, relationships: [{to: events.id}]}]
"""
WORK = {
    "verify": ["r"],
    "failing rows": ["f"],
    "gate": ["1", "down", "g"],
    "scratch query": ["x", *"id > 0", "ctrl+r"],
    "draft": ["1", "end", "enter"],
    "update": ["D"],
    "negotiation": ["N", *"finance", "enter"],
}


@pytest.fixture(scope="module")
def server(postgres_programs):
    with PostgresServer(postgres_programs) as own:
        Database("postgres", own.url()).run(f"""
            CREATE ROLE guarded LOGIN SUPERUSER PASSWORD '{SECRET}';
            CREATE TABLE events AS
                SELECT i AS id, now() - i * interval '1 hour' AS seen_at FROM generate_series(1, 500) i;
            CREATE TABLE report (id int); CREATE TABLE undrafted AS SELECT * FROM events; ANALYZE""")
        yield own


@pytest.mark.parametrize("work", WORK)
async def test_edits_survive_and_the_next_run_reconnects(server, tmp_path, work):
    contract(CONTRACT).save(tmp_path / "events.odcs.yaml")
    waiting = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'contract-studio' AND wait_event_type = 'Lock'"
    async with running(tmp_path, server.url(user=f"guarded:{SECRET}")) as app:
        opened = app.app.selection.opened
        await app.press("space", "down")
        edited = opened.document.text
        with closing(psycopg2.connect(server.url())) as holder:
            holder.cursor().execute("LOCK events, undrafted")
            await app.send(*WORK[work])
            while not Database("postgres", server.url()).run(waiting):
                await app.pilot.pause()
                assert app.busy, app.screen
            server.stop()
        await app.settle()
        assert "connection" in app.words.lower() or "No server answers" in app.words, app.screen
        assert SECRET not in app.screen
        assert opened.document.text == edited
        server.start()
        while len(app.app.screen_stack) > 1:
            await app.press("escape")
        app.app.selection.select(opened, "events")
        app.app.main.focus_pane("rules")
        await app.press("r")
        assert {r.outcome for r in app.app.workspace.results(opened) if r.table == "events"} == {"pass"}
