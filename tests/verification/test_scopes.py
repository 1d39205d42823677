"""Scoped and business rules as the form writes them: their words, values, rows and way back into the form."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import studio
from studio.api.compiled_sql import compile_rules
from studio.contract import labels, read_contract
from studio.contract.write.change import change_rule
from studio.contract.write.threshold_edits import read_threshold
from studio.errors import EditRefused
from studio.sources import Session, open_source
from studio.verification import Options
from studio.verification.inspect.failing_rows import failing_rows
from studio.verification.webhook import alert_text
from studio.workspace.rule_form import TypedScope, fields_of, rule_of
from tests.support.contracts import contract
from tests.support.rule_form import typed_rule, with_rules

ORDERS = """
    servers: [{server: s, type: ENGINE, host: 127.0.0.1, port: 1, database: d}]
    schema:
      - name: orders
        properties:
          - {name: id, logicalType: integer}
          - {name: tenant, logicalType: integer}
          - {name: email, logicalType: string, classification: pii}
          - {name: status, logicalType: string}
          - {name: price, logicalType: integer}
          - {name: quantity, logicalType: integer}
          - {name: total, logicalType: integer}
          - {name: ordered_at, logicalType: timestamp}
          - {name: shipped_at, logicalType: timestamp}
          - {name: live, logicalType: boolean}
"""
TABLES = """
    CREATE TABLE orders (id int, tenant int, email text, status text, price int, quantity int, total int,
                         ordered_at timestamp, shipped_at timestamp, live boolean);
    INSERT INTO orders VALUES
      (1, 1, 'a@x.org', 'shipped', 2, 3, 6, current_date - interval '30 hours', current_date, true),
      (2, 1, 'a@x.org', 'shipped', 2, 3, 7, current_date - interval '20 hours', NULL, false),
      (3, 1, NULL, 'new', 5, 1, 5, current_date - interval '10 hours', NULL, false),
      (4, 1, 'b@x.org', 'lost', 5, 2, 10, current_date - interval '1 hour', current_date - interval '2 hours', false),
      (5, 2, NULL, 'new', 1, 1, 1, current_date - interval '24 hours', NULL, true),
      (6, 2, 'b@x.org', 'new', 9, 1, 9, current_date - interval '9 days', NULL, true),
      (7, NULL, NULL, 'new', 4, 1, 4, current_date - interval '40 days', NULL, false);
    CREATE TABLE lines AS SELECT id AS order_id, price * quantity AS amount FROM orders
"""
# What is typed, then the rule's words, its value and its failing rows.
CASES = {
    "where": (("unique", "email"), {"where": "NOT live"}, "unique where NOT live", 0, 0),
    "repeats": (("unique", "email"), {"where": "tenant = 1"}, "unique where tenant = 1", 1, 1),
    "day": (("nulls", "email"), {"over": "yesterday", "threshold": "2%"}, "nulls ≤ 2% of yesterday's rows", 50, 2),
    "each": (("nulls", "email"), {"each": "tenant", "threshold": "30%"}, "nulls ≤ 30%, for each tenant", 100, 2),
    "floor": (
        ("nulls", "email"),
        {"each": "tenant", "fewest_rows": "3", "threshold": "2%"},
        "nulls ≤ 2%, for each tenant with 3+ rows",
        25,
        1,
    ),
    "all three": (
        ("nulls", "email"),
        {"each": "tenant", "over": "yesterday", "where": "id < 3 OR id > 3", "threshold": "2%"},
        "nulls ≤ 2% of yesterday's rows where id < 3 OR id > 3, for each tenant",
        100,
        1,
    ),
    "list": (("list", "status", "new, shipped"), {"over": "7d"}, "one of new, shipped in the last 7 days", 1, 1),
    "pattern": (("pattern", "email", "^a"), {"where": "live"}, "matches ^a where live", 1, 1),
    "bound": (("<=", "price", "4"), {"where": "tenant = 1"}, "≤ 4 where tenant = 1", 2, 2),
    "parent": (("relationship", "total", "lines.amount"), {"over": "1d"}, "exists in lines.amount yesterday", 1, 1),
    "parent each": (
        ("relationship", "total", "lines.amount"),
        {"each": "live"},
        "exists in lines.amount, for each live",
        1,
        1,
    ),
    "rows": (("rowCount",), {"over": "yesterday", "threshold": ">= 5"}, "rows ≥ 5 yesterday", 4, None),
    "rows each": (("rowCount",), {"each": "tenant", "threshold": ">= 2"}, "rows ≥ 2, for each tenant", 1, None),
    "if": (("ifThen", "shipped_at", "status", "shipped", "filled"), {}, "filled if status is shipped", 1, 1),
    "against": (("comparison", "shipped_at", ">= ordered_at"), {}, "≥ ordered_at", 1, 1),
    "product": (("arithmetic", "total", "price * quantity"), {}, "= price * quantity", 1, 1),
    "product where": (
        ("arithmetic", "total", "price * quantity"),
        {"where": "live"},
        "= price * quantity where live",
        0,
        0,
    ),
    "overlap": (
        ("noOverlap", "ordered_at", "shipped_at", "tenant"),
        {},
        "ranges up to shipped_at do not overlap for the same tenant",
        4,
        4,
    ),
    "current": (("oneCurrent", "live", "tenant", "true"), {}, "true in exactly one row of each tenant", 2, 2),
    "totals": (("matchingTotal", "total", "lines.amount"), {}, "total = the sum of lines.amount", 1, None),
    "own totals": (
        ("matchingTotal", "total", "lines.amount", "id = order_id"),
        {},
        "= the sum of its lines.amount",
        1,
        1,
    ),
    "average": (("statistic", "price", "average"), {"threshold": "1..3"}, "average between 1 and 3", 4, None),
    "median": (
        ("statistic", "price", "median"),
        {"threshold": "<= 3", "where": "tenant = 1"},
        "median ≤ 3 where tenant = 1",
        3.5,
        None,
    ),
    "bad rows": (
        ("badRows", None, "SELECT email FROM {object}\nGROUP BY email HAVING COUNT(*) > 1"),
        {},
        "no row from SELECT email FROM {object} GROUP BY email HAVING COUNT(*) > 1",
        3,
        3,
    ),
}


def blank(engine="postgres"):
    return read_contract(contract(ORDERS.replace("ENGINE", engine)))


def made(base, name):
    arguments, named, *_ = CASES[name]
    return typed_rule(base, *arguments, **named)


@pytest.fixture
def orders(db):
    db.run(TABLES)
    return db


def result_of(db, *arguments, **named):
    terms = with_rules(base := blank(db.engine), {"it": typed_rule(base, *arguments, **named)})
    return next(each for each in studio.verify(terms.document, db.url).results if each.id == "it")


def test_each_has_the_value_of_its_sql_and_shows_its_rows(orders):
    base = blank(orders.engine)
    terms = with_rules(base, {name.replace(" ", "_"): made(base, name) for name in CASES})
    results = {each.id.replace("_", " "): each for each in studio.verify(terms.document, orders.url).results}
    assert {name: results[name].value for name in CASES} == {name: case[3] for name, case in CASES.items()}
    for name, (*_, value, rows) in CASES.items():
        rule = results[name].rule
        assert orders.run(results[name].measurement.sql) == [(value,)], name
        if rows is not None:
            with failing_rows(terms, rule, open_source(orders.url), Options()) as bad:
                assert len(bad.page(50).rows) == rows, name


@pytest.mark.parametrize(
    "engine", ["postgres", "duckdb", "mysql", "sqlite", "snowflake", "bigquery", "sqlserver", "trino"]
)
def test_each_reads_back_as_words_and_as_the_same_form(engine):
    base, refused = blank(engine), []
    for name, (arguments, named, words, *_) in CASES.items():
        try:
            terms = read_contract(with_rules(base, {"it": made(base, name)}).document)
        except EditRefused:
            refused.append(name)
            continue
        (rule,) = (replace(each, id=None) for each in terms.rules if each.id == "it")
        assert labels.describe(rule) == words
        fields = fields_of(rule, terms, terms.tables[0])
        assert (fields.kind, fields.scope.where, fields.scope.each) == (
            arguments[0],
            named.get("where", ""),
            named.get("each", ""),
        )
        assert rule_of(fields, base.rules[0], terms, terms.tables[0], is_new=True) == rule, name
    assert set(refused) <= ({"pattern", "median"} if engine not in ("postgres", "duckdb") else set())


def test_taking_the_scope_away_gives_back_the_native_spelling():
    text = ORDERS.replace("classification: pii", "required: true, unique: true")
    first = read_contract(contract(text.replace("ENGINE", "postgres")))
    for kind in ("nulls", "duplicates"):
        terms, table = first, first.tables[0]
        rule = next(each for each in terms.rules if each.measure.kind == kind)
        for scope in (TypedScope("live", "tenant", "", "yesterday"), TypedScope()):
            changed = rule_of(fields_of(rule, terms, table)._replace(scope=scope), rule, terms, table, is_new=False)
            terms = read_contract(change_rule(terms, rule, changed))
            rule, table = next(each for each in terms.rules if each == changed), terms.tables[0]
            assert ("type: sql" in terms.document.text) == any(scope)
        assert terms.document.data == first.document.data


def test_groups_outside_the_limit_are_listed_and_personal_ones_masked(orders):
    result = result_of(orders, "nulls", "email", each="tenant", threshold="30%")
    assert result.to_json()["groups"] == [{"key": {"tenant": None}, "value": 100}, {"key": {"tenant": 2}, "value": 50}]
    assert "The worst of 3 groups is tenant = null, with 100% in 1 row" in result.message
    personal = result_of(orders, "nulls", "shipped_at", each="email, status")
    assert personal.outcome == "fail" and "x.org" not in str(personal.to_json())
    assert "status = new" in personal.message
    assert "new" not in alert_text(studio.Report((personal,)))


def test_a_scope_without_rows_is_no_clean_pass(orders):
    for scope in ({"where": "id > 99"}, {"each": "tenant", "fewest_rows": "50"}, {"over": "today"}):
        result = result_of(orders, "nulls", "email", threshold="2%", **scope)
        assert result.outcome == "warn" and "no rows in scope" in result.message
    assert result_of(orders, "rowCount", over="today", threshold="> 0").outcome == "fail"
    assert result_of(orders, "freshness", "ordered_at", where="id > 99").outcome == "fail"


def test_a_missing_column_fails_its_own_rule_alone(orders):
    base = blank(orders.engine)
    rules = {
        "where": typed_rule(base, "nulls", "id", where="gone = 1"),
        "each": made(base, "each"),
        "fine": made(base, "where"),
    }
    orders.run("ALTER TABLE orders DROP COLUMN tenant")
    results = {each.id: each for each in studio.verify(with_rules(base, rules).document, orders.url).results}
    assert [results[name].outcome for name in rules] == ["error", "error", "pass"]
    assert "gone" in results["where"].message and "tenant" in results["each"].message


def test_a_million_groups_stay_on_the_server(duck, monkeypatch):
    duck.run("CREATE TABLE orders AS SELECT i AS id, NULL::text AS email FROM range(1000000) AS n(i)")
    fetched, rows = [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda *a, **k: fetched.append(found := rows(*a, **k)) or found)
    result = result_of(duck, "nulls", "email", each="id")
    assert "The worst of 1,000,000 groups" in result.message and "At least 99 more" in result.message
    assert max(map(len, fetched)) == len(result.groups) == 100


def test_scoped_rules_share_the_scan(duck, monkeypatch):
    duck.run(TABLES)
    base, sent, rows = blank("duckdb"), [], Session.rows
    rules = {f"r{n}": typed_rule(base, "nulls", "email", where=f"id > {n}", threshold="2%") for n in range(10)}
    monkeypatch.setattr(Session, "rows", lambda self, sql, *a, **k: sent.append(str(sql)) or rows(self, sql, *a, **k))
    studio.verify(with_rules(base, rules).document, duck.url)
    assert max(sql.count('"main"."orders"') for sql in sent) == 1
    assert sum("id > 9" in sql.replace('"', "") and "id > 0" in sql.replace('"', "") for sql in sent) >= 1


@pytest.mark.parametrize(
    ("old", "new", "bump", "direction"),
    [
        ({}, {"where": "live"}, "major", "looser"),
        ({"where": "live AND id > 1"}, {"where": "live"}, "minor", "stricter"),
        ({"over": "7d"}, {"over": "yesterday"}, "major", "looser"),
        ({"over": "7d"}, {}, "minor", "stricter"),
        ({"threshold": "2%"}, {"threshold": "2%", "each": "tenant"}, "minor", "stricter"),
        ({"threshold": "5"}, {"threshold": "5", "each": "tenant"}, "major", "looser"),
        ({"threshold": "2%"}, {"threshold": "2%", "over": "yesterday"}, "major", "neutral"),
        ({"each": "tenant"}, {"each": "tenant", "fewest_rows": "10"}, "major", "looser"),
        ({"threshold": "2%", "over": "1d"}, {"threshold": "1%", "over": "1d"}, "patch", "stricter"),
        ({"threshold": "2%", "over": "1d"}, {"threshold": "100%", "over": "1d"}, "major", "looser"),
    ],
)
def test_diff_knows_which_way_a_scope_went(old, new, bump, direction):
    base = blank()
    versions = (with_rules(base, {None: typed_rule(base, "nulls", "email", **each)}).document for each in (old, new))
    (change,) = studio.compare(*versions).changes
    assert (change.bump, change.direction.value) == (bump, direction), change.message


def test_the_standards_own_spellings_are_read_as_scopes():
    queries = {
        "SELECT COUNT({property}) - COUNT(DISTINCT {property}) FROM {object} WHERE live": "unique where live",
        "SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object} "
        "WHERE ordered_at >= CURRENT_DATE - 1 AND ordered_at < CURRENT_DATE": "never null yesterday",
        "select max(n) from (select tenant, avg(case when email is null then 100.0 else 0 end) as n "
        "from orders group by tenant) as each_tenant": "never null, for each tenant",
    }
    for query, words in queries.items():
        entry = {"type": "sql", "query": query, "mustBe": 0}
        terms = read_contract(blank().document.set(("schema", 0, "properties", 2, "quality"), [entry]))
        assert [labels.describe(each) for each in terms.rules if each.measure.kind == "sql"] == [words]


@pytest.mark.parametrize(
    ("dialect", "start"),
    [
        ("mysql", "DATE_ADD(CURRENT_DATE, INTERVAL -7 DAY)"),
        ("trino", "DATE_ADD('DAY', -7, CURRENT_DATE)"),
        ("sqlserver", "DATEADD(DAY, -7, CAST(GETDATE() AS DATE))"),
    ],
)
def test_a_window_keeps_its_days_on_another_engine(dialect, start):
    base = blank()
    rules = {
        "week": typed_rule(base, "nulls", "email", over="7d"),
        "due": typed_rule(base, "frequency", "ordered_at", "day"),
    }
    compiled = {each.rule.id: each for each in compile_rules(with_rules(base, rules).document, dialect)}
    assert start in compiled["week"].sql
    assert compiled["due"].sql is None and "calendar" in compiled["due"].skipped


def test_rules_written_for_postgres_have_the_same_values_on_sqlite_and_duckdb(duck, tmp_path):
    duck.run(TABLES)
    with closing(sqlite3.connect(path := tmp_path / "orders.sqlite")) as lite, lite:
        lite.execute("CREATE TABLE orders (tenant int, email text, ordered_at timestamp)")
        lite.executemany(
            "INSERT INTO orders VALUES (?, ?, ?)", duck.run("SELECT tenant, email, ordered_at::text FROM orders")
        )
    base = blank()
    rules = {name: made(base, name) for name in ("day", "rows")}
    for url in (duck.url, path):
        results = studio.verify(with_rules(base, rules).document, url, only="day,rows").results
        assert {each.id: each.value for each in results if each.id in rules} == {"day": 50, "rows": 4}
    fresh = with_rules(base, {"it": typed_rule(base, "freshness", "ordered_at", where="tenant = 2")})
    (result,) = studio.verify(fresh.document, duck.url, only="it").results
    assert 24 <= (result.value or 0) <= 48, result.message


def test_a_business_rule_says_what_it_found_without_sql(orders):
    said = {name: result_of(orders, *CASES[name][0]).message for name in ("if", "current", "totals", "own totals")}
    assert [each.partition(";")[0] for each in said.values()] == [
        "1 of 7 rows breaks it (14.3%)",
        "2 keys have no such row, or several",
        "The totals differ",
        "1 row breaks it",
    ]


@pytest.mark.parametrize(("typed", "words"), [("3", "≤ 3%"), ("3 rows", "≤ 3"), ("<= 3", "≤ 3"), ("0", "= 0")])
def test_a_bare_number_leaves_a_share_a_share(typed, words):
    rule = read_threshold(typed, typed_rule(blank(), "nulls", "email", threshold="2%"))
    assert labels.limit(rule.threshold, rule.unit) == words


@pytest.mark.parametrize("change", ["", "DELETE FROM orders", "UPDATE orders SET quantity = 0 WHERE id = 7"])
def test_a_large_table_and_its_few_groups_take_one_scan(postgres, monkeypatch, change):
    postgres.run(f"""CREATE TABLE orders WITH (autovacuum_enabled = false) AS
                     SELECT i AS id, nullif(i % 7, 0) AS tenant, CASE WHEN i % 11 > 0 THEN 'a' END AS email,
                            i % 13 AS price, 1 AS quantity, i % 3 = 0 AS live,
                            localtimestamp - i * interval '1 minute' AS ordered_at
                     FROM generate_series(1, 60000) AS n(i); ANALYZE orders; {change}""")
    base = blank()
    rules = {
        "each": made(base, "each"),
        "few": typed_rule(base, "nulls", "email", threshold="5"),
        "live": typed_rule(base, "nulls", "email", where="live", threshold="1%"),
        "mean": typed_rule(base, "statistic", "price", "average", where="live"),
        "sum": typed_rule(base, "statistic", "price", "sum", where="id > 99999"),
        "most": typed_rule(base, "statistic", "price", "maximum", where="live"),
        "fresh": typed_rule(base, "freshness", "ordered_at"),
        "ratio": typed_rule(base, "condition", None, "price / quantity > 9"),
    }
    document, sent, rows = with_rules(base, rules).document, [], Session.rows

    def found(only):
        results = studio.verify(document, postgres.url, only=only).results
        return {r.id: (r.outcome, r.value and r.id != "fresh" and r.value) for r in results if r.id in only}

    alone = {name: found([name])[name] for name in rules}
    monkeypatch.setattr(Session, "rows", lambda self, sql, *a, **k: sent.append(str(sql)) or rows(self, sql, *a, **k))
    assert found(list(rules)) == alone
    assert (sum('FROM "public"."orders"' in sql for sql in sent) == 1) == (not change)
