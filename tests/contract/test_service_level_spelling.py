"""New service levels are written as other engines read them, and old ones stay as they are written."""

from dataclasses import replace

import pytest

from studio.contract import Rule, Threshold, read_contract
from studio.contract import measures as m
from studio.contract.write.add_drop import add_rule
from studio.contract.write.change import change_rule
from tests.support.contracts import contract

TABLE = "schema: [{name: t, properties: [{name: a, logicalType: timestamp}, {name: b, logicalType: timestamp}]}]\n"


def at_most(amount):
    return Threshold("mustBeLessOrEqualTo", amount)


@pytest.mark.parametrize(
    ("kind", "amount", "unit", "written"),
    [
        (m.Freshness, 24, "h", {"property": "freshness", "value": 24, "unit": "h"}),
        (m.Freshness, 90, "min", {"property": "freshness", "value": 90, "unit": "minutes"}),
        (m.Freshness, 0.5, "d", {"property": "freshness", "value": "P0.5D"}),
        (m.Freshness, 2, "w", {"property": "freshness", "value": "P2W"}),
        (m.Freshness, 30, "s", {"property": "freshness", "value": "PT30S"}),
        (m.Retention, 3, "y", {"property": "retention", "value": 3, "unit": "y"}),
        (m.Retention, 1.5, "mo", {"property": "retention", "value": "P1.5M"}),
    ],
)
def test_a_new_level(kind, amount, unit, written):
    rule = Rule("t", kind(m.Field("a")), at_most(amount), unit)
    document = add_rule(read_contract(contract(TABLE)), rule)
    assert document.data["slaProperties"] == [{**written, "element": "t.a"}]
    assert read_contract(document).rules[-1] == rule


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("property: latency, value: 1, unit: h", {"property": "latency", "value": 1.5, "unit": "h"}),
        ("property: ly, value: PT1H", {"property": "ly", "value": "PT1.5H"}),
    ],
)
@pytest.mark.parametrize("elements", ["t.a", "'t.b, t.a'"])
def test_an_edit_keeps_the_spelling(before, after, elements):
    old = read_contract(contract(f"{TABLE}slaProperties: [{{{before}, element: {elements}}}]"))
    document = change_rule(old, old.rules[-1], replace(old.rules[-1], threshold=at_most(1.5)))
    assert document.data["slaProperties"][-1] == {**after, "element": "t.a"}
