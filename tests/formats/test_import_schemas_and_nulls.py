"""Imports that were called carried over, and passed data that the other tool fails."""

import pytest

import studio
from studio.contract import read_contract
from tests.formats.samples import imported_text, reported

TWO_SCHEMAS = """
configurations for {mart}:
  missing values for code: [N/A]
checks for raw.orders:
  - missing_count(code) = 0
checks for {mart}:
  - missing_count(code) = 0
  - values in (code) must exist in raw.orders (code)
checks for orders:
  - row_count = 3
"""
REGEX = """
models:
  - name: t
    columns:
      - name: v
        data_tests: [{tests}]
"""
MATCH = "dbt_expectations.expect_column_values_to_match_regex: {regex: '^[a-z]+$'}"
NO_MATCH = "dbt_expectations.expect_column_values_to_not_match_regex: {regex: '^[0-9]+$'}"


@pytest.mark.parametrize("mart", ["mart.orders", '"mart"."orders"'])
def test_each_schema_of_a_soda_file_is_a_contract(db, tmp_path, mart):
    db.run("""
        CREATE SCHEMA raw; CREATE TABLE raw.orders AS SELECT 'a' AS code;
        CREATE SCHEMA mart; CREATE TABLE mart.orders AS SELECT * FROM (VALUES ('N/A'), (NULL)) AS v(code);
        CREATE TABLE orders AS SELECT * FROM (VALUES (1), (2), (3)) AS v(code)""")
    imported = imported_text(tmp_path, TWO_SCHEMAS.format(mart=mart), db.url)
    assert reported(imported) == []
    found = {
        read_contract(each).id: {
            r.kind: r.value for r in studio.verify(each, db.url).results if r.kind not in ("type", "schema")
        }
        for each in imported.documents
    }
    assert found == {
        "raw_orders": {"nulls": 0},
        "mart_orders": {"missing": 2, "relationship": 1},
        "orders": {"rowCount": 3},
    }


def test_a_null_fails_a_dbt_regex_only_on_postgres(db, tmp_path):
    db.run("CREATE TABLE t (v text); INSERT INTO t VALUES ('ab'), (NULL)")
    for test, passes in ((MATCH, db.engine != "postgres"), (NO_MATCH, True)):
        imported = imported_text(tmp_path, REGEX.format(tests=test), db.url)
        assert (reported(imported), studio.verify(imported.documents, db.url).ok) == ([], passes)


def test_without_a_database_that_difference_is_reported(tmp_path):
    assert reported(imported_text(tmp_path, REGEX.format(tests=MATCH))) == [(6, "changed")]
    assert reported(imported_text(tmp_path, REGEX.format(tests=f"not_null, {MATCH}"))) == []


def test_the_members_of_a_struct_keep_their_case(duck, tmp_path):
    duck.run("CREATE TABLE t (address STRUCT(zipCode INTEGER), n BIGINT)")
    (document,) = imported_text(
        tmp_path, "models: [{name: t, columns: [{name: address}, {name: n}]}]", duck.url
    ).documents
    columns = read_contract(document).tables[0].columns
    assert [column.physical_type for column in columns] == ["STRUCT(zipCode INTEGER)", "bigint"]
    untyped = document.remove((*columns[0].path, "physicalType"))
    for each in (document, untyped):
        assert "data_type: STRUCT(zipCode INTEGER)" in studio.export(each, "dbt", duck.url).text
