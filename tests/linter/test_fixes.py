import re

import pytest

import studio
from studio.contract import read_contract
from studio.contract.versions import (
    V3_1,
    V3_2,
)
from studio.document import Document
from studio.errors import EditRefused
from studio.linter.fixes.quick_fixes import fix_all, fix_one
from studio.linter.fixes.upgrade import upgrade_contract
from studio.linter.run import lint
from tests.linter.places import at_root, in_column, in_rule, in_server, in_table

# Before and after, to the byte.
FIXES = [
    (in_column("requird: true  # why"), in_column("required: true  # why")),
    (in_column("required: 'yes'"), in_column("required: true")),
    (in_column("nullable: false # why"), in_column("required: true # why")),
    (in_column("businessName: 1.10"), in_column("businessName: '1.10'")),
    (in_column("logicalTypeOptions: {minimum: '5'}"), in_column("logicalTypeOptions: {minimum: 5}")),
    (in_column("tags: pii"), in_column("tags: [pii]")),
    (in_column("", "Int"), in_column("")),
    (in_column("", "varchar(9)"), in_column("physicalType: varchar(9)", "string")),
    (in_column("# floor\nminimum: 0 # kg"), in_column("logicalTypeOptions:\n  # floor\n  minimum: 0 # kg")),
    (in_column("logicalTypeOptions:\n  unique: true"), in_column("unique: true")),
    (
        in_column("logicalTypeOptions:\n  minimum: 0\n  exclusiveMinimum: true"),
        in_column("logicalTypeOptions:\n  exclusiveMinimum: 0"),
    ),
    (in_table("columns:\n  - {name: a, type: text}"), in_table("properties:\n  - {name: a, logicalType: string}")),
    (in_rule("metric: nullValues\nmustBe: '0' # none"), in_rule("metric: nullValues\nmustBe: 0 # none")),
    (in_rule("metric: nullValues\nmustBe: < 5%"), in_rule("metric: nullValues\nmustBeLessThan: 5\nunit: percent")),
    (
        in_rule("metric: rowCount\nmustNotBeGreaterThan: 5"),
        in_rule("metric: rowCount\nmustBeLessOrEqualTo: 5"),
    ),
    (
        in_rule("metric: rowCount\nmustBeGreaterOrEqualTo: 1\nmustBeLessOrEqualTo: 5"),
        in_rule("metric: rowCount\nmustBeBetween: [1, 5]"),
    ),
    (in_rule("rule: nullCheck # old"), in_rule("metric: nullValues # old\nmustBe: 0")),
    (in_rule("query: SELECT 1\nmustBe: 1"), in_rule("type: sql\nquery: SELECT 1\nmustBe: 1")),
    (in_rule("metric: nullValues\nmustBe: 0", "v3.0.0"), in_rule("metric: nullValues\nmustBe: 0")),
    (in_column("enum:\n  - 1"), in_column("enum:\n  - value: 1", version="v3.2.0")),
    (in_column("physicalName: kg", version="v3.0.0"), in_column("physicalName: kg", version="v3.0.2")),
    (in_server("type: hive\nhost: h\ndatabase: d\nport: '1'"), in_server("type: hive\nhost: h\ndatabase: d\nport: 1")),
    (
        at_root("servers:\n  - {name: a, type: duckdb, database: b}"),
        at_root("servers:\n  - {server: a, type: duckdb, database: b}"),
    ),
    (in_column("quality:\n  type: text # why"), in_rule("type: text # why")),
    (at_root("roles:\n  reader:\n    access: read # why"), at_root("roles:\n  - role: reader\n    access: read # why")),
    (at_root("", "3.1"), at_root("")),
    (at_root("description: Stock"), at_root("description:\n  purpose: Stock")),
    (at_root("customProperties:\n  a: 1"), at_root("customProperties:\n  - property: a\n    value: 1")),
]
HOME_MADE = """\
# Top
apiVersion: v3.0.0 # version
kind: DataContract
# About
info: # inline
  title: Parcels # title
  owner: depot # owner
  costCentre: 7 # own key
schema:
  - name: depots
    properties: [{name: city, logicalType: string}]
  - name: parcels
    properties:
      - {name: code, logicalType: string, primaryKey: true}
      - name: size
        logicalType: string
        quality:
          - rule: validValues # list
            mustBe: "['S', 'M']" # values
      - name: weight
        logicalType: number
        quality:
          - {rule: between, mustBe: "[0, 30]", severity: warning} # range
      - {name: updated_at, logicalType: timestamp}
# Rules
quality: # at the root
  # Nulls
  - {metric: nullValues, table: parcels, mustBe: "0"}
  - metric: duplicateValues
    column: weight # hint
    mustBe: 0
# Levels
sla:
  - freshness: 24h # a day
    severity: error # hard
# End
"""


def comments(text):
    return sorted(re.findall(r"#[^\r\n]*", text))


@pytest.mark.parametrize(("before", "after"), FIXES, ids=lambda text: text.splitlines()[-1].strip())
def test_a_fix_changes_only_what_was_wrong(before, after):
    assert [problem.fixable for problem in lint(Document(before))] == [True]
    fixed = fix_all(Document(before)).document
    assert fixed.text == after
    assert lint(fixed) == []


@pytest.mark.parametrize(
    "text",
    [
        in_column("logicalTypeOptions: {manimum: 1}"),
        in_column("logicalTypeOptions: {minimum: '1,000'}"),
        in_column("requird: false\nrequired: true"),
        in_column("required: true\nrequired: false"),
        in_column("colour: red"),
        in_column("description:"),
        in_rule("metric: rowCount\nmustBeLessThanOrSo: 5"),
        in_rule("metric: rowCount\nmustBeLessThan: '> 5'"),
    ],
    ids=lambda text: text.splitlines()[-1].strip(),
)
def test_a_guess_is_never_made_unasked(text):
    assert [problem.fixable for problem in lint(Document(text))] == [False]
    assert fix_all(Document(text)).document.text == text


def test_two_fixes_for_one_key_overwrite_nothing():
    typed = fix_all(Document(in_column("physicalTyp: char(2)", "varchar(9)"))).document
    assert typed.text == in_column("physicalType: char(2)", "string")
    for lines in ("requird: true\nreqired: false", "minimum: 1\nlogicalTypeOptions: {minimm: 2}"):
        fixed = fix_all(Document(in_column(lines))).document
        assert [problem.fixable for problem in lint(fixed)] == [False]


def test_a_guess_is_made_when_asked_for():
    document = Document(in_column("colour: red # why"))
    fixed = fix_one(document, lint(document)[0]).document
    assert fixed.text == in_column("customProperties:\n  - property: colour\n    value: red # why")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_home_made_contract_keeps_each_promise_and_comment(newline, duck):
    result = fix_all(Document(HOME_MADE.replace("\n", newline)))
    fixed = result.document
    assert lint(fixed) == []
    assert comments(fixed.text) == comments(HOME_MADE)
    assert fixed.text.count(newline) == fixed.text.count("\n")
    assert fix_all(fixed) == type(result)(fixed)
    assert read_contract(fixed).owner == "depot"
    assert fixed.get(("customProperties",)) == [{"property": "costCentre", "value": 7}]
    said = " ".join(result.notes)
    assert "`parcels.code` (it names none, so the primary key was chosen)" in said
    assert "`parcels.updated_at` was chosen" in said

    duck.run("CREATE TABLE depots (city text)")
    duck.run("CREATE TABLE parcels (code text, size text, weight double, updated_at timestamp)")
    duck.run("INSERT INTO parcels VALUES (NULL, 'XL', 31, '2020-01-01'), ('a', 'S', 31, '2020-01-01')")
    assert broken(studio.verify(fixed, duck.url)) == {
        ("code", "nulls", "fail"),
        ("size", "invalid", "fail"),
        ("weight", "sql", "warn"),
        ("weight", "duplicates", "fail"),
        ("updated_at", "freshness", "fail"),
    }


def broken(report):
    return {(r.rule.column, r.kind, r.outcome.value) for r in report.results if r.outcome != "pass"}


@pytest.mark.parametrize(
    ("name", "table", "row", "expected"),
    [
        (
            "customer_360",
            "customer_id varchar, email varchar, created_at timestamp, segment varchar",
            "(NULL, 'a', '2020-01-01', 'a')",
            {("customer_id", "nulls", "fail"), (None, "rowCount", "warn"), ("created_at", "freshness", "fail")},
        ),
        (
            "orders",
            "order_id uuid, status varchar, total_amount numeric, created_at timestamp",
            "(NULL, 'lost', 100001, '2020-01-01')",
            {
                ("order_id", "nulls", "fail"),
                ("status", "invalid", "fail"),
                ("total_amount", "sql", "fail"),
                ("created_at", "freshness", "fail"),
            },
        ),
    ],
)
def test_published_near_contracts_become_valid_and_run(name, table, row, expected, public_data, duck):
    original = studio.load(public_data / "near-odcs" / f"{name}.odcs.yaml")
    fixed = fix_all(original).document
    assert lint(fixed) == []
    assert comments(fixed.text) == comments(original.text)
    assert not fix_all(fixed).notes
    duck.run(f"CREATE TABLE {name} ({table}); INSERT INTO {name} VALUES {row}")
    assert broken(studio.verify(fixed, duck.url)) == expected


def test_a_service_level_that_only_warned_still_only_warns():
    text = in_column("", "timestamp") + "sla:\n  - {freshness: 90min, severity: warn} # why\n  - availability: 99.9%\n"
    fixed = fix_all(Document(text)).document
    [rule] = [rule for rule in read_contract(fixed).rules if rule.measure.kind == "freshness"]
    assert (rule.threshold.limit, rule.unit, rule.only_warns) == (90, "min", True)
    assert fixed.data["slaProperties"] == [{"property": "availability", "value": "99.9%"}]
    assert (lint(fixed), comments(fixed.text)) == ([], ["# why"])


def test_an_upgrade_keeps_the_rules():
    old = Document(
        in_column(
            "physicalType: int\n"
            "logicalTypeOptions: {minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false}\n"
            "quality:\n"
            "  - rule: nullCheck # none\n"
            "    acmeQueue: nightly\n"
            "  - rule: validValues\n"
            "    validValues: [1, 2] # sizes",
            version="v3.0.2",
        )
        + "      - {name: seen, logicalType: date, physicalType: timestamp}\n"
        + "      - {name: note, physicalType: text}\n"
    )
    new = upgrade_contract(old, V3_2).document

    def rules(document):
        return [rule for rule in read_contract(document).rules if rule.measure.kind != "type"]

    assert lint(old) == lint(new) == []
    assert rules(new) == rules(old)
    assert [column.logical_type for column in read_contract(new).tables[0].columns] == [
        "integer",
        "timestamp",
        "string",
    ]
    assert "nightly" in new.text
    assert comments(new.text) == comments(old.text)
    assert upgrade_contract(new, V3_1).document is new


def test_an_upgrade_that_would_break_the_contract_is_refused():
    with pytest.raises(EditRefused, match=r"Line 9: This column needs a `logicalType`"):
        upgrade_contract(Document(in_column("", None)), V3_2)
    with pytest.raises(EditRefused, match=r"Line 9: `duplicateValues` on a table needs"):
        upgrade_contract(Document(in_table("quality:\n  - {rule: duplicateCount, mustBe: 0}", "v3.0.2")), V3_1)
