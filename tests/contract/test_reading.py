"""Reading rules from a contract."""

import pytest

from studio.contract import Rule, read_contract
from studio.contract import measures as m
from studio.contract.rule_sql import write_sql
from tests.support.contracts import contract
from tests.support.measuring import document

SHOP = """
schema:
  - name: orders
    properties:
      - {name: id, primaryKey: true}
      - {name: day, required: true, quality: [{type: sql, query: SELECT 0, mustBe: 0}]}
      - {name: buyer, relationships: [{to: people.key}]}
      - {name: shop, quality: [{metric: duplicateValues, arguments: {properties: [day, shop]}, mustBe: 0}]}
  - name: people
    properties: [{name: key, unique: true}]
"""


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("schema", 0, "physicalName"), "sales"),
        (("schema", 0, "properties", 1, "physicalName"), "sold_on"),
        (("schema", 0, "properties", 1, "primaryKey"), True),
        (("schema", 1, "properties", 0, "physicalName"), "person_id"),
        (("servers",), [{"server": "s", "type": "duckdb", "database": "a.duckdb"}]),
    ],
)
def test_reading_after_an_edit_gives_what_reading_afresh_does(path, value):
    before = read_contract(contract(SHOP))
    edited = before.document.set(path, value)
    assert repr(read_contract(edited, before).rules) == repr(read_contract(edited).rules) != repr(before.rules)


def test_rules_that_an_edit_leaves_alone_are_kept():
    before = read_contract(contract(SHOP))
    after = read_contract(before.document.set(("schema", 0, "properties", 0, "required"), True), before)
    old, new = ([rule for rule in each.rules if rule.column == "day"] for each in (before, after))
    assert len(new) == 3 and all(a is b for a, b in zip(old, new, strict=True))


@pytest.mark.parametrize(
    "rule",
    [
        Rule("t", m.Format(m.Field("a"), "u8", "integer")),
        Rule("t", m.Bound(m.Field("a"), ">", "2024-01-01T00:00:00Z"), unit="percent"),
        Rule("t", m.Retention(m.Field("a")), unit="d"),
    ],
)
def test_a_native_rule_written_as_sql_reads_back_as_itself(rule):
    entry = {"type": "sql", "query": write_sql(rule), "unit": rule.unit, "mustBe": 0}
    column = {"name": "a", "logicalType": "integer", "quality": [entry]}
    assert read_contract(document({"name": "t", "properties": [column]})).rules[-1] == rule


def test_nothing_that_holds_rules_goes_unreported():
    columns = [{"required": True}, {"name": "a", "logicalTypeOptions": [1], "relationships": {"to": "u.a"}}]
    columns += [{"name": "b", "logicalType": "string", "logicalTypeOptions": {"format": "iso-4217"}}]
    columns += [{"name": "c", "logicalType": "map", "map": {"key": {"unique": True}, "value": {"required": True}}}]
    read = read_contract(document({"name": "t", "properties": columns}, {"quality": []}, slaProperties=["latency"]))
    kinds = [rule.measure.kind for rule in read.rules if rule.measure.kind != "type"]
    assert kinds == ["broken", "broken", "unchecked", "duplicates", "nulls", "broken", "broken", "broken"]
