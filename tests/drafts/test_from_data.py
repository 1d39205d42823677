import json
import sqlite3
from contextlib import closing

import pytest

import studio
from studio.drafts.personal_data import classify_name, classify_values
from studio.drafts.text_patterns import find_shape
from tests.drafts.drafted import drafted, series


def test_thin_evidence_gives_a_valid_draft_and_few_rules(db):
    db.run(f"""
        CREATE TABLE a (n int, nothing_ int, flag boolean);
        INSERT INTO a VALUES (1, NULL, true), (2, NULL, NULL), (NULL, NULL, false);
        CREATE TABLE empty (n int, seen timestamp, doc json);
        CREATE TABLE firms AS SELECT CASE WHEN i <= 10 THEN 'Firm ' || i END AS firm,
               CASE WHEN i % 2 = 0 THEN i END AS floor FROM {series(60)};
        CREATE TABLE twelve AS SELECT i AS twelve_id FROM {series(12)};
        CREATE TABLE ids AS SELECT i AS id, i * 3 AS meter FROM {series(200)};
        CREATE TABLE shirts AS SELECT CASE WHEN i = 81 THEN 'XL' WHEN i % 2 = 0 THEN 'S' ELSE 'M' END AS size
        FROM {series(81)}""")
    found = drafted(db.url)
    assert found.rules("nothing_") | found.rules("n") | found.rules("flag") | found.rules("twelve_id") == set()
    assert found.rules("id") == {"never null", "unique"}
    assert "Firm" not in found.text
    assert found.rules("meter") == {"never null", "≥ 0"}
    assert found.rules("size") == {"never null"}
    assert found.findings == ["shirts.size: 1 of 81 values is not in the list: 'XL'."]


def test_a_table_that_declares_nothing(db):
    db.run(f"""
        CREATE TABLE shops AS SELECT i AS id FROM {series(30)};
        CREATE TABLE sales AS SELECT
            i AS sale_id, 1 + i % 30 AS shop_id, CASE WHEN i = 7 THEN 99 ELSE 1 + i % 30 END AS return_shop_id,
            'SKU-' || lpad(CAST(i * 7 % 900 AS text), 5, '0') AS sku, 'p' || i % 500 || '@example.org' AS reach,
            CASE WHEN i % 500 = 0 THEN 'shiped' WHEN i % 3 = 0 THEN 'shipped' WHEN i % 50 = 1 THEN 'unpaid'
                 ELSE 'paid' END AS status,
            'SAVE' || 5 * (1 + i % 4) AS coupon,
            'wave' || chr(97 + CAST(floor(i / 700.0) AS integer)) AS wave,
            CASE WHEN i % 1000 = 0 THEN -5 ELSE i * 37 % 400 + 0.5 END AS amount, i * 13 % 101 AS fat_percent,
            CASE WHEN i % 4 = 0 THEN 'N/A' WHEN i % 4 = 1 THEN NULL ELSE 'left at door ' || i END AS remark,
            DATE '2020-01-01' + CAST(floor(i / 10.0) AS integer) AS created_on,
            CASE WHEN i % 3 = 0 AND i % 500 <> 0 THEN DATE '2020-01-01' + CAST(floor(i / 10.0) AS integer) + i % 4 END
                AS sent_on
        FROM {series(3000)}""")
    found = drafted(db.url, "sales")
    assert found.rules("sale_id") == {"never null", "unique"}
    assert found.rules("shop_id") == {"never null", "exists in shops.id"}
    assert found.rules("sku") == {"never null", "matches ^SKU-[0-9]{5}$"}
    assert found.rules("fat_percent") == {"never null", "≥ 0", "≤ 100"}
    assert found.rules("remark") >= {"missing ≤ 65%"}
    assert found.rules("coupon") == {"never null"}
    assert found.rules("wave") == {"never null", "never empty"}
    assert found.rules("sent_on") >= {"Is not before created_on", "Is filled exactly when status is shipped"}
    assert found.rules("amount") == {"never null", "≤ 1,000"}
    assert found.rules("amount", checked=False) == {"≥ 0", "≥ 0, misses ≤ 0.2%"}
    assert "one of paid, shipped, unpaid" in found.rules("status", checked=False)
    assert found.findings == [
        "sales.return_shop_id: 1 of 3,000 values has no match in shops.",
        "sales.status: 6 of 3,000 values are not in the list: 'shiped'.",
        "sales.amount: 3 of 3,000 values are negative.",
    ]
    assert found.column("reach")["classification"] == "personal"
    assert found.column("reach")["logicalTypeOptions"] == {"format": "email"}
    assert "example.org" not in found.text + repr(found.draft.evidence)
    entries = [
        each for column in found.draft.document.data["schema"][0]["properties"] for each in column.get("quality", ())
    ]
    assert all(each["id"].startswith("sales_") and each["description"] and each["dimension"] for each in entries)
    assert studio.draft(db.url, "sales").text == found.text


def test_a_fault_outside_the_sample_is_still_found(db):
    db.run(f"""CREATE TABLE t AS SELECT CASE WHEN i = 777 THEN 5 ELSE i END AS id,
               CASE WHEN i = 778 THEN NULL ELSE 'x' END AS kind,
               CASE WHEN i = 779 THEN 'AB-1' ELSE 'AB-' || (1000 + i * 7 % 8999) END AS code
               FROM {series(40000)}""")
    assert drafted(db.url).findings == [
        "t.kind: 1 of 40,000 rows is null.",
        "t.id: 1 of 40,000 values repeats an earlier value.",
        "t.code: 1 of 40,000 values is out of place among codes like ^AB-[0-9]{4}$.",
    ]


def test_a_value_beside_no_status_is_a_miss_and_an_empty_column_is_noted(db):
    db.run(f"""CREATE TABLE t AS SELECT CASE WHEN i <= 2 THEN NULL WHEN i % 2 = 0 THEN 'sent' ELSE 'held' END AS status,
               CASE WHEN i % 2 = 0 THEN i END AS van, CAST(NULL AS text) AS fax FROM {series(400)}""")
    found = drafted(db.url)
    assert found.findings == ["t.van: 1 of 400 rows breaks the rule that it is filled exactly when status is sent."]
    assert found.draft.notes == ("t: every value of fax is null, so no rule is suggested there.",)


def test_lines_that_lie_together_still_show_their_key(db):
    db.run(f"CREATE TABLE t AS SELECT i - i % 3 AS invoice_no, i % 3 AS line_no FROM {series(20000)}")
    assert drafted(db.url).rules("invoice_no, line_no") == {"unique"}


def test_awkward_values_and_names_never_stop_a_draft(db):
    binary = "bytea" if db.engine == "postgres" else "blob"
    db.run(f"""
        CREATE TABLE "LineItem" AS SELECT
            CAST(CASE i WHEN 1 THEN 'NaN' WHEN 2 THEN 'Infinity' WHEN 3 THEN '1e300' ELSE '1.5' END AS float8)
                AS "unit price",
            CAST(CASE i WHEN 1 THEN 'infinity' WHEN 2 THEN '0001-01-01' ELSE '2020-01-01' END AS timestamp)
                AS "order",
            CAST('ab' AS {binary}) AS "qty [kg]", repeat('long ', 2000 + i) AS "100%",
            CAST('1 day' AS interval) AS "a:b",
            CAST(CASE WHEN i % 2 = 0 THEN '1' ELSE '[]' END AS json) AS mixed,
            CASE WHEN i % 2 = 0 THEN 'it''s ${{HOME}}' ELSE '{{object}}' END AS "it's", i % 2 = 0 AS "注文",
            CASE WHEN i % 2 = 0 THEN i END AS "a""b"
        FROM {series(300)}""")
    found = drafted(db.url)
    assert found.rules("qty [kg]") == {"never null"}
    assert "LineItem.unit price: 1 of 300 values is negative or not a number." in found.findings


def test_columns_that_cannot_be_read_are_noted(postgres):
    postgres.run(f"""
        CREATE TABLE t AS SELECT i AS id, i AS wage, point(i, i) AS place FROM {series(100)};
        CREATE VIEW broken AS SELECT id, 1 / (id - 50) AS ratio FROM t;
        CREATE TABLE closed (id int NOT NULL);
        DROP ROLE IF EXISTS drafter; CREATE ROLE drafter LOGIN;
        GRANT SELECT (id, place) ON t TO drafter; GRANT SELECT ON broken TO drafter""")
    from studio.drafts.draft import draft_contract
    from studio.sources import open_source

    draft = draft_contract(open_source(postgres.url.replace("postgres@", "drafter@")))
    checked = {(each.rule.table, each.rule.column) for each in draft.suggestions if each.checked}
    assert checked == {("t", None), ("t", "id"), ("t", "place"), ("broken", None), ("broken", "id"), ("closed", "id")}
    assert [note.split()[:2] for note in draft.notes] == [["broken:", "ratio"], ["closed", "was"], ["t:", "wage"]]


def test_json_drafts_as_properties_and_items(db):
    def document(i):
        extra = {"note": "x"} if i % 2 else {}
        return json.dumps({"to": {"zip": "1", "email": "a"}, "tags": ["a"], "by": {f"u{i}@x.org": 1}, **extra})

    db.run("CREATE TABLE t (doc json); INSERT INTO t VALUES " + ", ".join(f"('{document(i)}')" for i in range(60)))
    members = {each["name"]: each for each in drafted(db.url).column("doc")["properties"]}
    assert members["note"] == {"name": "note", "logicalType": "string"}
    assert members["tags"]["items"] == {"logicalType": "string"}
    assert members["by"] == {"name": "by", "logicalType": "object", "required": True}
    assert members["to"]["properties"] == [
        {"name": "zip", "logicalType": "string", "required": True},
        {"name": "email", "logicalType": "string", "classification": "personal", "required": True},
    ]


def test_structs_draft_as_properties(duck):
    duck.run(f"CREATE TABLE t AS SELECT [{{'Qty': i, 'gift note': nullif(i % 2, 0)}}] AS lines FROM {series(60)}")
    assert drafted(duck.url).column("lines")["items"]["properties"] == [
        {"name": "Qty", "logicalType": "integer", "required": True},
        {"name": "gift_note", "physicalName": "gift note", "logicalType": "integer"},
    ]


def test_loosely_typed_values_in_sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as connection, connection:
        connection.execute(
            "CREATE TABLE t (id integer primary key, qty integer, name varchar(3), anything, at datetime)"
        )
        rows = [
            (i, "many" if i == 5 else i % 9, "long one" if i == 6 else "ab", i % 2 or b"x", i * 2) for i in range(900)
        ]
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, datetime('now', -? || ' hours'))", rows)
    found = drafted(str(tmp_path / "a.sqlite"))
    assert "logicalType" not in found.column("qty")
    assert (found.column("name")["logicalType"], found.column("name").get("physicalType")) == ("string", None)
    assert any(rule.startswith("freshness") for rule in found.rules("at"))


@pytest.mark.parametrize(
    ("values", "counts_up", "pattern"),
    [
        ([f"INV-2026-{i:04}" for i in range(200)], True, "^INV-[0-9]{4}-[0-9]{4}$"),
        ([f"T-{7000 + i}" for i in range(200)], True, "^T-[0-9]{4,}$"),
        ([f"u.{i}" for i in range(200)], False, r"^u\.[0-9]+$"),
        ([f"{i * 7919**3 % 16**8:08x}" for i in range(200)], False, "^[0-9a-f]{8}$"),
        ([f"Shop number {i}" for i in range(200)], False, None),
        (["Anna", "Ben", "Carla", "Dev", "Emil", "Fay", "Gus", "Hana", "Ivo", "Jo", "Kim"], False, None),
    ],
)
def test_code_patterns(values, counts_up, pattern):
    shape = find_shape("code", values, personal=False, counts_up=counts_up)
    assert (shape and shape.pattern) == pattern


def test_personal_data_is_told_from_names_and_values():
    personal = [("orders", "BillingAddress"), ("customers", "name"), ("t", "firstName"), ("t", "date_of_birth")]
    personal += [("t", "nachname"), ("t", "Prénom"), ("t", "owner")]
    plain = [("products", "name"), ("t", "email_count"), ("customers", "address_id"), ("t", "hotel"), ("t", "zip")]
    assert {classify_name(table, column, "string") for table, column in personal} == {"personal"}
    assert {classify_name(table, column, "string") for table, column in plain} == {None}
    assert classify_name("t", "password_hash", "string") == "restricted"
    assert classify_values(["4111 1111 1111 1111", "5555555555554444"]) == "restricted"
    assert classify_values(["call me", "write to a@example.org"]) == "personal"
    assert classify_values(["4111111111111112", "2026-01-31", "1.2.3"]) is None


def test_a_column_that_numbers_the_rows_gets_no_bounds(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("index,stock\n" + "".join(f"{row},{row % 40}\n" for row in range(300)))
    bounded = {result.column for result in studio.verify(studio.draft(path), path).results if result.kind == "bound"}
    assert bounded == {"stock"}
