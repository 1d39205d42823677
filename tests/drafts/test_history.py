import duckdb
import pytest

import studio
from benchmarks.draft_tables import draw
from benchmarks.draft_tables.tuning import TABLES
from studio.drafts.suggesters.history import usual_range
from tests.drafts.drafted import drafted, series


def test_a_bad_day_is_caught_the_day_after(db):
    db.run(f"""
        CREATE TABLE sales AS SELECT
            CAST(CURRENT_DATE - CAST(floor(i / 100.0) AS integer) AS timestamp) AS created_at, i % 100 AS n,
            CAST(10 + i * 37 % 41 AS numeric(9, 2)) AS amount, CASE WHEN i % 50 > 0 THEN 'x' || i END AS note
        FROM {series(4999)}""")
    contract, yesterday = drafted(db.url).draft.document, "created_at = CURRENT_DATE - 1"

    def warnings():
        return {result.rule.id for result in studio.verify(contract, db.url).results if result.outcome != "pass"}

    db.run(f"UPDATE sales SET amount = amount / 10 WHERE {yesterday}")
    assert warnings() == {"sales_amount_typical"}
    db.run(f"UPDATE sales SET amount = amount * 10, note = CASE WHEN n > 20 THEN note END WHERE {yesterday}")
    assert warnings() == {"sales_note_daily_nulls"}
    db.run(f"DELETE FROM sales WHERE {yesterday}")
    assert warnings() == {"sales_volume"}


def test_what_grows_gets_no_ceiling_and_no_list(tmp_path):
    file = tmp_path / "a.duckdb"
    with duckdb.connect(file) as connection:
        for table in TABLES[1:3]:
            draw(connection, table, seed=1)
            connection.execute(f"ALTER TABLE healthy RENAME TO {table.name}")
    found = drafted(str(file), "page_views", "readings")
    rules = set().union(*map(found.rules, ("visitor_no", "meter_total", "app_version", "browser")))
    assert not [rule for rule in rules if rule.startswith(("≤", "one of"))]
    assert found.rules("device") == {"never null", "one of desktop, phone, tablet"}


@pytest.mark.parametrize(
    ("unusual", "is_normal"),
    [(dict.fromkeys(range(6, 70, 7), 30), True), ({20: 30, 21: 30, 22: 30}, False), ({3: 30, 33: 30, 64: 30}, True)],
    ids=["weekends", "an incident", "month ends"],
)
def test_only_what_recurs_widens_a_band(unusual, is_normal):
    low, high = usual_range({ago: 100 + ago * 7 % 5 for ago in range(1, 71)} | unusual, error=0, least_room=10)
    assert (low <= 30) == is_normal
    assert 104 < high < 130
