"""SQL rules: placeholders, variables, shapes, translation, and the run's `--table` and `--where`."""

import pytest

import studio
from studio.contract import read_contract
from studio.document import Document
from studio.errors import StudioError
from studio.verification.sql.predicates import counted_in
from tests.support.measuring import by_id, document, sql_rule


@pytest.fixture
def shop(db):
    db.run("""
        CREATE TABLE "Orders" (id int, "Unit Price" int, day date, big bigint, customer int, parent int);
        INSERT INTO "Orders" VALUES (1, 7, '2024-01-01', 1, 1, NULL), (2, -7, '2024-01-02', 2, 9, 1),
            (3, 0, '2024-01-02', 2, 1, 8);
        CREATE TABLE customers (id int, name text); INSERT INTO customers VALUES (1, 'it''s'), (2, NULL);
        CREATE SCHEMA staging;
        CREATE TABLE staging.fresh AS SELECT * FROM "Orders" WHERE id > 1;
        CREATE TABLE staging.people AS SELECT 9 AS id, 'x' AS name""")
    return db


def values(db, queries, servers=None, **options):
    """Each query's value, or its message. The rules are under a column."""
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    column = {"name": "price", "physicalName": "unit price", "quality": rules}
    tables = [{"name": "sales", "physicalName": "Orders", "properties": [column]}, {"name": "customers"}]
    seen = by_id(studio.verify(document(*tables, **({"servers": servers} if servers else {})), db.url, **options))
    results = (seen[rule["id"]] for rule in rules)
    return {query: r.message if r.value is None else r.value for query, r in zip(queries, results, strict=True)}


def test_placeholders_and_variables(shop):
    expected = {
        "SELECT COUNT(*) FROM {object} WHERE {property} < 0;": 1,
        "SELECT MAX(${column}) FROM ${schema}.${table} -- {nothing}": 7,
        'SELECT SUM({object}.id) FROM "{object}" WHERE {schema}.{table}.{column} <> 0': 3,
        "SELECT COUNT(*) FROM information_schema.columns WHERE table_name = '{object}' AND column_name = '{column}'": 1,
        "SELECT COUNT(*) FROM {object} WHERE CAST(day AS text) ~ '^[0-9]{4}.*'": 3,
        'WITH "Orders" AS (SELECT 1) SELECT COUNT(*) FROM {object}': 3,
        "WITH customers AS (SELECT * FROM customers WHERE id = 1) SELECT COUNT(*) FROM customers": 1,
        "SELECT COUNT(*) FROM {schema}.customers WHERE name = '${NAME}'": 1,
        "SELECT COUNT(*) FROM {object} WHERE id > ${FLOOR} + ${MORE:-1}": 1,
        "SELECT MAX(sales.id) FROM Sales": 3,
        "SELECT COUNT(*) > 2 FROM {object}": True,
        "SELECT ${UNSET}": "The variable UNSET is not set. Pass `--var UNSET=…` or export STUDIO_VAR_UNSET.",
    }
    assert values(shop, expected, variables={"NAME": "it's", "FLOOR": "1"}) == expected


def test_a_variable_is_never_shown(shop):
    rules = [sql_rule("sql", "SELECT ${KEY} FROM {object}")]
    column = {"name": "day", "logicalType": "date", "logicalTypeOptions": {"minimum": "${KEY}"}}
    listed = {
        "name": "id",
        "quality": [{"metric": "invalidValues", "arguments": {"validValues": ["${ONE}"]}, "mustBe": 2}],
    }
    contract = document({"name": "Orders", "properties": [column, listed], "quality": rules})
    report = studio.verify(contract, shop.url, variables={"KEY": "S3cretValue", "ONE": "1"})
    assert len(report.errors) == 2 and not report.failures
    assert "s3cret" not in str(report.to_json()).lower()


def test_anything_but_one_number_is_an_error(shop):
    expected = {
        "SELECT id FROM {object}": "several rows",
        "SELECT id FROM {object} WHERE id > 9": "no rows",
        "SELECT MIN(id), MAX(id) FROM {object}": "2 columns",
        "SELECT 'one'": "text",
        "SELECT MAX(day) FROM {object}": "a date",
        "SELECT SUM(NULLIF(id, id)) FROM {object} WHERE id > 1": "null",
        "SELECT CAST('NaN' AS double precision)": "NaN",
        "SELECT COUNT(*) FROM {object} GROUP BY day": "several rows",
        "SELECT COUNT(*) + UNNEST(ARRAY[1, 2]) FROM {object}": "several rows",
    }
    said = "The query must return one number or boolean; it returned {}."
    assert values(shop, expected) == {query: said.format(fault) for query, fault in expected.items()}


LOOKUPS = [
    "SELECT COUNT(*) FROM {object}",
    "SELECT COUNT(*) FROM {object} o WHERE o.id > 0",
    'SELECT SUM(id) FROM "Orders"',
    "SELECT COUNT(DISTINCT {object}.day) FROM {object}",
    "SELECT COUNT(*) FROM {object} WHERE parent NOT IN (SELECT id FROM {object})",
    "SELECT COUNT(*) FROM {object} o WHERE NOT EXISTS (SELECT 1 FROM customers WHERE customers.id = o.customer)",
    "SELECT COUNT(*) FROM {object} a JOIN {object} b ON a.parent = b.id",
    "SELECT COUNT(*) FROM customers c JOIN {object} ON c.id = {schema}.{object}.customer",
    "SELECT (SELECT COUNT(*) FROM {object}) + (SELECT COUNT(*) FROM {object} o WHERE EXISTS"
    " (SELECT 1 FROM {object} WHERE {object}.id = o.parent))",
]


def test_where_narrows_the_rows_and_not_the_lookups(shop):
    assert list(values(shop, LOOKUPS).values()) == [3, 3, 6, 2, 1, 1, 1, 2, 4]
    assert list(values(shop, LOOKUPS, where="DAY = '2024-01-02'").values()) == [2, 2, 5, 1, 1, 1, 1, 1, 3]


def test_table_redirects_every_use(shop):
    tables = {"sales": "staging.fresh", "customers": '"staging"."people"'}
    assert list(values(shop, LOOKUPS, tables=tables).values()) == [2, 2, 5, 1, 2, 1, 0, 1, 2]
    absent = values(shop, LOOKUPS, tables={"customers": "staging.nobody"})
    assert absent[LOOKUPS[5]] == "The database has no table staging.nobody." and absent[LOOKUPS[0]] == 3
    with pytest.raises(StudioError, match="Did you mean `sales`"):
        values(shop, LOOKUPS, tables={"slaes": "staging.fresh"})


def test_bare_names_are_in_the_runs_schema_and_no_other(shop):
    rules = [sql_rule("here", "SELECT MAX(id) FROM people"), sql_rule("elsewhere", "SELECT MAX(id) FROM customers")]
    seen = by_id(studio.verify(document({"name": "fresh", "quality": rules}), shop.url, schema="STAGING"))
    assert (seen["here"].value, seen["elsewhere"].outcome) == (9, "error")


def test_a_duckdb_schema_named_like_its_file(duck):
    duck.run("CREATE SCHEMA test; CREATE TABLE test.test.t AS SELECT 1 AS a, 2 AS b")
    rules = [sql_rule("one", "SELECT MAX(a) FROM {schema}.t"), sql_rule("two", "SELECT MAX(COLUMNS(*)) FROM t")]
    one, two = studio.verify(document({"name": "t", "quality": rules}), duck.url, schema="test").results
    assert one.value == 1 and "2 columns" in two.message


def test_where_leaves_a_table_without_the_column_whole_and_says_so(shop):
    rows = [{"metric": "rowCount", "mustBeGreaterThan": 0}]
    contract = document({"name": "Orders", "quality": rows}, {"name": "customers", "quality": rows})
    orders, customers = studio.verify(contract, shop.url, where="orders.day > '2024-01-01' AND id > 2").results
    assert (orders.value, customers.value) == (1, 2)
    assert "all rows were checked" in customers.message
    with pytest.raises(StudioError, match="`dya`"):
        studio.verify(contract, shop.url, where="dya > '2024-01-01'")


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        (
            {"type": "postgres", "host": "127.0.0.1", "port": 1, "database": "none", "schema": "${S}"},
            {
                "SELECT SUM({property} / 2) FROM {object} WHERE id = 2": -3,
                "SELECT COUNT(*) / 2 FROM {object}": 1,
                "SELECT SUM(big) / 2 FROM {object}": 2.5,
                "SELECT MAX(n) FROM (SELECT c.id * 7 / 4 / 2 AS n FROM customers c) x": 1,
                "SELECT MAX(id::numeric / 2) FROM {object}": 1.5,
                "SELECT COUNT(*) FROM customers WHERE name ~ 't'": 1,
                r"SELECT COUNT(*) FROM customers WHERE name LIKE 'it\_s' OR name || '_' LIKE '%\_'": 1,
                "SELECT MAX(day) - MIN(day) FROM {object}": 1,
            },
        ),
        (
            {"type": "duckdb", "database": "none.duckdb"},
            {
                "SELECT SUM({property} / 2) FROM {object} WHERE id = 2": -3.5,
                "SELECT ROUND(COUNT(*) / 4, 1) FROM orders": 0.8,
                'SELECT COUNT_IF(ORDERS."unit price" // 2 = 3) FROM orders': 1,
                r"SELECT COUNT(*) FROM customers WHERE name || '_' LIKE '%\_'": 0,
                "SELECT MAX(C.ID) / 4 FROM Customers c": 0.5,
            },
        ),
    ],
    ids=["postgres", "duckdb"],
)
def test_sql_keeps_the_meaning_that_it_has_on_the_contracts_server(shop, server, expected):
    schema = "main" if shop.engine == "duckdb" else "public"
    assert values(shop, expected, [{"server": "first", **server}], schema=schema) == expected


@pytest.mark.parametrize(
    ("query", "threshold", "unit"),
    [
        ("SELECT COUNT(*) FROM {object} WHERE a > b", {"mustBe": 0}, "rows"),
        ("select count(1) as n from T x where x.a > ${LIMIT};", {"mustBeLessThan": 5}, "rows"),
        ("SELECT COUNT(*) FILTER (WHERE a > b) FROM {object}", {"mustBe": 0}, "rows"),
        ("SELECT 100.0 * SUM(CASE WHEN a > b THEN 1 ELSE 0 END) / COUNT(*) FROM {object}", {"mustBe": 0}, "percent"),
        ("SELECT COUNT(*) FROM {object} WHERE paid", {"mustBeGreaterThan": 10}, None),
        ("SELECT COUNT(CASE WHEN a > b THEN 1 ELSE 0 END) FROM {object}", {"mustBe": 0}, None),
        ("SELECT COUNT(a) FROM {object} WHERE a > b", {"mustBe": 0}, None),
        ("SELECT COUNT(*) FROM other WHERE a > b", {"mustBe": 0}, None),
        ("SELECT COUNT(*) FROM {object}, other WHERE a > b", {"mustBe": 0}, None),
        ("SELECT COUNT(*) FROM {object} TABLESAMPLE SYSTEM (1) WHERE a > b", {"mustBe": 0}, None),
    ],
)
def test_which_queries_count_bad_rows(query, threshold, unit):
    (rule,) = read_contract(document({"name": "t", "quality": [sql_rule("q", query, **threshold)]})).rules
    assert counted_in(rule) == unit


@pytest.mark.parametrize(
    ("reference", "run_together"),
    [
        ("clients.odcs.yaml#/schema/clients_id/properties/key_id", False),
        ("https://example.invalid/clients.odcs.yaml#/schema/clients_id/properties/key_id", True),
        ("clients.key", True),
        ("customers.id", False),
    ],
)
def test_a_parent_in_another_contract_or_only_in_the_database(shop, tmp_path, reference, run_together):
    key = {"name": "key", "id": "key_id", "physicalName": "id"}
    parent = {"name": "clients", "id": "clients_id", "physicalName": "customers", "properties": [key]}
    child = {"name": "Orders", "properties": [{"name": "customer", "relationships": [{"to": reference}]}]}
    paths = [tmp_path / "orders.odcs.yaml", tmp_path / "clients.odcs.yaml"]
    for path, table in zip(paths, (child, parent), strict=True):
        Document(document(table).text).save(path)

    def orphans(**options):
        report = studio.verify(paths if run_together else paths[0], shop.url, **options)
        return next(result.value for result in report.results if result.kind == "relationship")

    assert orphans() == 1
    assert orphans(tables={"customers" if reference == "customers.id" else "clients": "staging.people"}) == 2


def test_postgres_decimals_day_counts_and_date_formats_keep_their_meaning(shop):
    server = {"server": "s", "type": "postgres", "host": "127.0.0.1", "port": 1, "database": "d"}
    expected = {
        "SELECT 0.12345::numeric": 0.12345,
        "SELECT (MAX(day) - MIN(day)) / 2 FROM {object}": 0,
        "SELECT COUNT(*) FROM {object} WHERE to_char(day, 'YYYY-MM-DD') = '2024-01-02'": 2,
    }
    assert values(shop, expected, [server]) == expected
    (quarter,) = values(shop, ["SELECT COUNT(*) FROM {object} WHERE to_char(day, 'Q') = '1'"], [server]).values()
    assert quarter == 3 if shop.engine == "postgres" else "cannot be translated" in quarter


def test_a_row_value_that_is_used_as_a_pattern_or_a_zone_is_not_quoted(shop):
    shop.run("UPDATE customers SET name = '(hush'")
    queries = [f"SELECT COUNT({use}) FROM customers" for use in ("'a' ~ name", "now() AT TIME ZONE name")]
    assert not any("hush" in message for message in values(shop, queries).values())


def test_an_ordered_set_aggregate_runs_as_written(shop):
    queries = [
        f"SELECT PERCENTILE_{kind}(0.25) WITHIN GROUP (ORDER BY id DESC) FROM {{object}}" for kind in ("CONT", "DISC")
    ]
    assert values(shop, queries) == {each: shop.run(each.replace("{object}", '"Orders"'))[0][0] for each in queries}
