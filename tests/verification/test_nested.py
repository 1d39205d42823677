"""The same rules inside JSON, structs, maps and arrays."""

import pytest

from studio.contract import measures as m
from tests.support.contracts import outcomes
from tests.support.measuring import bad_ids, by_id, fill


def at(path):
    column, *steps = path.replace("[]", ".[]").split(".")
    return m.Field(column, tuple(m.ITEMS if step == "[]" else step for step in steps))


def assert_rows(db, expected):
    assert bad_ids(db, list(expected)) == expected


DOCUMENTS = [
    {"zip": "75001", "n": 5, "tags": ["a", "b"], "lines": [{"sku": "x", "qty": 1}], "at": "2024-01-01T12:00:00Z"},
    {},
    {"zip": None, "n": -1.5, "tags": [], "lines": [{"sku": "x", "qty": 0}, {"sku": "x"}], "at": "2023-12-31"},
    None,
    {"zip": 75001, "n": "5", "tags": ["a", "a", None], "lines": {"sku": "x"}, "at": "2024-02-30", "a/b.'c": 1},
    "null",
    [1],
]


@pytest.mark.parametrize("type_name", ["json", "jsonb"])
def test_inside_json(db, type_name):
    fill(db, f"j {type_name if db.engine == 'postgres' else 'json'}", [[each] for each in DOCUMENTS])
    fill(db, "name text", [["a"]], "tag")
    assert_rows(
        db,
        {
            m.Nulls(at("j")): [3],
            m.Nulls(at("j.zip")): [1, 2, 6],
            m.Nulls(at("j.lines[].qty")): [2],
            m.Nulls(at("j.tags[]")): [4],
            m.Missing(at("j.zip"), ("75001",)): [0, 1, 2, 4, 6],
            m.Invalid(at("j.n"), (5.0,)): [2, 4],
            m.Invalid(at("j.tags[]"), ("a",)): [0],
            m.Invalid(at("j.zip"), pattern="^8"): [0, 4],
            m.Bound(at("j.n"), ">=", 0): [2, 4],
            m.Bound(at("j.lines[].qty"), ">", 0): [2],
            m.Bound(m.Field("j", ("a/b.'c",)), ">", 1): [4],
            m.Bound(at("j.at"), ">=", "2024-01-01"): [2, 4],
            m.MultipleOf(at("j.n"), 2.5): [2, 4],
            m.Size(at("j.zip"), "characters", "<=", 4): [0, 4],
            m.Size(at("j.tags"), "items", ">=", 1): [2],
            m.Size(at("j.lines"), "items", "<=", 1): [2, 4],
            m.Size(at("j"), "properties", ">=", 1): [1, 6],
            m.Size(at("j"), "properties", "<=", 5): [4, 6],
            m.UniqueItems(at("j.tags")): [4],
            m.RequiredKeys(at("j"), ("n", "zip")): [1, 6],
            m.Duplicates((at("j.lines[].sku"),)): [2],
            m.Duplicates((at("j.lines[].sku"), at("j.lines[].qty"))): [],
            m.Duplicates((at("j.zip"),)): [],
            m.Orphans((at("j.tags[]"),), "tag", ("name",)): [0],
            m.ColumnType(at("j"), "object"): [6],
            m.ColumnType(at("j.zip"), "string"): [4],
            m.ColumnType(at("j.n"), "integer"): [2, 4],
            m.ColumnType(at("j.n"), None, "numeric(5,2)"): [4],
            m.ColumnType(at("j.lines"), "array"): [4],
            m.Nulls(at("j.{value}")): [2],
            m.Size(at("j.{key}"), "characters", "<=", 5): [4],
        },
    )


@pytest.fixture
def structs(db):
    place = '("Zip Code" text, floor int, doors int[])'
    db.run(f"CREATE TYPE place AS {'STRUCT' if db.engine == 'duckdb' else ''}{place}")
    db.run("""
        CREATE TABLE t (id int, p place, ps place[], ns int[]);
        INSERT INTO t VALUES
            (0, ROW('1', 2, ARRAY[1, 2]), ARRAY[ROW('1', 1, ARRAY[1])::place, ROW('1', 2, ARRAY[9])::place],
                ARRAY[1, 2]),
            (1, ROW(NULL, NULL, NULL), ARRAY[ROW(NULL, 1, NULL)::place], ARRAY[]::int[]),
            (2, NULL, NULL, NULL),
            (3, ROW('1', -1, ARRAY[3, 3]), ARRAY[NULL::place], ARRAY[NULL, NULL, 7])""")
    return db


def test_inside_structs_and_arrays(structs):
    assert_rows(
        structs,
        {
            m.Nulls(at("p")): [2],
            m.Nulls(at("p.zip code")): [1],
            m.Nulls(at("ps[].Zip Code")): [1],
            m.Nulls(at("ps[]")): [3],
            m.Bound(at("p.floor"), ">=", 0): [3],
            m.Bound(at("ps[].doors[]"), "<", 5): [0],
            m.Bound(at("ns[]"), "<", 5): [3],
            m.Size(at("ns"), "items", ">=", 1): [1],
            m.Size(at("ns"), "items", "<=", 2): [3],
            m.Size(at("p"), "properties", ">=", 3): [1],
            m.UniqueItems(at("ns")): [],
            m.UniqueItems(at("p.doors")): [3],
            m.RequiredKeys(at("p"), ("floor",)): [1],
            m.RequiredKeys(at("p"), ("lift",)): [0, 1, 3],
            m.Duplicates((at("ps[].Zip Code"),)): [0],
            m.Orphans((at("p.floor"),), "t", ("id",)): [3],
            m.Orphans((at("ps[].doors[]"),), "t", ("id",)): [0],
        },
    )
    assert len(bad_ids(structs, [key := m.Duplicates((at("p.Zip Code"),))])[key]) == 1


def test_nested_types_come_from_the_catalog_and_an_absence_is_reported_once(structs, check):
    report = check(
        """
        properties:
          - {name: id}
          - name: p
            logicalType: object
            properties:
              - {name: floor, logicalType: string}
              - {name: lift, required: true, logicalType: object, properties: [{name: make}]}
              - {name: doors, logicalType: array, items: {logicalType: integer, physicalType: int4}}
          - {name: ps, logicalType: array, items: {logicalType: object, properties: [{name: floor, physicalType: int}]}}
          - {name: ns, logicalType: array, items: {logicalType: date}}
        """
    )
    assert [(result.column, result.kind, result.outcome) for result in report.results if result.outcome != "pass"] == [
        ("p.floor", "type", "fail"),
        ("p.lift", "type", "fail"),
        ("p.lift", "nulls", "skipped"),
        ("p.lift.make", "type", "skipped"),
        ("ns[]", "type", "fail"),
    ]


def test_json_types_need_rows_so_metadata_only_skips_them(db, check):
    fill(db, "j json", [[{"n": "five"}], [{"n": 5}]])
    body = "properties: [{name: id}, {name: j, logicalType: object, properties: [{name: n, logicalType: integer}]}]"
    assert by_id(check(body))["t.j.n.type"].message.startswith("In 1 of 2 rows, `j.n` is not integer")
    assert outcomes(check(body, metadata_only=True)) == {"t.j.n.type": "skipped"}


def test_the_keys_and_values_of_a_map(duck):
    duck.run("CREATE TABLE t AS FROM (VALUES (0, MAP {'a': 1}), (1, MAP {'B': -1, 'a': 2}), (2, NULL)) v(id, m)")
    assert_rows(
        duck,
        {
            m.Invalid(at("m.{key}"), pattern="^[a-z]$"): [1],
            m.Bound(at("m.{value}"), ">", 0): [1],
            m.Bound(at("m.a"), ">", 1): [0],
            m.Size(at("m"), "properties", "<=", 1): [1],
            m.RequiredKeys(at("m"), ("B",)): [0],
        },
    )
