"""Each kind of rule can be added, changed, dropped and brought back, in each version."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from studio.contract import Rule, Spelling, Threshold, read_contract
from studio.contract import measures as m
from studio.contract.measures import FORMS
from studio.contract.write.add_drop import add_rule
from studio.contract.write.change import change_rule
from studio.contract.write.placement import NeedsUpgrade
from studio.contract.write.threshold_edits import nudge, read_threshold
from studio.document import Document
from studio.errors import EditRefused
from studio.linter.run import lint
from studio.workspace import OpenContract
from studio.workspace.forms import read_value, setting_at
from studio.workspace.revision import Revision
from studio.workspace.rule_edits import change_rules
from tests.support.contracts import contract

VERSIONS = ["v3.0.2", "v3.1.0", "v3.2.0"]
BARE = """
schema:
  - name: orders
    properties:
      - {name: id, logicalType: integer}
      - name: code
        logicalType: string
      - name: qty   # pieces
        logicalType: integer
      - name: day
        logicalType: date
      - name: tags
        logicalType: array
        items: {logicalType: string}
      - name: address
        logicalType: object
        properties:
          - {name: zip, logicalType: string}
  - name: shops
    properties:
      - {name: id, logicalType: integer}
      - {name: code, logicalType: integer}
"""
# A column, and two settings.
SAMPLES = {
    "nulls": ("id", "", ""),
    "missing": ("code", 'N/A, ""', "none"),
    "unique": ("code", "", ""),
    "key": (None, "id, day", "id, code"),
    "list": ("code", "no, 1.10, a b", 'no, "x, y"'),
    "pattern": ("code", r"^\d{2}: #$", "^a"),
    "format": ("code", "email", "uuid"),
    **dict.fromkeys((">=", ">", "<=", "<"), ("qty", "0", "15")),
    **dict.fromkeys(("length>=", "length<="), ("code", "1", "9")),
    **dict.fromkeys(("items>=", "items<="), ("tags", "1", "9")),
    "multiple": ("qty", "5", "2"),
    "uniqueItems": ("tags", "", ""),
    "requiredKeys": ("address", "zip", "city, zip"),
    "relationship": ("qty", "shops.id", "shops.code"),
    "freshness": ("day", "", ""),
    "retention": ("day", "", ""),
    "rowCount": (None, "", ""),
    "condition": (None, "qty > 1 AND code IS NULL", "qty < 0"),
    "sql": (None, "SELECT MAX(qty)\nFROM {object}", "SELECT MIN(qty) FROM {object}"),
}


def opened(document):
    return OpenContract(Revision(document), document.text)


def promised(document):
    return [rule for rule in read_contract(document).rules if rule.spelling is not Spelling.DECLARATION]


def errors(document):
    return [problem.message for problem in lint(document) if problem.level == "error"]


def rule_of(document, key, setting):
    kind, table = FORMS[key], read_contract(document).table("orders")
    column = table.column(SAMPLES[key][0] or "")
    return Rule("orders", kind.build(table, column, setting, None), kind.threshold, kind.unit)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("key", FORMS)
def test_a_rule_is_added_changed_dropped_and_restored(key, version):
    start = contract(BARE, version)
    rule = replace(rule_of(start, key, SAMPLES[key][1]), description="Finance relies on it.")
    work = opened(start)
    try:
        work.keep(rule)
    except NeedsUpgrade as refusal:
        assert (version, str(refusal.version), key in ("missing", "key")) == ("v3.0.2", "v3.1.0", True)
        return
    changes = [
        lambda old: replace(old, measure=rule_of(start, key, SAMPLES[key][2]).measure),
        lambda old: replace(old, description="Audit relies on it."),
        lambda old: read_threshold("<= 2.5%" if old.measure.counts_rows or key == "condition" else "<= 5", old),
        lambda old: replace(old, severity="warning"),
        lambda old: read_threshold("< 7", old),
        lambda old: replace(old, measure=rule.measure, description=None) if key != "condition" else old,
    ]
    for change in [lambda old: old, *changes]:
        (old,) = promised(work.document)
        try:
            work.change(old, new := change(old))
        except EditRefused as refusal:
            upgrade = isinstance(refusal, NeedsUpgrade) and version == "v3.0.2" and key in ("pattern", "format")
            assert upgrade or key in ("uniqueItems", "requiredKeys"), refusal
            continue
        (now,) = promised(work.document)
        assert (now, now.description, errors(work.document)) == (new, new.description, []), work.document.text
        assert now.only_warns == (new.only_warns or key == "retention")
        assert now.measure.as_form()[0] == key
        text = work.document.text
        work.drop(now)
        assert work.document.text == start.text
        work.apply(work.document.set(("version",), "2.0.0"), "edit")
        work.keep(*work.offered)
        work.apply(work.document.set(("version",), "1.0.0"), "edit")
        assert work.document.text == text


WRITTEN = """
schema:
- name: orders
  properties:
  - name: size
    # Needed for packing.
    required: True   # since 2024
    logicalType: string
    enum:
    - value: S
      label: Small
    - {value: M, label: Medium}
    - value: L  # rare
    quality:  # agreed with finance
    # The first.
    - id: sizes
      metric: invalidValues
      arguments:
        validValues: [S, M, L]
      mustBeLessThan: 5  # for now
      tags: [x]

    # The second.
    - {id: few_nulls, metric: nullValues, mustBe: 0}

    - type: text
      description: >
        Read by
        people.
  - {name: qty, required: TRUE, logicalType: integer, logicalTypeOptions: {minimum: 0x10, maximum: 99}, unique: true}
  - name: day
    primaryKey: true
    logicalType: date
    primaryKeyPosition: 1
slaProperties:
- id: fresh
  property: ly  # latency
  value: 4
  unit: days
  element: orders.day
  driver: regulatory
"""


def find(document, **wanted):
    return next(rule for rule in promised(document) if all(getattr(rule, k) == v for k, v in wanted.items()))


def changed(before, old, new):
    after = change_rule(read_contract(before), old, new)
    assert Counter(promised(after)) == Counter(promised(before)) - Counter([old]) + Counter([new])
    assert errors(after) == errors(before)
    return after.text


def test_changes_keep_comments_ids_order_and_labels():
    start = contract(WRITTEN, "v3.2.0")
    listed, enum = find(start, id="sizes"), find(start, spelling=Spelling.ENUM)
    values = m.Invalid(listed.measure.field, ("A", "L", "S"))
    assert changed(start, listed, replace(listed, measure=values)) == start.text.replace("[S, M, L]", "[S, L, A]")
    assert changed(start, listed, read_threshold("<= 9", listed)) == start.text.replace("Than: 5", "OrEqualTo: 9")
    assert changed(start, enum, replace(enum, measure=values)) == start.text.replace(
        "    - {value: M, label: Medium}\n    - value: L  # rare\n", "    - value: L  # rare\n    - value: A\n"
    )
    tolerant = changed(start, enum, nudge(enum, up=True))
    assert all(kept in tolerant for kept in ("label: Small", "{value: M, label: Medium}", "L  # rare"))
    assert tolerant.count("validValues: [S, M, L]") == 2

    required = find(start, spelling=Spelling.REQUIRED)
    tolerant = changed(start, required, nudge(required, up=True))
    assert "    # Needed for packing.\n    - metric: nullValues   # since 2024\n" in tolerant

    fresh = find(start, id="fresh")
    assert changed(start, fresh, nudge(fresh, up=True)) == start.text.replace("value: 4", "value: 5")
    warning = changed(start, fresh, replace(fresh, severity="warning"))
    assert all(kept in warning for kept in ("id: fresh", "regulatory")) and "slaProperties" not in warning


@pytest.mark.parametrize("version", VERSIONS)
def test_a_bound_changes_its_side_in_place(version):
    start = contract(BARE, version)
    inclusive, exclusive = rule_of(start, ">=", "0"), rule_of(start, ">", "0")
    first = add_rule(read_contract(start), inclusive)
    second = first.with_text(changed(first, find(first, measure=inclusive.measure), exclusive))
    assert changed(second, find(second, measure=exclusive.measure), inclusive) == first.text


@pytest.mark.parametrize("quality", ["", "        quality: [{metric: nullValues, mustBe: 0}]\n"])
def test_the_comment_on_an_emptied_list_is_not_lost(quality):
    link = "        # Checked nightly.\n        relationships:\n          - to: shops.id\n"
    start = contract(BARE.replace("      - name: day\n", link + quality + "      - name: day\n"))
    old = find(start, spelling=Spelling.RELATIONSHIP)
    assert "# Checked nightly." in changed(start, old, replace(old, severity="warning"))


def test_one_element_of_a_shared_service_level_changes_alone():
    start = contract(
        BARE + "slaProperties:\n  - {property: latency, value: 4, unit: d, element: 'orders.day, shops.id'}\n"
    )
    old = find(start, table="shops")
    assert "element: 'orders.day'}" in changed(start, old, replace(old, threshold=Threshold("mustBeLessOrEqualTo", 9)))


def prune_and_restore(document, seed, most=1000):
    rng, work = random.Random(seed), opened(document)
    for _ in range(most):
        if not (rules := [rule for rule in work.contract.rules if rule.spelling is not Spelling.DECLARATION]):
            break
        work.drop(*rng.sample(rules, min(rng.choice([1, 1, 3]), len(rules))))
    while work.dropped:
        work.keep(rng.choice(work.dropped).rule)
    return work.document.text


@pytest.mark.parametrize("seed", range(12))
def test_rules_dropped_in_one_order_and_restored_in_another_give_the_same_bytes(seed):
    start = contract(WRITTEN, "v3.2.0")
    assert prune_and_restore(start, seed) == start.text


def test_the_same_holds_for_public_contracts(public_data):
    for file in sorted(
        [*(public_data / "contracts").rglob("*.y*ml"), *(public_data / "odcs-examples").rglob("*.y*ml")]
    ):
        document = Document.load(file)
        if not document.error and len(document.text) < 50_000:
            assert prune_and_restore(document, file.name, most=12) == document.text, file


@pytest.mark.parametrize(
    ("words", "limit", "now"),
    [
        ("Is filled about as often as it has been.", "0", "Is filled."),
        ("Is filled about as often as it has been.", "50%", "With some exceptions, is filled."),
        ("With some exceptions, holds codes.", "0", "Holds codes."),
        ("Guests may leave it out.", "0", "Guests may leave it out."),
    ],
)
def test_drafted_words_follow_the_limit(words, limit, now):
    entry = f"{{metric: nullValues, mustBeLessThan: 5, unit: percent, severity: warning, description: '{words}'}}"
    read = read_contract(contract(f"schema: [{{name: t, properties: [{{name: a, quality: [{entry}]}}]}}]"))
    edits = change_rules(read, (), read.rules[-1:], lambda rule: read_threshold(limit, rule))
    assert read_contract(edits.document).rules[-1].description == now


def test_a_service_levels_value_is_one_field():
    read = read_contract(contract("slaProperties: [{property: timeOfAvailability}]"))
    setting = setting_at(read, ("slaProperties", 0, "value"))
    assert (setting.holds, read_value(setting, "07:00"), read_value(setting, "4")) == (None, "07:00", 4)
