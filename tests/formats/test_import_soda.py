from textwrap import dedent

import pytest
import yaml

import studio
from studio.api.conversions import import_
from studio.contract import labels
from studio.contract import measures as m
from studio.formats.account import Fate
from tests.formats.samples import EVERY_RULE_SQL, imported_text, reported, rules_in


def sodacl(*checks, table="parcels"):
    return f"checks for {table}:\n" + "".join(f"  - {check}\n" for check in checks)


def described(imported):
    rules = [rule for rule in rules_in(imported) if not isinstance(rule.measure, m.ColumnType)]
    return sorted(f"{labels.describe(rule)}{' (warn)' * rule.only_warns}" for rule in rules)


@pytest.mark.parametrize(
    ("check", "rules"),
    [
        ("missing_percent(a) < 5 %", ["nulls < 5%"]),
        ("missing_count(a) = 0: {missing values: [N/A]}", ["never missing"]),
        ("invalid_count(a) = 0: {valid min: 1, valid max: 6}", ["≤ 6", "≥ 1"]),
        ('invalid_percent("a b") <= 2%: {valid values: [x]}', ["one of x, misses ≤ 2%"]),
        ("duplicate_count(a, b) = 0", ["unique"]),
        ("row_count between (10 and 20]", ["rows > 10", "rows ≤ 20"]),
        ("row_count not between 1 and 5", ["rows not between 1 and 5"]),
        ("row_count: {warn: when < 10, fail: when = 0}", ["rows ≠ 0", "rows ≥ 10 (warn)"]),
        ("row_count: {fail: when not between 1 and 5}", ["rows between 1 and 5"]),
        ("freshness(a) < 1h30m", ["freshness ≤ 90 min"]),
        ("freshness(a): {warn: when > 1d6h}", ["freshness ≤ 30 h (warn)"]),
        ("min_length(a) > 2", ["length ≥ 3"]),
        ("values in (a) must exist in depots (id)", ["exists in depots.id"]),
    ],
)
def test_sodacl_checks(tmp_path, check, rules):
    imported = imported_text(tmp_path, sodacl(check))
    assert (described(imported), reported(imported)) == (rules, [])
    assert studio.lint(imported.documents) == []


@pytest.mark.parametrize(
    "check",
    [
        "anomaly score for row_count < default",
        "change for row_count between -20 and +50",
        "invalid_count(a) = 0: {valid format: phone number}",
        "invalid_count(a) = 0",
        "invalid_count(a) = 0: {valid regex: '('}",
        "row_count > ${LIMIT}",
        "row_count > 0: {group by: a}",
        "row_count",
        "freshness(a) < 5",
        "schema: {warn: {when schema changes: any}}",
        "failed rows: {fail query: 'DELETE FROM parcels'}",
        "median(a) > 1",
        "7",
    ],
)
def test_other_checks_are_kept_as_custom(tmp_path, check):
    imported = imported_text(tmp_path, sodacl("row_count > 1", check))
    assert reported(imported) == [(3, "kept as custom")]
    assert described(imported) == ["custom rule for soda", "rows > 1"]
    assert studio.lint(imported.documents) == []


def test_checks_that_need_sql_count_as_soda_does(db, tmp_path):
    db.run(EVERY_RULE_SQL + '; CREATE VIEW parcels AS SELECT * FROM "Parcel Log"')
    expected = {
        "duplicate_count(code) < 2": 1,
        "duplicate_percent(code) < 20%": 12.5,
        "missing_percent(code) < 50: {filter: region = 'south'}": 50,
        "invalid_count(email) < 9: {valid regex: '@', missing values: ['']}": 1,
        "invalid_count(depot_id) < 9: {valid min: 2, valid max: 8}": 4,
        "max(weight) > 1": 9.5,
        "avg_length(region) = 5": 5,
        "failed rows: {fail query: 'SELECT * FROM parcels WHERE id > 6;'}": 2,
        "spread > 0: {spread expression: MAX(id) - MIN(id), filter: 'id < ${TOP}'}": 3,
        "row_count same as depots": 6,
    }
    for check, value in expected.items():
        imported = imported_text(tmp_path, sodacl(check))
        results = studio.verify(imported.documents, db.url, variables={"TOP": "5"}).results
        assert [result.value for result in results if result.kind == "sql"] == [value], check


def test_sections_of_sodacl(tmp_path):
    text = """\
    filter parcels [north]: {where: region = 'north'}
    configurations for parcels: {missing values for code: [N/A]}
    checks for parcels: [missing_count(code) = 0]
    checks for parcels [north]: [row_count > 2]
    checks for parcels [elsewhere]: [row_count > 3]
    for each dataset T:
      datasets: [depots, 'dim_%']
      checks: [row_count > 0]
    profile columns: {columns: ['%.%']}
    """
    imported = imported_text(tmp_path, dedent(text))
    assert sorted(reported(imported)) == [(5, "left out"), (7, "left out"), (9, "left out")]
    assert described(imported) == ["never missing", "rows > 0", "rows > 2 where region = 'north'"]


def test_a_version_3_contract(db, tmp_path):
    db.run(EVERY_RULE_SQL)
    text = """\
    dataset: Parcel Log
    owner: logistics
    columns:
      - name: depot_id
        optional: true
        checks:
          - {type: no_invalid_values, id: south_is_two, valid_min: 2, filter_sql: region = 'south'}
          - {type: no_invalid_values, id: known, valid_values_reference_data: {dataset: depots, column: depot_id}}
          - {type: missing_percent, id: filled, must_be_less_than_or_equal_to: 12.5}
      - {name: seen, checks: [{type: freshness_in_hours, must_be_less_than: 4}]}
    checks:
      - {type: metric_expression, metric: late, expression_sql: COUNT(CASE WHEN due < sent THEN 1 END), must_be: 0}
      - {type: metric_query, metric: depots, query_sql: SELECT COUNT(*) FROM depots, must_be_between: [1, 3]}
      - {type: rows_exist}
    """
    imported = imported_text(tmp_path, dedent(text), db.url)
    assert reported(imported) == [(5, "kept as custom")]
    assert studio.lint(imported.documents) == []
    results = [r for r in studio.verify(imported.documents, db.url).results if r.kind not in ("type", "schema")]
    assert {r.rule.id or r.kind: r.outcome for r in results} == {
        **dict.fromkeys(("south_is_two", "known", "late"), "fail"),
        **dict.fromkeys(("filled", "depots", "rowCount", "freshness"), "pass"),
        "unchecked": "skipped",
    }


def test_a_version_4_contract(tmp_path):
    text = """\
    dataset: shop/main/sales/orders
    variables: {FLOOR: {default: 100}}
    checks:
      - schema:
      - row_count: {threshold: {must_be_greater_than: '${var.FLOOR}', level: warn}}
      - duplicate: {columns: [a, b]}
      - failed_rows: {expression: 'a < ${var.FLOOR}'}
      - group_by: {fields: [a]}
    columns:
      - name: a
        data_type: varchar
        character_maximum_length: 8
        valid_values: [x]
        checks: [{missing: }, {invalid: }]
    """
    imported = imported_text(tmp_path, dedent(text))
    assert reported(imported) == [(4, "changed"), (6, "changed"), (8, "kept as custom")]
    assert described(imported) == [
        "custom rule for soda",
        "never null",
        "no row where a < ${FLOOR:-100}",
        "one of x",
        "rows > 100 (warn)",
        "unique",
    ]
    assert imported.documents[0].data["schema"][0]["properties"][0]["physicalType"] == "varchar(8)"


def lines_of_checks(node):
    """Read apart from the importer: each item of a list of checks, tests or constraints."""
    if isinstance(node, yaml.SequenceNode):
        return [line for item in node.value for line in lines_of_checks(item)]
    lines = []
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value in ("tests", "data_tests", "constraints") or key.value.startswith("checks"):
            lines += [item.start_mark.line + 1 for item in value.value]
        else:
            lines += [key.start_mark.line + 1] if key.value == "optional" else lines_of_checks(value)
    return lines


def test_every_public_file_imports_and_each_check_is_accounted_for(public_data):
    files = sorted([*(public_data / "dbt").iterdir(), *(public_data / "soda").iterdir()])
    assert len(files) >= 10
    not_carried = []
    for file in files:
        imported = import_(file)
        checks = [entry for entry in imported.entries if entry.fate is not Fate.NOTE]
        assert sorted(entry.line for entry in checks) == lines_of_checks(yaml.compose(file.read_text())), file
        assert studio.lint(imported.documents) == [], file
        not_carried += [entry.what for entry in checks if entry.fate is not Fate.CARRIED]
    assert not_carried == ["orders: custom_generic_test", "Products.expiry_date: optional"]
    shorthand = described(import_(public_data / "soda" / "order-events.yml"))
    assert [rule[:7] for rule in shorthand] == ["< 1,000", "> 0", "matches", *["never n"] * 4, "rows > "]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("checks for a: [row_count > 1]\nchecks for a: [row_count > 2]\n", 2),
        ("dataset: a\ncolumns:\n  - name: b\n    not_null: true\n", 4),
        ("dataset: a\ncolumns:\n  - checks: [{type: no_missing_values}]\n", 3),
        ("models:\n  - name: a\n    columns:\n      - name: b\n        test: [unique]\n", 5),
    ],
)
def test_checks_in_a_place_where_none_is_read_are_reported(tmp_path, text, line):
    assert reported(imported_text(tmp_path, text)) == [(line, "left out")]
