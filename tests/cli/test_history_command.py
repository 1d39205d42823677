import json
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import pytest

from studio.verification.history import rebuild
from tests.support.contracts import contract

ORDERS = """
    schema:
      - name: orders
        properties:
          - {name: placed_at, logicalType: timestamp}
          - {name: shipped_at, logicalType: timestamp}
          - {name: id, required: true}
          - name: email
            classification: pii
            quality:
              - id: daily
                type: sql
                query: >-
                  SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object}
                  WHERE placed_at >= CURRENT_DATE - 1 AND placed_at < CURRENT_DATE
                mustBeLessOrEqualTo: 10
        quality:
          - {id: people, type: sql, query: 'SELECT COUNT(DISTINCT email) FROM {object}', mustBeLessThan: 3}
"""
MAY = ("--from", "2024-05-01", "--to", "2024-05-04")
FORMATS = ("text", "json", "markdown", "html")


@pytest.fixture
def history(cli, db, tmp_path):
    """On orders of 1, 2 and 4 May."""
    db.run("""
        CREATE TABLE orders (id int, email text, placed_at timestamptz, shipped_at timestamptz);
        INSERT INTO orders VALUES (1, 'ann@example.org', '2024-05-01 09:00:00Z', '2024-05-03 09:00:00Z'),
          (2, 'bob@example.org', '2024-05-02 09:00:00Z', '2024-05-04 09:00:00Z'),
          (3, NULL, '2024-05-02 23:00:00Z', '2024-05-04 09:00:00Z'),
          (4, 'cy@example.org', '2024-05-04 09:00:00Z', '2024-05-09 09:00:00Z');
        ANALYZE orders""")

    def run(*arguments, text=ORDERS):
        (tmp_path / "orders.odcs.yaml").write_text(contract(text).text)
        return cli("history", "orders.odcs.yaml", "--db", db.url, *arguments)

    return run


def with_rule(query, limit="mustBe: 0"):
    return f"{ORDERS}          - {{id: extra, type: sql, query: {json.dumps(query)}, {limit}}}\n"


def days_of(done, key="value"):
    (rule,) = json.loads(done.stdout)["rules"]
    return [day[key] for day in rule["days"]]


def test_the_text_names_the_failed_days_the_empty_ones_and_the_zone(history):
    done = history(*MAY)
    assert done.exit_code == 0
    assert done.stdout.splitlines() == [
        "✗ fail  orders.email  nulls ≤ 10% of yesterday's rows",
        "    ▁█·▁  0% to 50%",
        "     ✗",
        "    Failed on 1 of 3 days: 2 May. No rows in scope on 3 May.",
        "",
        "✗ fail  orders  people (< 3)",
        "    ▃▆▆█  1 to 3",
        "       ✗",
        "    Failed on 1 of 4 days: 4 May.",
        "",
        "✓ pass  orders.id  never null",
        "",
        "orders: 2024-05-01 to 2024-05-04 (UTC), by placed_at.",
        "History is rebuilt from today's rows, so it misses rows that were since changed or deleted.",
        "",
        "3 rules: 2 failed on some day, 1 held every day.",
    ]


def test_the_json_has_each_day_with_the_oldest_first(history, tmp_path):
    assert history(*MAY, "--only", "daily", "--format", "json", "-o", "out.json").stdout == ""
    (rule,) = json.loads((tmp_path / "out.json").read_text())["rules"]
    assert [rule[key] for key in ("table", "column", "id", "timezone")] == ["orders", "email", "daily", "UTC"]
    assert "id: daily" in (tmp_path / "orders.odcs.yaml").read_text().splitlines()[rule["line"] - 1]
    assert rule["days"] == [
        {"day": "2024-05-01", "value": 0, "outcome": "pass"},
        {"day": "2024-05-02", "value": 50, "outcome": "fail"},
        {"day": "2024-05-03", "value": 0, "outcome": "warn"},
        {"day": "2024-05-04", "value": 0, "outcome": "pass"},
    ]


def test_the_zone_and_the_time_column_give_a_row_its_day(history):
    tokyo = (*MAY, "--only", "daily", "--timezone", "Asia/Tokyo")
    assert days_of(history(*tokyo, "--format", "json")) == [0, 0, 100, 0]
    assert all("Asia/Tokyo" in history(*tokyo, "--format", each).stdout for each in FORMATS)
    assert days_of(history(*MAY, "--only", "people", "--time-column", "shipped_at", "--format", "json")) == [0, 0, 1, 2]


def test_the_days_end_yesterday_unless_they_are_named(history):
    def days(*period):
        return days_of(history(*period, "--only", "daily", "--format", "json"), "day")

    back = [str(datetime.now(UTC).date() - timedelta(days=ago)) for ago in range(90, 0, -1)]
    assert (days(), days("--days", 2), days("--from", back[-3])) == (back, back[-2:], back[-3:])
    assert days("--days", 2, "--to", "2024-03-01") == ["2024-02-29", "2024-03-01"]
    assert "It gained no row" in history("--days", 2).stdout
    assert (
        "Failed on 1 of 3 days: 2 May 2024." in history("--days", 400, "--to", "2024-05-04", "--only", "daily").stdout
    )


def test_bad_input_is_one_error(history):
    for arguments, words in (
        (("--days", 0), "--days"),
        (("--from", "1 May"), "--from"),
        (("--days", 3, "--from", "2024-05-01"), "not both"),
        (("--from", "2024-05-02", "--to", "2024-05-01"), "cannot start after 2024-05-01"),
        (("--to", datetime.now(UTC).date()), "has not ended"),
        (("--days", 10**12), "at most 1,000 days"),
        (("--to", "1900-01-02"), "from 1900 on"),
        (("--timezone", "Mars"), "not a time zone"),
        (("--time-column", "nothing"), "`nothing`"),
        (("--only", "nothing"), "No rule matches"),
    ):
        done = history(*arguments)
        assert (done.exit_code, done.stdout, done.stderr.count(words)) == (2, "", 1), arguments


def test_check_fails_on_a_bad_day_and_never_passes_on_nothing(history, monkeypatch):
    assert history("--days", 1, "--to", "2024-05-01", "--check").exit_code == 0
    assert history("--days", 2, "--to", "2024-05-02", "--check").exit_code == 1
    assert history("--days", 2, "--to", "2024-04-30", "--check").exit_code == 2
    # On a large table, `people` waits to be replayed.
    monkeypatch.setattr(rebuild, "LARGE", 1)
    last = ("--days", 1, "--to", "2024-05-04")
    assert "--replay" in history(*last).stdout
    assert "Failed on 1 of 1 day" in history(*last, "--replay").stdout
    assert history(*last, "--check").exit_code == 1


def test_what_could_not_be_measured_is_said_and_exits_2(history):
    for query, words in (
        ("SELECT COUNT(*) FROM {object} WHERE gone > 1", "gone"),
        ("SELECT MAX(id) - MAX(id) FROM {object} WHERE id > 1", "Held on all 3 days. Not measured on 1 May"),
        ("SELECT COUNT(*) FROM {object} WHERE LOCALTIME > TIME '12:00:00'", "cannot be set back"),
        ("DELETE FROM {object}", "! error"),
    ):
        done = history(*MAY, text=with_rule(query))
        assert done.exit_code == 2 and words in done.stdout and "2 failed on some day" in done.stdout, done.stdout
    done = history(*MAY, "--table", "orders=nothing")
    assert done.exit_code == 2 and "3 could not be read" in done.stdout


@pytest.mark.parametrize(
    "query",
    [
        "SELECT MAX(n) FROM (SELECT email, COUNT(*) AS n FROM {object} GROUP BY email) AS each_email",
        "SELECT COUNT(*) FROM {object} WHERE CAST(email AS INT) > 0",
        "SELECT COUNT(DISTINCT CAST(email AS INT)) FROM {object}",
        "SELECT MAX(email) FROM {object}",
    ],
)
def test_no_format_shows_a_personal_value(history, query):
    for format_ in FORMATS:
        done = history(*MAY, "--only", "extra", "--format", format_, text=with_rule(query))
        assert "orders" in done.stdout and "example.org" not in done.output


def test_markup_in_names_stays_text(history, db):
    name = "<script>a|[b](c)*d*\x1b[31m"
    db.run(f'ALTER TABLE orders RENAME placed_at TO "{name}"')
    text = f"schema: [{{name: orders, properties: [{{name: {json.dumps(name)}, unique: true}}]}}]"
    shown = {each: history(*MAY, "--time-column", name, "--format", each, text=text).stdout for each in FORMATS}
    assert json.loads(shown["json"])["rules"][0]["column"] == name
    assert "<script>a|[b](c)*d*" in shown["text"] and not any("\x1b" in each for each in shown.values())
    assert not any(part in shown["markdown"] for part in ("<script>", "a|", "[b](c)", "*d*"))
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(shown["html"])
    assert "script" not in tags and tags.count("tr") == 5 and "&lt;script&gt;" in shown["html"]
