"""Export followed by import gives the same rules, less those that were reported."""

import pytest

import studio
from studio.api.conversions import export, import_
from studio.contract import measures as m
from studio.contract import read_contract
from studio.formats.account import Fate
from studio.locations import shipped
from tests.formats.samples import EVERY_RULE, EVERY_RULE_SQL, imported_text, meaning, rules_in
from tests.support.contracts import contract

FORMATS = ["dbt", "dbt-source", "soda"]
NESTED = """
schema:
  - name: events
    properties:
      - name: address
        logicalType: object
        physicalType: jsonb
        logicalTypeOptions: {required: [city]}
        properties: [{name: zip, logicalType: string, required: true, logicalTypeOptions: {pattern: '^[0-9]+$'}}]
      - name: tags
        logicalType: array
        physicalType: text[]
        logicalTypeOptions: {maxItems: 3, uniqueItems: true}
        items: {logicalType: string, logicalTypeOptions: {minLength: 1}}
"""


def assert_round_trip(document, to, folder):
    exported = export(document, to, dialect="postgres")
    rules = read_contract(document).rules
    assert sorted(map(id_of, (e.rule for e in exported.entries if e.rule))) == sorted(map(id_of, rules))
    back = []
    for text in exported.files.values():
        imported = imported_text(folder, text)
        assert [str(entry) for entry in imported.entries if entry.fate is not Fate.CARRIED] == []
        assert [problem for problem in studio.lint(imported.documents) if problem.level == "error"] == []
        back += rules_in(imported)
    carried = [entry.rule for entry in exported.entries if entry.rule and entry.fate is Fate.CARRIED]
    assert checks(back) == checks(carried)
    return exported, carried, back


def id_of(rule):
    return str((rule.path, rule))


def checks(rules):
    return {meaning(rule) for rule in rules if not isinstance(rule.measure, m.ColumnType)}


@pytest.mark.parametrize("to", FORMATS)
def test_every_kind_of_rule_comes_back_with_its_id_and_types(tmp_path, to):
    exported, carried, back = assert_round_trip(studio.load(EVERY_RULE), to, tmp_path)
    assert [e.rule.id for e in exported.entries if e.fate is Fate.LEFT_OUT] == [
        "skipped_text",
        "skipped_frequency",
        "skipped_loaded_by",
        "skipped_availability",
    ]
    assert {meaning(rule) for rule in carried} <= {meaning(rule) for rule in back}
    ids = {rule.id for rule in carried if rule.id and not isinstance(rule.measure, m.Age)}
    assert ids <= {rule.id for rule in back}


@pytest.mark.parametrize("to", FORMATS)
def test_the_samples_and_nested_rules_come_back(tmp_path, to):
    for sample in (shipped("sample_db") / "contracts").glob("*.odcs.yaml"):
        assert_round_trip(studio.load(sample), to, tmp_path)
    assert len(checks(assert_round_trip(contract(NESTED), to, tmp_path)[2])) == 6


@pytest.mark.parametrize("to", ["dbt", "soda"])
def test_public_contracts_come_back(public_data, tmp_path, to):
    files = [*(public_data / "odcs-examples").iterdir(), *(public_data / "contracts").iterdir()]
    documents = [document for document in map(studio.load, sorted(files)) if read_contract(document).tables]
    assert len(documents) > 30
    for document in documents:
        if to == "dbt" or len(document.text) < 50_000:
            assert_round_trip(document, to, tmp_path)


@pytest.mark.parametrize(("to", "name"), [("dbt", "every_rule.yml"), ("soda", "Parcel_Log.soda.yml")])
def test_edited_sql_is_imported_as_it_now_stands(duck, tmp_path, to, name):
    duck.run(EVERY_RULE_SQL)
    text = export(EVERY_RULE, to, dialect="duckdb").files[name]
    (tmp_path / name).write_text(text.replace('"weight" <= 0', '"weight" <= 1'), encoding="utf-8")
    imported = import_(tmp_path / name)
    assert m.Bound(m.Field("weight"), ">", 0) not in [rule.measure for rule in rules_in(imported)]
    results = studio.verify(imported.documents, duck.url).results
    assert [r.value for r in results if '"weight" <= 1' in getattr(r.rule.measure, "sql", "")] == [3]


def test_a_note_that_this_release_wrote_still_reads(tmp_path):
    text = """
models:
  - name: orders
    data_tests:
      - not_null:
          arguments: {column_name: CASE WHEN "quantity" < 1 THEN NULL ELSE 1 END}
          config:
            meta:
              contract_rule: '{"format": 1, "kind": "bound", "field": "quantity", "comparison": ">=", "limit": 1,
                "digest": "9b247cc4"}'
"""
    assert rules_in(imported_text(tmp_path, text))[-1].measure == m.Bound(m.Field("quantity"), ">=", 1)


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "sqlserver", "mysql", "trino"])
def test_rules_come_back_from_the_sql_of_other_engines(tmp_path, dialect):
    orders = studio.load(shipped("sample_db") / "contracts" / "orders.odcs.yaml")
    for to in ("dbt", "soda"):
        exported = export(orders, to, dialect=dialect)
        carried = [entry.rule for entry in exported.entries if entry.rule and entry.fate is Fate.CARRIED]
        back = rules_in(imported_text(tmp_path, exported.text))
        # Snowflake's names come back as it stores them, in upper case.
        assert {str(each).lower() for each in checks(back)} == {str(each).lower() for each in checks(carried)}
        assert len(checks(back)) >= 20
