"""The Pydantic model and the JSON Schema reject the rows that verify rejects."""

import json
import sys
from dataclasses import replace
from types import ModuleType

import jsonschema
import pydantic
import pytest

import studio
from studio.api.conversions import export
from studio.formats.account import Fate
from studio.formats.exports.run import export_contract
from studio.formats.exports.targets import ExportSettings
from studio.locations import shipped
from tests.formats.samples import EVERY_RULE, EVERY_RULE_SQL
from tests.support.contracts import contract

NESTED = """
schema:
  - name: events
    properties:
      - name: address
        logicalType: object
        logicalTypeOptions: {required: [city], maxProperties: 3}
        properties: [{name: zip, logicalType: string, required: true, logicalTypeOptions: {pattern: '^\\d+$'}}]
      - name: tags
        logicalType: array
        logicalTypeOptions: {maxItems: 2, uniqueItems: true}
        items: {logicalType: integer, required: true, logicalTypeOptions: {format: u8}}
"""
GOOD = [{}, {"address": None, "tags": []}, {"address": {"zip": "1", "city": "x", "more": 1}, "tags": [0, 255]}]
BAD = [
    *(
        {"address": address}
        for address in ({"city": "x"}, {"zip": "1"}, {"zip": None, "city": "x"}, {"zip": 1, "city": "x"})
    ),
    {"address": {"zip": "1", "city": "x", "a": 1, "b": 2}},
    *({"tags": tags} for tags in ([1, 1], [1, 2, 3], [256], [None], ["1"], [True], "1")),
]


def judge(exported, to):
    if to == "jsonschema":
        schema = json.loads(exported.text)
        jsonschema.Draft202012Validator.check_schema(schema)
        return jsonschema.Draft202012Validator(schema).is_valid
    module = sys.modules["exported"] = ModuleType("exported")
    exec(compile(exported.text, "exported.py", "exec"), vars(module))
    *_, model = (
        each for each in vars(module).values() if isinstance(each, type) and issubclass(each, pydantic.BaseModel)
    )

    def accepts(record):
        try:
            model.model_validate_json(json.dumps(record))
        except pydantic.ValidationError:
            return False
        return True

    return accepts


def rows_of(postgres, table, key):
    return dict(postgres.run(f'SELECT {key}, to_json(t) FROM "{table}" AS t'))


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
def test_each_rule_rejects_as_many_rows_as_verify_counts(postgres, to):
    """One rule at a time, so that no rule can hide behind another."""
    postgres.run(EVERY_RULE_SQL)
    rows, compared = rows_of(postgres, "Parcel Log", "id"), {}
    for result in studio.verify(EVERY_RULE, postgres.url).results:
        if result.table != "Parcel Log" or result.kind in ("type", "schema"):
            continue
        exported = export_contract(replace(result.contract, rules=(result.rule,)), to, ExportSettings(table="parcels"))
        # The jsonschema package divides in binary floating point, where 0.3 is no multiple of 0.1.
        if exported.entries[0].fate is Fate.CARRIED and (to, result.kind) != ("jsonschema", "multipleOf"):
            accepts = judge(exported, to)
            compared[result.id] = sum(not accepts(row) for row in rows.values())
            assert compared[result.id] == result.value, result.id
    assert "fail_lost_has_no_price" in compared
    assert ("fail_due" in compared) == (to == "pydantic")
    assert len(compared) >= 17


def test_the_model_rejects_the_planted_products(dairy_postgres):
    accepts = judge(export(shipped("sample_db") / "contracts" / "products.odcs.yaml", "pydantic"), "pydantic")
    rejected = [key for key, row in rows_of(dairy_postgres, "products", "product_id").items() if not accepts(row)]
    planted = dairy_postgres.run("SELECT product_id FROM products WHERE expires_on <= made_on")
    assert sorted(rejected) == sorted(key for (key,) in planted) != []


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
def test_nesting(to):
    exported = export(contract(NESTED), to)
    assert {entry.fate for entry in exported.entries} == {Fate.CARRIED}
    accepts = judge(exported, to)
    assert [record for record in GOOD if not accepts(record)] == []
    assert [record for record in BAD if accepts(record)] == []
    assert to != "pydantic" or not accepts({"address": {"zip": "1\n", "city": "x"}})


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
def test_names_and_descriptions_stay_text(to):
    names = ["class", "date", "_id", "model_config", "a b", "a_b", "100%", 'x"; import os #', "json", "größe", "Field"]
    text = '"""\nraise SystemExit\\'
    columns = [{"name": name, "logicalType": "date", "required": True, "description": text} for name in names]
    document = contract("name: x\n").set(("schema",), [{"name": "None", "description": text, "properties": columns}])
    accepts, record = judge(export(document.set(("name",), text), to), to), dict.fromkeys(names, "2024-01-01")
    assert accepts(record)
    assert [name for name in names if accepts({**record, name: None})] == []


def test_every_public_contract_gives_code_that_runs(public_data):
    for file in [*(public_data / "odcs-examples").iterdir(), *(public_data / "contracts").iterdir()]:
        document = studio.load(file)
        if len(document.text) < 50_000 and isinstance(document.data.get("schema"), list) and document.data["schema"]:
            for to in ("pydantic", "jsonschema"):
                assert callable(judge(export(document, to), to)), file
            assert export(document, "html").text.startswith("<!doctype html>")


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
def test_a_number_is_not_a_date(to):
    days = contract("schema: [{name: t, properties: [{name: day, logicalType: date}]}]")
    accepts = judge(export(days, to), to)
    assert [accepts({"day": day}) for day in ("2026-01-31", None, 86400, "86400")] == [True, True, False, False]
